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


@dataclass(frozen=True)
class Measure:
    """A statistic, its Monte Carlo interval, and the number of replicates behind it."""

    value: float
    lower: float
    upper: float
    size: int

    @classmethod
    def point(cls, value: float, size: int) -> Measure:
        """A statistic without an interval, which is never undecided."""
        return cls(float(value), float(value), float(value), size)

    @property
    def finite(self) -> bool:
        return all(map(math.isfinite, (self.value, self.lower, self.upper)))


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
            return max((part.outcome(measure) for part in self.parts), key=_WORST_FIRST.index)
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
            if measure.lower <= limit <= measure.upper:
                distance = limit - measure.value
                if distance == 0:
                    return None
                reach = (measure.upper if distance > 0 else measure.lower) - measure.value
                budgets.append(math.ceil(measure.size * (reach / distance) ** 2))
        return max(budgets, default=None)

    @property
    def all_limits(self) -> tuple[float, ...]:
        return self.limits + tuple(limit for part in self.parts for limit in part.all_limits)

    def _clearance(self, measure: Measure) -> tuple[float, float]:
        """How far inside the region the interval's worst and best points reach."""
        low, high, a, b = measure.lower, measure.upper, self.limits[0], self.limits[-1]
        if self.kind == "within":
            return min(low - a, b - high), min(high - a, b - low)
        if self.kind == "outside":
            return max(a - high, low - b), max(a - low, high - b)
        if self.kind in ("at_least", "above"):
            return low - a, high - a
        return a - high, a - low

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


def any_of(first: Region, *others: Region) -> Region:
    """The best outcome of several regions."""
    return Region("any_of", parts=(first, *others))
