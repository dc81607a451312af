"""The question of what the model says next about one word."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import panel, table
from birth_of_bias.app.content.question import Reply
from birth_of_bias.app.live.word import NeighboursQuestion
from birth_of_bias.backend.live.lookup import find_word
from birth_of_bias.backend.live.next_words import Predictions, predictions
from birth_of_bias.backend.measures.next_words import LIKELIEST
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.templates import BLANK


class NextWordsQuestion(NeighboursQuestion):
    kind = "next"

    def answer(self, displayed: DisplayedRun) -> Reply:
        run = displayed.seeds.lead
        word = find_word(run.public_vocabulary, self.word)
        return {"content": _content(predictions(run, self.at, word), word, run.study)}


def next_words_section(displayed: DisplayedRun) -> list[Any]:
    """Nothing where the run has no such results: its notes say why."""
    if not displayed.seeds.coverage.has_next_words:
        return []
    hint = html.P(f"Its own guesses at the next word.{displayed.lead_note}", className="hint")
    parts = [html.H3("What the model says next"), hint, panel(NextWordsQuestion)]
    return [html.Div(parts, className="rule")]


def _content(found: Predictions, word: str, study: Study) -> list[Any]:
    content: list[Any] = []
    if shares := _shares(found.probabilities):
        content.append(
            html.P(f"On average over the {study.pronoun_name.lower()} prompts: {shares}.")
        )
    rows = [
        html.Tr(
            [
                html.Th(
                    study.grammar.fit(str(prompt), word).replace(BLANK, word),
                    scope="row",
                    className="wraps",
                ),
                html.Td(_shares(guesses[guesses["rank"] <= LIKELIEST]), className="wraps"),
            ]
        )
        for prompt, guesses in found.next_words.groupby("prompt", sort=False)
    ]
    if rows:
        content.append(table("Next words", ["After", "The likeliest words"], [html.Tbody(rows)]))
    return content


def _shares(rows: Any) -> str:
    pairs = zip(rows["next_word"], rows["probability"], strict=True)
    return ", ".join(f"“{word}”\N{NO-BREAK SPACE}{_percent(share)}" for word, share in pairs)


def _percent(share: float) -> str:
    """To the two digits that are stored."""
    return f"{share:.{int(share < 0.1)}%}" if share >= 0.001 else "<0.1%"
