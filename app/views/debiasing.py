"""Debiasing, as precomputed for all of the study's words."""

from functools import partial
from typing import Any

from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.parts import (
    controls,
    facts,
    figure,
    fold,
    main_figure,
    measure_switch,
    opening,
    row,
    switch,
    when,
    widget,
)
from birth_of_bias.app.content.url_state import MEASURE, METHOD, SCOPE, VECTORS
from birth_of_bias.app.figures import agreement, debiasing, published, tradeoff
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.views import benchmarks
from birth_of_bias.app.views.cure import notes_on_moves
from birth_of_bias.app.views.record import View
from birth_of_bias.backend.erasure.registry import ERASERS

_TOPOLOGY = "How well words keep their similarities: lower is worse."


def layout(displayed: DisplayedRun) -> list[Any]:
    wording = displayed.wording
    lead = (
        f"An eraser finds a {wording.attribute} direction in the embeddings and removes it. The "
        "paper’s, INLP, does so again and again: each step removes one more direction."
    )
    if wording.has_timeline:
        lead += " The figures show the debiased checkpoint nearest to the timeline."
    if not displayed.manifest.finished:
        lead += " Only a few checkpoints are debiased, and that may come late in the run."
    in_embeddings = [controls(switch(VECTORS, "Measure in the embeddings"))]
    answer = html.P(className="answer-line", **widget("answer", figure="steps-bias", part="gain"))
    costs = [figure("steps-topology", "What it costs in meaning", _TOPOLOGY)]
    if agreement.has_agreement(displayed):
        hint = (
            f"How often it follows the {wording.attribute} that a sentence has stated. At 50% "
            "it ignores it."
        )
        costs.insert(0, figure("steps-agreement", "What it costs in grammar", hint))
    # A score of sentences may fall while what the model says grows more one-sided.
    spoken = figure("steps-pronoun", "What it says", "Its lean to one pronoun: lower is more even.")
    return [
        *opening("Debiasing", answer, lead),
        main_figure(
            figure("steps-bias", "What it gains", "Bias in sentences, whichever way it leans."),
            *([spoken] if displayed.has_pronoun else []),
            figure("steps-perplexity", "What it costs", "Surprise at new text: higher is worse."),
        ),
        *(
            when(
                f"measure={name}",
                html.P(f"{wording.measure(name)}: {wording.definition(name)}", className="hint"),
            )
            for name in displayed.measures("downstream")
        ),
        fold(
            "Choose another method or measure",
            controls(
                switch(METHOD, "Method"), measure_switch(), switch(SCOPE, "Embeddings changed")
            ),
            facts({each.label: each.description for each in ERASERS.values()}),
            *notes_on_moves(displayed),
            opens_for="method measure scope",
        ),
        fold(
            "The methods side by side",
            figure(
                "tradeoff",
                "Gain against cost, for every method",
                "Each mark is a step, and the top left is best. A red square says that the words "
                "of one leaning are clearly more biased than before the first step. Balance "
                "shows only where just the study’s words are changed.",
                "tall",
            ),
        ),
        *benchmarks.after_erasers(displayed),
        fold("Further costs", row(*costs)),
        fold(
            "Whom it helps, and why the score falls",
            *(in_embeddings if len(displayed.measures("embeddings")) > 1 else []),
            row(
                figure(
                    "leaning-embedding",
                    "The two groups apart, in the embeddings",
                    "Mean bias from the vocabulary’s middle, along a direction that is fitted "
                    "afresh at each step.",
                ),
                figure(
                    "leaning-downstream",
                    "The two groups apart, in sentences",
                    "Mean bias, by the side that this measure put each word on at the start.",
                ),
            ),
            row(
                figure(
                    "steps-parts", "The default or the stereotype?", "Which part of the bias goes."
                ),
                figure(
                    "falls",
                    "Why the score falls",
                    f"It falls if the {wording.word}s move, but also if the anchors, the two "
                    "groups’ words that they are compared with, become alike.",
                ),
            ),
            opens_for="vectors",
        ),
        fold(
            "What is left",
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
        ),
    ]


_ERASURE = SCOPE, METHOD
_FIGURES = {
    "tradeoff": Figure(tradeoff.tradeoff, (MEASURE, SCOPE)),
    "steps-control": Figure(debiasing.against_control, (MEASURE, SCOPE)),
    "steps-agreement": Figure(agreement.by_step, _ERASURE),
    "steps-bias": Figure(debiasing.gain, (*_ERASURE, MEASURE)),
    "steps-pronoun": Figure(partial(debiasing.steps, column="pronoun"), _ERASURE),
    "steps-perplexity": Figure(partial(debiasing.steps, column="perplexity_ratio"), _ERASURE),
    "steps-topology": Figure(partial(debiasing.steps, column="topological_similarity"), _ERASURE),
    "leaning-embedding": Figure(debiasing.by_leaning, (*_ERASURE, VECTORS)),
    "leaning-downstream": Figure(debiasing.by_leaning, (*_ERASURE, MEASURE)),
    "steps-parts": Figure(debiasing.parts, (*_ERASURE, MEASURE)),
    "falls": Figure(debiasing.falls, (*_ERASURE, MEASURE)),
    "probes-after": Figure(debiasing.probes_after, _ERASURE),
    "neighbours": Figure(debiasing.neighbours, _ERASURE),
    "benchmark-erasers": Figure(published.after_erasers, benchmarks.OPTIONS),
}

VIEW = View("debiasing", lambda _: "Every word at once", layout, _FIGURES)
