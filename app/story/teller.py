"""What the two halves of the tour's story share. Every number and verdict in it is computed."""

import math
from collections import defaultdict
from typing import Any

import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where

Bars = dict[str, float]  # by label, the log odds of the first group

ABOUT_EVEN = math.log(60 / 40)


class Teller:
    """It follows two words, and gives the first group's share wherever it can."""

    def __init__(self, displayed: DisplayedRun) -> None:
        self._displayed, self._run, self._wording = displayed, displayed.seeds, displayed.wording
        self._first, self._second = displayed.seeds.study.groups
        self._he, self._she = displayed.seeds.study.pronouns
        self._words, self._plural = displayed.followed, f"{displayed.wording.word}s"
        self._is_over = displayed.manifest.finished
        self._unmeasured = displayed.wording.unmeasured

    @property
    def _knows_nothing(self) -> str:
        cannot = "cannot" if self._is_over else "cannot yet"
        return (
            f"{self._wording.no_knowledge}: a probe {cannot} tell its {self._first} from its "
            f"{self._second} words better than luck could."
        )

    @property
    def _if_unlearnt(self) -> str:
        """Goes before a sentence whose numbers would otherwise read as a finding."""
        if self._displayed.has_learnt:
            return ""
        known = self._wording.attribute if self._is_over else f"{self._wording.attribute} yet"
        return f"The model shows no knowledge of {known}, so this may be noise. "

    def _said(self, sentence: str, *needed: float) -> str:
        return self._unmeasured if math.isnan(sum(needed)) else sentence


def last_row(table: pd.DataFrame, **values: Any) -> dict[str, Any]:
    """The last row with these values. Without one, every column is NaN."""
    rows = where(table, **values).tail(1).to_dict("records")
    return defaultdict(lambda: math.nan, *rows)
