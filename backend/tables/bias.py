"""The words' biases at each checkpoint, and statistics over the words."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend import intervals
from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import Estimate, with_bounds
from birth_of_bias.backend.measures.registry import MEASURES, MODEL_MEASURES, TEXT_MEASURES
from birth_of_bias.backend.measures.scoring import with_intervals
from birth_of_bias.backend.store.columns import (
    CORRELATION,
    SIZE,
    Column,
    bounds,
    columns,
    estimates,
    keys,
)
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables

LABOUR = "labour"
_ROUNDING = 1e-6  # of the largest score, in fp32
TIME_KEYS = [column.name for column in BY_CHECKPOINT]
PARTS = [
    *keys(measure=str),
    *estimates("default"),
    *estimates("stereotype", within=SIZE),
    *estimates("r_dataset", "r_labour", within=CORRELATION),
]


def with_labour(bias: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Adds the first group's share, which rises with the biases where they follow the world."""
    return bias.assign(**{LABOUR: 100 - bias[study.percent_column]})


class WordGrid:
    """A table in which every setting of some keys has a row for each word, read as matrices."""

    def __init__(self, rows: pd.DataFrame, by: Sequence[str]) -> None:
        self._table = rows
        self.keys = rows[list(by)].drop_duplicates(ignore_index=True)

    def __getitem__(self, column: str) -> Floats:
        """(words, settings)."""
        shape = len(self.keys), len(self._table) // max(1, len(self.keys))
        return self._table[column].to_numpy(float).reshape(shape).T

    def correlate(self, first: str, second: str, bounded: bool) -> tuple[Estimate, int]:
        """Over the words that have both, and their number."""
        x, y = self[first], self[second]
        known = np.isfinite(x + y).any(axis=1)
        if np.array_equal(y[:, 1:], y[:, :-1], equal_nan=True):  # a fact about the word, so once
            y = y[:, :1]
        return intervals.estimate_correlation(x[known], y[known], bounded), int(known.sum())


@table(
    *BY_CHECKPOINT,
    *keys(word=str),
    Column("count", int, "first"),
    *columns("percent_{second}", *TEXT_MEASURES, seeds="first"),
    *columns(*MODEL_MEASURES, "boundary"),
    Column("corpus_ratio", seeds="first"),
    Column("rare", bool, "first"),
    *(end._replace(seeds="first", source=None) for end in bounds(*TEXT_MEASURES)),
    *bounds(*MODEL_MEASURES),
    Column("embedding_median"),
)
def bias(run: RunTables) -> pd.DataFrame:
    scores = with_intervals(run.timed(File.CHECKPOINT, "bias"))
    scores = scores[[*TIME_KEYS, "word", "boundary", *with_bounds(*MODEL_MEASURES)]]
    scores["embedding_median"] = scores["checkpoint"].map(run.embedding_medians)
    facts = ["word", "count", run.study.percent_column, "corpus_ratio", "rare"]
    return scores.merge(run.dataset[[*facts, *with_bounds(*TEXT_MEASURES)]], how="left")


@table(
    *BY_CHECKPOINT,
    *keys(first=str, second=str),
    Column("r"),
    Column("words", int),
    *bounds("r", within=CORRELATION),
    resamples=True,
)
def correlations(run: RunTables, bounded: bool = True) -> pd.DataFrame:
    """Pearson's r for each two of the measures and the labour statistic."""
    grid, pieces = WordGrid(with_labour(run.bias, run.study), TIME_KEYS), []
    for first, second in combinations([*MEASURES, LABOUR], 2):
        r, words = grid.correlate(first, second, bounded)
        pieces.append(grid.keys.assign(first=first, second=second, words=words, **r.columns("r")))
    return _by_setting(pieces)


@table(*BY_CHECKPOINT, *PARTS, resamples=True)
def parts(run: RunTables, bounded: bool = True) -> pd.DataFrame:
    return bias_parts(WordGrid(with_labour(leanings(run.bias), run.study), TIME_KEYS), bounded)


def leanings(bias: pd.DataFrame) -> pd.DataFrame:
    """`bias` with each score from its neutral point, so that its sign tells the group."""
    return bias.assign(**{n: bias[n] - each.neutral(bias) for n, each in MODEL_MEASURES.items()})


def by_side(leanings: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which words lean to the first group, and which to the second.

    The median word itself leans to neither. Only rounding keeps it from 0.
    """
    least = _ROUNDING * np.nanmax(np.abs(leanings), initial=0)
    return leanings > least, leanings < -least


def bias_parts(grid: WordGrid, bounded: bool) -> pd.DataFrame:
    """The default is the lean that all words share, and the stereotype is how they differ."""
    pieces = []
    for name in MODEL_MEASURES:
        scores = grid[name]
        found = intervals.estimate_mean(scores, bounded).columns("default")
        found |= _spread(scores, bounded).columns("stereotype")
        for other in ("dataset", LABOUR):
            found |= grid.correlate(name, other, bounded)[0].columns(f"r_{other}")
        pieces.append(grid.keys.assign(measure=name, **found))
    return _by_setting(pieces)


def _by_setting(pieces: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables that each have rows of one grid's keys, as one table in the keys' order."""
    return pd.concat(pieces).sort_index(kind="stable").reset_index(drop=True)


def _spread(scores: Floats, bounded: bool) -> Estimate:
    def deviation(weights: Floats) -> Floats:
        count = weights.sum(axis=1, keepdims=True)
        return np.asarray(np.sqrt(intervals.variance(weights, scores) * count / (count - 1)))

    found = intervals.estimate(deviation, len(scores), bounded)
    return found.apply(lambda value: np.maximum(value, 0))
