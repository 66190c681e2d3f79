"""All that a benchmark concludes from its fits."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.benchmark import metrics, scopes
from pytest_studies.benchmark.aggregates import Aggregate, Resamples, percentiles
from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.leaderboards import Scored, Standing, standings
from pytest_studies.benchmark.metrics import Series
from pytest_studies.benchmark.replies import CONFLICTS
from pytest_studies.benchmark.spec import Metric

if TYPE_CHECKING:
    from pytest_studies.benchmark.gates import GateVerdict

#: A cell and a condition; None for the global row.
Place = tuple[int, int] | None
#: How an interval was made.
BOOTSTRAP, PAIRED, WILSON = "aggregate_bootstrap", "paired_bootstrap_difference", "wilson"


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


class Analysis:
    def __init__(self, fits: Fits) -> None:
        self.fits, self.spec = fits, fits.spec
        self.rows: list[MetricRow] = []
        self.intervals: list[MetricInterval] = []
        self._settings = fits.spec.uncertainty
        self._resamples = Resamples(fits, self._settings.n_bootstrap)
        self._scores: dict[tuple[str, str], list[Scored]] = defaultdict(list)
        for metric in self.spec.metrics:
            for series in metrics.series_of(fits, metric):
                self._add(Aggregate(series, self._resamples))
            if self._settings.paired and self._is_among(self._settings.paired_metrics, metric):
                self._add_differences(metric)
        self.standings: dict[str, list[Standing]] = {}
        self.warnings: list[str] = []
        self._rank()
        self.warnings += self._doubts()

    @cached_property
    def gates(self) -> list[GateVerdict]:
        if not self.spec.gates:
            return []
        # Only gates need SciPy, whose import takes as long as a small benchmark.
        from pytest_studies.benchmark import gates

        return list(gates.judge(self.fits, scopes.all_targets(self.spec)))

    def _is_among(self, labels: Sequence[str] | None, metric: Metric) -> bool:
        return bool(self._settings.enabled) and (labels is None or metric.label in labels)

    def _add(self, aggregate: Aggregate) -> None:
        """A metric's rows and intervals for one estimator: of each cell, and then of all."""
        if not aggregate.listed.any():
            return
        series, metric, overall = aggregate.series, aggregate.series.metric, aggregate.over()
        has_cells = metric.kind.aggregate != "class"
        places = _places(aggregate.listed & has_cells)
        own = [
            _row(aggregate, at, aggregate.cells[0][at], aggregate.cell_mcse[at]) for at in places
        ]
        self.rows += [*own, _row(aggregate, None, overall[0], aggregate.mcse(overall))]
        if any(metric.label in board["weights"] for board in self.spec.leaderboards):
            self._scores[metric.label, series.subject].append(Scored.of(aggregate, overall))
        interval = partial(MetricInterval, metric, series.subject)
        if self._is_among(self._settings.metrics, metric):
            if has_cells:
                self._add_intervals(aggregate, series.subject, aggregate.cells, BOOTSTRAP)
            for level in self._settings.ci_levels if np.isfinite(overall[0]) else ():
                limits = percentiles(overall, level).tolist()
                self.intervals.append(interval(None, float(overall[0]), BOOTSTRAP, level, *limits))
        if self.spec.confirmation and metric.name in ("coverage", "unconditional_coverage"):
            self.intervals += [
                interval(
                    row.place, row.value, WILSON, level, *wilson(row.value, row.included, level)
                )
                for row, level in itertools.product(own, self._settings.ci_levels)
                if row.included
            ]

    def _add_intervals(
        self, aggregate: Aggregate, subject: str, draws: np.ndarray, kind: str
    ) -> None:
        """Of each cell. An observed series has no replicates to resample."""
        interval = partial(MetricInterval, aggregate.series.metric, subject)
        for level in () if self.spec.observational else self._settings.ci_levels:
            # One value, resampled, would give an interval of no width.
            low, high = np.where(aggregate.included > 1, percentiles(draws, level), np.nan)
            self.intervals += [
                interval(at, float(draws[0][at]), kind, level, float(low[at]), float(high[at]))
                for at in _places(np.isfinite(draws[0]))
            ]

    def _add_differences(self, metric: Metric) -> None:
        every = metrics.series_of(self.fits, metric)
        own = [each for each in every if each.answered and each.metric.kind.aggregate != "class"]
        for first, second in itertools.combinations(sorted(own, key=lambda each: each.subject), 2):
            a, b = on_common_records(first, second, self._resamples)
            name = f"{first.subject}__minus__{second.subject}"
            self._add_intervals(a, name, a.cells - b.cells, PAIRED)

    def _rank(self) -> None:
        spec, labels = self.spec, [each.label for each in self.spec.methods]
        scales = {(spec.scale_of(m.target), spec.estimand(m.target).slope) for m in spec.methods}
        for board in spec.leaderboards:
            name = board["name"]
            self.standings[name], warnings = standings(
                board, labels, self._scores, self._resamples.draws
            )
            self.warnings += warnings
            if len(scales) > 1:
                self.warnings.append(f"{name}: the estimators are scored on different scales")

    def _doubts(self) -> Iterator[str]:
        flagged = {
            (e, flag) for (*_, e), (_, flags, _) in self.fits.remarks.items() for flag in flags
        }
        for e, flag in sorted(flagged):
            if flag in CONFLICTS:
                yield f"{self.spec.methods[e].label} {CONFLICTS[flag]}"
        for metric in self.spec.metrics:
            if metric.kind.is_heavy_tailed:
                yield f"{metric.name} is heavy-tailed, so its mean is unsteady"

    @property
    def red(self) -> dict[str, Any]:
        """For each item, why it is red, or None."""
        broken = "\n".join(self.fits.broken())
        return {
            "run": broken or None,
            **{g.name: None if g.as_expected else g.diagnosis() for g in self.gates},
        }


def _row(aggregate: Aggregate, place: Place, value: float, mcse: float) -> MetricRow:
    series = aggregate.series
    attempted, included = (
        int(each[place or ...].sum()) for each in (aggregate.attempted, aggregate.included)
    )
    if not attempted:
        reason = "not scored: there is no truth of its estimand"
    elif included and math.isnan(value):
        reasons = {"class": "one class has no records", "spread": series.reason}
        reason = reasons.get(series.metric.kind.aggregate, "its denominator is zero")
    else:
        reason = "" if included else series.reason
    return MetricRow(
        series.metric, series.subject, place, float(value), float(mcse), attempted, included, reason
    )


def on_common_records(
    first: Series, second: Series, resamples: Resamples
) -> tuple[Aggregate, Aggregate]:
    common = first.included & second.included
    return Aggregate(first.only(common), resamples), Aggregate(second.only(common), resamples)


def _places(chosen: np.ndarray) -> Iterator[tuple[int, int]]:
    return ((g, v) for g, v in np.argwhere(chosen).tolist())
