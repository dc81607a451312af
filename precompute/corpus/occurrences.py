"""Where words, and terms of several words, stand in a text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.study.terms import words_of
from birth_of_bias.precompute.corpus.cache import Ints, blocks
from birth_of_bias.precompute.corpus.split import Text


def spells(
    text: Text, number_of_type: NDArray[np.int32], places: Ints, spelling: Sequence[int]
) -> NDArray[np.bool_]:
    """Whether the words with these numbers begin at each place. No term spans two paragraphs."""
    last = len(text.corpus.ids) - 1
    matches = [
        number_of_type[text.read(np.minimum(places + offset, last))] == number
        for offset, number in enumerate(spelling)
    ]
    return np.asarray(np.all(matches, axis=0))


class Occurrences:
    def __init__(self, text: Text, terms: Sequence[str], ignore_case: bool = False) -> None:
        self._text = text
        words = dict.fromkeys(word for term in terms for word in words_of(term))
        numbers = {word: number for number, word in enumerate(words)}
        self._spellings = [[numbers[word] for word in words_of(term)] for term in terms]
        self.lengths = np.array([len(each) for each in self._spellings], dtype=np.int64)
        self._number_of_type = text.corpus.by_type(numbers, -1, ignore_case)  # -1 for others

    def among(self, places: Ints) -> tuple[Ints, Ints]:
        """The indices of those places of the corpus that begin a term, and the term of each."""
        numbers = self._number_of_type[self._text.read(places)]
        candidates = np.flatnonzero(numbers >= 0)
        candidates = candidates[np.argsort(numbers[candidates], kind="stable")]
        numbers, found = numbers[candidates], []
        for spelling in self._spellings:
            indices = candidates[slice(*np.searchsorted(numbers, [spelling[0], spelling[0] + 1]))]
            found.append(
                indices[spells(self._text, self._number_of_type, places[indices], spelling)]
            )
        return np.concatenate(found), np.repeat(np.arange(len(found)), list(map(len, found)))

    def counts(self) -> Ints:
        found = (self.among(self._text.places(some))[1] for some in blocks(len(self._text)))
        counts = [np.bincount(each, minlength=len(self.lengths)) for each in found]
        return np.asarray(np.sum(counts, axis=0))
