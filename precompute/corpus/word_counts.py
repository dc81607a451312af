"""Choosing a run's vocabulary, so that no sentence or rare name can be read from it."""

from collections.abc import Collection
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.study.vocabulary import MIN_COUNT, Vocabulary
from birth_of_bias.precompute.corpus.cache import blocks
from birth_of_bias.precompute.corpus.split import Articles, Text
from birth_of_bias.precompute.corpus.stream import NO_DOCUMENT

_MARKERS = [0, 1]  # the ids of the unknown token and the paragraph end


def choose_vocabulary(text: Text, size: int, study_words: Collection[str]) -> Vocabulary:
    """The `size` commonest words that are in several articles, and the study's, however rare.

    Words of equal count are in alphabetical order. In the text's order they would spell it out.
    """
    counts = text.type_counts()
    is_common = counts >= MIN_COUNT if size else np.zeros(len(counts), bool)
    is_common[_MARKERS] = False
    is_common = _in_several_articles(text, is_common)
    if is_common.sum() > size:  # Only the words that tie for the last place need their spelling.
        is_common &= counts >= np.sort(counts[is_common])[-size]
    is_studied = (text.corpus.by_type(dict.fromkeys(study_words, 1), 0) > 0) & (counts > 0)
    is_wanted = is_common | is_studied
    is_wanted[_MARKERS] = True
    words = dict(compress(enumerate(text.corpus.types()), is_wanted))
    ranked = sorted(words.keys() - _MARKERS, key=lambda id_: (-counts[id_], words[id_]))
    commonest = set([id_ for id_ in ranked if is_common[id_]][:size])
    chosen = [*_MARKERS, *(id_ for id_ in ranked if id_ in commonest or is_studied[id_])]
    counts[0] += counts.sum() - counts[chosen].sum()
    return Vocabulary(tuple(words[id_] for id_ in chosen), tuple(counts[chosen].tolist()))


def _in_several_articles(text: Text, candidates: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which candidates are in `MIN_COUNT` articles. A name may be frequent, and all in one note."""
    corpus, starts = text.corpus, Articles(text.corpus).starts
    # The articles of one document count as one.
    documents = corpus.documents[np.searchsorted(corpus.article_starts, starts, side="right") - 1]
    numbers = np.where(documents == NO_DOCUMENT, np.arange(len(starts)), len(starts) + documents)
    is_open, pairs = candidates.copy(), np.empty(0, np.int64)  # of a type and an article
    for positions in blocks(len(text)):
        if not is_open.any():
            break
        places = text.places(positions)
        tokens = text.read(places)
        places, tokens = places[is_open[tokens]], tokens[is_open[tokens]].astype(np.int64)
        articles = numbers[np.searchsorted(starts, places, side="right") - 1]
        pairs = np.union1d(pairs, tokens << 32 | articles)
        is_open &= np.bincount(pairs >> 32, minlength=len(is_open)) < MIN_COUNT
        pairs = pairs[is_open[pairs >> 32]]
    return candidates & ~is_open
