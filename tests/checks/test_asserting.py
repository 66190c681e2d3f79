"""The assert functions, as they are used in an ordinary test."""

import random
import re
import statistics
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import MEAN_R

from pytest_studies import (
    Estimate,
    Margins,
    RMethod,
    Scenario,
    StudyError,
    StudyRecord,
    assert_agrees,
    assert_valid,
    grid,
    load,
    run,
)

SHIFT = 0


def draw(rng, n):
    return rng.normal(2, 1, n)


def mean(x, scale=1.0):
    return Estimate(x.mean() + SHIFT, scale * x.std(ddof=1) / len(x) ** 0.5, df=len(x) - 1)


valid = partial(assert_valid, draw=draw, truth=2, n=30)
agrees = partial(assert_agrees, draw=draw, n=30)


def failure(check, *fits, **given):
    with pytest.raises(AssertionError) as caught:
        check(*fits, **given)
    return caught.value


def test_it_gives_the_rows_of_run_and_leaves_the_process_as_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess.Popen, "__init__", None)
    monkeypatch.setattr(threading.Thread, "start", None)
    before = np.random.get_state()[1].tolist(), random.getstate()
    result = valid(mean)
    assert before == (np.random.get_state()[1].tolist(), random.getstate())
    assert not list(tmp_path.iterdir())
    law = {"law": Scenario(draw, {"estimate": 2})}
    study = StudyRecord(slug="a", scenarios=law, fit=mean, subject="mean", n=30, seed=0)
    pd.testing.assert_frame_equal(result.replicates, run(study).replicates)
    assert 300 < len(result.replicates) < 1000


def test_it_sees_a_monkeypatch(monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "SHIFT", 0.2)
    assert "The estimates are too high on average." in str(failure(valid, mean))


def test_a_failure_is_a_diagnosis_whose_line_gives_the_worst_sample():
    error = failure(valid, partial(mean, scale=0.6))
    text = str(error)
    assert text.startswith("mean is not valid, after 100 replicates\n")
    assert re.search(r"se_ratio: fail: .* is 0\.6\d+ \(99\.9% interval .*\[0\.9, 1\.1\]", text)
    assert "the likely cause is" in text
    assert "Still undecided when it stopped: bias" in text
    worst = error.result.replicates["estimate"].sub(2).abs().max()
    for line in text.splitlines()[-2:]:
        assert abs(eval(line).mean() - 2) == worst


@pytest.mark.parametrize(
    ("fit", "given", "cause"),
    [
        (lambda x: Estimate(x.mean(), x.std()), {}, "not divided by root n"),
        (lambda x: Estimate(x.mean(), x.var() / 30), {}, "a variance that was given as"),
        (lambda x: Estimate(x.mean(), x.std(ddof=1) / 2), {"n": 4}, "give `df`"),
        (lambda x: Estimate(-x.mean(), 0.18), {}, "the sign is likely reversed"),
        (lambda x: x.var(), {"n": 3, "truth": 1, "point_only": True}, "a divisor of n"),
        (mean, {"n": 5, "draw": lambda rng, n: rng.exponential(2, n)}, "a skewed or biased"),
        (lambda x: Estimate(x.mean(), ci=x.mean() + np.array([-0.2, 0.2])), {}, "times as wide"),
        (lambda x: Estimate(2, 1), {}, "Every estimate is the same"),
    ],
)
def test_the_likely_cause(fit, given, cause):
    assert cause in str(failure(valid, fit, **given))


def test_what_is_not_proved_is_red():
    text = str(failure(valid, mean, max_replicates=120))
    assert text.startswith("mean is not shown to be valid, after 120 replicates (max_replicates)")
    assert "after 50 replicates\n" in str(failure(valid, mean, replicates=50))


def test_the_switches():
    wide = partial(mean, scale=1.5)
    assert failure(valid, wide)
    assert valid(wide, conservative=True).passed
    assert len(valid(mean, calibrated=True).replicates) > 1000
    assert valid(mean, margins=Margins(alpha=0.1)).summary["coverage"][0] < 0.93
    assert valid(mean, precision=0.006).summary["coverage_mcse"][0] <= 0.006
    assert valid(lambda x: {"any name": mean(x)}).passed


def test_lost_replicates():
    def fragile(x):
        return mean(x) if x[0] < 4.4 else 1 / 0

    assert "ZeroDivisionError" in str(failure(valid, fragile))
    assert len(valid(fragile, failure_bound=0.02).failures) > 0


def test_each_scenario_stops_by_itself():
    laws = grid(lambda rng, n: rng.exponential(2, n), 2, n=[4, 400])
    error = failure(assert_valid, mean, scenarios=laws)
    assert "in 1 of 2 verdicts\ntruth[mean-n=4-estimate]: fail" in str(error)
    small, large = error.result.summary["replicates"]
    assert small < 300 < large


