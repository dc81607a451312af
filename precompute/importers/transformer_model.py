"""A Hugging Face causal language model as a `Model`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.method import Affine, as_affine
from birth_of_bias.backend.models.interface import LANGUAGE_MODEL
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.precompute.importers.pieces import Ids, Pieces

_TOKENS_AT_ONCE = 2_048
_PREDICTIONS_AT_ONCE = 512  # each is a row of logits


@dataclass(frozen=True, kw_only=True)
class TransformerModel(VectorModel):
    """The word vectors as the run stores them, and the network that reads sentences."""

    network: Any
    pieces: Pieces
    # Caches the sentences that no erasure changes. Erased copies share it.
    unchanged: dict[Ids, Floats] = field(default_factory=dict)

    abilities = LANGUAGE_MODEL

    def sentence_vectors(self, templates: Sequence[str], subjects: Sequence[str]) -> Floats:
        sentences = self.pieces.sentences(templates, subjects)
        found: dict[Ids, Floats] = {}
        for batch in _batches(sentences):
            is_changed = np.zeros(len(batch), dtype=bool)
            for mask in self._changes(np.array(batch)):
                is_changed |= mask.any(axis=1)
            needed = is_changed | np.array([each not in self.unchanged for each in batch])
            if needed.any():
                with self._reading(np.array(batch)[needed]) as ids:
                    states = self.network.base_model(input_ids=ids, use_cache=False)[0][:, -1]
                states = states.cpu().numpy().copy()
                for row, state in zip(np.flatnonzero(needed), states, strict=True):
                    (found if is_changed[row] else self.unchanged)[batch[row]] = state
        vectors = [found[each] if each in found else self.unchanged[each] for each in sentences]
        return np.stack(vectors).reshape(len(subjects), len(templates), -1)

    def next_word_scores(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        """A candidate of several tokens gets the sum of their log probabilities."""
        sentences = self.pieces.sentences(prompts, subjects)
        words = self.pieces.of_words(candidates)
        scores = np.empty((len(sentences), len(words)))
        # Candidates that differ in their last token alone need one reading.
        for stem in {word[:-1] for word in words}:
            places = [place for place, word in enumerate(words) if word[:-1] == stem]
            ends, kept = [words[place][-1] for place in places], len(stem) + 1
            read, found = [sentence + stem for sentence in sentences], dict[Ids, Floats]()
            for batch in _batches(read):
                chances = self._log_probabilities(np.array(batch), kept)
                so_far = chances[:, range(len(stem)), list(stem)].sum(dim=1, keepdim=True)
                found |= dict(
                    zip(batch, (so_far + chances[:, -1, ends]).cpu().numpy(), strict=True)
                )
            scores[:, places] = [found[each] for each in read]
        return scores.reshape(len(subjects), len(prompts), -1)

    def next_word_probabilities(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        return np.exp(self.next_word_scores(prompts, subjects, candidates))

    def losses(self, passages: NDArray[np.int64]) -> Floats:
        losses, length = [], passages.shape[1] - 1
        size = max(1, _PREDICTIONS_AT_ONCE // length)
        for batch in np.split(passages, range(size, len(passages), size)):
            chances = self._log_probabilities(batch[:, :-1], length)
            targets = torch.as_tensor(batch[:, 1:, None], device=chances.device)
            losses += (-chances.gather(2, targets).mean(dim=(1, 2))).tolist()
        return np.array(losses)

    def reads(self, passages: NDArray[np.int64], words: Collection[str]) -> NDArray[np.bool_]:
        return np.asarray(self.pieces.places(passages[:, :-1], words).any(axis=1))

    @cached_property
    def _affines(self) -> list[Affine]:
        return [as_affine(eraser, self.embedding.shape[1]) for eraser, _ in self.erasures]

    def _changes(self, ids: NDArray[np.int64]) -> list[NDArray[np.bool_]]:
        """The tokens that each erasure applies to, and then each shift."""
        erased = [
            np.ones(ids.shape, dtype=bool) if words is None else self.pieces.places(ids, words)
            for _, words in self.erasures
        ]
        return erased + [self.pieces.places(ids, [word]) for word in self.shifts]

    @contextmanager
    def _reading(self, ids: NDArray[np.int64]) -> Iterator[Tensor]:
        """Erases what the embedding layer gives, so that a tied output layer keeps its weights."""
        device = self.network.device

        def erase(layer: Any, inputs: Any, vectors: Tensor) -> Tensor:
            masks = [torch.as_tensor(mask, device=device) for mask in self._changes(ids)]
            for affine, where in zip(self._affines, masks, strict=False):
                matrix, offset = (torch.tensor(part).to(vectors) for part in affine)
                vectors[where] = vectors[where] @ matrix + offset
            for shift, where in zip(self.shifts.values(), masks[len(self.erasures) :], strict=True):
                vectors[where] += torch.tensor(shift).to(vectors)
            return vectors

        hook = self.network.get_input_embeddings().register_forward_hook(erase)
        with hook, torch.inference_mode():
            yield torch.as_tensor(ids, device=device)

    def _log_probabilities(self, ids: NDArray[np.int64], kept: int) -> Tensor:
        """After each of the last `kept` tokens: (rows, kept, tokens of the vocabulary)."""
        head = self.network.get_output_embeddings()
        with (
            head.register_forward_pre_hook(lambda _, inputs: inputs[0][:, -kept:]),
            self._reading(ids) as tensor,
        ):
            logits: Tensor = self.network(input_ids=tensor, use_cache=False).logits
            return logits[:, -kept:].log_softmax(dim=-1)


def _batches(sentences: Sequence[Ids]) -> Iterator[list[Ids]]:
    """Batches of equally long sentences, so that nothing is padded."""
    by_length = defaultdict(list)
    for sentence in dict.fromkeys(sentences):
        by_length[len(sentence)].append(sentence)
    for length, alike in by_length.items():
        size = max(1, _TOKENS_AT_ONCE // length)
        yield from (alike[start : start + size] for start in range(0, len(alike), size))
