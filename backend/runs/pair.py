"""A run whose text was changed around some words, beside its original with the same seed."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.report.notes import why_gate_is_closed
from birth_of_bias.backend.report.text_changes import named_word_changes, quoted
from birth_of_bias.backend.runs.changes import changes
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.runs.seeds import Seeds, differ_only_in
from birth_of_bias.backend.tables.untouched_words import MIN_UNTOUCHED


class Pair:
    """`original` and `changed` have the same seeds, in the same order."""

    changes = changes

    def __init__(self, runs: Sequence[Run]) -> None:
        """The runs may come in any order."""
        changed = [run for run in runs if _named_words(run)]
        originals = [run for run in runs if not _named_words(run)]
        if not (changed and originals):
            raise UserError(
                "`changes` compares a run that was made with --near or --drop with its original. "
                "Name both, and any further seeds of both."
            )
        self.changed, by_seed = Seeds(changed), {run.seed: run for run in Seeds(originals).runs}
        if reason := _obstacle(originals[0], changed[0], "seed"):
            raise UserError(
                f"{originals[0].folder.path} is not the original of {changed[0].folder.path}: "
                f"{reason}."
            )
        for run in runs:
            if run.seed not in by_seed or run.seed not in self.changed.seeds:
                raise UserError(
                    f"{run.folder.path} has seed {run.seed}, and no run of the other kind has. "
                    "Only runs with the same seed are paired."
                )
            if not run.manifest.finished:
                raise UserError(f"{run.folder.path} is unfinished. Let its command finish.")
        self.original = Seeds([by_seed[run.seed] for run in changed])
        self.study, self.named_words = self.changed.study, _named_words(changed[0])

    def __repr__(self) -> str:
        return f"<Pair of {self.original!r} and {self.changed!r}>"

    @cached_property
    def words(self) -> list[str]:
        """The named words that the model knows, and then the study's others."""
        original = self.original.lead
        named = [word for word in self.named_words if word in original.vocabulary]
        return list(dict.fromkeys([*named, *original.coverage.targets]))

    @cached_property
    def moments(self) -> pd.DataFrame:
        """Each checkpoint of the changed run, with the original's that is as far through training.

        Those have the same number, unless dropped articles have made the epochs shorter.
        """
        own, theirs = self.changed.training, self.original.training
        apart = np.abs(_progress(own)[:, None] - _progress(theirs))
        return own[["checkpoint", "tokens"]].assign(original_checkpoint=apart.argmin(axis=1))

    @cached_property
    def notes(self) -> list[str]:
        """What was changed, and why words or verdicts are missing."""
        notes = named_word_changes(self.changed.lead.manifest)
        if even := self.words_of_even_text:
            notes.append(
                f"The text around {quoted(even)} was about 50-50 already, so the swap hardly "
                "changed it. Finding no effect there says nothing about the cause."
            )
        if unknown := [word for word in self.named_words if word not in self.words]:
            notes.append(f"Outside the vocabulary, and so without scores: {quoted(unknown)}.")
        targets = self.original.coverage.targets
        if guests := [word for word in self.words if word not in targets]:
            notes.append(
                f"Outside the study, and so scored in the embeddings only: {quoted(guests)}."
            )
        if reason := self.why_no_verdict(self.moments["checkpoint"].iloc[-1]):
            notes.append(reason)
        return notes

    @cached_property
    def words_of_even_text(self) -> list[str]:
        """Those of `--near` whose `dataset` interval holds 0."""
        settings, text = self.changed.lead.manifest.trained, self.original.lead.dataset
        is_even = (text["dataset_low"] <= 0) & (text["dataset_high"] >= 0)
        is_swapped = text["word"].isin(settings.near if settings else ())
        return list(text.loc[is_even & is_swapped, "word"])

    def why_no_verdict(self, checkpoint: int) -> str:
        """At a checkpoint of the changed run. Empty if there are verdicts."""
        if len({*self.words} - {*self.named_words}) < MIN_UNTOUCHED:
            return (
                "No verdict is given: a change is held against those of the study's other words, "
                f"and that takes {MIN_UNTOUCHED} or more."
            )
        twin = self.moments["original_checkpoint"].iloc[checkpoint]
        sides = ("original", self.original, twin), ("changed", self.changed, checkpoint)
        for name, seeds, number in sides:
            if reason := why_gate_is_closed(seeds.runs, number):
                return f"{reason} That is so in the {name} run."
        return ""


def pairs_of(seeds: Seeds, groups: Sequence[Seeds]) -> list[Pair]:
    """Its pair with each group that is its original or a change of it, over the seeds of both."""
    pairs = []
    for other in groups:
        twins = [
            (first, second)
            for first, second in product(seeds.runs, other.runs)
            if _is_original_of(first, second) or _is_original_of(second, first)
        ]
        if twins:
            pairs.append(Pair([run for twin in twins for run in twin]))
    return pairs


def _is_original_of(original: Run, changed: Run) -> bool:
    are_finished = original.manifest.finished and changed.manifest.finished
    return are_finished and bool(_named_words(changed)) and not _obstacle(original, changed)


def _named_words(run: Run) -> tuple[str, ...]:
    return run.manifest.trained.named_words if run.manifest.trained else ()


def _obstacle(original: Run, changed: Run, *ignored: str) -> str | None:
    before, after = original.manifest.trained, changed.manifest.trained
    if not (before and after):
        return "it is an imported model"
    if before.named_words or (after.near and before.swap_fraction):
        return "its own text was changed"
    if after.near:
        ignored += ("swap_fraction",)
    if not differ_only_in(original, changed, "near", "drop", *ignored):
        return "its corpus, study or settings differ"
    return None


def _progress(training: pd.DataFrame) -> Floats:
    tokens = training["tokens"].to_numpy(float)
    return np.asarray(tokens / tokens[-1])
