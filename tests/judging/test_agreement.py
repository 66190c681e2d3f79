"""A matching implementation matches on each sample. Any other is compared by its distances."""

import numpy as np
import pandas as pd
import pytest
from support import MEAN_R
from synthetic import normal_scores, replicates

from pytest_studies import Margins, PyReference, Scenario, StudyError, StudyRecord, judge
from pytest_studies.judging import outside
from pytest_studies.judging.terms import Comparison, Terms

MARGINS = Margins(bootstrap_replicates=300)
COUNT = 4000
NOISE = normal_scores(COUNT, "noise")
SUBJECT = replicates(count=COUNT)


def compared(reference, subject=SUBJECT, **keywords):
    both = pd.concat([subject, reference.assign(implementation="r")])
    judged = judge(both, subject="subject", references="r", margins=MARGINS, **keywords)
    return judged.equivalence.iloc[0]


def moved(frame=SUBJECT, **by):
    return frame.assign(**{name: frame[name] + amount for name, amount in by.items()})


def at(replicate, amount):
    return amount * (np.arange(COUNT) == replicate)


def with_ends(frame=SUBJECT):
    return frame.assign(ci_lower=frame["estimate"] - 1.96, ci_upper=frame["estimate"] + 1.96)


@pytest.mark.parametrize(
    ("reference", "share", "outcome"),
    [
        (moved(estimate=0.1 * NOISE), 0.988, "pass"),
        (moved(estimate=0.13 * NOISE), 0.946, "undecided"),
        (moved(estimate=0.2 * NOISE), 0.789, "fail"),
        (SUBJECT.assign(std_error=np.exp(0.04 * NOISE)), 0.988, "pass"),
        (SUBJECT.assign(std_error=np.exp(0.08 * NOISE)), 0.789, "fail"),
        (moved(with_ends(), ci_lower=0.15 * NOISE, ci_upper=0.15 * NOISE), 0.991, "pass"),
        (moved(with_ends(), ci_lower=0.3 * NOISE, ci_upper=0.3 * NOISE), 0.809, "fail"),
        (replicates(count=COUNT, stream="another half"), 0.14, "fail"),
    ],
)
def test_the_share_of_samples_that_agree(reference, share, outcome):
    row = compared(reference)
    assert row["agreement"] == pytest.approx(share, abs=0.012)
    assert (row["agreement_outcome"], row["passed"]) == (outcome, outcome == "pass")


@pytest.mark.parametrize("column", ["estimate", "std_error", "ci_upper"])
def test_twins_may_not_differ_on_even_one_sample(column):
    near, far = (
        compared(moved(with_ends(), **{column: at(77, gap)}), with_ends()) for gap in (0.009, 0.02)
    )
    assert (near["route"], near["twins"]) == ("equivalent", "estimate;std_error;interval")
    assert (far["route"], far["agreement"], far["worst_replicate"]) == ("different", 1, 77)


def test_two_are_twins_in_each_part_on_its_own():
    reference = moved(std_error=0.01 * NOISE)
    assert list(compared(reference)[["twins", "passed"]]) == ["estimate", True]
    assert not compared(moved(reference, estimate=at(5, 0.02)))["passed"]


def test_a_tolerance_replaces_both_rules():
    assert compared(moved(estimate=at(5, 0.2)), tolerance=0.21)["passed"]
    assert compared(moved(estimate=0.2 * NOISE), tolerance=1)["agreement_outcome"] == "pass"
    assert compared(moved(estimate=0.01 * NOISE), tolerance=0.03)["route"] == "different"
    assert compared(moved(std_error=0.02), tolerance=0.01)["route"] == "different"


def test_a_huge_standard_error_on_one_side_excuses_no_gap():
    diverged = moved(estimate=at(9, 1e4), std_error=at(9, 1e9))
    for pair in ((diverged, SUBJECT), (SUBJECT, diverged)):
        assert compared(*pair, tolerance=100)["largest_gap"] > 9000


