"""Truth tests and paired tests of tables."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from synthetic import normal_scores, replicates

from pytest_studies import Margins, StudyError, judge
from pytest_studies.judging import outside
from pytest_studies.judging.terms import Comparison, Terms

MARGINS = Margins(bootstrap_replicates=500)
PAIRED = Terms(margins=MARGINS, subject="subject", comparisons=(Comparison("r"),))


def truth_test(frame, **switches):
    return (
        outside.judge_table(frame, Terms(margins=MARGINS, **switches))
        .tables["performance-tests.csv"]
        .iloc[0]
    )


def paired_test(subject, reference, **changes):
    terms = dataclasses.replace(PAIRED, **changes)
    return (
        outside.judge_table(pd.concat([subject, reference], ignore_index=True), terms)
        .tables["equivalence.csv"]
        .iloc[0]
    )


def test_a_correct_estimator_passes_every_leg():
    row = truth_test(replicates(count=3000), calibrated=True)
    assert row["passed"]
    assert set(row.filter(like="_outcome")) == {"pass"}


@pytest.mark.parametrize(
    ("frame", "switches", "leg"),
    [
        (replicates(shift=0.4), {}, "bias"),
        (replicates(se=0.7), {}, "se_ratio"),
        (replicates(se=0.7), {}, "coverage"),
        (replicates(se=1.4), {}, "se_ratio"),
        (
            replicates().eval("ci_lower = estimate - 19.6\nci_upper = estimate + 19.6"),
            {},
            "over_coverage",
        ),
        (
            replicates(count=300).eval("ci_lower = estimate - 19.6\nci_upper = estimate + 19.6"),
            {},
            "over_coverage",
        ),
        (replicates(count=3000, se=1.15), {"calibrated": True}, "se_calibration"),
        (replicates(count=9000, se=0.85), {"calibrated": True}, "coverage_calibration"),
        (
            replicates(count=3000).eval("ci_lower = estimate - 2.25\nci_upper = estimate + 2.25"),
            {"calibrated": True},
            "width_calibration",
        ),
        (replicates(se=0.7), {"conservative": True}, "se_ratio"),
        (replicates(spread=0.0), {}, "bias"),
    ],
)
def test_each_leg_of_a_truth_test_can_fail(frame, switches, leg):
    row = truth_test(frame, **switches)
    assert (row[f"{leg}_outcome"], row["outcome"], row["passed"]) == ("fail", "fail", False)


def test_a_conservative_method_may_be_too_wide():
    assert truth_test(replicates(se=3.0), conservative=True)["passed"]


def test_a_small_budget_is_undecided_which_is_red_and_says_what_would_settle_it():
    row = truth_test(replicates(count=80))
    assert (row["outcome"], row["passed"]) == ("undecided", False)
    assert row["replicates_needed"] > 200


def test_intervals_that_never_cover_are_a_red_verdict_and_no_error():
    assert truth_test(replicates(shift=50))["coverage"] == 0


@pytest.mark.parametrize(
    ("scale", "inverse"), [("log", np.exp), ("negative_log_complement", lambda w: -np.expm1(-w))]
)
def test_another_scale_gives_the_verdicts_of_its_transform(scale, inverse):
    plain = replicates(shift=3.01, spread=0.1, se=0.1, truth=3.0)
    mapped = plain.assign(
        estimate=inverse(plain["estimate"]), truth=inverse(3.0), inference_scale=scale
    )
    numbers = ["bias", "coverage", "se_ratio", "se_ratio_ci_lower"]
    assert list(truth_test(mapped)[numbers]) == pytest.approx(list(truth_test(plain)[numbers]))


def test_a_truth_that_varies_is_judged_by_the_errors():
    truths = 10 * normal_scores(1200, "truths")
    frame = replicates(truth=truths).eval("estimate = estimate + truth")
    assert truth_test(frame, truth_varies=True)["se_ratio"] == pytest.approx(1, abs=0.01)
    with pytest.raises(StudyError, match="truth varies"):
        truth_test(frame)


def test_the_summary_has_the_measures_of_morris_white_and_crowther():
    frame = pd.DataFrame({"estimate": [1.0, 2, 3, 6], "std_error": [1.0, 1, 2, 2], "n": 25})
    row = judge(frame, truth=2).summary.iloc[0]
    sd = np.sqrt(14 / 3)
    expected = {
        "bias": 1,
        "bias_mcse": sd / 2,
        "empirical_se": sd,
        "empirical_se_mcse": sd / np.sqrt(6),
        "mse": 4.5,
        "model_se": np.sqrt(2.5),
        "model_se_mcse": np.sqrt(3 / 40),
        "relative_se_error": 100 * (np.sqrt(2.5) / sd - 1),
        "coverage": 0.75,
        "bias_eliminated_coverage": 0.75,
        "rejection_rate": 0.5,
        "root_n_bias": 5,
        "se_ratio": 1.5 / sd,
    }
    assert dict(row[list(expected)]) == pytest.approx(expected)


def test_an_interval_given_alone_gets_no_standard_error_and_coverage_decides():
    def alone(below, above):
        frame = replicates(count=3000).drop(columns="std_error")
        ends = {"ci_lower": frame["estimate"] - below, "ci_upper": frame["estimate"] + above}
        return judge(frame.assign(**ends), margins=MARGINS)

    judged = alone(1.75, 2.3263)
    summary, test = judged.summary.iloc[0], judged.performance_tests.iloc[0]
    assert judged.passed
    assert summary[["mean_std_error", "model_se", "se_ratio"]].isna().all()
    assert pd.isna(test["se_ratio_outcome"])
    expected = {
        "mean_width": 4.0763,
        "median_width": 4.0763,
        "miss_above": 0.04,
        "miss_below": 0.01,
    }
    assert dict(summary[list(expected)]) == pytest.approx(expected, abs=0.0005)
    assert "coverage decides" in judged.html()
    assert alone(1.6, 1.6).performance_tests["coverage_outcome"][0] == "fail"
    assert alone(2.6, 2.6).performance_tests["over_coverage_outcome"][0] == "fail"


def test_point_estimates_alone_test_no_inference_and_say_so():
    both = pd.concat([replicates(), replicates("r")]).drop(columns="std_error")
    judged = judge(both, subject="subject", references="r", margins=MARGINS)
    assert judged.passed
    assert judged.equivalence["coverage_outcome"].isna().all()
    assert "Inference was not tested" in judged.text()
    assert "Inference was not tested" in judged.html()


@pytest.mark.parametrize(
    ("subject", "reference", "route", "leg"),
    [
        ({}, {}, "equivalent", None),
        ({}, {"shift": 0.3}, "different", "similarity"),
        ({"spread": 1.3, "se": 1.3}, {}, "inferior", "rmse"),
        (
            {"ci_lower": lambda f: f.estimate - 1.5, "ci_upper": lambda f: f.estimate + 1.5},
            {},
            "inferior",
            "coverage",
        ),
        ({"se": 1.18}, {}, "inferior", "calibration"),
        ({}, {"se": 0.7}, "different", "agreement"),
        ({}, {"se": 0.7, "shift": 0.5}, "different", "similarity"),
        ({}, {"shift": 0.15}, "undecided", None),
        ({"initial_estimate": lambda f: f.estimate}, {}, "untargeted", None),
        ({"initial_estimate": lambda f: f.estimate + 0.01}, {}, "equivalent", None),
    ],
)
def test_the_routes_of_a_paired_test(subject, reference, route, leg):
    derived = {key: value for key, value in subject.items() if callable(value)}
    ours = replicates(**{k: v for k, v in subject.items() if k not in derived}).assign(**derived)
    theirs = replicates("r", **reference).eval(
        "estimate = estimate + 0.03 * @normal_scores(1200, 'noise')",
        local_dict={"normal_scores": normal_scores},
    )
    row = paired_test(ours, theirs)
    assert (row["route"], row["passed"]) == (route, route in ("equivalent", "superior"))
    assert leg is None or row[f"{leg}_outcome"] == "fail"


def test_a_different_estimator_may_be_superior_without_being_similar():
    comparisons = (Comparison("r", overrides={"all:*": "different estimator"}),)
    assert (
        paired_test(replicates(), replicates("r", se=0.7, shift=0.5), comparisons=comparisons)[
            "route"
        ]
        == "superior"
    )


def test_incomparable_standard_errors_leave_out_only_the_calibration_leg():
    row = paired_test(
        replicates(se=1.18),
        replicates("r"),
        comparisons=(Comparison("r", incomparable_se=("estimate",)),),
    )
    assert row["passed"]
    assert not row["se_comparable"]
    assert pd.isna(row["calibration_excess_upper"])


def test_a_reference_gates_nothing_but_without_a_subject_every_method_does():
    both = pd.concat([replicates(), replicates("r", se=0.5)])
    assert judge(both, subject="subject", margins=MARGINS).passed
    assert not judge(both, margins=MARGINS).passed


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("estimate", np.nan, "estimate is missing"),
        ("std_error", -1.0, "negative"),
        ("std_error", np.inf, "not finite"),
        ("ci_upper", np.inf, "end of the interval"),
        ("ci_upper", -99.0, "inverted"),
        ("covered", 2, "not 0 or 1"),
        ("covered", 0, "disagrees"),
        ("inference_estimate", 100.0, "does not match"),
    ],
)
def test_an_invalid_row_is_a_record_and_makes_its_cell_red(column, value, reason):
    frame = replicates().eval(
        "ci_lower = estimate - 1.96\nci_upper = estimate + 1.96\ninference_estimate = estimate"
    )
    frame["covered"] = (abs(frame["estimate"]) < 1.96).astype(int)
    frame.loc[abs(frame["estimate"]).idxmin(), column] = value
    judged = judge(frame, margins=MARGINS)
    (record,) = judged.failures.itertuples()
    assert (record.kind, judged.passed) == ("invalid_result", False)
    assert reason in record.message
    assert judged.performance_tests["gate"][0] == "bound exceeded"


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (replicates().drop(columns="estimate"), "no column 'estimate'"),
        (replicates().drop(columns="truth"), "no column 'truth'"),
        (replicates(replicate=0), "replicate 0 is repeated"),
        (replicates(replicate=0.5), "whole number"),
        (replicates(inference_scale="logit"), "'logit' is unknown"),
        (replicates(inference_scale="log"), "outside the domain"),
        (replicates(truth=np.inf), "not finite"),
        (replicates(n=np.arange(1200)), "n varies"),
        (replicates(count=1), "at least 2 valid rows"),
        (replicates(count=0), "no rows"),
        (replicates(estimate="high"), "must be a number"),
        (replicates(ci_lower=0.0), "no column 'ci_upper'"),
        (replicates(requested_replicates=10), "requested_replicates is 10"),
    ],
)
def test_a_malformed_table_is_an_error(frame, message):
    with pytest.raises(StudyError, match=message):
        judge(frame)


def test_a_row_that_one_method_lacks_is_a_lost_replicate():
    both = pd.concat([replicates(), replicates("r")[1:]])
    judged = judge(both, subject="subject", references=["r"], margins=MARGINS)
    assert list(judged.failures["kind"]) == ["missing_row"]
    assert judged.equivalence["route"][0] == "bound exceeded"


def test_a_reference_that_lacks_a_cell_cannot_be_paired():
    both = pd.concat(
        [replicates(estimand="a"), replicates(estimand="b"), replicates("r", estimand="a")]
    )
    with pytest.raises(StudyError, match=r"'r' has no rows for .* 'b'"):
        judge(both, subject="subject", references=["r"])
