"""What each step of one method gains, costs and leaves, where it was precomputed."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import (
    Wording,
    as_share,
    form_of,
    guessing_text,
    interval_text,
    number_word,
    signed,
    uncapitalised,
)
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import Curve, banded, cells
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.erasure.registry import CONTROL, DEFAULT_ERASER, ERASERS
from birth_of_bias.backend.intervals import with_bounds
from birth_of_bias.backend.measures.registry import MEASURES
from birth_of_bias.backend.tables.probes import CHANCE

_DIGITS = 8  # a cost may differ from 1 only in its fifth digit
_UNKNOWN = [np.nan] * 3  # a value and its interval
COSTS = {
    "perplexity_ratio": "Perplexity ÷ before",
    "topological_similarity": "Topological similarity",
    "agreement": "Agreement",
}


def steps(
    run: DisplayedRun, scope: str, method: str, column: str, early: int | None = None
) -> Spec:
    """A column at the timeline's checkpoint, beside an early and a late one."""
    debias, wording = run.debiasing_rows("debias", scope, method), run.wording
    curve = Curve("Now", debias, column, style.ACCENT)
    if np.isnan(curve.points[debias["k"].to_numpy() > 0, 0]).all():
        return style.unmeasured()
    if column in COSTS:
        form = ".0%" if column == "agreement" else ".4f"
        y_axis = style.axis(COSTS[column], curve.extent, tickformat=form if "%" in form else "")
        figure = _step_curves([curve], wording, y_axis, form)
        for frame in figure["frames"] if column == "perplexity_ratio" else ():
            if ratio := frame["data"][0]["y"][-1]:
                frame["caption"] += f" That is {guessing_text(ratio - 1)}."
    else:
        y_axis = style.size_axis(wording, column, curve.extent)
        figure = _step_curves([curve], wording, y_axis, form_of(column, ".3g", is_size=True))
    checkpoints = debias["checkpoint"].to_numpy()
    tokens = {at: run.manifest.times[at] for at in np.unique(checkpoints).tolist()}
    if len(tokens) == 1:
        return figure
    # The checkpoint that the claim on young models uses, if this method was tried there.
    early, late = early or run.seeds.early_checkpoint, max(tokens)
    if early is None or early not in tokens:
        early = _nearest_to_a_tenth(tokens)
    for name, at, dash in (("Early", early, "dot"), ("Late", late, "dash")):
        y = numbers(curve.points[checkpoints == at, 0], _DIGITS)
        moment = wording.moment_of(at).removesuffix(" tokens")
        line = step_line(f"{name} ({moment})", style.MUTED, dash)
        line |= {"y": y, "mode": "lines", "meta": {"checkpoint": [at] * len(y)}}
        figure["data"].append(line)
    return figure


def gain(run: DisplayedRun, scope: str, method: str, measure: str) -> Spec:
    """Each frame also says in a sentence what the last step gains, costs and leaves."""
    figure, wording = steps(run, scope, method, measure), run.wording
    rows = run.debiasing_rows("debias", scope, method)
    names = "perplexity_ratio", f"{measure}_removed", "pronoun", *with_bounds("pronoun_removed")
    by_step = cells(rows, "checkpoint", *names)  # A checkpoint's last step comes last.
    first = dict(cells(rows[rows["k"] == 0], "checkpoint", "pronoun"))
    last = {at: dict(zip(names, values, strict=True)) for at, *values in by_step}
    count = ERASERS[method].steps
    subject = f"{number_word(count).capitalize()} steps of " if count > 1 else ""
    for frame in figure.get("frames", []):
        row = last[now := frame["checkpoint"]]
        removed, rise = row[f"{measure}_removed"], row["perplexity_ratio"] - 1
        text = f"At {wording.moment_of(now)}, " if wording.has_timeline else ""
        text += f"{uncapitalised(subject) if text else subject}{ERASERS[method].label} "
        text += f"{'lower' if removed >= 0 else 'raise'}{'' if subject else 's'} the "
        text += f"{_in_sentence(wording.measure(measure))} by {abs(removed):.0%}"
        if not np.isnan(rise):
            text += f", while the model becomes {guessing_text(rise)}"
        text += "."
        if not np.isnan(row["pronoun_removed"]):
            text += _evenness(wording, first[now], row)
        if removed > 0 and row["pronoun_removed"] <= 0:
            text += " So a score falls, but that is no cure."
        if np.isnan(removed):
            text = wording.unmeasured
        elif now in run.unlearnt:
            text = (
                f"{wording.no_knowledge} at {wording.moment_of(now)}, so there is nothing to erase."
            )
        elif not MEASURES[measure].is_log_odds:  # whose caption has factors, and not their logs
            frame["caption"] += (
                f" That is {abs(removed):.0%} {'lower' if removed >= 0 else 'higher'}."
            )
        frame["answers"] = {"gain": text}
    return figure


