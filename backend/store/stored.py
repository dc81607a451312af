"""The result files of one study in a run, gathered over the checkpoints into tables."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.erasure.erasers import METHODS
from birth_of_bias.backend.store import results
from birth_of_bias.backend.store.folder import RunFolder


class Stored:
    """A table or column that a file lacks is empty: an earlier version may have written it."""

    def __init__(self, folder: RunFolder, study_key: str) -> None:
        self._folder, self._key = folder, study_key
        self._numbers = [entry.checkpoint for entry in folder.manifest.checkpoints]
        self._decode = cache(lambda name: folder.decode(name, results.decode_columns))

    def dataset(self, table: str, columns: Sequence[str]) -> pd.DataFrame:
        return self._gather([(0, results.dataset_file(self._key))], table, columns)[list(columns)]

    def measures(self, table: str, columns: Sequence[str]) -> pd.DataFrame:
        files = ((n, results.measures_file(self._key, n)) for n in self._numbers)
        return self._gather(files, table, columns)

    def weat(self, columns: Sequence[str]) -> pd.DataFrame:
        files = ((n, results.weat_file(self._key, n)) for n in self._numbers)
        return self._gather(files, "weat", columns)

    def debias(self, table: str, columns: Sequence[str]) -> pd.DataFrame:
        return self._by_method(results.debias_file, table, columns)

    def debias_perplexity(self, columns: Sequence[str]) -> pd.DataFrame:
        return self._by_method(results.debias_perplexity_file, "steps", columns)

    def is_outdated(self, name: str) -> bool:
        """Whether a file is from before its kind had intervals, so that `measure` replaces it."""
        if not (name.startswith(f"results/{self._key}/") and name.endswith(".json")):
            return False
        columns = (column for table in self._decode(name).values() for column in table)
        return not any(column.endswith(("_margin", "_low")) for column in columns)

    def has_outdated_files(self) -> bool:
        return any(map(self.is_outdated, self._folder.manifest.files))

    def _by_method(
        self, file: Callable[[str, int, str], str], table: str, columns: Sequence[str]
    ) -> pd.DataFrame:
        files = ((n, file(self._key, n, method)) for n in self._numbers for method in METHODS)
        return self._gather(files, table, ["method", "scope", "k", *columns])

    def _gather(
        self, files: Iterable[tuple[int, str]], table: str, columns: Sequence[str]
    ) -> pd.DataFrame:
        parts: dict[str, list[Any]] = {column: [] for column in ("checkpoint", *columns)}
        for checkpoint, name in files:
            stored = self._decode(name).get(table, {}) if name in self._folder else {}
            if rows := max(map(len, stored.values()), default=0):
                parts["checkpoint"].append(np.full(rows, checkpoint))
                for column in columns:
                    parts[column].append(
                        stored[column] if column in stored else np.full(rows, np.nan)
                    )
        if parts["checkpoint"]:
            return pd.DataFrame({column: np.concatenate(each) for column, each in parts.items()})
        return pd.DataFrame(parts).astype(
            {c: str if c in results.TEXT_COLUMNS else float for c in parts}
        )
