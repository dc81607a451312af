"""Whether a result would come again with another seed."""

from typing import NamedTuple

import numpy as np
from scipy import special

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import t_quantile, t_tail

_WORDS_FOR_A_CURVE = 30  # with fewer, the trend of the variances is a straight line
_NEWTON_STEPS = 30


class Mean(NamedTuple):
    """A mean over the seeds, with its standard error and that error's degrees of freedom."""

    value: Floats
    error: Floats
    degrees: Floats

    @property
    def margin(self) -> Floats:
        return t_quantile(self.degrees + 1) * self.error

    @property
    def p(self) -> Floats:
        """Two-sided, against 0."""
        with np.errstate(all="ignore"):
            return t_tail(self.value / self.error, self.degrees)


def mean_with_two_errors(values: Floats, variance: Floats, degrees: float) -> Mean:
    """From a statistic in each seed (the first axis), and its mean's variance over the words.

    The seeds' own variance is added. The degrees of freedom are Satterthwaite's.
    """
    seeds = len(values)
    between = values.var(axis=0, ddof=1) / seeds
    total = variance + between
    with np.errstate(all="ignore"):
        combined = total**2 / (variance**2 / degrees + between**2 / (seeds - 1))
    return Mean(values.mean(axis=0), np.sqrt(total), np.nan_to_num(combined, nan=seeds - 1))


def moderated_means(gaps: Floats, counts: Floats) -> Mean:
    """Each word's mean gap, from (seeds, words), with a variance that borrows from the other words.

    This is limma's moderated t (Smyth 2004). A few seeds tell little of one word's variance. So it
    is shrunk towards a trend in log count, and more so if the words lie close to that trend.
    """
    seeds, words = gaps.shape
    own, variances = seeds - 1, gaps.var(axis=0, ddof=1)
    if not (np.isfinite(variances).all() and variances.any()):
        return Mean(gaps.mean(axis=0), np.full(words, np.nan), np.full(words, np.nan))
    # The typical word itself may have a gap of 0 in every seed.
    floored = np.maximum(variances, 1e-5 * np.median(variances[variances > 0]))
    logs = np.log(floored) - special.digamma(own / 2) + np.log(own / 2)
    place = np.log1p(counts) - np.log1p(counts).mean()
    design = np.vander(place, 3 if words >= _WORDS_FOR_A_CURVE else 2)
    weights, _, rank, _ = np.linalg.lstsq(design, logs)
    trend = design @ weights
    beyond_chance = np.sum((logs - trend) ** 2) / (words - rank) - _trigamma(own / 2)
    # The trend is itself an estimate, whose error a word's variance has on top of its own scatter.
    of_trend = _trigamma(own / 2) * np.diag(design @ np.linalg.pinv(design))
    borrowed = 2 * _inverse_trigamma(max(beyond_chance, 0) + of_trend)
    prior = np.exp(trend + special.digamma(borrowed / 2) - np.log(borrowed / 2))
    shrunk = (borrowed * prior + own * variances) / (borrowed + own)
    return Mean(gaps.mean(axis=0), np.sqrt(shrunk / seeds), borrowed + own)


def _trigamma(x: float | Floats) -> Floats:
    return np.asarray(special.polygamma(1, x))


def _inverse_trigamma(target: Floats) -> Floats:
    """By Newton's method on 1 / trigamma, which is nearly a straight line."""
    x = 0.5 + 1 / target
    for _ in range(_NEWTON_STEPS):
        value = _trigamma(x)
        step = value * (1 - value / target) / special.polygamma(2, x)
        if np.all(np.abs(step) < 1e-8 * x):
            break
        x = x + step
    return x
