"""Word vectors as a `Model`: all there is of word2vec, and what a run keeps of a Transformer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.models.interface import WORD_VECTORS, Eraser, Model
from birth_of_bias.backend.study.terms import spelled_in
from birth_of_bias.backend.study.vocabulary import ADDED, Vocabulary


@dataclass(frozen=True)
class VectorModel(Model):
    rows: Mapping[str, int]
    embedding: Floats  # (words, width), in the number format that it was stored in
    # Applied as vectors are asked for, since most measures want few of them.
    erasures: tuple[tuple[Eraser, frozenset[str] | None], ...] = ()
    shifts: Mapping[str, Floats] = field(default_factory=dict)  # added after the erasures

    abilities = WORD_VECTORS

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, NDArray[Any]], vocabulary: Vocabulary) -> Self:
        rows = {word: n for word, n in vocabulary.held_by(tensors).items() if word in vocabulary}
        if ADDED not in tensors:
            return cls(rows, tensors["embedding"])
        return cls(rows, np.concatenate([tensors["embedding"], tensors[ADDED]]))

    def knows(self, word: str) -> bool:
        return all(each in self.rows for each in spelled_in(self.rows, word))

    def word_vectors(self, words: Sequence[str]) -> Floats:
        rows = np.array([self.rows.get(word, -1) for word in words], dtype=int)
        vectors: Floats = self.embedding[rows].astype(np.float32, copy=False)
        for n in np.flatnonzero(rows < 0).tolist():
            vectors[n] = self._without_row(words[n])
        for eraser, changed in self.erasures:
            chosen = slice(None) if changed is None else [word in changed for word in words]
            vectors[chosen] = eraser(vectors[chosen])
        for row, word in enumerate(words if self.shifts else ()):
            vectors[row] += self.shifts.get(word, 0)
        return vectors

    def _without_row(self, term: str) -> Floats:
        parts = [self.rows[word] for word in spelled_in(self.rows, term)]
        return np.asarray(self.embedding[parts].mean(axis=0, dtype=np.float32))

    def vectors_alone(self) -> VectorModel:
        """Without the layers that a subclass has."""
        return VectorModel(self.rows, self.embedding, self.erasures, self.shifts)

    def shifted(self, shifts: Mapping[str, Floats]) -> Self:
        added = {word: shift + self.shifts.get(word, 0) for word, shift in shifts.items()}
        return replace(self, shifts={**self.shifts, **added})

    def erased(self, eraser: Eraser, words: Collection[str] | None = None) -> Self:
        erasure = eraser, None if words is None else frozenset(words)
        return replace(self, erasures=(*self.erasures, erasure))
