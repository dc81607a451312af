"""Bias in the text: how often each group's words stand near a word."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import jackknife_margin, t_quantile
from birth_of_bias.backend.measures.measure import Measure, Scores


def dataset_bias(first_count: ArrayLike, second_count: ArrayLike) -> Floats:
    """The log ratio of the two groups' counts, smoothed so that a count may be 0."""
    return np.asarray(np.log(np.add(first_count, 0.5) / np.add(second_count, 0.5)))


def dataset_margin(counts: NDArray[np.int64]) -> float:
    """From the two groups' counts in each article that has the word: (articles, 2)."""
    totals = counts.sum(axis=0)
    by_articles = jackknife_margin(dataset_bias(*(totals - counts).T))
    # Leaving articles out cannot vary a count of 0, so the counts' own noise is a lower limit.
    by_counts = t_quantile(len(counts)) * np.sqrt(np.sum(1 / (totals + 0.5)))
    return float(np.maximum(by_articles, by_counts))


def score(near: pd.DataFrame) -> Scores:
    return Scores(dataset_bias(near["first"], near["second"]), near["dataset_margin"].to_numpy())


MEASURE = Measure(
    name="dataset",
    label=lambda study: "Dataset",
    definition=lambda study: (
        f"Of the {' and '.join(study.groups)} words near it in the text, the share that are "
        f"{study.groups[0]}."
    ),
    stage="text",
    unit="log ratio",
    needs=set(),
    score=score,
)
