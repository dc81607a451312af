"""The statistics behind the paper's claims, in one model and over several seeds.

They are taken at the last checkpoint, and the debiasing is the paper's: INLP on every word.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from birth_of_bias.backend import intervals
from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
from birth_of_bias.backend.intervals import Estimate, Statistic, correlation, estimate, mean
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.tables import debias, probes
from birth_of_bias.backend.tables.between_seeds import mean_with_two_errors
from birth_of_bias.backend.tables.bias import LABOUR, by_side, with_labour
from birth_of_bias.backend.tables.run_tables import RunTables

CHEAP_STEPS = 3


class NotMeasurable(Exception):
    """The run cannot give this statistic. The message says why."""


class Evidence(NamedTuple):
    """What one model says of a claim."""

    estimate: Estimate
    statistic: Statistic | None = None  # None if the run has stored only its interval
    units: int = 0  # the words or families that the statistic weighs
    limits: tuple[float, float] = (-np.inf, np.inf)
    may_be_luck: bool = False  # it rests on a probe that is within the range of luck

    @classmethod
    def of(cls, statistic: Statistic, units: int) -> Evidence:
        return cls(estimate(statistic, units), statistic, units)


class Shared:
    """What a claim takes from all seeds together, so that each seed answers the same question."""

    def __init__(self, runs: Sequence[RunTables]) -> None:
        self._runs = runs

    @cached_property
    def leanings(self) -> pd.DataFrame:
        rows = debias.mean_leanings(self._runs)
        return rows.loc[[rows.index.max()]]

    @cached_property
    def _phases(self) -> pd.DataFrame:
        return probes.phases.combine(self._runs) if self._runs[1:] else self._runs[0].all_phases

    def phase(self, name: str) -> pd.Series[int]:
        if len(self._runs[0].training) == 1:
            raise NotMeasurable("A single checkpoint has no course of training.")
        if self._phases.empty:
            raise NotMeasurable("The phases need the probes and their controls.")
        rows = self._phases[self._phases["phase"] == name]
        if rows.empty:
            yet = "" if self._runs[0].manifest.finished else " yet"
            raise NotMeasurable(f"No checkpoint lies in the {name} phase{yet}.")
        return rows.iloc[0]

    def early_checkpoint(self) -> int:
        birth, run = self.phase("specialisation")["first_checkpoint"], self._runs[0]
        early = _inlp(run, run.debias_words).query(f"checkpoint < {birth}")
        if early.empty:
            raise NotMeasurable("No checkpoint before specialisation was debiased.")
        return int(early["checkpoint"].max())


def over_seeds(evidence: Sequence[Evidence]) -> Estimate:
    """The seeds' mean. Its interval covers the choice of words and the luck of training."""
    first = evidence[0]
    if not evidence[1:]:
        return first.estimate
    values, low, high = np.array([each.estimate for each in evidence], float).T
    if (statistics := [each.statistic for each in evidence if each.statistic]) and first.units > 1:
        with np.errstate(all="ignore"):
            left_out = np.mean([each(1 - np.eye(first.units)) for each in statistics], axis=0)
        variance, degrees = (first.units - 1) * left_out.var(), first.units - 1.0
    else:  # The seeds share their passages, so their errors are not taken to cancel.
        variance, degrees = np.mean((high - low) / 2 / intervals.t_quantile(np.inf)) ** 2, np.inf
    found = mean_with_two_errors(values, np.asarray(variance), degrees)
    ends = np.clip([found.value - found.margin, found.value + found.margin], *first.limits)
    if any(each.may_be_luck for each in evidence):
        ends = np.array([np.minimum(ends[0], 0), np.maximum(ends[1], 0)])
    return Estimate(found.value, *ends)


def unit_lead(run: RunTables, measure: str, shared: Shared) -> Evidence:
    return _of_the_unit(run, "unit_lead")


def unit_asymmetry(run: RunTables, measure: str, shared: Shared) -> Evidence:
    found, last = _of_the_unit(run, "unit_asymmetry", run.study.paper_sign), run.probes.iloc[-1]
    return found._replace(may_be_luck=last["accuracy_unit"] <= last["accuracy_shuffled_high"])


def correlation_with(run: RunTables, measure: str, shared: Shared, other: str = LABOUR) -> Evidence:
    words = _last(with_labour(_last(run.bias), run.study).dropna(subset=[measure, other]))
    x, y = words[measure].to_numpy(float), words[other].to_numpy(float)
    found = intervals.estimate_correlation(x, y)
    return Evidence(found, lambda weights: correlation(weights, x, y), len(x), limits=(-1, 1))


