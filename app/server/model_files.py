"""Handing a browser the parts of a model, which it then runs by itself."""

import gzip
from collections.abc import Callable

import flask

from birth_of_bias.app.content.web_files import delivery
from birth_of_bias.app.datasets import browser_model
from birth_of_bias.app.server.callbacks import Answers
from birth_of_bias.app.server.served import Served


def add_model_route(server: flask.Flask, served: Served, answers: Answers) -> None:
    """These are files and not callbacks, so that browsers and proxies can keep them."""

    @server.get("/model/<key>/<name>.js")
    def model_part(key: str, name: str) -> flask.Response:
        snapshot = served.look()
        displayed = snapshot.runs.get(name.partition(".")[0]) if key == snapshot.key else None
        if not displayed or name not in browser_model.offer(displayed).get("parts", ()):
            flask.abort(404)

        def compressed(_: Callable[[], None]) -> bytes:
            return gzip.compress(delivery(name, browser_model.part(displayed, name)), 1)

        content = answers.file(key, name, compressed)
        takes_gzip = bool(flask.request.accept_encodings["gzip"])
        response = flask.Response(content if takes_gzip else gzip.decompress(content))
        response.mimetype, response.vary = "text/javascript", "Accept-Encoding"
        if takes_gzip:
            response.content_encoding = "gzip"
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response
