"""Truths that a law draws, and simulated ones."""

import numpy as np
import pytest

from pytest_studies import (
    Draw,
    Estimate,
    PyReference,
    Scenario,
    StudyError,
    StudyRecord,
    assert_valid,
    grid,
    run,
    simulated,
)


def drawn(rng, n):
    mean = rng.normal(5, 3)
    return Draw(rng.normal(mean, 1, n), truth={"mean": mean, "other": 0.0})


def mean(x):
    return {"mean": Estimate(x.mean(), len(x) ** -0.5)}


def squares(rng, n):
    return rng.random(n) ** 2


def test_a_drawn_truth_is_hidden_from_fits_and_serves_references():
    study = StudyRecord(
        slug="drawn",
        scenarios=grid(drawn, ["mean"], n=[4]),
        fit=mean,
        references=[PyReference("same", mean)],
        seed=1,
    )
    result = run(study)
    assert result.passed
    assert result.replicates["truth"].std() == pytest.approx(3, rel=0.1)
    assert result.sample("n=4", 0).shape == (4,)


@pytest.mark.parametrize(
    ("draw", "truth", "words"),
    [
        (drawn, {"mean": 5.0}, "the scenario has a truth of its own"),
        (drawn, ["median"], "names 'median', but its Draw has 'mean'"),
        (squares, None, "truth of an Estimate must be a number, but is None"),
        (lambda rng, n: Draw(np.ones(n), 0 if rng.random() < 0.9 else np.nan), None, "finite"),
        (squares, "nul", "'null', 'alternative'"),
    ],
)
def test_a_truth_that_is_missing_or_given_twice_is_refused(draw, truth, words):
    with pytest.raises(StudyError, match=words):
        assert_valid(mean, draw=draw, truth=truth, n=4)


def test_a_simulated_truth_is_the_mean_of_its_chunks():
    found = simulated(squares, draws=250_001).found
    assert found.error == pytest.approx((4 / 45 / 250_001) ** 0.5, rel=0.01)
    assert abs(found.value - 1 / 3) < 4 * found.error


def test_its_error_widens_the_bias_and_a_rough_one_settles_nothing():
    def fit(x):
        return Estimate(x.mean(), (4 / 45 / len(x)) ** 0.5)

    def width(truth):
        row = assert_valid(fit, draw=squares, truth=truth, n=30, replicates=3000).verdicts.iloc[0]
        return row["bias_ci_upper"] - row["bias_ci_lower"]

    fine = simulated(squares, draws=50_000)
    expected = np.hypot(width(fine.found.value), 2 * 2.576 * fine.found.error)
    assert width(fine) == pytest.approx(expected, rel=0.01)
    with pytest.raises(AssertionError, match="too rough") as caught:
        assert_valid(fit, draw=squares, truth=simulated(squares, draws=30), n=30)
    assert ": fail" not in str(caught.value)
    assert "replicates would" not in str(caught.value)


@pytest.mark.parametrize(
    "function", [lambda rng, size: 0.5, lambda rng, size: np.full(size, np.nan)]
)
def test_a_simulation_must_give_its_values(function):
    with pytest.raises(StudyError, match="simulated"):
        run(
            StudyRecord(
                slug="s",
                scenarios={"a": Scenario(squares, simulated(function))},
                fit=mean,
                n=4,
                seed=1,
            )
        )


def test_it_is_published_computed_once_and_checked_by_the_probe(project):
    code = """
    def values(rng, size):
        with open(os.environ.get("CALLS", os.devnull), "a") as log:
            log.write("x")
        return rng.normal(2 + float(os.environ.get("SHIFT", 0)), 1, size)
    """
    truth = "{'normal': Scenario(draw, {'mean': simulated(values, draws=2_000_000)})}"
    calls = project.path.with_name("calls")
    project.study(code, scenarios=truth).run(env={"CALLS": str(calls)}).green()
    stored = project.manifest()["design"]["scenarios"]["normal"]["truth"]["mean"]
    assert stored["error"] == pytest.approx(2e6**-0.5, rel=0.01)
    assert len(calls.read_text()) == 21
    project.fast(env={"CALLS": str(calls)}).green()
    assert len(calls.read_text()) == 22
    project.fast(env={"SHIFT": "0.001"}).red("the simulated truth of 'mean'")
    project.edit("study_mean.py", "rng.normal(2 + ", "rng.normal(2.001 + ").fast().red()
