"""Monte Carlo intervals with a closed form."""

from __future__ import annotations

import math

import numpy as np

from pytest_studies.deferred import special
from pytest_studies.judging import spreads
from pytest_studies.judging.regions import Measure


def student(values: np.ndarray, level: float, unit: float = 1.0) -> Measure:
    """The mean and its two-sided Student interval, in multiples of `unit`."""
    m = len(values)
    half = special.stdtrit(m - 1, (1 + level) / 2) * spreads.sd(values) / math.sqrt(m)
    ends = (values.mean() + np.array([0, -half, half])) / unit
    return Measure(float(ends[0]), float(ends[1]), float(ends[2]), m)


def blurred(measure: Measure, error: float, level: float) -> Measure:
    """The interval, widened for a further standard error that is independent of its own."""
    value, reach = measure.value, float(special.ndtri((1 + level) / 2) * error)
    down, up = (math.hypot(end - value, reach) for end in (measure.lower, measure.upper))
    return Measure(value, value - down, value + up, measure.size)


def exact_rate(hits: float, m: float, level: float) -> Measure:
    """A rate and its two-sided interval of Clopper and Pearson (1934)."""
    lower = 0.0 if hits == 0 else special.betaincinv(hits, m - hits + 1, (1 - level) / 2)
    upper = 1.0 if hits == m else special.betaincinv(hits + 1, m - hits, (1 + level) / 2)
    return Measure(float(hits) / m, float(lower), float(upper), int(m))


def bounded_mean(values: np.ndarray, level: float) -> Measure:
    """The mean of values in [0, 1], with an interval that holds under any law, at any size.

    It is the betting interval of Waudby-Smith and Ramdas (2024). A mean is ruled out when bets
    against it, at a few fixed stakes, multiply their capital by 2 / (1 - level).
    """
    from scipy import optimize

    m = len(values)
    stakes = np.unique(np.minimum(2.0 ** np.arange(-1, np.log2(m) / 2 + 1) / math.sqrt(m), 0.999))

    def lower_end(shares: np.ndarray) -> float:
        distinct, counts = np.unique(shares, return_counts=True)

        def excess(mean: float) -> float:
            capitals = [counts @ np.log1p(stake * (distinct / mean - 1)) for stake in stakes]
            return float(special.logsumexp(capitals) - math.log(2 * len(stakes) / (1 - level)))

        point = shares.mean()
        if point == 0 or excess(1e-12 * point) <= 0:
            return 0.0
        return float(optimize.brentq(excess, 1e-12 * point, point, xtol=1e-14))

    return Measure(float(values.mean()), lower_end(values), 1 - lower_end(1 - values), m)


def of_size(measure: Measure) -> Measure:
    """The interval of a statistic's absolute value."""
    ends = abs(measure.lower), abs(measure.upper)
    lower = 0.0 if measure.lower < 0 < measure.upper else min(ends)
    return Measure(abs(measure.value), lower, max(ends), measure.size)


def tango(first: np.ndarray, second: np.ndarray, level: float) -> Measure:
    """A paired difference of rates, with the score bounds of Tango (1998).

    Each bound is one-sided at `level`. Unlike a bootstrap's, they do not collapse to a point
    when no pair is discordant.
    """
    m = len(first)
    if np.isnan(first).any() or np.isnan(second).any():
        return Measure.point(math.nan, m)
    b, c = int((first > second).sum()), int((first < second).sum())

    def score(delta: float) -> float:
        h = (2 * m - b + c) * delta - b - c
        q = (math.sqrt(max(h * h + 8 * m * c * delta * (1 - delta), 0)) - h) / (4 * m)
        variance = m * (2 * q + delta * (1 - delta))
        return (b - c - m * delta) / math.sqrt(max(variance, 1e-300))

    def solve(target: float) -> float:
        low, high = -1.0, 1.0
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (middle, high) if score(middle) > target else (low, middle)
        return (low + high) / 2

    quantile = float(special.ndtri(level))
    return Measure((b - c) / m, solve(quantile), solve(-quantile), m)


def finite_quantiles(values: np.ndarray, tail: float) -> tuple[float, float]:
    """The quantiles `tail` and `1 - tail` of the finite values."""
    kept = values[np.isfinite(values)]
    if not len(kept):
        return math.nan, math.nan
    lower, upper = np.quantile(kept, [tail, 1 - tail])
    return float(lower), float(upper)
