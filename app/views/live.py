"""Live debiasing: the form, and its callback."""

import logging
from collections.abc import Sequence
from typing import Any

from dash import Dash, Input, Output, State, dcc, html
from pydantic import ValidationError

from birth_of_bias.app.live_service import LiveRequest, answer
from birth_of_bias.app.views.live_result import result_view
from birth_of_bias.app.views.parts import section
from birth_of_bias.app.wording import METHOD_NAMES, Wording, short_number
from birth_of_bias.backend.erasers import MAX_STEPS
from birth_of_bias.backend.errors import DamagedRun, UserError, first_problem
from birth_of_bias.backend.run import Run

_TITLE = "Debias it yourself"
_FIRST_STEPS = 3

logger = logging.getLogger(__name__)


def view(run: Run, wording: Wording) -> html.Section:
    if not run.checkpoints_with_weights:
        return section("live", _TITLE, "This run holds its results only, and no weights to debias.")
    checkpoints = [
        {
            "label": f"{entry.checkpoint}: {short_number(entry.tokens)} tokens",
            "value": entry.checkpoint,
        }
        for entry in run.manifest.checkpoints
        if entry.checkpoint in run.checkpoints_with_weights
    ]
    fields = {
        f"{wording.word.capitalize()}s": dcc.Dropdown(
            sorted(run.coverage.targets), _extreme_words(run), multi=True, id="live-words"
        ),
        "Checkpoint": dcc.Dropdown(
            checkpoints,
            run.checkpoints_with_weights[-1],
            clearable=False,
            searchable=False,
            id="live-checkpoint",
        ),
        "Method": dcc.Dropdown(
            METHOD_NAMES, "inlp", clearable=False, searchable=False, id="live-method"
        ),
        "Steps, k": dcc.Slider(0, MAX_STEPS, 1, value=_FIRST_STEPS, id="live-k"),
        "Embeddings changed": dcc.RadioItems(
            {"all": "Every word", "selected": "Only the chosen"}, "all", id="live-scope"
        ),
    }
    form = [html.Fieldset([html.Legend(title), field]) for title, field in fields.items()]
    return section(
        "live",
        _TITLE,
        "The server projects the embeddings and runs the model again. The checkpoint follows the "
        "timeline, to the nearest one whose weights the run holds."
        + f" This is seed {run.manifest.settings.seed}."
        * (wording.seeds > 1),
        html.Div([*form, html.Button("Debias", id="live-go")], className="live-form"),
        html.Div(
            html.P("Choose some words and press Debias.", className="message"),
            id="live-result",
            role="status",
        ),
    )


def register(app: Dash, runs: Sequence[Run]) -> None:
    @app.callback(
        Output("live-result", "children"),
        Input("live-go", "n_clicks"),
        State("run", "data"),
        State("live-words", "value"),
        State("live-checkpoint", "value"),
        State("live-k", "value"),
        State("live-scope", "value"),
        State("live-method", "value"),
        running=[
            (Output("live-go", "disabled"), True, False),
            (Output("live-go", "children"), "Debiasing…", "Debias"),
        ],
        prevent_initial_call=True,
    )
    def debias(
        _: Any, number: Any, words: Any, checkpoint: Any, k: Any, scope: Any, method: Any
    ) -> Any:
        try:
            if not isinstance(number, int) or number not in range(len(runs)):
                raise UserError("The server does not have this run. Reload the page.")
            request = LiveRequest(
                words=words or [], checkpoint=checkpoint, k=k, scope=scope, method=method
            )
            return result_view(runs[number], request, answer(runs[number], request))
        except ValidationError as error:
            problem = first_problem(error)
        except DamagedRun as error:
            logger.error("%s", error)  # it names a path, which visitors do not get to see
            problem = "This checkpoint cannot be read. The server’s log says why."
        except UserError as error:
            problem = str(error)
        return html.P(problem, className="message problem")


def _extreme_words(run: Run) -> list[str]:
    """A starting choice: the two words at each end of the last checkpoint's embedding bias."""
    last = run.bias[run.bias["checkpoint"] == run.bias["checkpoint"].max()]
    words = list(last.sort_values("embedding")["word"])
    return list(dict.fromkeys(words[:2] + words[-2:]))
