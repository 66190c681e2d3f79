"""The families of properties that only cleverly, a library of targeted learning, names."""

from __future__ import annotations

from dataclasses import replace

from pytest_studies.judging.cell_statistics import (
    Bias,
    ColumnMaximum,
    Coverage,
    SERatio,
)
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.ladder_statistics import BiasBound, BiasGrowth, Slope
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.pair_statistics import (
    CoverageGain,
    RMSERatio,
    SERatioDeficit,
    SpreadRatio,
)
from pytest_studies.judging.regions import (
    above,
    at_least,
    at_most,
    below,
    within,
)
from pytest_studies.judging.rule import CommonClauses, Rule, as_control, control

#: These are judged as `interval_calibration` is, and have its derived controls.
CALIBRATIONS = ("clustered_calibration", "weighted_calibration")


def _of_kind(kind: str, prefix: str, *clauses: Clause) -> list[Clause]:
    return [replace(clause, name=f"{prefix}_{clause.name}", kind=kind) for clause in clauses]


def rules(margins: Margins) -> dict[str, Rule]:
    c, high_end = CommonClauses(margins), margins.calibration_se_ratio[1]
    bias_bound = [
        Clause("bias_bound", BiasBound(), None),
        Clause("bias_bound_shrinks", BiasBound(relative=True), below(1)),
    ]
    shared = {
        ("cde_robustness", "mar_robustness", "robustness_contract"): Rule(c.robust),
        CALIBRATIONS: Rule(c.calibration),
        ("treatment_score_necessity", "mechanism_term_necessity"): Rule(
            [c.se_band, c.se_low], group="family"
        ),
        (
            *("known_mechanism_accuracy", "ordinary_targeting"),
            *("treatment_complete_case", "corrected_mar_inference"),
        ): Rule([*c.valid, c.discriminated]),
        ("natural_course_identity", "static_reduction"): Rule(
            [Clause("identical", ColumnMaximum("difference"), None)]
        ),
    }
    return {family: rule for families, rule in shared.items() for family in families} | {
        "double_robust_contraction": Rule(
            [
                Clause("bias_contracts", Slope("bias"), below(0)),
                control("bias_persists", Slope("bias"), None),
            ]
        ),
        "crossfit_overfitting": Rule(
            [
                replace(c.se_band, region=within(0.85, 1.2)),
                replace(c.se_low, region=at_most(0.75)),
                Clause("coverage_gain", CoverageGain(), at_least(0.15)),
            ],
            group="pair",
        ),
        "few_cluster_reference": Rule(
            [c.equivalent, *c.floor, Clause("se_ceiling", SERatio(), None)]
        ),
        "selector_necessity": Rule(
            [c.equivalent, c.discriminated, Clause("rmse_ratio", RMSERatio(), at_most(0.5))],
            group="family",
        ),
        "generated_design": Rule(
            [
                c.se_band,
                c.coverage_band,
                Clause("se_ratio_deficit", SERatioDeficit(), None, option="deficit"),
                control("control_se_ratio", SERatio(), None, option="bands"),
                control("control_coverage", Coverage(), None, option="bands"),
            ],
            group="family",
        ),
        "mechanism_requirement": Rule([c.equivalent, c.discriminated], group="family"),
        "estimand_weighting": Rule(
            [*c.floor, control("under_covers", Coverage(), below(margins.coverage_floor))],
            group="family",
        ),
        "randomizer_projection": Rule(
            [c.equivalent, as_control(c.equivalent), Clause("spread_ratio", SpreadRatio(), None)],
            group="family",
        ),
        "repeat_stability": Rule([Clause("spread_ratio", SpreadRatio(), None)]),
        "single_robustness": Rule(bias_bound, group="family"),
        "sequential_double_robustness": Rule(
            [
                *(replace(clause, kind="both_correct*") for clause in c.valid),
                *(replace(clause, except_kind="both_correct*") for clause in bias_bound),
            ],
            group="pair",
        ),
        "one_wrong_inference": Rule(
            [
                *_of_kind("V*", "v", *c.valid),
                *_of_kind("C*", "c", c.equivalent, c.covers),
                Clause("c_se_high", SERatio(), above(high_end), kind="C*"),
                control("f_biased", Bias(), None, kind="F*"),
                replace(c.plausible, name="f_se_plausible", role="control", kind="F*"),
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
