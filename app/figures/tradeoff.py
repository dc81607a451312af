"""Bias removed against perplexity lost, for every method in one picture."""

import pandas as pd

from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.debiasing import Names, worse_off_marks
from birth_of_bias.app.figures.style import Spec, numbers
from birth_of_bias.app.wording import METHOD_NAMES, Wording, signed
from birth_of_bias.backend.debias_summaries import STEP_KEYS

_LOOKS = {
    "inlp": (style.ACCENT, "circle"),
    "mean": (style.INK, "triangle-up"),
    "leace": ("#1769aa", "star"),
    "unit": ("#a3246c", "cross"),
    "random": (style.FAINT, "x"),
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
    traces = [_trace(method) for method in present]
    bars = {"mode": "lines", "line": {"color": style.FAINT, "width": 0.8}, "hoverinfo": "skip"}
    traces = [bars | {"showlegend": False}, *traces, worse_off_marks()]

    frames, captions = {}, {}
    for checkpoint in table["checkpoint"].unique():
        rows = table[table["checkpoint"] == checkpoint]
        shown = [rows[rows["method"] == method] for method in present]
        frames[checkpoint] = [
            _intervals(rows, gain),
            *(
                {"x": numbers(points["cost"]), "y": numbers(points[gain])}
                for points in (*shown, rows[rows["worse_off"].astype(bool)])
            ),
        ]
        firsts = (
            f"{METHOD_NAMES[row['method']]} {signed(row[gain], 'z.0%')} for "
            f"{signed(row['cost'], 'z.1%')}"
            for row in rows[rows["k"] == 1].to_dict("records")
        )
        captions[checkpoint] = (
            f"At {names[checkpoint]} tokens, bias removed by the first step, and for what rise in "
            f"perplexity: {'; '.join(firsts)}."
        )
    x_axis = style.axis("Rise in perplexity (less is better)", table["cost"], tickformat=".2~%")
    title = f"{wording.measure(measure)} removed (more is better)"
    y_axis = style.axis(title, table[gain], tickformat=".1~%")
    return style.animation(traces, style.layout(x_axis, y_axis), frames, captions)


def _trace(method: str) -> Spec:
    colour, symbol = _LOOKS[method]
    return {
        "name": METHOD_NAMES[method],
        "mode": "lines+markers",
        "line": {"color": colour, "width": 1},
        "marker": {"size": 9, "symbol": symbol},
        "hovertemplate": "k = %{pointNumber}: %{y:.1%} removed, perplexity %{x:+.2%}",
    }


def _intervals(rows: pd.DataFrame, gain: str) -> Spec:
    """A cross through each point."""
    cost, removed = numbers(rows["cost"]), numbers(rows[gain])
    across = (numbers(rows[f"perplexity_ratio_{end}"] - 1) for end in ("low", "high"))
    upright = (numbers(rows[f"{gain}_{end}"]) for end in ("low", "high"))
    return {
        "x": style.segments(*across) + style.segments(cost, cost),
        "y": style.segments(removed, removed) + style.segments(*upright),
    }
