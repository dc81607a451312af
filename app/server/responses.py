"""What holds for every request and response: limits, errors, headers and caching."""

import logging
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from threading import Condition
from typing import NoReturn
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import flask
from cachetools import LRUCache, cached
from werkzeug import Response
from werkzeug.exceptions import BadRequest, HTTPException, InternalServerError
from werkzeug.http import parse_accept_header
from werkzeug.test import EnvironBuilder

from birth_of_bias.app.content.web_files import content_policy

MAX_REQUEST_BYTES = 64 * 1024

_BYTES_KEPT = 8 * 2**20
_FILE_ROUTES = ("/data/", "/_dash-component-suites/")
# Routes of Dash that the page has no use for. The first would answer any path with the page.
_CLOSED_ROUTES = ("/<path:path>", "/_reload-hash", "/_favicon.ico", "/assets/<path:filename>")

logger = logging.getLogger(__name__)


def protect(server: flask.Flask, script_hashes: Sequence[str], embed: Sequence[str]) -> None:
    """`embed` has the other sites that may show the page in a frame."""
    ancestors = " ".join(["'self'", *embed])
    headers = {
        "Content-Security-Policy": f"{content_policy(script_hashes)}; frame-ancestors {ancestors}",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    }
    if not embed:
        headers["X-Frame-Options"] = "SAMEORIGIN"
    server.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @server.before_request
    def refuse() -> None:
        if not flask.request.url_rule or flask.request.url_rule.rule in _CLOSED_ROUTES:
            flask.abort(404)
        if flask.request.content_encoding:  # Dash would unpack it to far more than the limit.
            flask.abort(415)

    @server.errorhandler(Exception)
    def explain(error: Exception) -> flask.Response:
        if not isinstance(error, HTTPException):
            # A callback's own fault goes to `callback_failed`, so Dash could not read this request.
            is_callback = flask.request.method == "POST"
            error = BadRequest("This is no callback’s request.") if is_callback else _logged(error)
        response = flask.make_response({"failure": error.description}, error.code or 500)
        response.headers.extend(pair for pair in error.get_headers() if pair[0] == "Retry-After")
        return response

    @server.after_request
    def secure(response: flask.Response) -> flask.Response:
        response.headers.update(headers)
        if flask.request.method == "POST" or response.status_code != 200:
            response.cache_control.no_store = True
        elif not response.cache_control.max_age:  # The browser asks whether its copy still holds.
            response.cache_control.no_cache = True
            response.add_etag()
        return response


def callback_failed(error: Exception) -> NoReturn:
    raise error if isinstance(error, HTTPException) else _logged(error)


def with_memory(app: WSGIApplication) -> WSGIApplication:
    """Repeats the scripts from memory, as a caching proxy would.

    A class that arrives at once asks for a thousand of them. This compresses each only once.
    """

    @cached(
        LRUCache(_BYTES_KEPT, lambda kept: len(kept[0]) + len(kept[1]) + 2048),
        condition=Condition(),
    )
    def fetch(path: str, encoding: str) -> tuple[str, bytes, list[tuple[str, str]]]:
        request = EnvironBuilder(quote(path), headers=[("Accept-Encoding", encoding)])
        response = Response.from_app(app, request.get_environ())
        if response.status_code != 200:
            raise FileNotFoundError(path)  # so that a failure is not kept
        return path, response.data, response.headers.to_wsgi_list()

    def serve(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        path = request.get("PATH_INFO", "")
        if request["REQUEST_METHOD"] == "GET" and path.startswith(_FILE_ROUTES):
            takes_gzip = parse_accept_header(request.get("HTTP_ACCEPT_ENCODING"))["gzip"]
            with suppress(FileNotFoundError):
                _, body, headers = fetch(path, "gzip" if takes_gzip else "identity")
                start("200 OK", [*headers])
                return [body]
        return app(request, start)

    return serve


def _logged(error: Exception) -> InternalServerError:
    """The log leaves out the error's own text, which may quote a visitor's sentence."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s while answering a request:\n%s", type(error).__name__, frames)
    return InternalServerError("Something went wrong on the server.")
