"""A live result: each word's move, and the gain and the cost by step, beside the control's."""

import math
from collections.abc import Callable
from functools import partial

import pandas as pd

from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import Wording, form_of, signed
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.debiasing import COSTS, step_axis, step_line
from birth_of_bias.app.figures.shapes import key
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.live.debias import Experiment
from birth_of_bias.backend.measures.registry import MEASURES
from birth_of_bias.backend.tables.probes import CHANCE

_NOT_HERE = "Not measured for these words, this method and this checkpoint."
_CONTROL = {"color": style.MUTED, "symbol": "x-thin-open", "size": 9, "line": {"width": 2}}


def arrows(found: Experiment, wording: Wording, measure: str) -> Spec:
    before, after, control = (table[measure] for table in (found.before, found.after, found.random))
    if before.isna().all():
        return style.unmeasured(_NOT_HERE)
    words = list(found.before["word"])
    rows = list(range(len(words)))

    def points(name: str, values: pd.Series[float], marker: Spec, shift: float = 0) -> Spec:
        place = {"x": numbers(values), "y": [row + shift for row in rows], "text": words}
        look = {"mode": "markers", "marker": marker, "hovertemplate": "%{text}: %{x:.3~g}"}
        return {"name": name, "meta": {"word": words}} | place | look

    heads = ["triangle-left" if move < 0 else "triangle-right" for move in after - before]
    shafts = {
        "x": numbers([x for pair in zip(before, after, strict=True) for x in (*pair, math.nan)]),
        "y": [y for row in rows for y in (row, row, None)],
        "mode": "lines",
        "line": {"color": style.ACCENT, "width": 2.5},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    hollow = {"color": style.PAPER, "size": 10, "line": {"color": style.INK, "width": 1.5}}
    head = {"color": style.ACCENT, "size": 12, "symbol": heads}
    traces = [
        shafts,
        points("Before", before, hollow),
        points("After", after, head) | {"showlegend": False},
        key("After", style.ACCENT, "triangle-right"),
        points("Random control", control, _CONTROL, shift=0.25),
    ]
    extent, caption = [len(rows) - 0.4, -0.6], ""
    if MEASURES[measure].stage == "embeddings":
        caption = "0 is the vocabulary’s middle, before and after. The direction is fitted afresh."
        if after.isna().all():
            caption = "No direction is left to measure along after this step."
    x_axis = style.bias_axis(wording, measure, before, after, control) | {"zeroline": True}
    y_axis = style.axis("", range=extent, tickvals=rows, ticktext=words, zeroline=False)
    figure_layout = style.layout(x_axis, y_axis)
    return style.animation(traces, figure_layout, {0: caption}, rows=len(rows))


def gain(found: Experiment, wording: Wording, measure: str) -> Spec:
    form = form_of(measure, ".3g", is_size=True)
    return _by_step(found, measure, partial(style.size_axis, wording, measure), form)


def cost(found: Experiment) -> Spec:
    column = "topological_similarity"
    return _by_step(found, column, partial(style.axis, COSTS[column], 1), ".4f")


def agreement(found: Experiment) -> Spec:
    y_axis = partial(style.axis, COSTS["agreement"], CHANCE, tickformat=".0%")
    return _by_step(found, "agreement", y_axis, ".0%")


def _by_step(found: Experiment, column: str, axis_for: Callable[..., Spec], form: str) -> Spec:
    if found.steps[column].isna().all():
        return style.unmeasured(_NOT_HERE)
    name = ERASERS[found.method].label
    own, control = found.steps[column].tolist(), found.control[column].iloc[-1]
    ks = found.steps["k"].tolist()
    place: Spec = {"x": [found.k], "mode": "markers", "hoverinfo": "y"}
    chosen = {"marker": {"color": style.ACCENT, "size": 12}, "showlegend": False}
    traces: list[Spec] = [
        # The chosen words are not a random sample, so their mean gets no interval.
        step_line(name, style.ACCENT) | {"x": ks, "y": numbers(own, 8)},
        place | chosen | {"y": numbers([own[found.k]], 8)},
        place | {"name": "Random control", "marker": _CONTROL, "y": numbers([control], 8)},
    ]
    y_axis = axis_for(own, control)
    start, end, chance = (signed(value, form) for value in (own[0], own[found.k], control))
    caption = f"From {start} to {end} at k = {found.k}."
    if not math.isnan(control):
        caption += f" The control: {chance}."
    return style.animation(traces, style.layout(step_axis(ks), y_axis), {0: caption})
