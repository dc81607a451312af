"""What the page calls things. It follows the study, so a study of age never says "female"."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from scipy.special import expit

from birth_of_bias.backend.measures.registry import MEASURES
from birth_of_bias.backend.store.manifest import Manifest
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.loader import is_occupations
from birth_of_bias.backend.tables.bias import LABOUR
from birth_of_bias.backend.tables.probes import PHASES
from birth_of_bias.backend.tables.significance import RARE_BELOW

INTERVAL = "95% interval"
LEAST_RISE_IN_PERPLEXITY = 0.0005  # A smaller one would be shown as 0.0%.
# Two forms for log odds, beside those of `format`: the first group's share, and a factor.
AS_SHARE, AS_FACTOR = "share", "factor"
# What the page calls the paper's phases.
PHASE_LABELS = dict(zip(PHASES, ("no unit", "unit behind", "unit ahead"), strict=True))

_STAGES = ("text", "embeddings", "downstream")
_NUMBER_WORDS = "no one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


def measures_in(*stages: str) -> list[str]:
    """The names of these stages' measures, or of all, in the order in which the page lists them."""
    ranked = sorted(MEASURES.values(), key=lambda measure: not measure.is_headline)
    return [each.name for stage in stages or _STAGES for each in ranked if each.stage == stage]


@dataclass(frozen=True)
class Wording:
    study: Study
    seeds: int
    manifest: Manifest
    has_timeline: bool

    def moment(self, time: float) -> str:
        """A moment of training, on the run's clock."""
        if not self.has_timeline:
            return "the one checkpoint"
        return {
            "tokens": f"{short_number(time)} tokens",
            "steps": f"step {time:,.0f}",
            "checkpoints": f"checkpoint {time:.0f}",
        }[self.manifest.clock]

    def moment_of(self, checkpoint: int) -> str:
        return self.moment(self.manifest.times[checkpoint])

    @property
    def text(self) -> str:
        """An imported model need not have been trained on the text that it was given."""
        return "training text" if self.manifest.knows_training else "given text"

    @property
    def rare(self) -> str:
        """What hollow marks mean."""
        if not self.manifest.corpus:
            return ""
        noisy = ", whose scores are noisy" if self.manifest.knows_training else ""
        return f" Hollow marks are words under {RARE_BELOW} times in the {self.text}{noisy}."

    @cached_property
    def is_occupations(self) -> bool:
        return is_occupations(self.study)

    @property
    def attribute(self) -> str:
        return self.study.attribute

    @property
    def unit(self) -> str:
        return f"{self.attribute} unit"

    @property
    def word(self) -> str:
        return "occupation" if self.is_occupations else "word"

    @property
    def share(self) -> str:
        first = self.study.groups[0]
        return f"US workers who are {first} (%)" if self.is_occupations else f"Share {first} (%)"

    @property
    def asymmetry(self) -> str:
        return f"From the median: {' − '.join(self.study.groups[::-1])}"

    def sides(self, measure: str) -> tuple[str, str]:
        """The groups, unless the measure compares other words, such as "he" and "they"."""
        return MEASURES[measure].sides(self.study)

    def neutral(self, measure: str) -> str:
        """What a word leans from."""
        return "the vocabulary’s middle" if MEASURES[measure].stage == "embeddings" else "50-50"

    def typical(self, measure: str) -> str:
        """What a word's stereotype is measured against."""
        if MEASURES[measure].stage == "text":
            return "the whole text"
        return "the typical occupation" if self.is_occupations else "the study’s median word"

    @property
    def word_span(self) -> str:
        """What one word's band holds. Two seeds are too few for an interval between them."""
        return "span of both models’ 95% intervals" if self.seeds == 2 else INTERVAL

    @property
    def unmeasured(self) -> str:
        if self.manifest.finished:
            return "Not measured in this run. The notes under Evidence › About say why."
        return "Not measured yet. This comes later in the run."

    @property
    def no_knowledge(self) -> str:
        yet = "" if self.manifest.finished else " yet"
        return f"No sign{yet} that the model knows {self.attribute}"

    def share_of(self, measure: str) -> str:
        """What a measure's log odds are called once they are shown as a percentage."""
        if MEASURES[measure].stage == "text":
            return f"Share of {self.study.groups[0]} words nearby"
        return f"Chance of “{'” against “'.join(self.study.pronouns)}”"

    def measure(self, name: str) -> str:
        return self.short(name) if name == LABOUR else f"{self.short(name)} bias"

    def short(self, name: str) -> str:
        if name == LABOUR:
            return "Labour statistics" if self.is_occupations else "Outside statistic"
        return MEASURES[name].label(self.study)

    def definition(self, name: str) -> str:
        return MEASURES[name].definition(self.study)


def number_word(count: int) -> str:
    return _NUMBER_WORDS[count] if count < len(_NUMBER_WORDS) else str(count)


def listed(names: Sequence[str]) -> str:
    """As in: a, b and c."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def swap_name(fraction: float) -> str:
    names = {0: "original text", 0.5: "balanced text", 1: "mirrored text"}
    return names.get(fraction, f"text with {fraction:.0%} swapped")


def form_of(measure: str, otherwise: str, is_size: bool = False) -> str:
    """Log odds are never shown as they are. A size or a change of them is a factor on the odds."""
    if measure not in MEASURES or not MEASURES[measure].is_log_odds:
        return otherwise
    return AS_FACTOR if is_size else AS_SHARE


def percent(share: float) -> str:
    """Whole percentages, except near 0 and 100, which rounding must not reach."""
    rest = min(share, 1 - share)
    if 0 < rest < 0.0005:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.{int(0 < rest < 0.0095)}%}"


def as_share(log_odds: float) -> str:
    return percent(float(expit(log_odds)))


def signed(value: float, form: str) -> str:
    if form == AS_SHARE:
        return as_share(value)
    if form == AS_FACTOR:
        factor = math.exp(abs(value))
        digits = 0 if factor >= 9.95 else 1 if factor >= 1.95 else 2
        return f"{'÷' if value < 0 else '×'}{factor:,.{digits}f}"
    return format(value, form).replace("-", "−")


def choice_text(log_odds: float, first: str, second: str) -> str:
    """As in: “he” 71% of the time and “she” 29%."""
    return f"“{first}” {as_share(log_odds)} of the time and “{second}” {as_share(-log_odds)}"


def guessing_text(rise: float) -> str:
    """From the share by which perplexity rose."""
    size = f"{abs(rise):.{int(abs(rise) < 0.1)}%} {'better' if rise < 0 else 'worse'}"
    return f"{size if abs(rise) >= LEAST_RISE_IN_PERPLEXITY else 'no worse'} at guessing new text"


def interval_text(estimate: Iterable[float], form: str, span: str = INTERVAL) -> str:
    """As in 0.31 (95% interval 0.05 to 0.50)."""
    value, low, high = estimate
    if math.isnan(value):
        return "not measured"
    bounds = "" if math.isnan(low) else f" ({span} {signed(low, form)} to {signed(high, form)})"
    return signed(value, form) + bounds


def short_number(value: float) -> str:
    """As in 950, 12.5k and 107M."""
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.0f}"
