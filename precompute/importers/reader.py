"""What the importer needs from each kind of model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.backend.store.manifest import STANDARD_LENGTH, Settings
from birth_of_bias.backend.study.vocabulary import ADDED, Vocabulary
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.importers.series import Source

_RANKED_WORDS = 200_000  # rarer ones count as equally rare


@dataclass(frozen=True)
class Loaded:
    architecture: str
    tensors: dict[str, NDArray[Any]]  # as the run stores them
    scale: float  # by which the embeddings were multiplied
    model: VectorModel | None = None  # if the stored tensors are not the whole model


class Reader(Protocol):
    """The defaults suit a model that reads whole words."""

    libraries: tuple[str, ...] = ()  # further ones whose versions the run records
    is_masked: bool = False
    ignores_case: bool

    def vocabulary(self, wanted: list[str], size: int, counts: Mapping[str, int]) -> Vocabulary:
        """It includes the `wanted` words that the model knows. `counts` are the given text's."""

    def ranked(self, words: list[str]) -> Vocabulary | None:
        """A vocabulary whose order tells how common these words are, if there are any."""
        return self.vocabulary(words, _RANKED_WORDS, {}) if words else None

    def known(self, words: Sequence[str]) -> list[str]:
        """The entries that a vocabulary needs for those of these words that the model knows."""

    def in_pieces(self, words: Sequence[str]) -> tuple[str, ...]:
        return ()

    def extended(self, vocabulary: Vocabulary, words: Sequence[str]) -> Vocabulary:
        """With those of the words that the model knows and the vocabulary lacks."""
        known = self.known(words)
        return vocabulary.with_added(known, self.in_pieces(known))

    def load(self, source: Source, vocabulary: Vocabulary, scale: float | None = None) -> Loaded:
        """Without a `scale`, the embeddings get the standard length."""

    def max_templates(self, preset: Settings) -> int | None:
        return preset.max_templates

    def max_sets(self, preset: Settings) -> int | None:
        return None

    def read_steps(self, preset: Settings) -> tuple[int, ...] | None:
        """The steps of an eraser after which sentences are read, if not all."""
        return None

    def passages(
        self, dataset: Dataset, paragraphs: Iterable[str], tokens: int
    ) -> Callable[[int], Ints] | None:
        """A function from a number of tokens, up to `tokens`, to rows of ids for perplexity."""
        return dataset.heldout_passages


def has_no_capitals(words: Iterable[str]) -> bool:
    """The Penn Treebank is in lower case, but writes "N" for a number."""
    return all(word == word.lower() for word in words if word[1:])


def standard_scale(vectors: Floats) -> float:
    """The factor that puts the median word at the standard length from the words' mean."""
    with np.errstate(all="ignore"):
        length = float(np.median(np.linalg.norm(vectors - vectors.mean(axis=0), axis=1)))
    return STANDARD_LENGTH / length if 0 < length < np.inf else 1.0


def stored_vectors(
    vectors: Floats, vocabulary: Vocabulary, source: Source, scale: float | None
) -> tuple[dict[str, NDArray[Any]], float]:
    """A checkpoint's tensors and scale, from the rows of the real words and then the added ones."""
    count = len(vocabulary.real_words)
    scale = scale or standard_scale(vectors[:count])
    rows = as_stored(scale * vectors, source)
    tensors = {"embedding": np.vstack([np.zeros((2, rows.shape[1]), rows.dtype), rows[:count]])}
    return tensors | ({ADDED: rows[count:]} if vocabulary.added else {}), scale


def as_stored(values: NDArray[Any], source: Source) -> NDArray[np.float16]:
    with np.errstate(over="ignore"):
        rounded = np.ascontiguousarray(values, dtype=np.float16)
    if not np.isfinite(rounded).all():
        raise UserError(f"{source.name} has weights that are not numbers, or too large for fp16.")
    return rounded
