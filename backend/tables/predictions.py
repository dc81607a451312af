"""What the model says next: whether it follows a stated group, and which words it expects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from birth_of_bias.backend.intervals import with_bounds
from birth_of_bias.backend.store.columns import SHARE, estimates
from birth_of_bias.backend.store.schema import STORED, File
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, from_file, table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables

AGREEMENT = estimates("agreement", "agreement_{first}", "agreement_{second}", within=SHARE)


def by_group_names(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Stored columns say "first" and "second", where the tables name the groups."""
    stored = with_bounds("agreement_first", "agreement_second")
    named = with_bounds(*(f"agreement_{group}" for group in study.groups))
    return rows.rename(columns=dict(zip(stored, named, strict=True)))


@table(*BY_CHECKPOINT, *AGREEMENT)
def agreement(run: RunTables) -> pd.DataFrame:
    return by_group_names(run.timed(File.AGREEMENT, "agreement"), run.study)


probabilities = from_file("probabilities", File.NEXT_WORDS, "probabilities")


def _of_each_seed(runs: Sequence[Any]) -> pd.DataFrame:
    """Seeds rank different words, so their lists stand side by side."""
    tables: list[pd.DataFrame] = [run.next_words.assign(seed=run.seed) for run in runs]
    return pd.concat(tables, ignore_index=True)


@table(*BY_CHECKPOINT, *STORED[File.NEXT_WORDS]["next_words"].columns, across_seeds=_of_each_seed)
def next_words(run: RunTables) -> pd.DataFrame:
    return run.timed(File.NEXT_WORDS, "next_words")
