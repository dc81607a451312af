"""Holding each word's change between two models against that of the words that were not touched.

Any change of the text moves every word a little, by the luck of training. The untouched words show
how far, so a word's change is an effect only if it lies outside their prediction interval.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import t_quantile, t_tail

MIN_UNTOUCHED = 10

_SCORING_STEPS = 30
_ROUNDING = 1e-16  # a smaller variance is that of two equal models


class Comparison(NamedTuple):
    """One for each word."""

    expected: Floats  # the change of an untouched word with the same original score
    margin: Floats  # half the width of the 95% interval around it
    p: Floats


def compare_with_untouched(
    original: Floats, change: Floats, counts: Floats, is_untouched: NDArray[np.bool_]
) -> Comparison:
    """`original` and `change` are (seeds, words). The seeds' means are tested.

    The expected change is a line in the original score. That allows for a shift or a shrinking of
    all words, and for an extreme word's being less extreme in any other model. Noisy words fall
    back the most, so the line's slope may vary with the count.
    """
    scores, mean_change = original.mean(axis=0), change.mean(axis=0)
    unknown = np.full(len(counts), np.nan)
    known = is_untouched & np.isfinite(mean_change)
    if known.sum() < MIN_UNTOUCHED:
        return Comparison(unknown, unknown, unknown)
    gaps, log_counts = scores - np.median(scores[known]), np.log1p(counts)
    design = _with_intercept(gaps, gaps * log_counts)
    x, y = design[known], mean_change[known]
    fit = np.linalg.pinv(x)
    squares = (y - x @ fit @ y) ** 2 * len(y) / (len(y) - x.shape[1])
    if squares.mean() < _ROUNDING:
        return Comparison(design @ fit @ y, unknown, unknown)

    noise, degrees = _noise_by_count(squares, log_counts, known)
    weighted = x.T / noise[known]
    covariance = np.linalg.pinv(weighted @ x)
    expected = design @ covariance @ weighted @ y
    if len(change) > 1:  # A word that changes in one seed and not in the next has no firm effect.
        by_seed = change - change[:, known].mean(axis=1, keepdims=True)
        noise = np.maximum(noise, by_seed.var(axis=0, ddof=1) / len(change))
    error = np.sqrt(noise + np.sum(design @ covariance * design, axis=1))
    p = t_tail((mean_change - expected) / error, degrees)
    return Comparison(expected, t_quantile(degrees + 1) * error, p)


def _noise_by_count(
    squares: Floats, log_counts: Floats, known: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Each word's variance, as a power of its count, and that estimate's degrees of freedom.

    Common words move the most. This is a gamma regression of the untouched words' squared
    residuals, by Fisher scoring. It is less sure far from their typical count.
    """
    design = _with_intercept(log_counts)
    fit = np.linalg.pinv(design[known])
    line = np.array([np.log(squares.mean()), 0])
    for _ in range(_SCORING_STEPS):
        line += fit @ (squares / np.exp(design[known] @ line) - 1) / 2  # half steps cannot run away
    leverage = np.sum((design @ fit) ** 2, axis=1)
    # Normal changes would give 1 / leverage. Half of that allows for a few far-out words.
    return np.exp(design @ line), np.maximum(0.5 / leverage, 1)


def _with_intercept(*columns: Floats) -> Floats:
    return np.column_stack([np.ones(len(columns[0])), *columns])
