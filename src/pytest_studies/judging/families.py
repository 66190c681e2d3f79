"""The default rule of every property family."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from pytest_studies.errors import StudyError, listed, nearest, wrong
from pytest_studies.judging import cleverly_families, kind_statistics
from pytest_studies.judging.cell_statistics import (
    Coverage,
    RejectionRate,
)
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.ladder_statistics import Slope
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.pair_statistics import (
    CoverageGain,
    Displacement,
)
from pytest_studies.judging.regions import (
    any_of,
    at_least,
    below,
    within,
)
from pytest_studies.judging.rule import CommonClauses, Overrides, Rule, control

RUNGS, RATES = "root_n_and_efficiency", "root_n_rate"
CALIBRATION_FAMILIES = ("interval_calibration", *cleverly_families.CALIBRATIONS)
DERIVED_KINDS = ("shrunken_se_control", "noise_control")


def default_rules(margins: Margins) -> dict[str, Rule]:
    """Every family's rule. A region of None is for the study to declare."""
    c, nominal, root_n = CommonClauses(margins), 1 - margins.alpha, within(-0.625, -0.375)
    resolves = any_of(below(nominal), at_least(margins.coverage_floor))
    return {
        "double_robustness": Rule(c.robust),
        "interval_calibration": Rule(c.calibration),
        RUNGS: Rule([*c.valid, control("coverage_resolves", Coverage(), resolves)]),
        RATES: Rule(
            [
                Clause("empirical_sd_slope", Slope(), root_n, kind="empirical_sd"),
                Clause(
                    "reported_se_slope",
                    Slope("reported_se"),
                    root_n,
                    kind="reported_se",
                    given_se=True,
                ),
                Clause("sd_slope_for_no_se", Slope(), root_n, kind="reported_se", given_se=False),
            ]
        ),
        "type_i_error": Rule([kind_statistics.size(margins), *c.floor]),
        "power": Rule([Clause("power", RejectionRate(), at_least(0.80))]),
        "warning_rate": Rule(
            [Clause("rate", RejectionRate(), None), control("control_rate", RejectionRate(), None)]
        ),
        "simultaneous_coverage": Rule(
            [c.coverage_band, control("under_covers", Coverage(), below(nominal))]
        ),
        "clustered_inference": Rule(
            [*c.calibrated, *c.miscalibrated, Clause("coverage_gain", CoverageGain(), None)],
            group="pair",
        ),
        "targeting_necessity": Rule(
            [c.equivalent, c.discriminated, Clause("displacement", Displacement(), at_least(0.25))],
            group="family",
        ),
        "bootstrap_coverage": Rule(c.floor),
        **cleverly_families.rules(margins),
    }


def rule_of(
    family: str, defaults: Mapping[str, Rule], overrides: Overrides, *, conservative: bool
) -> Rule:
    """The study's own rule, or the default with the regions that the study gives by clause name.

    A `conservative` study's default rules lose the limits on the safe side that it did not give.
    """
    given = overrides.get(family, {})
    if isinstance(given, Rule):
        return given
    if family not in defaults:
        raise StudyError(
            f"family {family!r} has no rule: declare one in rules. {nearest(family, defaults)}"
        )
    if not isinstance(given, Mapping):
        raise wrong(f"rules[{family!r}]", given, "a Rule, or a dict of clause name to region")
    clauses = {clause.name: clause for clause in defaults[family].clauses}
    for name in given.keys() - clauses.keys():
        raise StudyError(f"rules[{family!r}] has no clause {name!r}: {listed(clauses)} exist")
    for name, region in given.items():
        clauses[name] = clauses[name].moved_to(region)
    if conservative:
        eased = (c.for_conservative(keep_region=c.name in given) for c in clauses.values())
        clauses = {clause.name: clause for clause in eased if clause}
    chosen = {clause.option for clause in clauses.values() if clause.option and clause.region}
    kept = [c for c in clauses.values() if not chosen or c.option is None or c.option in chosen]
    return replace(defaults[family], clauses=kept)
