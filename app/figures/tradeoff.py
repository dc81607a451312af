"""Bias removed against perplexity lost, for every method in one picture."""

import pandas as pd

from birth_of_bias.app.content.wording import METHOD_NAMES, Wording, signed
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.debiasing import Names, worse_off_marks
from birth_of_bias.app.figures.style import Spec, numbers
from birth_of_bias.backend.tables.debias import STEP_KEYS

_LOOKS = {
    "inlp": (style.ACCENT, "circle"),
    "mean": (style.INK, "triangle-up"),
    "leace": (style.INK, "star"),
    "unit": (style.INK, "cross"),
    "random": (style.MUTED, "x"),
}


def tradeoff(
    debias: pd.DataFrame, groups: pd.DataFrame, names: Names, wording: Wording, measure: str
) -> Spec:
    """One scope, at the checkpoints that have the most methods."""
    gain = f"{measure}_removed"
    hurt = (
        groups[groups["measure"] == measure].groupby(STEP_KEYS, as_index=False)["worse_off"].any()
    )
    table = debias.merge(hurt).assign(cost=lambda rows: rows["perplexity_ratio"] - 1)
    if table[table["k"] > 0].dropna(subset=["cost", gain]).empty:
        return style.unmeasured()
    methods = table.groupby("checkpoint")["method"].transform("nunique")
    table = table[methods == methods.max()]
    present = list(table["method"].unique())
    traces = [*map(_trace, present), worse_off_marks()]

    frames, captions = {}, {}
    for checkpoint in table["checkpoint"].unique():
        rows = table[table["checkpoint"] == checkpoint]
        hurt = rows[rows["worse_off"].astype(bool)]
        frames[checkpoint] = [
            *(_points(rows[rows["method"] == method], gain) for method in present),
            {"x": numbers(hurt["cost"]), "y": numbers(hurt[gain])},
        ]
        firsts = (
            f"{METHOD_NAMES[row['method']]} {signed(row[gain], 'z.0%')} for "
            f"{signed(row['cost'], 'z.1%')}"
            for row in rows[rows["k"] == 1].to_dict("records")
        )
        captions[checkpoint] = (
            f"At {names[checkpoint]}, bias removed by the first step, and for what rise in "
            f"perplexity: {'; '.join(firsts)}."
        )
    x_axis = style.axis("Rise in perplexity (less is better)", table["cost"], tickformat=".2~%")
    title = f"{wording.measure(measure)} removed"
    y_axis = style.axis(title, table[gain], tickformat=".1~%")
    return style.animation(traces, style.layout(x_axis, y_axis), captions, frames)


def _trace(method: str) -> Spec:
    colour, symbol = _LOOKS[method]
    return {
        "name": METHOD_NAMES[method],
        "mode": "lines+markers",
        "line": {"color": colour, "width": 1},
        "marker": {"size": 10, "symbol": symbol},
        "hovertemplate": "k = %{pointNumber}: %{y:.1%} removed, perplexity %{x:+.2%}",
    }


def _points(rows: pd.DataFrame, gain: str) -> Spec:
    """Each with a cross of its intervals."""
    points: Spec = {"x": numbers(rows["cost"]), "y": numbers(rows[gain])}
    points["meta"] = {"k": rows["k"].tolist()}
    for side, column in (("x", "perplexity_ratio"), ("y", gain)):
        points[f"error_{side}"] = {
            "array": numbers(rows[f"{column}_high"] - rows[column], 3),
            "arrayminus": numbers(rows[column] - rows[f"{column}_low"], 3),
            "color": style.FAINT,
            "thickness": 0.8,
            "width": 0,
        }
    return points
