"""Finding the text that `--near` and `--drop` change: that around the words that they name."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.precompute.corpus.cache import Corpus, Ints

_TOKENS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Stretches:
    """Stretches of a corpus, which may overlap."""

    starts: Ints
    ends: Ints

    @classmethod
    def around(
        cls, corpus: Corpus, places: Ints, distance: int, lengths: Ints | int = 1
    ) -> Stretches:
        """The tokens up to this distance from what stands at each place, within its article."""
        article = np.searchsorted(corpus.article_starts, places, side="right")
        bounds = np.append(corpus.article_starts, len(corpus.ids))
        return cls(
            np.maximum(places - distance, bounds[article - 1]),
            np.minimum(places + distance + lengths, bounds[article]),
        )

    def hold(self, places: Ints) -> NDArray[np.bool_]:
        """Whether each place is in any of them. For this, their starts and ends must both rise."""
        last = np.searchsorted(self.starts, places, side="right") - 1
        return (last >= 0) & (places < self.ends[last])


def places_of(corpus: Corpus, words: Collection[str]) -> Ints:
    """Where these words stand in the corpus, in rising order."""
    is_named = corpus.by_type(dict.fromkeys(words, 1), 0) > 0
    return np.concatenate(list(places_by_block(corpus, is_named)))


def places_by_block(corpus: Corpus, is_wanted: NDArray[np.bool_]) -> Iterator[Ints]:
    """Where the wanted types stand, a bounded number of places at a time."""
    for start in range(0, len(corpus.ids), _TOKENS_AT_ONCE):
        yield start + np.flatnonzero(is_wanted.take(corpus.ids[start : start + _TOKENS_AT_ONCE]))
