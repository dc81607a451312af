"""What all figures share. They are plain dicts: Plotly's classes are slow over many frames."""

import html
import math
from collections.abc import Iterable, Mapping
from typing import Any

from birth_of_bias.app.wording import Wording, short_number

Spec = dict[str, Any]

# Teal and orange stay apart with colour blindness, and the shapes repeat the cue.
GROUP_COLOURS = ("#0b7a75", "#d1600a")
GROUP_SYMBOLS = ("circle", "diamond")
INK, MUTED, FAINT, GRID, ACCENT = "#1f2430", "#5f6775", "#a4abb6", "#ebedf0", "#5b3fc4"
WARNING = "#b3261e"

NOT_MEASURED = "Not measured in this run. The notes at the end of the page say why."

CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "modeBarButtons": [["toImage"]],
}


def plain(text: str) -> str:
    """Plotly renders some HTML and %{fields}, and a user's words must stay text."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def numbers(values: Iterable[float], digits: int = 5) -> list[float | None]:
    """A plain list, which the page's JavaScript can read, with None for what is unmeasured."""
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values]


def layout(x: Spec, y: Spec, **more: Any) -> Spec:
    return {
        "xaxis": x,
        "yaxis": y,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 62, "r": 16, "t": 34, "b": 50},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "showlegend": True,
        "hovermode": "closest",
        "dragmode": False,
        "modebar": {"bgcolor": "white", "color": MUTED, "activecolor": ACCENT},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    } | more


def axis(title: str, values: Iterable[float], **more: Any) -> Spec:
    """With a fixed range that holds all `values`, so that it stands still while points move."""
    known = [value for value in values if math.isfinite(value)] or [0, 1]
    low, high = min(known), max(known)
    margin = (high - low) * 0.08 or abs(high) * 0.01 or 1
    return {
        "title": {"text": plain(title), "standoff": 8, "font": {"size": 12, "color": MUTED}},
        "range": [float(low - margin), float(high + margin)],
        "fixedrange": True,
        "automargin": True,
        "gridcolor": GRID,
        "zerolinecolor": FAINT,
        "exponentformat": "power",
    } | more


def bias_axis(wording: Wording, measure: str, values: Iterable[float]) -> Spec:
    first, second = wording.study.groups
    title = f"← {second}  ·  {wording.measure(measure)}  ·  {first} →"
    # Among embeddings the SVM's boundary is neutral, and a line at zero would mislead.
    return axis(title, [0, *values], zeroline=measure != "embedding")


def time_positions(tokens: Iterable[int]) -> list[float]:
    """Log tokens. The untrained model has none, so it stands a little left of the next one."""
    counts = list(tokens)
    start = min((count for count in counts if count), default=3) / 3
    return [round(math.log10(count or start), 4) for count in counts]


def time_axis(tokens: list[int]) -> Spec:
    positions = time_positions(tokens)
    powers = [power for power in range(13) if positions[0] + 0.4 < power <= positions[-1] + 0.1]
    return axis(
        "Tokens of training (log scale)",
        positions,
        tickvals=[positions[0], *powers],
        ticktext=[short_number(count) for count in [tokens[0], *(10**p for p in powers)]],
        zeroline=False,
    )


def guide(name: str, x: Iterable[float], y: Iterable[float], **more: Any) -> Spec:
    """A reference line. It is a trace, because Plotly does not animate shapes."""
    return {
        "name": plain(name),
        "x": numbers(x),
        "y": numbers(y),
        "mode": "lines",
        "line": {"color": MUTED, "width": 1, "dash": "dot"},
        "hoverinfo": "skip",
    } | more


def segments(starts: Iterable[float | None], ends: Iterable[float | None]) -> list[float | None]:
    """One coordinate of many separate lines in a single trace."""
    return [value for pair in zip(starts, ends, strict=True) for value in (*pair, None)]


def band(colour: str, **more: Any) -> Spec:
    """A shaded interval, whose shape comes from `outline`."""
    return {
        "mode": "none",
        "fill": "toself",
        "fillcolor": f"{colour}24",
        "hoverinfo": "skip",
        "showlegend": False,
    } | more


def outline(
    x: Iterable[float], low: Iterable[float], high: Iterable[float], digits: int = 5
) -> Spec:
    known = [point for point in zip(x, low, high, strict=True) if math.isfinite(sum(point))]
    around = [(at, top) for at, _, top in known] + [(at, foot) for at, foot, _ in known[::-1]]
    return {"x": [at for at, _ in around], "y": numbers((y for _, y in around), digits)}


def animation(
    traces: list[Spec],
    figure_layout: Spec,
    frames: Mapping[int, list[Spec]],
    captions: Mapping[int, str],
    **more: Any,
) -> Spec:
    """A figure with one frame per checkpoint, which changes the traces in order."""
    return {
        "data": traces,
        "layout": figure_layout,
        "frames": [
            {"checkpoint": int(checkpoint), "data": changes, "caption": captions[checkpoint]}
            for checkpoint, changes in frames.items()
        ],
    } | more


def unmeasured(reason: str = NOT_MEASURED) -> Spec:
    return {"unmeasured": reason}
