"""Word vectors as a `Model`: all there is of word2vec, and what a run keeps of a Transformer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.models.interface import WORD_VECTORS, Eraser, Model
from birth_of_bias.backend.study.vocabulary import Vocabulary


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
        rows = vocabulary.rows(tensors.get("word_ids"))
        real = {word: row for word, row in rows.items() if word in vocabulary}
        return cls(real, tensors["embedding"])

    def knows(self, word: str) -> bool:
        return word in self.rows

    def word_vectors(self, words: Sequence[str]) -> Floats:
        vectors = self.embedding[[self.rows[word] for word in words]].astype(np.float32)
        for eraser, changed in self.erasures:
            rows = slice(None) if changed is None else [word in changed for word in words]
            vectors[rows] = eraser(vectors[rows])
        for row, word in enumerate(words if self.shifts else ()):
            vectors[row] += self.shifts.get(word, 0)
        return vectors

    def shifted(self, shifts: Mapping[str, Floats]) -> Self:
        added = {word: shift + self.shifts.get(word, 0) for word, shift in shifts.items()}
        return replace(self, shifts={**self.shifts, **added})

    def erased(self, eraser: Eraser, words: Collection[str] | None = None) -> Self:
        erasure = eraser, None if words is None else frozenset(words)
        return replace(self, erasures=(*self.erasures, erasure))
