"""The two kinds of figure that follow every checkpoint: curves through time, and moving words."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.app.content.wording import interval_text
from birth_of_bias.app.figures import style
from birth_of_bias.app.figures.style import Spec, numbers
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

    @cached_property
    def points(self) -> Floats:
        """(rows, 3): value, low and high. Arrays, as a run has hundreds of figures."""
        unknown = np.full(len(self.table), np.nan)
        columns = (self.table.get(name, unknown) for name in with_bounds(self.column))
        return np.column_stack([np.asarray(column, float) for column in columns])

    @property
    def extent(self) -> list[float]:
        return list(self.points[:, : 3 if self.has_band else 1].ravel())


@dataclass(frozen=True)
class WordGroup:
    name: str
    words: Sequence[str]
    colour: str
    symbol: str


def banded(points: Floats, digits: int = 5) -> Spec:
    """A trace's values and its band, from rows of value, low and high."""
    values, low, high = (numbers(column, digits) for column in points.T)
    return {"y": values, "meta": {"low": low, "high": high}}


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
    groups: Sequence[WordGroup], figure_layout: Spec, captions: Mapping[int, str], **marks: Any
) -> Spec:
    """The page draws the words, at the bundle's scores that `marks` names as x and y."""
    groups = [group for group in groups if group.words]
    keys = [key(group.name, group.colour, group.symbol) for group in groups]
    marks["groups"] = [asdict(group) for group in groups]
    return style.animation(keys, figure_layout, captions, marks=marks)


def key(name: str, colour: str, symbol: str) -> Spec:
    """An entry of the legend alone."""
    marker = {"color": colour, "symbol": symbol, "size": 9}
    return {"name": name, "x": [None], "y": [None], "mode": "markers", "marker": marker}
