"""Bias as cosines: how much nearer a word lies to each pair's first word than to its second."""

from birth_of_bias.backend.arrays import unit_length
from birth_of_bias.backend.measures.measure import Measure, Readout, Scores


def score(readout: Readout) -> Scores | None:
    if not (pairs := readout.coverage.direction_pairs):
        return None
    words, first, second = (
        unit_length(readout.model.word_vectors(some))
        for some in (readout.words, *zip(*pairs, strict=True))
    )
    return Scores.mean_of(words @ (first - second).T)  # one sample for each pair


MEASURE = Measure(
    name="cosine",
    label=lambda study: "Cosine",
    definition=lambda study: f"How much nearer its vector is to the {study.groups[0]} words.",
    stage="embeddings",
    unit="difference of cosines",
    needs={"word_vectors"},
    score=score,
    samples=lambda coverage: len(coverage.direction_pairs),
    for_any_word=True,
)
