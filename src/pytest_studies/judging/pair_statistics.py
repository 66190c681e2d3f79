"""Statistics of two arms on their shared replicates: subject and reference, or cell and control."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_studies.judging import fills, intervals, spreads
from pytest_studies.judging.arms import COVERED, DEVIATION, ERROR, Arm, shared
from pytest_studies.judging.bootstrap import Moments
from pytest_studies.judging.cell_statistics import SERatio, robust_sd, sd, se_ratio
from pytest_studies.judging.fills import Candidate
from pytest_studies.judging.regions import Measure
from pytest_studies.judging.statistic import Context, Statistic


@dataclass(frozen=True)
class PairStatistic(Statistic):
    """Reads two arms on the replicates that both were asked for."""

    shape = "pair"

    def view(self, arms: Sequence[Arm]) -> Sequence[Arm]:
        ids = np.intersect1d(arms[0].all_ids, arms[1].all_ids, assume_unique=True)
        return [arm.on(ids) for arm in arms]


def _moments(arms: Sequence[Arm], context: Context) -> list[Moments]:
    return context.bootstrap.moments(shared(arms), arms[0].stream)


def pooled_sd(first: Arm, second: Arm) -> float:
    return float(np.hypot(robust_sd(first, DEVIATION), robust_sd(second, DEVIATION)) / np.sqrt(2))


@dataclass(frozen=True)
class Similarity(PairStatistic):
    """The mean paired difference of the estimates in pooled SDs, with its Student interval."""

    id = "similarity"

    @property
    def title(self) -> str:
        return "standardized difference"

    @property
    def ranged_column(self) -> str:
        return DEVIATION

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = shared(arms)
        difference = first[DEVIATION] - second[DEVIATION]
        return intervals.student(difference, context.level, pooled_sd(first, second))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen, DEVIATION))


@dataclass(frozen=True)
class PairedRMSE(PairStatistic):
    """The ratio of root mean squared errors, with one-sided percentile bounds."""

    id = "rmse"
    resampled = True

    @property
    def title(self) -> str:
        return "RMSE ratio"

    @property
    def ranged_column(self) -> str:
        return DEVIATION

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = _moments(arms, context)
        return context.percentile(
            first.rms_deviation / second.rms_deviation, first.m, one_sided=True
        )

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        farthest = max(fills.value_range(arms[0][DEVIATION], widen), key=abs)
        completed = arms[0].completed({DEVIATION: farthest}), arms[1].completed({DEVIATION: 0.0})
        return [("the farthest survivor | the truth", completed)]


@dataclass(frozen=True, kw_only=True)
class CoverageGain(PairStatistic):
    """The first arm's coverage less the second's, with Tango's interval."""

    id = "S7"
    columns = (None, "coverage_gain_ci_lower", "coverage_gain_ci_upper")
    tier = "exact"
    one_sided: bool = False

    @property
    def title(self) -> str:
        return "coverage difference"

    @property
    def label(self) -> str:
        return "support"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = shared(arms)
        level = context.level if self.one_sided else (1 + context.level) / 2
        return intervals.tango(first[COVERED], second[COVERED], level)

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(
            arms, lambda _: [("none covered", {COVERED: 0.0}), ("all covered", {COVERED: 1.0})]
        )


@dataclass(frozen=True, kw_only=True)
class CoverageCloseness(PairStatistic):
    """How much nearer the first arm's coverage is to nominal, with one-sided bounds.

    It is a function of the two coverages' difference and of their sum, each of which has Tango's
    bounds. It is monotone in each, so its own bounds are at the corners of that box.
    """

    id = "closeness"
    tier = "point exact, interval enumerated"
    nominal: float
    shortfall_only: bool

    @property
    def title(self) -> str:
        return (
            "gain in coverage up to nominal"
            if self.shortfall_only
            else "gain in closeness to nominal coverage"
        )

    @property
    def label(self) -> str:
        return "support"

    def _gain(self, difference: float, total: float) -> float:
        first, second = (self.nominal - (total + sign * difference) / 2 for sign in (1, -1))
        return max(second, 0) - max(first, 0) if self.shortfall_only else abs(second) - abs(first)

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = (arm[COVERED] for arm in shared(arms))
        gap, rest = (intervals.tango(first, other, context.level) for other in (second, 1 - second))
        corners = [
            self._gain(difference, 1 + total)
            for difference in (gap.lower, gap.upper)
            for total in (rest.lower, rest.upper)
        ]
        return Measure(self._gain(gap.value, 1 + rest.value), min(corners), max(corners), gap.size)

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        def counts(arm: Arm) -> list[fills.Named]:
            nearest = round(self.nominal * arm.requested - arm[COVERED].sum())
            wanted = {0, len(arm.lost), min(max(nearest, 0), len(arm.lost))}
            return list(fills.indicators(arm, COVERED, sorted(wanted)))

        return fills.crossed(arms, counts)


