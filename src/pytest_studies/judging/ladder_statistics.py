"""Statistics of one estimator over increasing sample sizes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_studies.errors import one_of
from pytest_studies.judging import fills, intervals
from pytest_studies.judging.arms import ERROR, SE, Arm
from pytest_studies.judging.cell_statistics import robust_sd, sd
from pytest_studies.judging.fills import Candidate
from pytest_studies.judging.regions import Measure
from pytest_studies.judging.statistic import Context, Statistic

_SLOPES = {"empirical_sd": "the errors' SD", "reported_se": "the mean SE", "bias": "the bias"}


@dataclass(frozen=True)
class Slope(Statistic):
    """The least-squares slope on log n of log "empirical_sd", "reported_se" or "bias"."""

    id = "S6"
    columns = ("slope", "slope_ci_lower", "slope_ci_upper")
    shape = "ladder"
    tier = "point exact, interval enumerated"
    resampled = True
    least_sizes = 3
    of: str = "empirical_sd"

    def __post_init__(self) -> None:
        one_of("Slope.of", self.of, _SLOPES)

    @property
    def title(self) -> str:
        return f"log-log slope of {_SLOPES[self.of]}"

    @property
    def requires(self) -> str:
        return "standard errors" if self.of == "reported_se" else super().requires

    def rung(self, arm: Arm) -> float:
        """The quantity whose logarithm is regressed."""
        if self.of == "empirical_sd":
            return sd(arm)
        return arm[SE].mean() if self.of == "reported_se" else abs(arm[ERROR].mean())

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        moment = {"empirical_sd": "sd", "reported_se": "mean_se", "bias": "mean_error"}[self.of]
        rungs = [abs(getattr(each, moment)) for each in context.bootstrap.moments(arms)]
        slopes = _weights(arms) @ np.log(rungs)
        return context.percentile(slopes, sum(map(len, arms)))

    def point(self, arms: Sequence[Arm]) -> float:
        return float(_weights(arms) @ np.log([self.rung(arm) for arm in arms]))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        if self.of == "reported_se":
            return fills.crossed(arms, fills.standard_errors)
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen), self.rung, each=1)


def _weights(arms: Sequence[Arm]) -> np.ndarray:
    sizes = np.log([arm.n for arm in arms])
    sizes -= sizes.mean()
    return np.asarray(sizes / (sizes @ sizes))


@dataclass(frozen=True)
class _TwoSizes(Statistic):
    shape = "ladder"

    def view(self, arms: Sequence[Arm]) -> Sequence[Arm]:
        return [arms[0], arms[-1]]


def _bias_bound(arm: Arm) -> float:
    return float(abs(arm[ERROR].mean()) + 2 * sd(arm) / np.sqrt(len(arm)))


def _tamed(arm: Arm) -> Arm:
    """The arm with its diverged fits drawn in to ten SDs from the median."""
    centre, reach = np.median(arm[ERROR]), 10 * robust_sd(arm)
    return arm.changed({ERROR: np.clip(arm[ERROR], centre - reach, centre + reach)})


@dataclass(frozen=True, kw_only=True)
class BiasBound(_TwoSizes):
    """|bias| plus two of its SEs at the largest size; over the smallest's if `relative`.

    Its interval is Student's for |bias|, and holds the value. Diverged fits at the smallest size
    do not count in its favour.
    """

    id = "S14"
    relative: bool = False

    @property
    def title(self) -> str:
        return "bias bound at the largest size" + (", over the smallest's" if self.relative else "")

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        small, large = arms
        unit = min(_bias_bound(small), _bias_bound(_tamed(small))) if self.relative else 1.0
        size = intervals.of_size(intervals.student(large[ERROR], context.level, unit))
        value = float(_bias_bound(large) / unit)
        return Measure(value, size.lower, max(size.upper, value), sum(map(len, arms)))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen), _bias_bound)


def _standardized(arm: Arm) -> float:
    return arm[ERROR].mean() / sd(arm)


@dataclass(frozen=True)
class BiasGrowth(_TwoSizes):
    """The standardized bias at the largest size less that at the smallest."""

    id = "S15"
    tier = "point exact, interval enumerated"
    resampled = True

    @property
    def title(self) -> str:
        return "growth of the standardized bias"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        small, large = context.bootstrap.moments(arms)
        growth = large.mean_error / large.sd - small.mean_error / small.sd
        return context.percentile(growth, small.m + large.m)

    def point(self, arms: Sequence[Arm]) -> float:
        return _standardized(arms[1]) - _standardized(arms[0])

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen), _standardized)
