"""The control. Its directions are the same at every checkpoint, live or precomputed."""

from collections.abc import Iterator

import numpy as np

from birth_of_bias.backend.erasure.method import FitData, Method, Projection
from birth_of_bias.backend.limits import MAX_STEPS


def fit(data: FitData) -> Iterator[Projection]:
    projection, width = Projection.identity(data), data.vectors.shape[1]
    for direction in np.random.default_rng(0).normal(size=(min(width, MAX_STEPS), width)):
        projection = projection.plus(direction)
        yield projection


METHOD = Method(
    name="random",
    label="Random directions",
    description="Removes one random direction a step, which shows what removing anything does.",
    fit=fit,
    steps=MAX_STEPS,
    is_control=True,
)
