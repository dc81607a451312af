"""How a view is declared. Its tab, its URL options and its callbacks all follow from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.question import Question
from birth_of_bias.app.content.url_state import Option
from birth_of_bias.app.content.wording import Wording
from birth_of_bias.app.figures.record import Figure


@dataclass(frozen=True)
class View:
    name: str  # after the # in the URL
    title: Callable[[Wording], str]  # on its tab
    layout: Callable[..., list[Any]]  # takes the run, and the value of `paged_by` if there is one
    figures: Mapping[str, Figure] = field(default_factory=dict)  # any view may place these
    options: tuple[Option, ...] = ()  # the URL parameters that no other view has
    paged_by: Option | None = None  # an option with another layout for each value
    questions: tuple[type[Question], ...] = ()  # each becomes a Dash callback
    resets: tuple[str, ...] = ()  # the options that its tab puts back to their defaults
    has_words: bool = True  # whether it shows the selected words, and so the search for them

    def pages(self, displayed: DisplayedRun) -> list[str | None]:
        return [*self.paged_by.labels(displayed)] if self.paged_by else [None]
