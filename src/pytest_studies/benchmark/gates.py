"""Gates: a study's clause on a metric, with the same outcomes and the same care for lost fits."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from pytest_studies.benchmark import metrics, scopes
from pytest_studies.benchmark.aggregates import Aggregate, Resamples
from pytest_studies.benchmark.config import Gate
from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.scopes import Target
from pytest_studies.judging import fills, intervals
from pytest_studies.judging.arms import Arm, Completion
from pytest_studies.judging.clauses import Clause, Finding, allowance, evaluate
from pytest_studies.judging.fills import Candidate
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.measures import HIGHEST
from pytest_studies.judging.regions import PASS, UNDECIDED, Measure, between
from pytest_studies.judging.statistic import ROUGH_DRAWS, Context, Statistic
from pytest_studies.report import diagnosis

DRAWS = 1999
_VALUE = "value"


def _limits(gate: Gate) -> tuple[float | None, float | None]:
    reach = gate.within
    return (gate.min, gate.max) if reach is None else (-reach, reach)


@dataclass(frozen=True, eq=False)
class OverCells(Statistic):
    """A metric's equal-weight mean over some cells. Its one arm holds their records."""

    id = "metric"
    aggregate: Aggregate
    resamples: Resamples
    chosen: np.ndarray

    @property
    def title(self) -> str:
        return self.aggregate.series.metric.label

    @property
    def requires(self) -> str:
        return "at least 2 values in each cell"

    @property
    def label(self) -> str:
        # No table of a benchmark has a tipping point, so none is searched for.
        return "support"

    def arm(self) -> Arm:
        series = self.aggregate.series
        own = series.attempted & self.chosen[self.resamples.fits.cell_of]
        ids, lost = np.flatnonzero(own & series.included), np.flatnonzero(own & ~series.included)
        return Arm(ids, {_VALUE: series.value.ravel()[ids]}, lost, ())

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate] | None:
        (arm,), series = arms, self.aggregate.series
        match series.metric.kind.aggregate:
            case "class":
                truth = series.source.truth.ravel()[arm.lost]
                options = {"all right": truth, "all wrong": 1 - truth}
            case "rate" | "distance":
                options = {"all at 0": 0.0, "all at 1": 1.0}
            case "mean" | "rmse":
                ends = fills.value_range(arm[_VALUE])
                options = dict(zip(("all at the lowest", "all at the highest"), ends, strict=True))
            case _:
                return None
        return [(name, (arm.completed({_VALUE: value}),)) for name, value in options.items()]

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        (arm,), aggregate = arms, self.aggregate
        if isinstance(arm, Completion):
            values = aggregate.series.value.copy()
            np.put(values, arm.ids, arm[_VALUE])
            aggregate = Aggregate(
                dataclasses.replace(aggregate.series, value=values), self.resamples
            )
        return _measure(aggregate, self.chosen, self.resamples.fits, context)


def _measure(aggregate: Aggregate, chosen: np.ndarray, fits: Fits, context: Context) -> Measure:
    series, level = aggregate.series, context.level
    kind = aggregate.series.metric.kind
    counts = aggregate.included * chosen
    draws = aggregate.over(chosen)
    value, size = float(draws[0]), int(counts.max())
    if fits.spec.observational or math.isnan(value):
        return Measure.point(value, size)
    # Each parent's weight in the mean of cells. Its descendants are not independent of it.
    weights = series.included * (chosen / np.maximum(counts, 1) / (counts > 0).sum())[fits.cell_of]
    if of_one_class := kind.aggregate == "class" and series.metric.name.endswith("_rate"):
        weights = (
            series.included * chosen[fits.cell_of] * (series.source.truth == (kind.best == HIGHEST))
        )
        weights = weights / weights.sum()
    if kind.aggregate == "rate" or of_one_class:
        effective = round(1 / (weights.sum(axis=1) ** 2).sum(), 6)
        exact = intervals.exact_rate(min(round(value * effective, 6), effective), effective, level)
        return Measure(value, exact.lower, exact.upper, size)
    if (counts == 1).any():
        return Measure(value, math.nan, math.nan, size)
    if kind.aggregate != "mean":
        return context.percentile(draws, size)
    influence = np.nan_to_num(weights * (series.value - aggregate.cells[0][fits.cell_of])).sum(
        axis=1
    )
    parents = counts.max(axis=1)
    variances = (fits.by_cell(influence**2) * parents / np.maximum(parents - 1, 1))[parents > 0]
    # Satterthwaite's degrees of freedom, which for one cell are its replicates less one.
    df = (
        variances.sum() ** 2 / (variances**2 / (parents[parents > 0] - 1)).sum()
        if variances.any()
        else 1
    )
    half = float(special.stdtrit(df, (1 + level) / 2) * np.sqrt(variances.sum()))
    return Measure(value, value - half, value + half, size)


