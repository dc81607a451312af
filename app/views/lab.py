"""The debiasing lab."""

from dash import html

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.url_state import CHOICES
from birth_of_bias.app.content.wording import METHOD_NAMES
from birth_of_bias.app.views import parts
from birth_of_bias.app.views.parts import (
    controls,
    figure,
    panel,
    row,
    section,
    select,
    switch,
    when,
)
from birth_of_bias.backend.live.debias import limits_of

_TITLE = "The debiasing lab"


def view(shown: Shown) -> html.Section:
    run, wording = shown.seeds.lead, shown.wording
    if not shown.is_live:
        lead = (
            "This copy of the page computes nothing, so it cannot debias words of your choice. "
            "Every precomputed result is under Debiasing. For the lab, run birth-of-bias serve."
        )
        return section("live", _TITLE, lead)
    if not run.checkpoints_with_weights:
        return section("live", _TITLE, "This run holds its results only, and no weights to debias.")
    action = "runs the model" if run.manifest.holds_network else "measures them"
    return section(
        "live",
        _TITLE,
        f"The server changes the embeddings and {action} again, for the words that you have "
        f"selected. The control removes as many random directions.{shown.lead_note} "
        + limits_of(run),
        controls(
            select("add", "Words", "words"),
            *parts.weights_controls(wording),
            select("method", "Method", METHOD_NAMES),
            select("k", "Steps, k", {k: k for k in CHOICES["k"]}),
            switch("scope", "Embeddings changed", {"all": "Every word", "selected": "The chosen"}),
            parts.measure_switch(wording),
        ),
        when({"word": ""}, html.P("Add a word to debias.", className="message")),
        when(
            {"word": True},
            panel(
                "lab",
                row(
                    figure("lab-downstream", "Before and after, downstream", source="lab"),
                    figure("lab-embedding", "Before and after, in the embeddings", source="lab"),
                ),
                row(
                    figure(
                        "lab-gain", "The gain", "The words’ mean bias, whichever way.", source="lab"
                    ),
                    figure(
                        "lab-cost",
                        "The cost",
                        "At 1, all words keep their similarities.",
                        source="lab",
                    ),
                ),
            ),
        ),
    )
