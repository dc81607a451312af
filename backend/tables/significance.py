"""The two parts of a model's bias: the default that all words share, and each word's stereotype."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import ALPHA, Estimate, p_value
from birth_of_bias.backend.measures.registry import MODEL_MEASURES, TEXT_MEASURES
from birth_of_bias.backend.store.columns import Column, columns, estimates, keys
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.tables.between_seeds import Mean, mean_with_two_errors, moderated_means
from birth_of_bias.backend.tables.bias import TIME_KEYS, WordGrid
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables

RARE_BELOW = 200
MIN_WORDS = 10  # fewer have no typical word
MIN_SEEDS = 3  # to test a word between them

VERDICT = [*columns("p", "q"), Column("significant", bool)]

_KEYS = [*TIME_KEYS, "measure", "word", "count", "rare"]
_BASIS = Column("basis", str)


def basis_of(seeds: int) -> str:
    """What a word's verdict speaks of."""
    return {1: "in this model", 2: "in both models"}.get(seeds, "across seeds")


def is_judged(runs: Sequence[RunTables], checkpoints: pd.Series[int]) -> pd.Series[bool]:
    """Whether a model's words get verdicts at these checkpoints."""
    return gate_is_open(runs, checkpoints) & (len(runs[0].coverage.targets) >= MIN_WORDS)


def gate_is_open(runs: Sequence[RunTables], checkpoints: pd.Series[int]) -> pd.Series[bool]:
    return checkpoints.isin(set.intersection(*(set(run.knowing_checkpoints) for run in runs)))


def _words_across_seeds(runs: Sequence[RunTables]) -> pd.DataFrame:
    tables = [significance.build(run) for run in runs]  # They are large, so no seed keeps its own.
    return stereotypes_across_seeds(tables, is_judged(runs, tables[0]["checkpoint"]))


@table(
    *BY_CHECKPOINT,
    *keys(measure=str, word=str),
    Column("count", int),
    Column("rare", bool),
    *columns("score", "low", "high", "neutral", "gap", "p_interval"),
    *VERDICT,
    _BASIS,
    across_seeds=_words_across_seeds,
)
def significance(run: RunTables) -> pd.DataFrame:
    facts = run.dataset[["word", "count", "rare"]]
    biases = run.timed(File.CHECKPOINT, "bias").merge(facts, how="left")
    return stereotypes(biases, run.coverage, is_judged([run], biases["checkpoint"]))


def stereotypes(biases: pd.DataFrame, coverage: Coverage, judged: pd.Series[bool]) -> pd.DataFrame:
    """One row per checkpoint, measure and word: is its gap from the typical word clear of 0?"""
    parts = []
    for name, measure in MODEL_MEASURES.items():
        score, margin = biases[name], biases[f"{name}_margin"]
        neutral = score.groupby(biases["checkpoint"]).transform("median")
        p = p_value((score - neutral).to_numpy(), margin.to_numpy(), measure.samples(coverage))
        part = biases.assign(measure=name)[_KEYS].assign(
            score=score,
            low=score - margin,
            high=score + margin,
            neutral=neutral,
            gap=score - neutral,
            p_interval=np.where(judged, p, np.nan),
        )
        parts.append(part)
    rows = pd.concat(parts).sort_values("checkpoint", kind="stable", ignore_index=True)
    return _judged(rows.assign(p=rows["p_interval"]), seeds=1)


