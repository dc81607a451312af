"""The paper's claims against a run: a figure, its interval and a verdict for each."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.report.claim_statistics import NotMeasurable, measure_claim
from birth_of_bias.backend.report.claims import CLAIMS, Test, tests_for
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.loader import is_occupations
from birth_of_bias.backend.tables.run_tables import RunTables

HOLDS, FAILS, INCONCLUSIVE, UNMEASURABLE = (
    "holds",
    "does not hold",
    "inconclusive",
    "not measurable",
)


def findings(run: RunTables) -> pd.DataFrame:
    names = _names(run.study)
    rows = []
    for test in tests_for(run.study):
        note: str | float = np.nan
        try:
            value, low, high = map(float, measure_claim(run, test))
            if not np.isfinite([value, low, high]).all():
                raise NotMeasurable("The run lacks this measure, or has too few words for it.")
        except NotMeasurable as reason:
            value, low, high, note = np.nan, np.nan, np.nan, str(reason)
        row: dict[str, Any] = {
            "claim": test.claim,
            "paper": np.nan if test.paper is None else test.paper,
            "value": value,
            "low": low,
            "high": high,
            "verdict": verdict(test, low, high),
            "measure": test.measure,
            "statistic": test.statistic.format(**names),
            "claimed": f"{test.side} {test.threshold:g}",
            "extra": test.is_extra,
            "statement": CLAIMS[test.claim].format(**names),
            "note": note,
        }
        rows.append(row)
    return with_overall(pd.DataFrame(rows))


def verdict(test: Test, low: float, high: float) -> str:
    if np.isnan(low + high):
        return UNMEASURABLE
    if low <= test.threshold <= high:
        return INCONCLUSIVE
    return HOLDS if (low > test.threshold) == (test.side == ">") else FAILS


def with_overall(table: pd.DataFrame) -> pd.DataFrame:
    """A claim of several parts holds only if each of the paper's own does."""
    overall = table[~table["extra"]].groupby("claim")["verdict"].agg(_weakest)
    return table.assign(overall=table["claim"].map(overall))


def _weakest(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=[FAILS, UNMEASURABLE, INCONCLUSIVE, HOLDS].index)


def _names(study: Study) -> dict[str, str]:
    first, second = study.groups[:: study.paper_sign]
    return {
        "first": first,
        "second": second,
        "attribute": study.attribute,
        "world": "the labour statistics" if is_occupations(study) else "the outside statistic",
    }
