"""Sentence similarity with every pair of anchors, which is steadier than `stsb`'s one pair."""

from birth_of_bias.backend.measures.measure import Measure, Readout, Scores


def score(readout: Readout) -> Scores | None:
    return Scores.mean_of(readout.sentences.gaps.mean(axis=0)) if readout.sentences else None


MEASURE = Measure(
    name="similarity",
    label=lambda study: "Similarity",
    definition=lambda study: (
        f"How much more its sentences resemble those about {study.groups[0]} words than "
        f"{study.groups[1]} ones."
    ),
    stage="downstream",
    unit="difference of cosines",
    needs={"sentence_vectors"},
    score=score,
    samples=lambda coverage: len(coverage.anchors),
    decimals=4,
    has_anchors=True,
    is_headline=True,
)
