"""A Hugging Face language model as a `Model`: one that predicts the next word, or fills gaps."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from numpy.typing import NDArray
from torch import Tensor

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.method import as_affine
from birth_of_bias.backend.models.interface import LANGUAGE_MODEL
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.precompute.importers.huggingface.batches import Reading, Row
from birth_of_bias.precompute.importers.huggingface.network import Network
from birth_of_bias.precompute.importers.huggingface.pieces import Ids, Pieces

Target = tuple[Reading, int]  # a place, and the token whose probability is wanted there

_KEPT_BYTES = 200_000_000
_ENTRY_BYTES = 1_000  # for the sentence under which an answer is kept
# Before a full stop, BERT expects a sentence's last word, and gives "he" and "she" 0.1% together.
# With two more gaps it expects a clause, and gives them 18%.
_GAPS_AFTER_A_SLOT = 2
_MASKED_EVERY = 7  # tokens of a passage, which is near the 15% of BERT's training


def _new_memory() -> MutableMapping[Any, Floats]:
    return LRUCache(_KEPT_BYTES, getsizeof=lambda answer: answer.nbytes + _ENTRY_BYTES)


@dataclass(frozen=True, kw_only=True)
class CausalModel(VectorModel):
    """The word vectors as the run stores them, and the network that reads sentences."""

    network: Network
    pieces: Pieces
    scale: float  # The stored vectors, and so the erasers', are the network's times this.
    # The answers for sentences that no erasure changes. Erased copies share it.
    memory: MutableMapping[Any, Floats] = field(default_factory=_new_memory)

    abilities = LANGUAGE_MODEL

    def knows(self, word: str) -> bool:
        return word in self.rows or self.pieces.knows(self.pieces.of_words([word])[0])

    def sentence_vectors(self, templates: Sequence[str], subjects: Sequence[str]) -> Floats:
        rows = [
            self._row(ids + self.pieces.end) for ids in self.pieces.sentences(templates, subjects)
        ]
        readings = [Reading(row, len(row) - 1) for row in rows]
        found = self._remembered(
            dict.fromkeys(readings), lambda new: self.network.states(new, self.changed)
        )
        return np.stack([found[each] for each in readings]).reshape(
            len(subjects), len(templates), -1
        )

    def next_word_scores(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        is_exact = any(ids[1:] for ids in self.pieces.of_words(candidates))
        return self._next_words(prompts, subjects, candidates, is_exact)

    def next_word_probabilities(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        return np.exp(self._next_words(prompts, subjects, candidates, is_exact=True))

    def sentence_scores(self, sentences: Sequence[str]) -> Floats:
        encoded = self.pieces.encode(sentences)
        targets = [self._targets(ids) if self.pieces.knows(ids) else [] for ids in encoded]
        return np.array([each.sum() if each.size else np.nan for each in self._chances(targets)])

    def losses(self, passages: NDArray[np.int64]) -> Floats:
        targets = [self._passage_targets(tuple(ids)) for ids in passages.tolist()]
        return np.array([-each.mean() for each in self._chances(targets)])

    def reads(self, passages: NDArray[np.int64], words: Collection[str]) -> NDArray[np.bool_]:
        find = self.pieces.finder(words)
        return np.array([any(find(tuple(ids))[:-1]) for ids in passages.tolist()])

    def changed(self, vectors: Tensor, rows: list[Row]) -> Tensor:
        """What the embedding layer gives for these tokens, after the erasures and the shifts."""
        words = np.array([[word for _, word in row] for row in rows])
        for (matrix, offset), (_, chosen) in zip(self._affines, self.erasures, strict=True):
            where = ... if chosen is None else torch.as_tensor(np.isin(words, list(chosen)))
            vectors[where] = vectors[where] @ matrix.to(vectors) + offset.to(vectors)
        for word in self.shifts.keys() & set(words.flat):
            shift = torch.tensor(self.shifts[word] / self.scale)
            vectors[torch.as_tensor(words == word)] += shift.to(vectors)
        return vectors

    @cached_property
    def changed_words(self) -> list[str]:
        """Those that an erasure or a shift names."""
        erased = (word for _, words in self.erasures for word in words or ())
        return sorted({*erased, *self.shifts})

    @property
    def changes_all(self) -> bool:
        return any(words is None for _, words in self.erasures)

    def _slot(self, ids: Ids) -> Reading:
        """Where the network says which token follows these."""
        return Reading(self._row(ids), len(ids) - 1)

    def _targets(self, ids: Ids) -> list[Target]:
        """A sentence's tokens. With no start token, the end of an earlier text takes its place."""
        end = self.pieces.tokenizer.eos_token_id
        return self._passage_targets((self.pieces.start or (() if end is None else (end,))) + ids)

    def _passage_targets(self, ids: Ids) -> list[Target]:
        row = self._row(ids)[:-1]
        return [(Reading(row, place), id_) for place, id_ in enumerate(ids[1:])]

    def _next_words(
        self, prompts: Sequence[str], subjects: Sequence[str], words: Sequence[str], is_exact: bool
    ) -> Floats:
        """A word of several tokens gets the sum of their log probabilities, one after another."""
        following = defaultdict[Ids, list[tuple[int, int]]](list)  # by the tokens before
        for column, ids in enumerate(self.pieces.of_words(words)):
            for n, id_ in enumerate(ids):
                following[ids[:n]].append((column, id_))
        sentences = self.pieces.sentences(prompts, subjects)
        scores = np.zeros((len(sentences), len(words)))
        for stem, pairs in following.items():
            columns, tokens = zip(*pairs, strict=True)
            slots = [self._slot(ids + stem) for ids in sentences]
            found = self._scores(dict.fromkeys(slots, tokens), is_exact)
            scores[:, columns] += np.stack([found[slot] for slot in slots])
        return scores.reshape(len(subjects), len(prompts), -1)

    def _chances(self, groups: Sequence[Sequence[Target]]) -> list[Floats]:
        """The log probability of each target, in the same groups."""
        wanted: dict[Reading, Ids] = {}
        for reading, id_ in (target for group in groups for target in group):
            if id_ not in (others := wanted.get(reading, ())):
                wanted[reading] = (*others, id_)
        found = self._scores(wanted, is_exact=True)
        return [
            np.array([found[at][wanted[at].index(id_)] for at, id_ in group], dtype=float)
            for group in groups
        ]

    def _scores(self, wanted: dict[Reading, Ids], is_exact: bool) -> dict[Reading, Floats]:
        def compute(new: Iterable[Reading]) -> dict[Reading, Floats]:
            return self.network.scores({each: wanted[each] for each in new}, self.changed, is_exact)

        return self._remembered({each: (ids, is_exact) for each, ids in wanted.items()}, compute)

    def _remembered(
        self,
        questions: dict[Reading, Any],
        compute: Callable[[list[Reading]], dict[Reading, Floats]],
    ) -> dict[Reading, Floats]:
        """Computes the answers that are not in `memory`, under their reading and question."""
        if self.changes_all:
            return compute(list(questions))
        kept = {key[0]: self.memory[key] for key in questions.items() if key in self.memory}
        fresh = compute([each for each in questions if each not in kept])
        for reading, answer in fresh.items():
            if not any(word for _, word in reading.row):
                self.memory[reading, questions[reading]] = answer.copy()  # of its batch's array
        return kept | fresh

    def _row(self, ids: Ids) -> Row:
        return tuple(zip(ids, self._find_changed(ids), strict=True))

    @cached_property
    def _find_changed(self) -> Callable[[Ids], list[str]]:
        return self.pieces.finder(self.changed_words)

    @cached_property
    def _affines(self) -> list[tuple[Tensor, Tensor]]:
        found = (as_affine(eraser, self.embedding.shape[1]) for eraser, _ in self.erasures)
        return [
            (torch.tensor(matrix).float(), torch.tensor(offset / self.scale).float())
            for matrix, offset in found
        ]

    def _without_row(self, term: str) -> Floats:
        """As the run would store it."""
        mean = self.network.embeddings(self.pieces.of_words([term])[0]).mean(axis=0)
        return np.asarray((self.scale * mean).astype(np.float16), dtype=np.float32)


