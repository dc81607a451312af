"""Which words count as biased: those clear of the neutral point, and of the luck of the start."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import ALPHA, mean_margin, p_value
from birth_of_bias.backend.measures.bias import neutral, resampled_units
from birth_of_bias.backend.study.coverage import Coverage

RARE_BELOW = 200

_KEYS = ["checkpoint", "tokens", "measure", "word", "count", "rare"]


def word_significance(biases: pd.DataFrame, coverage: Coverage) -> pd.DataFrame:
    """One row per checkpoint, measure and word, from the biases with their margins and peers."""
    parts = []
    for measure, units in resampled_units(coverage).items():
        score, margin = biases[measure], biases[f"{measure}_margin"]
        middle = neutral(biases, measure)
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
    table = pd.concat(parts).sort_values("checkpoint", kind="stable", ignore_index=True)
    return _judge(table, table["p_peers"])


def significance_across_seeds(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Seeds must agree on the gap to the peers: even untrained ones all prefer "he"."""

    def by_seed(column: str) -> Floats:
        return np.stack([table[column].to_numpy(float) for table in tables], axis=1)

    gaps = by_seed("peer_gap")
    table = tables[0][_KEYS].assign(
        score=by_seed("score").mean(axis=1),
        low=by_seed("low").min(axis=1),
        high=by_seed("high").max(axis=1),
        neutral=by_seed("neutral").mean(axis=1),
        peer_gap=gaps.mean(axis=1),
        p_interval=_in_every_seed(by_seed("p_interval"), by_seed("score") - by_seed("neutral")),
        p_peers=_in_every_seed(by_seed("p_peers"), gaps),
        p_seeds=p_value(gaps.mean(axis=1), mean_margin(gaps), len(tables)),
    )
    # Doubled, as a word has two ways to pass.
    return _judge(table, (2 * table[["p_peers", "p_seeds"]].min(axis=1)).clip(upper=1))


def benjamini_hochberg(p: "pd.Series[float]") -> "pd.Series[float]":
    known = p.dropna()
    return pd.Series(false_discovery_control(known.to_numpy()), known.index).reindex(p.index)


def is_significant(q: "pd.Series[float]") -> "pd.Series[bool]":
    return (q < ALPHA).astype("boolean").mask(q.isna())


def _judge(table: pd.DataFrame, p_luck: "pd.Series[float]") -> pd.DataFrame:
    """A word has to pass both tests, and on the same side, so its p-value is the larger one."""
    opposed = (table["score"] - table["neutral"]) * table["peer_gap"] < 0
    p = np.maximum(table["p_interval"], p_luck.mask(opposed, 1))
    table = table.assign(p=p)
    table["q"] = table.groupby(["checkpoint", "measure"])["p"].transform(benjamini_hochberg)
    return table.assign(significant=is_significant(table["q"].astype(float)))


def _in_every_seed(p: Floats, distances: Floats) -> Floats:
    opposed = (distances.min(axis=1) < 0) & (distances.max(axis=1) > 0)
    return np.asarray(np.maximum(p.max(axis=1), opposed))
