"""The debiasing lab."""

from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    fold,
    introduction,
    measure_switch,
    message,
    panel,
    row,
    select,
    switch,
    weights_controls,
    when,
    widget,
)
from birth_of_bias.app.content.url_state import METHOD, SCOPE, Option
from birth_of_bias.app.content.wording import number_word
from birth_of_bias.app.datasets import stored_lab
from birth_of_bias.app.live.lab import LabQuestion
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.limits import MAX_STEPS
from birth_of_bias.backend.live.debias import limits_of

_TITLE = "The debiasing lab"
_STEPS = Option("k", {str(k): str(k) for k in range(MAX_STEPS + 1)}, "3")


def layout(displayed: DisplayedRun) -> list[Any]:
    run, is_stored = displayed.seeds.lead, stored_lab.has_answers(displayed)
    can_compute = displayed.is_live and bool(run.checkpoints_with_weights)
    why_not = "This run holds its results only, and no weights to debias."
    if not displayed.is_live:
        why_not = "This copy of the page computes nothing. For more, run birth-of-bias serve."
    if not (is_stored or can_compute):
        return introduction(_TITLE, why_not)
    words = {"": "Add…"} | {word: word for word in sorted(run.coverage.targets)}
    steps = {"option": METHOD.name, "most": {name: each.steps for name, each in ERASERS.items()}}
    answers: list[Any] = (
        [_stored(displayed, "The server computes them below." if can_compute else why_not)]
        if is_stored
        else []
    )
    if can_compute:
        answers.append(
            fold(
                "Debias now, and see every measure",
                *_live(displayed),
                is_open=not is_stored,
                opens_for="measure",
            )
        )
    return [
        *introduction(
            _TITLE, f"Choose words and a method, and see whether it helps.{displayed.lead_note}"
        ),
        controls(
            select("add", "Words", words),
            select(METHOD, "Method"),
            select(_STEPS, "Steps, k", limit=steps),
            switch(SCOPE, "Embeddings changed", {"all": "Every word", "selected": "The chosen"}),
            *weights_controls(displayed),
        ),
        *(
            when(f"method={name}", html.P(each.description, className="hint"))
            for name, each in ERASERS.items()
        ),
        when("word=none", message("Add a word to debias.")),
        when("word=some", *answers),
    ]


def _stored(displayed: DisplayedRun, otherwise: str) -> html.Div:
    coverage = displayed.seeds.coverage
    caption = (
        f"Which of the two the model picks, over {number_word(len(coverage.prompts))} sentences "
        "about each word. Where only chosen words change, the cost is that of changing all "
        f"{len(coverage.targets)} {displayed.wording.word}s."
    )
    texts = {"verdicts": [*stored_lab.VERDICTS.values()], "mixed": stored_lab.MIXED}
    settings = widget(
        "storedLab", words=coverage.targets, caption=caption, otherwise=otherwise, **texts
    )
    return html.Div(id="stored-lab", **settings)


def _live(displayed: DisplayedRun) -> list[Any]:
    run = displayed.seeds.lead
    action = "runs the model" if run.manifest.weights_read_sentences else "measures them"
    lead = (
        f"The server changes the embeddings and {action} again, for the words that you have "
        "selected. The control removes as many random directions. "
    )
    moves = row(
        figure("lab-downstream", "Before and after, in sentences", source="lab"),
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
        html.P(lead + limits_of(run), className="hint lead"),
        controls(measure_switch()),
        panel(LabQuestion, moves, row(gain, *costs)),
    ]


VIEW = View(
    "live", lambda _: "Lab: chosen words", layout, options=(_STEPS,), questions=(LabQuestion,)
)
