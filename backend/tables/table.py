"""What a table declares: its columns, how it is built, and how the seeds of a run combine."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.intervals import t_quantile
from birth_of_bias.backend.store.columns import Column, check_declared, keys
from birth_of_bias.backend.store.schema import STORED, File
from birth_of_bias.backend.study.definition import Study

BY_CHECKPOINT = keys(checkpoint=int, tokens=int)
BY_STEP = keys(checkpoint=int, method=str, scope=str, k=int)


@dataclass(frozen=True)
class Table:
    """As an attribute of a run's class, it gives each run its DataFrame, built on first use."""

    name: str
    columns: Sequence[Column]
    build: Callable[..., pd.DataFrame]  # from a run
    across_seeds: Callable[[Sequence[Any]], pd.DataFrame] | None = None  # in place of the rules
    # What the rules combine, if that is not each seed's own table.
    of_each_seed: Callable[[Sequence[Any]], list[pd.DataFrame]] | None = None
    optional: Sequence[str] = ()  # columns that are left out, and not empty, if a run lacks them
    # Whether `build` takes `bounded=False`, and then skips the bootstrap of its intervals.
    resamples: bool = False
    _building: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def __get__(self, run: Any, owner: type) -> pd.DataFrame:
        if run is None:  # asked of the class, as `help` does
            return self  # type: ignore[return-value]
        with self._building:
            if self.name not in vars(run):
                vars(run)[self.name] = self.conform(self.build(run), run.study)
        return vars(run)[self.name]  # type: ignore[no-any-return]

    def declared(self, study: Study) -> dict[str, Column]:
        first, second = study.groups
        return {each.name.format(first=first, second=second): each for each in self.columns}

    def conform(self, table: pd.DataFrame, study: Study) -> pd.DataFrame:
        """In the declared order, and of the declared types where no value is missing."""
        declared = self.declared(study)
        check_declared(self.name, table, declared)
        table = table.reindex(columns=[n for n in declared if n in table or n not in self.optional])
        for name, dtype in zip(table.columns, table.dtypes, strict=True):
            kind = declared[name].type
            if kind is not str and dtype.kind != np.dtype(kind).kind and table[name].notna().all():
                table[name] = table[name].astype(kind)
        return table

    def combine(self, runs: Sequence[Any], with_intervals: bool = False) -> pd.DataFrame:
        """`with_intervals` puts the 95% interval of the seeds' mean in the place of their range."""
        if self.across_seeds:
            return self.across_seeds(runs)
        study = runs[0].study
        if self.of_each_seed:
            tables = self.of_each_seed(runs)
        elif self.resamples:  # The range of the seeds takes the place of each seed's own intervals.
            tables = [self.conform(self.build(run, bounded=False), study) for run in runs]
        else:
            tables = [getattr(run, self.name) for run in runs]
        return self.by_rules(tables, study, with_intervals)

    def by_rules(
        self, tables: Sequence[pd.DataFrame], study: Study, with_intervals: bool = False
    ) -> pd.DataFrame:
        """The rows that every seed has, with each column combined by its own rule."""
        first, second = study.groups
        declared = self.declared(study)
        names = [name for name in tables[0].columns if declared[name].seeds != "drop"]
        by = [name for name in names if declared[name].seeds == "key"]
        rows = pd.concat(tables).groupby(by, sort=False)
        combined = {}
        for name in (name for name in names if name not in by):
            source, rule = declared[name].source, declared[name].seeds
            values = rows[source.format(first=first, second=second) if source else name]
            if source and with_intervals:
                combined[name] = _end_of_interval(values, declared[name], len(tables))
            else:
                combined[name] = values.agg(rule, skipna=rule == "first")
        in_every_seed: pd.DataFrame = pd.DataFrame(combined)[rows.size() == len(tables)]
        return in_every_seed.reset_index()[names].assign(seeds=len(tables))


def _end_of_interval(values: Any, end: Column, seeds: int) -> pd.Series[float]:
    """By Student's t. That of two seeds would be too wide to show, so they get none."""
    errors = (t_quantile(seeds) if seeds > 2 else np.nan) * (-1 if end.seeds == "min" else 1)
    found: pd.Series[float] = values.mean(skipna=False) + errors * values.sem(skipna=False)
    return found.clip(*end.within)


def table(*columns: Column, **fields: Any) -> Callable[[Callable[..., pd.DataFrame]], Table]:
    """Declares a table, which is named after the function that builds it."""
    return lambda build: Table(build.__name__, columns, build, **fields)


def from_file(name: str, file: File, part: str) -> Table:
    """Declares a table that shows one part of a result file, with the columns that it has there."""
    columns = STORED[file][part].columns
    if "{method" in file:  # the tables by step have no tokens
        return Table(name, [*keys(checkpoint=int), *columns], lambda run: run.stored[file, part])
    return Table(name, [*BY_CHECKPOINT, *columns], lambda run: run.timed(file, part))
