"""What a method of erasing declares, what it is fitted on, and the projection that most use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.measures.direction import Signs
from birth_of_bias.backend.models.interface import Abilities, Eraser, Model
from birth_of_bias.backend.study.coverage import Coverage

SCOPES = ("all", "selected")  # whose embeddings change: every word's, or the chosen words'
MOVE_COLUMNS = ("move", "odds_before", "odds_after", "balanced")


class FitData(NamedTuple):
    """The embeddings of the direction pairs, which are all that most methods need."""

    vectors: Floats  # a pair's words in adjacent rows
    signs: Signs
    model: Model
    coverage: Coverage
    words: Sequence[str]  # the chosen ones


class Moves(NamedTuple):
    """In place of one eraser for all, a move along one axis for each chosen word."""

    words: Sequence[str]
    axis: Floats  # of unit length, towards the first group
    distances: Floats
    # The pronouns' mean log odds after the fitting prompts, and whether they came to 0.
    before: Floats
    after: Floats
    balanced: NDArray[np.bool_]

    @classmethod
    def from_table(cls, rows: pd.DataFrame, axis: Floats) -> Moves:
        return cls(list(rows["word"]), axis, *(rows[name].to_numpy() for name in MOVE_COLUMNS))

    def table(self) -> pd.DataFrame:
        values = self.distances, self.before, self.after, self.balanced
        return pd.DataFrame({"word": self.words} | dict(zip(MOVE_COLUMNS, values, strict=True)))

    def shifts(self) -> dict[str, Floats]:
        return dict(zip(self.words, np.outer(self.distances, self.axis), strict=True))


@dataclass(frozen=True, kw_only=True)
class Method:
    name: str
    label: str
    description: str
    fit: Callable[[FitData], Iterable[Eraser | Moves]]  # one for each step. It may end early.
    steps: int = 1  # at most `limits.MAX_STEPS`
    scopes: tuple[str, ...] = SCOPES
    version: int = 1  # raise it when the erasers change, and `measure` replaces stored results
    is_control: bool = False  # it shows what removing anything at all would do
    at_every_checkpoint: bool = False  # precomputed at all debiased ones, and not only at three
    moves_words: bool = False  # `fit` gives `Moves`, so no one matrix does what it does
    # Why it cannot be fitted on such a study and model, or "" if it can.
    obstacle: Callable[[Coverage, Abilities], str] = lambda coverage, abilities: ""


@dataclass(frozen=True)
class Projection:
    removed: Floats  # (directions, width), orthonormal

    @classmethod
    def identity(cls, data: FitData) -> Projection:
        return cls(np.empty((0, data.vectors.shape[1])))

    def __call__(self, vectors: Floats) -> Floats:
        return np.asarray(vectors - (vectors @ self.removed.T) @ self.removed)

    def plus(self, direction: Floats) -> Projection:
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
