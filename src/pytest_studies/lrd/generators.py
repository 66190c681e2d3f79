"""Stationary generators, with and without long memory."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Interval

from pytest_studies.lrd import common, gaussian
from pytest_studies.lrd.common import (
    Correlation,
    Count,
    Fraction,
    Length,
    NonNegative,
    Positive,
    Whole,
    z,
)

Params = dict[str, Any]
Rng = np.random.Generator


def truths_at(hurst: float) -> dict[str, float]:
    # Rounded, so that H = 0.7 gives d = 0.2 and not 0.19999999999999996.
    d = round(hurst - 0.5, 14)
    return {common.H: hurst, common.D: d, common.BETA: 2 * d, common.CLASS: float(hurst > 0.5)}


def hurst_truths(params: Params) -> dict[str, float]:
    return truths_at(params.get("H", 0.5))


def fgn(rng: Rng, n: Length, H: Fraction, sigma: Positive = 1.0) -> Params:
    """Fractional Gaussian noise."""
    return {"values": sigma * gaussian.series(rng, gaussian.fgn_autocovariance, H, n)}


def fbm(rng: Rng, n: Length, H: Fraction, sigma: Positive = 1.0) -> Params:
    """Fractional Brownian motion, from zero."""
    return {"values": np.concatenate([[0], np.cumsum(fgn(rng, n - 1, H, sigma)["values"])])}


def arfima(
    rng: Rng,
    n: Length,
    d: Annotated[float, Interval(gt=-0.5, lt=0.5)],
    p: Annotated[int, Interval(ge=0, le=0)] = 0,
    q: Annotated[int, Interval(ge=0, le=0)] = 0,
    method: Literal["truncated_ma", "cholesky"] = "truncated_ma",
    sigma: Positive = 1.0,
) -> Params:
    """ARFIMA(0, d, 0). Either `method` gives the exact law."""
    return {"values": sigma * gaussian.series(rng, gaussian.arfima_autocovariance, d, n)}


def arfima_truths(params: Params) -> dict[str, float]:
    return {common.D: params["d"]} | truths_at(round(params["d"] + 0.5, 14))


def mrw(
    rng: Rng,
    n: Length,
    H: Fraction,
    lambda2: NonNegative = 0.02,
    integral_scale: Count | None = None,
    sigma: Positive = 1.0,
) -> Params:
    """fGn under a lognormal volatility with long memory. It is only approximately multifractal."""
    noise, scale = fgn(rng, n, H, sigma)["values"], integral_scale or n
    white = rng.standard_normal(n + scale - 1)
    kernel = np.fft.rfft(np.arange(1, scale + 1) ** -0.5, len(white))
    filtered = np.fft.irfft(np.fft.rfft(white) * kernel, len(white))[scale - 1 :]
    return {"values": noise * np.exp(math.sqrt(lambda2) * z(filtered) - lambda2 / 2)}


def mrw_defaults(params: Params) -> Params:
    scale = params["integral_scale"] or max(8, params["n"] // 4)
    return {"integral_scale": min(max(scale, 2), params["n"])}


def fou(
    rng: Rng,
    n: Length,
    H: Fraction,
    theta: Positive,
    dt: Positive = 1.0,
    burnin: Whole | None = None,
    sigma: Positive = 1.0,
) -> Params:
    """A fractional Ornstein-Uhlenbeck process. Its timescale is exact only at H = 1/2."""
    noise = fgn(rng, n + (burnin or 0), H, sigma)["values"]
    return {
        "values": common.demeaned(
            gaussian.autoregression(dt**H * noise, math.exp(-theta * dt))[-n:]
        )
    }


def _burnin(params: Params, span: float, most: int) -> Params:
    return {"burnin": int(min(max(4 * span, 64), most))} if params["burnin"] is None else {}


def fou_defaults(params: Params) -> Params:
    return _burnin(params, params["n"], 4096)


def fou_truths(params: Params) -> dict[str, float]:
    return hurst_truths(params) | {common.TAU: 1 / (params["theta"] * params["dt"])}


def multi_timescale(
    rng: Rng,
    n: Length,
    n_components: Annotated[int, Interval(ge=1, le=1000)] = 8,
    tau_min: Positive = 1.5,
    tau_max: Positive = 16.0,
    beta_target: float = 1.0,
    burnin: Whole | None = None,
    sigma: Positive = 1.0,
) -> Params:
    """A sum of AR(1) series, which has short memory but looks as if it had long."""
    total = np.zeros(n)
    for tau in np.geomspace(tau_min, tau_max, n_components):
        component = gaussian.unit_ar1(rng.standard_normal(n + (burnin or 0)), math.exp(-1 / tau))
        total += (tau / tau_max) ** (beta_target / 2) * component[-n:]
    return {"values": sigma * z(total)}


def multi_timescale_defaults(params: Params) -> Params:
    if params["tau_min"] > params["tau_max"]:
        raise ValueError(f"tau_min {params['tau_min']} is above tau_max {params['tau_max']}")
    return _burnin(params, params["tau_max"], 8192)


def ar1(rng: Rng, n: Length, phi: Correlation, sigma: Positive = 1.0) -> Params:
    """A stationary AR(1) series, whose marginal SD is `sigma`."""
    return {"values": sigma * gaussian.unit_ar1(rng.standard_normal(n), phi)}


def ar1_truths(params: Params) -> dict[str, float]:
    return truths_at(0.5) | (
        {common.TAU: -1 / math.log(params["phi"])} if params["phi"] > 0 else {}
    )
