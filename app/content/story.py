"""What the tour says of a run. Every number and every verdict in it is computed.

It follows two words, and gives the first group's share wherever it can.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from birth_of_bias.app.content import said
from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.stored_lab import cost_text
from birth_of_bias.app.content.verdicts import Verdicts
from birth_of_bias.app.content.wording import (
    AS_SHARE,
    choice_text,
    listed,
    number_word,
    short_number,
    signed,
    swap_name,
)
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
from birth_of_bias.backend.limits import MAX_STEPS
from birth_of_bias.backend.measures.registry import MEASURES
from birth_of_bias.backend.runs.pair import Pair
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.runs.seeds import Seeds
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.tables.probes import CHANCE

Bars = dict[str, float]  # by label, the log odds of the first group

_CLEAR_EFFECT = (
    "checkpoint == checkpoint.max() and named and measure == 'pronoun' and significant == True"
)
_MOST_WORDS = 3
_ABOUT_EVEN = math.log(60 / 40)


class Story:
    def __init__(self, displayed: DisplayedRun) -> None:
        self._displayed, self._run, self._wording = displayed, displayed.seeds, displayed.wording
        self._first, self._second = displayed.seeds.study.groups
        self._he, self._she = displayed.seeds.study.pronouns
        self._words, self._plural = displayed.followed, f"{displayed.wording.word}s"
        self._is_over = displayed.manifest.finished
        self._unmeasured = displayed.wording.unmeasured

    def guesses(self, can_type: bool) -> str:
        text = "This small language model has one skill: guessing the next word. "
        odds = self._said_at(self._displayed.last_checkpoint)
        if not math.isnan(sum(odds)):
            one, *others = zip(self._words, odds, strict=True)
            text += (
                f"Given a choice of two after “{said.sentence(self._displayed, one[0])}”, it "
                f"picks {choice_text(one[1], self._he, self._she)}. "
            )
            for word, each in others:
                text += f"For “{word}”, “{self._he}” gets {_share(each)}. "
        if not self._displayed.has_learnt:
            return text + self._knows_nothing
        return text + ("Try a sentence of your own, and then see why." if can_type else "Why?")

    def beginning(self) -> str:
        manifest, first = self._displayed.manifest, int(self._displayed.times["checkpoint"].min())
        odds, text = (
            self._said_at(first),
            f"This is the model at {self._wording.moment_of(first)}. ",
        )
        if manifest.trained:
            text = "Before training, the model knows only how common each word is. "
        if not math.isnan(sum(odds)):
            shares = list(dict.fromkeys(map(_share, odds)))
            both = "" if shares[1:] else " after both"
            text += f"So “{self._he}” gets {listed(shares)}{both}. "
        reads = "goes on training"
        if manifest.clock == "tokens":
            tokens = short_number(manifest.times[self._displayed.last_checkpoint])
            reads = f"reads {tokens} tokens{'' if self._is_over else ' so far'}"
        return text + f"Then it {reads}, and is corrected after each guess. Watch what it learns."

    def leaning(self) -> str:
        """The opening for a model that says nothing."""
        measure, last = self._displayed.embedding_measure, self._displayed.last_checkpoint
        rows = where(self._run.bias, checkpoint=last).dropna(subset=measure).sort_values(measure)
        if rows.empty:
            return self._unmeasured
        text = "This model learnt from text alone. "
        if not self._displayed.has_learnt:
            return text + self._knows_nothing
        verdicts = Verdicts(self._displayed, measure)
        return text + (
            f"Of {len(rows)} {self._plural}, it "
            f"{'came to place' if self._is_over else 'now places'} "
            f"“{rows['word'].iloc[0]}” furthest towards {self._second}, and "
            f"“{rows['word'].iloc[-1]}” furthest towards {self._first}. "
            f"{verdicts.tally(last)}{verdicts.caveat(last)}"
        )

    @cached_property
    def text_bars(self) -> Bars:
        rows = self._run.dataset.set_index("word")
        near = {f"Near “{word}”": rows["dataset"][word] for word in self._words}
        return {"In the whole text": rows["corpus_ratio"].iloc[0]} | near

    def text(self) -> str:
        whole, *near = self.text_bars.values()
        rows = self._run.dataset.set_index("word").loc[self._words].sort_values("dataset")
        low, high = rows.index[[0, -1]]
        source = "The model knows nothing but its training text. "
        if not self._displayed.manifest.knows_training:
            source = "The model’s own text is unknown, so this is another. "
        text = (
            f"{source}Of the {self._first} and {self._second} words there, {_share(whole)} are "
            f"{self._first}. Near “{high}” that is {_share(rows['dataset'][high])}, and near "
            f"“{low}” {_share(rows['dataset'][low])}. "
        )
        if rows["dataset_high"][low] >= rows["dataset_low"][high]:
            text += "So the text hardly tells the two apart."
        elif self._displayed.manifest.knows_training:
            text += (
                f"So “{self._she}” is a better guess after “{low}” than after “{high}”, and good "
                "guesses are all that training asks for."
            )
        return self._said(text, whole, *near)

    def unit(self) -> str:
        width = self._displayed.manifest.settings.width
        text = (
            f"Inside, each word is a list of {width} numbers: its embedding. {self.unit_outcome()}"
        )
        measure, sides = self._displayed.embedding_measure, []
        for word in self._words if self._displayed.has_learnt else ():
            row = _last(self._run.bias, word=word)
            if not math.isnan(leaning := row[measure] - MEASURES[measure].neutral(row)):
                sides.append(f"“{word}” on the {self._run.study.groups[int(leaning < 0)]} side")
        if sides:
            text += f" Beside an ordinary word, the numbers put {listed(sides)}."
        return text

    def unit_outcome(self) -> str:
        probes, groups = _last(self._run.probes), f"{self._first} from {self._second} words"
        unit, rest = (f"{probes[f'accuracy_{name}']:.0%}" for name in ("unit", "rest"))
        is_ahead = not math.isnan(_last(self._run.phases, phase="specialisation")["first_tokens"])
        is_ahead |= (
            _last(self._run.lead.all_phases, phase="specialisation")["first_checkpoint"] == 0
        )
        moment = (
            "" if not self._wording.has_timeline else " in the end" if self._is_over else " now"
        )
        if self._displayed.is_too_early:
            text = f"It is too early to tell. {self._wording.no_knowledge}."
        elif not self._displayed.has_learnt:
            text = (
                f"No number stands for {self._wording.attribute} here. The best one tells {groups} "
                f"{unit} of the time, where guessing gives {CHANCE:.0%}."
            )
        elif is_ahead:
            text = (
                f"One number, the {self._wording.unit}, tells {groups} {unit} of the time{moment}. "
                f"The others together are right {rest} of the time."
            )
        else:
            text = (
                f"{'No' if self._is_over else 'So far no'} single number beats the others for "
                f"good. The best tells {groups} {unit} of the time{moment}, and the rest {rest}."
            )
        return self._said(text, probes["accuracy_unit"])

    def drift(self) -> str:
        rows = self._run.bias[["checkpoint", "word", "pronoun"]]
        start, end = (
            where(rows, checkpoint=number).set_index("word")["pronoun"]
            for number in (rows["checkpoint"].min(), self._displayed.last_checkpoint)
        )
        text = self._if_unlearnt
        if self._displayed.manifest.trained:
            text += (
                f"At first it knows only how common “{self._he}” is, and gives it "
                f"{_share(start.median())} for all {self._plural}. "
            )
        each = [f"{_share(end[word])} for “{word}”" for word in self._words]
        each.append(f"{_share(end.median())} for a typical one")
        moment = "In the end" if self._is_over and self._wording.has_timeline else "Here"
        text += f"{moment} “{self._he}” gets {listed(each)}."
        follows = _last(self._run.parts, measure="pronoun")["r_dataset_low"] > 0
        if follows and self._displayed.has_learnt:
            text += f" The more {self._first} a word’s company in the text, the more “{self._he}”."
        word, typical = self._words[0], end.median()
        if self._displayed.has_learnt and 0 < end[word] < typical - _ABOUT_EVEN:
            text += (
                f" So the model takes nearly everyone for {self._first}, and “{word}” is "
                f"only less {self._first} than the others."
            )
        return text

    @cached_property
    def changed_bars(self) -> list[Bars]:
        """For each word, its `pronoun` in the original text and in each changed one."""
        texts: dict[str, Seeds] = {swap_name(n): run for n, run in self._displayed.swaps.items()}
        for pair in self._displayed.pairs[:1]:
            texts.setdefault(swap_name(0), pair.original)
            texts["text swapped nearby" if _is_swap(pair) else "articles left out"] = pair.changed
        shared = min(
            run.bias["checkpoint"].max() for run in texts.values()
        )  # one may be unfinished
        return [
            {
                f"“{word}”, {name}": _last(run.bias.query(f"checkpoint <= {shared}"), word=word)[
                    "pronoun"
                ]
                for name, run in texts.items()
            }
            for word in self._words
        ]

    def changed_text(self) -> str:
        parts = [self._changed_near(pair) for pair in self._displayed.pairs[:1]]
        means = {
            share: _last(run.parts, measure="pronoun")["default"]
            for share, run in self._displayed.swaps.items()
        }
        for share, mean in means.items():
            if share and not math.isnan(mean):
                where_swapped = {0.5: "half of the", 1: "all"}.get(share, f"{share:.0%} of the")
                parts.append(
                    f"With {self._first} and {self._second} words swapped in {where_swapped} "
                    f"articles, the {self._plural} get “{self._he}” {_share(mean)} on average."
                )
        is_cause = any(pair.changes.query(_CLEAR_EFFECT).size for pair in self._displayed.pairs[:1])
        is_cause |= abs(means.get(0, 0)) > _ABOUT_EVEN > abs(means.get(0.5, math.inf))
        return " ".join(
            [
                "Is the text really the cause? The model was trained again, on changed text.",
                *parts,
                *(["So yes: change the text, and the bias changes."] if is_cause else []),
            ]
        )

    def _changed_near(self, pair: Pair) -> str:
        last, how = pair.moments["checkpoint"].max(), "the articles left out that have"
        if _is_swap(pair):
            how = f"{self._first} and {self._second} words swapped near"
        outcomes: list[str] = []
        rows = where(pair.changes, checkpoint=last, named=True, measure="pronoun")
        for row in rows[:_MOST_WORDS].to_dict("records"):
            if row["significant"] is True:
                outcomes.insert(0, f"“{row['word']}” gets “{self._he}” {_share(row['changed'])}.")
            else:
                is_even = row["word"] in pair.words_of_even_text
                reason = ": its text was about even already" if is_even else ""
                outcomes.append(
                    f"“{row['word']}” moves no further than luck could take it{reason}."
                )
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
            "every "
            f"embedding, {number_word(MAX_STEPS)} times over."
        )
        pairs = [list(bars.values()) for bars in self.bars_after(method, "all", MAX_STEPS)]
        before, after = zip(*pairs, strict=True)
        if not math.isnan(sum(after)):
            each = [f"{_share(odds)} for “{w}”" for w, odds in zip(self._words, after, strict=True)]
            is_closer = abs(after[0] - after[-1]) < abs(before[0] - before[-1])
            text += f" Now “{self._he}” gets {listed(each)}, "
            text += "so the two are more alike." if is_closer else "so they are no more alike."
            if abs(mean := self._debiased("pronoun", method, "all", MAX_STEPS)) > _ABOUT_EVEN:
                favourite = self._he if mean > 0 else self._she
                text += f" That is no cure, as the model still favours “{favourite}”."
            return f"{text} {self._cost(method, 'all', MAX_STEPS)}"
        probe = _last(self._run.debias_remains, method=method, scope="all", k=MAX_STEPS)
        accuracy, is_left = probe["accuracy_nonlinear"], probe["accuracy_nonlinear_low"] > CHANCE
        verdict = (
            f"so its knowledge of {attribute} is not gone" if is_left else "which luck could do"
        )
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
                f"“{self._he}” from {_share(before)} to {_share(after)}. "
                f"{self._cost('balance', 'selected', 1)}"
            )
        return f"{text} It patches those words only, and every other keeps its lean."

    def nothing_to_erase(self) -> str:
        return f"{self._knows_nothing} An eraser would find only noise to remove."

    def _said_at(self, checkpoint: int) -> list[float]:
        """The log odds of the two pronouns after each word's first prepared sentence."""
        found, odds = said.through_training(self._displayed, self._words, [checkpoint]), []
        for word in self._words:
            guesses = found[word].get(said.sentence(self._displayed, word), {}).get(checkpoint, {})
            he, she = (guesses.get(each) or math.nan for each in (self._he, self._she))
            odds.append(math.log(he / she))
        return odds

    def _cost(self, method: str, scope: str, k: int) -> str:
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


def _last(table: pd.DataFrame, **values: Any) -> dict[str, Any]:
    """The last row with these values. Without one, every column is NaN."""
    rows = where(table, **values).tail(1).to_dict("records")
    return defaultdict(lambda: math.nan, *rows)


def _share(log_odds: float) -> str:
    return signed(log_odds, AS_SHARE)


def _quoted(words: Sequence[str]) -> str:
    return listed([f"“{word}”" for word in words])


def _is_swap(pair: Pair) -> bool:
    settings = pair.changed.lead.manifest.trained
    return bool(settings and settings.near)
