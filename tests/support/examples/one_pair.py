"""Removing the difference of a single pair, such as he − she."""

from birth_of_bias.backend.erasure.method import FitData, Method, Projection


def fit(data: FitData) -> list[Projection]:
    first, second = data.vectors[:2]
    return [Projection.identity(data).plus(first - second)]


METHOD = Method(
    name="one_pair",
    label="One pair",
    description="Removes the direction between the two words of the first pair.",
    fit=fit,
)
