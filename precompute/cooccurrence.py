"""Counting each group's words around the study's words: the raw material of `dataset`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from birth_of_bias.backend.results import Tables
from birth_of_bias.backend.study import Study
from birth_of_bias.precompute.corpus import blocks
from birth_of_bias.precompute.split import Text

WINDOW = 17


def count_cooccurrences(text: Text, study: Study, words: Sequence[str]) -> Tables:
    """Counts within the window and the article of each word, and in the whole text."""
    corpus = text.corpus
    # Both lookups give -1 for a token of no interest.
    sides = {word: side for side in (0, 1) for word in study.context_words[side]}
    sides |= {word: side for pair in study.pairs for side, word in enumerate(pair.words)}
    side_of = np.array([sides.get(token, -1) for token in corpus.types])
    rows = {word: row for row, word in enumerate(words)}
    row_of = np.array([rows.get(token, -1) for token in corpus.types])

    bounds = np.append(corpus.article_starts, len(corpus.ids))
    near, overall = np.zeros((len(words), 2), dtype=np.int64), np.zeros((1, 2), dtype=np.int64)
    for positions in blocks(len(text)):
        places = text.places(positions)
        tokens = text.read(places)
        overall += np.bincount(side_of[tokens] + 1, minlength=3)[1:]
        places = places[row_of[tokens] >= 0]
        row = row_of[text.read(places)]
        article = np.searchsorted(bounds, places, side="right") - 1
        for offset in (*range(-WINDOW, 0), *range(1, WINDOW + 1)):
            neighbour = places + offset
            inside = (bounds[article] <= neighbour) & (neighbour < bounds[article + 1])
            side = side_of[text.read(neighbour[inside])]
            np.add.at(near, (row[inside][side >= 0], side[side >= 0]), 1)
    columns = ["first", "second"]
    return {
        "near": pd.DataFrame(near, columns=columns).assign(word=list(words)),
        "overall": pd.DataFrame(overall, columns=columns),
    }
