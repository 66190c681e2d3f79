"""The spread of some values, as a yardstick for a margin."""

from __future__ import annotations

import numpy as np

#: Pairs of quantiles, with the distance between them under the standard normal law.
_RANGES = (((0.25, 0.75), 1.349), ((0.01, 0.99), 4.653))


def magnitude(values: np.ndarray) -> float:
    """A power of two near the largest size. Dividing by it is exact, and keeps powers finite."""
    return float(np.ldexp(1.0, np.frexp(abs(values).max(initial=0))[1] - 1))


def sd(values: np.ndarray) -> np.float64:
    """The standard deviation; exactly 0 for a constant, whatever the rounding."""
    if values.min() == values.max():
        return np.float64(0)
    unit = magnitude(values)
    return unit * (values / unit).std(ddof=1)


def root_mean_square(values: np.ndarray) -> float:
    unit = magnitude(values)
    return float(unit * np.sqrt(np.mean((values / unit) ** 2)))


def robust_sd(values: np.ndarray) -> np.float64:
    """The smaller of the SD and 2 IQR / 1.349, which a few diverged fits cannot inflate.

    Where the quartiles coincide, as for a rare event, the 1st and 99th percentiles stand in for
    them. Where those do too, it is the SD.
    """
    for shares, normal_range in _RANGES:
        low, high = np.quantile(values, shares)
        if high - low > 1e-12 * abs(high):
            return np.float64(min(sd(values), 2 * (high - low) / normal_range))
    return sd(values)


def sd_always_binds(values: np.ndarray, unknown: int, largest_sd: float) -> bool:
    """Whether the IQR is too wide to stand in for the SD, wherever some unknown values lie."""
    (lower, upper), normal_range = _RANGES[0]
    high = np.quantile(np.append(values, np.full(unknown, values.min())), upper)
    low = np.quantile(np.append(values, np.full(unknown, values.max())), lower)
    return bool(2 * (high - low) / normal_range >= largest_sd)
