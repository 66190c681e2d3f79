"""Statistics of one cell."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from pytest_studies.errors import one_of
from pytest_studies.judging import fills, intervals, ratios, spreads
from pytest_studies.judging.arms import COVERED, ERROR, REJECTED, SE, WIDTH, Arm, extra
from pytest_studies.judging.fills import Candidate
from pytest_studies.judging.regions import Measure
from pytest_studies.judging.statistic import PROOF, Context, Statistic

_SES = "standard errors, and estimates that are not all the same"


def sd(arm: Arm, column: str = ERROR) -> np.float64:
    return spreads.sd(arm[column])


def robust_sd(arm: Arm, column: str = ERROR) -> np.float64:
    """The SD that scales a margin."""
    return spreads.robust_sd(arm[column])


def se_ratio(arm: Arm) -> float:
    return arm[SE].mean() / sd(arm)


@dataclass(frozen=True, kw_only=True)
class Bias(Statistic):
    """The mean error (or mean of an extra `column`), in SDs if `standardized`.

    The SD is at most 2 IQR / 1.349, so that a few diverged fits cannot excuse a bias.
    """

    id = "S1"
    tier = "exact"
    standardized: bool = True
    column: str | None = None

    @property
    def title(self) -> str:
        noun = f"mean {self.column}" if self.column else "bias"
        return f"standardized {noun}" if self.standardized else noun

    def tier_on(self, arms: Sequence[Arm]) -> str:
        """The candidates reach the extremes of the mean and the SD, but not those of the IQR."""
        if not self.standardized:
            return self.tier
        largest = max(sd(arm) for _, (arm,) in self.candidates(arms, 0))
        binds = spreads.sd_always_binds(arms[0][ERROR], len(arms[0].lost), float(largest))
        return "point exact, interval enumerated" if binds else "enumerated"

    def view(self, arms: Sequence[Arm]) -> Sequence[Arm]:
        return [arms[0].reading(ERROR, extra(self.column))] if self.column else arms

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        (arm,), level = arms, context.level
        unit = robust_sd(arm) if self.standardized else 1.0
        found = (
            ratios.standardized_mean(arm[ERROR], level, unit)
            if self.standardized
            else intervals.student(arm[ERROR], level)
        )
        return (
            intervals.blurred(found, arm.truth_error / unit, level)
            if arm.truth_error and not self.column
            else found
        )

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen))


@dataclass(frozen=True)
class Rate(Statistic):
    """The rate of an indicator, with its exact interval."""

    tier = "exact"
    indicator: ClassVar[str]

    @property
    def label(self) -> str:
        return "support"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        return intervals.exact_rate(arms[0][self.indicator].sum(), len(arms[0]), context.level)

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        options = fills.indicators(arms[0], self.indicator)
        return ((name, (arms[0].completed(fill),)) for name, fill in options)


@dataclass(frozen=True)
class Coverage(Rate):
    """The share of intervals that contain the truth."""

    id = "S2"
    indicator = COVERED

    @property
    def title(self) -> str:
        return "coverage"

    @property
    def requires(self) -> str:
        return "intervals"


@dataclass(frozen=True)
class RejectionRate(Rate):
    """The share of replicates that reject."""

    id = "S3"
    indicator = REJECTED
    safe_when_low = True

    @property
    def title(self) -> str:
        return "rejection rate"


@dataclass(frozen=True)
class OverCoverage(Statistic):
    """The coverage that can be held against a method for being too high.

    That is the lower end of its exact interval. Where the median implied SE exceeds twice the
    errors' SD it is the coverage itself, which catches wide intervals in a small study. A
    tolerance always reads the coverage itself.
    """

    id = "S2"

    @property
    def title(self) -> str:
        return "demonstrated coverage"

    @property
    def other_title(self) -> str:
        return "coverage"

    @property
    def requires(self) -> str:
        return "intervals"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        (arm,) = arms
        rate = Coverage().measure(arms, context)
        wide = np.median(arm[WIDTH]) > 2 * robust_sd(arm)
        return replace(Measure.point(rate.value if wide else rate.lower, len(arm)), estimate=rate)

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        worst = {COVERED: 1.0, WIDTH: arms[0][WIDTH].max(), ERROR: arms[0][ERROR].mean()}
        return [("all covered, at the mean, as wide as the widest", (arms[0].completed(worst),))]


@dataclass(frozen=True, kw_only=True)
class SERatioPoint(Statistic):
    """The mean SE over the errors' SD, with an interval that allows for heavy tails."""

    id = "S4"
    tier = "point exact, interval enumerated"
    #: Whether lower limits read the root mean square SE. Where the SE varies from sample to
    #: sample, even an exact one has a mean below the errors' SD.
    rms_from_below: bool = False

    @property
    def title(self) -> str:
        return "SE ratio"

    @property
    def other_title(self) -> str:
        return f"root mean square {self.title}"

    @property
    def requires(self) -> str:
        return _SES

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        given = arms[0][SE], arms[0][ERROR], context.level
        below = ratios.ratio(*given, rms=True) if self.rms_from_below else None
        return replace(ratios.ratio(*given), from_below=below)

    def point(self, arms: Sequence[Arm]) -> float:
        return se_ratio(arms[0])

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors_and_ses(arm, widen))


