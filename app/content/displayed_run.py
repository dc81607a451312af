"""What a page can show: a run, or its seeds as one, with the runs on swapped text beside it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from birth_of_bias.app.content.wording import Wording
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.runs.seeds import Seeds, group_seeds, swap_variants
from birth_of_bias.backend.store import results
from birth_of_bias.backend.store.manifest import Manifest


@dataclass(frozen=True, eq=False)
class Shown:
    id: str  # in URLs
    name: str
    seeds: Seeds
    swaps: Mapping[float, Seeds]
    is_live: bool  # whether a server answers what needs the weights

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.seeds.study, len(self.seeds.runs), self.manifest, len(self.times) > 1)

    @property
    def manifest(self) -> Manifest:
        return self.seeds.lead.manifest

    def shares_axes_with(self, other: "Shown") -> bool:
        """Other groups would be compared under the wrong names, and steps are not tokens."""
        own, theirs = (
            (each.seeds.study.groups, each.wording.has_timeline and each.manifest.clock)
            for each in (self, other)
        )
        return own == theirs

    @property
    def lead_note(self) -> str:
        """For what cannot be averaged, or needs weights."""
        return f" This is seed {self.seeds.lead.seed}." * (self.wording.seeds > 1)

    @cached_property
    def times(self) -> pd.DataFrame:
        """The measured checkpoints' rows of `training`."""
        training = self.seeds.training
        return training[training["checkpoint"].isin(self.seeds.lead.boundaries.index)]

    @cached_property
    def extremes(self) -> list[str]:
        """The word that ends nearest to the second group in the embeddings, then the first's."""
        bias = self.seeds.bias
        words = bias[bias["checkpoint"] == bias["checkpoint"].max()].sort_values("embedding")[
            "word"
        ]
        return list(dict.fromkeys(words.iloc[[0, -1]]))


class _OnItsClock(Run):
    """The figures lay training out by `tokens`. Where those are unknown, steps stand in."""

    @cached_property
    def training(self) -> pd.DataFrame:
        # A lone checkpoint is put at 1, which keeps its place off the axis's zero.
        times = self.manifest.times if len(self.manifest.times) > 1 else [1]
        return super().training.assign(tokens=times)


def arrange(runs: Sequence[Run], is_live: bool = True) -> dict[str, Shown]:
    """By id. A run's place gives its group of seeds, and "PLACE-alone" gives that seed alone."""
    for run in runs:
        _check(run)
    runs = [_OnItsClock(run.folder, run.study) if run.manifest.imported else run for run in runs]
    groups = group_seeds(runs)
    arranged = {}
    for seeds in groups:
        folder, count = seeds.lead.folder.path.resolve().name, len(seeds.runs)
        swaps = swap_variants(seeds, groups)
        name = folder + f" ({count} seeds)" * (count > 1)
        places = [str(runs.index(run)) for run in seeds.runs]
        arranged[places[0]] = Shown(places[0], name, seeds, swaps, is_live)
        for place, run in zip(places, seeds.runs * (count > 1), strict=False):
            alone, name = Seeds([run]), f"{folder}, seed {run.seed}"
            key = f"{place}-alone"
            arranged[key] = Shown(key, name, alone, swap_variants(alone, groups), is_live)
    names = Counter(shown.name for shown in arranged.values())
    for key, shown in arranged.items():
        if names[shown.name] > 1:
            arranged[key] = replace(shown, name=f"{shown.name} (run {key})")
    for seeds in groups:
        first, *others = (str(runs.index(run)) for run in seeds.runs)
        arranged |= dict.fromkeys(others, arranged[first])
    return arranged


def _check(run: Run) -> None:
    numbers = (entry.checkpoint for entry in run.manifest.checkpoints)
    if not any(results.measures_file(run.study_key, number) in run.folder for number in numbers):
        raise UserError(
            f"{run.folder.path} has no results yet. Let its command finish, or stop it and "
            "run `birth-of-bias measure` on the folder."
        )
