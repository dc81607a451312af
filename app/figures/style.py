"""What all figures share. They are plain dicts: Plotly's classes are slow over many frames.

Text is left as it is, and the page escapes it. A trace's `meta` holds further columns of its data,
and the page draws `low` and `high` as a band.
"""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from birth_of_bias.app.content.wording import Wording

Spec = dict[str, Any]

# The page fills these in from its theme. The shapes repeat the cue of the groups' colours.
GROUP_COLOURS = ("var(--first)", "var(--second)")
GROUP_SYMBOLS = ("circle", "diamond")
INK, MUTED, FAINT = "var(--ink)", "var(--muted)", "var(--faint)"
PAPER, ACCENT, WARNING = "var(--paper)", "var(--accent)", "var(--warning)"

NOT_MEASURED = "Not measured in this run. The notes under About say why."

_DIRECTIONS = re.compile(r"^←.*? · | · [^·]*→$")


def numbers(values: Iterable[float], digits: int = 5) -> list[float | None]:
    """A plain list, which the page's JavaScript can read, with None for what is unmeasured."""
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values]


def layout(x: Spec, y: Spec) -> Spec:
    axes = {"xaxis": dict(x), "yaxis": dict(y)}
    return axes | {"meta": [each.pop("column") for each in axes.values()]}


def axis(title: str, values: Iterable[float], **more: Any) -> Spec:
    """With a fixed range that holds all `values`, so that it stands still while points move."""
    known = [value for value in values if math.isfinite(value)] or [0, 1]
    low, high = min(known), max(known)
    margin = (high - low) * 0.08 or abs(high) * 0.01 or 1
    extent = [float(low - margin), float(high + margin)]
    return {"title": {"text": title}, "column": _DIRECTIONS.sub("", title), "range": extent} | more


def bias_axis(wording: Wording, measure: str, values: Iterable[float]) -> Spec:
    title = wording.between_groups(wording.measure(measure))
    # Among embeddings the SVM's boundary is neutral, and a line at zero would mislead.
    return axis(title, [0, *values], zeroline=measure != "embedding")


def time_axis() -> Spec:
    """In tokens. The page gives it the timeline's scale."""
    return axis("tokens", [], zeroline=False)


def guide(name: str, x: Iterable[float], y: Iterable[float], **more: Any) -> Spec:
    """A reference line."""
    return {
        "name": name,
        "x": numbers(x),
        "y": numbers(y),
        "mode": "lines",
        "line": {"color": MUTED, "width": 1, "dash": "dot"},
        "hoverinfo": "skip",
    } | more


def animation(
    traces: list[Spec],
    figure_layout: Spec,
    captions: Mapping[int, str],
    changes: Mapping[int, list[Spec]] | None = None,
    **more: Any,
) -> Spec:
    """A figure with a frame for each caption's checkpoint, which may change the traces in order."""
    frames = [
        {"checkpoint": int(checkpoint), "caption": caption}
        | ({"data": changes[checkpoint]} if changes else {})
        for checkpoint, caption in captions.items()
    ]
    return {"data": traces, "layout": figure_layout, "frames": frames} | more


def unmeasured(reason: str = NOT_MEASURED) -> Spec:
    return {"unmeasured": reason}
