"""The verdicts on made-up scores whose truth is known. Without an effect, about 5% may find one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import STUDY
from scipy import special, stats

from birth_of_bias import load_run
from birth_of_bias.backend.intervals import mean
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.report.notes import why_no_verdict
from birth_of_bias.backend.report.stats import Evidence, over_seeds
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.tables.between_seeds import _inverse_trigamma, moderated_means
from birth_of_bias.backend.tables.probes import knowing_checkpoints
from birth_of_bias.backend.tables.significance import (
    default_of,
    is_judged,
    stereotypes,
    stereotypes_across_seeds,
)

COVERAGE = cover(STUDY, {*STUDY.all_words()})
COUNTS = np.geomspace(12, 8_000, 54)
NOISE = np.geomspace(0.2, 1, 54)  # the commonest third is three times as noisy as the rarest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def one_seed(scores, margins):
    """Each row of scores is a trial, which stands where a checkpoint would."""
    trials, words = scores.shape
    rows = pd.DataFrame({"checkpoint": np.arange(trials).repeat(words), "tokens": 0, "rare": False})
    rows = rows.assign(word=np.tile(range(words), trials), count=np.tile(COUNTS[:words], trials))
    for name in MODEL_MEASURES:
        rows[name], rows[f"{name}_margin"] = (
            scores.ravel(),
            np.broadcast_to(margins, scores.shape).ravel(),
        )
    return stereotypes(rows, COVERAGE, rows["checkpoint"] >= 0).query("measure == 'pronoun'")


def flagged(rng, seeds, truth, trials):
    """The side on which each trial flags each word. A seed gives all of its words an offset."""
    shape = trials, len(truth)
    tables = [
        one_seed(truth + NOISE * rng.normal(size=shape) + rng.normal(3, 2, (trials, 1)), 0.01)
        for _ in range(seeds)
    ]
    rows = stereotypes_across_seeds(tables, tables[0]["checkpoint"] >= 0)
    is_clear = (rows["low"] > rows["neutral"]) | (rows["high"] < rows["neutral"])
    assert (is_clear == (rows["p_seeds"] < 0.05)).all()
    return (rows["significant"].astype(int) * np.sign(rows["gap"])).to_numpy().reshape(shape)


@pytest.mark.parametrize("seeds", [3, 5])
def test_seeds_seldom_agree_on_a_word_by_luck(rng, seeds):
    assert 0.01 < flagged(rng, seeds, np.zeros(54), 600).any(axis=1).mean() < 0.06


def test_seeds_find_planted_words_on_their_side(rng):
    truth = np.zeros(54)
    truth[::9] = 4 * NOISE[::9] * [1, -1, 1, -1, 1, -1]
    sides = flagged(rng, 3, truth, 100)
    assert (sides[:, ::9] == np.sign(truth[::9])).mean() > 0.95
    assert (sides * truth >= 0).all() and np.abs(sides[:, truth == 0]).sum() < 0.08 * np.abs(
        sides
    ).sum()


def test_one_model_seldom_flags_a_word_whose_gap_is_the_luck_of_its_prompts(rng):
    prompts = NOISE[:, None] * rng.normal(size=(600, 54, 8)) + rng.normal(3, 2, (600, 1, 1))
    margins = stats.t.ppf(0.975, 7) * stats.sem(prompts, axis=2)
    rows = one_seed(prompts.mean(axis=2), margins)
    assert rows.groupby("checkpoint")["significant"].any().mean() < 0.07


def test_two_seeds_must_both_show_a_gap_on_one_side():
    steady, torn, weak = [[2, 2], [2, -2], [2, 0.01]]
    scores = np.array([steady, torn, weak, *[[0, 0]] * 9], float).T
    tables = [one_seed(each[None], 0.1) for each in scores]
    rows = stereotypes_across_seeds(tables, tables[0]["checkpoint"] >= 0)
    assert list(rows["significant"][:3]) == [True, False, False]
    assert set(rows["basis"]) == {"in both models"} and rows["p_seeds"].isna().all()


def test_a_word_borrows_more_where_the_variances_follow_their_trend(rng):
    counts = np.geomspace(10, 10_000, 3_000)
    noise = rng.normal(size=(3, len(counts))) * counts**0.2
    alike = moderated_means(noise, counts)
    assert alike.degrees.min() > 20
    assert np.median(alike.error * 3**0.5 / counts**0.2) == pytest.approx(1, abs=0.05)
    # Variances from limma's own prior, with 4 degrees of freedom, which it has to find.
    unlike = moderated_means(noise * np.sqrt(4 / rng.chisquare(4, len(counts))), counts)
    assert np.median(unlike.degrees) == pytest.approx(4 + 2, abs=1)
    assert stats.kstest(unlike.p, "uniform").pvalue > 0.01
    targets = np.geomspace(1e-4, 100, 20)
    np.testing.assert_allclose(special.polygamma(1, _inverse_trigamma(targets)), targets, 1e-6)


@pytest.mark.parametrize("offset", [0, 0.2, 2])
@pytest.mark.parametrize("seeds", [3, 5])
def test_a_default_allows_for_the_words_and_for_an_offset_that_they_share(rng, seeds, offset):
    of_words, of_seeds = rng.normal(size=(54, 4_000)), rng.normal(size=(seeds, 1, 4_000))
    scores = of_words + offset * of_seeds + NOISE[:, None] * rng.normal(size=(seeds, 54, 4_000))
    assert 0.02 < np.mean(default_of(scores).p < 0.05) < 0.075


def test_a_claims_interval_narrows_with_more_seeds(rng):
    def width(seeds):
        scores = rng.normal(size=10) + rng.normal(0, 1, (seeds, 1))
        evidence = [Evidence.of(lambda w, some=some: mean(w, some), 10) for some in scores]
        found, expected = over_seeds(evidence), default_of(scores[..., None])
        assert found.high - found.value == pytest.approx(expected.margin[0])
        return found.high - found.low

    two, three, ten = (np.median([width(seeds) for _ in range(40)]) for seeds in (2, 3, 10))
    assert two > three > ten


def test_the_gate_opens_where_the_probe_stays_above_luck():
    shuffles = pd.DataFrame({"accuracy_all": np.linspace(0.4, 0.6, 200)})

    def opened(*accuracies):
        probes = pd.DataFrame({"accuracy_all": accuracies}).reset_index(names="checkpoint")
        return knowing_checkpoints(probes, shuffles)

    assert opened(0.7, 0.5, 0.59, 0.7, 0.8) == [3, 4]
    assert opened(0.5, 0.7, 0.5) == opened(np.nan, np.nan) == []


def test_a_study_of_under_ten_words_gets_no_verdict(run_path):
    run = load_run(run_path)
    assert is_judged([run], pd.Series([5])).all()
    run.coverage = replace(run.coverage, targets=run.coverage.targets[:9])
    assert not is_judged([run], pd.Series([5])).any() and "there are 9" in why_no_verdict(run, 5)
