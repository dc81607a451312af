"""Something that the page asks the server. Each kind of question becomes one Dash callback."""

import json
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from dash import html
from pydantic import BaseModel, ConfigDict, Field

from birth_of_bias.app.content.displayed_run import DisplayedRun

# Data for the page's scripts. Under "content" it may have Dash components to show.
Reply = dict[str, Any]
Number = Annotated[int, Field(strict=False)]  # The page sends it as the URL has it, as text.


class Question(BaseModel):
    """The fields are checked strictly: a browser can send anything, whatever the controls allow."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    kind: ClassVar[str]
    # Each kind of work has its own queue, so that debiasing never holds up a quick answer.
    queue: ClassVar[Literal["pages", "quick", "debiasing"]]
    has_content: ClassVar[bool] = True  # whether the reply fills the element `answer-KIND`

    @property
    def is_large(self) -> bool:
        return False

    def is_private(self, displayed: DisplayedRun) -> bool:
        """Whether it holds any text but the vocabulary's words. If so, it stays off the disk."""
        return False

    def check(self, displayed: DisplayedRun) -> None:
        """Refuse what is past a limit, before the question takes a place in a queue."""

    def answer(self, displayed: DisplayedRun) -> Reply:
        raise NotImplementedError

    def answer_in_steps(self, displayed: DisplayedRun, before_step: Callable[[], None]) -> Reply:
        """Long work overrides this. `before_step` may pause it, or stop it by raising an error."""
        return self.answer(displayed)


def refusal(reason: str, *offers: Any) -> Reply:
    """`offers` are links or buttons that lead to a question which can be answered."""
    return {"problem": reason, "content": html.P([reason, *offers], className="message problem")}


def to_json(data: Any) -> str:
    return json.dumps(data, allow_nan=False, separators=(",", ":"))
