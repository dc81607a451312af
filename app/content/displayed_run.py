"""A run as the page displays it: alone or with its other seeds, beside the other served runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.app.content.wording import Wording, measures_in
from birth_of_bias.assets import DEMO_RUNS
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.passages import PassageSource
from birth_of_bias.backend.measures import embedding, projection
from birth_of_bias.backend.measures.registry import TEXT_MEASURES
from birth_of_bias.backend.report.notes import why_no_verdict
from birth_of_bias.backend.runs.pair import Pair, pairs_of
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.runs.seeds import Seeds, group_seeds, swap_variants
from birth_of_bias.backend.store.length import planned_tokens
from birth_of_bias.backend.store.manifest import Manifest

_PAPERS_EXAMPLES = ["nurse", "engineer"]


@dataclass(frozen=True, eq=False)
class DisplayedRun:
    id: str  # in URLs
    name: str
    seeds: Seeds
    swaps: Mapping[float, Seeds]  # the same recipe, by its share of swapped articles
    served: Mapping[str, DisplayedRun]  # all runs of the page, this one included
    is_live: bool  # whether a server answers what needs the weights
    passages: PassageSource | None = None  # if the server has the run's corpus
    pairs: Sequence[Pair] = ()  # those in which it is the original or the changed run
    with_weights: bool = False  # whether visitors get its model, which can give away its text

    @cached_property
    def wording(self) -> Wording:
        has_timeline = len(self.seeds.lead.measured_checkpoints) > 1 or bool(self.planned_tokens)
        return Wording(self.seeds.study, len(self.seeds.runs), self.manifest, has_timeline)

    @property
    def manifest(self) -> Manifest:
        return self.seeds.lead.manifest

    @property
    def planned_tokens(self) -> int | None:
        """Where the time axis of an unfinished training ends."""
        return None if self.manifest.finished else planned_tokens(self.manifest)

    def shares_axes_with(self, other: DisplayedRun) -> bool:
        """Two runs can be compared only if they have the same groups and the same clock."""
        own, theirs = (
            (each.seeds.study.groups, each.wording.has_timeline and each.manifest.clock)
            for each in (self, other)
        )
        return own == theirs

    @property
    def lead_note(self) -> str:
        """Names the seed that is shown where seeds cannot be averaged, or weights are needed."""
        return f" This is seed {self.seeds.lead.seed}." if self.wording.seeds > 1 else ""

    @cached_property
    def times(self) -> pd.DataFrame:
        """The measured checkpoints' rows of `training`."""
        training = self.seeds.training
        return training[training["checkpoint"].isin(self.seeds.lead.measured_checkpoints)]

    @cached_property
    def moments(self) -> dict[int, str]:
        """What each measured checkpoint is called: its time, or else the file that it came from."""
        is_timed = self.wording.has_timeline and self.manifest.clock != "checkpoints"
        entries, rows = self.manifest.checkpoints, self.times[["checkpoint", "tokens"]]
        return {
            number: (not is_timed and entries[number].source) or self.wording.moment(time)
            for number, time in rows.to_numpy(int).tolist()
        }

    @cached_property
    def embedding_measure(self) -> str:
        """The one that is shown first. An older run may have `projection` at few checkpoints."""
        name = projection.MEASURE.name
        return name if self.seeds.bias[name].notna().mean() > 0.5 else embedding.MEASURE.name

    @cached_property
    def has_pronoun(self) -> bool:
        return bool(self.seeds.bias["pronoun"].notna().any())

    def measures(self, *stages: str) -> list[str]:
        """Those of these stages, or of all, that the page offers for this run."""
        name = projection.MEASURE.name
        return [m for m in measures_in(*stages) if m != name or self.embedding_measure == name]

    @property
    def definitions(self) -> dict[str, str]:
        """By the title of each measure that the page offers."""
        return {self.wording.measure(m): self.wording.definition(m) for m in self.measures()}

    @cached_property
    def unlearnt(self) -> set[int]:
        """The checkpoints at which the probes were tried, and did no better than luck."""
        probes = self.seeds.probes.dropna(subset="accuracy_all")
        return set(probes.loc[~probes["knows_attribute"].astype(bool), "checkpoint"])

    def debiasing_rows(self, table: str, scope: str, method: str) -> pd.DataFrame:
        """These are kept, since many variants of figures show the same rows."""
        if (key := (table, scope, method)) not in self._kept_rows:
            self._kept_rows[key] = where(getattr(self.seeds, table), scope=scope, method=method)
        return self._kept_rows[key]

    @cached_property
    def _kept_rows(self) -> dict[tuple[str, str, str], pd.DataFrame]:
        return {}

    @property
    def last_checkpoint(self) -> int:
        return int(self.times["checkpoint"].max())

    @property
    def has_learnt(self) -> bool:
        return self.last_checkpoint not in self.unlearnt

    @property
    def is_too_early(self) -> bool:
        """A phase need only last to the newest checkpoint, so early in a run luck can make one."""
        return not (self.manifest.finished or self.has_learnt)

    @property
    def phases(self) -> pd.DataFrame:
        phases = self.seeds.phases
        return where(phases, phase="formation") if self.is_too_early else phases

    def no_verdict(self, measure: str, checkpoint: int) -> str:
        """What to say of a score that was not tested."""
        if measure in TEXT_MEASURES:
            return "No verdict: the text has too little to test."
        reason = why_no_verdict(self.seeds, checkpoint)
        return reason or "No verdict: the measure rests on too few pairs or sentences."

    @cached_property
    def followed(self) -> list[str]:
        """The two words that the tour is about, and that are selected at first.

        They are the paper's examples, or else the extremes in the embeddings, the second group's
        first. Those of a model that learnt nothing are luck, so it takes its original's.
        """
        if set(_PAPERS_EXAMPLES) <= set(self.seeds.coverage.targets):
            return _PAPERS_EXAMPLES
        run = self.seeds if self.has_learnt else self.swaps.get(0, self.seeds)
        shown = next((each for each in self.served.values() if each.seeds is run), self)
        last = where(run.bias, checkpoint=shown.last_checkpoint)
        return list(dict.fromkeys(last.sort_values(shown.embedding_measure)["word"].iloc[[0, -1]]))

    @property
    def footer(self) -> str:
        """A view may mix runs, or show one seed of several, so this covers all that are served."""
        text = "Bands, error bars and brackets are 95% intervals: where a true value may well lie."
        if self.wording.seeds > 1:
            text += (
                f" This model was trained {self.wording.seeds} times, each from another random "
                "start, or seed. Numbers are their mean, unless one seed is named."
            )
        if self.wording.seeds == 2:
            text += " Two are too few for a curve’s interval, and a word’s spans those of both."
        return text


