"""Seeds, regions and intervals, against values from elsewhere."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_studies import Margins, StudyError
from pytest_studies.rules import SERatio, above, any_of, at_least, at_most, below, outside, within
from pytest_studies.runtime import seeds
from pytest_studies.verdicts import bootstrap, intervals
from pytest_studies.verdicts.arms import DEVIATION, ERROR, SE, Arm
from pytest_studies.verdicts.regions import Measure
from pytest_studies.verdicts.statistic import Context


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


def test_the_studentized_interval_is_that_of_a_plain_loop():
    rng = np.random.default_rng(1)
    errors, ses = 1e6 + rng.standard_t(5, 150), rng.uniform(1, 2, 150)

    def log_ratio_and_variance(e, s):
        centred = (e - e.mean()) ** 2
        influence = (s - s.mean()) / s.mean() - (centred - centred.mean()) / (2 * centred.mean())
        return np.log(s.mean() / e.std(ddof=1)), influence.var() / len(e)

    point, variance = log_ratio_and_variance(errors, ses)
    draws = seeds.stream(7, "bootstrap", "a").integers(0, 150, (400, 150))
    pivots = [
        (r - point) / np.sqrt(v)
        for r, v in (log_ratio_and_variance(errors[i], ses[i]) for i in draws)
    ]
    expected = np.exp(point - np.sqrt(variance) * np.quantile(pivots, [0.995, 0.005]))
    found = SERatio().measure([arm(errors, ses)], Context(Margins(bootstrap_replicates=400), 7))
    assert (found.lower, found.upper) == pytest.approx(expected, rel=1e-8)


def test_the_bootstrap_does_not_depend_on_its_chunks(monkeypatch):
    cell = arm(*np.random.default_rng(2).uniform(1, 2, (2, 101)))
    (whole,) = bootstrap.Bootstrap(1, 300).moments([cell])
    monkeypatch.setattr(bootstrap, "CHUNK_BYTES", 8 * 101 * 7)
    (chunked,) = bootstrap.Bootstrap(1, 300).moments([cell])
    np.testing.assert_allclose(chunked.means, whole.means, atol=1e-14)


def test_a_completed_arm_is_resampled_as_if_it_had_been_whole():
    errors, ses = np.random.default_rng(3).uniform(1, 2, (2, 60))
    lost, context = [0, 17, 59], Context(Margins(bootstrap_replicates=200), 1)
    survivors = arm(np.delete(errors, lost), np.delete(ses, lost), lost)
    completed = survivors.completed({ERROR: errors[lost], SE: ses[lost]})
    found, expected = (SERatio().measure([each], context) for each in (completed, arm(errors, ses)))
    assert (found.lower, found.upper) == pytest.approx((expected.lower, expected.upper), rel=1e-10)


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


@pytest.mark.parametrize(
    "margins",
    [
        {"confidence_level": 1},
        {"alpha": 0},
        {"se_ratio_sanity": (0.9, 1.2)},
        {"calibration_se_ratio": (1.0, 1.1)},
        {"calibration_se_ratio": (0.9, 1.3)},
        {"calibration_coverage": (0.96, 0.98)},
        {"standardized_bias": float("inf")},
        {"bootstrap_replicates": 1},
        {"se_ratio_sanity": 0.8},
    ],
)
def test_margins_that_make_no_sense_are_refused(margins):
    with pytest.raises(StudyError, match=f"Margins.{next(iter(margins))} must be"):
        Margins(**margins)
