"""Scoring words by every measure of a model, with one reading of their sentences."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from birth_of_bias.backend.arrays import Floats, unit_length
from birth_of_bias.backend.measures.direction import Direction
from birth_of_bias.backend.measures.measure import Readout, Sentences
from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.coverage import Coverage

_SUBJECTS_AT_ONCE = 64


def anchor_gaps(model: Model, coverage: Coverage) -> Floats:
    anchors = _sentence_vectors(model, coverage, coverage.anchor_words)
    return anchors[0::2] - anchors[1::2]


def read_out(
    model: Model,
    coverage: Coverage,
    words: Sequence[str],
    direction: Direction | None,
    population: Population,
    read_anchors: Callable[[Model, Coverage], Floats] = anchor_gaps,
) -> Readout:
    sentences = None
    if "sentence_vectors" in model.abilities and coverage.templates and coverage.anchors:
        gaps = read_anchors(model, coverage)
        sentences = Sentences(_sentence_vectors(model, coverage, words), gaps)
    return Readout(model, coverage, words, direction, population, sentences)


def score_words(readout: Readout, names: Iterable[str] = MODEL_MEASURES) -> pd.DataFrame:
    """One row per word, with each measure and its margin. What the model cannot do is NaN."""
    values, margins = dict[str, ArrayLike](), dict[str, ArrayLike]()
    for name in names:
        measure = MODEL_MEASURES[name]
        scores = measure.score(readout) if measure.needs <= readout.model.abilities else None
        values[name], margins[f"{name}_margin"] = scores or (np.nan, np.nan)
    return pd.DataFrame({"word": list(readout.words)} | values | margins)


def with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Replaces each measure's margin by the two ends of its interval."""
    bounds = {
        f"{name}_{end}": table[name] + sign * table[f"{name}_margin"]
        for name in MODEL_MEASURES
        for end, sign in (("low", -1), ("high", 1))
    }
    return table.drop(columns=[f"{name}_margin" for name in MODEL_MEASURES]).assign(**bounds)


def _sentence_vectors(model: Model, coverage: Coverage, subjects: Sequence[str]) -> Floats:
    """Of unit length. A few subjects at a time, as reading and scaling take several copies."""
    vectors = np.empty(0)
    for start in range(0, len(subjects), _SUBJECTS_AT_ONCE):
        some = subjects[start : start + _SUBJECTS_AT_ONCE]
        found = coverage.study.grammar.read(model.sentence_vectors, coverage.templates, some)
        if not start:
            vectors = np.empty((len(subjects), *found.shape[1:]), found.dtype)
        vectors[start : start + len(some)] = unit_length(found)
    return vectors
