"""Debiasing, as precomputed for all of the study's words."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import pandas as pd
from dash import html

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.parts import (
    controls,
    figure,
    introduction,
    measure_switch,
    row,
    switch,
)
from birth_of_bias.app.content.url_state import (
    MEASURE,
    METHOD,
    SCOPE,
    Option,
)
from birth_of_bias.app.content.wording import number_word
from birth_of_bias.app.figures import debiasing, tradeoff
from birth_of_bias.app.figures.record import Figure
from birth_of_bias.app.figures.style import Spec, unmeasured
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
    return [
        *introduction("Debiasing", lead),
        controls(measure_switch(), switch(SCOPE, "Embeddings changed")),
        figure(
            "tradeoff",
            "Gain against cost, for every method",
            "Each mark is a step, with its intervals, and the top left is best. A red square says "
            "that the words of one leaning are clearly more biased than before the first step.",
            "tall",
        ),
        html.Div(
            controls(switch(METHOD, "Method, for the figures below")),
            className="rule",
        ),
        row(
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
                "Mean bias, along a direction that is fitted afresh at each step.",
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


@lru_cache(maxsize=64)  # Many variants show the same rows.
def _rows(run: DisplayedRun, table: str, **values: str) -> pd.DataFrame:
    return where(getattr(run.seeds, table), **values)


@lru_cache(maxsize=8)
def _names(run: DisplayedRun) -> debiasing.Names:
    return debiasing.checkpoint_names(run.seeds.training, run.wording)


def _tradeoff(run: DisplayedRun, measure: str, scope: str) -> Spec:
    debias, groups = (_rows(run, name, scope=scope) for name in ("debias", "debias_groups"))
    return tradeoff.tradeoff(debias, groups, _names(run), run.wording, measure)


def _against_control(run: DisplayedRun, measure: str, scope: str) -> Spec:
    debias = _rows(run, "debias", scope=scope)
    return debiasing.against_control(debias, _names(run), run.wording, measure)


def _steps(run: DisplayedRun, debias: pd.DataFrame, column: str) -> Spec:
    return debiasing.steps(debias, run.seeds.training, run.wording, column)


def _leaning(run: DisplayedRun, groups: pd.DataFrame, debias: pd.DataFrame, measure: str) -> Spec:
    return debiasing.by_leaning(groups, debias, _names(run), run.wording, measure)


def _of_one_method(build: Callable[..., Spec], tables: list[str], *options: Option) -> Figure:
    """`build` takes the run, the chosen method's rows of each table, and the options' values."""

    def variant(run: DisplayedRun, scope: str, method: str, *values: str) -> Spec:
        rows = [_rows(run, name, scope=scope, method=method) for name in tables]
        return unmeasured() if rows[0].empty else build(run, *rows, *values)

    return Figure(variant, (SCOPE, METHOD, *options))


_GROUPS, _REMAINS = ["debias_groups", "debias"], ["debias_remains"]
_FIGURES = {
    "tradeoff": Figure(_tradeoff, (MEASURE, SCOPE)),
    "steps-control": Figure(_against_control, (MEASURE, SCOPE)),
    "steps-bias": _of_one_method(_steps, ["debias"], MEASURE),
    "steps-perplexity": _of_one_method(partial(_steps, column="perplexity_ratio"), ["debias"]),
    "steps-topology": _of_one_method(partial(_steps, column="topological_similarity"), ["debias"]),
    "leaning-embedding": _of_one_method(partial(_leaning, measure="embedding"), _GROUPS),
    "leaning-downstream": _of_one_method(_leaning, _GROUPS, MEASURE),
    "steps-parts": _of_one_method(
        lambda run, t, m: debiasing.parts(t, _names(run), run.wording, m), ["debias_parts"], MEASURE
    ),
    "falls": _of_one_method(
        lambda run, t, m: debiasing.falls(t, _names(run), run.wording, m), ["debias_falls"], MEASURE
    ),
    "probes-after": _of_one_method(lambda run, t: debiasing.probes_after(t, _names(run)), _REMAINS),
    "neighbours": _of_one_method(lambda run, t: debiasing.neighbours(t, _names(run)), _REMAINS),
}

VIEW = View("debiasing", lambda _: "Debiasing", layout, _FIGURES)
