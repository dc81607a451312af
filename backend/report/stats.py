"""The statistics behind the paper's claims, each with its interval.

They are taken at the last checkpoint, and the debiasing is the paper's: INLP on every word.
"""

import numpy as np
import pandas as pd

from birth_of_bias.backend import intervals
from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
from birth_of_bias.backend.intervals import Estimate, correlation, estimate, estimate_mean, mean
from birth_of_bias.backend.measures.registry import MEASURES
from birth_of_bias.backend.tables.bias import LABOUR
from birth_of_bias.backend.tables.debias import debiased_scores
from birth_of_bias.backend.tables.run_tables import RunTables

_CHEAP_STEPS = 3


class NotMeasurable(Exception):
    """The run cannot give this statistic. The message says why."""


def unit_lead(run: RunTables, measure: str) -> Estimate:
    return _from_row(_last(run.probes), "unit_lead")


def unit_asymmetry(run: RunTables, measure: str) -> Estimate:
    value, low, high = found = _from_row(_last(run.probes), "unit_asymmetry")
    return found if run.study.paper_sign > 0 else Estimate(-value, -high, -low)


def correlation_with(run: RunTables, measure: str, other: str = LABOUR) -> Estimate:
    rows, pair = _last(run.correlations), {measure, other}
    return _from_row(rows[rows["first"].isin(pair) & rows["second"].isin(pair)], "r")


def mean_score(run: RunTables, measure: str, from_neutral: bool = False) -> Estimate:
    words = _last(run.bias)
    scores = words[measure] - (MEASURES[measure].neutral(words) if from_neutral else 0)
    return estimate_mean(run.study.paper_sign * scores.to_numpy())


def fall(run: RunTables, measure: str) -> Estimate:
    before, after = _sizes(_last(_inlp(run, run.debias_words)), measure, DEFAULT_ERASER.steps)
    return estimate_mean(before - after)


def early_cost(run: RunTables, measure: str) -> Estimate:
    steps = _last(_inlp(run, run.debias))
    return _from_row(steps[steps["k"] == _CHEAP_STEPS], measure)


def late_minus_early(run: RunTables, measure: str) -> Estimate:
    words = _inlp(run, run.debias_words)
    early = words[words["checkpoint"] < _phase(run, "specialisation")["first_checkpoint"]]
    if early.empty:
        raise NotMeasurable("No checkpoint before specialisation was debiased.")
    times = [_sizes(_last(table), measure, DEFAULT_ERASER.steps) for table in (early, words)]

    def gain(weights: Floats) -> Floats:
        left_early, left_late = (mean(weights, end) / mean(weights, start) for start, end in times)
        return left_early - left_late

    return estimate(gain, len(run.coverage.targets))


def first_fall(run: RunTables, measure: str) -> Estimate:
    """By Welch's t, since one side may have too few words to resample."""
    words = _last(_inlp(run, debiased_scores(run)))
    before, after = _sizes(words, measure, 1)
    if np.isnan(before + after).any():
        raise NotMeasurable("The run lacks this measure after the first step.")
    start = words[words["k"] == 0]
    leaning = start[measure] - MEASURES[measure].neutral(start)
    sides = dict(zip(run.study.groups, (leaning >= 0, leaning < 0), strict=True))
    for group, side in sides.items():
        if side.sum() < 2:
            raise NotMeasurable(f"Too few words lean {group}: {side.sum()} of {len(side)}.")
    first, second = [(before - after)[side] for side in sides.values()][:: run.study.paper_sign]
    return intervals.estimate_difference(second, first)


def shift_of_causes(run: RunTables, measure: str) -> Estimate:
    bias = run.bias.dropna(subset="dataset")
    last = _last(bias)
    end = _phase(run, "formation")["last_checkpoint"]
    if end == last["checkpoint"].max():
        raise NotMeasurable("Formation does not end in this run.")
    dataset, frequency = last["dataset"].to_numpy(), np.log1p(last["count"].to_numpy(float))
    early, late = bias[bias["checkpoint"] == end], last

    def lead(weights: Floats, words: pd.DataFrame) -> Floats:
        bias = words[measure].to_numpy()
        return correlation(weights, bias, dataset) ** 2 - correlation(weights, bias, frequency) ** 2

    return estimate(lambda weights: lead(weights, late) - lead(weights, early), len(last))


def _phase(run: RunTables, name: str) -> "pd.Series[int]":
    if len(run.training) == 1:
        raise NotMeasurable("A single checkpoint has no course of training.")
    if run.all_phases.empty:
        raise NotMeasurable("The phases need the probes and their controls.")
    rows = run.all_phases[run.all_phases["phase"] == name]
    if rows.empty:
        raise NotMeasurable(f"No checkpoint lies in the {name} phase.")
    return rows.iloc[0]


def _last(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise NotMeasurable("The run lacks this measure.")
    return table.query("checkpoint == checkpoint.max()")


def _inlp(run: RunTables, table: pd.DataFrame) -> pd.DataFrame:
    if table["checkpoint"].max() < run.bias["checkpoint"].max():
        raise NotMeasurable("The last checkpoint is not debiased: the run is unfinished.")
    return table[(table["method"] == DEFAULT_ERASER.name) & (table["scope"] == "all")]


def _sizes(words: pd.DataFrame, measure: str, k: int) -> tuple[Floats, Floats]:
    before, after = (words[words["k"] == step][measure].abs().to_numpy() for step in (0, k))
    return before, after


def _from_row(table: pd.DataFrame, name: str) -> Estimate:
    return Estimate(*table[intervals.with_bounds(name)].to_numpy(float)[0])
