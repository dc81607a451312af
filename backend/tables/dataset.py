"""The words' bias in the text, and which of them differ from the text as a whole."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from birth_of_bias.backend.intervals import Estimate, p_value
from birth_of_bias.backend.measures.dataset import dataset_bias
from birth_of_bias.backend.measures.registry import TEXT_MEASURES
from birth_of_bias.backend.store.columns import Column, bounds, columns, keys
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.tables.significance import RARE_BELOW, VERDICT, with_verdicts
from birth_of_bias.backend.tables.table import table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables


@table(
    *keys(word=str),
    Column("count", int),
    Column("percent_{second}"),
    *columns("near_{first}", "near_{second}", type=int),
    *columns(*TEXT_MEASURES, "corpus_ratio"),
    *bounds(*TEXT_MEASURES),
    *VERDICT,
    Column("rare", bool),
    Column("neutral"),
    across_seeds=lambda runs: runs[0].dataset,
)
def dataset(run: RunTables) -> pd.DataFrame:
    words = run.coverage.targets
    first, second = run.study.groups
    near = run.stored[File.DATASET, "near"].reindex(range(len(words)))
    counts = pd.Series(map(run.vocabulary.count, words), dtype=float).fillna(near["count"])
    percents = {target.word: target.percent for target in run.study.targets}
    overall = run.stored[File.DATASET, "overall"][["first", "second"]].sum()
    rare = counts < RARE_BELOW
    rows = pd.DataFrame(
        {
            "word": words,
            "count": counts,
            run.study.percent_column: np.array([percents[word] for word in words], dtype=float),
            f"near_{first}": near["first"].astype("Int64"),
            f"near_{second}": near["second"].astype("Int64"),
            "corpus_ratio": dataset_bias(*overall) if overall.any() else np.nan,
            "rare": rare if counts.notna().all() else rare.astype("boolean").mask(counts.isna()),
        }
    )
    for name, measure in TEXT_MEASURES.items():
        scores, margins = measure.score(near) or (np.nan, np.nan)
        # Without the word, or without any word of either group, a ratio would mean nothing.
        scores = np.where((counts == 0) | (not overall.any()), np.nan, scores)
        rows = rows.assign(**Estimate(scores, scores - margins, scores + margins).columns(name))
    rows["neutral"] = rows["corpus_ratio"]
    tested = rows["dataset"] - rows["neutral"], near["dataset_margin"], near["articles"]
    rows["p"] = p_value(*(column.to_numpy(float) for column in tested))
    return with_verdicts(rows, 1)
