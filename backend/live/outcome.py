"""What an experiment did to each measure, judged against the scores' own margins."""

import math
from typing import Literal, NamedTuple

import numpy as np

from birth_of_bias.backend.erasure.registry import CONTROL
from birth_of_bias.backend.live.debias import Experiment

Change = Literal[
    "unmeasured",  # before or after
    "untested",  # it rests on one sentence or pair, and so has no margin
    "noise",  # the bias lay within its margin, and has not grown beyond it
    "same",
    "fell",
    "fell by chance",  # no further than with random directions
    "rose",
]


class Outcome(NamedTuple):
    """The words' mean size by one measure, and the mean of their margins before debiasing."""

    before: float
    after: float
    control: float
    margin: float

    def share(self, size: float) -> float:
        """How much larger a size is than before. NaN if that would be a percentage of noise."""
        return np.nan if self.before <= self.margin or not self.before else size / self.before - 1

    def change(self, is_of_control: bool) -> Change:
        """A change counts if it is larger than the margin."""
        before, after, control, margin = self
        if math.isnan(before + after):
            return "unmeasured"
        if math.isnan(margin):
            return "untested"
        if after - before > margin:
            return "rose"
        if before <= margin:
            return "noise"
        if before - after <= margin:
            return "same"
        return "fell by chance" if is_of_control or control - after <= margin else "fell"


def outcome_of(found: Experiment, measure: str) -> Outcome:
    sizes = (table[measure].abs().mean() for table in (found.before, found.after, found.random))
    before, after, control = sizes
    return Outcome(before, after, control, found.before[f"{measure}_margin"].mean())


def change_of(found: Experiment, measure: str) -> Change:
    return outcome_of(found, measure).change(found.method == CONTROL.name)


def unbalanced_notes(found: Experiment, pronouns: tuple[str, str]) -> list[str]:
    """A sentence for each word that no move could balance."""
    left = found.moves[~found.moves["balanced"]]
    return [
        f"“{word}” cannot be balanced: at best, “{pronouns[int(odds < 0)]}” stays "
        f"{np.exp(abs(odds)):,.2f} times as likely as “{pronouns[int(odds > 0)]}”."
        for word, odds in zip(left["word"], left["odds_after"], strict=True)
    ]
