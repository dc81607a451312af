"""The array type that all measures share, and what they often do with it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def unit_length(vectors: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # erasing may leave nothing of a very narrow model's
        return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