@dataclass(frozen=True, kw_only=True)
class SERatio(SERatioPoint):
    """The SE ratio or, if `implied`, the same ratio of the intervals' widths."""

    id = "S5"
    tier = "enumerated"
    implied: bool = False

    @property
    def title(self) -> str:
        return "interval width ratio" if self.implied else "SE ratio"

    def view(self, arms: Sequence[Arm]) -> Sequence[Arm]:
        return [arms[0].reading(SE, WIDTH)] if self.implied else arms


@dataclass(frozen=True)
class Efficiency(Statistic):
    """Root n times the "empirical" SD or the "reported" SE, over the efficiency bound."""

    id = "S5"
    of: str = "empirical"

    def __post_init__(self) -> None:
        one_of("Efficiency.of", self.of, ("empirical", "reported"))

    @property
    def title(self) -> str:
        return f"{self.of} efficiency ratio"

    @property
    def requires(self) -> str:
        return f"an efficiency bound, {_SES}"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        (arm,) = arms
        factor = math.sqrt(arm.n) / (arm.efficiency_bound or math.nan)
        if self.of == "reported":
            found = ratios.ratio(arm[SE], None, context.level)
            ends = factor * np.array([found.value, found.lower, found.upper])
        else:
            found = ratios.ratio(None, arm[ERROR], context.level)
            ends = factor / np.array([found.value, found.upper, found.lower])
        return Measure(float(ends[0]), float(ends[1]), float(ends[2]), len(arm))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors_and_ses(arm, widen))


@dataclass(frozen=True)
class ColumnMean(Statistic):
    """The mean of an extra column, with Student's interval.

    A `share` lies in [0, 1], which bounds a lost value, and has an interval that holds however
    skewed it is. A column of zeros and ones has the exact interval of a rate.
    """

    id = "S10"
    tier = "exact"
    column: str
    share: bool = field(default=False, kw_only=True)

    @property
    def title(self) -> str:
        return f"mean {self.column}"

    @property
    def label(self) -> str:
        return "support" if self.share else "range"

    @property
    def ranged_column(self) -> str:
        return extra(self.column)

    @property
    def requires(self) -> str:
        return f"the extra column {self.column!r}" + ", with values from 0 to 1" * self.share

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        values = arms[0][extra(self.column)]
        if _is_indicator(values):
            return intervals.exact_rate(values.sum(), len(values), context.level)
        if not self.share:
            return self.of_any_values(values, context.level)
        if ((values >= 0) & (values <= 1)).all():
            return intervals.bounded_mean(values, context.level)
        return Measure.point(math.nan, len(values))

    def of_any_values(self, values: np.ndarray, level: float) -> Measure:
        return intervals.student(values, level)

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        column = extra(self.column)
        if self.share or _is_indicator(arms[0][column]):
            return [(f"all at {end}", (arms[0].completed({column: end}),)) for end in (0, 1)]
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen, column))


def _is_indicator(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


@dataclass(frozen=True)
class ColumnMaximum(Statistic):
    """The largest absolute value of an extra column. One lost value could be any size."""

    id = "max"
    least_replicates = PROOF
    column: str

    @property
    def title(self) -> str:
        return f"largest absolute {self.column}"

    @property
    def requires(self) -> str:
        return f"the extra column {self.column!r}"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        return Measure.point(float(abs(arms[0][extra(self.column)]).max()), len(arms[0]))


@dataclass(frozen=True)
class Custom(Statistic):
    """A study's own statistic of one cell. It has no candidates, so any loss is red.

    Its interval cannot be widened for several looks, so only the last look settles it.

    `function` takes a dict of arrays (`error`, `std_error`, `covered`, `rejected` and the extra
    columns), and returns (value, lower, upper), or a bare number for an identity that no luck can
    satisfy.
    """

    id = "custom"
    can_stop = False
    name: str
    function: Callable[[Mapping[str, np.ndarray]], float | tuple[Any, ...]] = field(repr=False)

    @property
    def title(self) -> str:
        return self.name

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        columns = arms[0].columns.items()
        found = self.function({name.removeprefix(extra("")): v.copy() for name, v in columns})
        value, lower, upper = map(float, np.broadcast_to(found, 3))
        return Measure(value, lower, upper, len(arms[0]))
