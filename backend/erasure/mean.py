"""Mean projection: one step, after which the two groups have the same mean."""

from birth_of_bias.backend.erasure.method import Method, Projection
from birth_of_bias.backend.measures.direction import mean_gap

METHOD = Method(
    name="mean",
    label="Mean projection",
    description="Removes the direction between the two groups’ means.",
    fit=lambda data: [Projection.identity(data).plus(mean_gap(data.vectors, data.signs))],
)
