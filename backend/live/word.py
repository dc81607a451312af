"""One word up close: its neighbours, and the sentences behind its downstream scores."""

import re
from dataclasses import dataclass

import numpy as np

from birth_of_bias.backend.arrays import unit_length
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.limits import MAX_SENTENCE_LENGTH
from birth_of_bias.backend.live.lookup import find_word, model_knowing
from birth_of_bias.backend.measures.projection import group_axis
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.study.templates import BLANK, parse_template
from birth_of_bias.backend.study.terms import words_of

_NEIGHBOURS = 10
_WORDS_AT_ONCE = 2_000
_SENTENCE_ENDS = (".", "!", "?")
_TYPED_BLANK = re.compile(rf"_+|{re.escape(BLANK)}", re.IGNORECASE)


@dataclass(frozen=True)
class Neighbour:
    word: str
    cosine: float
    leaning: float  # its `projection`: how far it lies from the vocabulary's median word


@dataclass(frozen=True)
class SentenceScore:
    """The word's sentence, then the two anchors'. Over the templates, the gap's mean is `stsb`."""

    sentences: list[str]
    cosines: tuple[float, float]
    pronouns: list[str]  # as they would be written next, so with a capital after a full stop
    pronoun: float  # their log odds as the next word


def neighbours(run: Run, checkpoint: int, word: str) -> list[Neighbour]:
    own_words = {word, *words_of(word)}
    others = [other for other in run.public_vocabulary.real_words if other not in own_words]
    model = VectorModel.from_tensors(run.tensors(checkpoint, [word, *others]), run.vocabulary)
    own = unit_length(model.word_vectors([word]))[0]
    parts = (
        others[start : start + _WORDS_AT_ONCE] for start in range(0, len(others), _WORDS_AT_ONCE)
    )
    cosines = np.concatenate([unit_length(model.word_vectors(part)) @ own for part in parts])
    nearest = {others[n]: cosines[n] for n in np.argsort(-cosines)[:_NEIGHBOURS]}
    leanings = np.full(len(nearest), np.nan)
    if (axis := group_axis(model, run.coverage)) is not None:
        typical = run.population(checkpoint).median(axis)
        leanings = model.word_vectors(list(nearest)) @ axis - typical
    return list(map(Neighbour, nearest, nearest.values(), leanings.tolist(), strict=True))


def score_sentence(run: Run, checkpoint: int, word: str, text: str) -> SentenceScore:
    """`text` has one blank: underscores, [MASK], or the word itself."""
    if not run.coverage.has_main_anchors:
        raise UserError(f"The model lacks {' or '.join(run.study.anchors[0])} to compare with.")
    if not run.manifest.weights_read_sentences:
        raise UserError("This run holds the model's word vectors only, so it reads no sentence.")
    template, grammar = _read_template(run, text, word), run.study.grammar
    subjects = [word, *run.study.anchors[0]]
    sentences = [parse_template(grammar.fit(template, each)).filled(each) for each in subjects]
    written = str.capitalize if sentences[0][-1] in _SENTENCE_ENDS else str
    pronouns = [each for each in map(written, run.study.pronouns) if each in run.vocabulary]
    model = model_knowing(run, checkpoint, [*sum(sentences, ()), *pronouns])
    vectors = grammar.read(model.sentence_vectors, [template], subjects)
    own, *anchors = unit_length(vectors[:, 0].astype(np.float64))
    scores = model.next_word_scores([grammar.fit(template, word)], [word], pronouns)[0, 0]
    return SentenceScore(
        [" ".join(sentence).replace(" '", "'") for sentence in sentences],
        (own @ anchors[0], own @ anchors[1]),
        pronouns,
        scores[0] - scores[1] if len(pronouns) == 2 else np.nan,
    )


def check_sentence(text: str, word: str) -> str:
    """The sentence with its blank written as [MASK]. Refuses one past the limit."""
    if len(text) > MAX_SENTENCE_LENGTH:
        raise UserError(f"A sentence has at most {MAX_SENTENCE_LENGTH} characters.")
    masked, blanks = _TYPED_BLANK.subn(BLANK, text)
    if not blanks and word:
        masked, blanks = re.subn(rf"(?i)(?<![\w-]){re.escape(word)}(?![\w-])", BLANK, text)
    if blanks != 1:
        raise UserError("The sentence needs the word once, or one blank for it, typed as ___.")
    return masked


def _read_template(run: Run, text: str, word: str) -> str:
    typed = parse_template(check_sentence(text, word))
    before, after = (
        tuple(find_word(run.public_vocabulary, word) for word in part)
        for part in (typed.before, typed.after)
    )
    # The tokeniser splits the article "l'" into two tokens, so join them again.
    return " ".join([*before, BLANK, *after]).replace(f" ' {BLANK}", f"' {BLANK}")