def test_without_standard_errors_the_unit_is_the_estimates_spread():
    points = SUBJECT.drop(columns="std_error").eval("estimate = 100 * estimate")
    assert compared(moved(points, estimate=10 * NOISE), points)["passed"]
    assert compared(moved(points, estimate=20 * NOISE), points)["route"] == "different"
    row = compared(with_ends().drop(columns="std_error"), with_ends())
    assert (row["passed"], row["se_comparable"], row["twins"]) == (True, False, "estimate;interval")


def test_incomparable_standard_errors_still_leave_the_intervals_to_agree():
    other = with_ends().assign(std_error=1e-3)
    assert not compared(other, with_ends())["passed"]
    assert compared(other, with_ends(), incomparable_se="estimate")["passed"]
    assert not compared(moved(other, ci_upper=0.6), with_ends(), incomparable_se="estimate")[
        "passed"
    ]


def test_degenerate_answers_agree_through_rounding_and_not_with_a_real_one():
    subject = SUBJECT.assign(std_error=1 - at(3, 1.0))
    assert compared(moved(subject, std_error=at(3, 1e-17)), subject)["passed"]
    assert compared(SUBJECT, subject)["route"] == "different"


def test_the_same_answer_on_another_scale_agrees():
    ratios = np.exp(0.1 * with_ends()[["estimate", "truth", "ci_lower", "ci_upper"]])
    subject = SUBJECT.assign(**ratios, std_error=0.1, inference_scale="log")
    reference = subject.assign(std_error=0.1 * ratios["estimate"], inference_scale="identity")
    assert compared(reference, subject)["passed"]


def test_a_lost_sample_does_not_agree():
    reference = moved(estimate=0.12 * NOISE).assign(implementation="r")
    terms = Terms(
        margins=MARGINS,
        subject="subject",
        comparisons=(Comparison("r"),),
        failure_bounds={"r": 0.05},
    )
    whole, short = (
        outside.judge_table(pd.concat([SUBJECT, reference[start:]]), terms) for start in (0, 80)
    )
    assert whole.passed
    assert not short.passed
    line = short.tables["failure-accounting.csv"].query("clause == 'agreement'").iloc[0]
    assert line["gate"] == "worst case fails"


@pytest.mark.parametrize(
    ("ours", "theirs", "route"),
    [
        (1, 3, "superior"),
        (1, 0.7, "superior"),
        (3, 1, "inferior"),
        (0.7, 1, "inferior"),
        (1, 1, "equivalent"),
    ],
)
def test_another_estimators_coverage_is_read_as_distance_from_nominal(ours, theirs, route):
    subject, reference = (SUBJECT.assign(std_error=se) for se in (ours, theirs))
    row = compared(reference, subject, comparison="different estimator", incomparable_se="estimate")
    assert row["route"] == route
    assert pd.isna(row["agreement_outcome"])


def test_a_matching_implementation_is_never_superior():
    reference = SUBJECT.assign(std_error=0.92)
    assert compared(reference, comparison="different estimator")["route"] == "superior"
    assert compared(reference)["route"] == "equivalent"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tolerance": -1}, "tolerance must be a number of standard errors"),
        ({"tolerance": "0.1"}, "tolerance must be a finite number"),
        ({"tolerance": 0.1, "comparison": "related target"}, "only a matching implementation"),
    ],
)
def test_a_tolerance_that_means_nothing_is_refused(fields, message):
    with pytest.raises(StudyError, match=message):
        StudyRecord(
            slug="a",
            scenarios={"a": Scenario(print, {"a": 0})},
            fit=print,
            references=[PyReference("r", print, **fields)],
            **dict.fromkeys(("n", "replicates", "seed"), 9),
        )


def test_a_rare_branch_in_r_is_named_with_a_command_that_replays_it(project):
    project.write("mean.R", MEAN_R.replace("mean(data),", "mean(data) + 0.01 * (data[1] > 4.9),"))
    run = project.study(references="[RReference('r', 'mean.R')]").run().red("a rare branch")
    worst = project.table("equivalence.csv", "red", ".studies-cache/mean")["worst_replicate"][0]
    assert f"The worst sample is replicate {worst}, where the estimate is" in run.output
    assert f"--study-replay normal:{worst}" in run.message("paired")
    project.study(references="[RReference('r', 'mean.R', tolerance=0.2)]")
    project.run("--study-out=draft").green()
