import numpy as np
import pytest
from scipy import stats

from pytest_studies import Margins
from pytest_studies.judging import planner, truth
from pytest_studies.judging.arms import COVERED, ERROR, REJECTED, SE, WIDTH, Arm
from pytest_studies.judging.clauses import evaluate
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import Terms
from pytest_studies.rules import Bias, Clause, RejectionRate, at_least, outside

MARGINS = Margins(bootstrap_replicates=500)
CLAUSES = {clause.name: clause for clause in truth.legs(Terms(calibrated=True))}
CLAUSES["power"] = Clause("power", RejectionRate(), at_least(0.8))


@pytest.mark.parametrize(
    ("name", "replicates", "expected"),
    [
        ("coverage", 400, 0.849),
        ("bias", 400, 0.984),
        ("coverage_calibration", 800, 0.754),
    ],
)
def test_known_chances(name, replicates, expected):
    assert planner.chance(CLAUSES[name], replicates, MARGINS) == pytest.approx(expected, abs=0.0005)


@pytest.mark.parametrize(
    ("name", "replicates"),
    [
        ("bias", 200),
        ("coverage", 300),
        ("se_ratio", 200),
        ("se_calibration", 1000),
        ("se_calibration", 1600),
        ("coverage_calibration", 700),
        ("power", 300),
    ],
)
def test_the_chances_agree_with_simulation(name, replicates):
    rng, runs, passes = np.random.default_rng(0), 400, 0
    for run in range(runs):
        errors, ones = rng.standard_normal(replicates), np.ones(replicates)
        flags = {COVERED: abs(errors) <= MARGINS.z, REJECTED: rng.random(replicates) < 0.87}
        columns = {ERROR: errors, SE: ones, WIDTH: ones} | {k: v * 1.0 for k, v in flags.items()}
        arm = Arm(np.arange(replicates), columns, np.arange(0), ("a",))
        passes += evaluate(CLAUSES[name], [arm], Context(MARGINS, run)).outcome == "pass"
    low, high = stats.binomtest(passes, runs).proportion_ci(0.999)
    assert 0.1 < low <= planner.chance(CLAUSES[name], replicates, MARGINS, 0.87) <= high < 0.95


def test_controls_and_an_undeclared_power_are_not_planned():
    assert (
        planner.chance(Clause("wrong", Bias(), outside(-1, 1), role="control"), 400, MARGINS)
        is None
    )
    assert planner.chance(CLAUSES["power"], 400, MARGINS) is None


def test_the_budget_is_the_smallest_hundred_that_reaches_the_target():
    def chance(size):
        return planner.chance(CLAUSES["coverage"], size, MARGINS)

    needed = planner.budget(chance, 0.95)
    assert chance(needed - 100) < 0.95 <= chance(needed)
    assert planner.budget(lambda size: 0.5, 0.95) is None


def test_plan_fits_a_few_replicates_and_writes_nothing_and_a_short_run_warns(project):
    project.study(replicates=200, references="[PyReference('same', mean)]")
    output = project.cli("plan").green().output
    assert "not planned" in output
    assert "at least 500 replicates" in output
    assert "Fitting takes about" in output
    assert not (project / "evidence").exists()
    assert "The budget is too small" in project.run("--study-out=draft").output


def test_a_tolerance_lowers_the_chance_where_it_is_tighter_than_the_interval():
    margins = Margins(coverage_tolerance=(0.945, 0.98), se_ratio_tolerance=(0.98, 1.02))
    _, coverage, _, se_ratio = truth.legs(Terms(margins=margins))
    assert planner.chance(coverage, 2000, margins) == pytest.approx(
        stats.binom.sf(1889, 2000, 0.95)
    )
    inside = np.diff(stats.chi2.cdf(1999 / np.array([1.02, 0.98]) ** 2, 1999))[0]
    assert planner.chance(se_ratio, 2000, margins) == pytest.approx(inside, abs=0.002)
