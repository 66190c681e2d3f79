"""Truth tests: one implementation's estimates of one estimand, against the known value."""

from __future__ import annotations

import numpy as np

from pytest_studies.verdicts import intervals, rows
from pytest_studies.verdicts.arms import ERROR
from pytest_studies.verdicts.cell_statistics import Bias, Coverage, OverCoverage, SERatio, sd
from pytest_studies.verdicts.clauses import (
    BOUND_EXCEEDED,
    Clause,
    Finding,
    evaluate,
    gated,
    replicates_needed,
    worst_gate,
)
from pytest_studies.verdicts.regions import PASS, Measure, at_least, at_most, within, worst
from pytest_studies.verdicts.results import KURTOSIS_WARNING, Verdict
from pytest_studies.verdicts.sample import Sample, telling_replicate
from pytest_studies.verdicts.statistic import Context
from pytest_studies.verdicts.terms import Terms

_LEGS = ("bias", "coverage", "over_coverage", "se_ratio")
_CALIBRATION_LEGS = ("se_calibration", "coverage_calibration", "width_calibration")


def columns(terms: Terms) -> list[str]:
    return [
        *rows.KEY,
        *("replicates", "confidence_level", "inference_scale"),
        *("bias", "bias_ci_lower", "bias_ci_upper", "bias_margin", "standardized_bias"),
        *("bias_equivalent", "coverage", "coverage_ci_lower", "coverage_ci_upper"),
        *("coverage_floor", "coverage_valid", "over_covered"),
        *("se_ratio", "se_ratio_ci_lower", "se_ratio_ci_upper", "se_ratio_resolution"),
        *("se_ratio_margin_lower", "se_ratio_margin_upper", "se_calibrated"),
        *(("width_ratio", "width_ratio_ci_lower", "width_ratio_ci_upper") * terms.calibrated),
        *("passed", "outcome"),
        *(f"{leg}_outcome" for leg in _LEGS + _CALIBRATION_LEGS * terms.calibrated),
        *("replicates_needed", "error_kurtosis", "failed_replicates", "gate"),
    ]


def legs(terms: Terms) -> list[Clause]:
    """The clauses of a truth test under these terms."""
    margins = terms.margins
    bias = Clause("bias", Bias(), within(-margins.standardized_bias, margins.standardized_bias))
    if terms.point_only:
        return [bias]
    clauses = [bias, Clause("coverage", Coverage(), at_least(margins.coverage_floor))]
    if terms.conservative:
        return [*clauses, Clause("se_ratio", SERatio(), at_least(margins.se_ratio_sanity[0]))]
    clauses += [
        Clause("over_coverage", OverCoverage(), at_most(margins.over_coverage_ceiling)),
        Clause("se_ratio", SERatio(), within(*margins.se_ratio_sanity)),
    ]
    if terms.calibrated:
        band = within(*margins.calibration_se_ratio)
        clauses += [
            Clause("se_calibration", SERatio(), band),
            Clause("coverage_calibration", Coverage(), within(*margins.calibration_coverage)),
            Clause("width_calibration", SERatio(implied=True), band),
        ]
    return clauses


def interval_columns(name: str, measure: Measure) -> dict[str, float]:
    return {
        name: measure.value,
        f"{name}_ci_lower": measure.lower,
        f"{name}_ci_upper": measure.upper,
    }


def test(sample: Sample, terms: Terms, context: Context) -> tuple[Verdict, dict[str, object]]:
    """The verdict, and its row of `performance-tests.csv`."""
    arm, loss = sample.arm, sample.loss
    findings = [evaluate(leg, [arm], context, accounting=not loss.exceeded) for leg in legs(terms)]
    gate = BOUND_EXCEEDED if loss.exceeded else worst_gate(each.gate for each in findings)
    centred = arm[ERROR] - arm[ERROR].mean()
    kurtosis = np.mean(centred**4) / np.mean(centred**2) ** 2
    warning = (
        f"the errors' kurtosis is {kurtosis:.1f}, so the SE ratio's interval may be too narrow"
    )
    verdict = Verdict(
        "truth",
        sample.key,
        gated(worst(each.outcome for each in findings), gate),
        tuple(findings),
        gates=terms.subject in (None, sample.key[0]),
        gate=gate,
        loss=loss,
        telling_replicate=telling_replicate(arm),
        warnings=(warning,) if kurtosis > KURTOSIS_WARNING and not terms.point_only else (),
    )
    found = {each.name: each for each in findings}
    return verdict, {
        **dict(zip(rows.KEY, sample.key, strict=True)),
        "replicates": len(arm),
        "confidence_level": context.level,
        "inference_scale": sample.scale,
        **interval_columns("bias", intervals.student(arm[ERROR], context.level)),
        "bias_margin": terms.margins.standardized_bias * sd(arm),
        "standardized_bias": found["bias"].measure.value,
        "bias_equivalent": found["bias"].outcome == PASS,
        **({} if terms.point_only else _inference_columns(found, terms)),
        "passed": verdict.passed,
        "outcome": verdict.outcome,
        **{f"{each.name}_outcome": each.outcome for each in findings},
        "replicates_needed": replicates_needed(findings),
        "error_kurtosis": kurtosis,
        "failed_replicates": loss.lost,
        "gate": gate or None,
    }


def _inference_columns(found: dict[str, Finding], terms: Terms) -> dict[str, object]:
    ratio, sanity = found["se_ratio"].measure, terms.margins.se_ratio_sanity
    row: dict[str, object] = {
        **interval_columns("coverage", found["coverage"].measure),
        "coverage_floor": terms.margins.coverage_floor,
        "coverage_valid": found["coverage"].outcome == PASS,
        **interval_columns("se_ratio", ratio),
        "se_ratio_resolution": max(abs(ratio.lower - 1), abs(ratio.upper - 1)),
        "se_ratio_margin_lower": sanity[0],
        "se_calibrated": found["se_ratio"].outcome == PASS,
    }
    if not terms.conservative:
        row["over_covered"] = found["over_coverage"].outcome != PASS
        row["se_ratio_margin_upper"] = sanity[1]
    if terms.calibrated:
        row |= interval_columns("width_ratio", found["width_calibration"].measure)
    return row