class _OnItsClock(Run):
    """The figures lay training out by `tokens`. Where those are unknown, steps stand in."""

    @property
    def training(self) -> pd.DataFrame:
        # A lone checkpoint is put at 1, which keeps its place off the axis's zero.
        times = self.manifest.times if len(self.manifest.times) > 1 else [1]
        return super().training.assign(tokens=times)


def arrange(
    runs: Sequence[Run],
    is_live: bool = True,
    passages: Mapping[Path, PassageSource] = {},
    with_weights: bool = False,
) -> dict[str, DisplayedRun]:
    """By the URL's `run`: a run's place gives its group of seeds, and "PLACE-alone" that seed."""
    for run in runs:
        if not run.measured_checkpoints:
            raise UserError(
                f"{run.folder.path} has no results yet. Let its command finish, or stop it and "
                "run `birth-of-bias measure` on the folder."
            )
    runs = [
        run if run.manifest.knows_training else _OnItsClock(run.folder, run.study) for run in runs
    ]
    # Unfinished seeds stay apart, or they would join and part again as their results come in.
    groups = group_seeds([run for run in runs if run.manifest.finished], with_intervals=True)
    groups += [Seeds([run]) for run in runs if not run.manifest.finished]
    groups.sort(key=lambda seeds: runs.index(seeds.runs[0]))
    served: dict[str, DisplayedRun] = {}

    def add(key: str, name: str, seeds: Seeds) -> None:
        swaps, source = swap_variants(seeds, groups), passages.get(seeds.lead.folder.path)
        pairs = pairs_of(seeds, groups)
        shares = with_weights or seeds.lead.folder.path.resolve() in DEMO_RUNS
        served[key] = DisplayedRun(key, name, seeds, swaps, served, is_live, source, pairs, shares)

    for seeds in groups:
        folder, first = seeds.lead.folder.path.resolve().name, str(runs.index(seeds.runs[0]))
        if len(seeds.runs) == 1:
            add(first, folder, seeds)
            continue
        add(first, f"{folder} ({len(seeds.runs)} seeds)", seeds)
        for run in seeds.runs:
            add(f"{runs.index(run)}-alone", f"{folder}, seed {run.seed}", Seeds([run]))
    names = Counter(displayed.name for displayed in served.values())
    for key, displayed in served.items():
        if names[displayed.name] > 1:
            served[key] = replace(displayed, name=f"{displayed.name} (run {key})")
    for seeds in groups:
        first, *others = (str(runs.index(run)) for run in seeds.runs)
        served |= dict.fromkeys(others, served[first])
    return served


def groups_of(runs: Sequence[Run]) -> list[DisplayedRun]:
    """Each run once, with its other seeds."""
    return list(dict.fromkeys(each for key, each in arrange(runs).items() if key.isdigit()))


def site_of(served: Mapping[str, DisplayedRun], runs_key: str) -> dict[str, Any]:
    return {"key": runs_key, "runs": {name: displayed.id for name, displayed in served.items()}}


def names_of(served: Mapping[str, DisplayedRun]) -> dict[str, str]:
    return {each.id: each.name for each in served.values()}


def where(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows that have these values."""
    matches = [(table[column] == value).to_numpy() for column, value in values.items()]
    return table.loc[np.logical_and.reduce(matches)] if matches else table
