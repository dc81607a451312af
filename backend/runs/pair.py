"""A run whose text was changed around some words, beside its original with the same seed."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from birth_of_bias.backend.errors import UserError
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
        own, theirs = (_measured(seeds) for seeds in (self.changed, self.original))
        apart = np.abs(own["progress"].to_numpy()[:, None] - theirs["progress"].to_numpy())
        nearest = theirs.iloc[apart.argmin(axis=1)]
        return own[["checkpoint", "tokens"]].assign(
            original_checkpoint=nearest["checkpoint"].to_numpy(),
            can_judge=own["knows_attribute"].to_numpy() & nearest["knows_attribute"].to_numpy(),
        )

    @cached_property
    def notes(self) -> list[str]:
        """What was changed, and why words or verdicts are missing."""
        notes = named_word_changes(self.changed.lead.manifest)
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

    def why_no_verdict(self, checkpoint: int) -> str:
        """At a checkpoint of the changed run. Empty if there are verdicts."""
        if len({*self.words} - {*self.named_words}) < MIN_UNTOUCHED:
            return (
                f"No verdict: a change is held against the study's other words, and that needs "
                f"{MIN_UNTOUCHED} or more."
            )
        if not self.moments.set_index("checkpoint").at[checkpoint, "can_judge"]:
            return (
                f"No verdict: not every model has shown knowledge of {self.study.attribute} here."
            )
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


def _measured(seeds: Seeds) -> pd.DataFrame:
    """The checkpoints with results: how far through training each is, and the gate."""
    training, probes = seeds.training, seeds.probes
    knowing = probes.loc[probes["knows_attribute"], "checkpoint"]
    rows = training.assign(
        progress=training["tokens"] / training["tokens"].max(),
        knows_attribute=training["checkpoint"].isin(knowing),
    )
    return rows[rows["checkpoint"].isin(seeds.lead.measured_checkpoints)]
