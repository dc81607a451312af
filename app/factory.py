"""Building the Dash app for some runs. It keeps nothing per visitor: the URL is the state."""

import hashlib
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qs

import flask
from dash import Dash, Input, Output, State, dcc, html
from plotly.offline import get_plotlyjs

from birth_of_bias.app.bundle import build_bundle
from birth_of_bias.app.views import live
from birth_of_bias.app.views.page import page
from birth_of_bias.assets import WEB
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.run import Run
from birth_of_bias.backend.seeds import group_seeds, swap_variants

_MAX_REQUEST_BYTES = 64 * 1024


def create_app(runs: Sequence[Run]) -> Dash:
    for run in runs:
        if run.bias.empty:
            raise UserError(
                f"{run.folder.path} has no results yet. Let `precompute` finish, or stop it and "
                "run `birth-of-bias measure` on the folder."
            )
    app = Dash(
        __name__,
        title="Birth of Bias",
        update_title="",
        assets_folder=str(WEB),
        index_string=(WEB / "index.html").read_text(encoding="utf-8"),
        compress=True,
        suppress_callback_exceptions=True,  # the page arrives by a callback
    )
    server = app.server
    server.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    # The page's own script draws with Plotly, so it cannot wait for Dash to load that.
    plotly_url = _publish(server, "plotly.js", "text/javascript", get_plotlyjs().encode())
    app.config.external_scripts.append(plotly_url)
    pages: dict[str, list[Any]] = {}
    groups = group_seeds(runs)
    for seeds in groups:
        swaps, name = swap_variants(seeds, groups), f"run-{runs.index(seeds.lead)}.json"
        url = _publish(server, name, "application/json", build_bundle(seeds, swaps))
        shown = page(seeds, {runs.index(each.lead): each for each in groups}, swaps, url)
        pages |= {str(runs.index(run)): shown for run in seeds.runs}
    app.layout = html.Div([dcc.Location(id="url"), html.Div(id="page")])

    # Once per page load. The page's script rewrites the query, which must not rebuild the page.
    @app.callback(Output("page", "children"), Input("url", "pathname"), State("url", "search"))
    def show_run(_: Any, search: Any) -> list[Any]:
        wanted = parse_qs(str(search).removeprefix("?")).get("run", ["0"])[0]
        return pages.get(wanted, pages["0"])

    # Dash calls a callback for components that arrive later only if it has an output among them.
    app.clientside_callback(
        "url => BirthOfBias.startInDash(url)",
        Output("started", "data"),
        Input("bundle-url", "data"),
    )
    live.register(app, runs)
    return app


def _publish(server: flask.Flask, name: str, kind: str, content: bytes) -> str:
    """Serve `content` at a relative URL that holds its hash, so browsers can keep it for good."""
    url = f"data/{hashlib.sha256(content).hexdigest()[:16]}/{name}"
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    server.add_url_rule(
        f"/{url}", name, lambda: flask.Response(content, mimetype=kind, headers=headers)
    )
    return url
