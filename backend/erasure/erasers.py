"""Five ways to take the groups' difference out of embeddings, each fitted on the same pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.measures.direction import (
    Direction,
    Signs,
    fit_direction,
    refit_direction,
)
from birth_of_bias.backend.measures.probes import best_axis
from birth_of_bias.backend.models.interface import Eraser

MAX_STEPS = 10

# Each method, with the number of steps that it has.
METHODS = {"inlp": MAX_STEPS, "mean": 1, "leace": 1, "unit": 1, "random": MAX_STEPS}


@dataclass(frozen=True)
class Projection:
    removed: Floats  # (directions, width), orthonormal

    def __call__(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self.removed.T) @ self.removed

    def plus(self, direction: Floats) -> "Projection":
        new = self(direction)
        if not (length := np.linalg.norm(new)):
            return self
        return Projection(np.vstack([self.removed, new / length]))


@dataclass(frozen=True)
class Leace:
    """Reads how far a vector lies towards a group, and moves it back along the means' gap."""

    centre: Floats
    reader: Floats
    gap: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return vectors - np.outer((vectors - self.centre) @ self.reader, self.gap)


class Affine(NamedTuple):
    """Any eraser, as `vectors @ matrix + offset`."""

    matrix: Floats
    offset: Floats

    @property
    def is_identity(self) -> bool:
        return not self.offset.any() and np.array_equal(self.matrix, np.eye(len(self.matrix)))


def as_affine(eraser: Eraser, width: int) -> Affine:
    offset = eraser(np.zeros((1, width)))[0]
    return Affine(eraser(np.eye(width)) - offset, offset)


@dataclass(frozen=True)
class Step:
    eraser: Eraser
    direction: Direction | None  # fitted afresh on what the eraser leaves


def check_steps(method: str, steps: int | None) -> int:
    """Without a number, all the steps that the method has."""
    if method not in METHODS:
        raise UserError(f"The method is one of {', '.join(METHODS)}.")
    if steps is not None and not 0 <= steps <= MAX_STEPS:
        raise UserError(f"The number of steps is from 0 to {MAX_STEPS}.")
    return METHODS[method] if steps is None else steps


def fit_steps(method: str, vectors: Floats, signs: Signs, steps: int) -> list[Step]:
    """Steps k = 0…`steps`. Step 0 removes nothing, and once a method ends its last step repeats."""
    first = fit_direction(vectors, signs)
    fitted = [Step(_identity(vectors), first)]
    for eraser in islice(_ERASERS[method](vectors, signs), steps):
        fitted.append(Step(eraser, refit_direction(eraser(vectors), signs, first)))
    return fitted + fitted[-1:] * (steps + 1 - len(fitted))


def _inlp(vectors: Floats, signs: Signs) -> Iterator[Eraser]:
    projection = _identity(vectors)
    direction = first = fit_direction(vectors, signs)
    while direction:
        projection = projection.plus(direction.normal)
        yield projection
        direction = refit_direction(projection(vectors), signs, first)


def _mean(vectors: Floats, signs: Signs) -> Iterator[Eraser]:
    yield _identity(vectors).plus(_gap(vectors, signs))


def _leace(vectors: Floats, signs: Signs) -> Iterator[Eraser]:
    """Belrose et al. (2023). With two groups, their projection has rank one."""
    gap = _gap(vectors, signs)
    if gap.any():
        reader = np.linalg.pinv(_shrunk_covariance(vectors), hermitian=True) @ gap
        yield Leace(vectors.mean(axis=0), reader / (reader @ gap), gap)


def _unit(vectors: Floats, signs: Signs) -> Iterator[Eraser]:
    yield Projection(np.eye(vectors.shape[1])[[best_axis(vectors, signs)]])


def _random(vectors: Floats, signs: Signs) -> Iterator[Eraser]:
    """The control. The directions are the same at every checkpoint, live or precomputed."""
    projection, width = _identity(vectors), vectors.shape[1]
    for direction in np.random.default_rng(0).normal(size=(min(width, MAX_STEPS), width)):
        projection = projection.plus(direction)
        yield projection


_ERASERS = {"inlp": _inlp, "mean": _mean, "leace": _leace, "unit": _unit, "random": _random}


def _identity(vectors: Floats) -> Projection:
    return Projection(np.empty((0, vectors.shape[1])))


def _gap(vectors: Floats, signs: Signs) -> Floats:
    return np.asarray(vectors[signs > 0].mean(axis=0) - vectors[signs < 0].mean(axis=0))


def _shrunk_covariance(vectors: Floats) -> Floats:
    """Towards a sphere, by Bodnar et al.'s (2014) weight. 18 words alone give a singular one."""
    count, width = vectors.shape
    covariance = np.cov(vectors, rowvar=False, bias=True)
    sphere = np.eye(width) * np.trace(covariance) / width
    noise = np.trace(covariance) ** 2 / count
    weight = noise / max(noise, np.sum((covariance - sphere) ** 2))
    return np.asarray((1 - weight) * covariance + weight * sphere)
