"""Topological similarity: how well words keep their cosines to each other under debiasing."""

import numpy as np

from birth_of_bias.backend.bias import unit_length
from birth_of_bias.backend.intervals import Estimate, estimate
from birth_of_bias.backend.model import Floats
from birth_of_bias.backend.study import Study
from birth_of_bias.backend.vocabulary import Vocabulary

_COMMONEST_WORDS = 1_000
_BLOCKS = 20


def reference_words(study: Study, vocabulary: Vocabulary) -> list[str]:
    """The words whose arrangement is compared."""
    words = [*vocabulary.real_words[:_COMMONEST_WORDS], *study.listed_words()]
    return [word for word in dict.fromkeys(words) if word in vocabulary]


def topological_similarity(before: Floats, after: Floats) -> Estimate:
    """Pearson's r over all pairs of words. Pairs share words, so blocks of words are left out."""
    blocks = min(_BLOCKS, len(before))
    members = np.eye(blocks)[np.arange(len(before)) % blocks]  # (words, blocks)

    def block_sums(values: Floats) -> Floats:
        return np.asarray(members.T @ values @ members - np.diag(values.diagonal() @ members))

    x, y = _cosines(before), _cosines(after)
    sums = np.array([block_sums(a * b) for a, b in ((x, 1), (y, 1), (x, x), (y, y), (x, y))])
    pairs = block_sums(np.ones_like(x))

    def correlation(weights: Floats) -> Floats:
        totals = np.einsum("ra,sab,rb->sr", weights, sums, weights)
        x, y, xx, yy, xy = totals / np.einsum("ra,ab,rb->r", weights, pairs, weights)
        return np.asarray((xy - x * y) / np.sqrt((xx - x**2) * (yy - y**2)))

    return estimate(correlation, blocks).apply(lambda r: np.clip(r, -1, 1))


def _cosines(vectors: Floats) -> Floats:
    units = unit_length(vectors.astype(np.float64))
    return units @ units.T
