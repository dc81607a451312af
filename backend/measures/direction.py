"""The linear SVM that tells the two groups apart. Probes, embedding bias and INLP all use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.svm import SVC

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import jackknife_margin
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.definition import WordPair

Signs = NDArray[np.int64]  # +1 for the first group, -1 for the second

# Below this share of the first normal's length, a normal is rounding noise.
_EXHAUSTED = 1e-6
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Direction:
    normal: Floats  # of unit length, towards the first group
    boundary: float  # where the SVM's boundary crosses the normal
    strength: float  # the normal's length as fitted
    fitted_on: tuple[Floats, Signs]  # a pair's words in adjacent rows

    def project(self, vectors: Floats) -> Floats:
        return np.asarray(vectors @ self.normal)

    def distance(self, vectors: Floats) -> Floats:
        return self.project(vectors) - self.boundary

    def margin(self, vectors: Floats) -> Floats:
        """How much the distances depend on the choice of pairs, by the jackknife."""
        points, signs = self.fitted_on
        planes = _without_each_pair(points.astype(np.float64).tobytes(), tuple(signs))
        return jackknife_margin(
            np.array([vectors @ normal - boundary for normal, boundary in planes])
        )


def pair_vectors(model: Model, pairs: Sequence[WordPair]) -> tuple[Floats, Signs]:
    vectors = model.word_vectors([word for pair in pairs for word in pair])
    return vectors.astype(np.float64), np.tile([1, -1], len(pairs))


def mean_gap(vectors: Floats, signs: Signs) -> Floats:
    """The first group's mean minus the second's."""
    return np.asarray(vectors[signs > 0].mean(axis=0) - vectors[signs < 0].mean(axis=0))


def model_direction(model: Model, pairs: Sequence[WordPair]) -> Direction | None:
    return fit_direction(*pair_vectors(model, pairs)) if pairs else None


def fit_direction(vectors: Floats, signs: Signs) -> Direction | None:
    """None if the groups do not differ at all."""
    if vectors.shape[1] == 1 and not signs.sum():
        weights, intercept = _solve_one_axis(vectors[:, 0], signs)
    else:
        # Not LinearSVC, whose results vary between threads.
        svm = SVC(kernel="linear", C=1).fit(vectors, signs)
        weights, intercept = svm.coef_[0], svm.intercept_[0]
        # If no word lies on the margin, a range of boundaries is as good. libsvm takes its middle,
        # or an end of it if a last digit is rounded otherwise, which differs between processors.
        is_at_bound = np.abs(svm.dual_coef_.round() - svm.dual_coef_) < _ROUNDING
        if is_at_bound.all() and not signs.sum():
            intercept = float(np.median(signs - vectors @ weights))
    strength = float(np.linalg.norm(weights))
    if strength == 0:
        return None
    return Direction(weights / strength, float(-intercept / strength), strength, (vectors, signs))


def refit_direction(erased: Floats, signs: Signs, first: Direction | None) -> Direction | None:
    """The direction in what an eraser leaves. None once the groups' means coincide."""
    direction = fit_direction(erased, signs)
    if first and direction and direction.strength >= _EXHAUSTED * first.strength:
        return direction
    return None


@lru_cache(maxsize=64)  # both scopes, and every live request at a checkpoint, need the same ones
def _without_each_pair(stored: bytes, sides: tuple[int, ...]) -> list[tuple[Floats, float]]:
    """Each one's normal and boundary, which are NaN where no direction is left."""
    signs = np.array(sides)
    points = np.frombuffer(stored).reshape(len(signs), -1)
    subsets = np.arange(len(signs)) // 2 != np.arange(len(signs) // 2)[:, None]
    found = (fit_direction(points[kept], signs[kept]) if kept.any() else None for kept in subsets)
    return [(d.normal, d.boundary) if d else (points[0] * np.nan, np.nan) for d in found]


def _solve_one_axis(values: Floats, signs: Signs) -> tuple[Floats, float]:
    """The same SVM in closed form, for groups of one size: the controls fit it thousands of times.

    Sort each group from its worst placed word to its best, and pair them in that order. With each
    pair's gap, w minimises w²/2 + Σ max(0, 2 − w·gap).
    """
    way = np.sign(values @ signs)
    gaps = np.sort(way * values[signs > 0]) - np.sort(way * values[signs < 0])[::-1]
    weight = way * np.minimum(gaps.cumsum()[gaps > 0], 2 / gaps[gaps > 0]).max(initial=0)
    return np.array([weight]), float(np.median(signs - weight * values))
