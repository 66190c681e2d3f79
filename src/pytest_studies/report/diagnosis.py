"""A verdict in plain words."""

from __future__ import annotations

from pytest_studies.judging.clauses import (
    BOUND_EXCEEDED,
    NOT_ACCOUNTABLE,
    WORST_CASE_FAILS,
    Finding,
    replicates_needed,
)
from pytest_studies.judging.pair_statistics import CoverageCloseness
from pytest_studies.judging.regions import FAIL, UNDECIDED
from pytest_studies.judging.results import Verdict

IF_NOT_MEANT = " If they are not meant to, make the comparison a 'different estimator'."
_NO_MATCH = "The two do not give the same answer on each sample." + IF_NOT_MEANT
#: What a failed leg of a truth or paired test means, when it is too low and when too high.
_MEANINGS = {
    "bias": ("The estimates are too low on average.", "The estimates are too high on average."),
    "size": (
        "The test hardly ever rejects. If that is meant, declare conservative=True.",
        "The test rejects too often.",
    ),
    "uniformity": ("", "They do not follow the uniform law."),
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
    "closeness": ("The subject's coverage is farther from nominal than the reference's.", ""),
    "agreement": (_NO_MATCH, _NO_MATCH),
    "rmse": ("", "The subject is less accurate than the reference."),
    "calibration": ("", "The subject's standard errors are worse calibrated than the reference's."),
}


def requirement(margin: object, tolerance: object) -> str:
    """Where a statistic must be, given its regions or their texts. Either may be absent."""
    if margin and tolerance:
        return f"{tolerance} (the tolerance), with all of its interval {margin} (the margin)"
    return str(margin or f"{tolerance} (the tolerance)")


def measured_text(finding: Finding, level: float) -> str:
    """The measured interval, its margin and its tolerance."""
    reading = finding.reading
    measure, needed = reading.measure, requirement(reading.margin, reading.tolerance)
    if not measure.finite:
        needs = finding.statistic.requires
        return f"the {reading.title} must be {needed}, but cannot be computed without {needs}"
    found = f"the {reading.title} is {measure.value:.4g}"
    if measure.lower != measure.upper:
        found += f" ({level * 100:.4g}% interval {measure.lower:.4g} to {measure.upper:.4g})"
    return f"{found}, and must be {needed}"


def _meaning(finding: Finding) -> str:
    reading = finding.reading
    band = reading.tolerance or reading.margin
    if finding.outcome != FAIL or not finding.measure.finite or band is None:
        return ""
    name = "closeness" if isinstance(finding.statistic, CoverageCloseness) else finding.name
    too_high = reading.measure.value > band.ends[1]
    return finding.statistic.meaning(too_high=too_high) or _MEANINGS.get(name, ("", ""))[too_high]


def _advice(red: list[Finding]) -> str:
    needed = f"About {replicates_needed(red):,} replicates would"
    if all(each.bands.tolerates(each.measure) for each in red):
        return f"The interval straddles the margin. {needed} settle it, if the estimate stays put."
    return (
        "The value is outside the tolerance, though by less than the Monte Carlo error. "
        f"{needed} show a fault, if it stays put."
    )


def loss_text(finding: Finding) -> str:
    account = finding.account
    if account and account.gate == WORST_CASE_FAILS:
        return (
            f"It passes on the survivors, but not with the lost values {account.worst_candidate!r}."
        )
    if account and account.gate == NOT_ACCOUNTABLE:
        return "No worst case can be given for it, so any lost replicate makes it red."
    return ""


def lines(verdict: Verdict, level: float, *, stopped: bool = False) -> list[str]:
    """A headline, and then each cause of a red verdict.

    A run that `stopped` on a fail did not wait for the other clauses, so they are no cause.
    """
    red, unread = [each for each in verdict.findings if not each.holds], []
    if stopped and verdict.outcome == FAIL:
        unread = [each.name for each in red if each.outcome == UNDECIDED]
        red = [each for each in red if each.outcome != UNDECIDED]
    causes = dict.fromkeys([verdict.route, verdict.gate, *(each.name for each in red)])
    reasons = ", ".join(cause for cause in causes if cause not in ("", verdict.outcome))
    text = [f"{verdict.name}: {verdict.outcome}" + (f" ({reasons})" if reasons else "")]
    if (loss := verdict.loss) and loss.lost:
        within = "over" if verdict.gate == BOUND_EXCEEDED else "within"
        text.append(
            f"  {loss.lost:,} of {loss.requested:,} replicates were lost, {within} the "
            f"{loss.allowed:,} that failure_bound={loss.bound:g} allows."
        )
    if verdict.unconditional_coverage is not None:
        text.append(
            f"  With those as misses, the coverage is {verdict.unconditional_coverage:.4g}."
        )
    for finding in red:
        text.append(f"  {finding.name}: {finding.outcome}: {measured_text(finding, level)}")
        text += [f"    {each}" for each in (_meaning(finding), loss_text(finding)) if each]
    text += [f"  {cause[0].upper()}{cause[1:]}." for cause in verdict.causes]
    text += [f"  Still undecided when it stopped: {', '.join(unread)}."] * bool(unread)
    if verdict.outcome == UNDECIDED and replicates_needed(red) and not verdict.has_rough_truth:
        text.append(f"  {_advice(red)}")
    return text
