"""The looks, their constant, and what is known at one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pytest_studies import Margins
from pytest_studies.judging import early, intervals
from pytest_studies.judging.clauses import Finding
from pytest_studies.judging.looks import Looks
from pytest_studies.judging.losses import Loss
from pytest_studies.judging.regions import Bands, Measure
from pytest_studies.judging.statistic import Context
from pytest_studies.rules import ColumnMaximum, Coverage, Custom, at_least, at_most

LEVEL = Looks(5000).level(0.99)


def test_the_default_looks():
    sizes = Looks.of(None, None).sizes
    assert (len(sizes), sizes[:4], sizes[-2:]) == (19, (100, 125, 157, 197), (4519, 5000))
    assert [Looks.of(None, None, alpha).most for alpha in (0.1, 0.01)] == [5000, 25_000]
    assert Looks.of(None, 0.005).most == 10_000
    assert Looks(60).sizes == (60,)
    assert Looks(60).level(0.99) == 0.99


@pytest.mark.parametrize(("most", "confidence"), [(5000, 0.9), (300, 0.8), (4520, 0.99)])
def test_some_look_errs_as_often_as_one_would(most, confidence):
    sizes, runs = np.array(Looks(most).sizes), 400_000
    steps = np.random.default_rng(0).normal(size=(runs, len(sizes)))
    z = (steps * np.sqrt(np.diff(sizes, prepend=0))).cumsum(axis=1) / np.sqrt(sizes)
    crossed = (z.max(axis=1) > stats.norm.ppf((1 + Looks(most).level(confidence)) / 2)).sum()
    assert stats.binomtest(int(crossed), runs, (1 - confidence) / 2).pvalue > 0.001


def covering(hits, m):
    bands = Bands(at_least(0.9), at_least(0.925))
    return Finding("coverage", Coverage(), bands, intervals.exact_rate(hits, m, LEVEL))


def test_an_early_pass_clears_its_tolerance_by_a_monte_carlo_error():
    barely, clearly = covering(2781, 3000), covering(2800, 3000)
    assert barely.outcome == clearly.outcome == "pass"
    assert [early.of_finding(each, LEVEL) for each in (barely, clearly)] == ["undecided", "pass"]


@settings(derandomize=True, max_examples=60)
@given(st.integers(100, 5000), st.floats(0.8, 1))
def test_what_is_known_early_is_what_is_published(m, rate):
    finding = covering(round(rate * m), m)
    assert early.of_finding(finding, LEVEL) in ("undecided", finding.outcome)


@pytest.mark.parametrize(
    ("statistic", "value", "m", "known"),
    [
        (ColumnMaximum("x"), 0, 458, "undecided"),
        (ColumnMaximum("x"), 0, 459, "pass"),
        (ColumnMaximum("x"), 2, 100, "fail"),
        (Custom("own", len), 0, 4000, "undecided"),
        (Custom("own", len), 2, 4000, "undecided"),
        (Coverage(), np.nan, 100, "undecided"),
    ],
)
def test_what_has_no_interval_to_widen_waits(statistic, value, m, known):
    finding = Finding("x", statistic, Bands(at_most(1)), Measure.point(value, m))
    assert early.of_finding(finding, LEVEL) == known


@pytest.mark.parametrize(
    ("lost", "m", "bound", "known"),
    [
        (1, 100, 0, "fail"),
        (3, 100, 0.02, "undecided"),
        (12, 100, 0.02, "fail"),
        (10, 500, 0.02, "undecided"),
        (2, 500, 0.02, "pass"),
        (0, 100, 0, "pass"),
    ],
)
def test_an_unlucky_start_does_not_break_the_failure_bound(lost, m, bound, known):
    assert early.of_loss(Loss(m, lost, lost, bound), 5000, LEVEL) == known


def test_a_bootstrap_reaches_the_widened_tail_with_its_usual_draws():
    draws = np.append(0, np.random.default_rng(1).normal(size=10_000))
    full, rough = (
        Context(Margins(), 1, LEVEL, rough=rough).percentile(draws, 100) for rough in (False, True)
    )
    assert (full.lower, full.upper) == pytest.approx((-3.3, 3.3), abs=0.15)
    assert 2.4 < rough.upper < full.upper
