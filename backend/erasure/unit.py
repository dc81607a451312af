"""Zeroing the gender unit."""

import numpy as np

from birth_of_bias.backend.erasure.method import FitData, Method, Projection
from birth_of_bias.backend.measures.probes import best_axis


def fit(data: FitData) -> list[Projection]:
    return [Projection(np.eye(data.vectors.shape[1])[[best_axis(data.vectors, data.signs)]])]


METHOD = Method(
    name="unit",
    label="Zero the unit",
    description="Sets to 0 the one axis that best tells the groups apart.",
    fit=fit,
)
