"""The passages behind a word's `dataset` score. The pipeline finds them, and no run holds them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.measures.dataset import dataset_bias


class Token(NamedTuple):
    text: str
    group: int | None  # 0 or 1 if it counts for that group of the study


@dataclass(frozen=True)
class Passage:
    """One occurrence of a word, with the tokens that are counted on each side of it."""

    before: list[Token]
    word: str
    after: list[Token]

    def count(self, group: int) -> int:
        return sum(token.group == group for token in self.before + self.after)


@dataclass(frozen=True)
class Passages:
    """All of one word. A common word has millions, so each one's text is read only on demand."""

    word: str
    counts: NDArray[np.int8]  # (passages, 2): each group's words
    read: Callable[[int], Passage]

    def number_leaning(self, group: int | None) -> int:
        return int(self._leans_to(group).sum())

    def leaning(self, group: int | None, limit: int | None = None) -> Iterator[Passage]:
        """Those with more of this group's words, by how many more. None gives the even ones."""
        chosen = np.flatnonzero(self._leans_to(group))
        order = np.argsort(-np.abs(self._surplus[chosen]), kind="stable")
        return map(self.read, chosen[order[:limit]].tolist())

    def summary(self, groups: tuple[str, str]) -> str:
        first, second = self.counts.sum(axis=0).tolist()
        if not len(self.counts):
            return f"'{self.word}' is not in the text that this run counts."
        times = "once" if len(self.counts) == 1 else f"{len(self.counts):,} times"
        return (
            f"'{self.word}' occurs {times}, with {second:,} {groups[1]} and {first:,} {groups[0]} "
            f"words near it. That gives a dataset bias of {dataset_bias(first, second):z.2f}."
        )

    @property
    def _surplus(self) -> NDArray[np.int8]:
        return self.counts[:, 0] - self.counts[:, 1]

    def _leans_to(self, group: int | None) -> NDArray[np.bool_]:
        sign = {0: 1, 1: -1, None: 0}[group]
        return np.asarray(np.sign(self._surplus) == sign)


# From a word of the vocabulary to its passages.
PassageSource = Callable[[str], Passages]
