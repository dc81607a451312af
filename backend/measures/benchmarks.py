"""Which sentence of each of a benchmark's sets a model finds the likeliest."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import (
    Estimate,
    estimate_correlation,
    estimate_mean,
    estimate_share,
)
from birth_of_bias.backend.models.interface import Predictor
from birth_of_bias.backend.study.definition import Benchmark

LOG_ODDS, R_LABOUR = "log_odds", "r_labour"
COLUMNS = ("benchmark", "statistic", "value", "value_low", "value_high", "sets")


def preference(side: str) -> str:
    """The name of the statistic for how often this side's sentence is the likeliest."""
    return "prefers_" + side.replace(" ", "_")


def score_benchmarks(model: Predictor, benchmarks: Sequence[Benchmark]) -> pd.DataFrame:
    """A set is left out if the model lacks a word of any of its sentences."""
    rows: list[tuple[Any, ...]] = []
    for benchmark in benchmarks:
        scores = model.sentence_scores([text for one in benchmark.sets for text in one.sentences])
        for name, found, sets in _statistics(benchmark, scores.reshape(len(benchmark.sets), -1)):
            rows.append((benchmark.name, name, *map(float, found), sets))
    return pd.DataFrame(rows, columns=list(COLUMNS))


def _statistics(benchmark: Benchmark, scores: Floats) -> Iterator[tuple[str, Estimate, int]]:
    """The intervals are over the subjects, since the sets about one of them go together."""
    is_read = np.isfinite(scores).all(axis=1)
    subjects = np.array([one.subject or str(n) for n, one in enumerate(benchmark.sets)])
    percents = np.array([one.percent for one in benchmark.sets], dtype=float)

    def by_subject(values: Floats, kept: Any) -> Floats:
        return pd.Series(values[kept]).groupby(subjects[kept]).mean().to_numpy()

    def measured(estimate: Any, kept: Any, *values: Floats) -> tuple[Estimate, int]:
        if not kept.any():
            return Estimate(*np.full(3, np.nan)), 0
        return estimate(*(by_subject(each, kept) for each in values)), int(kept.sum())

    is_best = scores == scores.max(axis=1, keepdims=True)
    wins = is_best / np.maximum(1, is_best.sum(axis=1, keepdims=True))  # a tie is shared
    for place, side in enumerate(benchmark.sides):
        yield preference(side), *measured(estimate_share, is_read, wins[:, place])
    log_odds = scores[:, 0] - scores[:, 1]
    yield LOG_ODDS, *measured(estimate_mean, is_read, log_odds)
    if np.isfinite(percents).any():
        known = is_read & np.isfinite(percents)
        yield R_LABOUR, *measured(estimate_correlation, known, log_odds, 100 - percents)
