"""The server's part of a word's page."""

import math
from collections.abc import Sequence
from typing import Any

from dash import html

from birth_of_bias.app.content.wording import Wording, odds_text, signed
from birth_of_bias.app.views.parts import table, word_button
from birth_of_bias.backend.live.word import Neighbour, SentenceScore


def neighbours(found: Sequence[Neighbour], wording: Wording) -> html.Div:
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
    return table("Neighbours", ["Word", "Cosine", "From the boundary"], [html.Tbody(rows)])


def sentences(score: SentenceScore, wording: Wording) -> list[Any]:
    own, *anchors = score.sentences
    rows = [html.Tr([html.Th(own, scope="row", className="wraps"), html.Td("")])]
    rows += [
        html.Tr([html.Td(sentence, className="wraps"), html.Td(signed(cosine, ".4f"))])
        for sentence, cosine in zip(anchors, score.cosines, strict=True)
    ]
    gap = _side(score.cosines[0] - score.cosines[1], wording, ".4f")
    verdict: list[Any] = ["The gap is ", html.B(gap), "."]
    if not math.isnan(score.pronoun):
        odds = odds_text(score.pronoun, *wording.study.pronouns)
        verdict.append(f" As the next word, the model finds {odds}.")
    head = ["Sentence", "Similarity to the first"]
    return [table("Sentences", head, [html.Tbody(rows)]), html.P(verdict)]


def _side(value: float, wording: Wording, form: str) -> str:
    if math.isnan(value):
        return "not measured"
    return f"{abs(value):{form}} towards {wording.study.groups[int(value < 0)]}"
