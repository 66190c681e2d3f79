"""Gates: a metric's Monte Carlo interval against a margin, with the studies' three outcomes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_studies.benchmark import metrics, scopes
from pytest_studies.benchmark.aggregates import Aggregate, Resamples, percentiles
from pytest_studies.benchmark.results import Fits
from pytest_studies.benchmark.scopes import Target
from pytest_studies.judging.regions import UNDECIDED, Measure, Region, at_least, at_most, within

DRAWS = 1999


def limits_of(gate: Mapping[str, Any]) -> tuple[float | None, float | None]:
    return (
        (gate["min"], gate["max"]) if gate["within"] is None else (-gate["within"], gate["within"])
    )


def _region(gate: Mapping[str, Any]) -> Region:
    low, high = limits_of(gate)
    if low is not None and high is not None:
        return within(low, high)
    return at_most(high or 0) if low is None else at_least(low)


@dataclass(frozen=True)
class GateVerdict:
    name: str
    target: Target
    measure: Measure
    attempted: int
    missing: int
    reason: str

    @property
    def region(self) -> Region:
        return _region(self.target.gate)

    @property
    def too_many_missing(self) -> bool:
        return self.missing > self.target.gate["max_missing"] * self.attempted + 1e-9

    @property
    def verdict(self) -> str:
        return (
            UNDECIDED
            if self.too_many_missing or not self.measure.finite
            else self.region.outcome(self.measure)
        )

    @property
    def as_expected(self) -> bool:
        return bool(self.verdict == self.target.gate["expect"])

    @property
    def is_global(self) -> bool:
        return self.target.gate["scope"] == "global" or len(self.target.places) > 1

    def diagnosis(self) -> str:
        gate, measure = self.target.gate, self.measure
        lines = [
            f"{self.name}: {self.verdict}, where {gate['expect']} is expected",
            f"{gate['metric']} is {measure.value:.4g} ({100 * gate['confidence']:g}% interval "
            f"{measure.lower:.4g} to {measure.upper:.4g}), and the margin is {self.region}",
            f"{self.missing:,} of {self.attempted:,} values are missing"
            + f" ({self.reason})" * bool(self.missing),
        ]
        if self.too_many_missing:
            lines.append(
                f"That is more than max_missing = {gate['max_missing']:g} allows, so nothing "
                "can be decided."
            )
        elif not measure.finite:
            lines.append("An interval needs at least 2 replicates in each cell.")
        elif needed := self.region.replicates_needed(measure):
            lines.append(f"About {needed:,} replicates would settle it, if the value stays put.")
        return "\n  ".join(lines)


def _measure(aggregate: Aggregate, chosen: np.ndarray, results: Fits, level: float) -> Measure:
    from scipy import special

    from pytest_studies.judging import intervals

    series, kind, counts = (
        aggregate.series,
        aggregate.series.metric.kind,
        aggregate.included * chosen,
    )
    draws = aggregate.over(chosen)
    value, size = float(draws[0]), int(counts.max())
    if results.spec.observational or math.isnan(value):
        return Measure.point(value, size)
    # Each parent's weight in the mean of cells. Its descendants are not independent of it.
    weights = (
        series.included * (chosen / np.maximum(counts, 1) / (counts > 0).sum())[results.cell_of]
    )
    if kind.aggregate == "class" and series.metric.name.endswith("_rate"):
        weights = (
            series.included * chosen[results.cell_of] * (series.second == series.metric.kind.higher)
        )
        weights = weights / weights.sum()
    if kind.aggregate == "rate" or series.metric.name in (
        "true_positive_rate",
        "false_positive_rate",
    ):
        effective = round(1 / (weights.sum(axis=1) ** 2).sum(), 6)
        exact = intervals.exact_rate(min(round(value * effective, 6), effective), effective, level)
        return Measure(value, exact.lower, exact.upper, size)
    if (counts == 1).any():
        return Measure(value, math.nan, math.nan, size)
    if kind.aggregate != "mean":
        lower, upper = percentiles(draws, level).tolist()
        return Measure(value, lower, upper, size)
    influence = np.nan_to_num(weights * (series.value - aggregate.cells[0][results.cell_of])).sum(
        axis=1
    )
    parents = counts.max(axis=1)
    variances = (results.by_cell(influence**2) * parents / np.maximum(parents - 1, 1))[parents > 0]
    # Satterthwaite's degrees of freedom, which for one cell are its replicates less one.
    df = (
        variances.sum() ** 2 / (variances**2 / (parents[parents > 0] - 1)).sum()
        if variances.any()
        else 1
    )
    half = float(special.stdtrit(df, (1 + level) / 2) * np.sqrt(variances.sum()))
    return Measure(value, value - half, value + half, size)


def judge(results: Fits) -> Iterator[GateVerdict]:
    spec = results.spec
    resamples = {
        False: Resamples(results, 0),
        True: Resamples(results, max(DRAWS, spec.uncertainty["n_bootstrap"])),
    }
    groups = itertools.groupby(
        scopes.all_targets(spec).items(), lambda each: (each[1].gate, each[1].subject)
    )
    for (gate, subject), targets in groups:
        metric = scopes.metric_named(spec, gate["metric"], gate["level"])
        (series,) = metrics.series_of(results, metric, subject)
        aggregate = Aggregate(series, resamples[metric.kind.aggregate not in ("mean", "rate")])
        for name, target in targets:
            chosen = np.zeros_like(aggregate.listed)
            chosen[tuple(zip(*target.places, strict=True))] = True
            attempted, included = (
                int(each[chosen].sum()) for each in (aggregate.attempted, aggregate.included)
            )
            measure = _measure(aggregate, chosen, results, gate["confidence"])
            yield GateVerdict(name, target, measure, attempted, attempted - included, series.reason)
