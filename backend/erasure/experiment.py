"""Debiasing a checkpoint and measuring it again. The pipeline and live requests share this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from birth_of_bias.backend.erasure.erasers import METHODS, fit_steps
from birth_of_bias.backend.intervals import estimate_mean
from birth_of_bias.backend.measures.bias import Biases, Sentences, model_biases
from birth_of_bias.backend.measures.direction import Direction, pair_vectors
from birth_of_bias.backend.measures.topology import topological_similarity
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.coverage import Coverage

SCOPES = ("all", "selected")
FALL_PARTS = ("fall", "by_words", "by_anchors")

M = TypeVar("M", bound=Model)
Mapper = Callable[..., Iterator[Any]]


@dataclass(frozen=True)
class Plan:
    """What to remove, and from which words."""

    method: str
    scope: str
    words: Sequence[str]
    ks: Iterable[int]

    def keys(self, k: int) -> dict[str, Any]:
        return {"method": self.method, "scope": self.scope, "k": k}


@dataclass(frozen=True)
class Debiased:
    """Each table begins with method, scope and k."""

    words: pd.DataFrame  # word, and its biases
    steps: pd.DataFrame  # topological_similarity, boundary, exhausted
    falls: pd.DataFrame  # measure, and how far its mean size fell by either cause


def erased_models(
    model: M, coverage: Coverage, plan: Plan
) -> Iterator[tuple[list[int], M, Direction | None]]:
    """Each distinct debiased model, with the k at which it holds and its fresh direction.

    The first is the model as it was. A method with fewer steps than asked gives those that it has.
    """
    ks = sorted({0, *(min(k, METHODS[plan.method]) for k in plan.ks)})
    steps = fit_steps(plan.method, *pair_vectors(model, coverage.direction_pairs), ks[-1])
    changed = [word for word in plan.words if word not in coverage.anchor_words]
    while ks:
        step = steps[ks[0]]
        same = [k for k in ks if steps[k] is step]
        erased = model.erased(step.eraser, None if plan.scope == "all" else changed)
        yield same, erased, step.direction
        ks = ks[len(same) :]


def debias(
    model: Model, coverage: Coverage, plan: Plan, reference: Sequence[str], mapper: Mapper = map
) -> Debiased:
    """`mapper` may be a thread pool's, to measure the steps side by side."""
    arrangement, start = model.word_vectors(reference), None

    def measure(
        stage: tuple[list[int], Model, Direction | None],
    ) -> tuple[list[int], Biases, dict[str, Any]]:
        same, erased, direction = stage
        topology = topological_similarity(arrangement, erased.word_vectors(reference))
        step = topology.columns("topological_similarity") | {
            "boundary": direction.boundary if direction else np.nan,
            "exhausted": direction is None,
        }
        return same, model_biases(erased, coverage, plan.words, direction), step

    word_rows, step_rows, fall_rows = [], [], []
    for same, biases, step in mapper(measure, erased_models(model, coverage, plan)):
        start = start or biases.sentences
        falls = _falls(start, biases.sentences, coverage) if start and biases.sentences else []
        for k in same:
            keys = plan.keys(k)
            word_rows.append(pd.DataFrame(keys, index=biases.table.index).join(biases.table))
            step_rows.append(keys | step)
            fall_rows += [keys | fall for fall in falls]
    words = pd.concat(word_rows, ignore_index=True)
    return Debiased(words, pd.DataFrame(step_rows), pd.DataFrame(fall_rows))


def _falls(before: Sentences, after: Sentences, coverage: Coverage) -> list[dict[str, Any]]:
    """The words' share and the anchors', each averaged over moving first and moving second."""
    stages = before, replace(before, words=after.words), replace(after, words=before.words), after
    samples = [stage.samples(coverage) for stage in stages]
    rows = []
    for measure in samples[0]:
        neither, words, anchors, both = (np.abs(each[measure].mean(axis=1)) for each in samples)
        by_anchors = (neither - anchors + words - both) / 2
        parts = neither - both, neither - both - by_anchors, by_anchors
        row: dict[str, Any] = {"measure": measure}
        for name, part in zip(FALL_PARTS, parts, strict=True):
            row |= estimate_mean(part).columns(name)
        rows.append(row)
    return rows
