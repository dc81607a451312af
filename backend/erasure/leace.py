"""Least-squares concept erasure (Belrose et al., 2023). With two groups it has rank one."""

from collections.abc import Iterator

import numpy as np

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.method import FitData, Method
from birth_of_bias.backend.measures.direction import mean_gap
from birth_of_bias.backend.models.interface import Eraser


def fit(data: FitData) -> Iterator[Eraser]:
    """Reads how far a vector lies towards a group, and moves it back along the means' gap."""
    gap, centre = mean_gap(data.vectors, data.signs), data.vectors.mean(axis=0)
    if gap.any():
        reader = np.linalg.pinv(_shrunk_covariance(data.vectors), hermitian=True) @ gap
        reader /= reader @ gap
        yield lambda vectors: vectors - np.outer((vectors - centre) @ reader, gap)


def _shrunk_covariance(vectors: Floats) -> Floats:
    """Shrunk towards a sphere by Bodnar et al.'s (2014) weight, as few words make it singular."""
    count, width = vectors.shape
    covariance = np.cov(vectors, rowvar=False, bias=True)
    sphere = np.eye(width) * np.trace(covariance) / width
    noise = np.trace(covariance) ** 2 / count
    weight = noise / max(noise, np.sum((covariance - sphere) ** 2))
    return np.asarray((1 - weight) * covariance + weight * sphere)


METHOD = Method(
    name="leace",
    label="LEACE",
    description="Makes the two groups’ means coincide, with the least change to the vectors.",
    fit=fit,
)
