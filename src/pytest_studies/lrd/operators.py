"""Contaminations, which scale with the clean series' SD, and corrections, which standardize."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.polynomial import legendre

from pytest_studies.lrd.common import (
    Chance,
    Count,
    Fraction,
    Length,
    NonNegative,
    Order,
    Positive,
    demeaned,
    z,
)
from pytest_studies.lrd.generators import Params, Rng

Latent = Mapping[str, np.ndarray]


def offset(x: np.ndarray, shift: float) -> np.ndarray:
    """Add a constant."""
    return x + shift * x.std()


def step_change(x: np.ndarray, shift: float, position: Fraction = 0.5) -> np.ndarray:
    """Add a constant from a point on."""
    return x + shift * x.std() * (np.arange(len(x)) >= int(position * len(x)))


def check_step(params: Params) -> None:
    if int(params["position"] * params["n"]) < 1:
        raise ValueError(
            f"position {params['position']} leaves nothing before the step at n = {params['n']}"
        )


def outliers(x: np.ndarray, rng: Rng, rate: Chance, amplitude: NonNegative) -> np.ndarray:
    """Add spikes of random sign."""
    count, spoiled = max(1, round(rate * len(x))) if rate else 0, x.copy()
    spoiled[rng.choice(len(x), count, replace=False)] += (
        amplitude * x.std() * rng.choice([-1, 1], count)
    )
    return spoiled


def polynomial_trend(
    x: np.ndarray, order: Annotated[int, Interval(ge=1, le=20)], strength: float
) -> np.ndarray:
    """Add the sum of the first powers of time."""
    u = np.linspace(-1, 1, len(x))
    return x + strength * x.std() * z(np.polyval([*[1] * order, 0], u))


def heavy_tail_noise(x: np.ndarray, rng: Rng, scale: NonNegative, df: Positive = 5.0) -> np.ndarray:
    """Add Student noise."""
    noise = rng.standard_t(df, len(x))
    return x + scale * x.std() * noise / noise.std()


def rolling_zscore(
    x: np.ndarray, window: Length = 128, center: bool = True, eps: NonNegative = 1e-8
) -> np.ndarray:
    """Standardize within a moving window."""
    x, left = demeaned(x), window // 2 if center else window - 1
    padded = np.pad(x, (left, window - 1 - left), "reflect")
    sums = np.pad(np.cumsum([padded, padded**2], axis=1), [(0, 0), (1, 0)])
    mean, square = (sums[:, window:] - sums[:, :-window]) / window
    return z((x - mean) / np.sqrt(np.maximum(square - mean**2, 0) + eps))


def check_window(params: Params) -> None:
    if params["window"] > params["n"]:
        raise ValueError(f"window {params['window']} is longer than the series, n = {params['n']}")


def polynomial_detrend(x: np.ndarray, order: Order = 1) -> np.ndarray:
    """Remove a least-squares polynomial."""
    design = legendre.legvander(np.linspace(-1, 1, len(x)), order)
    residual = x - design @ np.linalg.lstsq(design, x, rcond=None)[0]
    # An exact polynomial leaves rounding error, which must not be scaled up to a signal.
    return z(residual) if residual.std() > 1e-13 * abs(x).max() else np.zeros(len(x))


def oracle_gain(x: np.ndarray, latent: Latent, eps: NonNegative = 1e-8) -> np.ndarray:
    """Divide by the true gain."""
    return z(demeaned(x) / (latent["gain"] + eps))


def oracle_drift(x: np.ndarray, latent: Latent) -> np.ndarray:
    """Subtract the true drift."""
    return z(x - latent["drift"])


def oracle_state_zscore(x: np.ndarray, latent: Latent, bins: Count = 2) -> np.ndarray:
    """Standardize within each true state, or each quantile bin of it."""
    state, corrected = latent["state"], np.zeros(len(x))
    if (state != state.round()).any() or len(np.unique(state)) > max(2, bins):
        state = np.searchsorted(np.quantile(state, np.arange(1, bins) / bins), state, side="right")
    for level in np.unique(state):
        corrected[state == level] = z(x[state == level])
    return z(corrected)
