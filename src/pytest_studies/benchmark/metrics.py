"""A metric's value on each record."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pytest_studies.benchmark import scopes
from pytest_studies.benchmark.results import FIELDS, Fits
from pytest_studies.benchmark.spec import Metric

_SMALLEST_DENOMINATOR = 1e-12


@dataclass(frozen=True)
class Series:
    """One metric of one estimator, by parent and condition. NaN is a missing value."""

    metric: Metric
    subject: str
    value: np.ndarray
    attempted: np.ndarray
    #: Records that would be attempted if they had a truth.
    unscored: np.ndarray
    #: For a ratio, what `value` is divided by. For a class metric, the truth.
    second: np.ndarray | None
    #: Why a value would be missing.
    reason: str

    @cached_property
    def included(self) -> np.ndarray:
        return ~np.isnan(self.value)

    def only(self, kept: np.ndarray) -> Series:
        """The same, with every other record's value missing."""
        value, second = (
            None if each is None else np.where(kept, each, np.nan)
            for each in (self.value, self.second)
        )
        assert value is not None
        return Series(
            self.metric, self.subject, value, self.attempted, self.unscored, second, self.reason
        )


def _indicator(holds: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(known), np.nan, holds)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.where(bottom < _SMALLEST_DENOMINATOR, np.nan, top / bottom)


def _of_one(
    results: Fits, metric: Metric, method: int, other: np.ndarray
) -> tuple[np.ndarray, Any]:
    """`other` gives each condition's partner."""
    point, truth = results.field("point", method), results.truth(method)
    low, high = results.limits(method, metric.nominal)
    error, hit = point - truth, _indicator((low <= truth) & (truth <= high), low)
    size, valid = abs(error), np.isfinite(point)
    if results.spec.confirmation:
        hit = np.nan_to_num(hit)
    if metric.kind.aggregate == "class":
        return point, np.broadcast_to(truth, point.shape)
    if metric.name == "paired_mae_ratio":
        return size + 0 * size[:, other], size[:, other] + 0 * size
    if "threshold" in metric.kind.options:
        threshold, _ = scopes.exceedance(results.spec, metric, results.spec.methods[method]) or (
            np.nan,
            0,
        )
        return _indicator(point >= threshold, point + threshold), None
    if metric.name in FIELDS:
        return results.field(metric.name, method), None
    formulas = {
        "validity_rate": lambda: valid * 1.0,
        "ci_width": lambda: high - low,
        "ci_availability": lambda: np.isfinite(low) * 1.0,
        "bias": lambda: error,
        "mae": lambda: size,
        "rmse": lambda: error**2,
        "coverage": lambda: hit,
        "unconditional_coverage": lambda: np.nan_to_num(hit),
        "signed_estimate_drift": lambda: point - point[:, other],
        "estimate_drift": lambda: abs(point - point[:, other]),
        "absolute_error_inflation": lambda: size - size[:, other],
        "relative_degradation_ratio": lambda: _ratio(size, size[:, other]),
        "validity_collapse": lambda: (valid[:, other] & ~valid) * 1.0,
        "coverage_collapse": lambda: hit[:, other] * (1 - hit),
        "net_coverage_loss": lambda: hit[:, other] - hit,
    }
    return formulas[_SAME_FORMULA.get(metric.name, metric.name)](), None


_SAME_FORMULA = {
    "coverage_error": "coverage",
    "absolute_estimate_drift": "estimate_drift",
    "correction_drift": "estimate_drift",
    "oracle_gap": "absolute_error_inflation",
    "correction_degradation_ratio": "relative_degradation_ratio",
    "coverage_loss_rate": "coverage_collapse",
}


def _of_several(results: Fits, metric: Metric, members: Sequence[Any]) -> np.ndarray:
    spec, least = results.spec, next(iter(metric.options.values()))
    first = spec.methods[np.ravel(members)[0]].target
    # Variants keep their own scale. Different estimators are compared on the common one.
    scale = first if metric.kind.scope == "variants" else spec.scale_of(first)

    def points(method: int) -> np.ndarray:
        slope, offset = spec.conversion(spec.methods[method].target, scale)
        return slope * results.field("point", method) + offset

    if isinstance(members[0], tuple):
        value = np.nanmean([abs(points(a) - points(b)) for a, b in members], axis=0)
        members = [i for i, each in enumerate(spec.methods) if spec.scale_of(each.target) == scale]
    else:
        stack = np.array([points(each) for each in members])
        by_range = metric.name == "max_variant_drift"
        value = (
            np.nanmax(stack, axis=0) - np.nanmin(stack, axis=0)
            if by_range
            else np.nanstd(stack, axis=0)
        )
    valid = np.isfinite(results.fits[:, :, members, 0]).sum(axis=2)
    return np.where(valid >= least, value, np.nan)


def complete_parents(results: Fits) -> np.ndarray:
    """The parents on whose every record every method gave an estimate."""
    return (np.isfinite(results.fits[..., 0]).all(axis=2) | ~results.present).all(axis=1)


def _confirmed(results: Fits, series: Series) -> Series:
    """A confirmation compares estimators on the same records."""
    metric, methods = series.metric, results.spec.methods
    if metric.name == "ci_width":
        lows = [
            results.limits(i, metric.nominal)[0]
            for i, each in enumerate(methods)
            if each.has_intervals
        ]
        return series.only(np.isfinite(lows).all(axis=0))
    of_validity = metric.name.startswith("validity") or metric.name == "runtime"
    if metric.kind.interval or of_validity:
        return series
    return series.only(complete_parents(results)[:, None])


def _reason(results: Fits, metric: Metric, method: int) -> str:
    own = results.spec.methods[method]
    if (metric.kind.interval and np.isnan(results.limits(method, metric.nominal)[0]).all()) or (
        metric.name == "instability" and not own.has_intervals
    ):
        return f"no intervals: {own.label} gave none" + (
            f" at the level {metric.nominal:g}" if metric.nominal else ""
        )
    if "threshold" in metric.kind.options and metric.kind.aggregate != "class":
        if scopes.exceedance(results.spec, metric, own) is None:
            return f"{own.target} has no default threshold and null_max"
    if metric.kind.scope == "record":
        return "no valid estimate" + " with an interval" * metric.kind.interval
    return "no complete pair of valid estimates"


def series_of(results: Fits, metric: Metric, only: str | None = None) -> Iterator[Series]:
    """The metric for each estimator that has it, or for one."""
    spec, kind = results.spec, metric.kind
    partners, conditions = scopes.partners(spec, metric), range(len(spec.conditions))
    other = np.array([partners.get(v, v) for v in conditions])
    applies = (
        results.present
        & np.isin(conditions, list(partners))
        & (results.wants_intervals | (not kind.interval))
    )
    for subject, members in scopes.subjects(spec, metric).items():
        if only not in (None, subject):
            continue
        attempted, unscored, second = applies, np.zeros_like(applies), None
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            if kind.scope in ("estimators", "variants"):
                value, reason = _of_several(results, metric, members), "too few valid estimates"
            else:
                (value, second), reason = (
                    _of_one(results, metric, members[0], other),
                    _reason(results, metric, members[0]),
                )
        if kind.truth:
            truth = results.truth(members[0])
            attempted, unscored = applies & np.isfinite(truth), applies & np.isnan(truth)
            if "null_max" in kind.options and (
                limits := scopes.exceedance(spec, metric, spec.methods[members[0]])
            ):
                attempted = attempted & (truth <= limits[1])
        series = Series(metric, subject, value, attempted, unscored, second, reason).only(
            attempted & np.isfinite(value)
        )
        yield _confirmed(results, series) if spec.confirmation else series