def _evenness(wording: Wording, before: float, after: Mapping[str, float]) -> str:
    """What the eraser does to the choice between the pronouns, from the mean size of its odds."""
    pronouns = f"“{'” and “'.join(wording.study.pronouns)}”"
    shares = f"the likelier one goes from {as_share(before)} to {as_share(after['pronoun'])}"
    if np.isnan(low := after["pronoun_removed_low"]):
        return f" Of {pronouns}, {shares}, untested."
    if after["pronoun_removed_high"] < 0:
        return f" But it picks {pronouns} less evenly: {shares}."
    if low > 0:
        return f" It picks {pronouns} more evenly: {shares}."
    return f" It does not clearly pick {pronouns} any more evenly: {shares}."


def _in_sentence(name: str) -> str:
    return name.lower() if name[1:].islower() else name  # an acronym keeps its case


def against_control(run: DisplayedRun, measure: str, scope: str) -> Spec:
    """The default eraser beside the control, in one scope, at the checkpoints that have both."""
    own, control = (
        run.debiasing_rows("debias", scope, each.name) for each in (DEFAULT_ERASER, CONTROL)
    )
    own = own[own["checkpoint"].isin(control["checkpoint"])]
    if own[measure].isna().all() and control[measure].isna().all():
        return style.unmeasured()
    curves = [
        Curve(DEFAULT_ERASER.label, own, measure, style.ACCENT),
        Curve(CONTROL.label, control, measure, style.MUTED, "dash"),
    ]
    y_axis = style.size_axis(run.wording, measure, *(curve.extent for curve in curves))
    return _step_curves(curves, run.wording, y_axis, form_of(measure, ".2g", is_size=True))


def by_leaning(run: DisplayedRun, scope: str, method: str, measure: str) -> Spec:
    """The mean bias of the words that began on each side, and the steps that hurt a side."""
    wording = run.wording
    groups = where(run.debiasing_rows("debias_groups", scope, method), measure=measure)
    if groups.empty:
        return style.unmeasured()
    looks = style.group_looks(wording, measure)
    curves = [
        Curve(f"Began {side}-leaning", where(groups, leaning=side), "mean", colour)
        for side, colour, _ in looks
    ]
    # Each step's scores are from that step's own typical word, so 0 is neutral on every measure.
    y_axis = style.bias_axis(wording, measure, groups["mean"]) | {"zeroline": True}
    figure = _step_curves(curves, wording, y_axis, form_of(measure, ".2g"))
    for trace, (_, _, symbol) in zip(figure["data"], looks, strict=True):
        trace["marker"] = {"symbol": symbol, "size": 7}
    figure["data"].append(worse_off_marks())
    sizes = {(at, side): n for at, side, n in cells(groups, "checkpoint", "leaning", "words")}
    rows = cells(groups, "checkpoint", "leaning", "k", "mean", "worse_off")
    all_hurt = [row for *row, is_worse_off in rows if is_worse_off is True]
    debias = run.debiasing_rows("debias", scope, method)
    is_lost = debias["exhausted"].eq(True) & debias[measure].isna()
    lost = (
        list(cells(debias[is_lost], "checkpoint", "k"))
        if MEASURES[measure].stage == "embeddings"
        else []
    )
    for frame in figure["frames"]:
        now, sides = frame["checkpoint"], wording.sides(measure)
        hurt = [(side, k, mean) for at, side, k, mean in all_hurt if at == now]
        frame["data"].append({"x": [k for _, k, _ in hurt], "y": numbers([y for _, _, y in hurt])})
        counts = " and ".join(f"{sizes.get((now, side), 0):.0f} {side}-leaning" for side in sides)
        frame["caption"] = f"At {wording.moment_of(now)}: {counts}."
        if now in run.unlearnt:
            frame["caption"] += f" {wording.no_knowledge}, so no step gets a verdict."
        for side in sides:
            if ks := ", ".join(str(k) for leaning, k, _ in hurt if leaning == side):
                frame["caption"] += f" The {side}-leaning are worse off at k = {ks}."
        if steps_lost := [k for at, k in lost if at == now]:
            frame["caption"] += (
                f" From step {min(steps_lost)} no direction is left to measure along."
            )
    return figure


def parts(run: DisplayedRun, scope: str, method: str, measure: str) -> Spec:
    table = where(run.debiasing_rows("debias_parts", scope, method), measure=measure)
    columns = {"Default": "default", "Stereotype": "stereotype"}
    return _pair(
        table,
        columns,
        run.wording,
        run.wording.measure(measure),
        form_of(measure, ".2g", is_size=True),
    )


