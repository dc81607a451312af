"""The question for the passages behind a word's dataset bias. Only `serve --corpus` answers it."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.question import Question, Reply
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.lookup import check_length, find_word
from birth_of_bias.backend.live.passages import Passage, Passages, Token

_SHOWN = 5  # for each group
_GROUP_CLASSES = ("of-first", "of-second")


class PassagesQuestion(Question):
    kind, queue = "passages", "quick"

    word: str  # as typed

    @property
    def is_large(self) -> bool:
        """It scans the whole text, so it must not hold up the look-ups."""
        return True

    def is_private(self, displayed: DisplayedRun) -> bool:
        return True

    def check(self, displayed: DisplayedRun) -> None:
        check_length(self.word)

    def answer(self, displayed: DisplayedRun) -> Reply:
        if not displayed.passages:
            raise UserError("The server does not have this run’s text.")
        found = displayed.passages(find_word(displayed.seeds.lead.public_vocabulary, self.word))
        groups = displayed.seeds.study.groups
        content: list[Any] = [html.P(found.summary(groups))]
        if len(found.counts):
            columns = [_most_leaning(found, group, groups) for group in (1, 0)]
            content.append(html.Div(columns, className="row even"))
        return {"content": content}


def _most_leaning(found: Passages, group: int, groups: tuple[str, str]) -> html.Div:
    number = found.number_leaning(group)
    title = f"Most {groups[group]}: {min(number, _SHOWN)} of {number:,} that lean that way"
    items = [_item(passage, groups) for passage in found.leaning(group, _SHOWN)]
    return html.Div([html.H4(title), html.Ul(items)], className="passages")


def _item(passage: Passage, groups: tuple[str, str]) -> html.Li:
    counts = f"{passage.count(1)} {groups[1]}, {passage.count(0)} {groups[0]}"
    words = [*map(_marked, passage.before), html.B(passage.word), *map(_marked, passage.after)]
    spaced = [part for word in words for part in (word, " ")]
    return html.Li([*spaced, html.Small(counts)])


def _marked(token: Token) -> Any:
    if token.group is None:
        return token.text
    return html.Mark(token.text, className=_GROUP_CLASSES[token.group])
