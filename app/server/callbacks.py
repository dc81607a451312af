"""The Dash callbacks. The page puts a question into a store, and a callback answers it."""

import json
import logging
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, html, remount
from plotly.io.json import to_json_plotly
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import BadRequest, Conflict, ServiceUnavailable

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import link
from birth_of_bias.app.content.question import Question, Reply, refusal, to_json
from birth_of_bias.app.live.cache import fingerprint
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.app.server.queue import Busy, Queue
from birth_of_bias.backend.errors import DamagedRun, UserError, first_problem
from birth_of_bias.backend.runs.run import LacksWeights

_PRIVATE_ANSWERS_KEPT = 128

logger = logging.getLogger(__name__)


class Request(BaseModel):
    ticket: int  # comes back with the reply, so that the page knows which question it answers
    runs: str  # the key of the runs that the server had when the page was loaded
    run: str
    question: dict[str, Any]


class Answers:
    """Answers questions from the cache where it can, and otherwise in their turn."""

    def __init__(self, served: Mapping[str, DisplayedRun], runs_key: str, hosting: Hosting) -> None:
        self.served, self.runs_key = served, runs_key
        waiting = (hosting.threads - 2) // 4
        working = {"pages": 1, "quick": 1, "debiasing": hosting.live}
        self._queues = {name: Queue(count, waiting) for name, count in working.items()}
        self._from_memory = lru_cache(_PRIVATE_ANSWERS_KEPT)(_compute)

    def get(self, displayed: DisplayedRun, question: Question) -> bytes:
        question.check(displayed)
        queue = self._queues[question.queue]
        if question.is_private:
            return queue.run(partial(self._from_memory, displayed, question), key=None)
        key = fingerprint(self.runs_key, displayed.id, question.kind, question.model_dump())
        return queue.run(partial(_compute, displayed, question), key, question.is_large)


def add_callback(app: Dash, answers: Answers, question_type: type[Question]) -> None:
    """Dash drops the reply to a question once a newer one of its kind has been asked."""
    kind = question_type.kind
    outputs = {"reply": Output(f"reply-{kind}", "data")}
    if question_type.has_content:
        outputs["content"] = Output(f"answer-{kind}", "children")

    @app.callback(output=outputs, inputs=Input(f"ask-{kind}", "data"), prevent_initial_call=True)
    def answer(asked: Any) -> dict[str, Any]:
        try:
            request = Request.model_validate(asked)
            question = question_type.model_validate(request.question)
        except ValidationError as error:
            raise BadRequest(first_problem(error)) from None
        if request.runs != answers.runs_key or request.run not in answers.served:
            raise Conflict("The server has other runs now.")
        content, data = json.loads(_answer(answers, answers.served[request.run], question))
        values = {"reply": {"kind": kind, "ticket": request.ticket, "json": data}}
        return values | ({"content": content} if question_type.has_content else {})

    receive = ClientsideFunction("birthOfBias", "receive")
    app.clientside_callback(receive, Input(f"reply-{kind}", "data"), prevent_initial_call=True)


def _answer(answers: Answers, displayed: DisplayedRun, question: Question) -> bytes:
    try:
        return answers.get(displayed, question)
    except Busy:
        raise ServiceUnavailable("The server is busy.", retry_after=1) from None
    except DamagedRun as error:
        logger.error("%s", error)  # It names a path, which visitors do not get to see.
        return _encode(refusal("This part of the run cannot be read. The server’s log says why."))
    except UserError as error:
        return _encode(refusal(str(error)))


def _compute(displayed: DisplayedRun, question: Question) -> bytes:
    try:
        return _encode(question.answer(displayed))
    except LacksWeights as error:
        offer = link(f"Use checkpoint {error.nearest}", at=error.nearest)
        return _encode(refusal(f"{error} ", offer))


def _encode(reply: Reply) -> bytes:
    """The data stays one string of JSON, so that Dash need not walk through its many numbers."""
    # Without `remount`, React would reuse elements that the scripts have filled for the last reply.
    content = remount(html.Div(reply.pop("content", None)))
    return str(to_json_plotly([content, to_json(reply)])).encode()
