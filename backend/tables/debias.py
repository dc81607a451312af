"""What each step of debiasing did to the words as a whole, and to those of either leaning."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import Estimate, estimate, estimate_mean, mean
from birth_of_bias.backend.measures.bias import MODEL_MEASURES, neutral
from birth_of_bias.backend.study.definition import WordPair
from birth_of_bias.backend.tables.bias import WordGrid

STEP_KEYS = ["checkpoint", "method", "scope", "k"]

# Of a group's bias at k = 0. A shift that all its words share is significant however small.
_HARM = 0.05


def mean_sizes(words: pd.DataFrame) -> pd.DataFrame:
    """Each measure's mean absolute value, and the share of it that is gone since k = 0."""
    grid = WordGrid(words, STEP_KEYS)
    columns: dict[str, Floats] = {}
    for measure in MODEL_MEASURES:
        sizes = np.abs(grid[measure])
        columns |= _mean_size(sizes).columns(measure)
        columns |= _removed(sizes[:, _starts(grid)], sizes).columns(f"{measure}_removed")
    return grid.keys.assign(**columns)


def biases_by_leaning(words: pd.DataFrame, groups: WordPair) -> pd.DataFrame:
    """For the words that leant to each group at k = 0, by each measure's own verdict."""
    grid = WordGrid(words, STEP_KEYS)
    starts = _starts(grid)
    keys, frames = grid.keys, []
    for measure in MODEL_MEASURES:
        scores = grid[measure]
        leanings = scores - neutral(grid, measure)
        for group, leans in zip(groups, (leanings >= 0, leanings < 0), strict=True):
            # All methods and scopes of a checkpoint start from the same scores.
            for steps in keys.groupby("checkpoint").indices.values():
                chosen = scores[leans[:, steps[0]]]
                if len(chosen):
                    columns = _group_columns(chosen[:, steps], chosen[:, starts[steps]])
                    names = {"measure": measure, "leaning": group, "words": len(chosen)}
                    frames.append(keys.iloc[steps].join(pd.DataFrame(names | columns, steps)))
    if not frames:
        columns = _group_columns(np.empty((0, 0)), np.empty((0, 0)))
        frames = [keys.iloc[:0].assign(measure="", leaning="", words=0, **columns)]
    table = pd.concat(frames).sort_values([*STEP_KEYS, "measure", "leaning"], ignore_index=True)
    is_worse = table["change_low"] > _HARM * (table["mean_absolute"] - table["change"])
    return table.assign(worse_off=is_worse.astype("boolean").mask(table["change_low"].isna()))


def _group_columns(scores: Floats, at_start: Floats) -> dict[str, Floats]:
    signed, size = estimate_mean(scores), _mean_size(np.abs(scores))
    return (
        {"mean": signed.value, "mean_absolute": size.value}
        | signed.columns("mean")
        | size.columns("mean_absolute")
        | estimate_mean(np.abs(scores) - np.abs(at_start)).columns("change")
    )


def _starts(grid: WordGrid) -> NDArray[np.intp]:
    """For each step, the place of its k = 0. Steps are stored in order and without gaps."""
    return np.asarray(np.arange(len(grid.keys)) - grid.keys["k"].to_numpy(int))


def _mean_size(sizes: Floats) -> Estimate:
    return estimate_mean(sizes).apply(lambda value: np.maximum(value, 0))


def _removed(before: Floats, after: Floats) -> Estimate:
    share = estimate(lambda weights: 1 - mean(weights, after) / mean(weights, before), len(before))
    return share.apply(lambda value: np.minimum(value, 1))
