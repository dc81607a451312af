"""The dashboard in a notebook: one of its figures, or all of it."""

import html
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import Any
from urllib.parse import urlencode

import plotly.graph_objects as go
from werkzeug.serving import make_server

from birth_of_bias import load_run
from birth_of_bias.app.content.displayed_run import groups_of
from birth_of_bias.app.export.figures import figure_plotly
from birth_of_bias.app.server.factory import create_app
from birth_of_bias.app.server.hosting import Hosting
from birth_of_bias.assets import DEMO_RUNS
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.runs.seeds import Seeds

Runs = Run | Seeds | str | PathLike[str]

_NOTEBOOKS = "http://localhost:*", "http://127.0.0.1:*", "vscode-file:", "vscode-webview:"


def figure(name: str, *runs: Runs, **settings: Any) -> go.Figure:
    """A figure of the dashboard, of these runs or the demo. `layout.meta` has its caption.

    `settings` are the page's URL parameters, such as `x="dataset"` or `word=["nurse", "judge"]`.
    """
    groups = groups_of(_opened(runs))
    # Playwright refuses to work on a thread that has an event loop, as a notebook's does.
    with ThreadPoolExecutor(1) as thread:
        drawn = thread.submit(figure_plotly, name, groups, _pairs(settings), bool(runs))
    return go.Figure(drawn.result())


class Dashboard:
    """A server for this machine alone. As a cell's last value, it shows its page."""

    def __init__(self, runs: Sequence[Run], hosting: Hosting, query: str, height: int) -> None:
        logging.getLogger("werkzeug").setLevel(logging.WARNING)  # or it prints every request
        self._server = make_server("127.0.0.1", 0, create_app(runs, hosting).server, threaded=True)
        self.url, self._height = f"http://127.0.0.1:{self._server.port}/{query}", height
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __repr__(self) -> str:
        return f"<Dashboard at {self.url}>"

    def _repr_html_(self) -> str:
        size = f'width="100%" height="{self._height}" style="border: 0"'
        return f'<iframe title="Birth of Bias" src="{html.escape(self.url)}" {size}></iframe>'

    def close(self) -> None:
        self._server.shutdown()


def show(
    *runs: Runs, view: str = "", height: int = 900, with_weights: bool = False, **settings: Any
) -> Dashboard:
    """The dashboard of these runs or the demo, at one of its views and with URL `settings`."""
    query = (f"?{urlencode(_pairs(settings))}" if settings else "") + (f"#{view}" if view else "")
    hosting = Hosting(embed=_NOTEBOOKS, with_weights=with_weights)
    return Dashboard(_opened(runs), hosting, query, int(height))


def _opened(runs: Sequence[Runs]) -> list[Run]:
    opened = (
        each if isinstance(each, Run | Seeds) else load_run(each) for each in runs or DEMO_RUNS
    )
    return [run for each in opened for run in (each.runs if isinstance(each, Seeds) else [each])]


def _pairs(settings: dict[str, Any]) -> list[tuple[str, str]]:
    lists = {name: v if isinstance(v, list | tuple) else [v] for name, v in settings.items()}
    return [(name, str(value)) for name, values in lists.items() for value in values]
