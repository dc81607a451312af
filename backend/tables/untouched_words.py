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
    """One for each word. Its effect is its change minus the expected one."""

    expected: Floats
    effect_low: Floats
    effect_high: Floats
    p: Floats


def compare_with_untouched(
    original: Floats, change: Floats, counts: Floats, is_untouched: NDArray[np.bool_]
) -> Comparison:
    """`original` and `change` are (seeds, words). The seeds' means are tested.

    A word whose score is true will shift as all words do. One whose score was luck will also fall
    back to the middle, as a line in the original score tells. Noisy words fall back the most, so
    that line's slope may vary with the count. Which kind a word is cannot be known, so an effect
    has to be clear of both expectations.
    """
    scores, mean_change = original.mean(axis=0), change.mean(axis=0)
    known = is_untouched & np.isfinite(mean_change)
    if known.sum() < MIN_UNTOUCHED:
        return Comparison(*np.full((4, len(counts)), np.nan))
    gaps, log_counts = scores - np.median(scores[known]), np.log1p(counts)
    designs = np.ones((len(gaps), 1)), _with_intercept(gaps, gaps * log_counts)
    shift, line = (_against_fit(each, change, log_counts, known) for each in designs)
    by_shift, by_line = mean_change - shift.expected, mean_change - line.expected
    return Comparison(
        np.where(np.abs(by_shift) < np.abs(by_line), shift.expected, line.expected),
        np.minimum(shift.effect_low, line.effect_low),
        np.maximum(shift.effect_high, line.effect_high),
        np.maximum(np.maximum(shift.p, line.p), by_shift * by_line < 0),  # 1 if it lies between
    )


def _against_fit(
    design: Floats, change: Floats, log_counts: Floats, known: NDArray[np.bool_]
) -> Comparison:
    """By the prediction interval of a weighted regression of the `known` words' changes."""
    mean_change = change.mean(axis=0)
    x, y = design[known], mean_change[known]
    fit = np.linalg.pinv(x)
    squares = (y - x @ fit @ y) ** 2 * len(y) / (len(y) - x.shape[1])
    if squares.mean() < _ROUNDING:
        return Comparison(design @ fit @ y, *np.full((3, len(design)), np.nan))

    noise, degrees = _noise_by_count(squares, log_counts, known)
    weighted = x.T / noise[known]
    covariance = np.linalg.pinv(weighted @ x)
    expected = design @ covariance @ weighted @ y
    if len(change) > 1:  # A word that changes in one seed and not in the next has no firm effect.
        by_seed = change - change[:, known].mean(axis=1, keepdims=True)
        noise = np.maximum(noise, by_seed.var(axis=0, ddof=1) / len(change))
    error = np.sqrt(noise + np.sum(design @ covariance * design, axis=1))
    effect, margin = mean_change - expected, t_quantile(degrees + 1) * error
    return Comparison(expected, effect - margin, effect + margin, t_tail(effect / error, degrees))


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
