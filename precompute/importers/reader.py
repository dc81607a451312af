"""What the importer needs from each kind of model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.importers.series import Source

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Loaded:
    architecture: str
    tensors: Tensors  # as the run stores them
    model: Model | None = None  # if it is more than those


class Reader(Protocol):
    def vocabulary(self, wanted: list[str], size: int, counts: Mapping[str, int]) -> Vocabulary:
        """With the `wanted` words that the model knows. `counts` has the given text's commonest."""

    def load(self, source: Source, vocabulary: Vocabulary) -> Loaded: ...


def as_stored(values: NDArray[Any], source: Source) -> NDArray[np.float16]:
    with np.errstate(over="ignore"):
        rounded = np.ascontiguousarray(values, dtype=np.float16)
    if not np.isfinite(rounded).all():
        raise UserError(f"{source.name} has weights that are not numbers, or too large for fp16.")
    return rounded
