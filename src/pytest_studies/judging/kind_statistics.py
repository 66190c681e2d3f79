"""The statistics and the clauses that several kinds of answer share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pytest_studies.judging import ratios
from pytest_studies.judging.arms import Arm, extra
from pytest_studies.judging.cell_statistics import ColumnMean, RejectionRate
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.fills import Candidate
from pytest_studies.judging.kinds import Promise
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import Measure, at_least, at_most, within
from pytest_studies.judging.statistic import PROOF, Context, Statistic

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Of the Kolmogorov distance. Its tolerance is half of it.
UNIFORMITY = 0.10
TOO_WIDE = "The intervals are too wide. If that is meant, declare conservative=True."


@dataclass(frozen=True)
class Mean(ColumnMean):
    """The mean of a column, under a name of its own."""

    words: str
    meanings: tuple[str, str] = ("", "")
    #: Of a share, what an exact method gives. It is planned as a rate, which varies the most.
    nominal: float | None = None

    @property
    def title(self) -> str:
        return self.words

    def meaning(self, *, too_high: bool) -> str:
        return self.meanings[too_high]


@dataclass(frozen=True)
class OpenMean(Mean):
    """A mean of values with no known bounds, which a few large ones may carry."""

    tier = "point exact, interval enumerated"
    least_replicates = PROOF

    def of_any_values(self, values: np.ndarray, level: float) -> Measure:
        return ratios.skewed_mean(values, level)


@dataclass(frozen=True)
class Uniformity(Statistic):
    """The Kolmogorov distance of an extra column from the uniform law on [0, 1].

    Its interval is the band of Dvoretzky, Kiefer and Wolfowitz, which holds for any law.
    """

    id = "uniformity"
    tier = "exact"
    column: str

    @property
    def title(self) -> str:
        return f"Kolmogorov distance of {self.column} from uniform"

    @property
    def label(self) -> str:
        return "support"

    @property
    def requires(self) -> str:
        return f"the extra column {self.column!r}"

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        values = arms[0][extra(self.column)]
        found, reach = distance(values), band(len(values), context.level)
        return Measure(found, max(found - reach, 0), found + reach, len(values))

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        column = extra(self.column)
        return [(f"all at {end}", (arms[0].completed({column: end}),)) for end in (0, 1)]


def distance(values: np.ndarray) -> float:
    above = np.arange(1, len(values) + 1) / len(values) - np.sort(values).clip(0, 1)
    return float(np.maximum(above.max(), 1 / len(values) - above.min()))


def band(m: int, level: float) -> float:
    return math.sqrt(math.log(2 / (1 - level)) / (2 * m))


def plot_ecdf(values: np.ndarray, level: float, axes: Axes) -> None:
    """The share of values up to each point, less a uniform law's, and the band for that."""
    points = np.linspace(0, 1, 501)
    shares, reach = (
        np.searchsorted(np.sort(values), points, "right") / len(values),
        band(len(values), level),
    )
    axes.axhspan(-reach, reach, color="0.9")
    axes.axhline(0, color="black", linewidth=0.7)
    axes.plot(points, shares - points, linewidth=1)
    axes.set(xlim=(0, 1), ylabel="ECDF less uniform")


def uniformity(column: str, margin: float = UNIFORMITY) -> Clause:
    return Clause("uniformity", Uniformity(column), at_most(margin), tolerance=at_most(margin / 2))


def size(margins: Margins) -> Clause:
    return Clause(
        "size",
        RejectionRate(),
        at_most(margins.alpha + margins.type_i_margin),
        tolerance=within(*margins.size_tolerance),
        ideal=margins.alpha,
    )


def coverage(column: str, claim: Promise, too_low: str) -> Iterable[Clause]:
    """The mean of a share is held to the limits of a coverage."""
    margins = claim.margins
    statistic = Mean(column, "coverage", (too_low, TOO_WIDE), 1 - margins.alpha, share=True)
    low, high = margins.coverage_tolerance
    tolerance = at_least(low) if claim.conservative else within(low, high)
    yield Clause("coverage", statistic, at_least(margins.coverage_floor), tolerance=tolerance)
    if claim.calibrated:
        yield Clause("coverage_calibration", statistic, within(*margins.calibration_coverage))
