"""The probes' accuracy and its controls, the axes' signals, and the words between boundaries."""

import numpy as np
import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import interval_text
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.shapes import (
    Curve,
    WordGroup,
    listed_curves,
    moving_words,
    training_curves,
)
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.tables.probes import CHANCE

_NO_PROBES = "The probes cannot be measured: the model knows too few of the study’s word pairs."
_FOLLOWED_PAIRS = 2
# Standard deviations between the groups. Scales reach at least this far, so that noise stays pale.
_CLEAR_SIGNAL = 1.5
_ACCURACY = "Accuracy on unseen words"


def accuracy(run: DisplayedRun) -> Spec:
    probes = run.seeds.probes.dropna(subset="accuracy_unit")
    if probes.empty:
        return style.unmeasured(_NO_PROBES)
    curves = [
        Curve("All axes", probes, "accuracy_all", style.INK, has_band=False),
        Curve(f"The {run.wording.unit} alone", probes, "accuracy_unit", style.ACCENT),
        Curve("The rest", probes, "accuracy_rest", style.MUTED, "dash"),
    ]
    captions = {}
    for n, row in enumerate(probes.to_dict("records")):
        every, unit, rest = (interval_text(curve.points[n], ".0%", curve.span) for curve in curves)
        best = f"Axis {row['unit']} is the best one here. " if "unit" in row else ""
        captions[row["checkpoint"]] = (
            f"{best}The unit alone gets {unit} of the words right, the rest together {rest}, and "
            f"all axes {every}."
        )
    y_axis = style.axis(_ACCURACY, CHANCE, 1, curves[1].extent, curves[2].extent, tickformat=".0%")
    across = [0, run.planned_tokens or probes["tokens"].max()]
    chance = style.guide("Chance", across, [CHANCE] * 2, legendrank=2000)
    return training_curves(curves, y_axis, captions, [chance]) | {"phases": True}


def controls(run: DisplayedRun) -> Spec:
    probes = run.seeds.probes
    curves = [
        Curve("The unit", probes, "accuracy_unit", style.ACCENT, has_band=False),
        Curve("Second-best axis", probes, "accuracy_second", style.INK, has_band=False),
        Curve("Best rotated axis", probes, "accuracy_rotated", style.INK, "dot", has_band=False),
        Curve("Shuffled labels", probes, "accuracy_shuffled", style.FAINT, span="range of luck"),
    ]
    return listed_curves(curves, _ACCURACY, ".0%", tickformat=".0%")


def by_group(run: DisplayedRun) -> Spec:
    probes, looks = run.seeds.probes, style.group_looks(run.wording)
    curves = [
        Curve(f"{group.capitalize()} words", probes, f"accuracy_unit_{group}_words", colour, dash)
        for (group, colour, _), dash in zip(looks, ("solid", "dash"), strict=True)
    ]
    return listed_curves(curves, "The unit’s accuracy", ".0%", tickformat=".0%")


def asymmetry(run: DisplayedRun) -> Spec:
    curve = Curve("Asymmetry", run.seeds.probes, "unit_asymmetry", style.ACCENT)
    return listed_curves([curve], run.wording.asymmetry, "#.2g")


def axes(run: DisplayedRun) -> Spec:
    """Of one seed only, since an axis's number means something else in each seed."""
    signals, phases = run.seeds.lead.axes, run.seeds.lead.phases
    if signals.empty:
        return style.unmeasured()
    times = signals[["checkpoint", "tokens"]].drop_duplicates()
    sizes = signals.pivot(index="axis", columns="checkpoint", values="signal").abs()
    heat = {
        "type": "heatmap",
        "x": times["tokens"].tolist(),
        "z": [numbers(row, 2) for row in sizes.to_numpy()],
        "zmin": 0,
        "zmax": max(_CLEAR_SIGNAL, float(sizes.to_numpy().max())),
        "colorscale": [
            [0, style.PAPER],
            [0.45, "var(--tint)"],
            [0.75, style.ACCENT],
            [1, style.INK],
        ],
        "colorbar": {
            "thickness": 10,
            "outlinewidth": 0,
            "title": {"text": "Signal", "side": "right"},
        },
        "hovertemplate": "Axis %{y}: %{z}<extra></extra>",
    }
    captions: dict[int, str] = {}
    for checkpoint, column in zip(sizes.columns, sizes.to_numpy().T, strict=True):
        best, second = np.argsort(-column, kind="stable")[:2].tolist()
        captions[int(checkpoint)] = (
            f"The groups lie {column[best]:.2f} standard deviations apart on axis {best}, and "
            f"{column[second]:.2f} on the next best, axis {second}."
        )
    if not run.wording.has_timeline:
        return _axes_at_once(sizes.iloc[:, 0], captions)
    y_axis = style.axis("Axis", range=[-3, len(sizes) + 2], zeroline=False, showgrid=False)
    figure_layout = style.layout(style.time_axis(), y_axis)
    if "specialisation" in set(phases["phase"]) and not run.is_too_early:
        tail = {"ax": -60, "ay": -40 if best < len(sizes) / 2 else 40, "arrowcolor": style.INK}
        place = {"x": int(times["tokens"].max()), "y": best, "bgcolor": style.PAPER}
        figure_layout["annotations"] = [{"text": f"The unit: axis {best}"} | place | tail]
    return style.animation([heat], figure_layout, captions, time=True)


def _axes_at_once(sizes: pd.Series[float], captions: dict[int, str]) -> Spec:
    dots = {
        "name": "One axis",
        "x": sizes.index.tolist(),
        "y": numbers(sizes, 3),
        "mode": "markers",
        "marker": {"color": style.ACCENT, "size": 5},
        "hovertemplate": "Axis %{x}: %{y}<extra></extra>",
    }
    x_axis = style.axis("Axis", sizes.index, zeroline=False, showgrid=False)
    y_axis = style.axis("Signal", 0, _CLEAR_SIGNAL, sizes)
    return style.animation([dots], style.layout(x_axis, y_axis), captions)


def boundaries(run: DisplayedRun) -> Spec:
    pair_words, wording = run.seeds.lead.pair_words, run.wording
    if pair_words.empty:
        return style.unmeasured(_NO_PROBES)
    first, second = wording.study.groups
    words = pair_words.groupby("group")["word"].unique()
    groups = [
        WordGroup(f"{group.capitalize()} words", list(words[group]), *look)
        for group, *look in style.group_looks(wording)
    ]
    judged = pair_words.assign(right=pair_words["distance_unit"] > 0)
    shares = judged.pivot_table("right", "checkpoint", "group")
    captions = {
        checkpoint: f"The unit alone is right about {seconds:.0%} of the {second} words and "
        f"{firsts:.0%} of the {first} words.{run.lead_note}"
        for checkpoint, firsts, seconds in shares[[first, second]].itertuples()
    }
    look: Spec = {"zerolinecolor": style.INK, "zerolinewidth": 1.2, "showgrid": False}
    x_axis, y_axis = (
        style.axis(f"by the {name}", pair_words[c], ends=("wrong", "right"), column=c, **look)
        for name, c in (("rest", "distance_rest"), (wording.unit, "distance_unit"))
    )
    known = set(pair_words["word"].unique())
    pairs = [wording.study.pronouns, *wording.study.anchors][:_FOLLOWED_PAIRS]
    followed = [word for pair in pairs for word in pair if word in known]
    marks = {"x": "distance_rest", "y": "distance_unit", "followed": followed}
    return moving_words(groups, style.layout(x_axis, y_axis), captions, **marks)
