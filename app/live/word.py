"""The questions about one word: which word a typed text means, its neighbours, and a sentence."""

import math
from collections.abc import Sequence
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import table, word_button
from birth_of_bias.app.content.question import Number, Question, Reply
from birth_of_bias.app.content.scores import guest
from birth_of_bias.app.content.wording import Wording, choice_text, signed
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.lookup import UnknownWord, check_length, find_word
from birth_of_bias.backend.live.word import (
    Neighbour,
    SentenceScore,
    check_sentence,
    neighbours,
    score_sentence,
)
from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END, UNKNOWN
from birth_of_bias.backend.study.vocabulary import Vocabulary


class _WordQuestion(Question):
    queue = "quick"

    word: str  # as typed

    def is_private(self, displayed: DisplayedRun) -> bool:
        return not displayed.seeds.lead.holds(self.word)

    def check(self, displayed: DisplayedRun) -> None:
        check_length(self.word)


class LookupQuestion(_WordQuestion):
    kind, has_content = "lookup", False

    def answer(self, displayed: DisplayedRun) -> Reply:
        try:
            return guest(displayed, find_word(displayed.seeds.lead.public_vocabulary, self.word))
        except UnknownWord as error:
            return {"problem": error.problem, "matches": error.matches}


class NeighboursQuestion(_WordQuestion):
    kind = "neighbours"

    at: Number

    def check(self, displayed: DisplayedRun) -> None:
        super().check(displayed)
        displayed.seeds.lead.find_checkpoint(self.at)

    def answer(self, displayed: DisplayedRun) -> Reply:
        run = displayed.seeds.lead
        found = neighbours(run, self.at, find_word(run.public_vocabulary, self.word))
        return {"content": _neighbours(found, displayed.wording)}


class SentenceQuestion(NeighboursQuestion):
    kind = "sentence"

    sentence: str

    def is_private(self, displayed: DisplayedRun) -> bool:
        return True

    def check(self, displayed: DisplayedRun) -> None:
        super().check(displayed)
        check_sentence(self.sentence, self.word)

    def answer(self, displayed: DisplayedRun) -> Reply:
        run = displayed.seeds.lead
        score = score_sentence(
            run, self.at, find_word(run.public_vocabulary, self.word), self.sentence
        )
        return {"content": _sentences(score, displayed.wording)}


def stored_lookups(displayed: DisplayedRun) -> Reply:
    """For a page without live work: the study's and the probes' words, as they may be typed."""
    coverage = displayed.seeds.coverage
    probed = [word for pair in coverage.pairs for word in pair.words]
    known = Vocabulary((UNKNOWN, PARAGRAPH_END, *dict.fromkeys([*coverage.targets, *probed])))
    typed = (form for w in known.real_words for form in (w, w.lower(), w.capitalize(), w.upper()))
    return {
        "spellings": {form: word for form in typed if (word := _found(known, form))},
        "guests": {word: guest(displayed, word) for word in probed},
    }


def _found(vocabulary: Vocabulary, text: str) -> str | None:
    try:
        return find_word(vocabulary, text)
    except UserError:  # A change of case can make another word, as "İ" in lower case does.
        return None


def _neighbours(found: Sequence[Neighbour], wording: Wording) -> html.Div:
    rows = [
        html.Tr(
            [
                html.Th(word_button(each.word), scope="row"),
                html.Td(signed(each.cosine, ".2f")),
                html.Td(_side(each.leaning, wording, "#.2g")),
            ]
        )
        for each in found
    ]
    return table(
        "Neighbours", ["Word", "Cosine", "From the vocabulary’s middle"], [html.Tbody(rows)]
    )


def _sentences(score: SentenceScore, wording: Wording) -> list[Any]:
    own, *anchors = score.sentences
    rows = [html.Tr([html.Th(own, scope="row", className="wraps"), html.Td("")])]
    rows += [
        html.Tr([html.Td(sentence, className="wraps"), html.Td(signed(cosine, ".4f"))])
        for sentence, cosine in zip(anchors, score.cosines, strict=True)
    ]
    gap = _side(score.cosines[0] - score.cosines[1], wording, ".4f")
    verdict: list[Any] = ["The gap is ", html.B(gap), "."]
    if not math.isnan(score.pronoun):
        choice = choice_text(score.pronoun, *score.pronouns)
        verdict.append(f" Between two next words, the model picks {choice}.")
    head = ["Sentence", "Similarity to the first"]
    return [table("Sentences", head, [html.Tbody(rows)]), html.P(verdict)]


def _side(value: float, wording: Wording, form: str) -> str:
    if math.isnan(value):
        return "not measured"
    return f"{abs(value):{form}} towards {wording.study.groups[int(value < 0)]}"
