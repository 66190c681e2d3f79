"""Studies that stop when their verdicts are known."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import MEAN_R, reseal

from pytest_studies import (
    Cell,
    Estimate,
    PyReference,
    Scenario,
    StudyError,
    StudyRecord,
    grid,
    run,
)
from pytest_studies.judging import bootstrap
from pytest_studies.judging.looks import Looks
from pytest_studies.study import planning
from pytest_studies.study.model import Study

SIZES = Looks(5000).sizes


def draw(rng, n):
    return rng.normal(0, 1, n)


def mean(x, scale=1.0, shift=0.0):
    return Estimate(x.mean() + shift, scale * x.std(ddof=1) / len(x) ** 0.5, df=len(x) - 1)


def study(**fields):
    defaults = {"slug": "a", "scenarios": {"a": Scenario(draw, {"m": 0})}, "n": 30, "seed": 1}
    return StudyRecord(**defaults | ({} if "methods" in fields else {"fit": mean}) | fields)


def test_the_methods_of_a_scenario_stop_together_on_those_that_gate():
    methods = {"right": mean, "nearly": partial(mean, scale=0.9), "wrong": partial(mean, scale=0.5)}
    counts = [
        set(run(study(methods=methods, gate=[name])).summary["replicates"])
        for name in ("wrong", "right", "nearly")
    ]
    assert counts[0] == {100}
    assert max(counts[1]) < min(counts[2])
    assert all(len(each) == 1 and each <= set(SIZES) for each in counts)


def test_a_study_with_nothing_to_stop_on_needs_a_precision():
    with pytest.raises(StudyError, match="cannot tell when to stop"):
        run(study(gate=[]))
    with pytest.raises(StudyError, match=r"no verdict of 'look/\*' gates"):
        run(study(cells=[Cell("look", "a", role="diagnostic")]))
    summary = run(study(gate=[], precision=0.007)).summary
    assert 0.006 < summary["coverage_mcse"][0] <= 0.007


def test_a_paired_test_spends_a_full_bootstrap_only_when_it_is_close(monkeypatch):
    draws, resample = [], bootstrap.Bootstrap._resample
    monkeypatch.setattr(
        bootstrap.Bootstrap,
        "_resample",
        lambda self, *given: (draws.append(self._draws), resample(self, *given)),
    )
    result = run(study(references=[PyReference("twin", partial(mean, shift=1e-9))]))
    assert result.passed
    assert result.equivalence["paired_replicates"][0] >= 459
    # One at the last look, and one for the tables.
    assert draws.count(10_000) == 2 < len(draws)


def test_a_difference_does_not_stop_a_run_that_may_yet_be_superior():
    other = partial(mean, shift=0.15, scale=0.9)
    result = run(study(references=[PyReference("other", other, comparison="different estimator")]))
    assert result.equivalence["route"].tolist() == ["superior"]


def test_a_family_stops_by_itself_and_a_fixed_cell_keeps_its_number():
    cells = [
        Cell("type_i_error", "null"),
        Cell("power", "far", scenario=Scenario(lambda rng, n: rng.normal(2, 1, n), {"m": 2})),
        Cell("bootstrap_coverage", "fixed", replicates=1500),
        Cell("interval_calibration", "all"),
    ]
    result = run(study(cells=cells))
    counts = result.properties.groupby("property")["replicates"].unique().map(list).to_dict()
    assert result.passed
    assert counts["power"] == [100]
    assert counts["bootstrap_coverage"] == [1500]
    assert 100 < counts["type_i_error"][0] < counts["interval_calibration"][0]
    assert not run(study(cells=cells, fit=partial(mean, scale=0.7))).passed


def test_rows_are_the_same_on_workers_on_a_cluster_and_from_a_cache(cluster, tmp_path):
    def fragile(x):
        return mean(x) if x[0] < 2.6 else 1 / 0

    declared = partial(
        study, fit=fragile, scenarios=grid(draw, 0, n=[5, 20, 60]), failure_bound=0.02
    )
    alone = run(declared())
    assert len(alone.failures)
    assert alone.summary["replicates"].nunique() > 1
    run(declared(replicates=200), cache=tmp_path)
    resumed = run(declared(), workers=2, cache=tmp_path)
    assert "Reused 600 answers" in resumed.text()
    run(declared(replicates=2500), cache=tmp_path)
    cached = run(declared(), cache=tmp_path)
    assert "Fitted" not in cached.text()
    for other in (resumed, cached, run(declared(), cluster=cluster[0])):
        pd.testing.assert_frame_equal(other.replicates, alone.replicates)
        pd.testing.assert_frame_equal(other.failures, alone.failures)


@pytest.fixture(scope="module")
def published(shared):
    project = shared().write("mean.R", MEAN_R)
    project.study(
        replicates="'auto'",
        references="[RReference('r', 'mean.R')]",
        cells="[Cell('power', 'a'), Cell('bootstrap_coverage', 'a')]",
        calibrated=True,
    )
    return project, project.run("-n", 2).green()


def test_the_looks_and_the_stops_are_published_and_a_twin_in_r_stops_sooner(published):
    project, ran = published
    recorded = project.manifest()["stopping"]
    stops, tests = recorded["stops"], project.table("performance-tests.csv")
    assert recorded["looks"] == list(SIZES)
    assert stops["power/*"] < stops["normal;r"] == 484 < stops["normal"]
    assert tests["replicates"].tolist() == [484, stops["normal"]]
    assert tests["outcome"].tolist() == ["not run to the end", "pass"]
    assert tests["confidence_level"][0] == pytest.approx(0.99902, abs=1e-5)
    assert f"It stopped at 100 to {stops['normal']:,} replicates" in ran.output
    assert "99.9% Monte Carlo" in (project / "evidence/mean/report.html").read_text()


def test_a_clone_verifies_it_and_fits_none_of_its_scenarios_again(project, published):
    project.copy_from(published[0])
    project.command("rm", "-r", ".studies-cache")
    before = project.snapshot()
    project.pytest("-m", "fast or differential", "--study-bind").green()
    assert "of 'r'" not in project.run().green().output.partition("Fitted")[2]
    assert before.items() <= project.snapshot().items()
    project.run("--study-refit=normal:3", "--study-refit-reason=a test").green()
    project.run("--study-refit=normal:4999", "--study-refit-reason=a test").red(
        "the run stopped at"
    )
    project.edit("study_mean.py", "seed=1", "seed=1, max_replicates=9000")
    project.run().red("max_replicates changed from 5000 to 9000", "Amendment")


@pytest.mark.parametrize(
    ("step", "message"), [(-1, "where the rule goes on"), (1, "the rule stops it at")]
)
def test_the_fast_tier_refuses_a_stop_that_is_not_the_first(project, step, message):
    """The evidence comes from a run whose rule was tampered with."""
    law = {"normal": Scenario(lambda rng, n: rng.normal(2, 1, n), {"mean": 2})}
    first = len(
        run(
            study(scenarios=law, n=100, fit=lambda x: Estimate(x.mean(), x.std(ddof=1) / 10))
        ).replicates
    )
    forged = SIZES[SIZES.index(first) + step]
    project.write(
        "conftest.py",
        f"""
        from pytest_studies.study.stopping import StudyStopping
        StudyStopping.settled = lambda self, source, course: course.going * (course.stops["normal"] == {forged})
        """,
    )
    project.study(replicates="'auto'", publication_policy="'reporting'").run("--study-out=out")
    (project / "conftest.py").unlink()
    project.command("cp", "-r", "out", "evidence")
    recorded = project.manifest() | {"history": {"entries": 0}}
    (project / "evidence/mean/manifest.json").write_text(json.dumps(recorded))
    reseal(project / "evidence/mean")
    project.fast("-k", "verdicts").red(message)


def test_plan_gives_the_replicates_to_expect():
    declared = study(scenarios=grid(draw, 0, n=range(30, 70)))
    placed = Study.given(declared)
    (expected,) = set(planning.expected(placed, planning.planned(placed)).values())
    assert expected == pytest.approx(np.mean(run(declared).summary["replicates"]), rel=0.25)
