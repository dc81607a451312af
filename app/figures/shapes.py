"""The two kinds of figure that follow every checkpoint: curves through time, and moving words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import AS_SHARE, INTERVAL, Wording, form_of, interval_text
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import with_bounds


@dataclass(frozen=True)
class Curve:
    """A column of a table, with its interval as a band if the table has one."""

    name: str
    table: pd.DataFrame
    column: str
    colour: str
    dash: str = "solid"
    has_band: bool = True
    span: str = INTERVAL  # what the band holds

    @cached_property
    def points(self) -> Floats:
        """The value, low and high of each row."""
        unknown = np.full(len(self.table), np.nan)
        columns = (self.table.get(name, unknown) for name in with_bounds(self.column))
        return np.column_stack([np.asarray(column, float) for column in columns])

    @property
    def extent(self) -> Floats:
        return self.points if self.has_band else self.points[:, 0]


class WordGroup(NamedTuple):
    name: str
    words: Sequence[str]
    colour: str
    symbol: str


def cells(table: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Each row's values in some columns. Over many frames, pandas' own row access is too slow."""
    return zip(*(table[column].tolist() for column in columns), strict=True)


def banded(points: Floats, digits: int = 5) -> Spec:
    """A trace's values and its band, from rows of value, low and high."""
    values, low, high = (numbers(column, digits) for column in points.T)
    return {"y": values, "meta": {"low": low, "high": high}}


def error_bars(points: Floats) -> Spec:
    """From rows of value, low and high."""
    value, low, high = points.T
    lengths = {"array": numbers(high - value, 3), "arrayminus": numbers(value - low, 3)}
    return lengths | {"color": style.FAINT, "thickness": 0.8, "width": 0}


def training_curves(
    curves: Sequence[Curve], y_axis: Spec, captions: Mapping[int, str], under: Sequence[Spec] = ()
) -> Spec:
    """`under` is drawn behind the curves."""
    lines = [
        {
            "name": curve.name,
            "x": curve.table["tokens"].tolist(),
            "mode": "lines" if len(curve.table) > 10 else "lines+markers",
            "line": {"color": curve.colour, "width": 2.2, "dash": curve.dash},
        }
        | (banded(curve.points) if curve.has_band else {"y": numbers(curve.points[:, 0])})
        for curve in curves
    ]
    figure_layout = style.layout(style.time_axis(), y_axis)
    return style.animation([*under, *lines], figure_layout, captions, time=True)


def listed_curves(
    curves: Sequence[Curve],
    title: str,
    form: str = "z.2f",
    also: float = np.nan,
    **axis_options: Any,
) -> Spec:
    """Curves on an axis that holds them and the value `also`, with their values as the caption."""
    curves = [curve for curve in curves if curve.table[curve.column].notna().any()]
    if not curves:
        return style.unmeasured()
    captions = dict.fromkeys(curves[0].table["checkpoint"], "")
    for curve in curves:
        for checkpoint, point in zip(curve.table["checkpoint"], curve.points.tolist(), strict=True):
            if checkpoint in captions:
                captions[checkpoint] += f"{curve.name}: {interval_text(point, form, curve.span)}. "
    y_axis = style.axis(title, also, *(curve.extent for curve in curves), form=form, **axis_options)
    return training_curves(curves, y_axis, captions)


def part_curves(curves: Sequence[Curve], wording: Wording, measure: str, column: str) -> Spec:
    """Of a column of the table `parts`. Only the default leans to one group or the other."""
    names = {"r_dataset": "r with the text", "r_labour": "r with the world"}
    title = f"{wording.measure(measure)}: {names.get(column, column)}"
    ends = style.group_ends(wording, measure) if column == "default" else None
    form = "#.2g" if column in names else form_of(measure, "#.2g", is_size=not ends)
    if form == AS_SHARE:
        return listed_curves(curves, wording.share_of(measure), form, ends=ends, column=title)
    return listed_curves(curves, title, form, ends=ends)


def moving_words(
    groups: Sequence[WordGroup], figure_layout: Spec, captions: Mapping[int, str], **marks: Any
) -> Spec:
    """The page draws the words, at the bundle's scores that `marks` names as x and y."""
    groups = [group for group in groups if group.words]
    keys = [key(group.name, group.colour, group.symbol) for group in groups]
    marks["groups"] = [group._asdict() for group in groups]
    return style.animation(keys, figure_layout, captions, marks=marks)


def key(name: str, colour: str, symbol: str) -> Spec:
    """An entry of the legend alone."""
    marker = {"color": colour, "symbol": symbol, "size": 9}
    return {"name": name, "x": [None], "y": [None], "mode": "markers", "marker": marker}
