"""Each ready-made law has the truth that it states, and the feature that it names."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from pytest_studies import StudyError, laws

FEATURES = "skew", "tails", "ties", "contamination"
ERRORS = laws.one_sample("mean", *FEATURES).space["errors"]


def drawn(family, n=400_000, **levels):
    (scenario,) = family.grid(n=n, **levels).values()
    truth = scenario.truth["x" if "x" in scenario.truth else "estimate"]
    return scenario.draw(np.random.default_rng(19), n), truth


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize(
    ("target", "measure", "slack"),
    [("mean", np.mean, 0.006), ("median", np.median, 0.006), ("variance", np.var, 0.06)],
)
def test_one_sample(errors, target, measure, slack):
    x, truth = drawn(laws.one_sample(target, *FEATURES, effect=3), errors=errors)
    assert measure(x) == pytest.approx(truth, abs=slack)


@pytest.mark.parametrize(
    ("feature", "holds"),
    [
        ("skew", lambda x: stats.skew(x) > 0.9),
        ("tails", lambda x: stats.kurtosis(x) > 2),
        ("ties", lambda x: len(set(x)) < 22 and abs(stats.skew(x)) < 0.02),
        ("contamination", lambda x: stats.kurtosis(x) > 10),
    ],
)
def test_errors_have_their_feature(feature, holds):
    family = laws.one_sample("mean", feature)
    assert [holds(drawn(family, errors=each)[0]) for each in family.space["errors"]] == [
        each != "normal" for each in family.space["errors"]
    ]


def test_a_series_is_stationary_from_its_first_value():
    family, rng = laws.one_sample("variance", "serial", "skew"), np.random.default_rng(19)
    x = np.array([family.draw(rng, 2, "gamma", 0.8) for _ in range(20_000)])
    assert np.cov(x.T) == pytest.approx(np.array([[1, 0.8], [0.8, 1]]), abs=0.04)


@pytest.mark.parametrize(
    ("target", "measure"),
    [
        ("mean", lambda a, b: b.mean() - a.mean()),
        ("median", lambda a, b: np.median(b) - np.median(a)),
        ("variance", lambda a, b: b.var() / a.var()),
    ],
)
def test_groups(target, measure):
    family = laws.groups(target, "skew", "unequal_sizes", "unequal_spreads", effect=2, count=3)
    (first, _, last), truth = drawn(family, errors="exponential", size_ratio=2, spread_ratio=0.5)
    assert measure(first, last) == pytest.approx(truth, abs=0.008)
    assert len(last) == 2 * len(first)


@pytest.mark.parametrize(
    ("levels", "holds"),
    [
        ({"leverage": 1.0}, lambda d, e: stats.skew(d["x"]) > 4),
        ({"collinearity": 0.9}, lambda d, e: d["x"].corr(d["z"]) > 0.89),
        ({"heteroscedasticity": 0.5}, lambda d, e: abs(e).corr(d["x"]) > 0.3),
        ({"rho": 0.5}, lambda d, e: min(e.autocorr(), d["x"].autocorr()) > 0.49),
        ({"clusters": 20_000, "icc": 0.5}, lambda d, e: e.groupby(d["cluster"]).mean().var() > 0.5),
        ({"errors": "exponential"}, lambda d, e: stats.skew(e) > 1.9),
    ],
)
def test_regression(levels, holds):
    data, truth = drawn(laws.regression(effect=2), **levels)
    fitted = sm.OLS(data["y"], sm.add_constant(data[["x", "z"]])).fit()
    assert fitted.params["x"] == pytest.approx(truth, abs=0.015)
    assert holds(data, fitted.resid)


def test_proportion():
    x, truth = drawn(laws.proportion("rare_events"), p=0.01)
    assert (truth, x.mean()) == (0.01, pytest.approx(0.01, abs=0.0005))


def test_survival():
    levels = {"shape": 2.0, "censoring": 0.4}
    data, truth = drawn(laws.survival("log_hazard_ratio", effect=0.5), 4000, **levels)
    fitted = PHReg(data["time"], data[["treated"]], data["event"]).fit()
    assert fitted.params[0] == pytest.approx(truth, abs=0.08)
    data, truth = drawn(laws.survival("survival", effect=0.5), **levels)
    own = data[data["treated"] == 0]
    curve = SurvfuncRight(own["time"], own["event"])
    assert curve.surv_prob[curve.surv_times <= 1][-1] == pytest.approx(truth, abs=0.004)
    assert own["event"].mean() == pytest.approx(0.6, abs=0.004)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: laws.one_sample("mean", "skewed"), "'skew'"),
        (lambda: laws.one_sample("skew"), "the target"),
        (lambda: laws.one_sample("median", "skew", "serial"), "not known"),
        (lambda: laws.groups("mean", "censoring"), "a feature"),
    ],
)
def test_what_has_no_known_truth_is_refused(make, words):
    with pytest.raises(StudyError, match=words):
        make()
