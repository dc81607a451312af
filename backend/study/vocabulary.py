"""The words that a model knows, with their counts in the training text."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END

# A rarer word may be somebody's name or number, so a run holds it only if its study does.
MIN_COUNT = 5
BY_WORD = {"embedding", "output_embedding", "output_bias"}  # the tensors with a row for each word


@dataclass(frozen=True)
class Vocabulary:
    """The unknown token and the paragraph end come first, then the words, commonest first."""

    words: tuple[str, ...]
    counts: tuple[int, ...] | None = None  # unknown for an imported model
    pieced: tuple[str, ...] = ()  # the words that its tokenizer cuts into several tokens
    left_out: int = 0  # how many more words the model had than this copy of its run holds

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @property
    def real_words(self) -> tuple[str, ...]:
        return self.words[2:]

    @property
    def size(self) -> int:
        """The model's number of words."""
        return len(self.real_words) + self.left_out

    @cached_property
    def in_pieces(self) -> frozenset[str]:
        return frozenset(self.pieced)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.ids.get(word, 0) >= 2

    def count(self, word: str) -> int | None:
        return self.counts[self.ids[word]] if self.counts else None

    def rows(self, word_ids: Iterable[int] | None) -> Mapping[str, int]:
        """Each word's row in a checkpoint's embedding. A slimmed one has only `word_ids`."""
        if word_ids is None:
            return self.ids
        return {self.words[id_]: row for row, id_ in enumerate(word_ids)}

    def cut_down(self, tensors: Mapping[str, NDArray[Any]], words: Iterable[str]) -> dict[str, Any]:
        """A checkpoint's tensors with only these words' rows, and the paragraph end's."""
        rows = self.rows(tensors.get("word_ids"))
        kept = sorted({PARAGRAPH_END, *words} & rows.keys(), key=self.ids.__getitem__)
        cut = {name: tensors[name][[rows[word] for word in kept]] for name in BY_WORD & {*tensors}}
        return {**tensors, **cut, "word_ids": np.array([self.ids[w] for w in kept], np.int32)}

    def reduced(self, words: Iterable[str]) -> "Vocabulary":
        """With only these words, in this order. The others count as unknown."""
        kept = (*self.words[:2], *words)
        counts = None
        if self.counts:
            others = [self.counts[self.ids[word]] for word in kept[1:]]
            counts = (sum(self.counts) - sum(others), *others)
        pieced = tuple(word for word in kept if word in self.in_pieces)
        return Vocabulary(kept, counts, pieced, self.size + 2 - len(kept))

    def encode(self) -> bytes:
        fields = {name: values for name, values in asdict(self).items() if values}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()

    @staticmethod
    @lru_cache(maxsize=2)  # The seeds of a run have the same vocabulary, and so share one copy.
    def decode(data: bytes) -> "Vocabulary":
        found = TypeAdapter(Vocabulary).validate_json(data)
        if len({len(found.words), len(found.ids), len(found.counts or found.words)}) > 1:
            raise ValueError("it needs distinct words, and a count for each")
        return found
