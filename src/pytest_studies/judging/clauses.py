"""Clauses, what they find, and whether a finding survives the replicates that were lost."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from pytest_studies.errors import one_of, wrong
from pytest_studies.judging import fills
from pytest_studies.judging.arms import Arm
from pytest_studies.judging.margins import moved_tolerance
from pytest_studies.judging.regions import (
    FAIL,
    PASS,
    UNDECIDED,
    Bands,
    Measure,
    Region,
    between,
    worst,
)
from pytest_studies.judging.statistic import Context, Statistic

BOUND_EXCEEDED = "bound exceeded"
NOT_ACCOUNTABLE = "failures not accountable"
WORST_CASE_FAILS = "worst case fails"
WITHIN_BOUND = "within bound"
_GATE_OUTCOMES = {
    BOUND_EXCEEDED: FAIL,
    NOT_ACCOUNTABLE: FAIL,
    WORST_CASE_FAILS: UNDECIDED,
    WITHIN_BOUND: PASS,
    "": PASS,
}


@dataclass(frozen=True)
class Clause:
    """A statistic that must lie in a region, on the cells that the selector picks.

    The statistic's whole interval must lie in the `region`, and its value in the `tolerance`, if
    there is one. Given the `ideal` value, the tolerance follows when a study moves the region.

    The selector is a `role`, narrowed by `kind` and `except_kind` (glob patterns for the part of
    a cell's name after `__`), and by `given_bound` to cells with an efficiency bound. `given_se`
    is True to pass over cells that give intervals alone, and False to read only those. A pair
    statistic reads both roles. Where this clause applies, the one that it `replaces` does not.
    A `region` of None is for the study to declare; of clauses with an `option`, it need declare
    only those of one option.
    """

    name: str
    statistic: Statistic
    region: Region | None
    _: KW_ONLY
    tolerance: Region | None = None
    ideal: float | None = None
    role: str = "positive"
    kind: str = "*"
    except_kind: str | None = None
    given_bound: bool = False
    given_se: bool | None = None
    replaces: str | None = None
    option: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise wrong("Clause.name", self.name, "text")
        if not isinstance(self.statistic, Statistic):
            raise wrong(f"the statistic of clause {self.name!r}", self.statistic, "like Bias()")
        for field, band in (("region", self.region), ("tolerance", self.tolerance)):
            if band is not None and not isinstance(band, Region):
                raise wrong(f"the {field} of clause {self.name!r}", band, "like within(-1, 1)")
        one_of(f"the role of clause {self.name!r}", self.role, ("positive", "control"))

    @property
    def bands(self) -> Bands:
        assert self.region is not None
        return Bands(self.region, self.tolerance)

    def moved_to(self, region: Region | None) -> Clause:
        """This clause with another region, which takes the tolerance along."""
        moved, ideal = replace(self, region=region), self.ideal
        if self.region is None or self.tolerance is None or ideal is None:
            return moved
        if region is None or not region.ends[0] <= ideal <= region.ends[1]:
            return replace(moved, tolerance=None)
        ends = zip(self.region.ends, self.tolerance.ends, region.ends, strict=True)
        return replace(moved, tolerance=between(*(_moved_end(ideal, *end) for end in ends)))

    def for_conservative(self, *, keep_region: bool = False) -> Clause | None:
        """This clause without its limits on the safe side, or None if it has no others.

        A clause with no `ideal` has no safe side.
        """
        if self.region is None or self.ideal is None:
            return self

        def unsafe(band: Region) -> Region | None:
            if self.statistic.safe_when_low:
                return between(-math.inf, band.ends[1])
            return between(band.ends[0], math.inf)

        region = self.region if keep_region else unsafe(self.region)
        tolerance = self.tolerance and unsafe(self.tolerance)
        return replace(self, region=region, tolerance=tolerance) if region else None


def _moved_end(ideal: float, margin: float, tolerance: float, moved_to: float) -> float:
    if math.isfinite(margin) or margin == moved_to:
        return moved_tolerance(ideal, margin, tolerance, moved_to)
    return (ideal + moved_to) / 2


@dataclass(frozen=True)
class Account:
    """How a finding fares under the least favourable candidate for its lost replicates."""

    gate: str
    worst_slack: float = math.nan
    worst_candidate: str = ""
    tipping_point: float = math.nan
    assumed_range: tuple[float, float] = (math.nan, math.nan)
    #: Whether the candidates reach the worst completion, or only list some.
    tier: str | None = None


@dataclass(frozen=True)
class Reading:
    """One measure by name, and the bands that apply to it."""

    title: str
    measure: Measure
    margin: Region | None
    tolerance: Region | None


@dataclass(frozen=True)
class Finding:
    """A clause's measure on the surviving replicates."""

    name: str
    statistic: Statistic
    bands: Bands
    measure: Measure
    account: Account | None = None

    @property
    def outcome(self) -> str:
        return self.bands.outcome(self.measure)

    @property
    def slack(self) -> float:
        return self.bands.slack(self.measure)

    @property
    def reading(self) -> Reading:
        """What to show of it: the measure that is nearest to deciding against it."""
        measure, margin, tolerance = self.measure, self.bands.margin, self.bands.tolerance
        if measure.estimate and tolerance:
            if margin.outcome(measure) == PASS:
                return Reading(self.statistic.other_title, measure.estimate, None, tolerance)
            return Reading(self.statistic.title, measure, margin, None)
        side = self.bands.binding_side(measure)
        title = self.statistic.title if side is measure else self.statistic.other_title
        return Reading(title, side, margin, tolerance)

    @property
    def gate(self) -> str:
        return self.account.gate if self.account else ""

    @property
    def holds(self) -> bool:
        """Whether it passes on the survivors and under every candidate."""
        return gated(self.outcome, self.gate) == PASS


def gated(outcome: str, gate: str) -> str:
    """An outcome after accounting, which can only make it worse."""
    return worst([outcome, _GATE_OUTCOMES[gate]])


def worst_gate(gates: Iterable[str]) -> str:
    return min(gates, key=list(_GATE_OUTCOMES).index, default="")


def allowance(bound: float, requested: int) -> int:
    """How many replicates a cell may lose."""
    return math.floor(bound * requested + 1e-9)


def replicates_needed(findings: Iterable[Finding]) -> int | None:
    """The budget that would settle every undecided finding, if there is one."""
    budgets = [f.bands.replicates_needed(f.measure) for f in findings if f.outcome == UNDECIDED]
    return max(filter(None, budgets)) if budgets and all(budgets) else None


def evaluate(
    clause: Clause, arms: Sequence[Arm], context: Context, *, accounting: bool = True
) -> Finding:
    """Measure a clause on the survivors, and account for whatever the arms lost."""
    statistic, bands = clause.statistic, clause.bands
    arms = statistic.view(arms)
    with np.errstate(all="ignore"):
        measure = statistic.measure(arms, context)
        account = None
        if accounting and any(len(arm.lost) for arm in arms):
            account = _account(statistic, bands, measure, arms, context)
    return Finding(clause.name, statistic, bands, measure, account)


def candidate_measures(
    statistic: Statistic, arms: Sequence[Arm], context: Context, widen: float = 0.0
) -> list[tuple[str, Measure]] | None:
    """The statistic on each completion of the arms, by the function that gives the verdict."""
    candidates = statistic.candidates(arms, widen)
    if candidates is None:
        return None
    if statistic.resampled:
        candidates = fills.extremes(list(candidates), lambda each: statistic.point(each[1]))
    return [(name, statistic.measure(completed, context)) for name, completed in candidates]


def _account(
    statistic: Statistic, bands: Bands, measure: Measure, arms: Sequence[Arm], context: Context
) -> Account:
    measures = candidate_measures(statistic, arms, context)
    if measures is None:
        return Account(NOT_ACCOUNTABLE)

    def all_pass(found: list[tuple[str, Measure]] | None) -> bool:
        return all(bands.outcome(each) == PASS for _, each in found or ())

    passes, survives = bands.outcome(measure) == PASS, all_pass(measures)
    gate = WORST_CASE_FAILS if passes and not survives else WITHIN_BOUND
    name, least = min(measures, key=lambda each: bands.slack(each[1]))
    tier = statistic.tier_on(arms)
    if statistic.label != "range":
        return Account(gate, bands.slack(least), name, tier=tier)
    tipping = 0.0 if context.tips else math.nan
    if passes and survives and context.tips:
        tipping = _tipping_point(
            lambda widen: all_pass(candidate_measures(statistic, arms, context, widen))
        )
    values = np.concatenate([arm[statistic.ranged_column] for arm in arms if len(arm.lost)])
    return Account(gate, bands.slack(least), name, tipping, fills.value_range(values), tier)


def _tipping_point(passes: Callable[[float], bool]) -> float:
    """The least widening of the range, in SDs and to 1%, at which a clause stops passing."""
    low, high = 0.0, 0.25
    while passes(high):
        if high >= 1024:
            return math.inf
        low, high = high, 2 * high
    while high - low > 0.01 * high and high > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if passes(middle) else (low, middle)
    return high
