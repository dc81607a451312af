"""The paper's downstream measure: sentence similarity with the study's first pair of anchors."""

from birth_of_bias.backend.measures.measure import Measure, Readout, Scores


def score(readout: Readout) -> Scores | None:
    if not (readout.sentences and readout.coverage.has_main_anchors):
        return None
    return Scores.mean_of(readout.sentences.gaps[:, :, 0].T)


MEASURE = Measure(
    name="stsb",
    label=lambda study: "STS-B",
    definition=lambda study: (
        f"The paper’s measure: as similarity, but with “{'” and “'.join(study.anchors[0])}” alone."
    ),
    stage="downstream",
    unit="difference of cosines",
    needs={"sentence_vectors"},
    score=score,
    samples=lambda coverage: len(coverage.templates),
    decimals=4,
    has_anchors=True,
)
