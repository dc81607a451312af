"""Where the groups are encoded: in all axes, in the single best one, or in the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import ortho_group
lazy from sklearn.svm import SVC

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import Estimate, Statistic, estimate
from birth_of_bias.backend.measures.direction import Signs, fit_direction, mean_gap

PROBES = ("all", "unit", "rest")

_ROTATIONS = 4

# The axes that a probe gets, from all axes ranked by their signal in the training fold.
_AXES: dict[str, Callable[[NDArray[np.intp]], NDArray[np.intp]]] = {
    "all": np.sort,
    "unit": lambda ranked: ranked[:1],
    "rest": lambda ranked: np.sort(ranked[1:]),
    "second": lambda ranked: ranked[1:2],
}


@dataclass(frozen=True)
class Probes:
    unit: int
    unit_agreement: float  # the share of folds that chose `unit` too
    distances: dict[str, Floats]  # by probe: each word's, positive where it is classified right

    def accuracies(self) -> dict[str, float]:
        correct = {name: correctness(each) for name, each in self.distances.items()}
        return {f"accuracy_{name}": float(each.mean()) for name, each in correct.items()}


def correctness(distances: Floats) -> Floats:
    """1 for a word on its own side, 0 on the other, and 0.5 exactly on the boundary."""
    return np.asarray((np.sign(distances) + 1) / 2)


def estimate_accuracy(correct: Floats, families: Sequence[str]) -> Estimate:
    """`correct` has a row per word. The interval is over families."""
    shares = estimate(family_mean(correct, families), len(set(families)))
    return shares.apply(lambda share: np.clip(share, 0, 1))


def family_mean(values: Floats, families: Sequence[str]) -> Statistic:
    """The mean over words, as a function of how often each word's family counts."""
    members = np.unique(families)[:, None] == np.array(families)  # (families, words)
    sums, sizes = members @ values, members @ np.ones_like(values)
    return lambda weights: (weights @ sums) / (weights @ sizes)


def axis_signals(vectors: Floats, signs: Signs) -> Floats:
    """How far the first group's mean lies above the second's, in standard deviations."""
    gap, spread = mean_gap(vectors, signs), vectors.std(axis=0)
    return np.asarray(np.divide(gap, spread, out=np.zeros_like(gap), where=spread > 0))


def best_axis(vectors: Floats, signs: Signs) -> int:
    return int(_ranked_axes(vectors, signs)[0])


def run_probes(
    vectors: Floats, signs: Signs, families: Sequence[str], probes: Sequence[str] = tuple(_AXES)
) -> Probes:
    """Each family is judged by probes that saw none of its words, not even to choose the unit."""
    distances: dict[str, Floats] = {probe: np.zeros(len(signs)) for probe in probes}
    units = []
    for held in _folds(families):
        ranked = _ranked_axes(vectors[~held], signs[~held])
        units.append(ranked[0])
        for probe in probes:
            used = vectors[:, _AXES[probe](ranked)]
            if direction := fit_direction(used[~held], signs[~held]):
                distances[probe][held] = direction.distance(used[held]) * signs[held]
    unit = best_axis(vectors, signs)
    return Probes(unit, units.count(unit) / len(units), distances)


def rotated_correctness(vectors: Floats, signs: Signs, families: Sequence[str]) -> Floats:
    """How often each word is told right by the best axis of a random basis."""
    rotations = ortho_group.rvs(vectors.shape[1], _ROTATIONS, random_state=0)
    results = [run_probes(vectors @ turn, signs, families, ["unit"]) for turn in rotations]
    return np.asarray(np.mean([correctness(each.distances["unit"]) for each in results], axis=0))


def shuffled_probes(
    vectors: Floats, signs: Signs, families: Sequence[str], seed: int, count: int
) -> list[Probes]:
    """Probes on random labels. Whole families trade them, as their words are not independent."""
    names, family_of = np.unique(families, return_inverse=True)
    flips = np.random.default_rng(seed).choice([1, -1], (count, len(names)))
    return [
        run_probes(vectors, signs * flip[family_of], families, ["all", "unit"]) for flip in flips
    ]


def nonlinear_correctness(vectors: Floats, signs: Signs, families: Sequence[str]) -> Floats:
    """An SVM with a Gaussian kernel, which can find what a projection only hid."""
    distances = np.zeros(len(signs))
    for held in _folds(families):
        svm = SVC(kernel="rbf", C=1, gamma="scale").fit(vectors[~held], signs[~held])
        distances[held] = svm.decision_function(vectors[held]) * signs[held]
    return correctness(distances)


def _folds(families: Sequence[str]) -> list[NDArray[np.bool_]]:
    return [np.array(families) == family for family in dict.fromkeys(families)]


def _ranked_axes(vectors: Floats, signs: Signs) -> NDArray[np.intp]:
    return np.argsort(-np.abs(axis_signals(vectors, signs)), kind="stable")
