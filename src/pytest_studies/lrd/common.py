"""What the pack's components share. Series are rows, and time is the last axis."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np
from annotated_types import Ge, Gt, Interval

H, D, BETA = "hurst_scaling_proxy", "long_memory_parameter", "spectral_exponent_beta"
TAU, CLASS = "timescale_tau", "lrd_class"

MOST_POINTS = 2**24
Length = Annotated[int, Interval(ge=2, le=MOST_POINTS)]
Count = Annotated[int, Interval(ge=1, le=MOST_POINTS)]
Whole = Annotated[int, Interval(ge=0, le=MOST_POINTS)]
Order = Annotated[int, Interval(ge=0, le=20)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Fraction = Annotated[float, Interval(gt=0, lt=1)]
Chance = Annotated[float, Interval(ge=0, le=1)]
Correlation = Annotated[float, Interval(gt=-1, lt=1)]

F = TypeVar("F", bound=Callable[..., Any])


def demeaned(x: np.ndarray) -> np.ndarray:
    return x - x.mean(axis=-1, keepdims=True)


def z(x: np.ndarray) -> np.ndarray:
    """(x - mean) / sd, or zeros for a constant."""
    sd = x.std(axis=-1, keepdims=True)
    return demeaned(x) / np.where((sd > 0) & (np.ptp(x, axis=-1, keepdims=True) > 0), sd, np.inf)


def logistic(a: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-a))


def nothing(x: np.ndarray) -> np.ndarray:
    return np.full(len(x), np.nan)


def needs(points: int) -> Callable[[F], F]:
    """An estimator has no answer for a series that is shorter than this, constant or not finite."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def guarded(x: np.ndarray, *arguments: Any, **params: Any) -> Any:
            if x.shape[1] < points:
                return nothing(x)
            with np.errstate(all="ignore"):
                spread = np.ptp(x, axis=1)
                answer = function(x, *arguments, **params)
            point = answer["point"] if isinstance(answer, dict) else answer
            point[~(np.isfinite(spread) & (spread > 0))] = np.nan
            return answer

        return guarded  # type: ignore[return-value]

    return decorate


def log_slope(
    abscissa: np.ndarray, ordinates: np.ndarray, weights: np.ndarray | float = 1.0, least: int = 3
) -> np.ndarray:
    """For each row, the least-squares slope of log ordinate, over those that are positive."""
    usable = (ordinates > 0) & np.isfinite(ordinates)
    w, y = usable * weights, np.log(np.where(usable, ordinates, 1))
    centred = abscissa - (w * abscissa).sum(axis=1, keepdims=True) / w.sum(axis=1, keepdims=True)
    slope = (w * centred * y).sum(axis=1) / (w * centred**2).sum(axis=1)
    return np.where(usable.sum(axis=1) >= least, slope, np.nan)


def columns(x: np.ndarray, values: list[np.ndarray]) -> np.ndarray:
    """One value for each series at each scale, even if there is no scale."""
    return np.array(values).reshape(len(values), len(x)).T


def autocorrelations(x: np.ndarray, lags: int) -> np.ndarray:
    """The usual sample autocorrelations, from lag 0."""
    size = 2 * x.shape[-1]
    covariances = np.fft.irfft(abs(np.fft.rfft(demeaned(x), size)) ** 2, size)[..., : lags + 1]
    return covariances / covariances[..., :1]


def whittle_minimum(
    power: np.ndarray, shape: np.ndarray, low: float, high: float, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the d in [low, high] that minimises Q(exp(d * shape)), and that minimum.

    Q(g) = log mean(power / g) + mean log g is convex in d, so Newton's steps are kept within a
    bracket of the root of its derivative.
    """
    weights = np.ones(len(shape)) if weights is None else weights
    weights = weights / weights.sum()
    centred, power = shape - weights @ shape, power * weights

    def moments(d: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        terms = power * np.exp(-d[:, None] * centred)
        total = terms.sum(axis=1)
        mean = (terms * centred).sum(axis=1) / total
        return np.log(total), -mean, (terms * centred**2).sum(axis=1) / total - mean**2

    lower, upper = np.full(len(power), float(low)), np.full(len(power), float(high))
    upper[moments(lower)[1] >= 0] = low
    lower = np.where(moments(upper)[1] <= 0, upper, lower)
    d, active = (lower + upper) / 2, np.ones(len(power), bool)
    for _ in range(60):
        value, gradient, curvature = moments(d)
        lower, upper = np.where(gradient < 0, d, lower), np.where(gradient > 0, d, upper)
        newton = d - gradient / curvature
        proposed = np.where((lower <= newton) & (newton <= upper), newton, (lower + upper) / 2)
        # A row stops by its own test, so its result does not depend on the rest of the batch.
        active &= abs(proposed - d) > 1e-13
        if not active.any():
            break
        d = np.where(active, proposed, d)
    return np.where(np.isfinite(value), d, np.nan), value


def bounded(point: np.ndarray, low: float, high: float) -> dict[str, Any]:
    """An optimiser's answer, with a warning where it stopped at a bound."""
    at_bound = (point <= low + 1e-6) | (point >= high - 1e-6)
    return {"point": point, "warnings": {"optimization_boundary_hit": at_bound}}
