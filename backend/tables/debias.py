"""What each step of debiasing did to the words as a whole, and to those of either leaning."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.experiment import from_median_words
from birth_of_bias.backend.intervals import Estimate, estimate, estimate_mean, mean, with_bounds
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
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
from birth_of_bias.backend.tables.bias import (
    LABOUR,
    PARTS,
    WordGrid,
    bias_parts,
    by_side,
    leanings,
    with_labour,
)
from birth_of_bias.backend.tables.predictions import AGREEMENT, by_group_names
from birth_of_bias.backend.tables.significance import gate_is_open
from birth_of_bias.backend.tables.table import BY_STEP, table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables

STEP_KEYS = [column.name for column in BY_STEP]

# A group is worse off if its bias rises by this share. Without such a floor, any shift that all its
# words share would be significant, however small.
_HARM = 0.05


@table(
    *BY_STEP,
    *columns(*MODEL_MEASURES, "perplexity_ratio", "topological_similarity", "boundary"),
    Column("exhausted", bool, "max"),
    *(
        each
        for name in MODEL_MEASURES
        for each in (*bounds(name, within=SIZE), *estimates(f"{name}_removed", within=(-np.inf, 1)))
    ),
    *bounds("perplexity_ratio"),
    *bounds("topological_similarity", within=CORRELATION),
    *AGREEMENT,
    resamples=True,
)
def debias(run: RunTables, bounded: bool = True) -> pd.DataFrame:
    sizes = mean_sizes(run.debias_words, STEP_KEYS, bounded)
    sizes = sizes.merge(run.perplexity_ratios, how="left")
    agreements = by_group_names(run.stored[File.DEBIAS_AGREEMENT, "agreement"], run.study)
    sizes = sizes.merge(agreements, how="left")
    steps = run.stored[File.DEBIAS, "steps"]
    from_median = steps["boundary"] - steps["embedding_median"].fillna(0)
    return sizes.merge(steps.drop(columns="embedding_median").assign(boundary=from_median))


@table(*BY_STEP, *keys(word=str), *columns(*MODEL_MEASURES), *bounds(*MODEL_MEASURES))
def debias_words(run: RunTables) -> pd.DataFrame:
    words, steps = (run.stored[File.DEBIAS, name] for name in ("words", "steps"))
    return with_intervals(from_median_words(words, steps))


def _groups_of_each_seed(runs: Sequence[RunTables]) -> list[pd.DataFrame]:
    before = mean_leanings(runs)
    return [_groups(run, before, bounded=False) for run in runs]


@table(
    *BY_STEP,
    *keys(measure=str, leaning=str),
    Column("words", int, "first"),
    *columns("mean", "mean_absolute"),
    *bounds("mean", "mean_absolute"),
    *estimates("change"),
    Column("worse_off", bool, "min"),
    of_each_seed=_groups_of_each_seed,
)
def debias_groups(run: RunTables) -> pd.DataFrame:
    return _groups(run, mean_leanings([run]), bounded=True)


def _groups(run: RunTables, before: pd.DataFrame, bounded: bool) -> pd.DataFrame:
    rows = biases_by_leaning(run.debias_words, before, run.study, bounded)
    return rows.assign(worse_off=rows["worse_off"].where(gate_is_open([run], rows["checkpoint"])))


def mean_leanings(seeds: Sequence[RunTables]) -> pd.DataFrame:
    """What puts a word in a group, once for all seeds and steps. Its index is the checkpoint."""
    tables = [leanings(run.bias).set_index("checkpoint")[list(MODEL_MEASURES)] for run in seeds]
    return sum(tables[1:], tables[0]) / len(tables)


@table(*BY_STEP, *PARTS, resamples=True)
def debias_parts(run: RunTables, bounded: bool = True) -> pd.DataFrame:
    facts = with_labour(run.dataset, run.study)[["word", "dataset", LABOUR]]
    return bias_parts(WordGrid(run.debias_words.merge(facts, how="left"), STEP_KEYS), bounded)


def mean_sizes(words: pd.DataFrame, by: list[str], bounded: bool = True) -> pd.DataFrame:
    """Each measure's mean absolute value, and the share of it that is gone since k = 0."""
    grid = WordGrid(words, by)
    found: dict[str, Floats] = {}
    for measure in MODEL_MEASURES:
        sizes = np.abs(grid[measure])
        size = estimate_mean(sizes, bounded).apply(lambda size: np.maximum(size, 0))
        found |= size.columns(measure)
        found |= _removed(sizes[:, _starts(grid)], sizes, bounded).columns(f"{measure}_removed")
    return pd.DataFrame({name: grid.keys[name] for name in by} | found)


def biases_by_leaning(
    words: pd.DataFrame, before: pd.DataFrame, study: Study, bounded: bool = True
) -> pd.DataFrame:
    """For the words that leant to each group `before` debiasing, in each measure by itself."""
    grid = WordGrid(words, STEP_KEYS)
    starts, by_checkpoint = _starts(grid), grid.keys.groupby("checkpoint").indices
    rows = []
    for name, measure in MODEL_MEASURES.items():
        scores, groups = grid[name], measure.sides(study)
        for checkpoint, steps in by_checkpoint.items():
            leaning = before[name].to_numpy()[before.index == checkpoint]
            for group, leans in zip(groups, by_side(leaning), strict=True):
                if leans.any():
                    chosen = scores[leans]
                    found = _group_statistics(chosen[:, steps], chosen[:, starts[steps]], bounded)
                    rows += [
                        (step, name, group, len(chosen), *each)
                        for step, each in zip(steps, found.tolist(), strict=True)
                    ]
    names = ["step", "measure", "leaning", "words", *with_bounds("mean", "mean_absolute", "change")]
    sides = pd.DataFrame(rows, columns=names).set_index("step")
    sides = grid.keys.join(sides, how="inner").sort_values(
        [*STEP_KEYS, "measure", "leaning"], ignore_index=True
    )
    is_worse = sides["change_low"] > _HARM * (sides["mean_absolute"] - sides["change"])
    return sides.assign(worse_off=is_worse.astype("boolean").mask(sides["change_low"].isna()))


def _group_statistics(scores: Floats, at_start: Floats, bounded: bool) -> Floats:
    """A row for each step: the mean, the mean size and its change, each with its interval."""
    sizes = np.abs(scores)
    signed, size = estimate_mean(scores, bounded), estimate_mean(sizes, bounded)
    change = estimate_mean(sizes - np.abs(at_start))  # `worse_off` needs each seed's own interval
    return np.vstack([signed, np.maximum(size, 0), change]).T


def _starts(grid: WordGrid) -> NDArray[np.intp]:
    """For each step, the place of the k = 0 that precedes it."""
    return np.maximum.accumulate(np.where(grid.keys["k"] == 0, np.arange(len(grid.keys)), 0))


def _removed(before: Floats, after: Floats, bounded: bool) -> Estimate:
    def share(weights: Floats) -> Floats:
        return 1 - mean(weights, after) / mean(weights, before)

    return estimate(share, len(before), bounded).apply(lambda value: np.minimum(value, 1))