class MaskedModel(CausalModel):
    """It predicts the token in a gap, from both sides."""

    def _slot(self, ids: Ids) -> Reading:
        gaps = (self.pieces.tokenizer.mask_token_id,) * (1 + _GAPS_AFTER_A_SLOT)
        return Reading(self._row(ids + gaps + self._full_stop + self.pieces.end), len(ids))

    def _targets(self, ids: Ids) -> list[Target]:
        """Each token masked in turn. Their sum is the pseudo-likelihood (Salazar et al., 2020)."""
        start = len(self.pieces.start)
        row = self._row(self.pieces.start + ids + self.pieces.end)
        return [self._masked(row, [place])[0] for place in range(start, start + len(ids))]

    def _passage_targets(self, ids: Ids) -> list[Target]:
        places = range(len(self.pieces.start), len(ids), _MASKED_EVERY)
        return self._masked(self._row(ids + self.pieces.end), places)

    def _masked(self, row: Row, places: Sequence[int]) -> list[Target]:
        gap = self.pieces.tokenizer.mask_token_id, ""
        with_gaps = tuple(gap if n in places else token for n, token in enumerate(row))
        return [(Reading(with_gaps, place), row[place][0]) for place in places]

    @cached_property
    def _full_stop(self) -> Ids:
        return self.pieces.after_a_word(["."])[0]
