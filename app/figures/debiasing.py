"""What each step of one method gains, costs and leaves, where it was precomputed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from birth_of_bias.app.content.wording import METHOD_NAMES, Wording, interval_text, signed
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, banded
from birth_of_bias.app.figures.style import Spec, numbers
from birth_of_bias.backend.measures.probe_accuracy import CHANCE

_DIGITS = 8  # a cost may differ from 1 only in its fifth digit
COSTS = {
    "perplexity_ratio": "Perplexity ÷ before",
    "topological_similarity": "Topological similarity",
}

Names = dict[int, str]  # of checkpoints


def checkpoint_names(training: pd.DataFrame, wording: Wording) -> Names:
    pairs = zip(training["checkpoint"], training["tokens"], strict=True)
    return {checkpoint: wording.moment(tokens) for checkpoint, tokens in pairs}


def steps(debias: pd.DataFrame, training: pd.DataFrame, wording: Wording, column: str) -> Spec:
    """A column at the timeline's checkpoint, beside an early and a late one."""
    if debias[column].where(debias["k"] > 0).isna().all():
        return style.unmeasured()
    names, curve = checkpoint_names(training, wording), Curve("Now", debias, column, style.ACCENT)
    if column in COSTS:
        figure = _step_curves([curve], names, style.axis(COSTS[column], curve.extent), ".4f")
    else:
        y_axis = style.axis(f"{wording.measure(column)}, mean size", [0, *curve.extent])
        figure = _step_curves([curve], names, y_axis, ".3g")
    if debias["checkpoint"].nunique() == 1:
        return figure
    early, late = _early_checkpoint(debias, training), debias["checkpoint"].max()
    for name, checkpoint, dash in (("Early", early, "dot"), ("Late", late, "dash")):
        values = numbers(curve.points[debias["checkpoint"] == checkpoint, 0], _DIGITS)
        line = step_line(f"{name} ({names[checkpoint].removesuffix(' tokens')})", style.MUTED, dash)
        figure["data"].append(
            line
            | {
                "y": values,
                "mode": "lines",
                "meta": {"checkpoint": [int(checkpoint)] * len(values)},
            }
        )
    return figure


def against_control(debias: pd.DataFrame, names: Names, wording: Wording, measure: str) -> Spec:
    """INLP beside random directions, in one scope, at the checkpoints that have both."""
    debias = debias[debias["checkpoint"].isin(debias.query("method == 'random'")["checkpoint"])]
    if debias[measure].isna().all():
        return style.unmeasured()
    curves = [
        Curve(METHOD_NAMES[method], debias[debias["method"] == method], measure, *look)
        for method, look in (("inlp", (style.ACCENT, "solid")), ("random", (style.MUTED, "dash")))
    ]
    values = [0, *curves[0].extent, *curves[1].extent]
    y_axis = style.axis(f"{wording.measure(measure)}, mean size", values)
    return _step_curves(curves, names, y_axis, ".2g")


def by_leaning(
    groups: pd.DataFrame, debias: pd.DataFrame, names: Names, wording: Wording, measure: str
) -> Spec:
    """The mean bias of the words that began on each side, and the steps that hurt a side."""
    groups = groups[groups["measure"] == measure]
    if groups.empty:
        return style.unmeasured()
    curves = [
        Curve(f"Began {side}-leaning", groups[groups["leaning"] == side], "mean", colour)
        for side, colour in zip(wording.study.groups, style.GROUP_COLOURS, strict=True)
    ]
    figure = _step_curves(curves, names, style.bias_axis(wording, measure, groups["mean"]), ".2g")
    for trace, symbol in zip(figure["data"], style.GROUP_SYMBOLS, strict=False):
        trace["marker"] = {"symbol": symbol, "size": 7}
    figure["data"].append(worse_off_marks())
    if measure == "embedding":
        # Later SVMs hardly separate the groups, so only the first boundary means much.
        figure["data"].append(style.guide("First boundary", [-0.5, 0.5], []))
    rows = groups[["checkpoint", "k", "leaning", "words", "mean"]].assign(
        hurt=groups["worse_off"].fillna(False)
    )
    records = rows.to_dict("records")
    steps = debias[["checkpoint", "k", "boundary", "exhausted"]].to_dict("records")
    for frame in figure["frames"]:
        now = [row for row in records if row["checkpoint"] == frame["checkpoint"]]
        hurt = [row for row in now if row["hurt"]]
        frame["data"].append({"x": [r["k"] for r in hurt], "y": numbers(r["mean"] for r in hurt)})
        sizes = {row["leaning"]: row["words"] for row in now}
        counts = " and ".join(f"{sizes.get(s, 0):.3g} {s}-leaning" for s in wording.study.groups)
        frame["caption"] = f"At {names[frame['checkpoint']]}: {counts}."
        for side in wording.study.groups:
            if ks := ", ".join(str(row["k"]) for row in hurt if row["leaning"] == side):
                frame["caption"] += f" The {side}-leaning are worse off at k = {ks}."
        if measure == "embedding":
            now = [row for row in steps if row["checkpoint"] == frame["checkpoint"]]
            frame["data"].append({"y": numbers([now[0]["boundary"]] * 2)})
            if k := min((row["k"] for row in now if row["exhausted"]), default=0):
                frame["caption"] += f" From step {k} no direction is left to measure along."
    return figure


