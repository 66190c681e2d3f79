"""Paired tests: the subject against a reference, on the replicates that both kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pytest_studies.errors import StudyError
from pytest_studies.judging import agreement, intervals, losses, spreads
from pytest_studies.judging.arms import DEVIATION, SE, Arm, shared
from pytest_studies.judging.cell_statistics import se_ratio
from pytest_studies.judging.clauses import (
    BOUND_EXCEEDED,
    WITHIN_BOUND,
    WORST_CASE_FAILS,
    Clause,
    Finding,
    evaluate,
    replicates_needed,
    worst_gate,
)
from pytest_studies.judging.pair_statistics import (
    CalibrationExcess,
    CoverageCloseness,
    CoverageGain,
    PairedRMSE,
    Similarity,
    pooled_sd,
)
from pytest_studies.judging.regions import (
    FAIL,
    PASS,
    UNDECIDED,
    above,
    at_least,
    at_most,
    within,
    worst,
)
from pytest_studies.judging.results import MEASURED, Verdict
from pytest_studies.judging.sample import CellRows
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import MATCHING, Comparison, Terms

COLUMNS = [
    *("scenario", "estimand", "subject", "reference", "comparison", "paired_replicates"),
    *("dropped_replications", "confidence_level", "mean_difference", "paired_se"),
    *("paired_ci_lower", "paired_ci_upper", "mean_margin", "margin_utilization"),
    *("paired_similarity", "rmse_ratio", "rmse_ratio_upper", "rmse_noninferiority_margin"),
    *("coverage_difference", "subject_coverage_shortfall", "coverage_difference_lower"),
    *("coverage_noninferiority_margin", "se_comparable", "se_ratio_difference"),
    *("subject_calibration_excess", "calibration_excess_upper"),
    *("calibration_noninferiority_margin", "rmse_screen", "coverage_shortfall_screen"),
    *("coverage_closeness", "coverage_closeness_lower", *agreement.COLUMNS),
    *("subject_valid", "reference_valid", "subject_not_inferior", "passed", "route", "outcome"),
    *("similarity_outcome", "rmse_outcome", "coverage_outcome", "calibration_outcome"),
    *("agreement_outcome", "replicates_needed", "targeting_witness", "gate"),
]
WITNESS_COLUMNS = [
    *("subject_error_reference_lost", "subject_error_shared"),
    *("reference_error_subject_lost", "reference_error_shared"),
]
_ROUTE_OUTCOMES = {
    MEASURED: MEASURED,
    **dict.fromkeys(("superior", "equivalent"), PASS),
    **dict.fromkeys(("unaccounted", "undecided"), UNDECIDED),
    **dict.fromkeys(("untargeted", BOUND_EXCEEDED, "inferior", "different"), FAIL),
}
_UNTARGETED = (
    "no estimate is more than 0.001 standard errors from its initial value, so agreement "
    "says nothing about the targeting step"
)


@dataclass(frozen=True)
class Pair:
    """Two samples of one scenario and estimand, and what is known of them beforehand."""

    subject: CellRows
    reference: CellRows
    comparison: Comparison
    #: Their truth tests, where those were made.
    subject_verdict: Verdict | None = None
    reference_verdict: Verdict | None = None
    targeted: bool | None = None

    @property
    def kind(self) -> str:
        return self.comparison.kind_of(*self.subject.key[1:])

    @property
    def se_comparable(self) -> bool:
        declared = self.subject.key[2] in self.comparison.incomparable_se
        sides = self.subject, self.reference
        given = not any(np.isnan(side.arm[SE]).all() for side in sides)
        return given and not declared and self.subject.scale == self.reference.scale


def legs(terms: Terms, *, se_comparable: bool, matching: bool) -> list[Clause]:
    """The clauses of a paired test: similarity, then those of non-inferiority.

    Against a matching implementation only a shortfall in coverage counts, as it does for a
    conservative study. Intervals that are wider than its own are for `agreement` to judge.
    """
    if not terms.has_truth:
        return []
    margins = terms.margins
    band = within(-margins.paired_difference, margins.paired_difference)
    clauses = [
        Clause("similarity", Similarity(), band),
        Clause("rmse", PairedRMSE(), at_most(margins.rmse_noninferiority)),
    ]
    if not terms.point_only:
        floor = at_least(margins.coverage_noninferiority)
        closeness = CoverageCloseness(
            nominal=1 - margins.alpha, shortfall_only=matching or terms.conservative
        )
        clauses.append(Clause("coverage", closeness, floor))
        if se_comparable:
            ceiling = at_most(margins.calibration_noninferiority)
            clauses.append(Clause("calibration", CalibrationExcess(), ceiling))
    return clauses


def test(pair: Pair, terms: Terms, context: Context) -> tuple[Verdict, dict[str, object]]:
    """The verdict, and its row of `equivalence.csv`."""
    arms = [pair.subject.arm, pair.reference.arm]
    first, second = shared(arms)
    if len(first) < 2:
        raise StudyError(f"{pair.subject.key} and {pair.reference.key} share under 2 replicates")
    if pair.subject.kind is not pair.reference.kind:
        names = [
            each.kind.name if each.kind else "Estimate" for each in (pair.subject, pair.reference)
        ]
        raise StudyError(
            f"{pair.subject.key[0]!r} gives {names[0]} and {pair.reference.key[0]!r} gives "
            f"{names[1]} for the estimand {pair.subject.key[2]!r}, so they cannot be compared"
        )
    loss = losses.binding([pair.subject.loss, pair.reference.loss])
    own = [
        evaluate(leg, arms, context, accounting=not loss.exceeded)
        for leg in legs(terms, se_comparable=pair.se_comparable, matching=pair.kind == MATCHING)
        if pair.subject.kind is None
    ]
    similar, not_inferior, matched, better = own[:1], own[1:], None, None
    if pair.kind == MATCHING:
        matched = agreement.compare(
            pair.subject,
            pair.reference,
            context,
            se_comparable=pair.se_comparable,
            tolerance=pair.comparison.tolerance,
            accounting=not loss.exceeded,
        )
    agreeing = matched.findings if matched else ()
    findings = [*own, *agreeing]
    if pair.targeted is False:
        route = "untargeted"
    elif loss.exceeded:
        route = BOUND_EXCEEDED
    elif not findings:
        route = MEASURED
    else:
        if not (matched or terms.point_only):
            closeness = next(each.statistic for each in not_inferior if each.name == "coverage")
            better = evaluate(Clause("superior", closeness, above(0)), arms, context)
        route = _route(pair, [*similar, *agreeing], not_inferior, better)
    gate = BOUND_EXCEEDED if loss.exceeded else worst_gate(each.gate for each in findings)
    if loss.lost and route in ("superior", "equivalent", "unaccounted"):
        gate = WORST_CASE_FAILS if route == "unaccounted" else WITHIN_BOUND
    difference = first[DEVIATION] - second[DEVIATION]
    lost = np.setdiff1d(arms[1].all_ids, first.ids, assume_unique=True)
    telling = int(lost[0] if len(lost) else first.ids[np.argmax(abs(difference))])
    causes = [_UNTARGETED] * (route == "untargeted")
    if matched and matched.some_differ and not loss.exceeded:
        telling = matched.worst_replicate
        causes.append(matched.description)
    verdict = Verdict(
        "paired",
        pair.reference.key,
        _ROUTE_OUTCOMES[route],
        tuple(findings),
        gates=route != MEASURED and terms.gates(pair.subject.key[0]),
        gate=gate,
        loss=loss,
        route=route,
        telling_replicate=telling,
        causes=tuple(causes),
        better=better,
        is_twin=bool(matched and matched.is_strict),
    )
    return verdict, {
        "scenario": pair.subject.key[1],
        "estimand": pair.subject.key[2],
        "subject": pair.subject.key[0],
        "reference": pair.reference.key[0],
        "comparison": pair.kind,
        "paired_replicates": len(first),
        "dropped_replications": len(lost),
        "confidence_level": context.level,
        **(_leg_columns(own, first, second, context) if own and context.published else {}),
        **(matched.row if matched else {}),
        "se_comparable": None if terms.point_only else pair.se_comparable,
        "subject_valid": pair.subject_verdict and pair.subject_verdict.passed,
        "reference_valid": pair.reference_verdict and pair.reference_verdict.passed,
        "passed": None if route == MEASURED else verdict.passed,
        "route": route,
        "outcome": verdict.outcome,
        **{
            f"{name}_outcome": worst(each.outcome for each in findings if each.name == name)
            for name in {each.name for each in findings}
        },
        "replicates_needed": replicates_needed(findings),
        "targeting_witness": pair.targeted,
        "gate": gate or None,
    }


def _route(
    pair: Pair, alike: list[Finding], not_inferior: list[Finding], better: Finding | None
) -> str:
    def passing_route(passes: Callable[[Finding], bool], valid: bool) -> str | None:
        if not all(map(passes, not_inferior)):
            return None
        if valid and better and passes(better):
            return "superior"
        return "equivalent" if all(map(passes, alike)) else None

    own = pair.subject_verdict
    if route := passing_route(lambda each: each.holds, bool(own and own.passed)):
        return route
    valid_as_seen = bool(own and all(each.outcome == PASS for each in own.findings))
    if passing_route(lambda each: each.outcome == PASS, valid_as_seen):
        return "unaccounted"
    if any(each.outcome == FAIL for each in not_inferior):
        return "inferior"
    return "different" if any(each.outcome == FAIL for each in alike) else "undecided"


def _leg_columns(
    own: list[Finding], first: Arm, second: Arm, context: Context
) -> dict[str, object]:
    found, difference = {each.name: each for each in own}, first[DEVIATION] - second[DEVIATION]
    similarity, rmse = found["similarity"], found["rmse"]
    mean = intervals.student(difference, context.level)
    margin = similarity.bands.margin.limits[1] * pooled_sd(first, second)
    row: dict[str, object] = {
        "mean_difference": mean.value,
        "paired_se": spreads.sd(difference) / np.sqrt(len(first)),
        "paired_ci_lower": mean.lower,
        "paired_ci_upper": mean.upper,
        "mean_margin": margin,
        "margin_utilization": abs(mean.value) / np.float64(margin),
        "paired_similarity": similarity.outcome == PASS,
        "subject_not_inferior": all(each.outcome == PASS for each in own[1:]),
        "rmse_ratio": rmse.measure.value,
        "rmse_ratio_upper": rmse.measure.upper,
        "rmse_noninferiority_margin": rmse.bands.margin.limits[0],
        "rmse_screen": rmse.measure.value <= 1.25,
    }
    if closeness := found.get("coverage"):
        gain = CoverageGain(one_sided=True).measure([first, second], context)
        row |= {
            "coverage_difference": gain.value,
            "subject_coverage_shortfall": max(0.0, -gain.value),
            "coverage_difference_lower": gain.lower,
            "coverage_closeness": closeness.measure.value,
            "coverage_closeness_lower": closeness.measure.lower,
            "coverage_noninferiority_margin": closeness.bands.margin.limits[0],
            "coverage_shortfall_screen": -gain.value <= 0.05,
        }
    if calibration := found.get("calibration"):
        row |= {
            "se_ratio_difference": abs(se_ratio(first) - se_ratio(second)),
            "subject_calibration_excess": np.maximum(0.0, calibration.measure.value),
            "calibration_excess_upper": calibration.measure.upper,
            "calibration_noninferiority_margin": calibration.bands.margin.limits[0],
        }
    return row


def loss_witness(pair: Pair) -> dict[str, float]:
    """Each side's mean error where only the other was lost, and where neither was."""
    means = []
    for own, other in (
        (pair.subject.arm, pair.reference.arm),
        (pair.reference.arm, pair.subject.arm),
    ):
        alone = np.isin(own.ids, other.lost)
        means += [own[DEVIATION][at].mean() if at.any() else np.nan for at in (alone, ~alone)]
    return dict(zip(WITNESS_COLUMNS, means, strict=True))
