"""Results that users already hold, and answers that hold arrays."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from pytest_studies import (
    Draw,
    Estimate,
    Interval,
    Margins,
    Posterior,
    PValue,
    StudyError,
    assert_agrees,
    assert_valid,
)

BETA = pd.Series([1.0, -2.0, 3.0], ["a", "b", "c"])


def normal(rng, n):
    return rng.normal(size=n)


def result_of(fit, **design):
    """Whatever its verdicts."""
    try:
        return assert_valid(fit, replicates=20, **design)
    except AssertionError as error:
        return error.result


def regression(rng, n):
    x = pd.DataFrame(rng.normal(size=(n, 3)), columns=BETA.index)
    return x @ BETA + rng.normal(size=n), x


@pytest.mark.parametrize(
    ("held", "unpacked", "truth"),
    [
        (lambda r: r, lambda r: PValue(r.pvalue), "null"),
        (lambda r: r.confidence_interval(), lambda r: Interval(*r.confidence_interval()), 0),
    ],
)
def test_scipys_results_are_answers(held, unpacked, truth):
    first, second = (
        result_of(lambda x, f=f: f(stats.ttest_1samp(x, 0)), draw=normal, truth=truth, n=9)
        for f in (held, unpacked)
    )
    pd.testing.assert_frame_equal(first.replicates, second.replicates)


def test_scipys_bootstrap_is_an_interval():
    def fit(x, rng):
        return stats.bootstrap([x], np.mean, n_resamples=99, random_state=rng)

    assert result_of(fit, draw=normal, truth=0, n=9).summary["answer_kind"][0] == "Interval"


@pytest.mark.parametrize("truth", [BETA, BETA[::-1], dict(BETA), {"c": 3}])
def test_a_statsmodels_fit_is_its_estimates_at_the_studys_level(truth):
    design = {"draw": regression, "truth": truth, "n": 12, "margins": Margins(alpha=0.1)}
    result = result_of(lambda data: sm.OLS(*data).fit(), **design)
    row = result.replicates.set_index(["estimand", "replicate"]).loc["c", 4]
    fitted = sm.OLS(*result.sample("law", 4)).fit()
    expected = [3, fitted.params["c"], *fitted.conf_int(0.1).loc["c"]]
    assert list(row[["truth", "estimate", "ci_lower", "ci_upper"]]) == pytest.approx(expected)


def test_fifty_coefficients_are_an_array_and_the_wrong_one_is_named():
    truth = np.arange(50.0)

    def fit(x):
        return Estimate(x + (truth == 17), std_error=np.ones(50))

    with pytest.raises(AssertionError, match=r"estimate\[17\]") as caught:
        assert_valid(fit, draw=lambda rng, n: rng.normal(truth), truth=truth, n=1, replicates=1500)
    verdicts = caught.value.result.verdicts
    assert len(verdicts) == 50
    assert list(verdicts[verdicts["outcome"] == "fail"]["estimand"]) == ["estimate[17]"]


def test_a_series_is_matched_by_its_labels_in_every_field():
    def fit(x):
        ends = pd.DataFrame({"low": BETA - 1, "high": BETA + 2}).iloc[[1, 2, 0]]
        return Estimate((BETA + x[0] / 9)[::-1], std_error=abs(BETA), ci=ends)

    rows = result_of(fit, draw=normal, truth=BETA, n=1).replicates
    assert (rows["ci_upper"] == rows["truth"] + 2).all()
    assert (rows["std_error"] == abs(rows["truth"])).all()
    assert (abs(rows["estimate"] - rows["truth"]) < 0.5).all()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Estimate(np.zeros(2), 1), "has 2 values, but the truth has 3"),
        (Estimate(0, 1), "the truth has 3 values, but it gave one answer"),
        (Estimate(BETA.rename({"c": "d"}), 1), "no answer for 'c'"),
    ],
)
def test_an_array_of_other_estimands_is_refused(answer, words):
    with pytest.raises(StudyError, match=words):
        assert_valid(lambda x: answer, draw=normal, truth=BETA, n=1)


def test_a_posterior_may_have_a_column_for_each_parameter():
    def draw(rng, n):
        means = rng.normal(size=3)
        return Draw(rng.normal(means), truth=means)

    def fit(x, rng):
        return Posterior(rng.normal(x / 2, 0.5**0.5, (50, 3)))

    assert len(assert_valid(fit, draw=draw, n=1).verdicts) == 3


def test_arrays_are_compared_estimand_by_estimand():
    with pytest.raises(AssertionError, match=r"\[2\]"):
        assert_agrees(lambda x: x, lambda x: x + np.array([0, 0, 1]), draw=normal, n=3)
