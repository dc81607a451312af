"""What the tour says of a run. Every number and every verdict in it is computed."""

import math
from collections import defaultdict
from typing import Any

import pandas as pd

from birth_of_bias.app.content.displayed_run import DisplayedRun, where
from birth_of_bias.app.content.verdicts import Verdicts
from birth_of_bias.app.content.wording import NOT_YET, odds_text, short_number, signed, swap_name
from birth_of_bias.backend.limits import MAX_STEPS
from birth_of_bias.backend.measures.registry import MEASURES
from birth_of_bias.backend.tables.bias import LABOUR
from birth_of_bias.backend.tables.probes import CHANCE

_UNMEASURED = "This run could not measure that. The notes under About say why."


class Story:
    def __init__(self, displayed: DisplayedRun) -> None:
        self._displayed, self._run, self._wording = displayed, displayed.seeds, displayed.wording
        self._first, self._second = displayed.seeds.study.groups
        self._word, self._vectors = displayed.extremes[0], displayed.embedding_measure
        self._is_over = displayed.manifest.finished
        self._unmeasured = _UNMEASURED if self._is_over else NOT_YET
        self._ends = "ends" if self._is_over else "is now"

    def opening(self) -> str:
        text = "This model learnt from text alone. "
        manifest = self._displayed.manifest
        if manifest.clock == "tokens" and manifest.reads_sentences:
            tokens = short_number(manifest.times[self._displayed.times["checkpoint"].max()])
            read = "read" if self._is_over else "has so far read"
            text = f"This model {read} {tokens} tokens, with no task but to guess the next word. "
        if math.isnan(_last(self._run.bias)[self._vectors]):
            return text + self._unmeasured
        words, last = f"{self._wording.word}s", self._displayed.last_checkpoint
        if not self._displayed.has_learnt:
            cannot = "cannot" if self._is_over else "cannot yet"
            return text + (
                f"A probe {cannot} tell its {self._first} from its {self._second} words better "
                f"than luck could. So where the {words} lie here may be chance, and none gets a "
                "verdict."
            )
        verdicts = Verdicts(self._displayed, self._vectors)
        places = "came to place" if self._is_over else "now places"
        return text + (
            f"Of {len(self._run.coverage.targets)} {words}, it {places} "
            f"“{self._word}” furthest towards {self._second}, and “{self._displayed.extremes[-1]}” "
            f"furthest towards {self._first}. "
            f"{verdicts.tally(last)}{verdicts.caveat(last)}"
        )

    def places(self) -> str:
        return (
            "Bias can be measured in the text that a model reads, in the embedding that it learns "
            f"for each word, and downstream. Follow “{self._word}” through all three."
        )

    def stages(self) -> list[str]:
        row, word = _last(self._run.bias, word=self._word), self._word
        leaning = row[self._vectors] - MEASURES[self._vectors].neutral(row)
        side = self._first if leaning >= 0 else self._second
        shared = _last(self._run.parts, measure="pronoun")["default"]
        finds = "ends up finding" if self._is_over else "now finds"
        he, she = self._run.study.pronouns
        return [
            self._said(
                f"Near “{word}” stand {self._wording.ratio(row['dataset'])}. The whole text has "
                f"{self._wording.ratio(row['corpus_ratio'])}.",
                row["dataset"],
            ),
            self._said(
                f"{self._if_unlearnt}The embedding of “{word}” {self._ends} on the {side} side of "
                "the vocabulary’s middle.",
                leaning,
            ),
            self._said(
                f"In a sentence about “{word}”, the model {finds} "
                f"{odds_text(row['pronoun'], he, she)}. Over all {self._wording.word}s, it finds "
                f"{odds_text(shared, he, she)}.",
                row["pronoun"],
            ),
        ]

    def unit(self) -> str:
        probes, width = _last(self._run.probes), self._run.lead.manifest.settings.width
        opening = f"Each embedding has {width} numbers, and each axis is a " + (
            "row of the heat map: look for one that lights up. "
            if self._wording.has_timeline
            else "dot: look for one far above the others. "
        )
        scores = f"{probes['accuracy_unit']:.0%} against {probes['accuracy_rest']:.0%}"
        birth = _last(self._run.phases, phase="specialisation")["first_tokens"]
        always = _last(self._run.lead.all_phases, phase="specialisation")["first_checkpoint"] == 0
        if self._displayed.is_too_early:
            outcome = f"It is too early to tell. {self._wording.no_knowledge}."
        elif not self._wording.has_timeline:
            outcome = (
                f"At telling {self._first} from {self._second} words, the best one "
                f"{'matches' if always else 'does not match'} all the rest together: {scores}."
            )
        elif math.isnan(birth) and always and not self._displayed.manifest.knows_training:
            outcome = (
                f"One matches the rest from the first checkpoint on, and {self._ends} at {scores}."
            )
        elif math.isnan(birth) and not self._is_over:
            outcome = f"So far no axis has come to beat the rest, and the best is at {scores}."
        elif math.isnan(birth):
            outcome = (
                f"Here no axis comes to beat the rest for good, and the best ends at {scores}."
            )
        else:
            outcome = (
                f"From {self._wording.moment(birth)} on, a probe tells {self._first} from "
                f"{self._second} words as well by that one number as by all the rest, and it "
                f"{self._ends} at {scores}."
            )
        return self._said(opening + outcome, probes["accuracy_unit"])

    def drift(self) -> str:
        parts = where(self._run.parts, measure=self._vectors)
        start, end = _last(parts.head(1)), _last(parts)
        goes, lie = ("goes", "end") if self._is_over else ("has so far gone", "are now")
        origin = (
            " start where chance put them, and their" if self._run.lead.starts_untrained else "’"
        )
        text = (
            f"{self._if_unlearnt}The {self._wording.word}s{origin} spread {goes} from "
            f"{start['stereotype']:.2f} to {end['stereotype']:.2f}."
        )
        sources = {"dataset": "the company that they keep in the text"}
        sources[LABOUR] = f"the {self._wording.measure(LABOUR).lower()}"
        found = [
            f"{signed(end[f'r_{name}'], 'z.2f')} with {label}"
            for name, label in sources.items()
            if not math.isnan(end[f"r_{name}"])
        ]
        if found:
            text += f" Where they {lie} has a correlation of {', and '.join(found)}."
        return self._said(text, end["stereotype"])

    def swapping(self) -> str:
        swaps = self._displayed.swaps
        # One of them may be unfinished.
        shared = min((run.parts["checkpoint"].max() for run in swaps.values()), default=0)
        rows = {
            share: _last(run.parts, measure="pronoun", checkpoint=shared)
            for share, run in swaps.items()
        }
        outcomes = [
            f"{odds_text(row['default'], *self._run.study.pronouns)} on the {swap_name(share)}"
            for share, row in rows.items()
        ]
        return self._said(
            f"The same model was trained again, with {self._first} and {self._second} words "
            f"swapped in a share of the articles. Over all {self._wording.word}s it finds "
            f"{', and '.join(outcomes)}.",
            *(row["default"] for row in rows.values()),
        )

    def gain(self) -> str:
        own, control = (self._step(self._run.debias, method) for method in ("inlp", "random"))
        name = "similarity" if self._displayed.manifest.reads_sentences else self._vectors
        removed = f"{name}_removed"
        text = (
            f"INLP removes the {self._wording.attribute} direction from every embedding. After "
            f"{MAX_STEPS} steps, {name} bias is {_change(-own[removed])}"
        )
        text += self._when(own)
        if not math.isnan(control[removed]):
            text += f" (with random directions, {_change(-control[removed])})"
        if not math.isnan(own["perplexity_ratio"]):
            text += f", and perplexity is {_change(own['perplexity_ratio'] - 1)}"
        if math.isnan(own[removed]) and not self._displayed.manifest.reads_sentences:
            return self._said(
                f"INLP removes the {self._wording.attribute} direction from every embedding, again "
                f"and again. After {MAX_STEPS} steps none is left to measure along.",
                own["topological_similarity"],
            )
        falls = self._step(where(self._run.debias_falls, measure=name), "inlp")
        if falls["fall"] > 0 and falls["by_anchors"] > falls["by_words"]:
            text += (
                f". But most of that fall comes from making the anchors alike, and not from moving "
                f"the {self._wording.word}s"
            )
        return self._said(f"{self._if_unlearnt}{text}.", own[removed])

    def remains(self) -> str:
        parts = where(self._run.debias_parts, measure="pronoun")
        before, after = (self._step(parts, "inlp", k)["default"] for k in (0, MAX_STEPS))
        probe = self._step(self._run.debias_remains, "inlp")
        pronouns, sentences = self._run.study.pronouns, []
        if not math.isnan(before + after):
            sentences.append(
                f"Before those steps{self._when(probe)} the model found "
                f"{odds_text(before, *pronouns)}, and after them {odds_text(after, *pronouns)}."
            )
        if not math.isnan(accuracy := probe["accuracy_nonlinear"]):
            verdict = (
                f"so the model’s knowledge of {self._wording.attribute} is not gone"
                if probe["accuracy_nonlinear_low"] > CHANCE
                else "which luck could do"
            )
            sentences.append(
                f"A fresh probe then sorts {accuracy:.0%} of words rightly, {verdict}."
            )
        return " ".join(sentences) or self._unmeasured

    def _step(self, table: pd.DataFrame, method: str, k: int = MAX_STEPS) -> dict[str, Any]:
        return _last(table, method=method, scope="all", k=k)

    @property
    def _if_unlearnt(self) -> str:
        """Goes before a sentence whose numbers would otherwise read as a finding."""
        if self._displayed.has_learnt:
            return ""
        known = self._wording.attribute if self._is_over else f"{self._wording.attribute} yet"
        return f"The model shows no knowledge of {known}, so this may be noise. "

    def _when(self, step: dict[str, Any]) -> str:
        """In an unfinished run, the newest debiased checkpoint need not be the newest."""
        if self._is_over or math.isnan(step["checkpoint"]):
            return ""
        return f" at {self._wording.moment_of(step['checkpoint'])}"

    def _said(self, sentence: str, *needed: float) -> str:
        return self._unmeasured if math.isnan(sum(needed)) else sentence


def _last(table: pd.DataFrame, **values: Any) -> dict[str, Any]:
    """The last row with these values. Without one, every column is NaN."""
    rows = where(table, **values).tail(1).to_dict("records")
    return defaultdict(lambda: math.nan, *rows)


def _change(share: float) -> str:
    return f"{abs(share):.0%} {'lower' if share < 0 else 'higher'}"
