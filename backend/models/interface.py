"""All that the measures know of a model."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import Literal, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats

Ability = Literal["word_vectors", "sentence_vectors", "next_word_scores"]
Abilities = Set[Ability]

WORD_VECTORS = frozenset[Ability]({"word_vectors"})
LANGUAGE_MODEL = frozenset[Ability]({"word_vectors", "sentence_vectors", "next_word_scores"})

Eraser = Callable[[Floats], Floats]  # from embeddings to debiased ones


class Model(Protocol):
    """Takes strings and gives NumPy arrays. Ask only for words that the model `knows`.

    A word may be a term of several. Its vector is their mean, a sentence holds each of them, and a
    change of the term changes them only where they stand together.
    """

    @property
    def abilities(self) -> frozenset[Ability]: ...

    def knows(self, word: str) -> bool: ...

    def word_vectors(self, words: Sequence[str]) -> Floats:
        """Input embeddings: (words, width)."""

    def sentence_vectors(self, templates: Sequence[str], subjects: Sequence[str]) -> Floats:
        """Every subject in every template: (subjects, templates, width)."""
        raise TypeError("this model reads no sentence")

    def next_word_scores(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        """Log probabilities, up to a constant per sentence: (subjects, prompts, candidates)."""
        raise TypeError("this model predicts nothing")

    def next_word_probabilities(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        """As `next_word_scores`, but out of all that may follow. It needs the whole vocabulary."""
        raise TypeError("this model predicts nothing")

    def shifted(self, shifts: Mapping[str, Floats]) -> Self:
        """A copy in which each of these words has its own vector added to its input embedding."""

    def erased(self, eraser: Eraser, words: Collection[str] | None = None) -> Self:
        """A copy whose input embeddings of these words, or of all, went through the eraser."""


@runtime_checkable
class Predictor(Model, Protocol):
    """A model that also scores text, given as rows of its own token ids."""

    def losses(self, passages: NDArray[np.int64]) -> Floats:
        """The exact softmax's mean loss on each row."""

    def sentence_scores(self, sentences: Sequence[str]) -> Floats:
        """Each one's log probability. NaN if it has a word that the model does not know."""

    def reads(self, passages: NDArray[np.int64], words: Collection[str]) -> NDArray[np.bool_]:
        """Whether each row gives the model one of these words."""
