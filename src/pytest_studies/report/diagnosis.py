"""A verdict in plain words."""

from __future__ import annotations

from pytest_studies.verdicts.clauses import (
    BOUND_EXCEEDED,
    NOT_ACCOUNTABLE,
    WORST_CASE_FAILS,
    Finding,
    replicates_needed,
)
from pytest_studies.verdicts.regions import FAIL, UNDECIDED
from pytest_studies.verdicts.results import Verdict

#: What a failed leg of a truth or paired test means, when it is too low and when too high.
_MEANINGS = {
    "bias": ("The estimates are too low on average.", "The estimates are too high on average."),
    "coverage": ("The intervals miss the truth too often.", ""),
    "over_coverage": (
        "",
        "The intervals are too wide. If that is meant, declare conservative=True.",
    ),
    "se_ratio": (
        "The standard errors are too small for the spread of the estimates.",
        "The standard errors are too large for the spread of the estimates.",
    ),
    "similarity": ("The subject is below the reference.", "The subject is above the reference."),
    "rmse": ("", "The subject is less accurate than the reference."),
    "calibration": ("", "The subject's standard errors are worse calibrated than the reference's."),
}


def finding_text(finding: Finding, level: float) -> str:
    """The clause, its measured interval and its margin."""
    measure = finding.measure
    if not measure.finite:
        found = (
            f"the {finding.statistic.title} cannot be computed (its inputs are constant or absent)"
        )
    else:
        found = f"the {finding.statistic.title} is {measure.value:.4g}"
        if measure.lower != measure.upper:
            found += f" ({level * 100:g}% interval {measure.lower:.4g} to {measure.upper:.4g})"
    return f"{finding.name}: {finding.outcome}: {found}, and must be {finding.region}"


def _meaning(finding: Finding) -> str:
    if finding.outcome != FAIL or not finding.measure.finite:
        return ""
    too_high = finding.measure.value > finding.region.all_limits[-1]
    return _MEANINGS.get(finding.name, ("", ""))[too_high]


def _loss_text(finding: Finding) -> str:
    account = finding.account
    if account and account.gate == WORST_CASE_FAILS:
        return (
            f"It passes on the survivors, but not with the lost values {account.worst_candidate!r}."
        )
    if account and account.gate == NOT_ACCOUNTABLE:
        return "No worst case can be given for it, so any lost replicate makes it red."
    return ""


def lines(verdict: Verdict, level: float) -> list[str]:
    """A headline, and then each cause of a red verdict."""
    red = [each for each in verdict.findings if not each.holds]
    causes = dict.fromkeys([verdict.route, verdict.gate, *(each.name for each in red)])
    reasons = ", ".join(cause for cause in causes if cause not in ("", verdict.outcome))
    text = [f"{verdict.name}: {verdict.outcome}" + (f" ({reasons})" if reasons else "")]
    if (loss := verdict.loss) and loss.lost:
        within = "over" if verdict.gate == BOUND_EXCEEDED else "within"
        text.append(
            f"  {loss.lost:,} of {loss.requested:,} replicates were lost, {within} the "
            f"{loss.allowed:,} that failure_bound={loss.bound:g} allows."
        )
    for finding in red:
        text.append(f"  {finding_text(finding, level)}")
        text += [f"    {each}" for each in (_meaning(finding), _loss_text(finding)) if each]
    text += [f"  {cause[0].upper()}{cause[1:]}." for cause in verdict.causes]
    if verdict.outcome == UNDECIDED and (needed := replicates_needed(red)):
        text.append(
            f"  The interval straddles the margin. About {needed:,} replicates would settle it, if "
            "the estimate stays put."
        )
    return text
