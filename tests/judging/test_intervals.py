"""Seeds, regions and intervals, against values from elsewhere."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_studies import Margins
from pytest_studies.judging import bootstrap, intervals, ratios
from pytest_studies.judging.arms import DEVIATION, ERROR, SE, Arm
from pytest_studies.judging.regions import Bands, Measure
from pytest_studies.judging.statistic import Context
from pytest_studies.rules import (
    SERatio,
    SERatioPoint,
    above,
    any_of,
    at_least,
    at_most,
    below,
    outside,
    within,
)
from pytest_studies.runtime import seeds


def arm(errors, ses, lost=()):
    ids = np.setdiff1d(np.arange(len(errors) + len(lost)), lost)
    return Arm(ids, {ERROR: errors, DEVIATION: errors, SE: ses}, np.array(lost, int), ("a",))


def test_the_seed_of_a_replicate_is_pinned():
    assert f"{seeds.seed(1, 'replicate', 'a', 0):x}" == "c4ee0f1d357ad5b0795aca8ed63b929e"


@pytest.mark.parametrize("hits", [0, 1, 380, 400])
def test_the_exact_rate_is_clopper_and_pearsons(hits):
    found, expected = (
        intervals.exact_rate(hits, 400, 0.99),
        stats.binomtest(hits, 400).proportion_ci(0.99),
    )
    assert (found.lower, found.upper) == pytest.approx(expected, abs=1e-11)


def test_the_student_interval_is_scipys():
    values = np.random.default_rng(0).normal(size=30)
    found = intervals.student(values, 0.99)
    assert (found.lower, found.upper) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(0.99)
    )


def test_tangos_bound_does_not_collapse_without_discordant_pairs():
    assert intervals.tango(np.ones(1600), np.ones(1600), 0.99).lower == pytest.approx(
        -0.003371, abs=1e-6
    )


def test_under_normal_errors_the_se_ratios_interval_is_nearly_the_exact_one():
    errors = 1e6 + stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    found = SERatio().measure([arm(errors, np.ones(2000))], Context(Margins(), 7))
    exact = np.sqrt(np.array(stats.chi2.interval(0.99, 1999)) / 1999) / errors.std(ddof=1)
    assert (found.lower, found.upper) == pytest.approx(exact, abs=0.004)


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.expon(), stats.t(5), stats.lognorm(1), stats.poisson(1)]
)
def test_the_intervals_of_the_se_ratio_and_the_bias_miss_no_more_than_they_say(law):
    """At a nominal 1%, a studentized bootstrap misses the lognormal law's SE ratio in 5%."""
    rng, context, misses = np.random.default_rng(5), Context(Margins(), 1), np.zeros(2)
    for errors in (law.rvs((1500, 400), random_state=rng) - law.mean()) / law.std() - 0.25:
        ratio = SERatio().measure([arm(errors, np.ones(400))], context)
        bias = ratios.standardized_mean(errors, 0.99, errors.std(ddof=1))
        misses += [not ratio.lower <= 1 <= ratio.upper, bias.upper < -0.25]
    assert (misses <= stats.binom.ppf(0.99, 1500, [0.01, 0.005])).all()


def test_the_bootstrap_does_not_depend_on_its_chunks(monkeypatch):
    cell = arm(*np.random.default_rng(2).uniform(1, 2, (2, 101)))
    (whole,) = bootstrap.Bootstrap(1, 300).moments([cell])
    monkeypatch.setattr(bootstrap, "CHUNK_BYTES", 8 * 101 * 7)
    (chunked,) = bootstrap.Bootstrap(1, 300).moments([cell])
    np.testing.assert_allclose(chunked.means, whole.means, atol=1e-14)


