"""Building the Dash app for some runs. It keeps nothing per visitor: the URL is the state."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import pyarrow
from dash import Dash, Input, Output, html

from birth_of_bias.app.live.questions import Desk
from birth_of_bias.app.server import routes
from birth_of_bias.app.server.cache import size_limit
from birth_of_bias.app.server.documents import Documents, prepare
from birth_of_bias.app.server.headers import security_headers
from birth_of_bias.app.server.health import Health
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.app.server.resources import Resource
from birth_of_bias.app.server.shell import KINDS, client_files, named_by_content, shell
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import VOCABULARY
from birth_of_bias.backend.system.allocator import return_freed_memory, share_freed_memory

# Dash takes only absolute URLs. This prefix becomes "./", which suits any proxy's.
_HERE = "/_here_/"
_DASH_BODY = "{%app_entry%}{%config%}{%scripts%}{%renderer%}"
_SCRIPT = re.compile(r'<script src="\./([^"]+)"></script>\n?')
_UNUSED_SCRIPTS = ("/dcc/", "/dash_table/")


def create_app(runs: Sequence[Run], hosting: Hosting = Hosting()) -> Dash:
    size_limit()  # a bad setting is refused now
    share_freed_memory()
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())  # pandas keeps its strings there
    for run in runs:
        # Not what it would resume from, which changes while it trains.
        run.folder.check("results/", "weights/", VOCABULARY)
    health = Health([run.folder for run in runs])
    documents = prepare(runs, is_live=hosting.live > 0)
    app = Dash(
        __name__,
        update_title="",
        include_assets_files=False,
        requests_pathname_prefix=_HERE,
        routes_pathname_prefix="/",
        index_string=shell(documents.folder, documents.aliases, "{%metas%}", _DASH_BODY),
        suppress_callback_exceptions=True,  # the page arrives by a callback
    )
    loading = html.P("Loading the run…", className="message loading", role="status")
    app.layout = html.Div(loading, id="page")
    app.clientside_callback(
        "() => BirthOfBias.pageOf()", Output("page", "children"), Input("page", "id")
    )
    # Dash calls a callback for components that arrive later only if it has an output among them.
    app.clientside_callback(
        "() => BirthOfBias.startInDash()", Output("facts", "title"), Input("facts", "id")
    )
    resources = _dash_resources(app) | _own_resources(documents)
    headers = security_headers(app.csp_hashes(), hosting.embed)
    desk = Desk(documents.served, documents.key, hosting) if hosting.live else None
    routes.take_over(app.server, resources, headers, health, desk, documents.folder)
    return_freed_memory()
    return app


def _dash_resources(app: Dash) -> dict[str, Resource]:
    """All that the page needs from Dash, asked for once. Its other routes are never reached."""

    def ask(path: str) -> bytes:
        with app.server.test_request_context(path):
            app.server.preprocess_request()
            return bytes(app.server.make_response(app.server.dispatch_request()).get_data())

    index = ask("/").decode().replace(_HERE, "./").replace(_HERE.replace("/", r"\u002f"), "./")
    paths = [path for path in _SCRIPT.findall(index) if not any(p in path for p in _UNUSED_SCRIPTS)]
    scripts = b"\n;".join(ask(f"/{path}") for path in paths)
    name = named_by_content("dash.js", scripts)
    index = _SCRIPT.sub("", _SCRIPT.sub(f'<script src="{name}"></script>', index, count=1))
    # Which Python this is, is nobody's business.
    index = re.sub(r'"python_version":"[^"]*",', "", index)
    resources = {"": Resource.of(index.encode(), "text/html", is_named_by_content=False)}
    for path in ("_dash-layout", "_dash-dependencies"):
        resources[path] = Resource.of(
            ask(f"/{path}"), "application/json", is_named_by_content=False
        )
    return resources | {name: Resource.of(scripts, KINDS[".js"])}


def _own_resources(documents: Documents) -> dict[str, Resource]:
    resources = {
        name: Resource.of(content, KINDS[PurePosixPath(name).suffix])
        for name, content in client_files().items()
    }
    for run_id, (page, bundle) in documents.by_run.items():
        resources[f"{documents.folder}{run_id}.page.json"] = Resource(page, "application/json")
        resources[f"{documents.folder}{run_id}.json"] = Resource(bundle, "application/json")
    return resources
