"""All that a benchmark concludes from its fits."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.benchmark import leaderboards, metrics
from pytest_studies.benchmark.aggregates import Aggregate, Resamples, percentiles
from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.leaderboards import Scored
from pytest_studies.benchmark.metrics import Series
from pytest_studies.benchmark.replies import CONFLICTS
from pytest_studies.benchmark.spec import Metric

if TYPE_CHECKING:
    from pytest_studies.benchmark.gates import GateVerdict

#: A cell and a condition; None for the global row.
Place = tuple[int, int] | None


@dataclass(frozen=True, slots=True)
class MetricRow:
    metric: Metric
    subject: str
    place: Place
    value: float
    mcse: float
    attempted: int
    included: int
    reason: str


@dataclass(frozen=True, slots=True)
class MetricInterval:
    metric: Metric
    subject: str
    place: Place
    value: float
    kind: str
    level: float
    low: float
    high: float


def wilson(rate: float, count: int, level: float) -> tuple[float, float]:
    z2 = NormalDist().inv_cdf((1 + level) / 2) ** 2 / count
    half = math.sqrt(z2 * rate * (1 - rate) + z2**2 / 4)
    return max(0, (rate + z2 / 2 - half) / (1 + z2)), min(1, (rate + z2 / 2 + half) / (1 + z2))


@dataclass
class Analysis:
    fits: Fits
    rows: list[MetricRow] = field(default_factory=list)
    intervals: list[MetricInterval] = field(default_factory=list)
    standings: dict[str, list[leaderboards.Standing]] = field(default_factory=dict)
    gates: list[GateVerdict] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        spec = self.spec = self.fits.spec
        self._resamples = Resamples(self.fits, spec.uncertainty["n_bootstrap"])
        scores: dict[tuple[str, str], list[Scored]] = defaultdict(list)
        for metric in spec.metrics:
            for series in metrics.series_of(self.fits, metric):
                aggregate = Aggregate(series, self._resamples)
                if aggregate.listed.any():
                    overall = aggregate.over()
                    self._add(aggregate, overall)
                    if any(metric.label in board["weights"] for board in spec.leaderboards):
                        scores[metric.label, series.subject].append(Scored.of(aggregate, overall))
            if (
                spec.uncertainty["paired"]
                and self._wants("paired_metrics", metric)
                and not spec.observational
            ):
                self._add_differences(metric)
        labels = [each.label for each in spec.methods]
        for board in spec.leaderboards:
            self.standings[board["name"]], warnings = leaderboards.standings(
                board, labels, scores, self._resamples.draws
            )
            self.warnings += warnings
            if (
                len(
                    {(spec.scale_of(m.target), spec.estimand(m.target).slope) for m in spec.methods}
                )
                > 1
            ):
                self.warnings.append(
                    f"{board['name']}: the estimators are scored on different scales"
                )
        if spec.gates:
            # Only gates need SciPy, whose import takes as long as a small benchmark.
            from pytest_studies.benchmark import gates

            self.gates = list(gates.judge(self.fits))
        flagged = {
            (e, flag) for (*_, e), (_, flags, _) in self.fits.remarks.items() for flag in flags
        }
        self.warnings += [
            f"{labels[e]} {CONFLICTS[f]}" for e, f in sorted(flagged) if f in CONFLICTS
        ]
        self.warnings += [
            f"{m.name} is heavy-tailed, so its mean is unsteady"
            for m in spec.metrics
            if "heavy-tailed" in m.kind.meaning
        ]

    def _wants(self, key: str, metric: Metric) -> bool:
        settings = self.spec.uncertainty
        return settings["enabled"] and (settings[key] is None or metric.label in settings[key])

    def _add(self, aggregate: Aggregate, overall: np.ndarray) -> None:
        series, metric = aggregate.series, aggregate.series.metric

        def row(place: Place, value: float, mcse: float) -> MetricRow:
            attempted, included = (
                int(each[place or ...].sum()) for each in (aggregate.attempted, aggregate.included)
            )
            reason = "" if included and not math.isnan(value) else series.reason
            if not attempted:
                reason = "not scored: there is no truth of its estimand"
            elif included and math.isnan(value):
                reasons = {"class": "one class has no records", "spread": series.reason}
                reason = reasons.get(metric.kind.aggregate, "its denominator is zero")
            return MetricRow(
                metric,
                series.subject,
                place,
                float(value),
                float(mcse),
                attempted,
                included,
                reason,
            )

        by_cell = metric.kind.aggregate != "class"
        own = [
            row(at, aggregate.cells[0][at], aggregate.cell_mcse[at])
            for at in _places(aggregate.listed & by_cell)
        ]
        self.rows += [*own, row(None, overall[0], aggregate.mcse(overall))]
        if self._wants("metrics", metric):
            if by_cell and not self.spec.observational:
                self._add_intervals(
                    series, series.subject, aggregate, aggregate.cells, "aggregate_bootstrap"
                )
            for level in self.spec.uncertainty["ci_levels"] if np.isfinite(overall[0]) else ():
                limits = percentiles(overall, level).tolist()
                self.intervals.append(
                    MetricInterval(
                        metric,
                        series.subject,
                        None,
                        float(overall[0]),
                        "aggregate_bootstrap",
                        level,
                        *limits,
                    )
                )
        if self.spec.confirmation and metric.name in ("coverage", "unconditional_coverage"):
            self.intervals += [
                MetricInterval(
                    metric,
                    series.subject,
                    each.place,
                    each.value,
                    "wilson",
                    level,
                    *wilson(each.value, each.included, level),
                )
                for each, level in itertools.product(own, self.spec.uncertainty["ci_levels"])
                if each.included
            ]

    def _add_intervals(
        self, series: Series, subject: str, aggregate: Aggregate, draws: np.ndarray, kind: str
    ) -> None:
        for level in self.spec.uncertainty["ci_levels"]:
            # One value, resampled, would give an interval of no width.
            low, high = np.where(aggregate.included > 1, percentiles(draws, level), np.nan)
            self.intervals += [
                MetricInterval(
                    series.metric,
                    subject,
                    at,
                    float(draws[0][at]),
                    kind,
                    level,
                    float(low[at]),
                    float(high[at]),
                )
                for at in _places(np.isfinite(draws[0]))
            ]

    def _add_differences(self, metric: Metric) -> None:
        if metric.kind.scope in ("estimators", "variants") or metric.kind.aggregate == "class":
            return
        every = sorted(metrics.series_of(self.fits, metric), key=lambda each: each.subject)
        for first, second in itertools.combinations(every, 2):
            a, b = on_common_records(first, second, self._resamples)
            name = f"{first.subject}__minus__{second.subject}"
            self._add_intervals(first, name, a, a.cells - b.cells, "paired_bootstrap_difference")

    @property
    def red(self) -> dict[str, Any]:
        """For each item, why it is red, or None."""
        broken = "\n".join(self.fits.broken())
        return {
            "run": broken or None,
            **{g.name: None if g.as_expected else g.diagnosis() for g in self.gates},
        }


def on_common_records(
    first: Series, second: Series, resamples: Resamples
) -> tuple[Aggregate, Aggregate]:
    common = first.included & second.included
    return Aggregate(first.only(common), resamples), Aggregate(second.only(common), resamples)


def _places(chosen: np.ndarray) -> Iterator[tuple[int, int]]:
    return ((g, v) for g, v in np.argwhere(chosen).tolist())
