"""Regions, and the three outcomes of comparing an interval with one."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_studies.errors import finite_number, wrong

PASS, UNDECIDED, FAIL = "pass", "undecided", "fail"
_WORST_FIRST = (FAIL, UNDECIDED, PASS)


def worst(outcomes: Iterable[str]) -> str:
    """The outcome of a conjunction."""
    return min(outcomes, key=_WORST_FIRST.index, default=PASS)


def best(outcomes: Iterable[str]) -> str:
    """The outcome of alternatives."""
    return max(outcomes, key=_WORST_FIRST.index)


@dataclass(frozen=True)
class Measure:
    """A statistic, its Monte Carlo interval, and the number of replicates behind it."""

    value: float
    lower: float
    upper: float
    size: int
    #: What a region's lower limits read, where that is another statistic.
    from_below: Measure | None = None
    #: What a tolerance reads, where this measure is only a bound on it.
    estimate: Measure | None = None

    @classmethod
    def point(cls, value: float, size: int) -> Measure:
        """A statistic without an interval, which is never undecided."""
        return cls(float(value), float(value), float(value), size)

    @property
    def finite(self) -> bool:
        own = all(map(math.isfinite, (self.value, self.lower, self.upper)))
        return own and (self.from_below is None or self.from_below.finite)

    def without_interval(self) -> Measure:
        below = self.from_below and self.from_below.without_interval()
        return Measure(self.value, self.value, self.value, self.size, below)


@dataclass(frozen=True)
class Region:
    """Where an interval must lie. Make one with `within`, `at_least` and their kin."""

    kind: str
    limits: tuple[float, ...] = ()
    parts: tuple[Region, ...] = ()

    def outcome(self, measure: Measure) -> str:
        """Pass if the interval lies in the region, fail if they are disjoint, else undecided."""
        if not measure.finite:
            return FAIL
        if self.parts:
            return best(part.outcome(measure) for part in self.parts)
        least, most = self._clearance(measure)
        if self.kind in ("within", "at_least", "at_most"):
            return PASS if least >= 0 else FAIL if most < 0 else UNDECIDED
        return PASS if least > 0 else FAIL if most <= 0 else UNDECIDED

    def slack(self, measure: Measure) -> float:
        """The signed distance by which the interval clears its binding limit."""
        if not measure.finite:
            return -math.inf
        if self.parts:
            return max(part.slack(measure) for part in self.parts)
        return self._clearance(measure)[0]

    def replicates_needed(self, measure: Measure) -> int | None:
        """The budget that settles an undecided clause if the point stays put: ceil(m (h/D)^2).

        D is the distance from the point to a straddled limit, and h that to the end across it.
        """
        if self.outcome(measure) != UNDECIDED:
            return None
        budgets = []
        for limit in self.all_limits:
            read = (measure.from_below or measure) if limit == self.ends[0] else measure
            if read.lower <= limit <= read.upper:
                distance = limit - read.value
                if distance == 0:
                    return None
                reach = (read.upper if distance > 0 else read.lower) - read.value
                budgets.append(measure.size * (reach / distance) ** 2)
        return math.ceil(max(budgets)) if budgets and max(budgets) < 1e12 else None

    @property
    def all_limits(self) -> tuple[float, ...]:
        return self.limits + tuple(limit for part in self.parts for limit in part.all_limits)

    @property
    def ends(self) -> tuple[float, float]:
        """The ends of a region that is one stretch of the line; NaN for any other."""
        if self.kind in ("outside", "any_of"):
            return math.nan, math.nan
        return (
            -math.inf if self.kind in ("at_most", "below") else self.limits[0],
            math.inf if self.kind in ("at_least", "above") else self.limits[-1],
        )

    def _clearance(self, measure: Measure) -> tuple[float, float]:
        """How far inside the region the interval's worst and best points reach."""
        low, high, below = measure.lower, measure.upper, measure.from_below or measure
        a, b = self.limits if self.kind == "outside" else self.ends
        if self.kind == "outside":
            return max(a - high, low - b), max(a - low, high - b)
        return min(below.lower - a, b - high), min(below.upper - a, b - low)

    def __str__(self) -> str:
        if self.parts:
            return " or ".join(map(str, self.parts))
        words = self.kind.replace("_", " ")
        limits = ", ".join(f"{limit:.6g}" for limit in self.limits)
        return f"{words} [{limits}]" if len(self.limits) == 2 else f"{words} {limits}"


def _region(kind: str, *given: float) -> Region:
    limits = tuple(finite_number(f"the limit of {kind}()", limit) for limit in given)
    if limits[0] > limits[-1]:
        raise wrong(f"the limits of {kind}()", limits, "in increasing order")
    return Region(kind, limits)


def within(lower: float, upper: float) -> Region:
    """The closed band [lower, upper]."""
    return _region("within", lower, upper)


def outside(lower: float, upper: float) -> Region:
    """Everything but the closed band [lower, upper]."""
    return _region("outside", lower, upper)


def at_least(limit: float) -> Region:
    """The limit and everything above it."""
    return _region("at_least", limit)


def at_most(limit: float) -> Region:
    """The limit and everything below it."""
    return _region("at_most", limit)


def above(limit: float) -> Region:
    """Everything strictly above the limit."""
    return _region("above", limit)


def below(limit: float) -> Region:
    """Everything strictly below the limit."""
    return _region("below", limit)


def between(lower: float, upper: float) -> Region | None:
    """The closed region with these ends, of which either may be infinite. None if both are."""
    if math.isinf(lower):
        return None if math.isinf(upper) else at_most(upper)
    return at_least(lower) if math.isinf(upper) else within(lower, upper)


def any_of(first: Region, *others: Region) -> Region:
    """The best outcome of several regions."""
    return Region("any_of", parts=(first, *others))


@dataclass(frozen=True)
class Bands:
    """A margin, in which the whole interval must lie, and a tolerance, in which the point must."""

    margin: Region
    tolerance: Region | None = None

    def outcome(self, measure: Measure) -> str:
        """Pass if both hold, fail if the interval is wholly outside either, else undecided."""
        proved = self.margin.outcome(measure)
        if self.tolerance is None or self.tolerates(measure):
            return proved
        return worst([proved, UNDECIDED, self.tolerance.outcome(measure.estimate or measure)])

    def tolerates(self, measure: Measure) -> bool:
        point = (measure.estimate or measure).without_interval()
        return self.tolerance is None or self.tolerance.outcome(point) == PASS

    def binding_side(self, measure: Measure) -> Measure:
        """The measure that lower limits read, if it is nearer to its limit than the other is."""
        below = measure.from_below
        if below is None or not measure.finite:
            return measure
        floor, ceiling = self.margin.ends
        low, high = self.tolerance.ends if self.tolerance else self.margin.ends
        room_below = min(below.lower - floor, below.value - low)
        return below if room_below < min(ceiling - measure.upper, high - measure.value) else measure

    def slack(self, measure: Measure) -> float:
        """The lesser of the interval's slack in the margin and the point's in the tolerance."""
        if self.tolerance is None:
            return self.margin.slack(measure)
        point = (measure.estimate or measure).without_interval()
        return min(self.margin.slack(measure), self.tolerance.slack(point))

    def replicates_needed(self, measure: Measure) -> int | None:
        """The budget that settles it if the point stays put: as a fail, outside the tolerance."""
        if self.tolerance is None or self.tolerates(measure):
            return self.margin.replicates_needed(measure)
        return self.tolerance.replicates_needed(measure.estimate or measure)
