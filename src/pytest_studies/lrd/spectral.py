"""Estimators of d from the periodogram at low frequencies."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from pytest_studies.lrd.common import (
    Count,
    Fraction,
    bounded,
    demeaned,
    log_slope,
    needs,
    whittle_minimum,
)

STATIONARY = 0.49


def periodogram(
    x: np.ndarray, m: int, window: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The first m Fourier frequencies, and each series' power at them."""
    n = x.shape[1]
    transform = np.fft.rfft(demeaned(x) if window is None else demeaned(x) * window)[:, 1 : m + 1]
    return 2 * np.pi * np.arange(1, m + 1) / n, (transform.real**2 + transform.imag**2) / n


def arfima_shape(frequencies: np.ndarray) -> np.ndarray:
    """The logarithm of ARFIMA's spectrum, over d."""
    return -2 * np.log(2 * np.sin(frequencies / 2))


def _bandwidth(n: int, m: int | None, power: float | None, default: int) -> int:
    # The small term keeps 1000 ** (1 / 3) from rounding down to 9.
    return m or (math.floor(n**power + 1e-9) if power else default)


@needs(64)
def gph(
    x: np.ndarray,
    m: Count | None = None,
    m_power: Fraction | None = None,
    taper: Literal["none", "cosine"] | None = "none",
) -> dict[str, Any]:
    """The log-periodogram regression of Geweke and Porter-Hudak (1983)."""
    n = x.shape[1]
    m = min(max(_bandwidth(n, m, m_power, math.isqrt(n)), 2), n // 2 - 1)
    frequencies, power = periodogram(x, m, np.hanning(n) if taper == "cosine" else None)
    shape = arfima_shape(frequencies)
    return {"point": log_slope(shape, power), "stderr": np.pi / np.sqrt(6 * m * shape.var())}


@needs(128)
def whittle(
    x: np.ndarray, m: Count | None = None, m_power: Fraction | None = None
) -> dict[str, Any]:
    """Whittle's likelihood for ARFIMA(0, d, 0), at the lower frequencies."""
    n = x.shape[1]
    frequencies, power = periodogram(x, max(min(_bandwidth(n, m, m_power, n // 8), n // 2 - 1), 8))
    d, _ = whittle_minimum(power, arfima_shape(frequencies), -STATIONARY, STATIONARY)
    return bounded(d, -STATIONARY, STATIONARY)


@needs(256)
def local_whittle(
    x: np.ndarray,
    m: Count | None = None,
    m_power: Fraction | None = None,
    d_bounds: tuple[float, float] = (-0.99, 0.99),
) -> dict[str, Any]:
    """The local Whittle estimator of Robinson (1995)."""
    n = x.shape[1]
    m = max(min(_bandwidth(n, m, m_power, math.floor(n**0.55)), n // 3), 8)
    frequencies, power = periodogram(x, m)
    d, _ = whittle_minimum(power, -2 * np.log(frequencies), *d_bounds)
    return bounded(d, *d_bounds) | {"stderr": 1 / (2 * math.sqrt(m))}


def check_bounds(params: dict[str, Any]) -> None:
    if not -5 <= params["d_bounds"][0] < params["d_bounds"][1] <= 5:
        raise ValueError(
            f"d_bounds must increase, within [-5, 5], but is {list(params['d_bounds'])}"
        )
