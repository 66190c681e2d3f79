"""What is known before the last look, and so lets a run stop.

A run stops on less than it would publish. Whatever is known here, the ordinary judgement of the
same rows finds too, so that judgement need not know that it was made early.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import TypeVar

from pytest_studies.judging import intervals
from pytest_studies.judging.clauses import Finding, allowance, gated
from pytest_studies.judging.looks import Looks
from pytest_studies.judging.losses import Loss
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import FAIL, PASS, UNDECIDED, Measure, worst
from pytest_studies.judging.statistic import Context

K = TypeVar("K")


def _one_error_wide(measure: Measure, level: float) -> Measure:
    """It with an interval of one Monte Carlo error on each side."""
    z, value = NormalDist().inv_cdf((1 + level) / 2), measure.value
    return Measure(
        value,
        value - (value - measure.lower) / z,
        value + (measure.upper - value) / z,
        measure.size,
        measure.from_below and _one_error_wide(measure.from_below, level),
    )


def of_finding(finding: Finding, level: float) -> str:
    """A pass must clear its tolerance by a Monte Carlo error, and a fail must be more than luck."""
    statistic, measure, tolerance = finding.statistic, finding.measure, finding.bands.tolerance
    outcome, read = gated(finding.outcome, finding.gate), measure.estimate or measure
    # What cannot be computed yet, such as the SD of an event that has not happened, may be later.
    if not statistic.can_stop or (not measure.finite and not statistic.least_replicates):
        return UNDECIDED
    if outcome == FAIL and measure.estimate and tolerance:
        return FAIL if tolerance.outcome(read) == FAIL else UNDECIDED
    if outcome == PASS:
        is_clear = not tolerance or tolerance.outcome(_one_error_wide(read, level)) == PASS
        return PASS if is_clear and measure.size >= statistic.least_replicates else UNDECIDED
    return outcome


def of_loss(loss: Loss, most: int, level: float) -> str:
    """The bound on the share that is lost is read as a tolerance is. `most` may be requested."""
    if not loss.charged:
        return PASS
    share = intervals.exact_rate(loss.charged, loss.requested, level)
    if loss.exceeded:
        is_certain = loss.charged > allowance(loss.bound, most)
        return FAIL if is_certain or share.lower > loss.bound else UNDECIDED
    return PASS if _one_error_wide(share, level).upper <= loss.bound else UNDECIDED


def outcome(findings: Iterable[Finding], loss: Loss | None, looks: Looks, level: float) -> str:
    """Of a verdict. One clause that fails settles it, whatever the others show."""
    own = [of_finding(each, level) for each in findings]
    return worst([*own, of_loss(loss, looks.most, level) if loss else PASS])


@dataclasses.dataclass(frozen=True)
class Knowledge:
    """Whether some verdicts are known, and whether resamples had a say in that."""

    is_known: bool
    resampled: bool = False

    @classmethod
    def of(cls, outcomes: Iterable[str], findings: Iterable[Finding]) -> Knowledge:
        return cls(UNDECIDED not in outcomes, any(each.statistic.resampled for each in findings))


def known(
    read: Callable[[Sequence[K], Context], Mapping[K, Knowledge]],
    groups: Sequence[K],
    margins: Margins,
    seed: int,
    level: float,
) -> set[K]:
    """The groups whose verdicts are known. A full bootstrap is spent only on those that seem so."""
    rough = read(groups, Context(margins, seed, level, rough=True, published=False))
    close = [each for each in groups if rough[each].is_known and rough[each].resampled]
    full = read(close, Context(margins, seed, level, published=False)) if close else {}
    return {each for each in groups if full.get(each, rough[each]).is_known}
