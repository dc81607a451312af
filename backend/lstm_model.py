"""A stored checkpoint as a `Model`: words in, vectors and scores out."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from array_api_compat import array_namespace, device, to_device
from numpy.typing import NDArray

from birth_of_bias.backend import lstm
from birth_of_bias.backend.lstm import Array
from birth_of_bias.backend.model import Ability, Eraser, Floats
from birth_of_bias.backend.templates import Template, parse_template
from birth_of_bias.backend.tokenizer import PARAGRAPH_END, UNKNOWN
from birth_of_bias.backend.vocabulary import Vocabulary

# These keep the work arrays within the processor's cache.
_SENTENCES_AT_ONCE = 1_200
_LOGITS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class LstmModel:
    rows: Mapping[str, int]
    embedding: Array  # (words, width), the side that erasers change
    output_embedding: Array  # as trained, even if the two were tied
    output_bias: Array
    layers: tuple[lstm.Layer, ...]
    start: tuple[str, ...]  # read before every sentence

    abilities: ClassVar[frozenset[Ability]] = frozenset(
        {"word_vectors", "sentence_vectors", "next_word_scores"}
    )

    @classmethod
    def from_tensors(
        cls,
        tensors: Mapping[str, NDArray[Any]],
        vocabulary: Vocabulary,
        place: Callable[[Floats], Array] = np.asarray,
    ) -> Self:
        """`place` puts an array where the model is to compute, such as on a GPU."""

        def weights(name: str) -> Array:
            return place(tensors[name].astype(np.float32))

        rows = vocabulary.rows(tensors.get("word_ids"))
        layers = tuple(
            lstm.Layer(*(weights(f"lstm.{n}.{part}") for part in ("input", "hidden", "bias")))
            for n in range(sum(name.endswith(".hidden") for name in tensors))
        )
        embedding = weights("embedding")
        output = weights("output_embedding") if "output_embedding" in tensors else embedding
        widths = [embedding.shape[1], *(layer.hidden_weights.shape[1] for layer in layers)]
        shapes = [[part.shape for part in vars(layer).values()] for layer in layers]
        fitting = [[(4 * b, a), (4 * b, b), (4 * b,)] for a, b in pairwise(widths)]
        if not layers or shapes != fitting or output.shape != (len(rows), widths[-1]):
            raise ValueError("its layers do not fit each other")
        # An imported model that has no paragraph token gives it no probability.
        start = (PARAGRAPH_END,) * bool(np.isfinite(tensors["output_bias"][rows[PARAGRAPH_END]]))
        return cls(rows, embedding, output, weights("output_bias"), layers, start)

    def knows(self, word: str) -> bool:
        return word in self.rows and word not in (UNKNOWN, PARAGRAPH_END)

    def word_vectors(self, words: Sequence[str]) -> Floats:
        return _to_numpy(self._embed(words))

    def sentence_vectors(self, templates: Sequence[str], subjects: Sequence[str]) -> Floats:
        parsed = [parse_template(text) for text in templates]
        by_opening = defaultdict(list)
        for index, template in enumerate(parsed):
            by_opening[template.before].append(index)
        width = self.output_embedding.shape[1]
        vectors = np.empty((len(subjects), len(templates), width), np.float32)
        for indices in by_opening.values():
            size = max(1, _SENTENCES_AT_ONCE // len(indices))
            for start in range(0, len(subjects), size):
                some = slice(start, start + size)
                vectors[some, indices] = self._read_tree(
                    [parsed[i] for i in indices], subjects[some]
                )
        return vectors

    def next_word_scores(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        rows = [self.rows[word] for word in candidates]
        weights, bias = _to_numpy(self.output_embedding[rows]), _to_numpy(self.output_bias[rows])
        return self.sentence_vectors(prompts, subjects) @ weights.T + bias

    def restricted(self, words: Collection[str]) -> Self:
        """A copy with these words alone, which is much quicker to erase."""
        kept = list(dict.fromkeys([*self.start, *words]))
        rows = [self.rows[word] for word in kept]
        return replace(
            self,
            rows={word: row for row, word in enumerate(kept)},
            embedding=self.embedding[rows],
            output_embedding=self.output_embedding[rows],
            output_bias=self.output_bias[rows],
        )

    def erased(self, eraser: Eraser, words: Collection[str] | None = None) -> Self:
        embedding = _to_numpy(self.embedding).copy()
        rows = slice(None) if words is None else [self.rows[word] for word in words]
        embedding[rows] = eraser(embedding[rows])
        return replace(self, embedding=self._place(embedding))

    def perplexity(self, passages: NDArray[np.int64]) -> float:
        return math.exp(self.losses(passages).mean())

    def losses(self, passages: NDArray[np.int64]) -> Floats:
        """The exact softmax's mean loss on each row of token ids, read from a zero state."""
        xp = array_namespace(self.embedding)
        ids = self._place(passages)
        outputs, _ = lstm.read(self.layers, self.embedding[ids[:, :-1]])
        outputs, targets = outputs.reshape(-1, outputs.shape[-1]), ids[:, 1:].reshape(-1)
        right = xp.sum(outputs * self.output_embedding[targets], axis=1) + self.output_bias[targets]
        totals = []
        size = max(1, _LOGITS_AT_ONCE // len(self.rows))
        for start in range(0, len(targets), size):
            logits = outputs[start : start + size] @ self.output_embedding.T
            logits += self.output_bias
            largest = xp.max(logits, axis=1)
            logits -= largest[:, None]
            totals.append(largest + xp.log(xp.sum(xp.exp(logits), axis=1)))
        losses = _to_numpy(xp.concat(totals) - right).reshape(len(passages), -1)
        return np.asarray(losses.mean(axis=1, dtype=np.float64))

    def reads(self, passages: NDArray[np.int64], words: Collection[str]) -> NDArray[np.bool_]:
        return np.asarray(np.isin(passages[:, :-1], [self.rows[w] for w in words]).any(axis=1))

    def _read_tree(self, templates: Sequence[Template], subjects: Sequence[str]) -> Floats:
        """Templates with one opening form a tree, and each of its branches is read only once."""
        xp = array_namespace(self.embedding)
        openings = [self._embed([*self.start, *templates[0].before, s]) for s in subjects]
        _, state = lstm.read(self.layers, xp.stack(openings))
        state = [
            (hidden[None], cell[None]) for hidden, cell in state
        ]  # (branches, subjects, width)
        endings = [template.after for template in templates]
        branches: dict[tuple[str, ...], int] = {(): 0}
        reached: dict[tuple[str, ...], Array] = {(): state[-1][0][0]}
        for depth in range(1, max(map(len, endings)) + 1):
            longer = list(dict.fromkeys(end[:depth] for end in endings if len(end) >= depth))
            parents = [branches[branch[:-1]] for branch in longer]
            inputs = self._embed([branch[-1] for branch in longer])[:, None]
            state = lstm.step(self.layers, inputs, [(h[parents], c[parents]) for h, c in state])
            branches = {branch: index for index, branch in enumerate(longer)}
            reached.update(zip(longer, state[-1][0], strict=True))
        return _to_numpy(xp.stack([reached[ending] for ending in endings], axis=1))

    def _embed(self, words: Sequence[str]) -> Array:
        return self.embedding[[self.rows[word] for word in words]]

    def _place(self, values: NDArray[Any]) -> Array:
        return array_namespace(self.embedding).asarray(values, device=device(self.embedding))


def _to_numpy(values: Array) -> Floats:
    return np.asarray(to_device(values, "cpu"))
