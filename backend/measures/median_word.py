"""The vocabulary's median word, from which a word leans in the embeddings.

The SVM's boundary is no neutral point: where one group is the unmarked case, nearly every word lies
on its side.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.models.interface import Eraser

_WORDS_AT_ONCE = 2_000
_AXES_KEPT = 256


@dataclass(frozen=True)
class Population:
    """The embeddings of a whole vocabulary, or one typical vector that stands in for them."""

    centre: Floats  # their mean
    median_along: Callable[[bytes], float]  # of the vectors as they were, along an axis in fp32
    eraser: Eraser = lambda vectors: vectors

    @classmethod
    def of(cls, vectors: NDArray[Any]) -> Population:
        """From (words, width), in any number format."""
        return cls.read_by(lambda: vectors)

    @classmethod
    def read_by(cls, read: Callable[[], NDArray[Any]]) -> Population:
        """The vectors are read for each new axis, so that a server need not hold them."""

        @lru_cache(_AXES_KEPT)  # An eraser's steps have the same axes, whichever words are scored.
        def median_along(axis: bytes) -> float:
            vectors, line = read(), np.frombuffer(axis, np.float32)
            starts = range(0, len(vectors), _WORDS_AT_ONCE)
            places = [vectors[n : n + _WORDS_AT_ONCE].astype(np.float32) @ line for n in starts]
            return float(np.median(np.concatenate(places)))

        return cls(read().mean(axis=0, dtype=np.float64), median_along)

    def erased(self, eraser: Eraser) -> Population:
        return replace(self, centre=eraser(self.centre[None])[0], eraser=eraser)

    def median(self, axis: Floats) -> float:
        """Along an axis. An eraser is affine, so it can change the axis in place of every word."""
        offset = self.eraser(np.zeros((1, len(axis))))[0] @ axis
        before = self.eraser(np.eye(len(axis))) @ axis - offset
        return self.median_along(before.astype(np.float32).tobytes()) + float(offset)