def test_a_completed_arm_is_resampled_as_if_it_had_been_whole():
    errors, ses = np.random.default_rng(3).uniform(1, 2, (2, 60))
    lost, drawn = [0, 17, 59], bootstrap.Bootstrap(1, 200)
    survivors = arm(np.delete(errors, lost), np.delete(ses, lost), lost)
    completed = survivors.completed({ERROR: errors[lost], SE: ses[lost]})
    found, expected = drawn.moments([completed, arm(errors, ses)])
    np.testing.assert_allclose(found.mean_se / found.sd, expected.mean_se / expected.sd, rtol=1e-10)


@pytest.mark.parametrize(
    ("region", "lower", "upper", "outcome"),
    [
        (within(0, 1), 0, 1, "pass"),
        (within(0, 1), 1, 2, "undecided"),
        (within(0, 1), -1, 2, "undecided"),
        (within(0, 1), 1.1, 2, "fail"),
        (at_least(1), 1, 2, "pass"),
        (above(1), 1, 2, "undecided"),
        (above(1), 0, 1, "fail"),
        (at_most(1), 0, 1, "pass"),
        (below(1), 1, 1, "fail"),
        (outside(0, 1), 1.1, 2, "pass"),
        (outside(0, 1), -1, 2, "undecided"),
        (outside(0, 1), 0, 1, "fail"),
        (any_of(below(0), above(5)), 6, 7, "pass"),
        (at_least(0), 1, np.inf, "fail"),
        (at_most(0), np.nan, np.nan, "fail"),
    ],
)
def test_the_three_outcomes(region, lower, upper, outcome):
    assert region.outcome(Measure((lower + upper) / 2, lower, upper, 100)) == outcome


@given(st.floats(-9, 9), st.sampled_from([within(0, 1), outside(0, 1), above(0), at_most(1)]))
def test_a_point_is_never_undecided(value, region):
    assert region.outcome(Measure.point(value, 10)) != "undecided"


def test_the_budget_that_settles_a_clause():
    assert at_most(1).replicates_needed(Measure(0.75, 0.25, 1.25, 100)) == 400
    assert at_most(1).replicates_needed(Measure(1, 0.5, 1.5, 100)) is None


def test_lower_limits_read_the_root_mean_square_ratio():
    rng, context = np.random.default_rng(4), Context(Margins(), 1)
    errors, ses = rng.standard_normal(4000), rng.uniform(0.2, 2, 4000)
    found = SERatioPoint(rms_from_below=True).measure([arm(errors, ses)], context).from_below
    squares = (errors - errors.mean()) ** 2
    influence = (ses**2 / np.mean(ses**2) - squares / squares.mean()) / 2
    ratio = np.sqrt(np.mean(ses**2) / errors.var(ddof=1))
    expected = ratio * np.exp(stats.norm.interval(0.99, scale=influence.std() / 4000**0.5))
    assert found.value == pytest.approx(ratio)
    assert (found.lower, found.upper) == pytest.approx(expected, abs=0.003)


def test_a_share_that_never_varies_still_has_an_interval_which_shrinks():
    small, large = (intervals.bounded_mean(np.full(size, 0.05), 0.99) for size in (10, 1000))
    assert small.lower < large.lower < 0.05 < large.upper < 0.06 < 0.3 < small.upper


@pytest.mark.parametrize(
    ("lower", "value", "upper", "outcome"),
    [
        (0.91, 0.93, 0.95, "pass"),
        (0.89, 0.93, 0.97, "undecided"),
        (0.91, 0.92, 0.93, "undecided"),
        (0.91, 0.915, 0.92, "fail"),
    ],
)
def test_the_margin_must_be_proved_and_the_tolerance_measured(lower, value, upper, outcome):
    bands = Bands(at_least(0.9), at_least(0.925))
    assert bands.outcome(Measure(value, lower, upper, 100)) == outcome


def test_outside_the_tolerance_the_budget_is_the_one_that_shows_the_fault():
    bands = Bands(at_most(2), at_most(1))
    assert bands.replicates_needed(Measure(1.25, 0.75, 1.75, 100)) == 400
    assert bands.replicates_needed(Measure(0.5, -2.5, 3.5, 100)) == 400
