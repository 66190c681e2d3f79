"""A metric's value on each record."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pytest_studies.benchmark import scopes
from pytest_studies.benchmark.catalog import OF_SES, Answered
from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.spec import Metric
from pytest_studies.judging import measures
from pytest_studies.judging.measures import Replicates


@dataclass(frozen=True)
class Series:
    """One metric of one estimator, by parent and condition. NaN is a missing value."""

    metric: Metric
    subject: str
    value: np.ndarray
    attempted: np.ndarray
    #: Records that would be attempted if they had a truth.
    unscored: np.ndarray
    #: For each record: 1 if its fit failed, and 1 more if it lacks what this metric needs of it.
    faults: np.ndarray
    #: The answers that the values come from, where they are one estimator's.
    answered: Answered | None
    #: Why a value would be missing.
    reason: str

    @cached_property
    def included(self) -> np.ndarray:
        return ~np.isnan(self.value)

    @property
    def source(self) -> Answered:
        assert self.answered
        return self.answered

    def only(self, kept: np.ndarray) -> Series:
        """The same, with every other record's value missing."""
        return replace(self, value=np.where(kept, self.value, np.nan))


def _answered(fits: Fits, metric: Metric, method: int, partners: np.ndarray) -> Answered:
    point, own = fits.field("point", method), fits.spec.methods[method]
    truth = np.broadcast_to(fits.truth(method), point.shape)
    (low, high), error = fits.limits(method, metric.nominal), point - truth
    bias = fits.by_cell(np.nan_to_num(error)) / fits.by_cell(np.isfinite(error))
    values = Replicates(
        estimate=point,
        truth=truth,
        error=error,
        se=fits.field("stderr", method),
        lower=low,
        upper=high,
        rejected=np.where(np.isnan(low), np.nan, (low > 0) | (high < 0)),
        centre=truth + bias[fits.cell_of],
    )
    hit = measures.coverage(values)
    return Answered(
        **vars(values),
        hit=np.nan_to_num(hit) if fits.spec.confirmation else hit,
        partners=partners,
        field=lambda name: fits.field(name, method),
        threshold=(scopes.exceedance(fits.spec, metric, own) or [np.nan])[0],
    )


def _of_several(fits: Fits, metric: Metric, members: Sequence[Any]) -> np.ndarray:
    spec, least = fits.spec, next(iter(metric.options.values()))
    first = spec.methods[np.ravel(members)[0]].target
    # Variants keep their own scale. Different estimators are compared on the common one.
    scale = first if metric.kind.scope == "variants" else spec.scale_of(first)

    def points(method: int) -> np.ndarray:
        slope, offset = spec.conversion(spec.methods[method].target, scale)
        return slope * fits.field("point", method) + offset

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
    valid = np.isfinite(fits.numbers[:, :, members, 0]).sum(axis=2)
    return np.where(valid >= least, value, np.nan)


def complete_parents(fits: Fits) -> np.ndarray:
    """The parents on whose every record every method gave an estimate."""
    return np.asarray((np.isfinite(fits.numbers[..., 0]).all(axis=2) | ~fits.present).all(axis=1))


def _confirmed(fits: Fits, series: Series) -> Series:
    """A confirmation compares estimators on the same records."""
    metric, methods = series.metric, fits.spec.methods
    if metric.kind.value is measures.mean_width:
        lows = [
            fits.limits(i, metric.nominal)[0]
            for i, each in enumerate(methods)
            if each.has_intervals
        ]
        return series.only(np.isfinite(lows).all(axis=0))
    of_validity = metric.name.startswith("validity") or metric.name == "runtime"
    if metric.kind.interval or of_validity:
        return series
    return series.only(complete_parents(fits)[:, None])


def _reason(fits: Fits, metric: Metric, method: int) -> str:
    own = fits.spec.methods[method]
    if (metric.kind.interval and np.isnan(fits.limits(method, metric.nominal)[0]).all()) or (
        metric.name == "instability" and not own.has_intervals
    ):
        return f"no intervals: {own.label} gave none" + (
            f" at the level {metric.nominal:g}" if metric.nominal else ""
        )
    if "threshold" in metric.kind.options and metric.kind.aggregate != "class":
        if scopes.exceedance(fits.spec, metric, own) is None:
            return f"{own.target} has no default threshold and null_max"
    if metric.kind.aggregate == "spread":
        return "too few valid estimates" + " with a standard error" * (metric.name in OF_SES)
    if metric.kind.scope == "record":
        return "no valid estimate" + " with an interval" * metric.kind.interval
    return "no complete pair of valid estimates"


def series_of(fits: Fits, metric: Metric, only: str | None = None) -> Iterator[Series]:
    """The metric for each estimator that has it, or for one."""
    spec, kind = fits.spec, metric.kind
    partners, conditions = scopes.partners(spec, metric), range(len(spec.conditions))
    other = np.array([partners.get(v, v) for v in conditions])
    applies = (
        fits.present
        & np.isin(conditions, list(partners))
        & (fits.wants_intervals | (not kind.interval))
    )
    for subject, members in scopes.subjects(spec, metric).items():
        if only not in (None, subject):
            continue
        attempted, unscored, answered = applies, np.zeros_like(applies), None
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            if kind.value:
                answered = _answered(fits, metric, members[0], other)
                value, reason = kind.value(answered), _reason(fits, metric, members[0])
            else:
                value, reason = _of_several(fits, metric, members), "too few valid estimates"
        if kind.truth:
            truth = fits.truth(members[0])
            attempted, unscored = applies & np.isfinite(truth), applies & np.isnan(truth)
            if "null_max" in kind.options and (
                limits := scopes.exceedance(spec, metric, spec.methods[members[0]])
            ):
                attempted = attempted & (truth <= limits[1])
        failed = np.isnan(fits.numbers[:, :, np.unique(members), 0]).any(axis=2) & fits.present
        lacking = np.isnan(answered.lower if answered and kind.interval else value)
        faults = 1.0 * failed + (attempted & lacking & (kind.interval or kind.scope == "record"))
        series = Series(metric, subject, value, attempted, unscored, faults, answered, reason)
        series = series.only(attempted & np.isfinite(value))
        yield _confirmed(fits, series) if spec.confirmation else series