def test_a_bug_passes_through_with_the_users_frames_alone():
    with pytest.raises(AttributeError) as caught:
        valid(lambda x: x.meen())
    assert caught.value.__notes__ == ["This is the fit of 'subject' to replicate 0 of 'law'."]
    assert {each.path.name for each in caught.traceback} == {
        "test_asserting.py",
        "asserting.py",
        "declaring.py",
    }


@pytest.mark.parametrize(
    ("fit", "given", "message"),
    [
        (mean, {"n": None}, "assert_valid: n is missing$"),
        (mean, {"truth": np.nan}, "assert_valid: truth must be a finite number, but is nan"),
        (mean, {"replicates": "Auto"}, "replicates must be a whole number, or 'auto'"),
        (mean, {"replicates": 500, "precision": 0.01}, "only replicates='auto' has one"),
        (mean, {"scenarios": {}}, "both scenarios and truth"),
        (np.mean, {}, "must be an Estimate"),
        (lambda x: 1 / 0, {}, "failed on each of the first 20"),
        (lambda x: mean(x + np.random.default_rng().normal()), {}, "two answers to one sample"),
        (mean, {"draw": lambda rng, n: np.random.default_rng().random(n)}, "two different samples"),
    ],
)
def test_misuse_is_no_verdict(fit, given, message):
    with pytest.raises(StudyError, match=message):
        valid(fit, **given)


def test_agreement_needs_enough_samples_to_see_a_rare_branch(tmp_path):
    result = agrees(np.median, statistics.median)
    assert result.equivalence["paired_replicates"].tolist() == [484]
    result.save(tmp_path / "saved")
    assert load(tmp_path / "saved").passed
    text = str(failure(agrees, np.mean, lambda x: x.mean() + 0.02 * (x[0] > 4.4)))
    assert "look for a rare branch" in text
    assert "different estimator" not in text


def test_agreement_reads_every_estimand_and_what_both_sides_give():
    def both(x, scale=1):
        return {"a": x.var(), "b": mean(x, scale)}

    assert "paired[the other both-law-b]" in str(failure(agrees, both, partial(both, scale=1.2)))
    assert agrees(mean, np.mean).passed
    assert agrees(np.mean, lambda x: x.mean() + 0.001, tolerance=0.01).passed
    assert failure(agrees, np.mean, lambda x: x.mean() + 0.01, tolerance=0.01)


def test_r_runs_apart_so_that_a_monkeypatch_still_counts(tmp_path, monkeypatch):
    (tmp_path / "mean.R").write_text(MEAN_R.replace("std_error", "df = 29, std_error"))
    (tmp_path / "dies.R").write_text("fit <- function(data) tools::pskill(Sys.getpid(), 9)")
    monkeypatch.chdir(tmp_path)
    assert agrees(mean, RMethod("mean.R")).passed
    with pytest.raises(StudyError, match="killed by signal 9"):
        valid(RMethod("dies.R"))
    monkeypatch.setattr(sys.modules[__name__], "SHIFT", 0.2)
    assert "mean and mean.R do not agree" in str(failure(agrees, mean, RMethod("mean.R")))


def test_under_xdist_parametrize_unittest_and_doctest_with_stray_studies(project):
    project.write(
        "test_lib.py",
        '''
        """
        >>> assert_valid(mean, draw=draw, truth=0, n=9).passed
        True
        """
        import sys, unittest, pytest
        from pytest_studies import *

        def draw(rng, n): return rng.normal(size=n)
        def mean(x, k=1): return Estimate(x.mean(), k * x.std(ddof=1) / 3, df=8)
        def study(slug):
            return StudyRecord(slug=slug, scenarios={"a": Scenario(draw, {"m": 0})}, fit=mean, n=9, seed=1)

        FORGOTTEN, MENTIONED, RUN = map(study, ["forgotten", "mentioned", "run"])

        @pytest.mark.parametrize("k", [1, 0.5])
        def test_mean(k):
            assert_valid(lambda x: mean(x, k), draw=draw, truth=0, n=9)
            assert "matplotlib" not in sys.modules

        def test_run():
            assert run(RUN).passed and MENTIONED.slug

        class Case(unittest.TestCase):
            def test_wide(self):
                assert_valid(lambda x: mean(x, 2), draw=draw, truth=0, n=9)
        ''',
    )
    ran = project.pytest("-n", 2, "--doctest-modules").red("is not valid, after")
    failed = {name for name, (outcome, _) in ran.items.items() if outcome == "failed"}
    assert failed == {"test_lib::test_mean[0.5]", "Case::test_wide", "test_lib::FORGOTTEN"}
    assert len(ran.items) == 6
    assert "files named study_*.py" in ran.message("FORGOTTEN")
    assert re.findall(r"The study '(\w+)' of test_lib.py did not run", ran.output) == ["mentioned"]
