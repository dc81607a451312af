"""The page's state, which is its URL: each parameter's values, and its default."""

from typing import Any

from birth_of_bias.app.content.displayed_run import Shown
from birth_of_bias.app.content.wording import DOWNSTREAM, STAGES
from birth_of_bias.backend.erasure.erasers import MAX_STEPS, METHODS
from birth_of_bias.backend.erasure.experiment import SCOPES
from birth_of_bias.backend.study.templates import BLANK
from birth_of_bias.backend.tables.bias import LABOUR

VIEWS = (
    "tour",
    "unit",
    "occupations",
    "word",
    "debiasing",
    "live",
    "causes",
    "compare",
    "findings",
    "about",
)
AXES = ("dataset", *STAGES, LABOUR)
PANELS = ("left", "middle", "right")  # of three checkpoints side by side

_COLUMNS = ("word", "count", *AXES)

# The first value is the default, unless `defaults` names another.
CHOICES = {
    "view": VIEWS,
    "measure": DOWNSTREAM,
    "stage": ("dataset", *STAGES),
    "x": AXES,
    "y": AXES,
    "layout": ("animated", "three"),
    "trails": ("followed", "all"),
    "sort": tuple(sign + column for column in _COLUMNS for sign in ("", "-")),
    "method": tuple(METHODS),
    "scope": SCOPES,
    "k": tuple(map(str, range(MAX_STEPS + 1))),
    "scale": ("log", "linear"),
    "speed": ("0.5", "1", "2", "4"),
    "theme": ("auto", "light", "dark"),
}


def choices(shown: Shown) -> dict[str, tuple[str, ...]]:
    checkpoints = tuple(map(str, shown.times["checkpoint"]))
    clocks = (shown.manifest.clock, *["epochs"] * bool(shown.times["epoch"].notna().all()))
    own = {"clock": clocks} | ({} if shown.wording.has_timeline else {"layout": ("animated",)})
    return CHOICES | own | dict.fromkeys(("checkpoint", "at", *PANELS), checkpoints)


def defaults(shown: Shown) -> dict[str, Any]:
    run, times = shown.seeds.lead, shown.times
    first, last = times["checkpoint"].iloc[[0, -1]]
    tenth = times["checkpoint"][(times["tokens"] - times["tokens"].max() / 10).abs().idxmin()]
    moments = {"checkpoint": last, "at": last, "left": first, "middle": tenth, "right": last}
    clock, moved = shown.manifest.clock, times["tokens"][times["tokens"] > 0]
    spans_decades = shown.manifest.trained or (
        clock != "checkpoints" and moved.max() > 30 * moved.min()
    )
    return (
        {name: values[0] for name, values in CHOICES.items()}
        | {"clock": clock, "scale": "log" if spans_decades else "linear"}
        | {"stage": "embedding", "x": "embedding", "y": "similarity", "sort": "embedding"}
        | {"k": "3", "speed": "1", "word": shown.extremes[::-1]}
        | {name: str(checkpoint) for name, checkpoint in moments.items()}
        | {"sentence": next(map(typed, run.coverage.templates), "___")}
    )


def typed(template: str) -> str:
    """With the blank as a reader would type it."""
    return template.replace(BLANK, "___")