def falls(run: DisplayedRun, scope: str, method: str, measure: str) -> Spec:
    table, name = run.debiasing_rows("debias_falls", scope, method), run.wording.measure(measure)
    if len(table) and not MEASURES[measure].has_anchors:
        return style.unmeasured(f"{name} has no anchors. Choose another.")
    moved = f"{run.wording.word.capitalize()}s moved"
    columns = {"Anchors made alike": "by_anchors", moved: "by_words"}
    title = f"Fall in {_in_sentence(name)}"
    return _pair(where(table, measure=measure), columns, run.wording, title)


def probes_after(run: DisplayedRun, scope: str, method: str) -> Spec:
    remains = run.debiasing_rows("debias_remains", scope, method)
    columns = {"Linear probe": "accuracy_linear", "Non-linear probe": "accuracy_nonlinear"}
    figure = _pair(remains, columns, run.wording, "Accuracy on held-out words", ".0%", CHANCE)
    if "data" in figure:
        figure["data"].append(style.guide("Chance", [0, remains["k"].max()], [CHANCE] * 2))
    return figure


def neighbours(run: DisplayedRun, scope: str, method: str) -> Spec:
    remains = run.debiasing_rows("debias_remains", scope, method)
    columns = {"Correlation": "neighbour_correlation"}
    return _pair(remains, columns, run.wording, "r with the neighbours’ former bias", "z.2f")


def worse_off_marks() -> Spec:
    marker = {"symbol": "square-open", "size": 15, "color": style.WARNING, "line": {"width": 1.5}}
    look = {"mode": "markers", "marker": marker, "hoverinfo": "skip"}
    return {"name": "A group is worse off", "uid": "worse-off"} | look


def _pair(
    table: pd.DataFrame,
    columns: dict[str, str],
    wording: Wording,
    title: str,
    form: str = ".2g",
    base: float = 0,
) -> Spec:
    """One or two columns by step, on an axis that also holds `base`."""
    looks = [(style.INK, "dash"), (style.ACCENT, "solid")][-len(columns) :]
    curves = [
        Curve(name, table, column, *look)
        for (name, column), look in zip(columns.items(), looks, strict=True)
    ]
    if all(np.isnan(curve.points[:, 0]).all() for curve in curves):
        return style.unmeasured()
    tickformat = form if "%" in form else ""
    y_axis = style.axis(
        title, base, *(curve.extent for curve in curves), form=form, tickformat=tickformat
    )
    return _step_curves(curves, wording, y_axis, form)


def _step_curves(curves: Sequence[Curve], wording: Wording, y_axis: Spec, form: str) -> Spec:
    """A frame for each checkpoint, which changes the curves."""
    traces = [step_line(curve.name, curve.colour, curve.dash) for curve in curves]
    by_step = [
        dict(zip(cells(curve.table, "checkpoint", "k"), curve.points.tolist(), strict=True))
        for curve in curves
    ]
    checkpoints = sorted({at for points in by_step for at, _ in points})
    ks = range(1 + max(k for points in by_step for _, k in points))  # A table may skip some.
    frames: dict[int, list[Spec]] = {checkpoint: [] for checkpoint in checkpoints}
    captions = {at: f"At {wording.moment_of(at)}, k = 0 → {ks[-1]}." for at in checkpoints}
    for (curve, known), at in product(zip(curves, by_step, strict=True), checkpoints):
        points = [known.get((at, k), _UNKNOWN) for k in ks]
        frames[at].append(banded(np.array(points), _DIGITS))
        label = f"{curve.name}: " if len(curves) > 1 else ""
        end = interval_text(points[-1], form, curve.span)
        captions[at] += f" {label}{signed(points[0][0], form)} → {end}."
    return style.animation(traces, style.layout(step_axis(ks), y_axis), captions, frames)


def step_axis(ks: Sequence[int]) -> Spec:
    look: Spec = {"dtick": 1, "zeroline": False, "showgrid": False, "tickangle": 0}
    return style.axis("Debiasing steps, k", ks, **look)


def _nearest_to_a_tenth(tokens: dict[int, float]) -> int:
    """The checkpoint nearest to a tenth of training, on a ratio scale."""
    tenth = max(1, *tokens.values()) / 10
    ratios = {checkpoint: max(1, time) / tenth for checkpoint, time in tokens.items()}
    return min(ratios, key=lambda checkpoint: ratios[checkpoint] + 1 / ratios[checkpoint])


def step_line(name: str, colour: str, dash: str = "solid") -> Spec:
    """Without x, Plotly counts the points from 0, as k does."""
    return {
        "name": name,
        "mode": "lines+markers",
        "connectgaps": True,  # A Transformer reads sentences after only some steps.
        "line": {"color": colour, "width": 2, "dash": dash},
        "marker": {"size": 5},
        "hovertemplate": "%{y:.6~g} at k = %{x}",
    }
