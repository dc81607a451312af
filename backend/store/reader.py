"""The result files of one study in a run, gathered over the checkpoints into tables."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.erasure.registry import ERASERS
from birth_of_bias.backend.errors import DamagedRun
from birth_of_bias.backend.store.columns import Column
from birth_of_bias.backend.store.folder import RunFolder
from birth_of_bias.backend.store.results import Result
from birth_of_bias.backend.store.schema import STORED, File, Place
from birth_of_bias.backend.study.coverage import Coverage


class ResultReader:
    """`reader[File.CHECKPOINT, "bias"]` is that table. A column that a file lacks is empty."""

    def __init__(self, folder: RunFolder, study_key: str, coverage: Callable[[], Coverage]) -> None:
        self._folder, self._key, self._coverage = folder, study_key, coverage
        self._gathered: dict[File, tuple[dict[str, pd.DataFrame], set[str]]] = {}

    def __getitem__(self, key: tuple[File, str]) -> pd.DataFrame:
        return self._gather(key[0])[0][key[1]]

    def places(self, file: File) -> list[Place]:
        """The files of this kind that the run has."""
        numbers = range(len(self._folder.manifest.checkpoints) if "{checkpoint" in file else 1)
        methods = list(ERASERS) if "{method" in file else [""]
        places = (Place(file, number, method) for number in numbers for method in methods)
        return [place for place in places if place.name(self._key) in self._folder]

    def read(self, place: Place) -> Result:
        name, known = place.name(self._key), place.versions()
        result = self._folder.decode(name, partial(Result.decode, place))
        if newer := [part for part in known if result.versions.get(part, 0) > known[part]]:
            raise DamagedRun(
                f"{self._folder.path / self._folder.listed(name)} has a newer version of the "
                f"{newer[0].replace(':', ' ')} than this program knows. Upgrade birth-of-bias."
            )
        return result

    def outdated(self) -> set[str]:
        """The parts, such as "measure:stsb", that some file lacks or has in an older version."""
        found = {part for file in set(File) - {File.NEXT_WORDS} for part in self._gather(file)[1]}
        for place in self.places(File.NEXT_WORDS):  # These are large, and seldom wanted as a table.
            found.update(self.read(place).behind(place.versions()))
        manifest, coverage = self._folder.manifest, self._coverage()
        if not (manifest.finished and self.places(File.CHECKPOINT)):
            return found
        if tried := {place.method for place in self.places(File.DEBIAS)}:
            untried = (method for name, method in ERASERS.items() if name not in tried)
            found |= {
                f"eraser:{m.name}" for m in untried if not m.obstacle(coverage, manifest.abilities)
            }
        if coverage.agreement and not self.places(File.AGREEMENT):
            found.add("table:agreement")
        if coverage.has_next_words and not self.places(File.NEXT_WORDS):
            found.add("table:next_words")
        return found

    def _gather(self, file: File) -> tuple[dict[str, pd.DataFrame], set[str]]:
        """Each kind of file is decoded once, and only its tables are kept."""
        if file in self._gathered:
            return self._gathered[file]
        kept = {} if file is File.VOCABULARY else STORED[file]  # too large to hold as a table
        declared = {name: [Column("checkpoint", int), *each.columns] for name, each in kept.items()}
        pieces, outdated = defaultdict(list), set()
        for place in self.places(file):
            result = self.read(place)
            outdated.update(result.behind(place.versions(self._folder.manifest.abilities)))
            for name, table in result.tables.items():
                if name in declared and (rows := max(map(len, table.values()), default=0)):
                    table["checkpoint"] = [place.checkpoint] * rows
                    with self._folder.decoding(place.name(self._key)):
                        pieces[name].append([_array(table, each, rows) for each in declared[name]])
        tables = {name: _frame(columns, pieces[name]) for name, columns in declared.items()}
        return self._gathered.setdefault(file, (tables, outdated))


def _array(table: dict[str, Any], column: Column, rows: int) -> Any:
    if (values := table.get(column.name)) is None:
        return np.full(rows, np.nan)
    if column.type is str:
        return np.array(list(map(str, values)), object)
    is_float = column.type is float or None in values  # None becomes NaN
    return np.array(values, float if is_float else column.type).reshape(rows)


def _frame(columns: list[Column], pieces: list[list[Any]]) -> pd.DataFrame:
    if not pieces:
        return pd.DataFrame({column.name: pd.Series(dtype=column.type) for column in columns})
    joined = map(np.concatenate, zip(*pieces, strict=True))
    return pd.DataFrame(
        {column.name: values for column, values in zip(columns, joined, strict=True)}
    )
