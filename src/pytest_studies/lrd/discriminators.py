"""Scores between 0 and 1 for whether a series has long memory."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval, MinLen

from pytest_studies.lrd import common, spectral, temporal
from pytest_studies.lrd.common import Fraction, Positive, logistic, needs
from pytest_studies.lrd.spectral import STATIONARY


@needs(64)
def threshold_hurst(
    x: np.ndarray,
    base: Literal["dfa", "rs", "gph"] = "dfa",
    h0: float = 0.55,
    width: Positive = 0.05,
) -> np.ndarray:
    """Whether an estimate of H is above a threshold."""
    if base == "gph":
        hurst = spectral.gph(x)["point"] + 0.5
    else:
        hurst = temporal.dfa(x) if base == "dfa" else temporal.rescaled_range(x)
    return logistic((hurst - h0) / width)


@needs(256)
def low_frequency(
    x: np.ndarray, m_power: Fraction = 0.45, d0: float = 0.075, width: Positive = 0.05
) -> np.ndarray:
    """Whether the local Whittle estimate at the lowest frequencies is above a threshold."""
    d = spectral.local_whittle(x, m_power=m_power, d_bounds=(-STATIONARY, STATIONARY))["point"]
    return logistic((d - d0) / width)


@needs(64)
def scale_crossover(x: np.ndarray, h0: float = 0.55, width: Positive = 0.06) -> np.ndarray:
    """Whether DFA's slope stays high over the longer half of its scales."""
    sizes = temporal.dfa_scales(x.shape[1], 8, None, 1)
    if len(sizes) < 4:
        return common.nothing(x)
    sizes = sizes[len(sizes) // 2 :]
    variances = common.columns(x, temporal.residual_variances(x, sizes, 1))
    return logistic((common.log_slope(np.log(sizes), variances, least=2) / 2 - h0) / width)


@needs(128)
def information_criterion(
    x: np.ndarray,
    ar_orders: Annotated[tuple[Annotated[int, Interval(ge=1, le=60)], ...], MinLen(1)] = (1, 2),
    scale: Positive = 4.0,
) -> np.ndarray:
    """Whether BIC prefers ARFIMA(0, d, 0), with d at least 0, to every short autoregression."""
    m = x.shape[1] // 2 - 1
    frequencies, power = spectral.periodogram(x, m)
    _, deviance = common.whittle_minimum(power, spectral.arfima_shape(frequencies), 0, STATIONARY)
    rho, criteria = np.nan_to_num(common.autocorrelations(x, max(ar_orders))), []
    rho[:, 0] = 1
    for order in ar_orders:
        lags = np.arange(1, order + 1)
        phi = np.linalg.solve(rho[:, abs(lags - lags[:, None])], rho[:, lags, None])[..., 0]
        inverse = (
            abs(1 - np.einsum("il,lj->ij", phi, np.exp(-1j * np.outer(lags, frequencies)))) ** 2
        )
        objective = np.log((power * inverse).mean(axis=1)) - np.log(inverse).mean(axis=1)
        criteria.append(2 * m * objective + (order + 1) * np.log(m))
    return logistic((np.min(criteria, axis=0) - 2 * m * deviance - 2 * np.log(m)) / scale)