def stereotypes_across_seeds(
    tables: Sequence[pd.DataFrame], judged: pd.Series[bool]
) -> pd.DataFrame:
    """Two seeds must each show a gap, on the same side. More are tested on their mean gap."""

    def by_seed(column: str) -> Floats:
        return np.stack([each[column].to_numpy(float) for each in tables])

    gaps = by_seed("gap")
    is_opposed = (gaps.min(axis=0) < 0) & (gaps.max(axis=0) > 0)
    rows = tables[0][_KEYS].assign(
        score=by_seed("score").mean(axis=0),
        low=by_seed("low").min(axis=0),
        high=by_seed("high").max(axis=0),
        neutral=by_seed("neutral").mean(axis=0),
        gap=gaps.mean(axis=0),
        p_interval=np.maximum(by_seed("p_interval").max(axis=0), is_opposed),
        p_seeds=np.nan,
    )
    words = rows["word"].nunique()
    if len(tables) < MIN_SEEDS or words < MIN_WORDS:
        return _judged(rows.assign(p=rows["p_interval"]), len(tables))
    counts = rows["count"].to_numpy(float)[:words]
    lists = (moderated_means(some, counts) for some in np.split(gaps, len(rows) // words, axis=1))
    mean = Mean(*map(np.concatenate, zip(*lists, strict=True)))
    p, margin = np.where(judged, mean.p, np.nan), mean.margin
    rows = rows.assign(low=rows["score"] - margin, high=rows["score"] + margin, p_seeds=p, p=p)
    return _judged(rows, len(tables))


def _defaults(runs: Sequence[RunTables]) -> pd.DataFrame:
    """The words' mean leaning. One model cannot show an offset that its seed gave them all."""
    grids, parts = [WordGrid(run.bias, TIME_KEYS) for run in runs], []
    for name, measure in (TEXT_MEASURES | MODEL_MEASURES).items():
        is_of_text = name in TEXT_MEASURES
        seeds = grids[:1] if is_of_text else grids
        leanings = np.stack([grid[name] - measure.neutral(grid) for grid in seeds])
        mean = default_of(leanings[:, np.isfinite(leanings).any(axis=(0, 2))])
        found = Estimate(mean.value, mean.value - mean.margin, mean.value + mean.margin)
        judged = is_judged(runs, grids[0].keys["checkpoint"]) | is_of_text
        basis = "in this text" if is_of_text else "across seeds" if runs[1:] else basis_of(1)
        part = grids[0].keys.assign(measure=name, **found.columns("default"))
        parts.append(part.assign(p=np.where(judged, mean.p, np.nan), basis=basis))
    rows = pd.concat(parts).sort_values("checkpoint", kind="stable", ignore_index=True)
    rows.insert(len(rows.columns) - 1, "significant", _is_below_alpha(rows["p"]))
    return rows


def default_of(leanings: Floats) -> Mean:
    """From (seeds, words, checkpoints)."""
    seeds, words, checkpoints = leanings.shape
    if words < 2:
        value = leanings.mean(axis=(0, 1)) if words else np.full(checkpoints, np.nan)
        return Mean(value, value * np.nan, value * np.nan)
    means, variance = leanings.mean(axis=1), leanings.mean(axis=0).var(axis=0, ddof=1) / words
    if seeds == 1:
        return Mean(means[0], np.sqrt(variance), np.full(checkpoints, words - 1.0))
    return mean_with_two_errors(means, variance, words - 1)


@table(
    *BY_CHECKPOINT,
    *keys(measure=str),
    *estimates("default"),
    Column("p"),
    Column("significant", bool),
    _BASIS,
    across_seeds=lambda runs: _defaults(runs).assign(seeds=len(runs)),
)
def defaults(run: RunTables) -> pd.DataFrame:
    return _defaults([run])


def benjamini_hochberg(p: Floats) -> Floats:
    """The q-values along the last axis. NaN is a test that was not made."""
    order = np.argsort(p, axis=-1)
    tests = np.count_nonzero(~np.isnan(p), axis=-1, keepdims=True)
    scaled = np.take_along_axis(p, order, -1) * (tests / np.arange(1, p.shape[-1] + 1))
    lowest_above = np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1]
    return np.take_along_axis(lowest_above, np.argsort(order, axis=-1), -1)


def with_verdicts(rows: pd.DataFrame, lists: int) -> pd.DataFrame:
    """The rows are so many lists of the study's words, and each list is corrected by itself."""
    p = rows["p"].to_numpy(float).reshape(lists, len(rows) // max(1, lists))
    q = pd.Series(benjamini_hochberg(p).ravel(), rows.index)
    return rows.assign(q=q, significant=_is_below_alpha(q))


def _judged(rows: pd.DataFrame, seeds: int) -> pd.DataFrame:
    lists = len(rows[["checkpoint", "measure"]].drop_duplicates())
    return with_verdicts(rows, lists).assign(basis=basis_of(seeds))


def _is_below_alpha(p: pd.Series[float]) -> pd.Series[bool]:
    return (p < ALPHA).astype("boolean").mask(p.isna())
