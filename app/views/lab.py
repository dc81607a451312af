"""The debiasing lab."""

from typing import Any

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    introduction,
    measure_switch,
    message,
    panel,
    row,
    select,
    switch,
    weights_controls,
    when,
)
from birth_of_bias.app.content.url_state import METHOD, SCOPE, Option
from birth_of_bias.app.live.lab import LabQuestion
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.limits import MAX_STEPS
from birth_of_bias.backend.live.debias import limits_of

_TITLE = "The debiasing lab"
_STEPS = Option("k", {str(k): str(k) for k in range(MAX_STEPS + 1)}, "3")


def layout(displayed: DisplayedRun) -> list[Any]:
    run = displayed.seeds.lead
    if not displayed.is_live:
        lead = (
            "This copy of the page computes nothing, so it cannot debias words of your choice. "
            "Every precomputed result is under Debiasing. For the lab, run birth-of-bias serve."
        )
        return introduction(_TITLE, lead)
    if not run.checkpoints_with_weights:
        return introduction(_TITLE, "This run holds its results only, and no weights to debias.")
    action = "runs the model" if run.manifest.weights_read_sentences else "measures them"
    lead = (
        f"The server changes the embeddings and {action} again, for the words that you have "
        f"selected. The control removes as many random directions.{displayed.lead_note} "
    )
    words = {"": "Add…"} | {word: word for word in sorted(run.coverage.targets)}
    steps = {"option": METHOD.name, "most": {name: each.steps for name, each in ERASERS.items()}}
    moves = row(
        figure("lab-downstream", "Before and after, downstream", source="lab"),
        figure("lab-projection", "Before and after, in the embeddings", source="lab"),
        figure("lab-embedding", "The same, by the paper’s measure", source="lab"),
    )
    costs = [
        figure(
            "lab-cost",
            "The cost in meaning",
            "At 1, all words keep their similarities.",
            source="lab",
        )
    ]
    if run.coverage.agreement and run.manifest.weights_read_sentences:
        hint = f"How often it follows the {run.study.attribute} that a sentence has stated."
        costs.insert(0, figure("lab-agreement", "The cost in agreement", hint, source="lab"))
    gain = figure("lab-gain", "The gain", "The words’ mean bias, whichever way.", source="lab")
    return [
        *introduction(_TITLE, lead + limits_of(run)),
        controls(
            select("add", "Words", words),
            *weights_controls(displayed),
            select(METHOD, "Method"),
            select(_STEPS, "Steps, k", limit=steps),
            switch(SCOPE, "Embeddings changed", {"all": "Every word", "selected": "The chosen"}),
            measure_switch(),
        ),
        when("word=none", message("Add a word to debias.")),
        when("word=some", panel(LabQuestion, moves, row(gain, *costs))),
    ]


VIEW = View("live", lambda _: "Lab", layout, options=(_STEPS,), questions=(LabQuestion,))
