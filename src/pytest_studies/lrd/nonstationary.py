"""Short or long memory under a changing gain, state or drift, with those latent series."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval

from pytest_studies.lrd import gaussian
from pytest_studies.lrd.common import (
    MOST_POINTS,
    Chance,
    Correlation,
    Count,
    NonNegative,
    Positive,
    z,
)
from pytest_studies.lrd.generators import Params, Rng, truths_at

Case = Literal[
    "pure_short",
    "pure_lrd",
    "short_smooth_gain",
    "lrd_smooth_gain",
    "short_piecewise_gain",
    "lrd_piecewise_gain",
    "short_randomwalk_gain",
    "lrd_randomwalk_gain",
    "short_qsoc",
    "lrd_qsoc",
    "short_bursty_t",
    "short_regime_switch",
    "lrd_drift",
]
#: Each mechanism's family and source.
_MECHANISMS = {
    "smooth_gain": ("multiplicative_gain", "observational"),
    "piecewise_gain": ("piecewise_gain", "observational"),
    "randomwalk_gain": ("randomwalk_gain", "observational"),
    "qsoc": ("qsoc_gain", "physical"),
    "bursty_t": ("bursty_heavy_tail", "intrinsic"),
    "regime_switch": ("regime_switch", "intrinsic"),
    "drift": ("additive_drift", "intrinsic"),
}


def truths(params: Params) -> dict[str, float]:
    return truths_at(params["H"] if "lrd" in params["case"] else 0.5)


def labels(params: Params) -> Params:
    family, source = _MECHANISMS.get(params["case"].partition("_")[2], ("control", "control"))
    return {
        "nonstationary_case": params["case"],
        "nonstationarity_family": family,
        "nonstationarity_source": source,
    }


def defaults(params: Params) -> Params:
    periods = {"gain_period": 2, "qsoc_drive_period": 3, "drift_period": 2}
    if abs(1 - params["qsoc_kappa"] - params["qsoc_dissipation"]) > 1:
        raise ValueError("qsoc_kappa and qsoc_dissipation must sum to at most 2")
    return {name: params[name] or float(times * params["n"]) for name, times in periods.items()}


def nonstationary(
    rng: Rng,
    n: Annotated[int, Interval(ge=16, le=MOST_POINTS)],
    case: Case,
    H: Annotated[float, Interval(ge=0.5, lt=1)] = 0.7,
    sigma: Positive = 1.0,
    gain_amplitude: NonNegative = 0.8,
    ar_phi: Correlation = 0.35,
    noise_scale: NonNegative = 0.04,
    gain_period: Positive | None = None,
    segments: Count = 8,
    gain_step_scale: Positive = 1.0,
    qsoc_kappa: NonNegative = 0.022,
    qsoc_dissipation: NonNegative = 0.004,
    qsoc_drive_amplitude: float = 0.03,
    qsoc_drive_period: Positive | None = None,
    qsoc_noise_scale: NonNegative = 0.08,
    burst_amplitude: NonNegative = 1.6,
    burst_rate: Chance = 0.012,
    burst_width: Positive = 24.0,
    switch_prob: Chance = 0.004,
    regime_ar_phi: Correlation = 0.75,
    drift_amplitude: float = 0.9,
    drift_period: Positive | None = None,
) -> Params:
    """A core of short or long memory, times a gain, plus a drift and a little noise."""
    p, mechanism = SimpleNamespace(**locals()), case.partition("_")[2]
    if "lrd" in case:
        core = z(gaussian.series(rng, gaussian.arfima_autocovariance, H - 0.5, n))
    else:
        shocks = rng.standard_t(3, n) if mechanism == "bursty_t" else rng.standard_normal(n)
        core = z(gaussian.unit_ar1(shocks, ar_phi))
    gain, state = _gain_and_state(mechanism, p)
    if mechanism == "regime_switch":
        core = np.where(state, z(gaussian.unit_ar1(rng.standard_normal(n), regime_ar_phi)), core)
    drift = np.zeros(n)
    if mechanism == "drift":
        drift = drift_amplitude * (_wave(n, p.drift_period) + 0.35 * _wave(n, p.drift_period / 4))
    y = gain * core + drift + noise_scale * rng.standard_normal(n)
    return {
        "values": sigma * z(y),
        "latent": {"gain": gain, "state": state, "drift": sigma * drift / y.std()},
    }


def _wave(n: int, period: float) -> np.ndarray:
    return np.sin(2 * np.pi * np.arange(n) / period)


def _gain_and_state(mechanism: str, p: SimpleNamespace) -> tuple[np.ndarray, np.ndarray]:
    n, rng, state, log_gain = p.n, p.rng, np.zeros(p.n), np.zeros(p.n)
    match mechanism:
        case "smooth_gain":
            log_gain = _wave(n, p.gain_period)
        case "piecewise_gain":
            log_gain = rng.standard_normal(p.segments)[np.arange(n) * p.segments // n]
        case "randomwalk_gain":
            log_gain = z(np.cumsum(rng.standard_normal(n)))
        case "qsoc":
            drive = p.qsoc_drive_amplitude * _wave(n - 1, p.qsoc_drive_period)
            shocks = np.concatenate([[0], drive + p.qsoc_noise_scale * rng.standard_normal(n - 1)])
            state = z(gaussian.autoregression(shocks, 1 - p.qsoc_kappa - p.qsoc_dissipation))
            log_gain = state / 2
        case "regime_switch":
            state = np.cumsum(np.concatenate([[0], rng.random(n - 1) < p.switch_prob])) % 2.0
            log_gain = np.where(state, 1, -0.5)
        case "bursty_t":
            reach = min(int(4 * p.burst_width), n)
            kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / p.burst_width) ** 2)
            bursts = np.convolve(rng.random(n) < p.burst_rate, kernel)[reach : reach + n]
            return 1 + p.burst_amplitude * bursts / (bursts.max() or 1), state
    return np.exp(p.gain_amplitude * log_gain), state
