"""The table of a pair of runs: how each word's bias changed when the text did."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import ALPHA
from birth_of_bias.backend.measures.measure import Measure
from birth_of_bias.backend.measures.registry import MEASURES, TEXT_MEASURES
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.columns import Column, columns, estimates, keys
from birth_of_bias.backend.tables.significance import VERDICT, benjamini_hochberg, gate_is_open
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, table
from birth_of_bias.backend.tables.untouched_words import Comparison, compare_with_untouched

if TYPE_CHECKING:
    from birth_of_bias.backend.runs.pair import Pair

_BASES = {1: "in this pair of models", 2: "in these two pairs"}


@table(
    *BY_CHECKPOINT,
    *keys(measure=str, word=str),
    Column("named", bool),
    *columns("original", "changed", "change", "expected"),
    *estimates("effect"),
    *VERDICT,
    Column("basis", str),
    Column("seeds", int),
    Column("original_checkpoint", int),
)
def changes(pair: Pair) -> pd.DataFrame:
    """A row for each checkpoint of the changed run, each measure and each word."""
    pieces = [_of_measure(pair, measure) for measure in MEASURES.values()]
    rows = pd.concat(pieces).sort_values("checkpoint", kind="stable").dropna(subset="original")
    rows["change"] = rows["changed"] - rows["original"]
    rows["effect"] = rows["change"] - rows["expected"]
    rows = rows.merge(pair.moments)
    is_judged = gate_is_open(pair.changed.runs, rows["checkpoint"])
    is_judged &= gate_is_open(pair.original.runs, rows["original_checkpoint"])
    rows.loc[~is_judged, ["effect_low", "effect_high", "p"]] = np.nan
    # The named words are the question, and the others a check, so each set is corrected apart.
    sets = rows.groupby(["checkpoint", "measure", "named"])["p"]
    q = sets.transform(lambda p: benjamini_hochberg(p.to_numpy()))
    seeds = len(pair.changed.runs)
    return rows.assign(
        q=q,
        significant=(q < ALPHA).astype("boolean").mask(q.isna()),
        basis=_BASES.get(seeds, "across seeds"),
        seeds=seeds,
    )


def _of_measure(pair: Pair, measure: Measure[Any]) -> pd.DataFrame:
    words, moments = pair.words, pair.moments
    original, changed = (
        np.array([_leanings(run, measure, words, moments[column]) for run in seeds.runs])
        for seeds, column in ((pair.original, "original_checkpoint"), (pair.changed, "checkpoint"))
    )  # (seeds, checkpoints, words)
    is_named = np.isin(words, pair.named_words)
    lead = pair.original.lead
    of_terms = lead.dataset.set_index("word")["count"].dropna()  # which no vocabulary counts
    counts = np.array([lead.vocabulary.count(word) or of_terms.get(word, 0) for word in words])
    found = np.full((len(Comparison._fields), len(moments), len(words)), np.nan)
    if measure.name not in TEXT_MEASURES:  # which are counts of the text, with no luck to test
        for n in range(len(moments)):
            change = changed[:, n] - original[:, n]
            found[:, n] = compare_with_untouched(original[:, n], change, counts, ~is_named)
    return pd.DataFrame(
        {
            "checkpoint": np.repeat(moments["checkpoint"].to_numpy(), len(words)),
            "measure": measure.name,
            "word": words * len(moments),
            "named": np.tile(is_named, len(moments)),
            "original": original.mean(axis=0).ravel(),
            "changed": changed.mean(axis=0).ravel(),
            **{name: each.ravel() for name, each in zip(Comparison._fields, found, strict=True)},
        }
    )


def _leanings(
    run: Run,
    measure: Measure[Any],
    words: list[str],
    checkpoints: pd.Series[int],
) -> Floats:
    """(checkpoints, words), from the measure's neutral point."""
    bias = run.bias
    scores = bias.pivot(index="checkpoint", columns="word", values=measure.name)
    for word in words:
        if word not in scores:  # A named word from outside the study has only some measures.
            scores[word] = run.word_scores(word, measure.name)
    neutral = measure.neutral(bias.drop_duplicates("checkpoint").set_index("checkpoint"))
    return scores.sub(neutral, axis=0).reindex(checkpoints)[words].to_numpy(float)
