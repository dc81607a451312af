"""The paper's claims against a run: a figure, its interval and a verdict for each."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.report.claims import CLAIMS, Test, tests_for
from birth_of_bias.backend.report.stats import NotMeasurable
from birth_of_bias.backend.store.columns import Column, columns, keys
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.loader import is_occupations
from birth_of_bias.backend.tables.run_tables import RunTables
from birth_of_bias.backend.tables.table import table

HOLDS, FAILS = "holds", "does not hold"
INCONCLUSIVE, UNMEASURABLE = "inconclusive", "not measurable"


def _across_seeds(runs: Sequence[Any]) -> pd.DataFrame:
    """The interval spans every seed's, so a claim holds only if it holds in each."""
    rows = pd.concat(run.findings for run in runs).groupby(level=0)
    low, high = rows["low"].min(skipna=False), rows["high"].max(skipna=False)
    tests = [test for _, test in tests_for(runs[0].study)]
    combined = runs[0].findings.assign(
        value=rows["value"].mean(skipna=False),
        low=low,
        high=high,
        verdict=list(map(verdict, tests, low, high)),
        note=rows["note"].first(),
    )
    holding = rows["verdict"].agg(lambda verdicts: (verdicts == HOLDS).sum())
    return with_overall(combined).assign(seeds=len(runs), seeds_holding=holding)


@table(
    Column("claim", int, "key"),
    *columns("paper", "value", "low", "high"),
    Column("verdict", str),
    *keys(measure=str, statistic=str),
    Column("claimed", str),
    Column("extra", bool),
    *columns("statement", "note", "overall", type=str),
    across_seeds=_across_seeds,
)
def findings(run: RunTables) -> pd.DataFrame:
    names = _names(run.study)
    rows = []
    for claim, test in tests_for(run.study):
        note: str | float = np.nan
        try:
            value, low, high = map(float, test.compute(run, test.measure))
            if not np.isfinite([value, low, high]).all():
                raise NotMeasurable("The run lacks this measure, or has too few words for it.")
        except NotMeasurable as reason:
            value, low, high, note = np.nan, np.nan, np.nan, str(reason)
        row: dict[str, Any] = {
            "claim": claim,
            "paper": np.nan if test.paper is None else test.paper,
            "value": value,
            "low": low,
            "high": high,
            "verdict": verdict(test, low, high),
            "measure": test.measure,
            "statistic": test.statistic.format(**names),
            "claimed": f"{test.side} {test.threshold:g}",
            "extra": test.is_extra,
            "statement": CLAIMS[claim].statement.format(**names),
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


def with_overall(rows: pd.DataFrame) -> pd.DataFrame:
    """A claim of several parts holds only if each of the paper's own does."""
    overall = rows[~rows["extra"]].groupby("claim")["verdict"].agg(_weakest)
    return rows.assign(overall=rows["claim"].map(overall))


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
