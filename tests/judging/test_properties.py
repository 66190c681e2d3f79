"""Property families and their rules."""

import json

import numpy as np
import pytest
import synthetic
from synthetic import BIASED, FAMILIES, GOOD, TERMS, Made, control, judged, of_family, prepared

from pytest_studies import StudyError, judge
from pytest_studies.rules import (
    Clause,
    ColumnMean,
    Coverage,
    Custom,
    Rule,
    at_least,
    at_most,
    default_rules,
    within,
)

DEFAULTS = default_rules(TERMS.margins)


def table(*arguments, **keywords):
    return judged(*prepared(*arguments, **keywords)).tables["properties.csv"].set_index("cell")


def test_every_default_family_has_rows_here():
    assert FAMILIES.keys() | {"root_n_rate"} == DEFAULTS.keys()


@pytest.mark.parametrize("family", DEFAULTS)
def test_a_family_passes_on_good_rows_and_fails_on_spoiled_ones(family):
    plan, frame, records = of_family(family)
    assert judged(plan, frame, records).passed
    # Biased by a constant, inert and overconfident, with a score that never closes.
    spoiled = frame.assign(estimate=frame["estimate"] + 1, std_error=0.001, covered=0, rejected=0)
    spoiled["estimate"] += np.random.default_rng(0).normal(size=len(frame))
    spoiled[[name for name in ("difference", "score") if name in frame]] = 1.0
    assert not all(
        each.passed for each in judged(plan, spoiled, records).verdicts if each.key[0] == family
    )


@pytest.mark.parametrize("family", DEFAULTS)
def test_every_clause_accounts_for_a_loss_or_says_that_it_cannot(family):
    cells = FAMILIES.get(family, FAMILIES["root_n_and_efficiency"])[0]
    found = judged(*of_family(family, lose=[(cell.name, 3) for cell in cells]))
    accounting = found.tables["property-failure-accounting.csv"].query("property == @family")
    unaccountable = accounting["statistic"] == "max"
    assert set(accounting["gate"][~unaccountable]) <= {"within bound"}
    assert set(accounting["gate"][unaccountable]) <= {"failures not accountable"}
    assert found.passed == (not unaccountable.any())
    assert len(accounting)


def test_a_control_that_is_not_wrong_is_red():
    found = table({"double_robustness": [GOOD, control()]})
    assert list(found["outcome"]) == ["fail", "pass"]


def test_a_group_shares_its_verdict():
    found = table({"mechanism_requirement": [GOOD, control()]})
    assert (found.loc["good", "passed"], found.loc["good", "property_passed"]) == (True, False)


def test_a_joint_clause_is_published_at_its_least_favourable_label():
    cells = [Made("a__on"), control("a__off", bias=2), Made("b__on"), control("b__off", bias=0.5)]
    assert list(table({"targeting_necessity": cells})["targeting_displacement"]) == pytest.approx(
        [0.5] * 4, abs=0.001
    )


def test_derived_controls_shrink_the_errors_or_add_noise_and_lose_what_their_base_loses():
    base = Made("x__right", count=3200, declared={"efficiency_bound": 1.0})
    whole, short = (
        prepared({"interval_calibration": [base]}, lose=lose) for lose in ([], [("x__right", 9)])
    )
    found = judged(*short).tables["properties.csv"].set_index("cell")
    assert found.loc["x__shrunken_se_control", "se_ratio"] == pytest.approx(0.7, abs=0.002)
    assert found.loc["x__noise_control", "efficiency_empirical_ratio"] == pytest.approx(
        2**0.5, abs=0.04
    )
    assert list(found["failed_replicates"]) == [1, 1, 1]
    assert list(short[1]["estimate"]) == list(whole[1].query("replicate != 9")["estimate"])


def test_rate_rows_are_derived_from_the_rungs():
    found = (
        judged(*of_family("root_n_rate"))
        .tables["properties.csv"]
        .set_index("cell")
        .loc["empirical_sd"]
    )
    assert (found["n"], found["replicates"], found["rate_sizes"]) == (1600, 2000, "100;400;1,600")
    assert found["slope"] == pytest.approx(-0.5, abs=0.001)


def test_a_verdict_budget_is_never_refilled_and_a_later_loss_shows_on_the_slope_alone():
    cells = [
        Made(f"n_{n}", n=n, count=1000, declared={"verdict_replicates": 800})
        for n in synthetic.SIZES
    ]
    found = table({"root_n_and_efficiency": cells}, lose=[("n_100", 5), ("n_400", 900)])
    assert list(found.loc[["n_100", "n_400", "empirical_sd"], "replicates"]) == [799, 800, 2998]
    assert list(found.loc[["n_100", "n_400", "empirical_sd"], "failed_replicates"]) == [1, 0, 2]