def _miscalibration(arm: Arm) -> float:
    return abs(se_ratio(arm) - 1)


@dataclass(frozen=True)
class CalibrationExcess(PairStatistic):
    """How much farther from 1 the first arm's SE ratio is, with one-sided percentile bounds."""

    id = "calibration"
    resampled = True

    @property
    def title(self) -> str:
        return "excess SE miscalibration"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = _moments(arms, context)
        excess = abs(first.mean_se / first.sd - 1) - abs(second.mean_se / second.sd - 1)
        return context.percentile(excess, first.m, one_sided=True)

    def point(self, arms: Sequence[Arm]) -> float:
        return _miscalibration(arms[0]) - _miscalibration(arms[1])

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors_and_ses(arm, widen), _miscalibration)


@dataclass(frozen=True)
class SERatioDeficit(PairStatistic):
    """The control's SE ratio less the positive arm's, with its percentile interval."""

    id = "S8"
    columns = (None, "se_ratio_deficit_lower", "se_ratio_deficit_upper")
    resampled = True

    @property
    def title(self) -> str:
        return "SE ratio deficit"

    @property
    def requires(self) -> str:
        return SERatio().requires

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = _moments(arms, context)
        deficit = second.mean_se / second.sd - first.mean_se / first.sd
        return context.percentile(deficit, first.m)

    def point(self, arms: Sequence[Arm]) -> float:
        return se_ratio(arms[1]) - se_ratio(arms[0])

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors_and_ses(arm, widen), se_ratio)


@dataclass(frozen=True)
class SpreadRatio(PairStatistic):
    """The positive arm's SD over the control's, with one-sided percentile bounds."""

    id = "S9"
    tier = "point exact, interval enumerated"
    resampled = True

    @property
    def title(self) -> str:
        return "spread ratio"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = _moments(arms, context)
        return context.percentile(first.sd / second.sd, first.m, one_sided=True)

    def point(self, arms: Sequence[Arm]) -> float:
        return sd(arms[0]) / sd(arms[1])

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen), sd)


@dataclass(frozen=True)
class Displacement(PairStatistic):
    """The distance between the arms' mean errors, in SDs of the positive arm.

    Its interval is Student's, of the paired differences.
    """

    id = "S12"
    columns = ("targeting_displacement", None, None)

    @property
    def title(self) -> str:
        return "displacement"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = shared(arms)
        difference = second[ERROR] - first[ERROR]
        return intervals.of_size(intervals.student(difference, context.level, robust_sd(first)))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen))


def _rmse(arm: Arm) -> float:
    return spreads.root_mean_square(arm[ERROR])


@dataclass(frozen=True)
class RMSERatio(PairStatistic):
    """The positive arm's root mean squared error over the control's; percentile interval."""

    id = "S13"
    columns = ("rmse_ratio", None, None)
    tier = "point exact, interval enumerated"
    resampled = True

    @property
    def title(self) -> str:
        return "RMSE ratio"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        first, second = _moments(arms, context)
        return context.percentile(first.rms_error / second.rms_error, first.m)

    def point(self, arms: Sequence[Arm]) -> float:
        return _rmse(arms[0]) / _rmse(arms[1])

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return fills.crossed(arms, lambda arm: fills.errors(arm, widen), _rmse)
