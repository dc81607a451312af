"""What holds for every request and response: limits, errors, headers and compression."""

import hashlib
import logging
import threading
import traceback
from collections.abc import Sequence
from typing import NoReturn

import flask
from cachetools import LRUCache
from flask_compress import Compress
from werkzeug.exceptions import BadRequest, HTTPException, InternalServerError

from birth_of_bias.app.content.web_files import content_policy

MAX_REQUEST_BYTES = 64 * 1024

_COMPRESSED_BYTES_KEPT = 8 * 2**20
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
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def callback_failed(error: Exception) -> NoReturn:
    raise error if isinstance(error, HTTPException) else _logged(error)


def compress_once(server: flask.Flask) -> None:
    """A class asks for the same scripts and replies, so the compressed ones are kept in memory."""

    class Kept(LRUCache[str, bytes]):
        set = LRUCache.__setitem__

    server.config.update(
        COMPRESS_ALGORITHM="gzip",
        COMPRESS_REGISTER=False,
        COMPRESS_CACHE_BACKEND=lambda: Kept(_COMPRESSED_BYTES_KEPT, getsizeof=len),
        COMPRESS_CACHE_KEY=lambda _: flask.g.content_key,
    )
    compressor, one_at_a_time = Compress(server), threading.Lock()

    @server.after_request
    def compress(response: flask.Response) -> flask.Response:
        flask.g.content_key = response.get_etag()[0] or hashlib.sha256(response.data).hexdigest()
        with one_at_a_time:  # Otherwise all who arrive together would compress the same file.
            return compressor.after_request(response)


def _logged(error: Exception) -> InternalServerError:
    """The log leaves out the error's own text, which may quote a visitor's sentence."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s while answering a request:\n%s", type(error).__name__, frames)
    return InternalServerError("Something went wrong on the server.")
