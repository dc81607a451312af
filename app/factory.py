"""Building the Dash app for some runs. It keeps nothing per visitor: the URL is the state."""

import gzip
import json
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import parse_qs

import flask
from dash import Dash, Input, Output, State, dcc, html
from plotly.offline import get_plotlyjs, get_plotlyjs_version
from pydantic import ValidationError

from birth_of_bias.app.documents import Documents
from birth_of_bias.app.questions import QUESTIONS, reply
from birth_of_bias.assets import WEB
from birth_of_bias.backend.errors import first_problem
from birth_of_bias.backend.run import Run

_MAX_REQUEST_BYTES = 64 * 1024


def create_app(runs: Sequence[Run]) -> Dash:
    documents = Documents(runs)
    documents.bundle(documents.find("0"))
    documents.page(documents.find("0"))
    plotly_url = f"data/plotly-{get_plotlyjs_version()}.js"
    app = Dash(
        __name__,
        title="Birth of Bias",
        update_title="",
        assets_folder=str(WEB),
        index_string=(WEB / "index.html").read_text(encoding="utf-8"),
        meta_tags=[{"name": "bundles", "content": f"data/{documents.key}/"}],
        # For the page's own script. Deferred, so that the run loads while this does.
        external_scripts=[{"src": plotly_url, "defer": "defer"}],
        compress=True,
        suppress_callback_exceptions=True,  # the page arrives by a callback
    )
    loading = html.P("Loading the run…", className="message loading", role="status")
    app.layout = html.Div([dcc.Location(id="url"), html.Div(loading, id="page")])

    # Once per page load. The page's script rewrites the query, which must not rebuild the page.
    @app.callback(Output("page", "children"), Input("url", "pathname"), State("url", "search"))
    def show_run(_: Any, search: Any) -> Any:
        wanted = parse_qs(str(search).removeprefix("?")).get("run", ["0"])[0]
        return json.loads(gzip.decompress(documents.page(documents.find(wanted))))

    # Dash calls a callback for components that arrive later only if it has an output among them.
    app.clientside_callback(
        "page => BirthOfBias.startInDash(page)", Output("started", "data"), Input("facts", "data")
    )
    _add_routes(app.server, documents, plotly_url)
    return app


def _add_routes(server: flask.Flask, documents: Documents, plotly_url: str) -> None:
    server.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES

    @server.get(f"/{plotly_url}")
    def plotly() -> flask.Response:
        return _for_good(_plotly(), "text/javascript")

    @server.get(f"/data/{documents.key}/<run_id>.json")
    def bundle(run_id: str) -> flask.Response:
        return _for_good(documents.bundle(documents.find(run_id)), "application/json")

    @server.post(f"/data/{documents.key}/<run_id>/<kind>")
    def ask(run_id: str, kind: str) -> flask.Response:
        if run_id not in documents.served or kind not in QUESTIONS:
            flask.abort(404)
        try:
            question = QUESTIONS[kind].model_validate_json(flask.request.get_data())
        except ValidationError as error:
            return flask.make_response({"failure": first_problem(error)}, 400)
        answer = reply(documents.served[run_id], question, documents.key)
        return flask.Response(answer, mimetype="application/json")


@cache
def _plotly() -> bytes:
    return gzip.compress(get_plotlyjs().encode(), 6)


def _for_good(compressed: bytes, kind: str) -> flask.Response:
    """The URL names the content, so browsers can keep it."""
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if not flask.request.accept_encodings["gzip"]:
        return flask.Response(gzip.decompress(compressed), mimetype=kind, headers=headers)
    return flask.Response(compressed, mimetype=kind, headers=headers | {"Content-Encoding": "gzip"})
