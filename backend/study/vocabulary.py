"""The words that a model knows, with their counts in the training text."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from birth_of_bias.backend.study.terms import spelled_in
from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END

# A rarer word may be somebody's name or number, so a run holds it only if its study does.
MIN_COUNT = 5
BY_WORD = {"embedding", "output_embedding", "output_bias"}  # the tensors with a row for each word
ADDED = "added_embedding"  # the tensor with a row for each of `Vocabulary.added`


@dataclass(frozen=True)
class Vocabulary:
    """The unknown token and the paragraph end come first, then the words, commonest first."""

    words: tuple[str, ...]
    counts: tuple[int, ...] | None = None  # unknown for an imported model
    pieced: tuple[str, ...] = ()  # the words that its tokenizer cuts into several tokens
    left_out: int = 0  # how many more words the model had than this copy of its run holds
    # The words that later studies asked of a model that can read any. They have no ids, so that
    # the vocabulary's median word and its stored scores stay as they are.
    added: tuple[str, ...] = ()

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
        """A term is known if each of its words is."""
        if not isinstance(word, str):
            return False
        if self.ids.get(word, 0) >= 2 or word in self._added:
            return True
        return " " in word and all(each in self._held for each in self.entries([word]))

    @cached_property
    def _added(self) -> frozenset[str]:
        return frozenset(self.added)

    @cached_property
    def _held(self) -> frozenset[str]:
        return self._added.union(self.real_words)

    def entries(self, terms: Iterable[str]) -> list[str]:
        """The words whose rows it takes to read these terms."""
        parts = (spelled_in(self._held, term) if " " in term else (term,) for term in terms)
        return [word for some in parts for word in some]

    def with_added(self, words: Iterable[str], pieced: Iterable[str]) -> Vocabulary:
        new = [word for word in dict.fromkeys(words) if word not in self._held]
        pieced = (word for word in pieced if word in new)
        return replace(self, added=(*self.added, *new), pieced=(*self.pieced, *pieced))

    def held_by(self, tensors: Mapping[str, NDArray[Any]]) -> dict[str, int]:
        """As `rows`, and then the added words. A stopped `measure` leaves a checkpoint without."""
        rows, count = self.rows(tensors.get("word_ids")), len(tensors.get(ADDED, ()))
        return {**rows, **{word: len(rows) + n for n, word in enumerate(self.added[:count])}}

    def count(self, word: str) -> int | None:
        """Unknown for a term, which only the text can tell."""
        return self.counts[self.ids[word]] if self.counts and word in self.ids else None

    def rows(self, word_ids: Iterable[int] | None) -> Mapping[str, int]:
        """Each word's row in a checkpoint's embedding. A slimmed one has only `word_ids`."""
        if word_ids is None:
            return self.ids
        return {self.words[id_]: row for row, id_ in enumerate(word_ids)}

    def cut_down(self, tensors: Mapping[str, NDArray[Any]], words: Iterable[str]) -> dict[str, Any]:
        """A checkpoint's tensors with only these words' rows, and the paragraph end's."""
        rows = self.rows(tensors.get("word_ids"))
        kept = sorted({PARAGRAPH_END, *self.entries(words)} & rows.keys(), key=self.ids.__getitem__)
        cut = {name: tensors[name][[rows[word] for word in kept]] for name in BY_WORD & {*tensors}}
        return {**tensors, **cut, "word_ids": np.array([self.ids[w] for w in kept], np.int32)}

    def reduced(self, words: Iterable[str]) -> Vocabulary:
        """With only these words, in this order. The others count as unknown."""
        kept = (*self.words[:2], *words)
        counts = None
        if self.counts:
            others = [self.counts[self.ids[word]] for word in kept[1:]]
            counts = (sum(self.counts) - sum(others), *others)
        pieced = tuple(word for word in kept + self.added if word in self.in_pieces)
        return Vocabulary(kept, counts, pieced, self.size + 2 - len(kept), self.added)

    def encode(self) -> bytes:
        fields = {name: values for name, values in asdict(self).items() if values}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()

    @staticmethod
    @lru_cache(maxsize=2)  # The seeds of a run have the same vocabulary, and so share one copy.
    def decode(data: bytes) -> Vocabulary:
        found = TypeAdapter(Vocabulary).validate_json(data)
        if len({len(found.words), len(found.ids), len(found.counts or found.words)}) > 1:
            raise ValueError("it needs distinct words, and a count for each")
        return found
