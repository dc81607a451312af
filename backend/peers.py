"""Whether a word stands out from words of like frequency, which had as much luck at the start."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from birth_of_bias.backend.bias import MODEL_MEASURES, model_biases
from birth_of_bias.backend.coverage import Coverage
from birth_of_bias.backend.direction import Direction
from birth_of_bias.backend.intervals import t_tail
from birth_of_bias.backend.model import Floats, Model
from birth_of_bias.backend.templates import takes_an
from birth_of_bias.backend.vocabulary import Vocabulary

PEER_COLUMNS = [f"{measure}_peer_{part}" for measure in MODEL_MEASURES for part in ("gap", "p")]

_PANEL = 800
_NEAREST = 40
_MIN_PEERS = 20
_TEMPLATES = 8  # a word's scores differ little between templates, and the panel is large

# Of n normal values, the median absolute deviation is as precise as the SD of this share.
_MAD_EFFICIENCY = 0.37


def choose_peers(coverage: Coverage, vocabulary: Vocabulary) -> list[str]:
    """The study's words take turns to pick the free word that is most like them."""
    taken = coverage.study.group_words() | set(coverage.targets)
    words = [word for word in vocabulary.real_words if word.isalpha() and word not in taken]
    places, own = _places(vocabulary, words), _places(vocabulary, coverage.targets)
    is_free = np.ones(len(words), dtype=bool)
    for place in np.resize(own, min(len(words), max(_PANEL, len(own)))):
        is_free[np.where(is_free, np.abs(places - place), np.inf).argmin()] = False
    chosen = [word for word, free in zip(words, is_free, strict=True) if not free]
    return [word for word in chosen if all(w in vocabulary for w in coverage.openings(word))]


def compare_with_peers(
    model: Model,
    coverage: Coverage,
    vocabulary: Vocabulary,
    peers: Sequence[str],
    direction: Direction | None,
) -> pd.DataFrame:
    """One row per word: its score minus its peers' median, and the p-value of that gap."""
    targets = coverage.targets
    table = pd.DataFrame(np.nan, range(len(targets)), PEER_COLUMNS)
    if len(peers) < _MIN_PEERS or not all(map(model.knows, peers)):
        return table
    stride = max(1, len(coverage.templates) // _TEMPLATES)
    few = replace(coverage, templates=coverage.templates[::stride][:_TEMPLATES])
    biases = model_biases(model, few, [*targets, *peers], direction).table
    apart = _places(vocabulary, targets)[:, None] - _places(vocabulary, peers)
    nearest = np.argsort(np.abs(apart), axis=1, kind="stable")[:, :_NEAREST]
    for measure in MODEL_MEASURES:
        own, others = np.split(biases[measure].to_numpy(), [len(targets)])
        gap, p = stand_out(own, others[nearest])
        table[f"{measure}_peer_gap"], table[f"{measure}_peer_p"] = gap, p
    return table


def stand_out(scores: Floats, peer_scores: Floats) -> tuple[Floats, Floats]:
    """By the median and its deviation, since some peers have a leaning of their own."""
    count = peer_scores.shape[1]
    gap = scores - np.median(peer_scores, axis=1)
    spread = median_abs_deviation(peer_scores, axis=1, scale="normal")
    with np.errstate(all="ignore"):
        t = gap / (spread * np.sqrt(1 + np.pi / 2 / count))  # the median has an error too
    return gap, t_tail(t, _MAD_EFFICIENCY * count)


def _places(vocabulary: Vocabulary, words: Sequence[str]) -> Floats:
    """Log counts, with kinds of word far apart: names lean, and "an" for "a" shifts a sentence."""
    kinds = np.array([2 * word.islower() + takes_an(word) for word in words])
    return np.asarray(np.log1p([vocabulary.count(word) for word in words]) + 100 * kinds)
