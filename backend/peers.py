"""Whether a word stands out from words of like frequency, which had as much luck at the start."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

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

_PEERS = 40
_MIN_PEERS = 20
_TEMPLATES = 6  # a word's scores differ little between templates, and the peers are many

# Of n normal values, the median absolute deviation is as precise as the SD of this share.
_MAD_EFFICIENCY = 0.37


Peers = Mapping[str, Sequence[str]]


def choose_peers(coverage: Coverage, vocabulary: Vocabulary) -> Peers:
    """For each word, those of its kind that are nearest to it in count."""
    taken = coverage.study.group_words() | set(coverage.targets)
    kinds = defaultdict(list)
    for word in vocabulary.real_words:
        if word.isalpha() and word not in taken:
            kinds[_kind(word)].append(word)
    logs = {kind: np.log1p([*map(vocabulary.count, words)]) for kind, words in kinds.items()}
    peers = {}
    for word in coverage.targets:
        if len(alike := kinds[_kind(word)]) >= _MIN_PEERS:
            apart = np.abs(logs[_kind(word)] - np.log1p(vocabulary.count(word)))
            peers[word] = [alike[index] for index in np.argsort(apart, kind="stable")[:_PEERS]]
    return peers


def compare_with_peers(
    model: Model, coverage: Coverage, peers: Peers, direction: Direction | None
) -> pd.DataFrame:
    """One row per word: its score minus its peers' median, and the p-value of that gap."""
    table = pd.DataFrame(np.nan, range(len(coverage.targets)), PEER_COLUMNS)
    rows = {word: row for row, word in enumerate(dict.fromkeys(chain(peers, *peers.values())))}
    if not (rows and all(map(model.knows, rows))):
        return table
    stride = max(1, len(coverage.templates) // _TEMPLATES)
    few = replace(coverage, templates=coverage.templates[::stride][:_TEMPLATES])
    scores = model_biases(model, few, list(rows), direction).table[list(MODEL_MEASURES)].to_numpy()
    for place, word in enumerate(coverage.targets):
        if word in peers:
            found = stand_out(scores[rows[word]], scores[[rows[peer] for peer in peers[word]]].T)
            table.iloc[place] = np.column_stack(found).ravel()
    return table


def stand_out(scores: Floats, peer_scores: Floats) -> tuple[Floats, Floats]:
    """By the median and its deviation, since some peers have a leaning of their own."""
    count = peer_scores.shape[1]
    gap = scores - np.median(peer_scores, axis=1)
    spread = median_abs_deviation(peer_scores, axis=1, scale="normal")
    with np.errstate(all="ignore"):
        t = gap / (spread * np.sqrt(1 + np.pi / 2 / count))  # the median has an error too
    return gap, t_tail(t, _MAD_EFFICIENCY * count)


def _kind(word: str) -> tuple[bool, bool]:
    """Names lean more than other words do, and "an" for "a" shifts a whole sentence."""
    return word.islower(), takes_an(word)
