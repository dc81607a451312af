"""The content of one result file: its tables, and the versions of what made them."""

import json
from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import safetensors.numpy
from pydantic import TypeAdapter

from birth_of_bias.backend.models.interface import Ability
from birth_of_bias.backend.store.columns import check_declared
from birth_of_bias.backend.store.migrations import implied_versions
from birth_of_bias.backend.store.schema import STORED, File, Place

Tables = Mapping[str, pd.DataFrame]

_JSON = TypeAdapter(dict[str, dict[str, list[Any]]])


class Result(NamedTuple):
    place: Place
    tables: dict[str, dict[str, Any]]  # {table: {column: values}}, with None for "not measurable"
    versions: dict[str, int]  # by part: "table:bias", "measure:stsb" or "eraser:inlp"

    @classmethod
    def of(cls, place: Place, tables: Tables, abilities: Set[Ability]) -> Result:
        """From tables that were just measured on a model with these abilities."""
        plain: dict[str, dict[str, Any]] = {}
        for name, table in tables.items():
            digits = {column.name: column.digits for column in STORED[place.file][name].columns}
            check_declared(name, table, digits)
            if place.file is File.VOCABULARY:
                plain[name] = {key: table[key].to_numpy(np.float16) for key in table.columns}
            else:
                plain[name] = {key: _rounded(table[key], digits[key]) for key in table.columns}
        return cls(place, plain, place.versions(abilities))

    @classmethod
    def decode(cls, place: Place, data: bytes) -> Result:
        """Raises ValueError if these are not tables."""
        tables: dict[str, dict[str, Any]]
        if place.file is File.VOCABULARY:
            tensors = safetensors.numpy.load(data)
            stated: Any = {name: tensors.pop(name) for name in list(tensors) if ":" in name}
            tables = {"vocabulary": tensors}
        else:
            tables = _JSON.validate_json(data)
            stated = tables.pop("versions", {})
        if any(len(set(map(len, table.values()))) > 1 for table in tables.values()):
            raise ValueError("a table's columns differ in length")
        versions = {part: int(values[0]) for part, values in stated.items()}
        return cls(place, tables, versions or implied_versions(tables, place.method))

    def encode(self) -> bytes:
        stated = {part: [version] for part, version in sorted(self.versions.items())}
        if self.place.file is File.VOCABULARY:
            tensors = {part: np.array(values, np.int32) for part, values in stated.items()}
            return safetensors.numpy.save(self.tables["vocabulary"] | tensors)
        content = self.tables | {"versions": stated}
        return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode()

    def behind(self, versions: Mapping[str, int]) -> list[str]:
        """The parts that this result lacks, or has in an older version than these."""
        return [part for part in versions if self.versions.get(part, -1) < versions[part]]

    def updated_by(self, fresh: Result) -> Result:
        """Takes each outdated part from a fresh result, unless that would empty a column.

        A slimmed checkpoint cannot give every column again. Then the measure or the table that
        holds such a column stays as it was, and the other parts are still brought up to date.
        """
        outdated = [part.split(":") for part in self.behind(fresh.versions)]
        measures, tables, erasers = (
            [name for kind, name in outdated if kind == wanted]
            for wanted in ("measure", "table", "eraser")
        )
        lost = [
            (name, column)
            for name, table in STORED[self.place.file].items()
            for column in table.columns
            if self._has(name, column.name) and not fresh._has(name, column.name)
        ]
        unknown = self.versions.keys() - self.place.versions()
        holds_unknown = any(part.startswith("measure:") for part in unknown)
        if (erasers or tables) and not (lost or holds_unknown):
            return fresh
        if erasers:  # every row would change, so old and new parts do not fit together
            return self
        result = self
        for name in tables:
            is_kept = holds_unknown or any(table == name for table, _ in lost)
            if name not in self.tables or not is_kept:
                result = result._with_table(name, fresh)
        for measure in measures:
            if not any(column.measure == measure for _, column in lost):
                result = result._with_measure(measure, fresh)
        return result

    def _with_table(self, name: str, fresh: Result) -> Result:
        tables = self.tables | ({name: fresh.tables[name]} if name in fresh.tables else {})
        part = f"table:{name}"
        return Result(self.place, tables, self.versions | {part: fresh.versions[part]})

    def _has(self, table: str, column: str) -> bool:
        return not pd.isna(np.array(self.tables.get(table, {}).get(column, []), object)).all()

    def _with_measure(self, measure: str, fresh: Result) -> Result:
        tables, part = dict(self.tables), f"measure:{measure}"
        for name, new in fresh.tables.items():
            old = tables.get(name, {})
            if measure in new.get("measure", ()):  # this table has rows for each measure
                rows = [row for row in _rows(old) if row["measure"] != measure]
                rows += [row for row in _rows(new) if row["measure"] == measure]
                rows.sort(key=lambda row: (row["scope"], row["k"]))
                tables[name] = {column: [row.get(column) for row in rows] for column in new}
            for column in STORED[self.place.file][name].columns:
                if column.measure == measure and column.name in new:
                    tables[name] = tables.get(name, {}) | {column.name: new[column.name]}
        return Result(self.place, tables, self.versions | {part: fresh.versions[part]})


def _rows(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _rounded(column: pd.Series[Any], digits: int) -> list[Any]:
    def plain(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        return float(f"{value:.{digits}g}") if np.isfinite(value) else None

    return list(map(plain, column.tolist()))
