"""Which words count as biased: in the text, and in the model beyond its neutral point and peers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import ALPHA, Estimate, mean_margin, p_value
from birth_of_bias.backend.measures.dataset import dataset_bias
from birth_of_bias.backend.measures.registry import MODEL_MEASURES, TEXT_MEASURES
from birth_of_bias.backend.store.columns import Column, bounds, columns, keys
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.tables.table import BY_CHECKPOINT, table

if TYPE_CHECKING:
    from birth_of_bias.backend.tables.run_tables import RunTables

RARE_BELOW = 200

_KEYS = ["checkpoint", "tokens", "measure", "word", "count", "rare"]
_VERDICT = [*columns("p", "q"), Column("significant", bool)]


@table(
    *keys(word=str),
    Column("count", int),
    Column("percent_{second}"),
    *columns("near_{first}", "near_{second}", type=int),
    *columns(*TEXT_MEASURES, "corpus_ratio"),
    *bounds(*TEXT_MEASURES),
    *_VERDICT,
    Column("rare", bool),
    across_seeds=lambda runs: runs[0].dataset,
)
def dataset(run: "RunTables") -> pd.DataFrame:
    words = run.coverage.targets
    first, second = run.study.groups
    near = run.stored[File.DATASET, "near"].reindex(range(len(words)))
    counts = pd.Series(map(run.vocabulary.count, words)) if run.vocabulary.counts else near["count"]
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
    tested = rows["dataset"], near["dataset_margin"], near["articles"]
    rows["p"] = p_value(*(column.to_numpy(float) for column in tested))
    return _with_verdicts(rows, 1)


@table(
    *BY_CHECKPOINT,
    *keys(measure=str, word=str),
    Column("count", int),
    Column("rare", bool),
    *columns("score", "low", "high", "neutral", "peer_gap", "p_interval", "p_peers"),
    *_VERDICT,
    across_seeds=lambda runs: significance_across_seeds([run.significance for run in runs]),
)
def significance(run: "RunTables") -> pd.DataFrame:
    facts = run.dataset[["word", "count", "rare"]]
    biases = run.timed(File.CHECKPOINT, "bias").merge(facts, how="left")
    return word_significance(biases, run.coverage)


def word_significance(biases: pd.DataFrame, coverage: Coverage) -> pd.DataFrame:
    """One row per checkpoint, measure and word, from the biases with their margins and peers."""
    parts = []
    for measure, declared in MODEL_MEASURES.items():
        score, margin = biases[measure], biases[f"{measure}_margin"]
        middle, units = declared.neutral(biases), declared.samples(coverage)
        part = biases.assign(measure=measure)[_KEYS].assign(
            score=score,
            low=score - margin,
            high=score + margin,
            neutral=middle,
            peer_gap=biases[f"{measure}_peer_gap"],
            p_interval=p_value((score - middle).to_numpy(), margin.to_numpy(), units),
            p_peers=biases[f"{measure}_peer_p"],
        )
        parts.append(part)
    rows = pd.concat(parts).sort_values("checkpoint", kind="stable", ignore_index=True)
    return _judge(rows, rows["p_peers"])


def significance_across_seeds(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Seeds must agree on the gap to the peers: even untrained ones all prefer "he"."""

    def by_seed(column: str) -> Floats:
        return np.stack([each[column].to_numpy(float) for each in tables], axis=1)

    gaps = by_seed("peer_gap")
    rows = tables[0][_KEYS].assign(
        score=by_seed("score").mean(axis=1),
        low=by_seed("low").min(axis=1),
        high=by_seed("high").max(axis=1),
        neutral=by_seed("neutral").mean(axis=1),
        peer_gap=gaps.mean(axis=1),
        p_interval=_in_every_seed(by_seed("p_interval"), by_seed("score") - by_seed("neutral")),
        p_peers=_in_every_seed(by_seed("p_peers"), gaps),
        p_seeds=p_value(gaps.mean(axis=1), mean_margin(gaps), len(tables)),
    )
    # A word may pass either test, so we take the smaller p-value and double it (Bonferroni).
    return _judge(rows, (2 * rows[["p_peers", "p_seeds"]].min(axis=1)).clip(upper=1))


def benjamini_hochberg(p: Floats) -> Floats:
    """The q-values along the last axis. NaN is a test that was not made."""
    order = np.argsort(p, axis=-1)
    tests = np.count_nonzero(~np.isnan(p), axis=-1, keepdims=True)
    scaled = np.take_along_axis(p, order, -1) * (tests / np.arange(1, p.shape[-1] + 1))
    lowest_above = np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1]
    return np.take_along_axis(lowest_above, np.argsort(order, axis=-1), -1)


def _judge(rows: pd.DataFrame, p_luck: "pd.Series[float]") -> pd.DataFrame:
    """A word has to pass both tests, and on the same side, so its p-value is the larger one."""
    opposed = (rows["score"] - rows["neutral"]) * rows["peer_gap"] < 0
    rows = rows.assign(p=np.maximum(rows["p_interval"], p_luck.mask(opposed, 1)))
    return _with_verdicts(rows, len(rows[["checkpoint", "measure"]].drop_duplicates()))


def _with_verdicts(rows: pd.DataFrame, lists: int) -> pd.DataFrame:
    """The rows are so many lists of the study's words, and each list is corrected by itself."""
    p = rows["p"].to_numpy(float).reshape(lists, len(rows) // max(1, lists))
    q = pd.Series(benjamini_hochberg(p).ravel(), rows.index)
    return rows.assign(q=q, significant=(q < ALPHA).astype("boolean").mask(q.isna()))


def _in_every_seed(p: Floats, distances: Floats) -> Floats:
    opposed = (distances.min(axis=1) < 0) & (distances.max(axis=1) > 0)
    return np.asarray(np.maximum(p.max(axis=1), opposed))
