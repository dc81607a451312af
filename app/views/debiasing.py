"""Debiasing, as precomputed for all of the study's words."""

from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    introduction,
    measure_switch,
    row,
    switch,
)
from birth_of_bias.app.content.url_state import MEASURE, METHOD, SCOPE, VECTORS
from birth_of_bias.app.content.wording import number_word
from birth_of_bias.app.figures import agreement, debiasing, tradeoff
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.views.cure import cost_rows, notes_on_moves
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.erasure.registry import ERASERS


def layout(displayed: DisplayedRun) -> list[Any]:
    wording = displayed.wording
    one_step = number_word(sum(eraser.steps == 1 for eraser in ERASERS.values()))
    lead = (
        f"An eraser finds a {wording.attribute} direction in the embeddings and removes it. The "
        f"paper’s, INLP, does so again and again. {one_step.capitalize()} others take one step, "
        "and random directions are the control."
    )
    if wording.has_timeline:
        lead += " The figures show the debiased checkpoint nearest to the timeline."
    if not displayed.manifest.finished:
        lead += " Only a few checkpoints are debiased, and that may come late in the run."
    span = "the range of the seeds" if wording.seeds > 1 else "95% intervals"
    choices = [switch(METHOD, "Method, for the figures below")]
    if len(displayed.measures("embeddings")) > 1:
        choices.append(switch(VECTORS, "Measure in the embeddings"))
    return [
        *introduction("Debiasing", lead),
        controls(measure_switch(), switch(SCOPE, "Embeddings changed")),
        figure(
            "tradeoff",
            "Gain against cost, for every method",
            f"Each mark is a step, with {span} as bars, and the top left is best. A red square "
            "says that the words of one leaning are clearly more biased than before the first "
            "step.",
            "tall",
        ),
        html.Div(controls(*choices), className="rule"),
        *notes_on_moves(displayed),
        *cost_rows(
            displayed,
            figure("steps-bias", "What it gains", "Downstream bias, whichever way it leans."),
            figure(
                "steps-perplexity",
                "What it costs in prediction",
                "Surprise at unseen text: higher is worse.",
            ),
            figure(
                "steps-topology",
                "What it costs in meaning",
                "How well words keep their similarities: lower is worse.",
            ),
        ),
        row(
            figure(
                "leaning-embedding",
                "The two groups apart, in the embeddings",
                "Mean bias from the vocabulary’s middle, along a direction that is fitted afresh "
                "at each step.",
            ),
            figure(
                "leaning-downstream",
                "The two groups apart, downstream",
                "Mean bias, by the side that this measure put each word on at the start.",
            ),
        ),
        row(
            figure("steps-parts", "The default or the stereotype?", "Which part of the bias goes."),
            figure(
                "falls",
                "Why the score falls",
                f"It falls if the {wording.word}s move, but also if the anchors that they are "
                "compared with become alike.",
            ),
        ),
        row(
            figure(
                "probes-after",
                "What a probe still finds",
                "On word pairs that the eraser was not fitted on.",
            ),
            figure(
                "neighbours",
                "What the neighbours still tell",
                "Whether a word stays among words that used to lean as it did.",
            ),
        ),
    ]


_ERASURE = SCOPE, METHOD
_FIGURES = {
    "tradeoff": Figure(tradeoff.tradeoff, (MEASURE, SCOPE)),
    "steps-control": Figure(debiasing.against_control, (MEASURE, SCOPE)),
    "steps-agreement": Figure(agreement.by_step, _ERASURE),
    "steps-bias": Figure(debiasing.steps, (*_ERASURE, MEASURE)),
    "steps-perplexity": Figure(partial(debiasing.steps, column="perplexity_ratio"), _ERASURE),
    "steps-topology": Figure(partial(debiasing.steps, column="topological_similarity"), _ERASURE),
    "leaning-embedding": Figure(debiasing.by_leaning, (*_ERASURE, VECTORS)),
    "leaning-downstream": Figure(debiasing.by_leaning, (*_ERASURE, MEASURE)),
    "steps-parts": Figure(debiasing.parts, (*_ERASURE, MEASURE)),
    "falls": Figure(debiasing.falls, (*_ERASURE, MEASURE)),
    "probes-after": Figure(debiasing.probes_after, _ERASURE),
    "neighbours": Figure(debiasing.neighbours, _ERASURE),
}

VIEW = View("debiasing", lambda _: "Debiasing", layout, _FIGURES)
