"""Topological similarity: how well words keep their cosines to each other under debiasing."""

from functools import cache

import numpy as np

from birth_of_bias.backend.arrays import Floats, unit_length
from birth_of_bias.backend.intervals import Estimate, estimate
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary

_COMMONEST_WORDS = 1_000
_BLOCKS = 20


def reference_words(study: Study, vocabulary: Vocabulary) -> list[str]:
    """The words whose arrangement is compared."""
    words = [*vocabulary.real_words[:_COMMONEST_WORDS], *study.listed_words()]
    return [word for word in dict.fromkeys(words) if word in vocabulary]


def topological_similarity(before: Floats, after: Floats) -> Estimate:
    """Pearson's r over all pairs of words. As pairs share words, the jackknife is over words."""
    blocks = min(_BLOCKS, len(before))
    sizes = np.bincount(np.arange(len(before)) % blocks)
    old, new = (unit_length(vectors.astype(np.float64)) for vectors in (before, after))
    ones = np.ones((len(before), 1))

    members = np.arange(len(before)) % blocks == np.arange(blocks)[:, None]
    vectors = {"1": ones, "old": old, "new": new}
    cosines = cache(lambda name: vectors[name] @ vectors[name].T)

    def pair_sums(first: str, second: str) -> Floats:
        """Σ (uᵢ·uⱼ)(vᵢ·vⱼ) over the pairs of each two blocks, without a words × words matrix."""
        u, v = vectors[first], vectors[second]
        if blocks * u.shape[1] * v.shape[1] > len(u) ** 2:  # a wide model: the matrix is smaller
            return np.asarray(
                members @ (cosines(first) * cosines(second)) @ members.T - np.diag(sizes)
            )
        moments = np.array([(u[b::blocks].T @ v[b::blocks]).ravel() for b in range(blocks)])
        return np.asarray(moments @ moments.T - np.diag(sizes))  # no word is paired with itself

    factors = ("1", "1"), ("old", "1"), ("new", "1"), ("old", "old"), ("new", "new"), ("old", "new")
    sums = np.array([pair_sums(*each) for each in factors])

    def correlation(weights: Floats) -> Floats:
        pairs, *totals = np.einsum("ra,sab,rb->sr", weights, sums, weights)
        x, y, xx, yy, xy = totals / pairs
        return np.asarray((xy - x * y) / np.sqrt((xx - x**2) * (yy - y**2)))

    return estimate(correlation, blocks).apply(lambda r: np.clip(r, -1, 1))
