"""A stored checkpoint as a `Model`: words in, vectors and scores out."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from array_api_compat import array_namespace, device, to_device
from numpy.typing import NDArray
from scipy.special import softmax

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.models import lstm_cell
from birth_of_bias.backend.models.interface import LANGUAGE_MODEL, Eraser
from birth_of_bias.backend.models.lstm_cell import Array
from birth_of_bias.backend.study.templates import Template, parse_template
from birth_of_bias.backend.study.terms import spelled_in
from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END, UNKNOWN, tokenize
from birth_of_bias.backend.study.vocabulary import Vocabulary

# These keep the work arrays within the processor's cache.
_SENTENCES_AT_ONCE = 1_200
_TOKENS_AT_ONCE, _WORDS_AT_ONCE = 500, 1_000
_SOFTMAXES_AT_ONCE = 64


class _Level(NamedTuple):
    """One depth of the tree of templates: each distinct continuation of that many tokens."""

    tokens: list[str]
    parents: list[int]  # in the level before
    sentences: list[int]  # that end here
    ends: list[int]  # the branch of each of those


@dataclass(frozen=True)
class LstmModel:
    rows: Mapping[str, int]
    embedding: Array  # (words, width), the side that erasers change
    output_embedding: Array  # as trained, even if the two were tied
    output_bias: Array
    layers: tuple[lstm_cell.Layer, ...]
    start: tuple[str, ...]  # read before every sentence
    mapper: Callable[..., Iterable[Any]] = map  # a thread pool's, to use several cores
    # A term that was changed by itself is read from rows of its own, after the vocabulary's.
    own_rows: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    abilities = LANGUAGE_MODEL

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
        stored = [
            [tensors[f"lstm.{n}.{part}"] for part in ("input", "hidden", "bias")]
            for n in range(sum(name.endswith(".hidden") for name in tensors))
        ]
        embedding = weights("embedding")
        output = weights("output_embedding") if "output_embedding" in tensors else embedding
        widths = [embedding.shape[1], *(hidden.shape[1] for _, hidden, _ in stored)]
        shapes = [[part.shape for part in layer] for layer in stored]
        fitting = [[(4 * b, a), (4 * b, b), (4 * b,)] for a, b in pairwise(widths)]
        if not stored or shapes != fitting or output.shape != (len(rows), widths[-1]):
            raise ValueError("its layers do not fit each other")
        layers = tuple(lstm_cell.Layer.from_torch(parts, place) for parts in stored)
        # An imported model that has no paragraph token gives it no probability.
        start = (PARAGRAPH_END,) if np.isfinite(tensors["output_bias"][rows[PARAGRAPH_END]]) else ()
        return cls(rows, embedding, output, weights("output_bias"), layers, start)

    def knows(self, word: str) -> bool:
        is_marker = word in (UNKNOWN, PARAGRAPH_END)
        return not is_marker and all(each in self.rows for each in spelled_in(self.rows, word))

    def word_vectors(self, words: Sequence[str]) -> Floats:
        vectors = _to_numpy(self.embedding[[self.rows.get(word, 0) for word in words]])
        for n, word in enumerate(words):
            if word not in self.rows:
                vectors[n] = _to_numpy(self._embed([word])).mean(axis=0)
        return vectors

    def sentence_vectors(self, templates: Sequence[str], subjects: Sequence[str]) -> Floats:
        groups = list(_by_length([self._ids([subject]) for subject in subjects]))
        if len(groups) == 1:  # as it mostly is, which spares a copy of megabytes
            return self._read_subjects(templates, subjects)
        width = self.output_embedding.shape[1]
        vectors = np.empty((len(subjects), len(templates), width), np.float32)
        for places in groups:
            vectors[places] = self._read_subjects(templates, [subjects[n] for n in places])
        return vectors

    def _read_subjects(self, templates: Sequence[str], subjects: Sequence[str]) -> Floats:
        """These have one number of words, so that they can be read side by side."""
        parsed = [parse_template(text) for text in templates]
        by_opening = defaultdict(list)
        for index, template in enumerate(parsed):
            by_opening[template.before].append(index)
        width = self.output_embedding.shape[1]
        vectors = np.empty((len(subjects), len(templates), width), np.float32)
        readers = [
            (
                indices,
                partial(self._read_tree, before, _tree_of(tuple(parsed[n].after for n in indices))),
            )
            for before, indices in by_opening.items()
            if indices[1:]
        ]
        if lone := [indices[0] for indices in by_opening.values() if not indices[1:]]:
            readers.append((lone, partial(self._read_together, [parsed[n] for n in lone])))
        for indices, read in readers:
            size = max(1, _SENTENCES_AT_ONCE // len(indices))
            starts = range(0, len(subjects), size)
            found = self.mapper(read, [subjects[start : start + size] for start in starts])
            for start, some in zip(starts, found, strict=True):
                vectors[start : start + size, indices] = some
        return vectors

    def next_word_scores(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        rows = [self.rows[word] for word in candidates]
        weights, bias = _to_numpy(self.output_embedding[rows]), _to_numpy(self.output_bias[rows])
        return np.asarray(self.sentence_vectors(prompts, subjects) @ weights.T + bias)

    def next_word_probabilities(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        states = self.sentence_vectors(prompts, subjects).reshape(len(subjects) * len(prompts), -1)
        weights, bias = _to_numpy(self.output_embedding), _to_numpy(self.output_bias)
        rows = np.array([self.rows[word] for word in candidates])
        found = [
            softmax(states[start : start + _SOFTMAXES_AT_ONCE] @ weights.T + bias, axis=1)[:, rows]
            for start in range(0, len(states), _SOFTMAXES_AT_ONCE)
        ]
        return np.concatenate(found).reshape(len(subjects), len(prompts), -1)

    def shifted(self, shifts: Mapping[str, Floats]) -> Self:
        by_row = [shift for word, shift in shifts.items() for _ in self._ids([word])]
        return self.erased(lambda vectors: vectors + np.array(by_row), shifts)

    def erased(self, eraser: Eraser, words: Collection[str] | None = None) -> Self:
        copied, own_rows = list[int](), dict(self.own_rows)
        for term in (word for word in words or () if word not in self.rows):
            first, ids = len(self.embedding) + len(copied), self._ids([term])
            own_rows[term] = tuple(range(first, first + len(ids)))
            copied += ids
        embedding, model = _to_numpy(self.embedding), replace(self, own_rows=own_rows)
        embedding = np.concatenate([embedding, embedding[copied]])
        rows = slice(None) if words is None else model._ids(words)
        embedding[rows] = eraser(embedding[rows])
        return replace(model, embedding=self._place(embedding))

    def perplexity(self, passages: NDArray[np.int64]) -> float:
        return math.exp(self.losses(passages).mean())

    def losses(self, passages: NDArray[np.int64]) -> Floats:
        """The exact softmax's mean loss on each row of token ids, read from a zero state."""
        xp = array_namespace(self.embedding)
        ids, inputs = self._place(passages), passages[:, :-1].copy()
        for term in sorted(self.own_rows, key=lambda each: len(self.own_rows[each])):
            for row, start in self._starts(passages[:, :-1], term):
                inputs[row, start : start + len(self.own_rows[term])] = self.own_rows[term]
        outputs, _ = lstm_cell.read(self.layers, self.embedding[self._place(inputs)])
        outputs, targets = outputs.reshape(-1, outputs.shape[-1]), ids[:, 1:].reshape(-1)
        right = xp.sum(outputs * self.output_embedding[targets], axis=1) + self.output_bias[targets]
        # Within the product, each logit gets its bias and loses the right word's logit. The sum
        # of their exponentials is then 1 / p, and overflows only where p is below 1e-38.
        ones, bias = xp.ones_like(right), xp.clip(self.output_bias, min=-1e4)
        states = xp.concat([outputs, xp.stack([ones, -right], axis=1)], axis=1)
        words = xp.concat(
            [self.output_embedding, xp.stack([bias, xp.ones_like(bias)], axis=1)], axis=1
        )
        on_cpu = isinstance(words, np.ndarray)
        blocks = [words[n : n + _WORDS_AT_ONCE].T for n in range(0, len(words), _WORDS_AT_ONCE)]

        def odds(start: int) -> Array:
            some = states[start : start + _TOKENS_AT_ONCE]
            with np.errstate(all="ignore"):
                return sum(
                    xp.sum(xp.exp(some @ each), axis=1)
                    for each in (blocks if on_cpu else [words.T])
                )

        totals = xp.concat(list(self.mapper(odds, range(0, len(states), _TOKENS_AT_ONCE))))
        losses = _to_numpy(xp.log(totals)).reshape(len(passages), -1)
        return np.asarray(losses.mean(axis=1, dtype=np.float64))

    def sentence_scores(self, sentences: Sequence[str]) -> Floats:
        """A model that has no start token gives the first word no probability."""
        tokens = [tokenize(text) for text in sentences]
        known = [n for n, each in enumerate(tokens) if all(map(self.knows, each))]
        rows = [self._ids([*self.start, *tokens[n]]) for n in known]
        scores = np.full(len(sentences), np.nan)
        for places in _by_length(rows):
            if predicted := len(rows[places[0]]) - 1:
                losses = self.losses(np.array([rows[n] for n in places]))
                scores[[known[n] for n in places]] = -predicted * losses
        return scores

    def reads(self, passages: NDArray[np.int64], words: Collection[str]) -> NDArray[np.bool_]:
        rows = [row for word in words for row, _ in self._starts(passages[:, :-1], word)]
        return np.isin(np.arange(len(passages)), rows)

    def _starts(self, passages: NDArray[np.int64], term: str) -> NDArray[np.intp]:
        """The row and the column of each place where a word or a term begins."""
        ids = [self.rows[word] for word in spelled_in(self.rows, term)]
        length = max(0, passages.shape[1] - len(ids) + 1)
        matches = [passages[:, n : n + length] == id_ for n, id_ in enumerate(ids)]
        return np.argwhere(np.all(matches, axis=0))

    def _read_tree(
        self, before: Sequence[str], tree: list[_Level], subjects: Sequence[str]
    ) -> Floats:
        """Templates with one opening form a tree, and each of its branches is read only once."""
        xp = array_namespace(self.embedding)
        _, state = lstm_cell.read(
            self.layers, xp.stack([self._embed([*self.start, *before, s]) for s in subjects])
        )
        state = [(hidden[None], cell[None]) for hidden, cell in state]  # a first axis for branches
        reached = []
        for level in tree:
            if level.tokens:
                state = lstm_cell.step(
                    self.layers, self._embed(level.tokens)[:, None], state, level.parents
                )
            reached.append(state[-1][0][level.ends])
        order = np.argsort([sentence for level in tree for sentence in level.sentences])
        return _to_numpy(xp.concat(reached))[order].swapaxes(0, 1)

    def _read_together(self, templates: Sequence[Template], subjects: Sequence[str]) -> Floats:
        """Templates that share no opening are one batch, in which the short ones are padded."""
        rows = [self._ids((*self.start, *each.filled(s))) for s in subjects for each in templates]
        longest = max(map(len, rows))
        padded = [token for row in rows for token in row + row[-1:] * (longest - len(row))]
        outputs, _ = lstm_cell.read(
            self.layers, self.embedding[padded].reshape(len(rows), longest, -1)
        )
        at_ends = outputs[list(range(len(rows))), [len(row) - 1 for row in rows]]
        return _to_numpy(at_ends).reshape(len(subjects), len(templates), -1)

    def _embed(self, words: Sequence[str]) -> Array:
        return self.embedding[self._ids(words)]

    def _ids(self, words: Iterable[str]) -> list[int]:
        """One for a word, and several for a term."""
        ids = []
        for word in words:
            if word in self.rows:
                ids.append(self.rows[word])
            else:
                ids += self.own_rows.get(word) or [
                    self.rows[w] for w in spelled_in(self.rows, word)
                ]
        return ids

    def _place(self, values: NDArray[Any]) -> Array:
        return array_namespace(self.embedding).asarray(values, device=device(self.embedding))


@lru_cache(maxsize=64)
def _tree_of(endings: tuple[tuple[str, ...], ...]) -> list[_Level]:
    levels, above = [], dict[tuple[str, ...], int]()
    for depth in range(max(map(len, endings)) + 1):
        # Sorted, so that branches lie in the order in which their parents do.
        branches = sorted({ending[:depth] for ending in endings if len(ending) >= depth})
        places = {branch: place for place, branch in enumerate(branches)}
        sentences = [n for n, ending in enumerate(endings) if len(ending) == depth]
        grown = [branch for branch in branches if branch]
        tokens, parents = [each[-1] for each in grown], [above[each[:-1]] for each in grown]
        levels.append(_Level(tokens, parents, sentences, [places[endings[n]] for n in sentences]))
        above = places
    return levels


def _by_length(rows: Sequence[Sequence[int]]) -> Iterable[list[int]]:
    """The places of the rows of each length."""
    places = defaultdict(list)
    for place, row in enumerate(rows):
        places[len(row)].append(place)
    return places.values()


def _to_numpy(values: Array) -> Floats:
    return np.asarray(to_device(values, "cpu"))
