"""The Dash callbacks. The page puts a question into a store, and a callback answers it."""

import json
import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import flask
from cachetools import LRUCache, cachedmethod
from dash import ClientsideFunction, Dash, Input, Output, html, remount
from dash.exceptions import PreventUpdate
from plotly.io.json import to_json_plotly
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import BadRequest, Conflict, ServiceUnavailable

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import link
from birth_of_bias.app.content.question import Question, Reply, refusal, to_json
from birth_of_bias.app.live.cache import fingerprint
from birth_of_bias.app.server.connection import departure_check
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.app.server.queue import Abandoned, Busy, Queue, Work
from birth_of_bias.app.server.served import Served, Snapshot
from birth_of_bias.backend.errors import DamagedRun, UserError, first_problem
from birth_of_bias.backend.runs.run import LacksWeights

_PRIVATE_BYTES_KEPT = 2**19
_BUSY = "The server is busy."
_OTHER_RUNS = "The server has other runs now."


logger = logging.getLogger(__name__)


class Request(BaseModel):
    ticket: int  # comes back with the reply, so that the page knows which question it answers
    runs: str  # the key of the snapshot that the page shows
    follows: str | None = None  # the server's own key, if the page follows its runs as they grow
    run: str
    question: dict[str, Any]


class Answers:
    """Answers questions from the cache where it can, and otherwise in their turn."""

    def __init__(self, hosting: Hosting) -> None:
        waiting = (hosting.threads - 2) // 4
        working = {"pages": 1, "quick": 1, "debiasing": hosting.live}
        self._queues = {name: Queue(name, count, waiting) for name, count in working.items()}
        self._private = LRUCache[str, bytes](_PRIVATE_BYTES_KEPT, getsizeof=len)
        self._private_lock = threading.Lock()

    def get(
        self,
        runs_key: str,
        displayed: DisplayedRun,
        question: Question,
        has_left: Callable[[], bool] = lambda: False,
    ) -> bytes:
        question.check(displayed)
        queue, work = self._queues[question.queue], partial(_compute, displayed, question)
        key = fingerprint(runs_key, displayed.id, question.kind, question.model_dump())
        if question.is_private(displayed):
            # The queue gets no key. Even a hash on disk would confirm a guess of what was typed.
            in_memory = partial(self._from_memory, key, work)
            return queue.run(in_memory, None, question.is_large, has_left)
        return queue.run(work, key, question.is_large, has_left)

    def file(self, runs_key: str, name: str, work: Work) -> bytes:
        try:
            return self._queues["pages"].run(
                work, fingerprint(runs_key, name), False, lambda: False
            )
        except Busy:
            raise ServiceUnavailable(_BUSY, retry_after=1) from None

    @cachedmethod(
        lambda self: self._private,
        key=lambda self, key, *_: key,
        lock=lambda self: self._private_lock,
    )
    def _from_memory(self, key: str, work: Work, before_step: Callable[[], None]) -> bytes:
        return work(before_step)


def add_callback(
    app: Dash, served: Served, answers: Answers, question_type: type[Question]
) -> None:
    """Dash drops the reply to a question once a newer one of its kind has been asked."""
    kind = question_type.kind
    outputs = {"reply": Output(f"reply-{kind}", "data")}
    if question_type.has_content:
        outputs["content"] = Output(f"answer-{kind}", "children")

    @app.callback(output=outputs, inputs=Input(f"ask-{kind}", "data"), prevent_initial_call=True)
    def answer(asked: Any) -> dict[str, Any]:
        request = _checked(Request, asked)
        question = _checked(question_type, request.question)
        snapshot = _snapshot_for(request, served)
        if request.run not in snapshot.runs:
            raise Conflict(_OTHER_RUNS)
        displayed = snapshot.runs[request.run]
        content, data = json.loads(_answer(answers, snapshot.key, displayed, question))
        values = {"reply": {"kind": kind, "ticket": request.ticket, "json": data}}
        return values | ({"content": content} if question_type.has_content else {})

    _pass_replies_on(app, kind)


def add_progress_callback(app: Dash, served: Served) -> None:
    """The page asks this again and again while a run is unfinished. It waits in no queue."""

    @app.callback(
        Output("reply-progress", "data"), Input("ask-progress", "data"), prevent_initial_call=True
    )
    def answer(asked: Any) -> dict[str, Any]:
        request, snapshot = _checked(Request, asked), served.look()
        if request.follows != served.key or request.run not in (snapshot.runs or served.names):
            raise Conflict(_OTHER_RUNS)
        reply = served.progress(request.run)._asdict()
        reply |= {"key": snapshot.key, "isFinal": snapshot.is_final}
        return {"kind": "progress", "ticket": request.ticket, "json": to_json(reply)}

    _pass_replies_on(app, "progress")


def _checked[Checked: BaseModel](kind: type[Checked], asked: Any) -> Checked:
    try:
        return kind.model_validate(asked)
    except ValidationError as error:
        raise BadRequest(first_problem(error)) from None


def _snapshot_for(request: Request, served: Served) -> Snapshot:
    """Never an older one than the page has heard of, even if it heard from another worker."""
    snapshot, is_following = served.snapshot, request.follows == served.key
    # While a page loads one snapshot of a growing run, taking the next would double the work.
    if snapshot.is_final or not snapshot.runs or request.runs != snapshot.key:
        snapshot = served.look()
    if request.runs != snapshot.key and not is_following:
        raise Conflict(_OTHER_RUNS)
    return snapshot


def _pass_replies_on(app: Dash, kind: str) -> None:
    receive = ClientsideFunction("birthOfBias", "receive")
    app.clientside_callback(receive, Input(f"reply-{kind}", "data"), prevent_initial_call=True)


def _answer(answers: Answers, runs_key: str, displayed: DisplayedRun, question: Question) -> bytes:
    try:
        return answers.get(runs_key, displayed, question, departure_check(flask.request.environ))
    except Abandoned:
        raise PreventUpdate from None
    except Busy:
        raise ServiceUnavailable(_BUSY, retry_after=1) from None
    except DamagedRun as error:
        logger.error("%s", error)  # It names a path, which visitors do not get to see.
        return _encode(refusal("This part of the run cannot be read. The server’s log says why."))
    except UserError as error:
        return _encode(refusal(str(error)))


def _compute(displayed: DisplayedRun, question: Question, before_step: Callable[[], None]) -> bytes:
    try:
        return _encode(question.answer_in_steps(displayed, before_step))
    except LacksWeights as error:
        offer = link(f"Use checkpoint {error.nearest}", at=error.nearest)
        return _encode(refusal(f"{error} ", offer))


def _encode(reply: Reply) -> bytes:
    """The data stays one string of JSON, so that Dash need not walk through its many numbers."""
    content = html.Div(reply.pop("content", None))
    # Without `remount`, React reuses the elements that the scripts have filled for the last reply.
    if not reply.pop("in_place", False):
        content = remount(content)
    return str(to_json_plotly([content, to_json(reply)])).encode()
