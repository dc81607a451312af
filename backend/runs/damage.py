"""Telling a damaged run from a bug, when a table cannot be made."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd

from birth_of_bias.backend.errors import DamagedRun, UserError
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.schema import STORED, File


@contextmanager
def reading(runs: Iterable[Run]) -> Iterator[None]:
    """A stranger's files may each be sound and yet not agree, which can cause any error.

    So after an error this looks for such a file. If there is none, the error is a bug, and stays.
    """
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if problem := next((problem for run in runs for problem in misfits(run)), None):
            raise DamagedRun(problem) from error
        raise


def misfits(run: Run) -> Iterator[str]:
    """A message for each stored table whose rows cannot be those of this run."""
    for file in (File.DATASET, File.CHECKPOINT, File.DEBIAS, File.PERPLEXITY):
        for place in run.stored.places(file):
            tables = run.stored.read(place).tables
            for name, declared in STORED[file].items():
                keys = [column.name for column in declared.columns if column.seeds == "key"]
                if not _fits(run, keys, tables.get(name, {})):
                    listed = run.folder.listed(place.name(run.study_key))
                    yield (
                        f"{run.folder.path / listed} is damaged: "
                        f"its table `{name}` and the run's study do not fit together."
                    )


def _fits(run: Run, keys: list[str], table: Mapping[str, Any]) -> bool:
    """Each row needs keys of its own, and each step of a table of words needs all the words."""
    if not any(table.values()):
        return keys != ["word"] or not run.coverage.targets  # Only these tables are never empty.
    if any(key not in table or None in table[key] for key in keys):
        return False
    rows = pd.DataFrame({key: list(map(str, table[key])) for key in keys})
    if rows.duplicated().any():
        return False
    if "word" not in keys:
        return True
    if "family" in keys:  # the probes' words, and not the study's
        return set(rows["word"]) == {word for pair in run.coverage.pairs for word in pair.words}
    steps = [key for key in keys if key != "word"]
    parts = [part for _, part in rows.groupby(steps)] if steps else [rows]
    return all(set(part["word"]) == set(run.coverage.targets) for part in parts)
