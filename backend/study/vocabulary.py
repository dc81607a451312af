"""The words that a model knows, with their counts in the training text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END


@dataclass(frozen=True)
class Vocabulary:
    """The unknown token and the paragraph end come first, then the words, commonest first."""

    words: tuple[str, ...]
    counts: tuple[int, ...] | None = None  # unknown for an imported model
    pieced: tuple[str, ...] = ()  # the words that its tokenizer cuts into several tokens

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @property
    def real_words(self) -> tuple[str, ...]:
        return self.words[2:]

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
        by_word = tensors.keys() & {"embedding", "output_embedding", "output_bias"}
        cut = {name: tensors[name][[rows[word] for word in kept]] for name in by_word}
        return {**tensors, **cut, "word_ids": np.array([self.ids[w] for w in kept], np.int32)}

    def log_frequencies(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Up to a constant. Without counts, a word's place stands in for them, by Zipf's law."""
        ids = [self.ids[word] for word in words]
        return np.log1p([self.counts[id_] for id_ in ids]) if self.counts else -np.log(ids)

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
