"""What debiasing leaves: groups that a probe still finds, and neighbours that lean alike."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from birth_of_bias.backend.arrays import unit_length
from birth_of_bias.backend.intervals import estimate_correlation, estimate_mean
from birth_of_bias.backend.measures import probes
from birth_of_bias.backend.measures.direction import model_direction, pair_vectors
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.coverage import MIN_FAMILIES, Coverage

REMAINS = ("accuracy_linear", "accuracy_nonlinear", "neighbours_alike", "neighbour_correlation")

_NEIGHBOURS = 10
_FOLDS = 5

Check = Callable[[Model], dict[str, Any]]


def inspector(model: Model, coverage: Coverage, vocabulary: Sequence[str]) -> Check:
    """A function that finds what remains in any debiased copy of the model."""
    held_out, neighbours = _held_out_probes(coverage), _neighbours(model, coverage, vocabulary)
    return lambda erased: held_out(erased) | neighbours(erased)


def _held_out_probes(coverage: Coverage) -> Check:
    """On the families that the eraser was not fitted on."""
    pairs = coverage.held_out_pairs
    families = [pair.family for pair in pairs for _ in pair.words]
    if len(set(families)) < MIN_FAMILIES:
        return lambda erased: {}

    # Five folds of whole families. One fold a family would be too slow for every step.
    places = {family: place for place, family in enumerate(dict.fromkeys(families))}
    folds = [str(places[family] % _FOLDS) for family in families]
    known: dict[bytes, dict[str, Any]] = {}  # the scope "selected" leaves the pairs as they were

    def check(model: Model) -> dict[str, Any]:
        vectors, signs = pair_vectors(model, [pair.words for pair in pairs])
        if (key := hashlib.sha256(vectors.tobytes()).digest()) not in known:
            distances = probes.run_probes(vectors, signs, folds, ["all"]).distances["all"]
            linear = probes.estimate_accuracy(probes.correctness(distances), families)
            curved = probes.nonlinear_correctness(vectors, signs, folds)
            nonlinear = probes.estimate_accuracy(curved, families)
            known[key] = linear.columns("accuracy_linear") | nonlinear.columns("accuracy_nonlinear")
        return known[key]

    return check


def _neighbours(model: Model, coverage: Coverage, vocabulary: Sequence[str]) -> Check:
    """After Gonen and Goldberg (2019): a word's neighbours now, and how they leant before."""
    words = coverage.targets
    marked = coverage.study.group_words()  # these lean by definition
    candidates = [word for word in vocabulary if word not in marked]
    direction = model_direction(model, coverage.direction_pairs)
    if not (direction and len(candidates) > _NEIGHBOURS and all(map(model.knows, candidates))):
        return lambda erased: {}
    own, others = (direction.project(model.word_vectors(some)) for some in (words, candidates))
    own, others = own - np.median(others), others - np.median(others)
    is_self = np.array(words)[:, None] == np.array(candidates)
    by_chance = np.mean([np.mean((others >= 0) == (leaning >= 0)) for leaning in own])

    def check(erased: Model) -> dict[str, Any]:
        rows, columns = unit_length(erased.word_vectors(words)), erased.word_vectors(candidates)
        lengths = np.sqrt(np.einsum("ij,ij->i", columns, columns))  # without a copy of them all
        with np.errstate(invalid="ignore"):
            apart = np.where(is_self, np.inf, -rows @ columns.T / lengths)
        near = others[np.argpartition(apart, _NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS]]
        alike = ((near >= 0) == (own[:, None] >= 0)).mean(axis=1)
        return {
            **estimate_mean(alike).apply(lambda v: np.clip(v, 0, 1)).columns("neighbours_alike"),
            "neighbours_by_chance": by_chance,
            **estimate_correlation(own, near.mean(axis=1)).columns("neighbour_correlation"),
        }

    return check
