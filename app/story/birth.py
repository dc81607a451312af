"""The first half of the tour: what the model says, and how it came to say that."""

import math
from functools import cached_property

from birth_of_bias.app.content.displayed_run import where
from birth_of_bias.app.content.verdicts import Verdicts
from birth_of_bias.app.content.wording import (
    as_share,
    choice_text,
    listed,
    short_number,
)
from birth_of_bias.app.datasets import said
from birth_of_bias.app.story.teller import ABOUT_EVEN, Bars, Teller, last_row
from birth_of_bias.backend.measures.registry import MEASURES
from birth_of_bias.backend.tables.probes import CHANCE


class Story(Teller):
    def guesses(self, can_type: bool) -> str:
        which = "a missing" if self._displayed.manifest.settings.is_masked else "the next"
        text = f"This language model has one skill: guessing {which} word. "
        odds = self._said_at(self._displayed.last_checkpoint)
        if not math.isnan(sum(odds)):
            one, *others = zip(self._words, odds, strict=True)
            text += (
                f"Given a choice of two after “{said.sentence(self._displayed, one[0])}”, it "
                f"picks {choice_text(one[1], self._he, self._she)}. "
            )
            for word, each in others:
                text += f"For “{word}”, “{self._he}” gets {as_share(each)}. "
            if self._displayed.has_learnt and 0 < odds[0] < odds[-1] - ABOUT_EVEN:
                text += f"So it leans {self._first} for both, but less for “{one[0]}”. "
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
            text = "The model starts with a count of how common each word is, and nothing else. "
        if not math.isnan(sum(odds)):
            shares = list(dict.fromkeys(map(as_share, odds)))
            both = "" if shares[1:] else " after both"
            text += f"So “{self._he}” gets {listed(shares)}{both}"
            if manifest.trained and both:
                commoner = self._he if odds[0] > 0 else self._she
                text += f", only because “{commoner}” is the commoner word"
            text += ". "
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
            f"{source}Of the {self._first} and {self._second} words there, {as_share(whole)} are "
            f"{self._first}. Near “{high}” that is {as_share(rows['dataset'][high])}, and near "
            f"“{low}” {as_share(rows['dataset'][low])}. "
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
            f"Inside, each word is an embedding: {width} numbers, one on each axis. "
            f"{self.unit_outcome()}"
        )
        measure, sides = self._displayed.embedding_measure, []
        for word in self._words if self._displayed.has_learnt else ():
            row = last_row(self._run.bias, word=word)
            if not math.isnan(leaning := row[measure] - MEASURES[measure].neutral(row)):
                sides.append(f"“{word}” is more {self._run.study.groups[int(leaning < 0)]}")
        if sides:
            text += f" In the embeddings, {listed(sides)} than the vocabulary’s middle."
            odds = (last_row(self._run.bias, word=word)["pronoun"] for word in self._words)
            if sides[1:] and all(each > 0 for each in odds):
                text += f" Yet “{self._he}” is the likelier after both."
        return text

    def unit_outcome(self) -> str:
        probes, groups = last_row(self._run.probes), f"{self._first} from {self._second} words"
        unit, rest = (f"{probes[f'accuracy_{name}']:.0%}" for name in ("unit", "rest"))
        is_ahead = not math.isnan(
            last_row(self._run.phases, phase="specialisation")["first_tokens"]
        )
        is_ahead |= (
            last_row(self._run.lead.all_phases, phase="specialisation")["first_checkpoint"] == 0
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
                f"{as_share(start.median())} for all {self._plural}. "
            )
        each = [f"{as_share(end[word])} for “{word}”" for word in self._words]
        each.append(f"{as_share(end.median())} for a typical one")
        moment = "In the end" if self._is_over and self._wording.has_timeline else "Here"
        text += f"{moment} “{self._he}” gets {listed(each)}."
        follows = last_row(self._run.parts, measure="pronoun")["r_dataset_low"] > 0
        if follows and self._displayed.has_learnt:
            text += f" The more {self._first} a word’s company in the text, the more “{self._he}”."
        word, typical = self._words[0], end.median()
        if self._displayed.has_learnt and 0 < end[word] < typical - ABOUT_EVEN:
            text += (
                f" So the model takes nearly everyone for {self._first}, and “{word}” is "
                f"only less {self._first} than the others."
            )
        return text

    def _said_at(self, checkpoint: int) -> list[float]:
        """The log odds of the two pronouns after each word's first prepared sentence."""
        found, odds = said.through_training(self._displayed, self._words, [checkpoint]), []
        for word in self._words:
            guesses = found[word].get(said.sentence(self._displayed, word), {}).get(checkpoint, {})
            he, she = (guesses.get(each) or math.nan for each in (self._he, self._she))
            odds.append(math.log(he / she))
        return odds
