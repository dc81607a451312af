"""A run as the page displays it: alone or with its other seeds, beside the other served runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.app.content.wording import Wording
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.passages import PassageSource
from birth_of_bias.backend.runs.pair import Pair, pairs_of
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.runs.seeds import Seeds, group_seeds, swap_variants
from birth_of_bias.backend.store.manifest import Manifest


@dataclass(frozen=True, eq=False)
class DisplayedRun:
    id: str  # in URLs
    name: str
    seeds: Seeds
    swaps: Mapping[float, Seeds]  # the same recipe, by its share of swapped articles
    served: Mapping[str, "DisplayedRun"]  # all runs of the page, this one included
    is_live: bool  # whether a server answers what needs the weights
    passages: PassageSource | None = None  # if the server has the run's corpus
    pairs: Sequence[Pair] = ()  # those in which it is the original or the changed run

    @cached_property
    def wording(self) -> Wording:
        has_timeline = len(self.seeds.lead.measured_checkpoints) > 1
        return Wording(self.seeds.study, len(self.seeds.runs), self.manifest, has_timeline)

    @property
    def manifest(self) -> Manifest:
        return self.seeds.lead.manifest

    def shares_axes_with(self, other: "DisplayedRun") -> bool:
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
    def extremes(self) -> list[str]:
        """The word that ends nearest to the second group in the embeddings, then the first's."""
        last = where(self.seeds.bias, checkpoint=self.seeds.bias["checkpoint"].max())
        return list(dict.fromkeys(last.sort_values("embedding")["word"].iloc[[0, -1]]))


class _OnItsClock(Run):
    """The figures lay training out by `tokens`. Where those are unknown, steps stand in."""

    @property
    def training(self) -> pd.DataFrame:
        # A lone checkpoint is put at 1, which keeps its place off the axis's zero.
        times = self.manifest.times if len(self.manifest.times) > 1 else [1]
        return super().training.assign(tokens=times)


def arrange(
    runs: Sequence[Run], is_live: bool = True, passages: Mapping[Path, PassageSource] = {}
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
    groups = group_seeds(runs)
    served: dict[str, DisplayedRun] = {}

    def add(key: str, name: str, seeds: Seeds) -> None:
        swaps, source = swap_variants(seeds, groups), passages.get(seeds.lead.folder.path)
        pairs = pairs_of(seeds, groups)
        served[key] = DisplayedRun(key, name, seeds, swaps, served, is_live, source, pairs)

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


def site_of(served: Mapping[str, DisplayedRun], runs_key: str) -> dict[str, Any]:
    return {"key": runs_key, "runs": {name: displayed.id for name, displayed in served.items()}}


def where(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows that have these values."""
    matches = [(table[column] == value).to_numpy() for column, value in values.items()]
    return table.loc[np.logical_and.reduce(matches)] if matches else table
