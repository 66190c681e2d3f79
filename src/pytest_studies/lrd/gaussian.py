"""Stationary Gaussian series, exactly, by circulant embedding (Davies and Harte, 1987)."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

Autocovariance = Callable[[float, int], np.ndarray]


def fgn_autocovariance(hurst: float, lags: int) -> np.ndarray:
    """Of unit variance, at lags 0 to `lags`."""
    k, power = np.arange(2, lags + 1, dtype=float), 2 * hurst
    # The second difference of k^2H, in a form that does not cancel at long lags.
    far = k**power * (np.expm1(power * np.log1p(1 / k)) + np.expm1(power * np.log1p(-1 / k))) / 2
    return np.concatenate([[1, 2 ** (power - 1) - 1], far])[: lags + 1]


def arfima_autocovariance(d: float, lags: int) -> np.ndarray:
    """Of ARFIMA(0, d, 0) with unit innovations."""
    k = np.arange(1, lags + 1)
    variance = math.gamma(1 - 2 * d) / math.gamma(1 - d) ** 2
    return variance * np.cumprod(np.concatenate([[1], (k - 1 + d) / (k - d)]))


@functools.lru_cache(maxsize=4)
def _amplitudes(autocovariance: Autocovariance, parameter: float, half: int) -> np.ndarray:
    covariances = autocovariance(parameter, half)
    eigenvalues = np.fft.rfft(np.concatenate([covariances, covariances[-2:0:-1]])).real
    # They are not negative for either law, but for rounding.
    return np.asarray(np.sqrt(np.maximum(eigenvalues, 0)))


def series(
    rng: np.random.Generator,
    autocovariance: Autocovariance,
    parameter: float,
    n: int,
    count: int | None = None,
) -> np.ndarray:
    """One series of `n` points, or `count` of them as rows."""
    half = 1 << (n - 1).bit_length()
    noise = rng.standard_normal(2 * half if count is None else (count, 2 * half))
    spectrum = np.fft.rfft(noise) * _amplitudes(autocovariance, parameter, half)
    return np.fft.irfft(spectrum, 2 * half)[..., :n]


def autoregression(innovations: np.ndarray, phi: float) -> np.ndarray:
    """x[t] = phi * x[t - 1] + innovations[t], from zero, by doubling the lag."""
    x, lag = innovations.astype(float), 1
    while lag < len(x) and abs(phi) > 1e-18:
        x[lag:] += phi * x[:-lag]
        phi, lag = phi * phi, 2 * lag
    return x


def unit_ar1(innovations: np.ndarray, phi: float) -> np.ndarray:
    """An AR(1) series with the variance of its innovations, stationary from the start."""
    scaled = innovations * math.sqrt(1 - phi * phi)
    scaled[0] = innovations[0]
    return autoregression(scaled, phi)


def _profile_deviance(hurst: float, x: np.ndarray) -> tuple[float, float, float]:
    """-2 log likelihood of fGn at its best mean and variance, and those, by Durbin and Levinson."""
    n, covariances = len(x), fgn_autocovariance(hurst, len(x) - 1)
    both = np.array([x, np.ones(n)])
    errors, variances, coefficients = both.copy(), np.ones(n), np.zeros(n)
    for t in range(1, n):
        # The coefficients are held oldest lag first, at the end of the array.
        past = coefficients[n - t + 1 :]
        reflection = (covariances[t] - past @ covariances[1:t]) / variances[t - 1]
        past -= reflection * past[::-1]
        coefficients[n - t], variances[t] = reflection, variances[t - 1] * (1 - reflection**2)
        errors[:, t] -= both[:, :t] @ coefficients[n - t :]
    data, ones = errors / np.sqrt(variances)
    mean = (data @ ones) / (ones @ ones)
    variance = np.mean((data - mean * ones) ** 2)
    return n * np.log(variance) + np.log(variances).sum(), mean, variance


@functools.lru_cache(maxsize=256)
def _fit(values: bytes) -> tuple[float, float, float]:
    from scipy.optimize import minimize_scalar

    x = np.frombuffer(values)
    found = minimize_scalar(
        lambda hurst: _profile_deviance(hurst, x)[0], bounds=(0.001, 0.999), options={"xatol": 1e-6}
    )
    return found.x, *_profile_deviance(found.x, x)[1:]


def fitted_fgn(
    x: np.ndarray, rng: np.random.Generator
) -> tuple[float, Callable[[int], np.ndarray]]:
    """Fit fGn of unknown mean and variance by exact maximum likelihood, and simulate from it."""
    hurst, mean, variance = _fit(x.tobytes())
    return (
        hurst,
        lambda count: (
            mean + np.sqrt(variance) * series(rng, fgn_autocovariance, hurst, len(x), count)
        ),
    )


_HURSTS = np.linspace(0.005, 0.995, 100)
#: Each law's autocovariance, and what its parameter is less than H.
_LAWS = ((fgn_autocovariance, 0.0), (arfima_autocovariance, 0.5))


@functools.lru_cache(maxsize=2)
def _expected_periodograms(n: int) -> tuple[np.ndarray, np.ndarray]:
    """By law and H: the reciprocals of the expected periodogram, and its mean logarithm."""
    taper, frequencies = 2 * (1 - np.arange(n) / n), slice(1, (n + 1) // 2)
    taper[0] = 1
    expected = np.array(
        [
            [np.fft.rfft(taper * law(hurst - offset, n - 1)).real[frequencies] for hurst in _HURSTS]
            for law, offset in _LAWS
        ]
    )
    return 1 / expected, np.log(expected).mean(axis=-1)


def fitted_law(
    x: np.ndarray, rng: np.random.Generator
) -> tuple[float, Callable[[int], np.ndarray]]:
    """Fit fGn and ARFIMA(0, d, 0), and simulate from whichever is the likelier.

    The two differ at short lags, and so does the bias of most estimators. The likelihood is the
    debiased Whittle one of Sykulski and others (2019), on a grid of H with a parabola at its best.
    """
    n = len(x)
    reciprocals, logs = _expected_periodograms(n)
    scales = reciprocals @ (abs(np.fft.rfft(x)[1 : (n + 1) // 2]) ** 2 / n) / reciprocals.shape[-1]
    deviances = np.log(scales) + logs
    which, at = np.unravel_index(np.argmin(deviances), deviances.shape)
    hurst = _HURSTS[at]
    if 0 < at < len(_HURSTS) - 1:
        before, best, after = deviances[which, at - 1 : at + 2]
        hurst += (_HURSTS[1] - _HURSTS[0]) * (before - after) / (2 * (before - 2 * best + after))
    (law, offset), unit = _LAWS[which], np.sqrt(scales[which, at])
    return float(hurst), lambda count: x.mean() + unit * series(rng, law, hurst - offset, n, count)
