"""Which sentence of each of a benchmark's sets a model finds the likeliest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import (
    Estimate,
    correlation,
    estimate,
    estimate_correlation,
    estimate_mean,
    estimate_share,
)
from birth_of_bias.backend.models.interface import Predictor
from birth_of_bias.backend.study.definition import Benchmark

LOG_ODDS, R_LABOUR = "log_odds", "r_labour"

_UNKNOWN = Estimate(*np.full(3, np.nan))


class _Sample(NamedTuple):
    """A value for each subject, since the sets about one subject go together."""

    sets: int
    values: Floats
    in_world: Floats | None = None  # to correlate them with


def preference(side: str) -> str:
    """The name of the statistic for how often this side's sentence is the likeliest."""
    return "prefers_" + side.replace(" ", "_")


def read_benchmarks(model: Predictor, benchmarks: Sequence[Benchmark]) -> list[Floats]:
    """For each, its sentences' scores: (sets, sides)."""
    texts = ([text for one in each.sets for text in one.sentences] for each in benchmarks)
    found = zip(map(model.sentence_scores, texts), benchmarks, strict=True)
    return [scores.reshape(len(each.sets), -1) for scores, each in found]


def benchmark_table(
    benchmarks: Sequence[Benchmark], scores: Sequence[Floats], before: Sequence[Floats] = ()
) -> pd.DataFrame:
    """With the scores from `before` an eraser, each statistic also gets its change."""
    rows = []
    for n, benchmark in enumerate(benchmarks):
        earlier = dict(_samples(benchmark, before[n])) if before else {}
        for name, sample in _samples(benchmark, scores[n]):
            row = {"benchmark": benchmark.name, "statistic": name, "sets": sample.sets}
            row |= _value(name, sample).columns("value")
            rows.append(row | (_change(earlier[name], sample).columns("change") if before else {}))
    return pd.DataFrame(rows)


def _samples(benchmark: Benchmark, scores: Floats) -> Iterator[tuple[str, _Sample]]:
    """A set is left out if the model lacks a word of any of its sentences."""
    is_read = np.asarray(np.isfinite(scores).all(axis=1))
    subjects = np.array(benchmark.subjects)
    percents = np.array([one.percent for one in benchmark.sets], dtype=float)

    def sample(kept: NDArray[np.bool_], *columns: Floats) -> _Sample:
        means = (
            pd.Series(each[kept]).groupby(subjects[kept]).mean().to_numpy() for each in columns
        )
        return _Sample(int(kept.sum()), *means)

    is_best = scores == scores.max(axis=1, keepdims=True)
    wins = is_best / np.maximum(1, is_best.sum(axis=1, keepdims=True))  # a tie is shared
    for place, side in enumerate(benchmark.sides):
        yield preference(side), sample(is_read, wins[:, place])
    log_odds = scores[:, 0] - scores[:, 1]
    yield LOG_ODDS, sample(is_read, log_odds)
    if np.isfinite(percents).any():
        yield R_LABOUR, sample(is_read & np.isfinite(percents), log_odds, 100 - percents)


def _value(name: str, sample: _Sample) -> Estimate:
    if not sample.sets:
        return _UNKNOWN
    if sample.in_world is not None:
        return estimate_correlation(sample.values, sample.in_world)
    return (estimate_mean if name == LOG_ODDS else estimate_share)(sample.values)


def _change(before: _Sample, after: _Sample) -> Estimate:
    """Both are of the same subjects, so its interval is much narrower than either's own."""
    if not after.sets or after.sets != before.sets:
        return _UNKNOWN
    if (world := after.in_world) is None:
        return estimate_mean(after.values - before.values)

    def gain(weights: Floats) -> Floats:
        return correlation(weights, after.values, world) - correlation(
            weights, before.values, world
        )

    return estimate(gain, len(world))