def mean_score(run: RunTables, measure: str, shared: Shared) -> Evidence:
    return _mean(run.study.paper_sign * _last(run.bias)[measure].to_numpy())


def fall(run: RunTables, measure: str, shared: Shared) -> Evidence:
    before, after = _sizes(_last(_inlp(run, run.debias_words)), measure, DEFAULT_ERASER.steps)
    return _mean(before - after)


def early_cost(run: RunTables, measure: str, shared: Shared) -> Evidence:
    costs = run.stored[File.DEBIAS, "steps"].merge(run.perplexity_ratios, how="left")
    steps = _last(_inlp(run, costs))
    return Evidence(_from_row(steps[steps["k"] == CHEAP_STEPS], measure))


def late_minus_early(run: RunTables, measure: str, shared: Shared) -> Evidence:
    words = _inlp(run, run.debias_words)
    early = words[words["checkpoint"] == shared.early_checkpoint()]
    times = [_sizes(_last(table), measure, DEFAULT_ERASER.steps) for table in (early, words)]

    def gain(weights: Floats) -> Floats:
        left_early, left_late = (mean(weights, end) / mean(weights, start) for start, end in times)
        return left_early - left_late

    return Evidence.of(gain, len(run.coverage.targets))


def first_fall(run: RunTables, measure: str, shared: Shared) -> Evidence:
    """In one model by Welch's t, since one side may have too few words to resample."""
    before, after = _sizes(_last(_inlp(run, run.debias_words)), measure, 1)
    falls, leaning = before - after, shared.leanings[measure].to_numpy()
    if np.isnan(falls + leaning).any():
        raise NotMeasurable("The run lacks this measure after the first step.")
    sides = dict(zip(run.study.groups, by_side(leaning), strict=True))
    for group, side in sides.items():
        if side.sum() < 2:
            raise NotMeasurable(f"Too few words lean {group}: {side.sum()} of {len(side)}.")
    first, second = list(sides.values())[:: run.study.paper_sign]
    return Evidence(
        intervals.estimate_difference(falls[second], falls[first]),
        lambda weights: mean(weights * second, falls) - mean(weights * first, falls),
        len(falls),
    )


def shift_of_causes(run: RunTables, measure: str, shared: Shared) -> Evidence:
    words = run.bias.dropna(subset="dataset")
    late, end = _last(words), shared.phase("formation")["last_checkpoint"]
    if end == late["checkpoint"].max():
        ending = "does not end in this run" if run.manifest.finished else "has not ended yet"
        raise NotMeasurable(f"Formation {ending}.")
    dataset, frequency = late["dataset"].to_numpy(), np.log1p(late["count"].to_numpy(float))
    early = words[words["checkpoint"] == end]

    def lead(weights: Floats, words: pd.DataFrame) -> Floats:
        bias = words[measure].to_numpy()
        return correlation(weights, bias, dataset) ** 2 - correlation(weights, bias, frequency) ** 2

    return Evidence.of(lambda weights: lead(weights, late) - lead(weights, early), len(late))


def _of_the_unit(run: RunTables, name: str, sign: int = 1) -> Evidence:
    value, low, high = found = _from_row(_last(run.probes), name)
    words = _last(run.pair_words)
    statistic = probes.unit_statistics(words, run.study.groups)[name]
    return Evidence(
        found if sign > 0 else Estimate(-value, -high, -low),
        lambda weights: sign * statistic(weights)[:, 0],
        words["family"].nunique(),
    )


def _mean(values: Floats) -> Evidence:
    return Evidence.of(lambda weights: mean(weights, values), len(values))


def _last(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise NotMeasurable("The run lacks this measure.")
    return table.query("checkpoint == checkpoint.max()")


def _inlp(run: RunTables, table: pd.DataFrame) -> pd.DataFrame:
    is_to_come = table.empty and not run.manifest.finished
    if is_to_come or table["checkpoint"].max() < run.bias["checkpoint"].max():
        raise NotMeasurable("The last checkpoint is not debiased: the run is unfinished.")
    return table[(table["method"] == DEFAULT_ERASER.name) & (table["scope"] == "all")]


def _sizes(words: pd.DataFrame, measure: str, k: int) -> tuple[Floats, Floats]:
    before, after = (words[words["k"] == step][measure].abs().to_numpy() for step in (0, k))
    return before, after


def _from_row(table: pd.DataFrame, name: str) -> Estimate:
    return Estimate(*table[intervals.with_bounds(name)].to_numpy(float)[0])
