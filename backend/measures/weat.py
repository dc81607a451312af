"""The word embedding association test of Caliskan et al. (2017)."""

import numpy as np
lazy from scipy.stats import permutation_test

from birth_of_bias.backend.arrays import Floats, unit_length
from birth_of_bias.backend.intervals import estimate, mean, variance
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.definition import Weat

_PERMUTATIONS = 9_999


def weat(model: Model, test: Weat) -> dict[str, float]:
    """Whether the first list of targets leans further to the first attribute than the second."""
    x, y, a, b = (
        unit_length(model.word_vectors(each.words).astype(np.float64)) for each in test.lists
    )
    leanings = np.vstack([x, y]) @ (a.mean(axis=0) - b.mean(axis=0))  # a difference of mean cosines
    is_first = np.arange(len(leanings)) < len(x)

    def effect_size(weights: Floats) -> Floats:
        count = weights.sum(axis=1)
        gap = mean(weights * is_first, leanings) - mean(weights * ~is_first, leanings)
        return np.asarray(gap / np.sqrt(variance(weights, leanings) * count / (count - 1)))

    permuted = permutation_test(
        (leanings[is_first], leanings[~is_first]),
        lambda x, y, axis: x.mean(axis) - y.mean(axis),
        n_resamples=_PERMUTATIONS,
        alternative="greater",
        rng=0,
    )
    return estimate(effect_size, len(leanings)).columns("effect_size") | {"p": permuted.pvalue}
