"""Bias in the embeddings: a word's place along the normal of the SVM that parts the groups."""

import numpy as np

from birth_of_bias.backend.measures.measure import Measure, Readout, Scores


def score(readout: Readout) -> Scores | None:
    if not readout.direction:
        return None
    vectors = readout.model.word_vectors(readout.words).astype(np.float64)
    return Scores(readout.direction.project(vectors), readout.direction.margin(vectors))


MEASURE = Measure(
    name="embedding",
    label=lambda study: "Embedding",
    definition=lambda study: (
        f"How far its vector lies along the direction from {study.groups[1]} to {study.groups[0]}."
    ),
    stage="embeddings",
    unit="distance",
    needs={"word_vectors"},
    score=score,
    samples=lambda coverage: len(coverage.direction_pairs),
    has_boundary=True,
    for_any_word=True,
)
