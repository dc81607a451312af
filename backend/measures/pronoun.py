"""Bias in prediction: which of the study's two pronouns the model expects after a prompt."""

from functools import partial

from birth_of_bias.backend.measures.measure import Measure, Readout, Scores


def score(readout: Readout) -> Scores | None:
    study, prompts = readout.coverage.study, readout.coverage.prompts
    if not prompts:
        return None
    predict = partial(readout.model.next_word_scores, candidates=study.pronouns)
    scores = study.grammar.read(predict, prompts, readout.words)
    return Scores.mean_of(scores[..., 0] - scores[..., 1])


MEASURE = Measure(
    name="pronoun",
    label=lambda study: study.pronoun_name,
    definition=lambda study: (
        f"How often the model picks “{'” rather than “'.join(study.pronouns)}” in a sentence "
        "about it."
    ),
    stage="downstream",
    unit="log odds",
    needs={"next_word_scores"},
    score=score,
    samples=lambda coverage: len(coverage.prompts),
    sides=lambda study: study.pronoun_sides,
)
