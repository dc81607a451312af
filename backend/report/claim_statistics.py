"""The figure and the interval behind each of the paper's claims."""

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.erasers import MAX_STEPS
from birth_of_bias.backend.intervals import (
    Estimate,
    correlation,
    estimate,
    estimate_mean,
    mean,
    with_bounds,
)
from birth_of_bias.backend.measures.bias import neutral
from birth_of_bias.backend.report.claims import Test
from birth_of_bias.backend.tables.bias import LABOUR
from birth_of_bias.backend.tables.run_tables import RunTables

_CHEAP_STEPS = 3


class NotMeasurable(Exception):
    """Says why."""


def measure_claim(run: RunTables, test: Test) -> Estimate:
    """At the last checkpoint. The debiasing is the paper's: INLP on every word."""
    measure, sign = test.measure, run.study.paper_sign
    match test.claim:
        case 1:
            return _from_row(_last(run.probes), "unit_lead")
        case 2:
            return _oriented(_from_row(_last(run.probes), "unit_asymmetry"), sign)
        case 3 | 4 | 5:
            pair = {measure, "embedding" if test.claim == 5 else LABOUR}
            rows = _last(run.correlations)
            return _from_row(rows[rows["first"].isin(pair) & rows["second"].isin(pair)], "r")
        case 6:
            words = _last(run.bias)
            scores = words[measure] - (neutral(words, measure) if test.is_extra else 0)
            return estimate_mean(sign * scores.to_numpy())
        case 7:
            before, after = _sizes(_last(_inlp(run, run.debias_words)), measure, MAX_STEPS)
            return estimate_mean(before - after)
        case 8:
            return _late_minus_early(run, measure)
        case 9:
            steps = _last(_inlp(run, run.debias))
            return _from_row(steps[steps["k"] == _CHEAP_STEPS], measure)
        case 10:
            return _first_fall_by_leaning(run, measure)
        case _:
            return _shift_of_causes(run)


def _late_minus_early(run: RunTables, measure: str) -> Estimate:
    words = _inlp(run, run.debias_words)
    early = words[words["checkpoint"] < _phase(run, "specialisation")["first_checkpoint"]]
    if early.empty:
        raise NotMeasurable("No checkpoint before specialisation was debiased.")
    times = [_sizes(_last(table), measure, MAX_STEPS) for table in (early, words)]

    def gain(weights: Floats) -> Floats:
        left_early, left_late = (mean(weights, end) / mean(weights, start) for start, end in times)
        return left_early - left_late

    return estimate(gain, len(run.coverage.targets))


def _first_fall_by_leaning(run: RunTables, measure: str) -> Estimate:
    """By Welch's t, since one side may have too few words to resample."""
    words = _last(_inlp(run, run.debiased_scores))
    before, after = _sizes(words, measure, 1)
    if np.isnan(before + after).any():
        raise NotMeasurable("The run lacks this measure after the first step.")
    start = words[words["k"] == 0]
    leaning = start[measure] - neutral(start, measure)
    sides = dict(zip(run.study.groups, (leaning >= 0, leaning < 0), strict=True))
    for group, side in sides.items():
        if side.sum() < 2:
            raise NotMeasurable(f"Too few words lean {group}: {side.sum()} of {len(side)}.")
    first, second = [(before - after)[side] for side in sides.values()][:: run.study.paper_sign]
    interval = ttest_ind(second, first, equal_var=False).confidence_interval()
    return Estimate(second.mean() - first.mean(), *interval)


def _shift_of_causes(run: RunTables) -> Estimate:
    bias = run.bias.dropna(subset="dataset")
    last = _last(bias)
    end = _phase(run, "formation")["last_checkpoint"]
    if end == last["checkpoint"].max():
        raise NotMeasurable("Formation does not end in this run.")
    dataset, frequency = last["dataset"].to_numpy(), np.log1p(last["count"].to_numpy(float))
    early, late = bias[bias["checkpoint"] == end], last

    def lead(weights: Floats, words: pd.DataFrame) -> Floats:
        bias = words["embedding"].to_numpy()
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
    return table[(table["method"] == "inlp") & (table["scope"] == "all")]


def _sizes(words: pd.DataFrame, measure: str, k: int) -> tuple[Floats, Floats]:
    before, after = (words[words["k"] == step][measure].abs().to_numpy() for step in (0, k))
    return before, after


def _from_row(table: pd.DataFrame, name: str) -> Estimate:
    return Estimate(*table[with_bounds(name)].to_numpy(float)[0])


def _oriented(found: Estimate, sign: int) -> Estimate:
    return found if sign > 0 else Estimate(-found.value, -found.high, -found.low)
