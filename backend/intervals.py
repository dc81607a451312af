"""95% intervals by resampling. A statistic is written once, as a function of the units' weights."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from birth_of_bias.backend.arrays import Floats

ALPHA = 0.05

_RESAMPLES = 2_000
_VALUES_AT_ONCE = 30_000  # keeps the work arrays within the processor's cache
_FEW_UNITS = 20  # up to here a percentile bootstrap is too narrow
_MIN_UNITS_TO_CORRELATE = 3
_ROUNDING = 1e-12

# From (resamples, units), how often each unit counts, to (resamples, ...).
Statistic = Callable[[Floats], Floats]


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats

    def columns(self, name: str) -> dict[str, Any]:
        # [()] turns an array without axes into a number.
        return {
            key: np.asarray(part)[()] for key, part in zip(with_bounds(name), self, strict=True)
        }

    def apply(self, rising: Callable[[Floats], Floats]) -> Estimate:
        return Estimate(*map(rising, self))


def with_bounds(*names: str) -> list[str]:
    """The columns of estimates."""
    return [name + end for name in names for end in ("", "_low", "_high")]


def estimate(statistic: Statistic, units: int, bounded: bool = True) -> Estimate:
    """By a seeded bootstrap, or by the jackknife where the units are few.

    Unless it is `bounded`, the interval is empty, which saves nearly all of the work.
    """
    with np.errstate(all="ignore"):
        value = statistic(np.ones((1, units)))[0]
        if units < 2 or not bounded:
            return Estimate(value, value * np.nan, value * np.nan)
        if units <= _FEW_UNITS:
            margin = jackknife_margin(statistic(1 - np.eye(units)))
            return Estimate(value, value - margin, value + margin)
        # Hesterberg's expanded percentiles, which allow for the sample being finite.
        tail = special.ndtr(-t_quantile(units) * np.sqrt(units / (units - 1)))
        draws, weights = np.empty((*value.shape, _RESAMPLES)), _bootstrap_weights(units)
        size = max(100, _VALUES_AT_ONCE // max(1, value.size))
        for start in range(0, _RESAMPLES, size):
            draws[..., start : start + size] = statistic(weights[start : start + size] * 1.0).T
        # A draw has no value where, for example, it leaves a correlation without spread.
        np.copyto(draws, value[..., None], where=np.isnan(draws))
        is_known = ~np.isnan(value)
        low, high = (np.where(is_known, end, np.nan) for end in _both_quantiles(draws, tail))
        return Estimate(value, low, high)


def estimate_mean(values: Floats, bounded: bool = True) -> Estimate:
    """Over the first axis, whose rows are the units."""
    return estimate(lambda weights: mean(weights, values), len(values), bounded)


def estimate_share(shares: Floats) -> Estimate:
    """Wilson's interval for the mean of values from 0 to 1. It has a width even if all are 1."""
    value, spread = shares.mean(), special.ndtri(1 - ALPHA / 2) ** 2 / len(shares)
    margin = np.sqrt(spread * value * (1 - value) + spread**2 / 4)
    low, high = ((value + spread / 2 + sign * margin) / (1 + spread) for sign in (-1, 1))
    return Estimate(np.asarray(value), np.maximum(low, 0), np.minimum(high, 1))


def estimate_correlation(x: Floats, y: Floats, bounded: bool = True) -> Estimate:
    """Pearson's r over the first axis. On Fisher's scale, so that no interval passes ±1."""

    def fisher(weights: Floats) -> Floats:
        r = correlation(weights, x, y).clip(_ROUNDING - 1, 1 - _ROUNDING)
        return np.asarray(np.log((1 + r) / (1 - r)) / 2)  # as np.arctanh, in a third of its time

    return estimate(fisher, len(x), bounded).apply(np.tanh)


def estimate_difference(first: Floats, second: Floats) -> Estimate:
    """Between the means of two independent samples, by Welch's t."""
    sizes = np.array([len(first), len(second)])
    errors = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    with np.errstate(all="ignore"):
        degrees = np.nan_to_num(errors.sum() ** 2 / np.sum(errors**2 / (sizes - 1)), nan=1)
    gap, margin = first.mean() - second.mean(), t_quantile(degrees + 1) * np.sqrt(errors.sum())
    return Estimate(np.asarray(gap), gap - margin, gap + margin)


def mean(weights: Floats, values: Floats) -> Floats:
    return np.asarray(_shares(weights) @ values)


def variance(weights: Floats, values: Floats) -> Floats:
    return _mean_and_variance(_shares(weights), values)[1]


def correlation(weights: Floats, x: Floats, y: Floats) -> Floats:
    shares = _shares(weights)  # once, as for many words it takes as long as a product does
    (mean_x, variance_x), (mean_y, variance_y) = (_mean_and_variance(shares, v) for v in (x, y))
    covariance = shares @ (x * y) - mean_x * mean_y
    scale = np.sqrt(variance_x * variance_y)
    if np.count_nonzero(weights, axis=1).min() < _MIN_UNITS_TO_CORRELATE:
        scale *= np.nan
    scale[scale == 0] = np.nan
    return np.asarray(covariance / scale)


def jackknife_margin(left_out: Floats) -> Floats:
    """Half an interval's width, from a statistic without each unit in turn (the first axis)."""
    units = len(left_out)
    return np.asarray(t_quantile(units) * np.sqrt((units - 1) * left_out.var(axis=0)))


def mean_margin(values: Floats) -> Floats:
    """The jackknife's margin for the mean of each row, which is Student's."""
    units = values.shape[1]
    return np.asarray(t_quantile(units) * values.std(axis=1) / np.sqrt(max(1, units - 1)))


def p_value(distance: Floats, margin: Floats, units: int | Floats) -> Floats:
    """Two-sided, and below 0.05 exactly where the distance exceeds the margin."""
    with np.errstate(all="ignore"):
        return t_tail(distance / margin * t_quantile(units), units - 1)


def t_quantile(units: float | Floats) -> Floats:
    """NaN for a single unit."""
    return np.asarray(special.stdtrit(units - 1, 1 - ALPHA / 2))


def t_tail(t: Floats, degrees: float | Floats) -> Floats:
    return np.asarray(2 * special.stdtr(degrees, -np.abs(t)))


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _mean_and_variance(shares: Floats, values: Floats) -> tuple[Floats, Floats]:
    means, squares = shares @ values, shares @ values**2
    spread = squares - means**2
    spread[spread <= _ROUNDING * squares] = 0
    return means, spread


def _both_quantiles(draws: Floats, tail: float) -> tuple[Floats, Floats]:
    """`np.quantile` at `tail` and 1 − `tail`, several times as fast. It reorders the last axis."""
    place, rest = divmod(float(tail) * (_RESAMPLES - 1), 1)
    outside = int(place) + 1
    # NumPy has vector instructions for a partition at one place, and not at several.
    draws.partition(outside)
    outer, inner = draws[..., :outside].max(axis=-1), draws[..., outside]
    low = outer + (inner - outer) * rest
    draws[..., outside:].partition(-outside - 1)
    outer, inner = draws[..., -outside:].min(axis=-1), draws[..., -outside - 1]
    return low, outer + (inner - outer) * rest


@lru_cache(maxsize=64)
def _bootstrap_weights(units: int) -> NDArray[np.uint8]:
    draws = np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), _RESAMPLES)
    return draws.astype(np.uint8)
