"""The performance measures of Morris, White and Crowther (2019), with their Monte Carlo errors.

Studies and benchmarks both read these. A new measure is one function, under `mean`, `rate` or
`spread`. Its docstring says what it is.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_studies.judging import spreads

#: A value and its Monte Carlo standard error.
Estimated = tuple[Any, Any]
#: Which value of a measure is the best, where that is no number. The last is its interval's level.
LOWEST, HIGHEST, ITS_LEVEL = -math.inf, math.inf, -1.0
#: None where no value is better than another.
IDEALS = {
    **dict.fromkeys(("bias", "standardized_bias", "relative_se_error"), 0.0),
    **dict.fromkeys(("coverage", "bias_eliminated_coverage"), ITS_LEVEL),
    **dict.fromkeys(("empirical_se", "mse", "rmse", "mean_width", "interval_score"), LOWEST),
    **dict.fromkeys(("relative_precision", "share_found"), HIGHEST),
    **{"se_ratio": 1.0, "score": LOWEST, "rejection_rate": None},
}


@dataclass(frozen=True)
class Replicates:
    """One method's answers in one cell. What it does not give is NaN."""

    estimate: np.ndarray
    truth: np.ndarray
    #: The estimate less the truth, on the scale of the standard error.
    error: np.ndarray
    se: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    rejected: np.ndarray
    #: The truth, moved by the cell's bias.
    centre: np.ndarray

    def where_given(self, holds: np.ndarray) -> np.ndarray:
        """An indicator that is NaN without an interval."""
        return np.where(np.isnan(self.lower), np.nan, holds)

    # A benchmark overrides these, to work out a measure on many resamples at once.
    def mean(self, values: np.ndarray) -> Any:
        return values.mean()

    def sd(self, values: np.ndarray) -> Any:
        return spreads.sd(values)

    def root_mean_square(self, values: np.ndarray) -> Any:
        return spreads.root_mean_square(values)


OnEach = Callable[[Replicates], np.ndarray]
#: The measures that are the mean of a value of each replicate, and those of them that are rates.
MEANS: dict[str, OnEach] = {}
RATES: set[str] = set()
#: The measures that read the spread of the errors, or of a whole cell.
SPREADS: dict[str, Callable[[Replicates], Estimated]] = {}


def mean(function: OnEach) -> OnEach:
    return MEANS.setdefault(function.__name__, function)


def rate(function: OnEach) -> OnEach:
    RATES.add(function.__name__)
    return mean(function)


def spread(function: Callable[[Replicates], Estimated]) -> Callable[[Replicates], Estimated]:
    return SPREADS.setdefault(function.__name__, function)


def estimated(name: str, cell: Replicates) -> Estimated:
    if name in SPREADS:
        return SPREADS[name](cell)
    values = MEANS[name](cell)
    value, m = values.mean(), len(values)
    if name in RATES:
        return value, np.sqrt(value * (1 - value) / m)
    return value, spreads.sd(values) / np.sqrt(m)


@mean
def bias(cell: Replicates) -> np.ndarray:
    """estimate less truth"""
    return np.asarray(cell.estimate - cell.truth)


@spread
def empirical_se(cell: Replicates) -> Estimated:
    """SD of the errors"""
    sd = cell.sd(cell.error)
    return sd, sd / np.sqrt(2 * (len(cell.error) - 1))


@mean
def mse(cell: Replicates) -> np.ndarray:
    """squared error"""
    return bias(cell) ** 2


@spread
def model_se(cell: Replicates) -> Estimated:
    """root mean square of the standard errors"""
    unit, model = spreads.root_mean_square(cell.se), cell.root_mean_square(cell.se)
    return model, unit * cell.sd((cell.se / unit) ** 2) / np.sqrt(4 * len(cell.se))


@spread
def relative_se_error(cell: Replicates) -> Estimated:
    """by how many per cent the model SE exceeds the empirical SE"""
    (model, model_error), (sd, sd_error) = model_se(cell), empirical_se(cell)
    ratio = model / sd
    return 100 * (ratio - 1), 100 * ratio * np.hypot(model_error / model, sd_error / sd)


@spread
def se_ratio(cell: Replicates) -> Estimated:
    """mean standard error over the empirical SE"""
    se, (sd, sd_error) = cell.mean(cell.se), empirical_se(cell)
    return se / sd, se / sd * np.hypot(cell.sd(cell.se) / se / np.sqrt(len(cell.se)), sd_error / sd)


@spread
def standardized_bias(cell: Replicates) -> Estimated:
    """bias over the empirical SE"""
    value = cell.mean(cell.error) / cell.sd(cell.error)
    return value, np.sqrt((1 + value**2 / 2) / len(cell.error))


@rate
def coverage(cell: Replicates) -> np.ndarray:
    """an available interval covers"""
    return cell.where_given((cell.lower <= cell.truth) & (cell.truth <= cell.upper))


@rate
def bias_eliminated_coverage(cell: Replicates) -> np.ndarray:
    """the interval covers the truth moved by the bias"""
    return cell.where_given((cell.lower <= cell.centre) & (cell.centre <= cell.upper))


@rate
def rejection_rate(cell: Replicates) -> np.ndarray:
    """the null is rejected"""
    return cell.rejected


@mean
def mean_width(cell: Replicates) -> np.ndarray:
    """the interval's width"""
    return np.asarray(cell.upper - cell.lower)


@rate
def miss_below(cell: Replicates) -> np.ndarray:
    """the interval lies below the truth"""
    return cell.where_given(cell.upper < cell.truth)


@rate
def miss_above(cell: Replicates) -> np.ndarray:
    """the interval lies above the truth"""
    return cell.where_given(cell.lower > cell.truth)
