"""The test of a word's change against the untouched words', on made-up pairs of models."""

import numpy as np
import pytest

from birth_of_bias.backend.tables.untouched_words import compare_with_untouched

WORDS, TRIALS = 54, 400


def models(rng, seeds):
    """Common words are the noisiest, each model has an offset, and the second leans less."""
    counts, truth = np.exp(rng.uniform(3, 9, WORDS)), rng.normal(0, 0.4, WORDS)
    noise = 0.2 * (counts / 100) ** 0.3 * rng.standard_t(8, (2, seeds, WORDS))
    original, changed = noise + rng.normal(size=(2, seeds, 1))
    return truth + original, 0.8 * truth + changed, counts


def compare(original, changed, counts, word):
    found = compare_with_untouched(original, changed - original, counts, np.arange(WORDS) != word)
    return found.effect_low[word], found.effect_high[word], found.p[word]


@pytest.mark.parametrize("seeds", [1, 3])
def test_no_effect_is_found_where_there_is_none_however_the_word_was_chosen(seeds):
    rng, found = np.random.default_rng(0), []
    for _ in range(TRIALS):
        original, changed, counts = models(rng, seeds)
        chosen = 0, counts.argmax(), original.mean(axis=0).argmax()
        found.append([compare(original, changed, counts, word)[2] < 0.05 for word in chosen])
    assert np.mean(found, axis=0).max() < 0.05 + 2 * np.sqrt(0.05 * 0.95 / TRIALS)


def test_a_word_that_keeps_a_true_bias_among_words_that_are_all_noise_has_no_effect():
    """The others fall back to the middle in a second model. That is not expected of this one."""
    rng, found = np.random.default_rng(4), []
    for _ in range(TRIALS):
        original, changed = rng.normal(size=(2, 1, WORDS))
        original[:, 0] -= 8
        changed[:, 0] -= 8
        found.append(compare(original, changed, np.exp(rng.uniform(3, 9, WORDS)), 0)[2] < 0.05)
    assert np.mean(found) < 0.05


def test_the_interval_holds_a_planted_effect_and_narrows_with_seeds():
    rng, margins = np.random.default_rng(1), {}
    for seeds in (1, 4):
        results = []
        for _ in range(100):
            original, changed, counts = models(rng, seeds)
            changed[:, 0] -= 3
            results.append(compare(original, changed, counts, 0))
        low, high, p = np.transpose(results)
        assert np.mean((low < -3) & (high > -3)) >= 0.9 and np.mean(p < 0.05) >= 0.9
        assert np.array_equal(p < 0.05, low * high > 0)
        margins[seeds] = (high - low) / 2
    assert margins[4].mean() < 0.7 * margins[1].mean()


def test_a_change_in_one_seed_of_three_is_no_effect():
    original, changed, counts = models(np.random.default_rng(2), 3)
    changed[0, 0] += 30
    assert compare(original, changed, counts, 0)[2] > 0.05


def test_equal_models_and_too_few_words_give_no_test():
    original, changed, counts = models(np.random.default_rng(3), 1)
    assert np.isnan(compare(original, original, counts, 0)[2])
    few = compare_with_untouched(original, changed - original, counts, np.arange(WORDS) < 9)
    assert np.isnan(few).all()
