"""Bias removed against perplexity lost, for every method in one picture."""

from itertools import cycle

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import signed
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.debiasing import worse_off_marks
from birth_of_bias.app.figures.shapes import error_bars
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.erasure.registry import CONTROL, DEFAULT_ERASER, ERASERS
from birth_of_bias.backend.intervals import with_bounds
from birth_of_bias.backend.tables.debias import STEP_KEYS

_SYMBOLS = ("triangle-up", "star", "cross", "square", "diamond", "triangle-down", "pentagon")


def tradeoff(run: DisplayedRun, measure: str, scope: str) -> Spec:
    """One scope, at the checkpoints that have the most methods."""
    debias, gain = run.seeds.debias, f"{measure}_removed"
    groups = where(run.seeds.debias_groups, scope=scope, measure=measure)
    table = debias.merge(groups.groupby(STEP_KEYS, as_index=False)["worse_off"].any())
    if not ((table["k"] > 0) & table["perplexity_ratio"].notna() & table[gain].notna()).any():
        return style.unmeasured()
    methods = table.groupby("checkpoint")["method"].transform("nunique")
    table = table[methods == methods.max()]
    checkpoint, method, k = (table[key].to_numpy() for key in ("checkpoint", "method", "k"))
    x, y = (table[with_bounds(column)].to_numpy(float) for column in ("perplexity_ratio", gain))
    cost, is_hurt, present = x[:, 0] - 1, table["worse_off"].to_numpy(bool), pd.unique(method)

    def points(rows: NDArray[np.bool_]) -> Spec:
        place = {
            "x": numbers(cost[rows]),
            "y": numbers(y[rows, 0]),
            "meta": {"k": k[rows].tolist()},
        }
        place["text"] = [str(step) if step and rows.sum() > 2 else "" for step in k[rows]]
        return place | {"error_x": error_bars(x[rows]), "error_y": error_bars(y[rows])}

    frames, captions = {}, {}
    for each in pd.unique(checkpoint):
        now = checkpoint == each
        frames[each] = [points(now & (method == name)) for name in present]
        frames[each].append({"x": numbers(cost[now & is_hurt]), "y": numbers(y[now & is_hurt, 0])})
        tried = (np.flatnonzero(now & (method == name) & (k > 0)) for name in present)
        best = [
            rows[np.nan_to_num(y[rows, 0], nan=-np.inf).argmax()] for rows in tried if len(rows)
        ]
        bests = (
            f"{ERASERS[method[n]].label} {signed(y[n, 0], 'z.0%')} for {_rise(cost[n])}"
            + (f" (step {k[n]})" if ERASERS[method[n]].steps > 1 else "")
            for n in best
        )
        captions[each] = (
            f"At {run.wording.moment_of(each)}, the most bias that each removes, and for what "
            f"rise in perplexity: {'; '.join(bests)}."
        )
    traces = [*map(_trace, present), worse_off_marks()]
    x_axis = style.axis("Rise in perplexity (less is better)", cost, tickformat=".2~%")
    y_axis = style.axis(f"{run.wording.measure(measure)} removed", y[:, 0], tickformat=".1~%")
    return style.animation(traces, style.layout(x_axis, y_axis), captions, frames)


def _rise(share: float) -> str:
    """A method that was added without the corpus has no perplexity."""
    return "a rise that is not measured" if np.isnan(share) else signed(share, "z.1%")


def _trace(method: str) -> Spec:
    """The default eraser and the control stand out. The others take the symbols in turn."""
    looks = {DEFAULT_ERASER.name: (style.ACCENT, "circle"), CONTROL.name: (style.MUTED, "x")}
    others = [name for name in ERASERS if name not in looks]
    looks |= {name: (style.INK, symbol) for name, symbol in zip(others, cycle(_SYMBOLS))}
    colour, symbol = looks[method]
    return {
        "name": ERASERS[method].label,
        "mode": "lines+markers+text",
        "connectgaps": True,
        "textposition": "top left",
        "textfont": {"color": colour},
        "line": {"color": colour, "width": 1},
        "marker": {"size": 10, "symbol": symbol},
        "hovertemplate": "k = %{pointNumber}: %{y:.1%} removed, perplexity %{x:+.2%}",
    }
