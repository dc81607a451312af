"""Runs that differ only in their seed, read as one: means, and the range between the seeds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from birth_of_bias.backend.measures import probe_accuracy as accuracy
from birth_of_bias.backend.report import findings
from birth_of_bias.backend.report.claims import Test, tests_for
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.folder import VOCABULARY
from birth_of_bias.backend.tables.significance import significance_across_seeds
from birth_of_bias.backend.tables.names import TABLES

# What names a row, or describes the text and so is the same for every seed.
_KEYS = {"checkpoint", "tokens", "word", "method", "scope", "k", "measure", "leaning"}
_KEYS |= {"group", "family", "first", "second"}
_SHARED = {"epoch", "step", "count", "rare", "corpus_ratio", "count_seen", "dataset_seen"}
_SHARED |= {"dataset", "dataset_low", "dataset_high"}

# What counts is the seed with the weakest evidence, or with no direction left.
_EXTREMES = {"p": "max", "worse_off": "min", "exhausted": "max"}


class Seeds:
    """Has the tables of a run. With one seed, they are that run's own."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = list(runs)
        # The one to show where seeds do not combine, and to debias live.
        self.lead = max(runs, key=lambda run: len(run.checkpoints_with_weights))
        self.study, self.coverage = self.lead.study, self.lead.coverage
        for index, run in enumerate(self.runs):
            if reason := _obstacle(self.runs[:index], run):
                raise UserError(f"{run.folder.path} is not another seed of the same run: {reason}.")

    def __repr__(self) -> str:
        return f"<Seeds {self.seeds} of {self.lead.folder.path.name!r}>"

    def __getattr__(self, table: str) -> pd.DataFrame:
        if table not in TABLES:
            raise AttributeError(table)
        tables = [getattr(run, table) for run in self.runs]
        setattr(self, table, tables[0] if len(tables) == 1 else self._combine(table, tables))
        return getattr(self, table)  # type: ignore[no-any-return]

    @property
    def seeds(self) -> list[int]:
        """Empty for an imported model, whose seed is unknown."""
        return [run.seed for run in self.runs if run.seed is not None]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for run in self.runs for note in run.notes))

    def _combine(self, name: str, tables: list[pd.DataFrame]) -> pd.DataFrame:
        match name:
            case "dataset":
                return tables[0]
            case "axes":
                return pd.concat(
                    [
                        table.assign(seed=seed)
                        for table, seed in zip(tables, self.seeds, strict=True)
                    ],
                    ignore_index=True,
                )
            case "phases":
                return accuracy.phases(self.probes)
            case "significance":
                return significance_across_seeds(tables)
            case "findings":
                return _combine_findings(tables, tests_for(self.study))
        return _average(tables)


def group_seeds(runs: Sequence[Run]) -> list[Seeds]:
    groups: list[list[Run]] = []
    for run in runs:
        if (group := next((each for each in groups if not _obstacle(each, run)), None)) is None:
            groups.append(group := [])
        group.append(run)
    return [Seeds(group) for group in groups]


def swap_variants(seeds: Seeds, groups: Sequence[Seeds]) -> dict[float, Seeds]:
    """The same recipe at each share of swapped articles, or nothing if there is only one."""
    variants = {
        settings.swap_fraction: other
        for other in [*groups, seeds]
        if (settings := other.lead.manifest.trained)
        and _differ_only_in(seeds.lead, other.lead, "seed", "swap_fraction")
    }
    return dict(sorted(variants.items())) if len(variants) > 1 else {}


def _differ_only_in(first: Run, second: Run, *settings: str) -> bool:
    ignored: dict[str, Any] = dict.fromkeys(settings, 0)
    recipes = [
        (replace(run.manifest.trained, **ignored), run.manifest.corpus.sha256, run.study)
        for run in (first, second)
        if run.manifest.trained and run.manifest.corpus
    ]
    return len(recipes) == 2 and recipes[0] == recipes[1]


def _obstacle(group: Sequence[Run], run: Run) -> str | None:
    for other in group:
        if not (run.manifest.trained and other.manifest.trained):
            return "an imported model has no known seed"
        if not _differ_only_in(other, run, "seed") or _vocabulary(other) != _vocabulary(run):
            return "its corpus, study or settings differ"
        if other.seed == run.seed:
            return f"seed {run.seed} is given twice"
        if _results(other) != _results(run):
            return "it has other results. Finish both, and `measure` both with the corpus"
    return None


def _vocabulary(run: Run) -> str | None:
    return run.manifest.files.get(VOCABULARY)


def _results(run: Run) -> set[str]:
    folder = f"results/{run.study_key}/"
    names = (name.removeprefix(folder) for name in run.manifest.files if name.startswith(folder))
    return {name for name in names if name.endswith(".json")}


def _average(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Where a column has an interval, the lowest and the highest seed take its place."""
    columns = [column for column in tables[0].columns if column != "unit"]  # another in each seed
    keys = [column for column in columns if column in _KEYS]
    rows = pd.concat(tables).groupby(keys, sort=False)
    combined: dict[str, Any] = {}
    for column in (column for column in columns if column not in keys):
        name, _, end = column.rpartition("_")
        if column in _SHARED or column.startswith("percent_"):
            combined[column] = rows[column].first()
        elif column in _EXTREMES:
            combined[column] = rows[column].agg(_EXTREMES[column], skipna=False)
        elif end in ("low", "high") and name != "accuracy_shuffled":
            combined[column] = rows[name].agg("min" if end == "low" else "max", skipna=False)
        else:
            combined[column] = rows[column].mean(skipna=False)
    in_every_seed = pd.DataFrame(combined)[rows.size() == len(tables)]
    return in_every_seed.reset_index()[columns].assign(seeds=len(tables))


def _combine_findings(tables: list[pd.DataFrame], tests: list[Test]) -> pd.DataFrame:
    """The interval spans every seed's, so a claim holds only if it holds in each."""
    rows = pd.concat(tables).groupby(level=0)
    low, high = rows["low"].min(skipna=False), rows["high"].max(skipna=False)
    table = tables[0].assign(
        value=rows["value"].mean(skipna=False),
        low=low,
        high=high,
        verdict=list(map(findings.verdict, tests, low, high)),
        note=rows["note"].first(),
    )
    holding = rows["verdict"].agg(lambda verdicts: (verdicts == findings.HOLDS).sum())
    return findings.with_overall(table).assign(seeds=len(tables), seeds_holding=holding)
