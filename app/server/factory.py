"""Building the Dash app for some runs. It keeps nothing per visitor: the URL is the state."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import flask
from dash import ClientsideFunction, Dash, Input

from birth_of_bias.app.content.displayed_run import names_of, site_of
from birth_of_bias.app.content.web_files import client_files, index_page
from birth_of_bias.app.live import cache
from birth_of_bias.app.server import responses
from birth_of_bias.app.server.callbacks import Answers, add_callback, add_progress_callback
from birth_of_bias.app.server.health import Health
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.app.server.local_only import refuse_other_machines
from birth_of_bias.app.server.model_files import add_model_route
from birth_of_bias.app.server.served import Served, Snapshot
from birth_of_bias.app.views import page
from birth_of_bias.backend.live.passages import PassageSource
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import VOCABULARY
from birth_of_bias.backend.system.allocator import return_freed_memory

_SCRIPTS = "dash_clientside.birthOfBias"  # see assets/web/main.js
_DASH_BODY = "{%app_entry%}{%config%}{%scripts%}{%renderer%}"


def create_app(
    runs: Sequence[Run | Path],
    hosting: Hosting = Hosting(),
    passages: Mapping[Path, PassageSource] = {},
    are_passages_public: bool = False,
) -> Dash:
    """`passages` has, by their folders, the runs whose text the page may show.

    A path in `runs` is the folder of a run that the parent process trains.
    """
    cache.size_limit()  # Refuse a bad setting now, and not at the first request.
    folders = [run.folder for run in runs if isinstance(run, Run)]
    for folder in folders:
        # The state to resume from is left out, since it changes while the run trains.
        folder.check("results/", "weights/", VOCABULARY)
    served = Served(runs, hosting.live > 0, passages, hosting.with_weights)
    answers = Answers(hosting)
    scripts = list(client_files())  # Only `with_memory` keeps their contents, compressed.

    app = Dash(
        __name__,
        server=False,
        compress=True,
        update_title=None,
        include_assets_files=False,
        suppress_callback_exceptions=True,  # A view's components arrive when it is opened.
        hooks={"request_pre": f"{_SCRIPTS}.began", "callback_resolved": f"{_SCRIPTS}.ended"},
        on_error=responses.callback_failed,
        shared_storage=None,
        enable_mcp=False,
    )
    server = flask.Flask(__name__, static_folder=None)
    server.config["COMPRESS_ALGORITHM"] = "gzip"
    # Relative URLs work behind any proxy that strips its prefix, with no setting for it.
    app.init_app(server, requests_pathname_prefix="./", routes_pathname_prefix="/")
    _keep_frame_current(app, served, scripts)
    app.clientside_callback(ClientsideFunction("birthOfBias", "start"), Input("page", "id"))
    for question_type in page.question_types(is_live=hosting.live > 0):
        add_callback(app, served, answers, question_type)
    add_progress_callback(app, served)

    _add_routes(server, scripts, Health(folders, [run for run in runs if isinstance(run, Path)]))
    add_model_route(server, served, answers)
    responses.protect(server, app.csp_hashes(), hosting.embed)
    if passages and not are_passages_public:
        refuse_other_machines(server)
    server.wsgi_app = responses.with_memory(server.wsgi_app)  # type: ignore[assignment, method-assign]
    # Every visitor begins with these, so they are computed and compressed before a class arrives.
    if (snapshot := served.snapshot).is_final:
        for question in page.first_questions(snapshot.runs["0"]):
            answers.get(snapshot.key, snapshot.runs["0"], question)
    client = server.test_client()
    for script in re.findall(r'<script src="(?:\./)?([^"]+)', client.get("/").text):
        client.get(f"/{script}", headers={"Accept-Encoding": "gzip"})
    # Replies are compressed each time, which at the usual level would be most of their work.
    server.config["COMPRESS_LEVEL"] = 1
    cache.close()
    return_freed_memory()
    return app


def _keep_frame_current(app: Dash, served: Served, scripts: Sequence[str]) -> None:
    """A page that is loaded gets the runs as they are then, and is told whether to follow them."""
    framed_key = None

    def frame(snapshot: Snapshot) -> None:
        nonlocal framed_key
        if snapshot.key == framed_key:
            return
        site = site_of(snapshot.runs, snapshot.key)
        site["runs"] = site["runs"] or {place: place for place in served.names}
        if not snapshot.is_final:
            site["follows"] = served.key
        app.index_string = index_page(site, scripts, "{%metas%}", _DASH_BODY)
        app.layout = page.frame(names_of(snapshot.runs) or served.names)
        framed_key = snapshot.key

    def before_request() -> None:
        if flask.request.path in ("/", "/_dash-layout"):
            frame(served.look())

    frame(served.snapshot)
    app.server.before_request(before_request)


def _add_routes(server: flask.Flask, scripts: Sequence[str], health: Health) -> None:
    @server.get("/data/<name>")
    def client_file(name: str) -> flask.Response:
        content = client_files()[f"data/{name}"] if f"data/{name}" in scripts else flask.abort(404)
        response = flask.Response(content, mimetype="text/javascript")
        # The name holds the content's hash, so a browser may keep the file for good.
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response

    @server.get("/health")
    @server.get("/healthz")
    def check_health() -> dict[str, str]:
        if not health.is_well():
            flask.abort(503, "A run cannot be read. The server’s log says why.")
        return {"status": "ok"}
