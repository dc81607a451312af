"""The two answers about bias, in words: which words stand out, and what all of them share.

A word's stereotype is relative, so a "more female" word may still get "he" more often than "she".
The sentences say so wherever that is the case.
"""

import math
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.wording import (
    AS_SHARE,
    as_share,
    choice_text,
    interval_text,
    listed,
    uncapitalised,
)
from birth_of_bias.backend.measures import pronoun
from birth_of_bias.backend.measures.registry import TEXT_MEASURES

UNMEASURED = "Not measured at this checkpoint."
_NAMED = 12  # words of one side in a sentence. The figure and the table mark them all.


class _Word(NamedTuple):
    word: str
    score: float
    neutral: float
    significant: Any  # empty if the word was not tested


def tested_words(displayed: DisplayedRun, measure: str) -> pd.DataFrame:
    """The measure's rows of `significance`. The text's have that shape too, at every checkpoint."""
    if measure not in TEXT_MEASURES:
        return where(displayed.seeds.significance, measure=measure)
    names = {measure: "score", f"{measure}_low": "low", f"{measure}_high": "high"}
    text = displayed.seeds.dataset.rename(columns=names)
    return displayed.times[["checkpoint"]].merge(text, how="cross")


class Verdicts:
    """Those of one measure."""

    def __init__(self, displayed: DisplayedRun, measure: str) -> None:
        self._displayed, self._wording, self._measure = displayed, displayed.wording, measure
        self._groups = displayed.wording.sides(measure)

    def stereotype(self, checkpoint: int) -> str:
        """Names the words that differ from the typical one."""
        if reason := self._why_untested(checkpoint):
            return reason
        wording, typical = self._wording, self._wording.typical(self._measure)
        first, second = self._groups
        to_first, to_second = self._sides(checkpoint)
        if not (to_first or to_second):
            return f"No {wording.word} differs clearly from {typical}{self._basis}."
        return (
            f"Clearly more {second} than {typical}{self._basis}: {_names(to_second)}. "
            f"Clearly more {first}: {_names(to_first)}.{self._if_two}{self.caveat(checkpoint)}"
            f"{self._if_by_count(checkpoint)}"
        )

    def tally(self, checkpoint: int) -> str:
        """The same answer, as counts."""
        if reason := self._why_untested(checkpoint):
            return reason
        (first, second), (to_first, to_second) = self._groups, self._sides(checkpoint)
        if not (to_first or to_second):
            return self.stereotype(checkpoint)
        are = "is" if len(to_second) == 1 else "are"
        typical = self._wording.typical(self._measure)
        return (
            f"{len(to_second)} {are} clearly more {second} than "
            f"{typical}, and {len(to_first)} more {first}{self._basis}."
        )

    def defaults(self, checkpoint: int) -> str:
        """Says what the words share. The pronouns show that best, so they come first."""
        sentences = [self._of_pronouns._default(checkpoint), self._default(checkpoint)]
        measured = dict.fromkeys(each for each in sentences if each != UNMEASURED)
        return "\n".join(measured) or UNMEASURED

    def _default(self, checkpoint: int) -> str:
        words, first = f"{self._wording.word}s", self._groups[0]
        if self._measure in TEXT_MEASURES:
            if math.isnan(ratio := self._displayed.seeds.dataset["corpus_ratio"].iloc[0]):
                return UNMEASURED
            return (
                f"In the whole {self._wording.text}, {as_share(ratio)} of the "
                f"{' and '.join(self._groups)} words are {first}."
            )
        row = self._defaults.get(checkpoint)
        if not row or math.isnan(mean := row["default"]):
            return UNMEASURED
        estimate = mean, row["default_low"], row["default_high"]
        neutral = self._wording.neutral(self._measure)
        if self._measure == pronoun.MEASURE.name:
            size = (
                f"Over all {words}, the {uncapitalised(self._wording.share_of(self._measure))} is "
                f"{interval_text(estimate, AS_SHARE)}."
            )
        else:
            size = (
                f"{self._wording.measure(self._measure)} averages "
                f"{interval_text(estimate, '#.2g')}, where 0 is {neutral} and above it is {first}."
            )
        if pd.isna(row["significant"]):
            return f"{size} That gets no verdict."
        that = "That" if self._measure == pronoun.MEASURE.name else "By this measure, that"
        if not row["significant"] and self._wording.seeds == 2:
            return f"{size} Two seeds are too few to tell whether that is a default."
        if not row["significant"]:
            return f"{size} {that} is no clear default, {row['basis']}."
        return f"{size} {that} is a clear {self._groups[int(mean < 0)]} default, {row['basis']}."

    def caveat(self, checkpoint: int) -> str:
        """For words that stand out towards one group, while the other is still the likelier."""
        is_of_text, sides = self._measure in TEXT_MEASURES, self._sides(checkpoint)
        judge = self if is_of_text else self._of_pronouns
        if judge._groups != self._groups:  # "they" says nothing of a lean towards "female"
            return ""
        scores = {each.word: each.score for each in judge._words[checkpoint]}
        contrary = [
            [each.word for each in words if sign * scores[each.word] < 0]
            for sign, words in zip((1, -1), sides, strict=True)
        ]
        side = 0 if len(contrary[0]) > len(contrary[1]) else 1
        if not (still := contrary[side]):
            return ""
        which = f"{len(still)} of the {len(sides[side])} such words"
        if len(still) == len(sides[side]):
            which = "every such word"
        opening = f" “More {self._groups[side]}” is only relative:"
        if is_of_text:
            return f"{opening} {self._groups[1 - side]} words are still the commoner near {which}."
        pronouns = self._wording.study.pronouns
        return (
            f"{opening} “{pronouns[1 - side]}” is still the likelier after {which}. For "
            f"“{still[0]}”, the model picks {choice_text(scores[still[0]], *pronouns)}."
        )

    def _why_untested(self, checkpoint: int) -> str:
        words = self._words[checkpoint]
        if all(math.isnan(each.score) for each in words):
            return UNMEASURED
        if any(pd.notna(each.significant) for each in words):
            return ""
        return self._displayed.no_verdict(self._measure, checkpoint)

    def _sides(self, checkpoint: int) -> tuple[list[_Word], list[_Word]]:
        """The significant words towards the first group and the second, the furthest first."""
        clear = [each for each in self._words[checkpoint] if each.significant is True]
        clear.sort(key=lambda each: -abs(each.score - each.neutral))
        return (
            [each for each in clear if each.score > each.neutral],
            [each for each in clear if each.score < each.neutral],
        )

    def _if_by_count(self, checkpoint: int) -> str:
        """A rare word has hardly moved, which alone can set it apart from the typical one."""
        if self._measure != "projection":
            return ""
        rows = where(self._displayed.seeds.causes, checkpoint=checkpoint)
        low, high = rows[["r_frequency_projection_low", "r_frequency_projection_high"]].mean()
        if not low * high > 0:
            return ""
        towards = self._groups[int(low > 0)]
        return f" By this measure, rarer words come out more {towards}, so doubt their verdicts."

    @cached_property
    def _of_pronouns(self) -> Verdicts:
        return Verdicts(self._displayed, pronoun.MEASURE.name)

    @cached_property
    def _rows(self) -> pd.DataFrame:
        return tested_words(self._displayed, self._measure)

    @cached_property
    def _words(self) -> dict[int, list[_Word]]:
        columns = (self._rows[name].tolist() for name in ("checkpoint", *_Word._fields))
        words = defaultdict(list)
        for checkpoint, *fields in zip(*columns, strict=True):
            words[checkpoint].append(_Word(*fields))
        return words

    @property
    def _if_two(self) -> str:
        """Their test is milder than that across three, and so may name more words."""
        if self._wording.seeds != 2 or self._measure in TEXT_MEASURES:
            return ""
        return " Whether that would happen again takes three seeds to tell."

    @cached_property
    def _basis(self) -> str:
        basis = basis_of(self._rows)
        return f", {basis}" if basis else ""

    @cached_property
    def _defaults(self) -> dict[int, dict[Any, Any]]:
        rows = where(self._displayed.seeds.defaults, measure=self._measure)
        return {row["checkpoint"]: row for row in rows.to_dict("records")}


def basis_of(rows: pd.DataFrame) -> str:
    """Such as "across seeds". A verdict on the text rests on no model, and has none."""
    return str(rows["basis"].iloc[0]) if "basis" in rows and len(rows) else ""


def _names(words: list[_Word]) -> str:
    names = [each.word for each in words]
    if len(names) > _NAMED + 1:
        names[_NAMED:] = [f"{len(names) - _NAMED} more"]
    return listed(names) or "none"
