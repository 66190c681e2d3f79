"""The default verdicts pass no wrong method, and fail no exact one."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from synthetic import BIASED, GOOD, Made, control, judged, normal_scores, prepared, replicates

from pytest_studies import Margins, judge
from pytest_studies.judging import spreads
from pytest_studies.rules import Clause, ColumnMean, Rule, SERatio, at_most, below, within

MARGINS = Margins(bootstrap_replicates=300)


def truth_test(frame, margins=MARGINS):
    return judge(frame, margins=margins).performance_tests.iloc[0]


def with_multiplier(multiplier, count=8000):
    frame = replicates(count=count)
    return frame.assign(ci_lower=frame.estimate - multiplier, ci_upper=frame.estimate + multiplier)


@pytest.mark.parametrize(
    ("frame", "leg"),
    [
        (with_multiplier(1.72), "coverage"),
        (with_multiplier(2.55), "over_coverage"),
        (with_multiplier(1.96).assign(std_error=0.86), "se_ratio"),
        (with_multiplier(1.96).assign(std_error=1.14), "se_ratio"),
    ],
)
def test_inside_the_margin_but_outside_the_tolerance_is_a_fail(frame, leg):
    outcomes = truth_test(frame).filter(like="_outcome")
    assert dict(outcomes[outcomes != "pass"]) == {f"{leg}_outcome": "fail"}


def test_a_method_is_judged_at_its_own_alpha():
    ninety = Margins(alpha=0.1, bootstrap_replicates=300)
    assert truth_test(with_multiplier(1.645), ninety)["passed"]
    assert truth_test(with_multiplier(1.645))["outcome"] == "fail"
    assert truth_test(with_multiplier(2.1), ninety)["outcome"] == "fail"


def test_lower_limits_read_the_root_mean_square_se_and_upper_ones_the_mean():
    ses = np.exp(0.6 * normal_scores(8000, "ses"))
    frame = replicates(count=8000, se=ses).eval("estimate = estimate * std_error")
    row = truth_test(frame)
    assert (row["se_ratio"], row["rms_se_ratio"]) == pytest.approx((0.84, 1), abs=0.04)
    assert row["passed"]
    assert truth_test(frame.assign(std_error=0.8 * ses))["se_ratio_outcome"] == "fail"
    assert truth_test(frame.assign(std_error=1.45 * ses))["se_ratio_outcome"] == "fail"
    assert "RMS SE ratio" in judge(frame, margins=MARGINS).html()


def test_a_degenerate_answer_covers_or_does_not():
    shares = stats.binom.ppf((np.arange(4000) + 0.5) / 4000, 40, 0.05) / 40
    half = 1.96 * np.sqrt(shares * (1 - shares) / 40)
    for columns in (
        {"std_error": half / 1.96},
        {"ci_lower": shares - half, "ci_upper": shares + half},
    ):
        row = truth_test(pd.DataFrame({"estimate": shares, "truth": 0.05, **columns}))
        assert (row["failed_replicates"], row["outcome"]) == (0, "fail")
        assert row["coverage"] == pytest.approx(0.868, abs=0.001)
    row = truth_test(replicates(se=0.0))
    assert (row["se_ratio"], row["coverage"], row["se_ratio_outcome"]) == (0, 0, "fail")


def test_where_replicates_were_lost_the_coverage_with_them_as_misses_is_shown():
    found = judge(replicates(count=1000, requested_replicates=1250), margins=MARGINS)
    assert list(found.summary.loc[0, ["coverage", "unconditional_coverage"]]) == [0.95, 0.76]
    assert "0.760" in found.text()
    assert "0.760 with those as misses" in found.html()


def test_the_rejection_rate_reads_the_p_value_and_else_the_interval():
    t = stats.t.ppf((np.arange(2000) + 0.5) / 2000, 4)
    frame = pd.DataFrame({"estimate": t, "std_error": 1.0, "truth": 0.0})

    def rate(table):
        return judge(table, margins=MARGINS).summary["rejection_rate"][0]

    assert rate(frame) == pytest.approx(0.122, abs=0.001)
    assert rate(frame.assign(df=4)) == 0.05
    assert rate(frame.assign(ci_lower=t - 2.1318, ci_upper=t + 2.1318)) == 0.1
    assert rate(frame.assign(p_value=stats.t.sf(t, 4))) == 0.05
    assert rate(frame.assign(p_value=stats.t.sf(t, 4)).drop(columns="std_error")) == 0.05
    assert rate(frame.assign(estimate=np.exp(t), truth=1, inference_scale="log", df=4)) == 0.05


@pytest.mark.parametrize("tied", [0, 0.8])
def test_a_few_diverged_fits_excuse_no_bias_and_no_difference(tied):
    frame = replicates(count=2000).drop(columns="std_error")
    frame.loc[: 2000 * tied, "estimate"] = 0.0
    frame.loc[1996:, "estimate"] = [1e4, -1e4, 1e4, -1e4]
    biased = frame.eval("estimate = estimate + 10")
    assert not truth_test(biased)["passed"]
    assert truth_test(biased)["bias_margin"] < 0.25 * 2.1
    both = pd.concat([frame, biased.assign(implementation="r")])
    pair = judge(
        both, subject="subject", references="r", comparison="related target", margins=MARGINS
    )
    assert pair.equivalence["similarity_outcome"][0] == "fail"


def test_the_sd_scales_the_margin_of_a_rare_event():
    for count in (5, 100):
        values = 1.0 * (np.arange(2000) < count)
        assert spreads.robust_sd(values) == pytest.approx(values.std(ddof=1))


def outcomes(cells, overrides=None, change=lambda frame: frame, **keywords):
    plan, frame, records = prepared(cells, overrides, **keywords)
    table = judged(plan, change(frame), records).tables["properties.csv"]
    return {
        (row.cell, clause["name"]): clause["outcome"]
        for row in table.itertuples()
        for clause in json.loads(row.clauses)
    }


def diverging(cell, signs=(1, -1, 1, -1)):
    def change(frame):
        frame.loc[frame.index[frame["cell"] == cell][:4], "estimate"] = 1e3 * np.array(signs)
        return frame

    return change


def test_diverged_fits_help_no_property_cell():
    found = outcomes({"double_robustness": [Made("a", bias=10), BIASED]}, change=diverging("a"))
    assert found["a", "bias_equivalent"] != "pass"
    growing = {"single_robustness": [Made("x__small"), Made("x__large", n=400, bias=1)]}
    bounds = {"single_robustness": {"bias_bound": below(1)}}
    found = outcomes(growing, bounds, diverging("x__small", (1, 1, 1, 1)))
    assert found["x__large", "bias_bound_shrinks"] == "fail"
    idle = {"selector_necessity": [GOOD, control(bias=1)]}
    assert outcomes(idle, change=diverging("control"))["good", "rmse_ratio"] != "pass"


def test_positive_cells_read_the_tolerances_and_a_conservative_study_drops_the_safe_side():
    def size_cell(se, **keywords):
        cells = {"type_i_error": [Made("a", se=se, count=8000)], "power": [Made("b", truth=1)]}
        found = outcomes(cells, **keywords)
        return {name for (_, name), outcome in found.items() if outcome != "pass"}

    assert size_cell(1) == set()
    assert size_cell(0.87) == size_cell(0.87, conservative=True) == {"size", "coverage_floor"}
    assert size_cell(1.6) == {"size", "over_coverage"}
    assert size_cell(1.6, conservative=True) == set()
    found = outcomes({"ordinary_targeting": [Made("a", se=1.14, count=8000), BIASED]})
    assert found["a", "se_sane"] == "fail"


@pytest.mark.parametrize("share", [False, True])
def test_ten_replicates_settle_no_mean(share):
    rules = {"mine": Rule([Clause("small", ColumnMean("x", share=share), at_most(0.1))])}
    cells = [
        Made(f"{name}_{count}", count=count, extra={"x": values})
        for name, values in (("varied", (0.08, 0.02)), ("zeros", (0, 0)))
        for count in (10, 2000)
    ]
    assert {cell: found for (cell, _), found in outcomes({"mine": cells}, rules).items()} == {
        "varied_10": "undecided",
        "varied_2000": "pass",
        "zeros_10": "undecided",
        "zeros_2000": "pass",
    }


@pytest.mark.parametrize(
    ("family", "wrong", "clause"),
    [
        ("ordinary_targeting", 1.0, "se_sane"),
        ("targeting_necessity", 0.3, "displacement"),
        ("selector_necessity", 1.0, "rmse_ratio"),
    ],
)
def test_ten_replicates_settle_no_other_statistic(family, wrong, clause):
    cells = [Made("good", count=10), control(bias=wrong, spread=1.5, count=10)]
    assert outcomes({family: cells})["good", clause] == "undecided"


def test_a_claim_about_a_standard_error_that_nobody_gave_is_red():
    cells = {"mine": [Made("a", alone=True)]}
    for given_se in (None, True):
        rule = Rule([Clause("ratio", SERatio(), within(0.5, 2), given_se=given_se)])
        assert outcomes(cells, {"mine": rule}) == {("a", "ratio"): "fail"}


def test_an_exact_interval_given_alone_passes_the_usual_property_cells(project):
    code = """
        from scipy.special import gammaincinv

        def fit(x):
            k = (len(x) - 1) / 2
            return {"mean": Estimate(x.var(ddof=1), ci=k * x.var(ddof=1) / gammaincinv(k, [0.975, 0.025]))}
    """
    project.study(
        code,
        scenarios="{'normal': Scenario(draw, {'mean': 1.0})}",
        n=8,
        replicates=2000,
        cells="[*cells.calibration(), *cells.root_n_rate(sizes=[6, 24, 96])]",
    )
    project.run().green()
    assert project.table("property-replicates.csv.gz")["std_error"].isna().all()
    project.pytest("--study-bind").green()
    run = project.pytest("-m", "fast or differential").green()
    assert run.outcomes("binds-se_low") == {"skipped"}


def test_a_conservative_study_that_gives_a_ceiling_gets_no_tolerance_with_it():
    cells = {"bootstrap_coverage": [Made("a", se=1.6)]}
    for ceiling, outcome in ((1, "pass"), (0.97, "fail")):
        given = {"bootstrap_coverage": {"over_coverage": at_most(ceiling)}}
        assert outcomes(cells, given, conservative=True)["a", "over_coverage"] == outcome
