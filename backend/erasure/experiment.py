"""Debiasing a checkpoint and measuring it again. The pipeline and live requests share this."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.method import FitData, Moves, Projection
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.erasure.topology import topological_similarity
from birth_of_bias.backend.intervals import estimate_mean
from birth_of_bias.backend.measures.agreement import agreement
from birth_of_bias.backend.measures.direction import (
    Direction,
    fit_direction,
    model_direction,
    pair_vectors,
    refit_direction,
)
from birth_of_bias.backend.measures.measure import Readout, Sentences
from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.measures.scoring import anchor_gaps, read_out, score_words
from birth_of_bias.backend.models.interface import Eraser, Model
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.backend.study.coverage import Coverage

FALL_PARTS = ("fall", "by_words", "by_anchors")

Row = dict[str, Any]


class Step(NamedTuple):
    eraser: Eraser | Moves
    direction: Direction | None  # fitted afresh on what the eraser leaves


class Stage(NamedTuple):
    """A debiased model, and the steps that give it: several, once a method has nothing left."""

    ks: list[int]
    make_model: Callable[[], Model]  # called only when it is measured, as each is a copy
    direction: Direction | None
    eraser_of_all: Eraser | None = None  # unless only the chosen words change
    moves: Moves | None = None


class Debiased(NamedTuple):
    """Each table begins with method, scope and k."""

    words: pd.DataFrame  # word, and each measure with its margin
    steps: pd.DataFrame  # topological_similarity, boundary, embedding_median, exhausted
    falls: pd.DataFrame  # measure, and how far its mean size fell by either cause
    remains: pd.DataFrame  # what the debiaser's `inspect` found
    moves: pd.DataFrame  # word, and its move. Empty unless the method moves each word by itself.


def from_median_words(words: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    """The words' scores from each step's own median word, so that all steps share one scale.

    Where a run did not store that word, 0 stands in for it.
    """
    keys = [key for key in ("checkpoint", "method", "scope", "k") if key in words]
    at_step = words[keys].merge(steps, how="left").set_axis(words.index)
    shifted = (each for each in MODEL_MEASURES.values() if each.median_column)
    return words.assign(**{m.name: words[m.name] - m.neutral(at_step).fillna(0) for m in shifted})


def fit_steps(
    method: str, data: FitData, steps: int, known: Sequence[Moves] | None = None
) -> list[Step]:
    """Steps k = 0…`steps`. Step 0 removes nothing, and once a method ends its last step repeats.

    `known` takes the place of fitting.
    """
    first = fit_direction(data.vectors, data.signs)
    fitted = [Step(Projection.identity(data), first)]
    for eraser in islice(ERASERS[method].fit(data) if known is None else known, steps):
        if isinstance(eraser, Moves):
            moved = data.model.shifted(eraser.shifts())
            direction = model_direction(moved, data.coverage.direction_pairs)
        else:
            direction = refit_direction(eraser(data.vectors), data.signs, first)
        fitted.append(Step(eraser, direction))
    return fitted + fitted[-1:] * (steps + 1 - len(fitted))


@dataclass
class Debiaser:
    """Debiases some words of one model by any method. The model as it was is measured once."""

    model: Model
    coverage: Coverage
    words: Sequence[str]
    population: Population
    reference: Sequence[str] = ()  # the words whose arrangement is compared
    inspect: Callable[[Model], Row] = lambda model: {}
    read_anchors: Callable[[Model, Coverage], Floats] = anchor_gaps
    # By method, the moves that were stored for a model whose layers are no longer at hand.
    known_moves: Mapping[str, Sequence[Moves]] = field(default_factory=dict)
    # If given, only these steps and the last read sentences. The others measure the embeddings.
    read_steps: Collection[int] | None = None
    _fitted: dict[tuple[str, int], list[Step]] = field(default_factory=dict)
    _start: tuple[Readout, pd.DataFrame, Row, Row] | None = None

    def fit(self, method: str, steps: int) -> list[Step]:
        if (method, steps) not in self._fitted:
            pairs = pair_vectors(self.model, self.coverage.direction_pairs)
            data = FitData(*pairs, self.model, self.coverage, self.words)
            self._fitted[method, steps] = fit_steps(
                method, data, steps, self.known_moves.get(method)
            )
        return self._fitted[method, steps]

    def stages(self, method: str, scope: str, ks: Iterable[int] | None = None) -> Iterator[Stage]:
        """For step 0 and the steps `ks`, or else for all that the method has."""
        for stage in self._whole_stages(method, scope, ks):
            if self.read_steps is None or {0, *self.read_steps, ERASERS[method].steps} & set(
                stage.ks
            ):
                yield stage
            else:
                yield stage._replace(make_model=partial(_vectors_of, stage.make_model))

    def _whole_stages(self, method: str, scope: str, ks: Iterable[int] | None) -> Iterator[Stage]:
        left = sorted({0, *(range(ERASERS[method].steps + 1) if ks is None else ks)})
        steps = self.fit(method, left[-1])
        chosen = [word for word in self.words if word not in self.coverage.anchor_words]
        while left:
            step = steps[left[0]]
            same = [k for k in left if steps[k] is step]
            if step is steps[0]:
                yield Stage(same, lambda: self.model, step.direction)
            elif isinstance(step.eraser, Moves):
                shift = partial(self.model.shifted, step.eraser.shifts())
                yield Stage(same, shift, step.direction, moves=step.eraser)
            elif scope == "all":
                erase = partial(self.model.erased, step.eraser)
                yield Stage(same, erase, step.direction, step.eraser)
            else:
                yield Stage(same, partial(self.model.erased, step.eraser, chosen), step.direction)
            left = left[len(same) :]

    def debias(
        self, method: str, scope: str, ks: Iterable[int] | None = None, mapper: Any = map
    ) -> Debiased:
        """`mapper` may be a thread pool's `map`, to measure the steps side by side."""
        words, steps, falls, remains, moves = [], [], [], [], []
        measured = mapper(lambda at: (at, self._measure(at)), self.stages(method, scope, ks))
        for stage, found in measured:
            self._start = self._start or found
            readout, scores, step, remaining = found
            fallen = list(_falls(self._start[0], readout))
            moved = stage.moves.table().to_dict("records") if stage.moves else []
            for k in stage.ks:
                keys = {"method": method, "scope": scope, "k": k}
                words.append(pd.DataFrame(keys, index=scores.index).join(scores))
                steps.append(keys | step)
                falls += [keys | fall for fall in fallen]
                remains.append(keys | remaining)
                moves += [keys | move for move in moved]
        return Debiased(
            pd.concat(words, ignore_index=True), *map(pd.DataFrame, (steps, falls, remains, moves))
        )

    def agreements(self, method: str, scope: str) -> Iterator[Row]:
        """For each step, whether the model still follows a stated group."""
        for stage in self.stages(method, scope):
            found = agreement(stage.make_model(), self.coverage, self.words)
            yield from ({"method": method, "scope": scope, "k": k} | found for k in stage.ks)

    def _measure(self, stage: Stage) -> tuple[Readout, pd.DataFrame, Row, Row]:
        if 0 in stage.ks and self._start:
            return self._start
        model, direction = stage.make_model(), stage.direction
        before, after = (each.word_vectors(self.reference) for each in (self.model, model))
        step = topological_similarity(before, after).columns("topological_similarity")
        population = self.population
        if stage.eraser_of_all:
            population = population.erased(stage.eraser_of_all)
        readout = read_out(
            model, self.coverage, self.words, direction, population, self.read_anchors
        )
        step |= readout.landmarks() | {"exhausted": not direction}
        return readout, score_words(readout), step, self.inspect(model)


def _vectors_of(make_model: Callable[[], Model]) -> Model:
    return model.vectors_alone() if isinstance(model := make_model(), VectorModel) else model


def _falls(before: Readout, after: Readout) -> Iterator[Row]:
    """Splits the fall of a measure's mean size into the words' share and the anchors'.

    Each share is the mean of two orders: with the words moving first, and with the anchors first.
    """
    if not ((old := before.sentences) and (new := after.sentences)):
        return
    mixes = old, Sentences(new.words, old.anchor_gaps), Sentences(old.words, new.anchor_gaps), new
    for measure in sorted(MODEL_MEASURES.values(), key=lambda each: not each.is_headline):
        if not measure.has_anchors:
            continue
        scores = [measure.score(replace(after, sentences=mix)) for mix in mixes]
        if sizes := [np.abs(each.values) for each in scores if each]:
            neither, words, anchors, both = sizes
            by_anchors = (neither - anchors + words - both) / 2
            parts = neither - both, neither - both - by_anchors, by_anchors
            row: Row = {"measure": measure.name}
            for name, part in zip(FALL_PARTS, parts, strict=True):
                row |= estimate_mean(part).columns(name)
            yield row
