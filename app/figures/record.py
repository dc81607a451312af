"""How a figure is declared: its builder, and the URL options that choose among its variants."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.url_state import Option
from birth_of_bias.app.figures.style import Spec, unmeasured


@dataclass(frozen=True)
class Figure:
    build: Callable[..., Spec]  # takes the run, and a value of each option
    options: tuple[Option, ...] = ()
    runs: Literal["one", "swapped", "two"] = "one"  # "swapped" takes those on swapped text too
    is_of_one_seed: bool = False
    needs_words: bool = False  # whether it shows nothing unless a word is selected
    lists_words: bool = False  # whether it has a row for each of the study's words

    def keys(self, name: str, displayed: DisplayedRun) -> list[str]:
        """The name of each variant, such as "scatter/dataset/stsb"."""
        values = itertools.product(*(option.labels(displayed) for option in self.options))
        return ["/".join([name, *each]) for each in values]

    def variant(self, key: str, displayed: DisplayedRun, **more: Any) -> Spec:
        spec = self.build(displayed, *key.split("/")[1:], **more)
        return unmeasured(displayed.wording.unmeasured) if spec == unmeasured() else spec
