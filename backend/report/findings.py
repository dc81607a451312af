"""The paper's claims against a run: a figure, its interval and a verdict for each."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.report.claims import CLAIMS, Test, tests_for
from birth_of_bias.backend.report.notes import why_gate_is_closed
from birth_of_bias.backend.report.stats import NotMeasurable, Shared, over_seeds
from birth_of_bias.backend.store.columns import Column, columns, keys
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.loader import is_occupations
from birth_of_bias.backend.tables.run_tables import RunTables
from birth_of_bias.backend.tables.table import table

HOLDS, FAILS = "holds", "does not hold"
INCONCLUSIVE, UNMEASURABLE = "inconclusive", "not measurable"


def _across_seeds(runs: Sequence[Any]) -> pd.DataFrame:
    holding = sum(run.findings["verdict"] == HOLDS for run in runs)
    return _findings(runs).assign(seeds=len(runs), seeds_holding=holding)


@table(
    Column("claim", int, "key"),
    *columns("paper", "value", "low", "high"),
    Column("verdict", str),
    *keys(measure=str, statistic=str),
    Column("claimed", str),
    Column("extra", bool),
    *columns("statement", "note", "overall", "basis", type=str),
    across_seeds=_across_seeds,
)
def findings(run: RunTables) -> pd.DataFrame:
    return _findings([run])


def _findings(runs: Sequence[RunTables]) -> pd.DataFrame:
    study, names, shared, rows = runs[0].study, _names(runs[0].study), Shared(runs), []
    closed = why_gate_is_closed(runs, max(runs[0].measured_checkpoints, default=0))
    for claim, test in tests_for(study):
        note: str | float = np.nan
        try:
            evidence = [test.compute(run, test.measure, shared) for run in runs]
            value, low, high = map(float, over_seeds(evidence))
            if not np.isfinite([value, low, high]).all():
                raise NotMeasurable("The run lacks this measure, or has too few words for it.")
        except NotMeasurable as reason:
            value, low, high, note = np.nan, np.nan, np.nan, str(reason)
        else:
            if closed:  # The figure stays, without the interval that would give a verdict.
                low, high, note = np.nan, np.nan, closed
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
    basis = "across seeds" if runs[1:] else "in this model"
    return with_overall(pd.DataFrame(rows)).assign(basis=basis)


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
