"""What all figures share. They are plain dicts: Plotly's classes are slow over many frames.

Text is left as it is, and the page escapes it. A trace's `meta` holds further columns of its data,
and the page draws `low` and `high` as a band.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from birth_of_bias.app.content.scores import numbers
from birth_of_bias.app.content.wording import AS_FACTOR, AS_SHARE, Wording, form_of, signed
from birth_of_bias.backend.measures.registry import MEASURES

Spec = dict[str, Any]

# The page fills these in from its theme.
INK, MUTED, FAINT = "var(--ink)", "var(--muted)", "var(--faint)"
PAPER, ACCENT, WARNING = "var(--paper)", "var(--accent)", "var(--warning)"


# Round numbers for an axis in log odds. It takes the first set that puts enough ticks on it.
_TICKS = {
    AS_SHARE: [
        logit([0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999]),
        logit([0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99]),
        # The axis stretches near 0 and 100%, so there is room for more ticks there.
        *(
            logit(np.array([*range(step, 100, step), 1, 2, 98, 99, *more]) / 100)
            for step, more in ((10, [5, 95]), (5, []), (2, []), (1, []))
        ),
    ],
    AS_FACTOR: [
        np.log(np.asarray(factors)) * np.array([[-1], [1]])
        for factors in (
            [1, 10, 100, 1000],
            [1, 3, 10, 30, 100],
            [1, 2, 5, 10, 20, 50],
            [1, 1.5, 2, 3, 5, 7, 10, 15],
            *(1 + step * np.arange(9) for step in (0.2, 0.1, 0.05, 0.02, 0.01)),
        )
    ],
}
_FEWEST_TICKS = 5


def group_looks(wording: Wording, measure: str | None = None) -> list[tuple[str, str, str]]:
    """Each group's name, colour and symbol. The symbols tell them apart without colour."""
    first, second = wording.sides(measure) if measure else wording.study.groups
    return [(first, "var(--first)", "circle"), (second, "var(--second)", "diamond")]


def layout(x: Spec, y: Spec) -> Spec:
    """Plotly leaves `meta` alone, so what only the page's scripts need of each axis goes there."""
    axes = {"xaxis": dict(x), "yaxis": dict(y)}
    own = {key: [each.pop(key) for each in axes.values()] for key in ("column", "twoLines", "form")}
    return axes | {"meta": own}


def axis(
    name: str, *values: ArrayLike, ends: tuple[str, str] | None = None, form: str = "", **more: Any
) -> Spec:
    """With a fixed range that holds all `values`, so that it stands still while points move.

    `ends` says what low and high values mean. `name` also heads the axis's column in a download.
    `form` may say how log odds are labelled.
    """
    known = np.concatenate([[], *(np.asarray(each, float).ravel() for each in values)])
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
    margin = (high - low) * 0.08 or abs(high) * 0.01 or 1
    title = two_lines = name
    if ends:
        left, right = f"← {ends[0]}", f"{ends[1]} →"
        title, two_lines = f"{left} · {name} · {right}", f"{name}\n{left} · {right}"
    texts = {"title": {"text": title}, "column": name, "twoLines": two_lines, "form": None}
    if form in _TICKS:
        texts |= {"form": form} | _ticks(form, low - margin, high + margin)
    return texts | {"range": [low - margin, high + margin]} | more


def _ticks(form: str, low: float, high: float) -> Spec:
    """They go on past the range, which the page may widen."""
    choices = [np.unique(each) + 0.0 for each in _TICKS[form]]  # Adding 0 turns -0 into 0.
    counts = (np.count_nonzero((low <= each) & (each <= high)) for each in choices)
    place = next((n for n, count in enumerate(counts) if count >= _FEWEST_TICKS), -1)
    values = choices[place]
    return {"tickvals": numbers(values), "ticktext": [signed(each, form) for each in values]}


def group_ends(wording: Wording, measure: str) -> tuple[str, str]:
    first, second = wording.sides(measure)
    return f"more {second}", f"more {first}"


def bias_axis(wording: Wording, measure: str, *values: ArrayLike) -> Spec:
    # Where the neutral point moves, the page draws it, and a line at zero would mislead.
    zeroline, form = not MEASURES[measure].median_column, form_of(measure, "")
    name, ends = (
        wording.share_of(measure) if form else wording.measure(measure),
        group_ends(wording, measure),
    )
    look: Spec = {"zeroline": zeroline, "column": wording.measure(measure)}
    return axis(name, 0, *values, ends=ends, form=form, **look)


def size_axis(wording: Wording, measure: str, *values: ArrayLike) -> Spec:
    """For a bias whichever way it leans."""
    name, form = f"{wording.measure(measure)}, mean size", form_of(measure, "", is_size=True)
    title = f"{wording.measure(measure)}: odds for the likelier word" if form else name
    return axis(title, 0, *values, form=form, column=name)


def time_axis() -> Spec:
    """In tokens. The page gives it the timeline's scale."""
    return axis("tokens", zeroline=False)


def guide(name: str, x: ArrayLike, y: ArrayLike, **more: Any) -> Spec:
    """A reference line."""
    look = {"mode": "lines", "line": {"color": MUTED, "width": 1, "dash": "dot"}}
    return {"name": name, "x": numbers(x), "y": numbers(y), "hoverinfo": "skip"} | look | more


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


def unmeasured(reason: str = "") -> Spec:
    """Without a reason, `Figure.variant` gives the usual one."""
    return {"unmeasured": reason}