@dataclass(frozen=True)
class GateVerdict:
    name: str
    target: Target
    finding: Finding
    attempted: int
    missing: int
    reason: str
    #: That of its interval: the gate's confidence, unless several looks have widened it.
    level: float

    @property
    def measure(self) -> Measure:
        return self.finding.measure

    @property
    def limits(self) -> tuple[float | None, float | None]:
        return _limits(self.target.gate)

    @property
    def too_many_missing(self) -> bool:
        return self.missing > allowance(self.target.gate.max_missing, self.attempted)

    @property
    def verdict(self) -> str:
        """A fail can be what is expected, so missing values never make one."""
        is_unsure = self.finding.outcome == PASS and not self.finding.holds
        if is_unsure or self.too_many_missing or not self.measure.finite:
            return UNDECIDED
        return self.finding.outcome

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.target.gate.expect

    @property
    def is_global(self) -> bool:
        return self.target.gate.scope == "global" or len(self.target.places) > 1

    def diagnosis(self) -> str:
        gate, finding = self.target.gate, self.finding
        lines = [
            f"{self.name}: {self.verdict}, where {gate.expect} is expected",
            diagnosis.measured_text(finding, self.level),
            f"{self.missing:,} of {self.attempted:,} values are missing ({self.reason})"
            * bool(self.missing),
            diagnosis.loss_text(finding),
        ]
        if self.too_many_missing:
            lines.append(
                f"That is more than max_missing = {gate.max_missing:g} allows, so nothing "
                "can be decided."
            )
        elif needed := finding.bands.replicates_needed(self.measure):
            lines.append(f"About {needed:,} replicates would settle it, if the value stays put.")
        return "\n  ".join(filter(None, lines))


def judge(
    fits: Fits, wanted: Mapping[str, Target], *, rough: bool = False
) -> Iterator[GateVerdict]:
    spec = fits.spec
    draws = ROUGH_DRAWS if rough else max(DRAWS, spec.uncertainty.n_bootstrap)
    plain, resampled = Resamples(fits, 0), Resamples(fits, draws)
    groups = itertools.groupby(wanted.items(), lambda each: (each[1].gate, each[1].subject))
    for (gate, subject), targets in groups:
        metric = scopes.metric_named(spec, gate.metric, gate.level)
        (series,) = metrics.series_of(fits, metric, subject)
        resamples = plain if metric.kind.aggregate in ("mean", "rate") else resampled
        aggregate, (low, high) = Aggregate(series, resamples), _limits(gate)
        region = between(-math.inf if low is None else low, math.inf if high is None else high)
        level = spec.looks.level(gate.confidence) if spec.looks else gate.confidence
        context = Context(Margins(confidence_level=gate.confidence), spec.seed, level, rough=rough)
        for name, target in targets:
            chosen = np.zeros_like(aggregate.listed)
            chosen[tuple(zip(*target.places, strict=True))] = True
            statistic = OverCells(aggregate, resamples, chosen)
            arm, clause = statistic.arm(), Clause(name, statistic, region)
            is_allowed = len(arm) and len(arm.lost) <= allowance(gate.max_missing, arm.requested)
            finding = evaluate(clause, [arm], context, accounting=bool(is_allowed))
            yield GateVerdict(
                name, target, finding, arm.requested, len(arm.lost), series.reason, level
            )
