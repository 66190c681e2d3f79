"""Truth tests: one implementation's estimates of one estimand, against the known value."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pytest_studies.judging import causes, intervals, kind_tests, rows
from pytest_studies.judging.arms import ERROR
from pytest_studies.judging.cell_statistics import (
    Bias,
    Coverage,
    OverCoverage,
    SERatio,
    robust_sd,
    sd,
)
from pytest_studies.judging.clauses import (
    BOUND_EXCEEDED,
    Clause,
    Finding,
    evaluate,
    gated,
    replicates_needed,
    worst_gate,
)
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import (
    PASS,
    UNDECIDED,
    Measure,
    at_least,
    at_most,
    within,
    worst,
)
from pytest_studies.judging.results import MEASURED, Verdict
from pytest_studies.judging.sample import CellRows, unconditional_coverage
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import Terms

_LEGS = ("bias", "coverage", "over_coverage", "se_ratio")
_CALIBRATION_LEGS = ("se_calibration", "coverage_calibration", "width_calibration")


def columns(terms: Terms) -> list[str]:
    return [
        *rows.KEY,
        *("replicates", "confidence_level", "inference_scale"),
        *("bias", "bias_ci_lower", "bias_ci_upper", "bias_margin", "standardized_bias"),
        *("standardized_bias_ci_lower", "standardized_bias_ci_upper"),
        *("bias_equivalent", "coverage", "coverage_ci_lower", "coverage_ci_upper"),
        *("unconditional_coverage", "coverage_floor", "coverage_valid", "over_covered"),
        *("coverage_tolerance_lower", "coverage_tolerance_upper"),
        *("se_ratio", "se_ratio_ci_lower", "se_ratio_ci_upper", "se_ratio_resolution"),
        *("se_ratio_margin_lower", "se_ratio_margin_upper", "se_calibrated"),
        *("se_ratio_tolerance_lower", "se_ratio_tolerance_upper"),
        *(
            ratio + end
            for ratio in ("rms_se_ratio", *("width_ratio", "rms_width_ratio") * terms.calibrated)
            for end in ("", "_ci_lower", "_ci_upper")
        ),
        *("passed", "outcome"),
        *(f"{leg}_outcome" for leg in _LEGS + _CALIBRATION_LEGS * terms.calibrated),
        *("replicates_needed", "error_kurtosis", "failed_replicates", "gate"),
    ]


def coverage_clauses(margins: Margins) -> tuple[Clause, Clause]:
    """Coverage is not too low, and not too high."""
    (low, high), ideal = margins.coverage_tolerance, 1 - margins.alpha
    floor, ceiling = at_least(margins.coverage_floor), at_most(margins.over_coverage_ceiling)
    return (
        Clause("coverage", Coverage(), floor, tolerance=at_least(low), ideal=ideal),
        Clause("over_coverage", OverCoverage(), ceiling, tolerance=at_most(high), ideal=ideal),
    )


def se_clause(margins: Margins) -> Clause:
    margin, tolerance = within(*margins.se_ratio_sanity), within(*margins.se_ratio_tolerance)
    ratio = SERatio(rms_from_below=True)
    return Clause("se_ratio", ratio, margin, tolerance=tolerance, ideal=1, given_se=True)


def legs(terms: Terms) -> list[Clause]:
    """The clauses of a truth test under these terms. Without an SE, coverage decides."""
    margins = terms.margins
    bias = Clause("bias", Bias(), within(-margins.standardized_bias, margins.standardized_bias))
    if terms.point_only:
        return [bias]
    clauses = [bias, *coverage_clauses(margins), se_clause(margins)]
    if terms.conservative:
        clauses = list(filter(None, (clause.for_conservative() for clause in clauses)))
    elif terms.calibrated:
        band = within(*margins.calibration_se_ratio)
        clauses += [
            Clause("se_calibration", SERatio(rms_from_below=True), band, given_se=True),
            Clause("coverage_calibration", Coverage(), within(*margins.calibration_coverage)),
            Clause(
                "width_calibration", SERatio(rms_from_below=True, implied=True), band, given_se=True
            ),
        ]
    return clauses


def interval_columns(name: str, measure: Measure) -> dict[str, float]:
    return {
        name: measure.value,
        f"{name}_ci_lower": measure.lower,
        f"{name}_ci_upper": measure.upper,
    }


def verdict(sample: CellRows, terms: Terms, context: Context) -> Verdict:
    arm, loss = sample.arm, sample.loss
    if sample.kind:
        clauses = kind_tests.clauses(sample.kind, sample.__getitem__, sample.key[1:], terms)
    else:
        clauses = [c for c in legs(terms) if c.given_se in (None, not arm.gives_intervals_alone)]
    findings = [evaluate(leg, [arm], context, accounting=not loss.exceeded) for leg in clauses]
    if rough := _too_rough(sample, terms, context):
        findings = [_unread(each) if "coverage" in each.name else each for each in findings]
    gate = BOUND_EXCEEDED if loss.exceeded else worst_gate(each.gate for each in findings)
    is_judged = bool(findings or loss.exceeded)
    return Verdict(
        "truth",
        sample.key,
        gated(worst(each.outcome for each in findings), gate) if is_judged else MEASURED,
        tuple(findings),
        gates=is_judged and terms.gates(sample.key[0]),
        gate=gate,
        loss=loss,
        unconditional_coverage=None
        if terms.point_only or sample.kind
        else unconditional_coverage(arm),
        telling_replicate=sample.telling_replicate,
        causes=rough,
        has_rough_truth=bool(rough),
    )


def _too_rough(sample: CellRows, terms: Terms, context: Context) -> tuple[str, ...]:
    """A truth whose own interval is wider than the bias margin can settle no coverage either."""
    if not (error := sample.arm.truth_error):
        return ()
    spread = (
        np.nanmedian(sample["width"]) / (2 * terms.margins.z)
        if sample.kind
        else robust_sd(sample.arm)
    )
    reach = intervals.blurred(Measure.point(0, 0), error, context.level).upper
    if not reach > terms.margins.standardized_bias * spread:
        return ()
    return (_rough(error, spread),)


def _rough(error: float, spread: float) -> str:
    return (
        f"the simulated truth is too rough to settle this: its Monte Carlo error of {error:.2g} "
        f"is {error / spread:.2g} of the method's SD. Give simulated() more draws"
    )


def _unread(finding: Finding) -> Finding:
    read = finding.measure.estimate or finding.measure
    return replace(finding, measure=Measure(read.value, 0, 1, read.size), account=None)


def test(sample: CellRows, terms: Terms, context: Context) -> tuple[Verdict, dict[str, object]]:
    """The verdict with its likely causes, and its row of `performance-tests.csv`."""
    arm, judged = sample.arm, verdict(sample, terms, context)
    if sample.kind:
        return judged, kind_tests.row(sample, judged, context.level)
    findings, found = judged.findings, {each.name: each for each in judged.findings}
    centred = (arm[ERROR] - arm[ERROR].mean()) / sd(arm)
    kurtosis = np.mean(centred**4) / np.mean(centred**2) ** 2
    if not judged.has_rough_truth:
        judged = replace(judged, causes=tuple(causes.likely(sample, found)))
    if arm.truth_error and not judged.has_rough_truth and found["bias"].outcome == UNDECIDED:
        exact = Bias().measure([replace(arm, truth_error=0.0)], context)
        if found["bias"].bands.outcome(exact) != UNDECIDED:
            judged = replace(
                judged, causes=(*judged.causes, _rough(arm.truth_error, robust_sd(arm)))
            )
    return judged, {
        **dict(zip(rows.KEY, sample.key, strict=True)),
        "replicates": len(arm),
        "confidence_level": context.level,
        "inference_scale": sample.scale,
        **interval_columns("bias", Bias(standardized=False).measure([arm], context)),
        "bias_margin": terms.margins.standardized_bias * robust_sd(arm),
        **interval_columns("standardized_bias", found["bias"].measure),
        "bias_equivalent": found["bias"].outcome == PASS,
        **(_coverage_columns(found, terms) if "coverage" in found else {}),
        "unconditional_coverage": unconditional_coverage(arm),
        **(_se_columns(found, terms) if "se_ratio" in found else {}),
        "passed": judged.passed,
        "outcome": judged.outcome,
        **{f"{each.name}_outcome": each.outcome for each in findings},
        "replicates_needed": replicates_needed(findings),
        "error_kurtosis": kurtosis,
        "failed_replicates": sample.loss.lost,
        "gate": judged.gate or None,
    }


def _coverage_columns(found: dict[str, Finding], terms: Terms) -> dict[str, object]:
    lower, upper = terms.margins.coverage_tolerance
    row: dict[str, object] = {
        **interval_columns("coverage", found["coverage"].measure),
        "coverage_floor": terms.margins.coverage_floor,
        "coverage_tolerance_lower": lower,
        "coverage_valid": found["coverage"].outcome == PASS,
    }
    if not terms.conservative:
        row["over_covered"] = found["over_coverage"].outcome != PASS
        row["coverage_tolerance_upper"] = upper
    return row


def _se_columns(found: dict[str, Finding], terms: Terms) -> dict[str, object]:
    ratio, margins = found["se_ratio"].measure, terms.margins
    row: dict[str, object] = {
        "se_ratio_resolution": max(abs(ratio.lower - 1), abs(ratio.upper - 1)),
        "se_calibrated": found["se_ratio"].outcome == PASS,
    }
    for at, end in enumerate(("lower",) if terms.conservative else ("lower", "upper")):
        row[f"se_ratio_margin_{end}"] = margins.se_ratio_sanity[at]
        row[f"se_ratio_tolerance_{end}"] = margins.se_ratio_tolerance[at]
    for leg, name in (("se_ratio", "se_ratio"), ("width_calibration", "width_ratio")):
        if leg in found and (below := found[leg].measure.from_below):
            row |= interval_columns(name, found[leg].measure)
            row |= interval_columns(f"rms_{name}", below)
    return row
