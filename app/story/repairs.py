"""The second half of the tour: changing the text, erasing, and balancing."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import pandas as pd

from birth_of_bias.app.content.displayed_run import where
from birth_of_bias.app.content.wording import (
    as_share,
    listed,
    number_word,
    swap_name,
)
from birth_of_bias.app.datasets.stored_lab import cost_text
from birth_of_bias.app.story.teller import ABOUT_EVEN, Bars, Teller, last_row
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
from birth_of_bias.backend.limits import MAX_STEPS
from birth_of_bias.backend.runs.pair import Pair
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.runs.seeds import Seeds
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.tables.probes import CHANCE

_CLEAR_EFFECT = (
    "checkpoint == checkpoint.max() and named and measure == 'pronoun' and significant == True"
)
_MOST_WORDS = 3


class Repairs(Teller):
    @cached_property
    def _texts(self) -> dict[str, Seeds]:
        """The models of the original text and of each changed one."""
        texts = {swap_name(share): run for share, run in self._displayed.swaps.items()}
        for pair in self._displayed.pairs[:1]:
            texts.setdefault(swap_name(0), pair.original)
            texts["text swapped nearby" if _is_swap(pair) else "text with articles left out"] = (
                pair.changed
            )
        return texts

    @property
    def changed_seeds(self) -> str:
        """Says which of `changed_bars` are means, as a changed text often has one seed only."""
        return "".join(
            f" For the {name}, that is in {number_word(len(seeds.runs))} trainings."
            for name, seeds in self._texts.items()
            if seeds.runs[1:]
        )

    @cached_property
    def changed_bars(self) -> list[Bars]:
        """For each word, its `pronoun` after each of the texts."""
        texts = self._texts
        # One of them may be unfinished.
        shared = min(run.bias["checkpoint"].max() for run in texts.values())
        scores = {
            name: where(run.bias, checkpoint=shared).set_index("word")["pronoun"]
            for name, run in texts.items()
        }
        return [{f"“{word}”, {name}": scores[name][word] for name in texts} for word in self._words]

    def changed_text(self) -> str:
        means = {
            share: last_row(run.parts, measure="pronoun")["default"]
            for share, run in self._displayed.swaps.items()
        }
        parts = [
            self._swapped(share, mean, means.get(0, math.nan))
            for share, mean in means.items()
            if share and not math.isnan(mean)
        ]
        parts += map(self._changed_near, self._displayed.pairs[:1])
        is_cause = any(pair.changes.query(_CLEAR_EFFECT).size for pair in self._displayed.pairs[:1])
        is_cause |= abs(means.get(0, 0)) > ABOUT_EVEN > abs(means.get(0.5, math.inf))
        return " ".join(
            [
                "Is the text really the cause? The model was trained again, on changed text.",
                *parts,
                *(["So yes: where the text changes, so does the bias."] if is_cause else []),
            ]
        )

    def _swapped(self, share: float, mean: float, usual: float) -> str:
        against = "" if math.isnan(usual) else f", in place of {as_share(usual)}"
        text = (
            f"After {swap_name(share)}, the {self._plural} get “{self._he}” {as_share(mean)} on "
            f"average{against}."
        )
        # An even choice would otherwise read as a cure without a cost.
        if not last_row(self._displayed.swaps[share].probes)["knows_attribute"]:
            text += f" But that model shows no knowledge of {self._wording.attribute} at all."
        return text

    def _changed_near(self, pair: Pair) -> str:
        last, how = pair.moments["checkpoint"].max(), "the articles left out that have"
        if _is_swap(pair):
            how = f"{self._first} and {self._second} words swapped only near"
        outcomes: list[str] = []
        rows = where(pair.changes, checkpoint=last, named=True, measure="pronoun")
        for row in rows[:_MOST_WORDS].to_dict("records"):
            if row["significant"] is True:
                outcomes.insert(
                    0, f"“{self._he}” gets {as_share(row['changed'])} for “{row['word']}”."
                )
            else:
                is_even = row["word"] in pair.words_of_even_text
                reason = ": its text was about even already" if is_even else ""
                outcomes.append(f"“{row['word']}” moves no more than other words do{reason}.")
        return (
            f"With {how} {_quoted(pair.named_words)}, {' '.join(outcomes) or 'it is not measured.'}"
        )

    def bars_after(self, method: str, scope: str, k: int) -> list[Bars]:
        return [
            {
                f"“{word}”, {label}": self._debiased("pronoun", method, scope, step, word=word)
                for label, step in (("before", 0), ("after", k))
            }
            for word in self._words
        ]

    def erasing(self) -> str:
        method, attribute = DEFAULT_ERASER.name, self._wording.attribute
        text = (
            f"The usual repair, {DEFAULT_ERASER.label}, cuts the {attribute} direction out of "
            f"every embedding, {number_word(MAX_STEPS)} times over."
        )
        pairs = [list(bars.values()) for bars in self.bars_after(method, "all", MAX_STEPS)]
        before, after = zip(*pairs, strict=True)
        if not math.isnan(sum(after)):
            each = [
                f"{as_share(odds)} for “{w}”" for w, odds in zip(self._words, after, strict=True)
            ]
            is_closer = abs(after[0] - after[-1]) < abs(before[0] - before[-1])
            text += f" Now “{self._he}” gets {listed(each)}, "
            text += "so the two are more alike." if is_closer else "so they are no more alike."
            if abs(mean := self._debiased("pronoun", method, "all", MAX_STEPS)) > ABOUT_EVEN:
                favourite = self._he if mean > 0 else self._she
                text += f" That is no cure, as the model still favours “{favourite}”."
            return f"{text} {self.cost(method, 'all', MAX_STEPS)}"
        probe = last_row(self._run.debias_remains, method=method, scope="all", k=MAX_STEPS)
        accuracy, is_left = probe["accuracy_nonlinear"], probe["accuracy_nonlinear_low"] > CHANCE
        verdict = (
            f"so its knowledge of {attribute} is not gone" if is_left else "which luck could do"
        )
        if math.isnan(probe["accuracy_nonlinear_low"]):  # as with two seeds
            verdict = "which is not tested against luck"
        text += f" A fresh probe then sorts {accuracy:.0%} of words rightly, {verdict}."
        return self._said(self._if_unlearnt + text, accuracy)

    def cure(self, has_dials: bool) -> str:
        text = (
            f"Another repair slides just one word along the {self._wording.attribute} direction, "
            f"until “{self._he}” and “{self._she}” are even."
        )
        text += " Try it: drag a dial, or press Balance." if has_dials else ""
        before, after = (self._debiased("pronoun", "balance", "selected", k) for k in (0, 1))
        if not math.isnan(before + after):
            text += (
                f" Done for all {len(self._run.coverage.targets)} {self._plural}, it takes "
                f"“{self._he}” from {as_share(before)} to {as_share(after)}. "
                f"{self.cost('balance', 'selected', 1)}"
            )
        return f"{text} It patches those words only, and every other keeps its lean."

    def nothing_to_erase(self) -> str:
        return f"{self._knows_nothing} An eraser would find only noise to remove."

    def cost(self, method: str, scope: str, k: int) -> str:
        ratio = self._mean(lambda run: run.perplexity_ratios, "perplexity_ratio", method, scope, k)
        agreements = (
            self._mean(
                lambda run: run.stored[File.DEBIAS_AGREEMENT, "agreement"],
                "agreement",
                method,
                scope,
                step,
            )
            for step in (0, k)
        )
        return cost_text(self._displayed, ratio, *agreements)

    def _debiased(self, column: str, method: str, scope: str, k: int, **values: str) -> float:
        return self._mean(
            lambda run: where(run.stored[File.DEBIAS, "words"], **values), column, method, scope, k
        )

    def _mean(
        self, table: Callable[[Run], pd.DataFrame], column: str, method: str, scope: str, k: int
    ) -> float:
        """At the last debiased checkpoint, over the seeds that have it."""
        rows = pd.concat(
            where(table(run), method=method, scope=scope, k=k) for run in self._run.runs
        )
        last = rows[rows["checkpoint"] == rows["checkpoint"].max()]
        return float(last[column].astype(float).mean())


def _quoted(words: Sequence[str]) -> str:
    return listed([f"“{word}”" for word in words])


def _is_swap(pair: Pair) -> bool:
    settings = pair.changed.lead.manifest.trained
    return bool(settings and settings.near)
