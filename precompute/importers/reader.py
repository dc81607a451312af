"""What the importer needs from each kind of model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.store.manifest import Settings
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.cache import Ints
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.importers.series import Source


@dataclass(frozen=True)
class Loaded:
    architecture: str
    tensors: dict[str, NDArray[Any]]  # as the run stores them
    model: Model | None = None  # if the stored tensors are not the whole model


class Reader(Protocol):
    """The defaults suit a model that reads whole words."""

    libraries: tuple[str, ...] = ()  # further ones whose versions the run records

    def vocabulary(self, wanted: list[str], size: int, counts: Mapping[str, int]) -> Vocabulary:
        """It includes the `wanted` words that the model knows. `counts` are the given text's."""

    def load(self, source: Source, vocabulary: Vocabulary) -> Loaded: ...

    def max_templates(self, preset: Settings) -> int | None:
        return preset.max_templates

    def passages(
        self, dataset: Dataset, paragraphs: Iterable[str], tokens: int
    ) -> Callable[[int], Ints] | None:
        """A function from a number of tokens, up to `tokens`, to rows of ids for perplexity."""
        return dataset.heldout_passages


def as_stored(values: NDArray[Any], source: Source) -> NDArray[np.float16]:
    with np.errstate(over="ignore"):
        rounded = np.ascontiguousarray(values, dtype=np.float16)
    if not np.isfinite(rounded).all():
        raise UserError(f"{source.name} has weights that are not numbers, or too large for fp16.")
    return rounded
