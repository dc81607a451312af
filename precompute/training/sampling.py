"""Which words a training step needs: those of its batch, and a random draw of negatives."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_FREQUENCY_POWER = 0.75
# A draw exceeds its mean by this many standard deviations less than once in 10^11 steps.
_SPARE_DEVIATIONS = 8


class Sample(NamedTuple):
    """`batch` and `negatives` are places in `words`, so a step reads and updates no other row."""

    words: Tensor  # ids, in rising order
    batch: Tensor  # (time + 1, rows)
    negatives: Tensor  # in rising order
    log_chances: Tensor  # of each negative's being drawn


class Sampler:
    """With `padded`, every sample has the same shape, as a CUDA graph requires."""

    def __init__(self, counts: NDArray[Any], negatives: int, seed: int, padded: bool) -> None:
        self._chances = inclusion_probabilities(counts, negatives)
        self._log_chances = np.log(self._chances).astype(np.float32)
        self._seed, self._padded = seed, padded
        most = negatives + _SPARE_DEVIATIONS * math.sqrt(negatives)
        self._most_negatives = 64 * math.ceil(most / 64)  # a size that suits a GPU

    def draw(self, batch: NDArray[np.int64], step: int) -> Sample:
        # The draw depends on the seed and the step alone, so a resumed run draws the same.
        generator = np.random.default_rng([self._seed, step])
        is_drawn = generator.random(len(self._chances)) < self._chances
        negatives = self._chosen(is_drawn, self._most_negatives)
        is_needed = np.zeros_like(is_drawn)
        is_needed[negatives] = is_needed[batch] = True
        words = self._chosen(is_needed, self._most_negatives + batch.size)
        places = np.empty(len(is_needed), np.int64)
        places[words] = np.arange(len(words))
        # This is subtracted from a negative's logit, so infinity silences one that only pads.
        log_chances = np.where(is_drawn[negatives], self._log_chances[negatives], np.inf)
        arrays = words, places[batch], places[negatives], log_chances
        return Sample(*map(torch.from_numpy, arrays))

    def _chosen(self, is_chosen: NDArray[np.bool_], padded_size: int) -> NDArray[np.int64]:
        """The chosen words' ids in rising order. The padding consists of other words."""
        ids = np.flatnonzero(is_chosen)
        if not self._padded:
            return ids
        others = np.flatnonzero(~is_chosen[:padded_size])
        return np.sort(np.concatenate([ids, others])[:padded_size])


def inclusion_probabilities(counts: NDArray[Any], negatives: int) -> NDArray[np.float64]:
    """min(1, c · count^0.75), with the c at which `negatives` words are drawn on average."""
    if negatives >= len(counts):
        return np.ones(len(counts))
    weights = counts.astype(np.float64) ** _FREQUENCY_POWER
    # If the n commonest words are always drawn, the others share what is left of the budget.
    falling = np.sort(weights)[::-1]
    rest = np.cumsum(falling[::-1])[::-1]
    scales = (negatives - np.arange(negatives)) / rest[:negatives]
    return np.minimum(1, float(scales.max()) * weights)
