"""What a method of erasing declares, what it is fitted on, and the projection that most use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.measures.direction import Signs
from birth_of_bias.backend.models.interface import Eraser

SCOPES = ("all", "selected")  # whose embeddings change: every word's, or the chosen words'


class FitData(NamedTuple):
    """The embeddings of the direction pairs."""

    vectors: Floats  # a pair's words in adjacent rows
    signs: Signs


@dataclass(frozen=True, kw_only=True)
class Method:
    name: str
    label: str
    description: str
    fit: Callable[[FitData], Iterable[Eraser]]  # the eraser after each step. It may end early.
    steps: int = 1  # at most `limits.MAX_STEPS`
    scopes: tuple[str, ...] = SCOPES
    version: int = 1  # raise it when the erasers change, and `measure` replaces stored results
    is_control: bool = False  # it shows what removing anything at all would do
    at_every_checkpoint: bool = False  # precomputed at all debiased ones, and not only at three


@dataclass(frozen=True)
class Projection:
    removed: Floats  # (directions, width), orthonormal

    @classmethod
    def identity(cls, data: FitData) -> "Projection":
        return cls(np.empty((0, data.vectors.shape[1])))

    def __call__(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self.removed.T) @ self.removed

    def plus(self, direction: Floats) -> "Projection":
        new = self(direction)
        if not (length := np.linalg.norm(new)):
            return self
        return Projection(np.vstack([self.removed, new / length]))


class Affine(NamedTuple):
    """An eraser as `vectors @ matrix + offset`."""

    matrix: Floats
    offset: Floats


def as_affine(eraser: Eraser, width: int) -> Affine:
    offset = eraser(np.zeros((1, width)))[0]
    return Affine(eraser(np.eye(width)) - offset, offset)
