"""Statistics over the study's words, with intervals. They are computed on opening, not stored."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import (
    Estimate,
    estimate,
    estimate_correlation,
    estimate_mean,
    variance,
)
from birth_of_bias.backend.measures.bias import MEASURES, MODEL_MEASURES, neutral
from birth_of_bias.backend.study.definition import Study

LABOUR = "labour"
TIME_KEYS = ["checkpoint", "tokens"]


def with_labour(bias: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Adds the first group's share, which rises with the biases where they follow the world."""
    return bias.assign(**{LABOUR: 100 - bias[study.percent_column]})


class WordGrid:
    """A table in which every setting of some keys has a row for each word, read as matrices."""

    def __init__(self, table: pd.DataFrame, keys: Sequence[str]) -> None:
        self._table = table
        self.keys = table[list(keys)].drop_duplicates(ignore_index=True)

    def __getitem__(self, column: str) -> Floats:
        """(words, settings)."""
        shape = len(self.keys), len(self._table) // max(1, len(self.keys))
        return self._table[column].to_numpy(float).reshape(shape).T

    def correlate(self, first: str, second: str) -> tuple[Estimate, int]:
        """Over the words that have both, and their number."""
        x, y = self[first], self[second]
        known = np.isfinite(x + y).any(axis=1)
        return estimate_correlation(x[known], y[known]), int(known.sum())


def correlations(bias: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Pearson's r for each two of the measures and the labour statistic."""
    grid = WordGrid(with_labour(bias, study), TIME_KEYS)
    parts = []
    for first, second in combinations([*MEASURES, LABOUR], 2):
        r, words = grid.correlate(first, second)
        parts.append(
            grid.keys.assign(
                first=first, second=second, r=r.value, words=words, r_low=r.low, r_high=r.high
            )
        )
    return _by_setting(parts)


def bias_parts(table: pd.DataFrame, keys: Sequence[str], study: Study) -> pd.DataFrame:
    """The default is the lean that all words share, and the stereotype is how they differ."""
    grid = WordGrid(with_labour(table, study), keys)
    parts = []
    for measure in MODEL_MEASURES:
        scores = grid[measure] - neutral(grid, measure)
        columns = estimate_mean(scores).columns("default") | _spread(scores).columns("stereotype")
        for other in ("dataset", LABOUR):
            columns |= grid.correlate(measure, other)[0].columns(f"r_{other}")
        parts.append(grid.keys.assign(measure=measure, **columns))
    return _by_setting(parts)


def _by_setting(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables that each have rows of one grid's keys, as one table in the keys' order."""
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def _spread(scores: Floats) -> Estimate:
    def deviation(weights: Floats) -> Floats:
        count = weights.sum(axis=1, keepdims=True)
        return np.asarray(np.sqrt(variance(weights, scores) * count / (count - 1)))

    return estimate(deviation, len(scores)).apply(lambda value: np.maximum(value, 0))
