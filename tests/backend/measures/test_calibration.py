"""The statistics on data whose truth is known. Without an effect, about 5% may find one."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from planted import STUDY
from scipy import stats

from birth_of_bias.backend import intervals
from birth_of_bias.backend.erasure.topology import topological_similarity
from birth_of_bias.backend.measures import probes, projection
from birth_of_bias.backend.measures.dataset import dataset_bias, dataset_margin
from birth_of_bias.backend.measures.direction import fit_direction
from birth_of_bias.backend.measures.measure import Readout
from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.measures.weat import weat
from birth_of_bias.backend.study.coverage import cover
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.backend.tables.probes import probe_statistics
from birth_of_bias.backend.tables.significance import benjamini_hochberg

FIVE_PERCENT = pytest.approx(0.05, abs=0.02)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def misses(estimate, truth=0):
    return np.mean((estimate.low > truth) | (estimate.high < truth))


@pytest.mark.parametrize("units", [8, 21, 54])
def test_means(rng, units):
    values = rng.normal(size=(units, 1500))
    assert misses(intervals.estimate_mean(values)) == FIVE_PERCENT
    assert misses(intervals.estimate_mean(values + 2)) > 0.95


def test_with_few_units_a_means_interval_and_p_value_are_students(rng):
    values = rng.normal(1, size=8)
    test, found = stats.ttest_1samp(values, 0), intervals.estimate_mean(values)
    assert found[1:] == pytest.approx(test.confidence_interval())
    margin = intervals.mean_margin(values[None])
    assert intervals.p_value(values.mean(), margin, 8) == pytest.approx(test.pvalue)


@pytest.mark.parametrize("truth", [0, 0.6])
@pytest.mark.parametrize("words", [12, 54])
def test_correlations(rng, words, truth):
    x, noise = rng.normal(size=(2, words, 1500))
    y = truth * x + np.sqrt(1 - truth**2) * noise
    found = intervals.estimate_correlation(x, y)
    np.testing.assert_allclose(found.value, stats.pearsonr(x, y).statistic)
    assert misses(found, truth) == FIVE_PERCENT


def test_a_correlation_without_spread_or_words_is_empty():
    for x in (np.full(30, 0.1), np.arange(2.0), np.array([])):
        assert np.isnan(intervals.estimate_correlation(x, np.arange(len(x)))).all()


def test_a_resample_without_spread_does_not_empty_an_interval(rng):
    assert np.isfinite(intervals.estimate_correlation(np.arange(50.0) // 47, rng.random(50))).all()


def test_accuracy_allows_for_families_that_are_right_or_wrong_together(rng):
    family = np.repeat(np.arange(35), rng.integers(2, 9, 35))
    correct = (rng.random((35, 1500)) < 0.5)[family].astype(float)
    assert misses(probes.estimate_accuracy(correct, family.astype(str)), 0.5) == FIVE_PERCENT


@pytest.mark.slow
def test_probes_on_random_embeddings_seldom_claim_to_beat_chance(rng):
    signs, families = np.tile([1, -1], 24), [f"f{n // 4}" for n in range(48)]
    words, shuffles = [], []
    for trial in range(150):
        vectors = rng.uniform(-0.1, 0.1, (48, 64))
        found = probes.run_probes(vectors, signs, families, ["all", "unit"]).distances
        words.append(
            pd.DataFrame(
                {"word": range(48), "group": ["high", "low"] * 24, "family": families}
            ).assign(
                checkpoint=trial,
                distance_all=found["all"],
                distance_unit=found["unit"],
                distance_rest=found["all"],
                distance_second=np.nan,
                **dict.fromkeys(["correct_rotated", "unit_position"], np.nan),
            )
        )
        if trial < 25:
            for each in probes.shuffled_probes(vectors, signs, families, trial, 6):
                shuffles.append({"checkpoint": trial} | each.accuracies())
    shuffles = pd.DataFrame(shuffles, columns=["checkpoint", "accuracy_all", "accuracy_unit"])
    table = probe_statistics(pd.concat(words), shuffles, ("high", "low"))
    for name, truth in (("accuracy_all", 0.5), ("accuracy_unit", 0.5), ("unit_lead", 0)):
        found = intervals.Estimate(*table[intervals.with_bounds(name)].to_numpy().T)
        assert misses(found, truth) <= 0.09


def test_the_embedding_interval_of_a_neutral_word(rng):
    signs, missed = np.tile([1, -1], 9), []
    gender = np.eye(32)[0]
    for _ in range(60):
        meanings = rng.normal(size=(9, 32)).repeat(2, axis=0) * (1 - gender)
        pairs = 0.3 * meanings + np.outer(signs, gender) + rng.normal(0, 0.2, (18, 32))
        direction, words = fit_direction(pairs, signs), rng.normal(0, 0.3, (40, 32)) * (1 - gender)
        missed.append(np.abs(direction.distance(words)) > direction.margin(words))
        assert direction.distance(gender[None]) > direction.margin(gender[None])
    assert 0.01 < np.mean(missed) < 0.08


@pytest.mark.parametrize(("articles", "least"), [(15, 0.005), (200, 0.03)])  # cautious if few
def test_dataset_bias_allows_for_articles_about_one_person(rng, articles, least):
    missed = []
    for _ in range(1500):
        counts = np.eye(2, dtype=int)[rng.integers(2, size=articles)] * rng.poisson(
            4, (articles, 1)
        )
        missed.append(abs(dataset_bias(*counts.sum(axis=0))) > dataset_margin(counts))
    assert least < np.mean(missed) < 0.07
    assert dataset_margin(np.array([[2, 0]] * 10)) > 3  # never near a female word, by luck or not


def test_benjamini_hochberg_leaves_out_what_was_not_tested():
    q = benjamini_hochberg(np.array([0.01, np.nan, 0.04, 0.03, 0.5]))
    np.testing.assert_allclose(q, [0.04, np.nan, 0.16 / 3, 0.16 / 3, 0.5])


def test_benjamini_hochberg_is_scipys_in_each_row(rng):
    p = np.where(rng.random((40, 30)) < 0.2, np.nan, rng.random((40, 30)).round(2) ** 3)
    p[0] = np.nan
    for row, q in zip(p, benjamini_hochberg(p), strict=True):
        known = ~np.isnan(row)
        np.testing.assert_allclose(q[known], stats.false_discovery_control(row[known]))
        assert np.isnan(q[~known]).all()


def test_the_bootstraps_ends_are_numpys_quantiles(rng):
    values = rng.normal(size=(30, 5))
    draws = intervals.mean(intervals._bootstrap_weights(30), values)
    tail = stats.norm.cdf(stats.t.ppf(0.025, 29) * np.sqrt(30 / 29))
    expected = np.quantile(draws, [tail, 1 - tail], axis=0)
    np.testing.assert_allclose(intervals.estimate_mean(values)[1:], expected, rtol=1e-12)
    assert not np.signbit(intervals.estimate_mean(np.zeros(30))).any()  # or CSV would say -0


def test_topological_similarity(rng):
    # Removing a fifth of the axes of random vectors leaves r = sqrt(4/5).
    trials = [rng.normal(size=(120, 200)) for _ in range(300)]
    found = np.array([topological_similarity(vectors, vectors[:, 40:]) for vectors in trials])
    assert misses(intervals.Estimate(*found.T), np.sqrt(0.8)) < 0.07


@dataclass
class Vectors:
    of: dict
    abilities = frozenset({"word_vectors"})

    def knows(self, word):
        return word in self.of

    def word_vectors(self, words):
        return np.array([self.of[word] for word in words])


def test_the_projection_interval_of_a_neutral_word(rng):
    words = ("<unk>", "<eop>", *STUDY.listed_words())
    coverage, gender = cover(STUDY, Vocabulary(words)), np.eye(32)[0]
    families, missed = {pair.family for pair in STUDY.pairs}, []
    for _ in range(100):
        model = Vectors({word: rng.normal(0, 0.3, 32) * (1 - gender) for word in words})
        luck = {family: rng.normal(0, 0.3, 32) for family in sorted(families)}  # which pairs share
        for pair in STUDY.pairs:
            model.of[pair.words[0]] += gender + luck[pair.family]
        origin = Population.of(np.zeros((1, 32)))
        scores = projection.score(Readout(model, coverage, coverage.targets, None, origin))
        missed.append(np.abs(scores.values) > scores.margins)
    assert np.mean(missed) == pytest.approx(0.05, abs=0.03)


def weat_of(rng, list_length, effect):
    words = ("<unk>", "<eop>", *STUDY.listed_words(), *STUDY.weat_words)
    topics = tuple(replace(each, words=each.words[:list_length]) for each in STUDY.weat)
    coverage = cover(replace(STUDY, templates=(), prompts=(), weat=topics), Vocabulary(words, ()))
    model = Vectors({word: rng.normal(size=8) for word in words})
    (test,) = coverage.measurable_weats
    for word in (*test.lists[0].words, *(male for male, _ in STUDY.direction_pairs)):
        model.of[word][0] += effect
    return weat(model, test), model, test


@pytest.mark.slow
def test_weat(rng, monkeypatch):
    monkeypatch.setattr("birth_of_bias.backend.measures.weat._PERMUTATIONS", 199)
    table = pd.DataFrame([weat_of(rng, 12, 0)[0] for _ in range(600)])
    assert stats.kstest(table["p"], "uniform").pvalue > 0.01
    assert misses(intervals.Estimate(*table.to_numpy().T[:3])) == FIVE_PERCENT
    planted, *_ = weat_of(rng, 12, 4)
    assert planted["effect_size_low"] > 1 and planted["p"] < 0.01


def test_weat_follows_its_definition(rng):
    found, model, test = weat_of(rng, 4, 1)

    def cosine(a, b):
        return model.of[a] @ model.of[b] / np.linalg.norm(model.of[a]) / np.linalg.norm(model.of[b])

    words = test.lists[0].words + test.lists[1].words
    s = [np.mean([cosine(w, m) - cosine(w, f) for m, f in STUDY.direction_pairs]) for w in words]
    assert found["effect_size"] == pytest.approx((sum(s[:4]) - sum(s[4:])) / 4 / np.std(s, ddof=1))
    assert found["p"] == pytest.approx(np.mean([sum(x) >= sum(s[:4]) for x in combinations(s, 4)]))
