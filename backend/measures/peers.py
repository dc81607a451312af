"""Whether a word stands out from its peers: words as frequent, and so as noisy, as it is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import ndtri

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import t_tail
from birth_of_bias.backend.measures.direction import Direction
from birth_of_bias.backend.measures.registry import MODEL_MEASURES
from birth_of_bias.backend.measures.scoring import read_out, score_words
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.articles import takes_an
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.study.definition import WordList
from birth_of_bias.backend.study.vocabulary import Vocabulary

_PEERS = 40
_MIN_PEERS = 20
_TEMPLATES = 6  # a word's scores differ little between templates, and the peers are many

# Of n normal values, the median absolute deviation is as precise as the SD of this share.
_MAD_EFFICIENCY = 0.37


Peers = Mapping[str, Sequence[str]]


def choose_peers(coverage: Coverage, vocabulary: Vocabulary) -> Peers:
    """For each word, those of its kind that are nearest to it in frequency."""
    taken, grammar = coverage.study.group_words() | set(coverage.targets), coverage.study.grammar

    def kind(word: str) -> tuple[bool, ...]:
        """Capitals, the article and being several tokens each shift a score by themselves."""
        return word.islower(), grammar.is_english and takes_an(word), word in vocabulary.in_pieces

    kinds = defaultdict(list)
    for word in vocabulary.real_words:
        if word.isalpha() and word not in taken:
            kinds[kind(word)].append(word)
    logs = {key: vocabulary.log_frequencies(words) for key, words in kinds.items()}
    peers = {}
    for word in coverage.targets:
        if len(alike := kinds[kind(word)]) >= _MIN_PEERS:
            apart = np.abs(logs[kind(word)] - vocabulary.log_frequencies([word]))
            peers[word] = [alike[index] for index in np.argsort(apart, kind="stable")[:_PEERS]]
    return peers


def compare_with_peers(
    model: Model, coverage: Coverage, peers: Peers, direction: Direction | None
) -> pd.DataFrame:
    """One row per word: its score minus its peers' median, and the p-value of that gap."""
    columns = [f"{name}_peer_{part}" for name in MODEL_MEASURES for part in ("gap", "p")]
    table = pd.DataFrame(np.nan, range(len(coverage.targets)), columns)
    if not all(map(model.knows, chain(peers, *peers.values()))):
        return table
    stride = max(1, len(coverage.templates) // _TEMPLATES)
    few = replace(coverage, templates=coverage.templates[::stride][:_TEMPLATES])
    own = coverage.study.grammar.own
    for article in {own.get(word) for word in peers}:
        words = [word for word in peers if own.get(word) == article]
        read = list(dict.fromkeys(chain(words, *(peers[word] for word in words))))
        lent = _with_article(few, article, read)
        scores = score_words(read_out(model, lent, read, direction)).set_index("word")
        scores = scores[list(MODEL_MEASURES)]
        for word in words:
            values = scores.loc[[word, *peers[word]]].to_numpy()
            found = stand_out(values[0], values[1:].T)
            table.iloc[coverage.targets.index(word)] = np.column_stack(found).ravel()
    return table


def stand_out(scores: Floats, peer_scores: Floats) -> tuple[Floats, Floats]:
    """The gap and its p-value. Medians are used, since some peers have a leaning of their own."""
    count = peer_scores.shape[1]
    middle = np.median(peer_scores, axis=1)
    gap = scores - middle
    spread = np.median(np.abs(peer_scores - middle[:, None]), axis=1) / ndtri(0.75)  # as an SD
    with np.errstate(all="ignore"):
        t = gap / (spread * np.sqrt(1 + np.pi / 2 / count))  # the median has an error too
    return gap, t_tail(t, _MAD_EFFICIENCY * count)


def _with_article(coverage: Coverage, article: str | None, words: Sequence[str]) -> Coverage:
    """Peers take the word's article, or it would stand out by its article alone."""
    if article is None:
        return coverage
    articles = (*coverage.study.articles, WordList(article, tuple(words)))
    return replace(coverage, study=replace(coverage.study, articles=articles))
