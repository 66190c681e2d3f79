"""Estimators in the time domain."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable

import numpy as np
from numpy.polynomial import legendre

from pytest_studies.lrd.common import (
    Count,
    NonNegative,
    Order,
    Positive,
    autocorrelations,
    columns,
    demeaned,
    log_slope,
    needs,
)

_DFA_RATIO = 1.25


def scales(n: int, smallest: int, largest: int | None, ratio: float, default: int = 4) -> list[int]:
    """Block lengths that grow by the ratio, up to `largest`, or else to n // `default`."""
    found, size = [], smallest
    while size <= min(largest or n // default, n // 2):
        found.append(size)
        size = max(size + 1, round(max(ratio, 1.01) * size))
    return found


def _blocks(x: np.ndarray, size: int) -> np.ndarray:
    return x[:, : x.shape[1] // size * size].reshape(len(x), -1, size)


def _slope(
    x: np.ndarray, sizes: Iterable[int], ordinates: list[np.ndarray], least: int = 3
) -> np.ndarray:
    return log_slope(np.log(list(sizes)), columns(x, ordinates), least=least)


def _expected_range(size: int) -> float:
    """Of white noise, after Anis and Lloyd (1976)."""
    i = np.arange(1, size)
    ratio = math.exp(math.lgamma((size - 1) / 2) - math.lgamma(size / 2)) / math.sqrt(math.pi)
    return float(ratio * np.sqrt((size - i) / i).sum())


@needs(64)
def rescaled_range(
    x: np.ndarray,
    min_scale: Count = 8,
    max_scale: Count | None = None,
    scale_ratio: Positive = 1.5,
    use_anis_lloyd_correction: bool = False,
) -> np.ndarray:
    """Hurst's rescaled range."""
    sizes, ordinates = scales(x.shape[1], max(8, min_scale), max_scale, scale_ratio, 2), []
    by_time = np.asfortranarray(x)
    for size in sizes:
        # Time goes first in short blocks, where NumPy reduces far faster along a leading axis.
        is_short = size < len(x) * (x.shape[1] // size)
        blocks = _blocks(by_time if is_short else x, size)
        # Less its first value, a constant block is exactly zero.
        walk = np.subtract(blocks, blocks[..., :1], order="F" if is_short else "C")
        walk -= walk.mean(axis=-1, keepdims=True)
        sd = np.sqrt(np.einsum("ijk,ijk->ij", walk, walk) / size)
        _accumulate(walk)
        ratios = np.where(sd > 0, np.ptp(walk, axis=-1) / sd, 0)
        mean = ratios.sum(axis=1) / (sd > 0).sum(axis=1)
        ordinates.append(mean / _expected_range(size) if use_anis_lloyd_correction else mean)
    return _slope(x, sizes, ordinates) + 0.5 * use_anis_lloyd_correction


def _accumulate(blocks: np.ndarray) -> None:
    if blocks.flags.c_contiguous:
        np.cumsum(blocks, axis=-1, out=blocks)
    else:
        for t in range(1, blocks.shape[-1]):
            blocks[..., t] += blocks[..., t - 1]


@functools.lru_cache(maxsize=128)
def _short_basis(size: int, order: int) -> np.ndarray:
    return np.linalg.qr(legendre.legvander(np.linspace(-1, 1, size), order))[0]


def residual_variances(x: np.ndarray, sizes: list[int], order: int) -> list[np.ndarray]:
    """At each block length, the mean square of the profile around a polynomial in each block."""
    profile, variances = np.cumsum(demeaned(x), axis=1), []
    noise = 1e-28 * np.einsum("ij,ij->i", profile, profile) / x.shape[1]
    for size in sizes:
        basis = (_short_basis if size <= 4096 else _short_basis.__wrapped__)(size, order)
        blocks = _blocks(profile, size).reshape(-1, size)
        residuals = (blocks @ basis) @ basis.T
        residuals -= blocks
        residuals = residuals.reshape(len(x), -1)
        variance = np.einsum("ij,ij->i", residuals, residuals) / residuals.shape[1]
        variances.append(np.where(variance > noise, variance, 0))
    return variances


def dfa_scales(n: int, smallest: int, largest: int | None, order: int) -> list[int]:
    return [size for size in scales(n, smallest, largest, _DFA_RATIO) if size >= order + 2]


@needs(64)
def dfa(
    x: np.ndarray, min_scale: Count = 16, max_scale: Count | None = None, detrend_order: Order = 1
) -> np.ndarray:
    """Detrended fluctuation analysis."""
    sizes = dfa_scales(x.shape[1], min_scale, max_scale, detrend_order)
    return _slope(x, sizes, residual_variances(x, sizes, detrend_order)) / 2


@needs(64)
def variance_residual(
    x: np.ndarray,
    min_scale: Count = 8,
    max_scale: Count | None = None,
    scale_ratio: Positive = 1.5,
    detrend_order: Order = 1,
) -> np.ndarray:
    """The variance of the profile's residuals in blocks."""
    sizes = [
        s for s in scales(x.shape[1], min_scale, max_scale, scale_ratio) if s >= detrend_order + 2
    ]
    variances = zip(residual_variances(x, sizes, detrend_order), sizes, strict=True)
    return _slope(x, sizes, [variance * size / (size - 1) for variance, size in variances]) / 2


@needs(64)
def dma(x: np.ndarray, min_scale: Count = 8, max_scale: Count | None = None) -> np.ndarray:
    """The detrending moving average."""
    profile = demeaned(np.cumsum(demeaned(x), axis=1))
    sums = np.pad(np.cumsum(profile, axis=1), [(0, 0), (1, 0)])
    sizes = scales(x.shape[1], max(min_scale, 2), max_scale, _DFA_RATIO)
    residuals = (profile[:, s - 1 :] - (sums[:, s:] - sums[:, :-s]) / s for s in sizes)
    return _slope(x, sizes, [np.einsum("ij,ij->i", r, r) / r.shape[1] for r in residuals]) / 2


@needs(64)
def absolute_moment(
    x: np.ndarray, min_scale: Count = 2, max_scale: Count | None = None, scale_ratio: Positive = 1.5
) -> np.ndarray:
    """The mean absolute deviation of block means."""
    sizes = scales(x.shape[1], min_scale, max_scale, scale_ratio)
    return (
        _slope(x, sizes, [abs(demeaned(_blocks(x, s).mean(axis=-1))).mean(axis=1) for s in sizes])
        + 1
    )


@needs(64)
def aggregated_variance(
    x: np.ndarray, min_scale: Count = 2, max_scale: Count | None = None, scale_ratio: Positive = 1.5
) -> np.ndarray:
    """The variance of block means."""
    sizes = scales(x.shape[1], min_scale, max_scale, scale_ratio)
    return (
        _slope(x, sizes, [_blocks(x, s).mean(axis=-1).var(axis=1, ddof=1) for s in sizes]) / 2 + 1
    )


@needs(64)
def higuchi(x: np.ndarray, k_max: Count | None = None) -> np.ndarray:
    """Two less Higuchi's fractal dimension of the path."""
    n, lengths = x.shape[1], []
    steps = range(1, min(max(k_max or max(8, min(64, n // 8)), 4), n // 4) + 1)
    for k in steps:
        # Each offset's mean step counts equally, whatever its number of steps.
        offsets = np.arange(n - k) % k
        weights = 1 / (k * np.bincount(offsets)[offsets])
        lengths.append((n - 1) / k**2 * np.einsum("ij,j->i", abs(x[:, k:] - x[:, :-k]), weights))
    return 2 + _slope(x, steps, lengths, least=4)


@needs(128)
def generalized_hurst(
    x: np.ndarray,
    q: Positive = 2.0,
    n_scales: Count = 16,
    h_min: Count = 1,
    h_max: Count | None = None,
    flat_slope_tol: NonNegative = 0.0,
) -> np.ndarray:
    """The scaling of the q-th moment of the path's increments."""
    n = x.shape[1]
    longest = min(h_max or n // 8, n // 2 - 1)
    lags: Iterable[int] = (
        np.unique(np.geomspace(h_min, longest, min(n_scales, n)).round().astype(int))
        if h_min < longest
        else []
    )
    return (
        _slope(x, lags, [(abs(x[:, h:] - x[:, :-h]) ** q).mean(axis=1) for h in lags], least=4) / q
    )


@needs(16)
def acf_decay(x: np.ndarray, max_lag: Count | None = None, rho_floor: float = 0.1) -> np.ndarray:
    """The time constant of an exponential decay of the autocorrelations."""
    n = x.shape[1]
    rho = autocorrelations(x, min(max_lag, n - 1) if max_lag else n // 4)[:, 1:]
    usable = (rho > 1e-6) & (bool(max_lag) | np.logical_and.accumulate(rho >= rho_floor, axis=1))
    slope = log_slope(np.arange(1.0, rho.shape[1] + 1), np.where(usable, rho, 0))
    return np.where(slope < -1e-8, -1 / slope, np.nan)
