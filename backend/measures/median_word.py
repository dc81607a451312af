"""The vocabulary's median word, from which a word leans in the embeddings.

The SVM's boundary is no neutral point: where one group is the unmarked case, nearly every word lies
on its side.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.models.interface import Eraser

_WORDS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Population:
    """The embeddings of a whole vocabulary, or one typical vector that stands in for them."""

    vectors: NDArray[Any]  # (words, width), in any number format
    centre: Floats  # their mean
    eraser: Eraser = lambda vectors: vectors

    @classmethod
    def of(cls, vectors: NDArray[Any]) -> "Population":
        return cls(vectors, vectors.mean(axis=0, dtype=np.float64))

    def erased(self, eraser: Eraser) -> "Population":
        return replace(self, centre=eraser(self.centre[None])[0], eraser=eraser)

    def median(self, axis: Floats) -> float:
        """Along an axis. An eraser is affine, so it can change the axis in place of every word."""
        offset = self.eraser(np.zeros((1, len(axis))))[0] @ axis
        before = (self.eraser(np.eye(len(axis))) @ axis - offset).astype(np.float32)
        starts = range(0, len(self.vectors), _WORDS_AT_ONCE)
        places = [self.vectors[n : n + _WORDS_AT_ONCE].astype(np.float32) @ before for n in starts]
        return float(np.median(np.concatenate(places)) + offset)
