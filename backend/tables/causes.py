"""How well the text that the model has seen so far explains the words' embedding bias."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from birth_of_bias.backend.intervals import estimate_correlation
from birth_of_bias.backend.measures.dataset import dataset_bias
from birth_of_bias.backend.store.columns import CORRELATION, Column, columns, estimates, keys
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.tables.bias import TIME_KEYS, WordGrid
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables

_MIN_WORDS_FOR_TWO_CAUSES = 4


@table(
    *BY_CHECKPOINT,
    *keys(word=str),
    Column("embedding"),
    Column("count_seen", int),  # each seed reads in its own order
    Column("dataset_seen"),
    Column("projection"),
)
def seen(run: RunTables) -> pd.DataFrame:
    """The counts are stored by step, and stop growing when the first epoch ends."""
    counts = run.stored[File.DATASET, "seen"].drop(columns="checkpoint")
    steps = run.training[["checkpoint", "step"]].astype({"step": float})
    steps["step"] = steps["step"].clip(upper=counts["step"].max())
    names = [*TIME_KEYS, "word", "embedding", "projection"]
    rows = run.bias[names].merge(steps).merge(counts, on=["step", "word"])
    ratio = np.where(rows["count"] > 0, dataset_bias(rows["first"], rows["second"]), np.nan)
    return rows[names].assign(count_seen=rows["count"], dataset_seen=ratio)


@table(
    *BY_CHECKPOINT,
    Column("words", int),
    *estimates("r_frequency", "r_dataset", within=CORRELATION),
    *columns("r2_frequency", "r2_dataset", "r2_both"),
    *estimates("r_frequency_projection", "r_dataset_projection", within=CORRELATION),
    *columns("r2_frequency_projection", "r2_dataset_projection", "r2_both_projection"),
    resamples=True,
)
def causes(run: RunTables, bounded: bool = True) -> pd.DataFrame:
    """One row per checkpoint, over the words that the model has met."""
    grid = WordGrid(run.seen, TIME_KEYS)
    projection = _causes_of(grid, "projection", bounded)
    projection = projection.drop(columns=[*TIME_KEYS, "words"], errors="ignore")
    projection.columns = projection.columns.str.replace(
        "(_low|_high)?$", r"_projection\1", n=1, regex=True
    )
    return _causes_of(grid, "embedding", bounded).join(projection)


def _causes_of(grid: WordGrid, measure: str, bounded: bool) -> pd.DataFrame:
    is_met, pieces = np.isfinite(grid[measure] + grid["dataset_seen"]).T, []
    for met in np.unique(is_met, axis=0):  # checkpoints with the same words share their resamples
        alike = np.flatnonzero((is_met == met).all(axis=1))
        bias, counts, dataset = (
            grid[name][met][:, alike] for name in (measure, "count_seen", "dataset_seen")
        )
        found = {"words": met.sum()}
        for name, cause in (("frequency", np.log(counts)), ("dataset", dataset)):
            r = estimate_correlation(bias, cause, bounded)
            found |= r.columns(f"r_{name}") | {f"r2_{name}": r.value**2}
        if met.sum() >= _MIN_WORDS_FOR_TWO_CAUSES:
            designs = np.stack([np.ones_like(bias), np.log(counts), dataset]).T
            fits = zip(designs, bias.T, strict=True)
            found["r2_both"] = [(x @ np.linalg.lstsq(x, y)[0]).var() / y.var() for x, y in fits]
        pieces.append(grid.keys.iloc[alike].assign(**found))
    return pd.concat(pieces).sort_index().reset_index(drop=True) if pieces else grid.keys