@pytest.mark.parametrize(("count", "vacuous"), [(748, False), (749, True)])
def test_a_clause_that_cannot_fail_is_named(count, vacuous):
    cells = [control("n_100", count=count), Made("n_400", n=400), Made("n_1600", n=1600)]
    assert (
        table({"root_n_and_efficiency": cells})["vacuous"] == "coverage_resolves"
    ).any() == vacuous


def test_a_loss_over_the_bound_fails_before_any_clause():
    found = judged(*prepared({"power": [Made("a", truth=1)]}, lose=[("a", r) for r in range(41)]))
    assert list(found.tables["property-failure-accounting.csv"]["clause"]) == ["bound"]
    assert not found.passed


def test_a_study_declares_a_rule_in_the_same_vocabulary():
    rule = Rule(
        [
            Clause("trimmed", ColumnMean("share", share=True), at_most(0.2)),
            Clause(
                "median",
                Custom("median error", lambda c: np.median(c["error"])),
                within(-0.01, 0.01),
            ),
        ]
    )
    cells = {
        "mine": [
            Made("a", extra={"share": (0.1, 0.01)}),
            Made("b", extra={"share": (0.3, 0.01)}),
            Made("c", "diagnostic"),
        ]
    }
    found = table(cells, {"mine": rule})
    assert [each["outcome"] for each in json.loads(found.loc["b", "clauses"])] == ["fail", "pass"]
    assert found.loc["a", "passed"]
    assert found.loc["c", ["passed", "outcome"]].isna().all()
    assert (
        table(cells, {"mine": rule}, lose=[("a", 0)]).loc["a", "gate"] == "failures not accountable"
    )


def test_a_column_that_a_clause_reads_and_no_row_has_is_red():
    rule = Rule([Clause("trimmed", ColumnMean("typo"), at_most(0.2))])
    assert table({"mine": [GOOD]}, {"mine": rule})["outcome"].iloc[0] == "fail"


VACUOUS = Rule(
    [
        Clause("covers", Coverage(), at_least(0.9)),
        Clause("any", Coverage(), at_least(0), role="control"),
    ]
)


@pytest.mark.parametrize(
    ("cells", "overrides", "message"),
    [
        ({"double_robustnes": [GOOD]}, {}, "has no rule.*Did you mean 'double_robustness'"),
        ({"power": [GOOD, BIASED]}, {}, "no clause reads the control cell power/control"),
        (
            {"clustered_inference": [GOOD, BIASED]},
            {},
            "needs a bound for its clause 'coverage_gain'",
        ),
        ({"generated_design": [GOOD, BIASED]}, {}, "needs a bound"),
        ({"double_robustness": [GOOD]}, {}, "no control cell"),
        ({"mine": [GOOD, BIASED]}, {"mine": VACUOUS}, "only controls whose clauses cannot fail"),
        ({"type_i_error": [GOOD]}, {}, "needs a cell of the family 'power'"),
        ({"root_n_and_efficiency": [Made("a"), Made("b", n=400)]}, {}, "at least 3 sizes"),
        ({"root_n_rate": [GOOD]}, {}, "derived from the cells"),
        (
            {"targeting_necessity": [Made("a__on"), control("b__off")]},
            {},
            "has no control with its label",
        ),
        ({"power": [GOOD, GOOD]}, {}, "declared twice"),
        ({"power": [GOOD]}, {"power": {"powr": at_least(0.9)}}, "no clause 'powr'"),
        ({"power": [GOOD]}, {"pwer": {}}, "rules names 'pwer'"),
    ],
)
def test_rules_that_do_not_resolve_are_errors(cells, overrides, message):
    with pytest.raises(StudyError, match=message):
        prepared(cells, overrides)


def test_judge_takes_the_default_rules_and_is_red_where_there_is_none():
    def judged_table(family, **keywords):
        return judge(
            synthetic.replicates(),
            properties=of_family(family)[1],
            margins=TERMS.margins,
            **keywords,
        )

    found = judged_table("interval_calibration", efficiency_bounds={"": 1.0})
    assert found.passed
    assert found.properties["efficiency_reported_ratio"].notna().all()
    found = judged_table("clustered_inference")
    assert (set(found.properties["outcome"]), found.passed) == ({"no rule"}, False)
    with pytest.raises(StudyError, match="names no cell"):
        judged_table("power", efficiency_bounds={"nothing": 1.0})
