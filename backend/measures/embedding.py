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
        "The paper’s measure: where its vector lies on the direction that best divides "
        f"{len(study.direction_pairs)} pairs, such as “{'” and “'.join(study.direction_pairs[0])}”."
    ),
    stage="embeddings",
    unit="distance",
    needs={"word_vectors"},
    score=score,
    samples=lambda coverage: len(coverage.direction_pairs),
    median_column="embedding_median",
    for_any_word=True,
)
