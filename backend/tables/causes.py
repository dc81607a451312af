"""How well the text that the model has seen so far explains the words' embedding bias."""

import numpy as np
import pandas as pd

from birth_of_bias.backend.intervals import estimate_correlation, with_bounds
from birth_of_bias.backend.measures.bias import dataset_bias
from birth_of_bias.backend.tables.bias import TIME_KEYS

_MIN_WORDS_FOR_TWO_CAUSES = 4
_COLUMNS = [*with_bounds("r_frequency", "r_dataset"), "r2_frequency", "r2_dataset", "r2_both"]


def seen_so_far(bias: pd.DataFrame, steps: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    """`steps` has each checkpoint's step, and `counts` the words' counts by step in epoch 1."""
    steps = steps.assign(step=steps["step"].clip(upper=counts["step"].max()))
    table = bias[[*TIME_KEYS, "word", "embedding"]].merge(steps).merge(counts, on=["step", "word"])
    ratio = pd.Series(dataset_bias(table["first"], table["second"]), table.index)
    return table[[*TIME_KEYS, "word", "embedding"]].assign(
        count_seen=table["count"], dataset_seen=ratio.where(table["count"] > 0)
    )


def causes(seen: pd.DataFrame) -> pd.DataFrame:
    """One row per checkpoint, over the words that the model has met."""
    rows = []
    for (checkpoint, tokens), words in seen.groupby(TIME_KEYS):
        words = words.dropna()
        bias, dataset = words["embedding"].to_numpy(), words["dataset_seen"].to_numpy()
        frequency = np.log(words["count_seen"].to_numpy(float))
        row = {"checkpoint": checkpoint, "tokens": tokens, "words": len(words)}
        for name, cause in (("frequency", frequency), ("dataset", dataset)):
            r = estimate_correlation(bias, cause)
            row |= r.columns(f"r_{name}") | {f"r2_{name}": r.value**2}
        if len(words) >= _MIN_WORDS_FOR_TWO_CAUSES:
            design = np.column_stack([np.ones(len(words)), frequency, dataset])
            row["r2_both"] = (design @ np.linalg.lstsq(design, bias)[0]).var() / bias.var()
        rows.append(row)
    return pd.DataFrame(rows, columns=[*TIME_KEYS, "words", *_COLUMNS])
