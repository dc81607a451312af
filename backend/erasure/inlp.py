"""Iterative null-space projection, the paper's method."""

from collections.abc import Iterator

from birth_of_bias.backend.erasure.method import FitData, Method, Projection
from birth_of_bias.backend.limits import MAX_STEPS
from birth_of_bias.backend.measures.direction import fit_direction, refit_direction


def fit(data: FitData) -> Iterator[Projection]:
    projection = Projection.identity(data)
    direction = first = fit_direction(data.vectors, data.signs)
    while direction:
        projection = projection.plus(direction.normal)
        yield projection
        direction = refit_direction(projection(data.vectors), data.signs, first)


METHOD = Method(
    name="inlp",
    label="INLP",
    description="Removes the direction that a linear classifier finds, and repeats.",
    fit=fit,
    steps=MAX_STEPS,
    at_every_checkpoint=True,
)
