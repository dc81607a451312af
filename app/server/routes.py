"""Every request that the server answers. Whatever is not here is not found."""

import gzip
import logging
import traceback
from collections.abc import Mapping

import flask
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from birth_of_bias.app.live.questions import QUESTIONS, Desk
from birth_of_bias.app.live.queue import Busy
from birth_of_bias.app.server.health import Health
from birth_of_bias.app.server.resources import Resource, in_front_of
from birth_of_bias.backend.errors import first_problem

MAX_REQUEST_BYTES = 64 * 1024

_HEALTH_PATHS = ("health", "healthz")
_NOT_KEPT = {"Cache-Control": "no-store"}

logger = logging.getLogger(__name__)


def take_over(
    server: flask.Flask,
    resources: Mapping[str, Resource],
    headers: Mapping[str, str],
    health: Health,
    desk: Desk | None,
    folder: str,
) -> None:
    server.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    server.wsgi_app = in_front_of(server.wsgi_app, resources, headers)  # type: ignore[assignment, method-assign]

    def route() -> flask.Response:
        path, is_read = (
            flask.request.path.removeprefix("/"),
            flask.request.method in ("GET", "HEAD"),
        )
        run_id, _, kind = path.removeprefix(folder).partition("/")
        if is_read and path in _HEALTH_PATHS:
            if not health.is_well():
                return _failure("A run cannot be read. The server’s log says why.", 503)
            return flask.make_response({"status": "ok"}, _NOT_KEPT)
        is_question = (
            flask.request.method == "POST" and path.startswith(folder) and kind in QUESTIONS
        )
        if not (is_question and desk and run_id in desk.served):
            flask.abort(404)
        return _answer(desk, run_id, kind)

    @server.before_request
    def respond() -> flask.Response:
        try:
            return route()
        except HTTPException as error:
            return _failure(error.name, error.code or 400)
        except Exception as error:
            # Without the error's own text, which may quote a visitor's sentence.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("%s while answering a request:\n%s", type(error).__name__, frames)
            return _failure("Something went wrong on the server.", 500)

    @server.after_request
    def secure(response: flask.Response) -> flask.Response:
        response.headers.update(headers)
        return response


def _answer(desk: Desk, run_id: str, kind: str) -> flask.Response:
    try:
        question = QUESTIONS[kind].model_validate_json(flask.request.get_data())
        answer = desk.reply(desk.served[run_id], question)
    except ValidationError as error:
        return _failure(first_problem(error), 400)
    except Busy:
        response = _failure("The server is busy.", 503)
        response.headers["Retry-After"] = "1"
        return response
    headers = dict(_NOT_KEPT)
    if flask.request.accept_encodings["gzip"]:
        answer, headers["Content-Encoding"] = gzip.compress(answer, 3), "gzip"
    return flask.Response(answer, mimetype="application/json", headers=headers)


def _failure(text: str, status: int) -> flask.Response:
    return flask.make_response({"failure": text}, status, _NOT_KEPT)