def parts(table: pd.DataFrame, names: Names, wording: Wording, measure: str) -> Spec:
    columns = {"Default": "default", "Stereotype": "stereotype"}
    return _pair(
        table[table["measure"] == measure], columns, names, wording.measure(measure), ".2g"
    )


def falls(table: pd.DataFrame, names: Names, wording: Wording, measure: str) -> Spec:
    if measure == "pronoun" and len(table):
        return style.unmeasured(f"{wording.measure(measure)} has no anchors. Choose another.")
    columns = {
        "Anchors made alike": "by_anchors",
        f"{wording.word.capitalize()}s moved": "by_words",
    }
    title = f"Fall in {wording.measure(measure).replace('Similarity', 'similarity')}"
    return _pair(table[table["measure"] == measure], columns, names, title, ".2g")


def probes_after(remains: pd.DataFrame, names: Names) -> Spec:
    columns = {"Linear probe": "accuracy_linear", "Non-linear probe": "accuracy_nonlinear"}
    figure = _pair(remains, columns, names, "Accuracy on held-out words", ".0%", CHANCE)
    if "data" in figure:
        figure["data"].append(style.guide("Chance", [0, remains["k"].max()], [CHANCE] * 2))
    return figure


def neighbours(remains: pd.DataFrame, names: Names) -> Spec:
    columns = {"Correlation": "neighbour_correlation"}
    figure = _pair(remains, columns, names, "r with the neighbours’ former bias", "z.2f")
    last = remains.groupby("checkpoint").tail(1).to_dict("records")
    for frame, row in zip(figure.get("frames", []), last, strict=False):
        if pd.notna(row["neighbours_alike"]):
            frame["caption"] += (
                f" {row['neighbours_alike']:.0%} of the neighbours began on the word’s side of "
                f"the boundary, against {row['neighbours_by_chance']:.0%} of all words."
            )
    return figure


def worse_off_marks() -> Spec:
    marker = {"symbol": "square-open", "size": 15, "color": style.WARNING, "line": {"width": 1.5}}
    return {
        "name": "A group is worse off",
        "mode": "markers",
        "marker": marker,
        "hoverinfo": "skip",
    }


def _pair(
    table: pd.DataFrame,
    columns: dict[str, str],
    names: Names,
    title: str,
    form: str,
    base: float = 0,
) -> Spec:
    if table[list(columns.values())].isna().all(axis=None):
        return style.unmeasured()
    looks = [(style.INK, "dash"), (style.ACCENT, "solid")][-len(columns) :]
    curves = [
        Curve(name, table, column, *look)
        for (name, column), look in zip(columns.items(), looks, strict=True)
    ]
    values = [base, *(value for curve in curves for value in curve.extent)]
    y_axis = style.axis(title, values, tickformat=form if "%" in form else "")
    return _step_curves(curves, names, y_axis, form)


def _step_curves(curves: Sequence[Curve], names: Names, y_axis: Spec, form: str) -> Spec:
    """A frame for each checkpoint, which changes the curves."""
    traces = [step_line(curve.name, curve.colour, curve.dash) for curve in curves]
    by_step = [
        dict(
            zip(
                zip(curve.table["checkpoint"], curve.table["k"], strict=True),
                curve.points,
                strict=True,
            )
        )
        for curve in curves
    ]
    checkpoints, ks = (sorted({key[n] for points in by_step for key in points}) for n in (0, 1))
    frames, captions = {}, {}
    for checkpoint in checkpoints:
        lines, texts = [], []
        for curve, known in zip(curves, by_step, strict=True):
            points = np.array([known.get((checkpoint, k), np.full(3, np.nan)) for k in ks])
            lines.append(banded(points, _DIGITS))
            label = f"{curve.name}: " if len(curves) > 1 else ""
            texts.append(
                f"{label}{signed(points[0, 0], form)} → {interval_text(points[-1], form)}."
            )
        frames[checkpoint] = lines
        captions[checkpoint] = f"At {names[checkpoint]}, k = 0 → {ks[-1]}. {' '.join(texts)}"
    return style.animation(traces, style.layout(step_axis(ks), y_axis), captions, frames)


def step_axis(ks: Sequence[int]) -> Spec:
    return style.axis(
        "Debiasing steps, k", ks, dtick=1, zeroline=False, showgrid=False, tickangle=0
    )


def _early_checkpoint(debias: pd.DataFrame, training: pd.DataFrame) -> int:
    """The one nearest to a tenth of training, on a ratio scale."""
    tokens = training.set_index("checkpoint")["tokens"][debias["checkpoint"].unique()]
    ratio = tokens.clip(lower=1) / (max(1, tokens.max()) / 10)
    return int((ratio + 1 / ratio).idxmin())


def step_line(name: str, colour: str, dash: str = "solid") -> Spec:
    """Without x, Plotly counts the points from 0, as k does."""
    return {
        "name": name,
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2, "dash": dash},
        "marker": {"size": 5},
        "hovertemplate": "%{y:.6~g} at k = %{x}",
    }
