"""The two kinds of figure that follow every checkpoint: curves with a cursor, and moving words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.style import Spec, numbers, plain
from birth_of_bias.app.wording import interval_text, short_number
from birth_of_bias.backend.intervals import with_bounds
from birth_of_bias.backend.model import Floats


@dataclass(frozen=True)
class Curve:
    """A column of a table, with its interval as a band if the table has one."""

    name: str
    table: pd.DataFrame
    column: str
    colour: str
    dash: str = "solid"
    has_band: bool = True

    @cached_property
    def points(self) -> Floats:
        """(rows, 3): value, low and high. Arrays, as hundreds of figures are built at start."""
        return np.column_stack(
            [self.table[name].to_numpy(float) for name in with_bounds(self.column)]
        )

    @property
    def extent(self) -> list[float]:
        return list(self.points[:, : 3 if self.has_band else 1].ravel())


@dataclass(frozen=True)
class WordGroup:
    name: str
    words: Sequence[str]
    marker: Spec


def training_curves(
    curves: Sequence[Curve], y_axis: Spec, captions: Mapping[int, str], under: Sequence[Spec] = ()
) -> Spec:
    """The first curve's checkpoints are the figure's. `under` is drawn behind the curves."""
    times = curves[0].table
    bands, lines = [], []
    for curve in curves:
        tokens = curve.table["tokens"].tolist()
        positions = style.time_positions(tokens)
        values, low, high = curve.points.T
        if curve.has_band:
            bands.append(style.band(curve.colour) | style.outline(positions, low, high))
        lines.append(
            {
                "name": plain(curve.name),
                "x": positions,
                "y": numbers(values),
                "text": [short_number(count) for count in tokens],
                "mode": "lines" if len(tokens) > 10 else "lines+markers",
                "line": {"color": curve.colour, "width": 2.2, "dash": curve.dash},
                "hovertemplate": "%{y} after %{text} tokens",
            }
        )
    return with_cursor(times, [*under, *bands, *lines], y_axis, captions)


def with_cursor(
    times: pd.DataFrame, traces: Sequence[Spec], y_axis: Spec, captions: Mapping[int, str]
) -> Spec:
    """`times` has each frame's checkpoint and tokens. A click in the figure moves the timeline."""
    tokens = times["tokens"].tolist()
    line = {"color": style.ACCENT, "width": 4}
    cursor = style.guide("Timeline", [], y_axis["range"], showlegend=False, line=line, opacity=0.3)
    places = zip(times["checkpoint"], style.time_positions(tokens), strict=True)
    frames = {checkpoint: [{"x": [x, x]}] for checkpoint, x in places}
    figure_layout = style.layout(style.time_axis(tokens), y_axis)
    return style.animation([cursor, *traces], figure_layout, frames, captions, seeks=True)


def listed_curves(
    curves: Sequence[Curve], title: str, form: str = "z.2f", **axis_options: object
) -> Spec:
    """Curves on an axis that holds them all, with their values as the caption."""
    curves = [curve for curve in curves if curve.table[curve.column].notna().any()]
    if not curves:
        return style.unmeasured()
    captions = dict.fromkeys(curves[0].table["checkpoint"], "")
    for curve in curves:
        for checkpoint, point in zip(curve.table["checkpoint"], curve.points, strict=True):
            if checkpoint in captions:
                captions[checkpoint] += f"{curve.name}: {interval_text(point, form)}. "
    values = [value for curve in curves for value in curve.extent]
    return training_curves(curves, style.axis(title, values, **axis_options), captions)


def moving_words(
    table: pd.DataFrame,
    x: str,
    y: str,
    groups: Sequence[WordGroup],
    figure_layout: Spec,
    captions: Mapping[int, str],
    followed: Sequence[str] = (),
) -> Spec:
    """The page places the labels, and draws the trails of `followed` and clicked words."""
    groups = [group for group in groups if group.words]
    # Hiding a group would leave its trails behind.
    figure_layout["legend"] |= {"itemclick": False, "itemdoubleclick": False}
    traces = [
        {
            "name": plain(group.name),
            "ids": list(group.words),
            "hovertext": [plain(word) for word in group.words],
            "text": " ",
            "mode": "markers+text",
            "marker": {"size": 8} | group.marker,
            "textfont": {"size": 11, "color": group.marker["color"]},
            "hovertemplate": "<b>%{hovertext}</b><br>x = %{x:.3~g}, y = %{y:.3~g}<extra></extra>",
        }
        for group in groups
    ]
    xs, ys = (table.pivot(index="checkpoint", columns="word", values=name) for name in (x, y))
    frames: dict[int, list[Spec]] = {checkpoint: [] for checkpoint in xs.index}
    for group in groups:
        words = list(group.words)
        for frame, x_row, y_row in zip(
            frames.values(), xs[words].to_numpy(), ys[words].to_numpy(), strict=True
        ):
            frame.append({"x": numbers(x_row), "y": numbers(y_row)})
    return style.animation(traces, figure_layout, frames, captions, followed=list(followed))
