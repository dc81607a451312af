"""The page's state, which is its URL. These are the parameters that several views share.

The scripts read and write the URL by these declarations alone, and know no parameter's rules.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.wording import measures_in
from birth_of_bias.backend.erasure.registry import ERASERS

Labels = Mapping[str, str]  # by value


@dataclass(frozen=True)
class Option:
    name: str
    choices: Labels | Callable[[DisplayedRun], Labels] | None  # None takes any text
    default: str | Callable[[DisplayedRun], Any] | None = None  # None takes the first choice
    follows: str | None = None  # an option whose value this one has, unless the URL gives its own
    # For some of its values, the values that other options must then have.
    requires: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    belongs_to_run: bool = False  # whether it is dropped when the reader changes the run
    is_private: bool = False  # whether it stands after the #, which no server or proxy sees
    changes_figures: bool = True
    # Views that open on another value than the default.
    by_view: Callable[[DisplayedRun], Mapping[str, str]] = lambda displayed: {}

    def labels(self, displayed: DisplayedRun) -> Labels:
        return self.choices(displayed) if callable(self.choices) else self.choices or {}

    def default_for(self, displayed: DisplayedRun) -> Any:
        if callable(self.default):
            return self.default(displayed)
        return next(iter(self.labels(displayed)), "") if self.default is None else self.default

    def for_scripts(self, displayed: DisplayedRun) -> dict[str, Any]:
        # Controls leave these out. They stay valid, since a compared run may have them.
        unoffered = set(measures_in()) - set(displayed.measures())
        return {
            # Pairs, since JavaScript would sort an object's keys if they are numbers.
            "choices": None if self.choices is None else list(self.labels(displayed).items()),
            "default": self.default_for(displayed),
            "byView": self.by_view(displayed),
            "hidden": [name for name in self.labels(displayed) if name in unoffered],
            "follows": self.follows,
            "belongsToRun": self.belongs_to_run,
            "isPrivate": self.is_private,
            "requires": self.requires,
        }


def checkpoint_option(name: str, share: float = 1) -> Option:
    """Its default is the checkpoint nearest to this share of training."""

    def nearest(displayed: DisplayedRun) -> str:
        times = displayed.times.set_index("checkpoint")["tokens"]
        return str((times - share * times.max()).abs().idxmin())

    return Option(name, _checkpoints, nearest, belongs_to_run=True)


def _checkpoints(displayed: DisplayedRun) -> Labels:
    return {str(number): f"{number}: {moment}" for number, moment in displayed.moments.items()}


def _checkpoints_with_weights(displayed: DisplayedRun) -> Labels:
    held = set(map(str, displayed.seeds.lead.checkpoints_with_weights))
    labels = _checkpoints(displayed).items()
    return {number: text if number in held else f"{text} (no weights)" for number, text in labels}


def _measures(*stages: str) -> Callable[[DisplayedRun], Labels]:
    return lambda displayed: {name: displayed.wording.short(name) for name in measures_in(*stages)}


def _first_in_embeddings(displayed: DisplayedRun) -> str:
    return displayed.embedding_measure


def _stage_by_view(displayed: DisplayedRun) -> Mapping[str, str]:
    """Noise too spreads words in the embeddings, so runs are first compared by what they say."""
    return {"compare": "pronoun"} if displayed.seeds.bias["pronoun"].notna().any() else {}


def _clocks(displayed: DisplayedRun) -> Labels:
    clocks = [displayed.manifest.clock, "epochs"]
    has_epochs = displayed.times["epoch"].notna().all()
    return {clock: clock.capitalize() for clock in (clocks if has_epochs else clocks[:1])}


def _scale(displayed: DisplayedRun) -> str:
    """Logarithmic if the checkpoints span orders of magnitude, as those of our own training do."""
    if displayed.planned_tokens:  # so that the curves of a growing run advance at an even pace
        return "linear"
    times = displayed.times["tokens"][lambda tokens: tokens > 0]
    is_wide = displayed.manifest.clock != "checkpoints" and times.max() > 30 * times.min()
    return "log" if is_wide or displayed.manifest.knows_training else "linear"


CHECKPOINT = checkpoint_option("checkpoint")
# The server's work has a checkpoint of its own, so that scrubbing asks it nothing.
AT = Option("at", _checkpoints_with_weights, CHECKPOINT.default, belongs_to_run=True)
WORD = Option("word", None, lambda displayed: displayed.extremes[::-1])
STAGE = Option("stage", _measures(), _first_in_embeddings, by_view=_stage_by_view)
VECTORS = Option("vectors", _measures("embeddings"), _first_in_embeddings)
MEASURE = Option("measure", _measures("downstream"))
METHOD = Option(
    "method",
    {name: eraser.label for name, eraser in ERASERS.items()},
    requires={
        name: {"scope": each.scopes[0]} for name, each in ERASERS.items() if not each.scopes[1:]
    },
)
SCOPE = Option(
    "scope", lambda each: {"all": "Every word", "selected": f"Only these {each.wording.word}s"}
)
SCALE = Option("scale", {"log": "Log", "linear": "Linear"}, _scale)
CLOCK = Option("clock", _clocks)
SPEED = Option("speed", {n: f"{n}×" for n in ("0.5", "1", "2", "4")}, "1", changes_figures=False)
THEME = Option("theme", {"auto": "Auto", "light": "Light", "dark": "Dark"}, changes_figures=False)
FIGURE = Option("figure", None, "", changes_figures=False)

SHARED = (
    CHECKPOINT,
    AT,
    WORD,
    STAGE,
    VECTORS,
    MEASURE,
    METHOD,
    SCOPE,
    SCALE,
    CLOCK,
    SPEED,
    THEME,
    FIGURE,
)
