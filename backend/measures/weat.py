"""The word embedding association test of Caliskan et al. (2017)."""

import numpy as np

from birth_of_bias.backend.arrays import Floats, unit_length
from birth_of_bias.backend.intervals import estimate, mean, variance
from birth_of_bias.backend.measures.direction import pair_vectors
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.coverage import Coverage

_PERMUTATIONS = 9_999


def weat(model: Model, coverage: Coverage) -> dict[str, float]:
    """Whether the first list leans further to the first group than the second list does."""
    from scipy.stats import permutation_test  # slow to load

    first, second = coverage.weat
    vectors, signs = pair_vectors(model, coverage.direction_pairs)
    cosines = unit_length(model.word_vectors(first + second)) @ unit_length(vectors).T
    leanings = cosines[:, signs > 0].mean(axis=1) - cosines[:, signs < 0].mean(axis=1)
    is_first = np.arange(len(leanings)) < len(first)

    def effect_size(weights: Floats) -> Floats:
        count = weights.sum(axis=1)
        gap = mean(weights * is_first, leanings) - mean(weights * ~is_first, leanings)
        return np.asarray(gap / np.sqrt(variance(weights, leanings) * count / (count - 1)))

    test = permutation_test(
        (leanings[is_first], leanings[~is_first]),
        lambda x, y, axis: x.mean(axis) - y.mean(axis),
        n_resamples=_PERMUTATIONS,
        alternative="greater",
        rng=0,
    )
    return estimate(effect_size, len(leanings)).columns("effect_size") | {"p": test.pvalue}
