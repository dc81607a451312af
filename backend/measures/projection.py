"""Bias in the embeddings: a word's place on the line between the two groups' means.

It rests on all of the study's pairs, so seeds agree on it far better than on the paper's SVM.
"""

import numpy as np

from birth_of_bias.backend.arrays import Floats, unit_length
from birth_of_bias.backend.intervals import jackknife_margin
from birth_of_bias.backend.measures.direction import pair_vectors
from birth_of_bias.backend.measures.measure import Measure, Readout, Scores
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.coverage import Coverage

_ROUNDING = 1e-5  # of a vector's length. Means that are closer than this coincide.


def group_axis(model: Model, coverage: Coverage) -> Floats | None:
    """Of unit length, from the second group's mean to the first's. None if they coincide."""
    if not coverage.pairs:
        return None
    vectors, _ = pair_vectors(model, [pair.words for pair in coverage.pairs])
    gap = (vectors[0::2] - vectors[1::2]).mean(axis=0)
    is_apart = np.linalg.norm(gap) > _ROUNDING * np.linalg.norm(vectors, axis=1).mean()
    return unit_length(gap) if is_apart else None


def score(readout: Readout) -> Scores | None:
    model, coverage, population = readout.model, readout.coverage, readout.population
    if (axis := group_axis(model, coverage)) is None:
        return None
    vectors = model.word_vectors(readout.words).astype(np.float64)
    pairs, _ = pair_vectors(model, [pair.words for pair in coverage.pairs])
    families = np.array([pair.family for pair in coverage.pairs])
    without_each = (families != np.unique(families)[:, None]) @ (pairs[0::2] - pairs[1::2])
    margins = jackknife_margin(unit_length(without_each) @ (vectors - population.centre).T)
    return Scores(vectors @ axis - population.median(axis), margins)


MEASURE = Measure(
    name="projection",
    label=lambda study: "Projection",
    definition=lambda study: (
        f"How far its vector lies from the vocabulary’s middle, on the line from the "
        f"{study.groups[1]} words to the {study.groups[0]} ones."
    ),
    stage="embeddings",
    unit="distance",
    needs={"word_vectors"},
    score=score,
    samples=lambda coverage: len({pair.family for pair in coverage.pairs}),
    for_any_word=True,
    is_headline=True,
)
