"""Rules, and the default rule of every property family."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

from pytest_studies.errors import StudyError, listed, nearest, one_of, wrong
from pytest_studies.judging import truth
from pytest_studies.judging.cell_statistics import (
    Bias,
    ColumnMaximum,
    Coverage,
    Efficiency,
    RejectionRate,
    SERatio,
    SERatioPoint,
)
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.ladder_statistics import BiasBound, BiasGrowth, Slope
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.pair_statistics import (
    CoverageGain,
    Displacement,
    RMSERatio,
    SERatioDeficit,
    SpreadRatio,
)
from pytest_studies.judging.regions import (
    Region,
    above,
    any_of,
    at_least,
    at_most,
    below,
    outside,
    within,
)

RUNGS, RATES = "root_n_and_efficiency", "root_n_rate"
CALIBRATION_FAMILIES = ("interval_calibration", "clustered_calibration", "weighted_calibration")
DERIVED_KINDS = ("shrunken_se_control", "noise_control")


@dataclass(frozen=True)
class Rule:
    """A family's clauses, and the `group` of rows that share one verdict.

    The group is "row" or "pair" (a row and the cells that its joint clauses read), "label" or
    "family".
    """

    clauses: Sequence[Clause]
    _: KW_ONLY
    group: str = "row"

    def __post_init__(self) -> None:
        one_of("Rule.group", self.group, ("row", "pair", "label", "family"))
        given = self.clauses
        if not isinstance(given, list | tuple) or not all(isinstance(c, Clause) for c in given):
            raise wrong("Rule.clauses", given, "a list of Clause objects")
        names = [clause.name for clause in given]
        if not names or len(set(names)) < len(names):
            raise wrong("the names of Rule.clauses", names, "distinct, and at least one")
        object.__setattr__(self, "clauses", tuple(given))


Overrides = Mapping[str, Rule | Mapping[str, Region]]


def _control(clause: Clause) -> Clause:
    return replace(clause, name=f"control_{clause.name}", role="control")


def _of_kind(kind: str, prefix: str, *clauses: Clause) -> list[Clause]:
    return [replace(clause, name=f"{prefix}_{clause.name}", kind=kind) for clause in clauses]


def default_rules(margins: Margins) -> dict[str, Rule]:
    """Every family's rule. A region of None is for the study to declare."""
    control = partial(Clause, role="control")
    bias, nominal = margins.standardized_bias, 1 - margins.alpha
    low_end, high_end = margins.calibration_se_ratio
    equivalent = Clause("bias_equivalent", Bias(), within(-bias, bias))
    discriminated = control("bias_discriminated", Bias(), outside(-bias, bias))
    covers, not_too_often = truth.coverage_clauses(margins)
    covers = replace(covers, name="coverage_floor")
    floor = [covers, not_too_often]
    quick = SERatioPoint(rms_from_below=True)
    sane = replace(truth.se_clause(margins), name="se_sane", statistic=quick)
    valid = [equivalent, *floor, sane]
    union = Clause("se_plausible", SERatioPoint(), within(0.1, 10), given_se=True)
    se_band = Clause("se_calibrated", SERatio(), within(low_end, high_end))
    coverage_band = Clause("coverage_band", Coverage(), within(*margins.calibration_coverage))
    low = control("se_low", SERatio(), below(low_end))
    # Where a cell gives intervals alone, coverage decides, for its controls too.
    calibrated = [replace(se_band, given_se=True), coverage_band]
    miscalibrated = [
        replace(low, given_se=True),
        control("coverage_low", Coverage(), below(margins.calibration_coverage[0]), given_se=False),
    ]
    size = Clause(
        "size",
        RejectionRate(),
        at_most(margins.alpha + margins.type_i_margin),
        tolerance=within(*margins.size_tolerance),
        ideal=margins.alpha,
    )
    root_n = within(-0.625, -0.375)
    resolves = any_of(below(nominal), at_least(margins.coverage_floor))
    efficient = [
        Clause(f"{of}_efficiency", Efficiency(of), within(0.9, 1.1), given_bound=True, given_se=se)
        for of, se in (("empirical", None), ("reported", True))
    ]
    inefficient = control(
        "inefficient",
        Efficiency(),
        above(1.1),
        kind="noise_control",
        given_bound=True,
        replaces=low.name,
    )
    bias_bound = [
        Clause("bias_bound", BiasBound(), None),
        Clause("bias_bound_shrinks", BiasBound(relative=True), below(1)),
    ]
    shared = {
        ("double_robustness", "cde_robustness", "mar_robustness", "robustness_contract"): Rule(
            [equivalent, union, discriminated, _control(union)]
        ),
        CALIBRATION_FAMILIES: Rule([*calibrated, *efficient, *miscalibrated, inefficient]),
        ("treatment_score_necessity", "mechanism_term_necessity"): Rule(
            [se_band, low], group="family"
        ),
        (
            *("known_mechanism_accuracy", "ordinary_targeting"),
            *("treatment_complete_case", "corrected_mar_inference"),
        ): Rule([*valid, discriminated]),
        ("natural_course_identity", "static_reduction"): Rule(
            [Clause("identical", ColumnMaximum("difference"), None)]
        ),
    }
    return {family: rule for families, rule in shared.items() for family in families} | {
        RUNGS: Rule([*valid, control("coverage_resolves", Coverage(), resolves)]),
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
        "double_robust_contraction": Rule(
            [
                Clause("bias_contracts", Slope("bias"), below(0)),
                control("bias_persists", Slope("bias"), None),
            ]
        ),
        "type_i_error": Rule([size, *floor]),
        "power": Rule([Clause("power", RejectionRate(), at_least(0.80))]),
        "warning_rate": Rule(
            [Clause("rate", RejectionRate(), None), control("control_rate", RejectionRate(), None)]
        ),
        "simultaneous_coverage": Rule(
            [coverage_band, control("under_covers", Coverage(), below(nominal))]
        ),
        "crossfit_overfitting": Rule(
            [
                replace(se_band, region=within(0.85, 1.2)),
                replace(low, region=at_most(0.75)),
                Clause("coverage_gain", CoverageGain(), at_least(0.15)),
            ],
            group="pair",
        ),
        "clustered_inference": Rule(
            [*calibrated, *miscalibrated, Clause("coverage_gain", CoverageGain(), None)],
            group="pair",
        ),
        "few_cluster_reference": Rule([equivalent, *floor, Clause("se_ceiling", SERatio(), None)]),
        "targeting_necessity": Rule(
            [equivalent, discriminated, Clause("displacement", Displacement(), at_least(0.25))],
            group="family",
        ),
        "selector_necessity": Rule(
            [equivalent, discriminated, Clause("rmse_ratio", RMSERatio(), at_most(0.5))],
            group="family",
        ),
        "generated_design": Rule(
            [
                se_band,
                coverage_band,
                Clause("se_ratio_deficit", SERatioDeficit(), None, option="deficit"),
                control("control_se_ratio", SERatio(), None, option="bands"),
                control("control_coverage", Coverage(), None, option="bands"),
            ],
            group="family",
        ),
        "mechanism_requirement": Rule([equivalent, discriminated], group="family"),
        "estimand_weighting": Rule(
            [*floor, control("under_covers", Coverage(), below(margins.coverage_floor))],
            group="family",
        ),
        "bootstrap_coverage": Rule(floor),
        "randomizer_projection": Rule(
            [equivalent, _control(equivalent), Clause("spread_ratio", SpreadRatio(), None)],
            group="family",
        ),
        "repeat_stability": Rule([Clause("spread_ratio", SpreadRatio(), None)]),
        "single_robustness": Rule(bias_bound, group="family"),
        "sequential_double_robustness": Rule(
            [
                *(replace(clause, kind="both_correct*") for clause in valid),
                *(replace(clause, except_kind="both_correct*") for clause in bias_bound),
            ],
            group="pair",
        ),
        "one_wrong_inference": Rule(
            [
                *_of_kind("V*", "v", *valid),
                *_of_kind("C*", "c", equivalent, covers),
                Clause("c_se_high", SERatio(), above(high_end), kind="C*"),
                control("f_biased", Bias(), None, kind="F*"),
                replace(union, name="f_se_plausible", role="control", kind="F*"),
                control("g_bias_grows", BiasGrowth(), None, kind="G*"),
            ]
        ),
        "correction_necessity": Rule(
            [
                Clause("score_closed", ColumnMaximum("score"), None),
                control("score_open", Bias(standardized=False, column="initial_score"), None),
            ]
        ),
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
