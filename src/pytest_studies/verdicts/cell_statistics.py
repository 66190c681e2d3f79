"""Statistics of one cell."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from pytest_studies.errors import one_of
from pytest_studies.verdicts import fills, intervals
from pytest_studies.verdicts.arms import COVERED, ERROR, REJECTED, SE, WIDTH, Arm, extra
from pytest_studies.verdicts.fills import Candidate
from pytest_studies.verdicts.regions import Measure
from pytest_studies.verdicts.statistic import Context, Statistic


def sd(arm: Arm, column: str = ERROR) -> np.float64:
    """A column's standard deviation; exactly 0 for a constant, whatever the rounding."""
    values = arm[column]
    return np.float64(0) if values.min() == values.max() else values.std(ddof=1)


def se_ratio(arm: Arm) -> float:
    return arm[SE].mean() / sd(arm)


@dataclass(frozen=True, kw_only=True)
class Bias(Statistic):
    """S1: the mean error (or mean of an extra `column`) in SDs, with its Student interval."""

    id = "S1"
    tier = "exact"
    standardized: bool = True
    column: str | None = None

    @property
    def title(self) -> str:
        noun = f"mean {self.column}" if self.column else "bias"
        return f"standardized {noun}" if self.standardized else noun

    def view(self, arms: Sequence[Arm]) -> Sequence[Arm]:
        return [arms[0].reading(ERROR, extra(self.column))] if self.column else arms

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        unit = sd(arms[0]) if self.standardized else 1.0
        return intervals.student(arms[0][ERROR], context.level, unit)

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
    """S2: the share of intervals that contain the truth."""

    id = "S2"
    indicator = COVERED

    @property
    def title(self) -> str:
        return "coverage"


@dataclass(frozen=True)
class RejectionRate(Rate):
    """S3: the share of replicates that reject."""

    id = "S3"
    indicator = REJECTED

    @property
    def title(self) -> str:
        return "rejection rate"


@dataclass(frozen=True)
class OverCoverage(Statistic):
    """The coverage that can be held against a method for being too high.

    That is the lower end of its exact interval. Where the median implied SE exceeds twice the
    errors' SD it is the coverage itself, which catches wide intervals in a small study.
    """

    id = "S2"

    @property
    def title(self) -> str:
        return "demonstrated coverage"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        (arm,) = arms
        rate = Coverage().measure(arms, context)
        wide = np.median(arm[WIDTH]) > 2 * sd(arm)
        return Measure.point(rate.value if wide else rate.lower, len(arm))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        worst = {COVERED: 1.0, WIDTH: arms[0][WIDTH].max(), ERROR: arms[0][ERROR].mean()}
        return [("all covered, at the mean, as wide as the widest", (arms[0].completed(worst),))]


@dataclass(frozen=True)
class SERatioPoint(Statistic):
    """S4: the mean standard error over the errors' SD, without an interval."""

    id = "S4"
    tier = "exact"

    @property
    def title(self) -> str:
        return "SE ratio"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        return Measure.point(se_ratio(arms[0]), len(arms[0]))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors_and_ses(arm, widen))


@dataclass(frozen=True, kw_only=True)
class SERatio(Statistic):
    """S5: the SE ratio with its studentized interval; of the intervals' implied SE if `implied`."""

    id = "S5"
    resampled = True
    implied: bool = False

    @property
    def title(self) -> str:
        return "interval width ratio" if self.implied else "SE ratio"

    def view(self, arms: Sequence[Arm]) -> Sequence[Arm]:
        return [arms[0].reading(SE, WIDTH)] if self.implied else arms

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        return context.bootstrap.moments(arms)[0].studentized(1, -1, context.level)

    def point(self, arms: Sequence[Arm]) -> float:
        return se_ratio(arms[0])

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors_and_ses(arm, widen))


@dataclass(frozen=True)
class Efficiency(Statistic):
    """S5: root n times the "empirical" SD or the "reported" SE, over the efficiency bound."""

    id = "S5"
    resampled = True
    of: str = "empirical"

    def __post_init__(self) -> None:
        one_of("Efficiency.of", self.of, ("empirical", "reported"))

    @property
    def title(self) -> str:
        return f"{self.of} efficiency ratio"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        factor = math.sqrt(arms[0].n) / (arms[0].efficiency_bound or math.nan)
        a, b = (0, 1) if self.of == "empirical" else (1, 0)
        return context.bootstrap.moments(arms)[0].studentized(a, b, context.level, factor)

    def point(self, arms: Sequence[Arm]) -> float:
        return sd(arms[0]) if self.of == "empirical" else arms[0][SE].mean()

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors_and_ses(arm, widen))


@dataclass(frozen=True)
class ColumnMean(Statistic):
    """S10: the mean of an extra column. A `share` lies in [0, 1], which bounds a lost value."""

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

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        return Measure.point(arms[0][extra(self.column)].mean(), len(arms[0]))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        column = extra(self.column)
        ends = (0.0, 1.0) if self.share else fills.value_range(arms[0][column], widen)
        return [(f"all at {end:.4g}", (arms[0].completed({column: end}),)) for end in ends]


@dataclass(frozen=True)
class ColumnMaximum(Statistic):
    """The largest absolute value of an extra column. One lost value could be any size."""

    id = "max"
    column: str

    @property
    def title(self) -> str:
        return f"largest absolute {self.column}"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        return Measure.point(float(abs(arms[0][extra(self.column)]).max()), len(arms[0]))


@dataclass(frozen=True)
class Custom(Statistic):
    """A study's own statistic of one cell. It has no candidates, so any loss is red.

    `function` takes a dict of arrays (`error`, `std_error`, `covered`, `rejected` and the extra
    columns), and returns a number or (value, lower, upper).
    """

    id = "custom"
    name: str
    function: Callable[[Mapping[str, np.ndarray]], float | tuple] = field(repr=False)

    @property
    def title(self) -> str:
        return self.name

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        columns = arms[0].columns.items()
        found = self.function({name.removeprefix(extra("")): v.copy() for name, v in columns})
        value, lower, upper = map(float, np.broadcast_to(found, 3))
        return Measure(value, lower, upper, len(arms[0]))
