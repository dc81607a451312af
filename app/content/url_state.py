"""The page's state, which is its URL. These are the parameters that several views share.

The scripts read and write the URL by these declarations alone, and know no parameter's rules.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.content.wording import measures_in
from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.store.schema import File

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

    # The choices that controls leave out. They stay valid in a URL.
    hidden: Callable[[DisplayedRun], Iterable[str]] = lambda displayed: ()

    def labels(self, displayed: DisplayedRun) -> Labels:
        return self.choices(displayed) if callable(self.choices) else self.choices or {}

    def default_for(self, displayed: DisplayedRun) -> Any:
        if callable(self.default):
            return self.default(displayed)
        return next(iter(self.labels(displayed)), "") if self.default is None else self.default

    def for_scripts(self, displayed: DisplayedRun) -> dict[str, Any]:
        # A measure that this run lacks stays valid, since a compared run may have it.
        unoffered = set(measures_in()) - set(displayed.measures()) | set(self.hidden(displayed))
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
    run, labels = displayed.seeds.lead, dict(_checkpoints(displayed))
    held = run.checkpoints_with_weights
    for number in displayed.moments:
        if number not in held:
            labels[str(number)] += " (no weights)"
        elif run.is_slimmed(number):
            labels[str(number)] += " (the study’s words only)"
    return labels


def _without_answers(displayed: DisplayedRun) -> list[str]:
    """The checkpoints that have neither weights to debias, nor a stored result of doing so."""
    run = displayed.seeds.lead
    usable = {place.checkpoint for place in run.stored.places(File.DEBIAS)}
    usable |= set(run.checkpoints_with_weights if displayed.is_live else ())
    return [str(number) for number in displayed.moments if number not in usable]


def _measures(*stages: str) -> Callable[[DisplayedRun], Labels]:
    return lambda displayed: {name: displayed.wording.short(name) for name in measures_in(*stages)}


def _first_in_embeddings(displayed: DisplayedRun) -> str:
    return displayed.embedding_measure


def _pronoun_in(*views: str) -> Callable[[DisplayedRun], Mapping[str, str]]:
    """These views open on what the model says, which is a percentage and needs no explaining."""
    return lambda displayed: dict.fromkeys(views, "pronoun") if displayed.has_pronoun else {}


def _clocks(displayed: DisplayedRun) -> Labels:
    clocks = [displayed.manifest.clock, "epochs"]
    has_epochs = displayed.times["epoch"].notna().all()
    return {clock: clock.capitalize() for clock in (clocks if has_epochs else clocks[:1])}


def _scale(displayed: DisplayedRun) -> str:
    """The square root spends its time where our own training learns. Others' may be log-spaced."""
    if displayed.planned_tokens:  # so that the curves of a growing run advance at an even pace
        return "linear"
    if displayed.manifest.knows_training:
        return "root"
    times = displayed.times["tokens"][lambda tokens: tokens > 0]
    is_wide = displayed.manifest.clock != "checkpoints" and times.max() > 30 * times.min()
    return "log" if is_wide else "linear"


CHECKPOINT = checkpoint_option("checkpoint")
# The server's work has a checkpoint of its own, so that scrubbing asks it nothing.
AT = Option(
    "at",
    _checkpoints_with_weights,
    CHECKPOINT.default,
    belongs_to_run=True,
    hidden=_without_answers,
)
WORD = Option("word", None, lambda displayed: displayed.followed[::-1])
STAGE = Option(
    "stage",
    _measures(),
    _first_in_embeddings,
    by_view=_pronoun_in("occupations", "causes", "compare"),
)
VECTORS = Option("vectors", _measures("embeddings"), _first_in_embeddings)
MEASURE = Option(
    "measure", _measures("downstream"), by_view=_pronoun_in("occupations", "causes", "live")
)
METHOD = Option(
    "method",
    {name: eraser.label for name, eraser in ERASERS.items()},
    requires={
        name: {"scope": each.scopes[0]} for name, each in ERASERS.items() if not each.scopes[1:]
    },
)
SCOPE = Option(
    "scope",
    lambda each: {
        "all": "Every word",
        "selected": f"The study’s {len(each.seeds.coverage.targets)} {each.wording.word}s",
    },
)
SCALE = Option("scale", {"log": "Log", "root": "Square root", "linear": "Linear"}, _scale)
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
