"""Whether a matching implementation gives the subject's answer on each sample."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_studies.judging import scales, spreads
from pytest_studies.judging.arms import Arm
from pytest_studies.judging.cell_statistics import Rate
from pytest_studies.judging.clauses import Clause, Finding, evaluate
from pytest_studies.judging.fills import Candidate
from pytest_studies.judging.kinds import Aspect, over
from pytest_studies.judging.regions import PASS, Measure, at_least, at_most
from pytest_studies.judging.sample import CellRows
from pytest_studies.judging.statistic import PROOF, Context, Statistic
from pytest_studies.judging.terms import SCALES

NAME = "agreement"
#: How far apart a sample's answers may be: in SEs, on the log scale, and in widths.
ESTIMATES, STD_ERRORS, ENDS = 0.25, 0.1, 0.1
SHARE_MARGIN, SHARE_TOLERANCE = 0.90, 0.95
#: In SEs. Two whose median gap is within the first are twins, and no gap may exceed the second.
TWINS, TWIN_GAP = 1e-6, 0.01
#: In SDs of the estimates. A smaller gap is rounding, as where one side's 0 is the other's 1e-17.
_ROUNDING = 1e-9
_AGREES, _GAP = "agrees", "gap"
COLUMNS = (
    *("agreement", "agreement_ci_lower", "agreement_ci_upper", "twins"),
    *("largest_gap", "largest_gap_margin", "worst_replicate"),
)


@dataclass(frozen=True)
class AgreeingShare(Rate):
    """The share of samples that agree. In the worst case no lost sample does."""

    id = "agreement"
    indicator = _AGREES

    @property
    def title(self) -> str:
        return "share of samples that agree"

    def candidates(self, arms: Sequence[Arm], widen: float) -> Iterable[Candidate]:
        return [("no lost sample agrees", (arms[0].completed({_AGREES: 0.0}),))]


@dataclass(frozen=True)
class LargestGap(Statistic):
    id = "gap"
    least_replicates = PROOF
    in_ses: bool = True

    @property
    def title(self) -> str:
        return "largest gap" + " in SEs" * self.in_ses

    def measure(self, arms: Sequence[Arm], context: Context) -> Measure:
        return Measure.point(arms[0][_GAP].max(), len(arms[0]))


SHARE = Clause(NAME, AgreeingShare(), at_least(SHARE_MARGIN), tolerance=at_least(SHARE_TOLERANCE))


@dataclass(frozen=True)
class Agreement:
    findings: tuple[Finding, ...]
    worst_replicate: int
    #: The worst sample's answers, in words.
    description: str
    #: Whether it does not pass, and some sample that both kept is to blame.
    some_differ: bool
    #: Whether every sample was kept, and is held to the largest gap in all its aspects.
    is_strict: bool
    row: dict[str, object]


def _parts(
    subject: CellRows, reference: CellRows, ids: np.ndarray, se_comparable: bool
) -> list[Aspect]:
    """Everything is on the subject's inference scale, and in the smaller of the sides' units."""
    sides = [(side, np.isin(side.arm.ids, ids)) for side in (subject, reference)]
    codes = np.full(len(ids), SCALES.index(subject.scale))

    def both(column: str) -> np.ndarray:
        return np.array([side[column][at] for side, at in sides])

    estimates, ses = scales.forward(both("estimate"), codes), both("std_error")
    errors = estimates - np.nan_to_num(scales.forward(both("truth"), codes))
    sd = np.fmin.reduce([spreads.robust_sd(each) for each in errors])
    se = np.fmin.reduce(ses) if se_comparable else ses[0]
    unit = np.where(se > _ROUNDING * sd, se, sd)

    def apart(pair: np.ndarray) -> np.ndarray:
        gap = np.where(pair[0] == pair[1], 0, np.nan_to_num(abs(pair[0] - pair[1]), nan=np.inf))
        return np.where(gap <= _ROUNDING * sd, 0, gap)

    gap = over(apart(estimates), unit)
    parts = [Aspect("estimate", ("estimate",), gap, gap / ESTIMATES)]
    if se_comparable:
        logs = np.where(apart(ses) == 0, 0, abs(np.log(ses[0] / ses[1])))
        parts.append(Aspect("std_error", ("std_error",), over(apart(ses), unit), logs / STD_ERRORS))
    ends = np.array([both("ci_lower"), both("ci_upper")])
    if not np.isnan(ends).all(axis=(0, 2)).any():
        on_scale = scales.forward(ends, codes)
        # An end outside the scale's domain, such as a negative limit of a ratio, is compared as it
        # is, in the unit that the SE has on the reported scale.
        inside = np.isfinite(on_scale).all(axis=(0, 1))
        lower, upper = np.where(inside, on_scale, ends * scales.slope(both("estimate")[0], codes))
        gap, width = np.maximum(apart(lower), apart(upper)), (upper - lower).min(axis=0)
        shown = ("ci_lower", "ci_upper")
        parts.append(Aspect("interval", shown, over(gap, unit), over(gap, width) / ENDS))
    return parts


def compare(
    subject: CellRows,
    reference: CellRows,
    context: Context,
    *,
    se_comparable: bool,
    tolerance: float | None,
    accounting: bool,
) -> Agreement:
    """The share of samples that agree, and the twins' largest gap; or that within `tolerance`.

    A lost sample counts against the share. The largest gap reads the samples that both kept.
    """
    ids = np.intersect1d(subject.arm.ids, reference.arm.ids, assume_unique=True)
    if subject.kind:
        parts = subject.kind.aspects(subject.on(ids), reference.on(ids))
    else:
        parts = _parts(subject, reference, ids, se_comparable)
    twins = [part for part in parts if np.median(part.gap) <= TWINS]
    strict, limit = (twins, TWIN_GAP) if tolerance is None else (parts, tolerance)
    excesses, gaps = np.array([p.excess for p in parts]), np.array([p.gap for p in strict])
    columns = {_AGREES: (excesses <= 1).all(axis=0) * 1.0, _GAP: gaps.max(axis=0, initial=0)}
    lost = np.setdiff1d(reference.arm.all_ids, ids, assume_unique=True)
    arms = [Arm(ids, columns, lost, ())]
    findings, row = [], dict[str, object](twins=";".join(part.name for part in twins) or None)
    if tolerance is None:
        findings.append(evaluate(SHARE, arms, context, accounting=accounting))
        share = findings[0].measure
        row |= dict(zip(COLUMNS, (share.value, share.lower, share.upper), strict=False))
    if strict:
        clause = Clause(NAME, LargestGap(subject.kind is None), at_most(limit))
        findings.append(evaluate(clause, arms, context, accounting=False))
        row |= {"largest_gap": findings[-1].measure.value, "largest_gap_margin": limit}
    too_far = bool(columns[_GAP].max() > limit)
    among, distances = (strict, gaps) if too_far else (parts, excesses)
    part, at = np.unravel_index(np.argmax(distances), distances.shape)
    worst = int(ids[at])
    description = _description(subject, reference, among[part], worst)
    if tolerance is None and too_far:
        description += ". On most samples the two are the same in this, so look for a rare branch"
    too_few = findings[0].outcome != PASS and not columns[_AGREES].all()
    row["worst_replicate"] = worst
    is_strict = len(strict) == len(parts) and not len(lost)
    return Agreement(tuple(findings), worst, description, too_far or too_few, is_strict, row)


def _description(subject: CellRows, reference: CellRows, part: Aspect, replicate: int) -> str:
    def answer(side: CellRows) -> str:
        at = np.searchsorted(side.arm.ids, replicate)
        values = " to ".join(f"{side[column][at]:.8g}" for column in part.columns)
        return f"{values} from {side.key[0]}"

    return (
        f"the worst sample is replicate {replicate}, where the {part.name} is "
        f"{answer(subject)} and {answer(reference)}"
    )
