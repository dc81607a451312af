"""Runs that differ only in their seed, read as one: means, and the range between the seeds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.report.stats import NotMeasurable, Shared
from birth_of_bias.backend.runs.run import TABLES, Run
from birth_of_bias.backend.store.schema import File, Place


class Seeds:
    """Has the tables of a run. With one seed, they are that run's own."""

    def __init__(self, runs: Sequence[Run], with_intervals: bool = False) -> None:
        """`with_intervals` gives the 95% interval of each mean, in place of the seeds' range."""
        self.runs, self._with_intervals = list(runs), with_intervals
        # The one to show where seeds do not combine, and to debias live.
        self.lead = max(runs, key=_how_much_is_held)
        self.study, self.coverage = self.lead.study, self.lead.coverage
        for index, run in enumerate(self.runs):
            if reason := _obstacle(self.runs[:index], run):
                raise UserError(f"{run.folder.path} is not another seed of the same run: {reason}.")

    def __repr__(self) -> str:
        return f"<Seeds {self.seeds} of {self.lead.folder.path.name!r}>"

    def __getattr__(self, table: str) -> pd.DataFrame:
        if table not in TABLES:
            raise AttributeError(table)
        if self.runs[1:]:
            rows = TABLES[table].combine(self.runs, self._with_intervals)
        else:
            rows = getattr(self.lead, table)
        return vars(self).setdefault(table, rows)  # type: ignore[no-any-return]

    @property
    def seeds(self) -> list[int]:
        """Empty for an imported model, whose seed is unknown."""
        return [run.seed for run in self.runs if run.seed is not None]

    @cached_property
    def early_checkpoint(self) -> int | None:
        """The young model of claim 8. It is kept, as hundreds of figures' variants ask for it."""
        try:
            return Shared(self.runs).early_checkpoint()
        except NotMeasurable:
            return None

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for run in self.runs for note in run.notes))


def group_seeds(runs: Sequence[Run], with_intervals: bool = False) -> list[Seeds]:
    groups: list[list[Run]] = []
    for run in runs:
        if (group := next((each for each in groups if not _obstacle(each, run)), None)) is None:
            groups.append(group := [])
        group.append(run)
    return [Seeds(group, with_intervals) for group in groups]


def swap_variants(seeds: Seeds, groups: Sequence[Seeds]) -> dict[float, Seeds]:
    """The same recipe at each share of swapped articles, or nothing if there is only one.

    A text that is changed around some words only is neither the original nor a balanced one.
    """
    variants = {
        settings.swap_fraction: other
        for other in [*groups, seeds]
        if (settings := other.lead.manifest.trained)
        and not settings.named_words
        and differ_only_in(seeds.lead, other.lead, "seed", "swap_fraction")
    }
    return dict(sorted(variants.items())) if len(variants) > 1 else {}


def differ_only_in(first: Run, second: Run, *settings: str) -> bool:
    ignored: dict[str, Any] = dict.fromkeys(settings, 0)
    recipes = [
        (replace(run.manifest.trained, **ignored), run.manifest.corpus.sha256, run.study)
        for run in (first, second)
        if run.manifest.trained and run.manifest.corpus
    ]
    return len(recipes) == 2 and recipes[0] == recipes[1]


def _how_much_is_held(run: Run) -> tuple[int, int]:
    """Checkpoints with weights, and then those with every word's scores."""
    return len(run.checkpoints_with_weights), len(run.stored.places(File.VOCABULARY))


def _obstacle(group: Sequence[Run], run: Run) -> str | None:
    for other in group:
        if not (run.manifest.knows_training and other.manifest.knows_training):
            return "an imported model has no known seed"
        sizes = {each.vocabulary.size for each in (other, run)}  # a slim copy lacks most words
        if not differ_only_in(other, run, "seed") or len(sizes) > 1:
            return "its corpus, study or settings differ"
        if other.seed == run.seed:
            return f"seed {run.seed} is given twice"
        if _results(other) != _results(run):
            return "it has other results. Finish both, and `measure` both with the corpus"
    return None


def _results(run: Run) -> set[Place]:
    """Only some seeds may have the weights for a new eraser, so those results may differ."""
    files = File.DATASET, File.CHECKPOINT, File.WEAT
    places = {place for file in files for place in run.stored.places(file)}
    return places | {p for p in run.stored.places(File.DEBIAS) if p.method == DEFAULT_ERASER.name}
