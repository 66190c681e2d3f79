"""The benchmark pipeline, with components as users write them."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from support import CHECKED, DATA, REPEATED, reseal

PARTS = """
import os, time
import numpy as np

def normal(rng, n, centre=0.0, spread=1.0):
    return {"values": rng.normal(centre, spread, n), "truths": {"centre": centre}}

def lift(x, by):
    return x + by

def mean(x, shift=0.0):
    with open("calls", "a") as log:
        log.write(".")
    half = 1.96 * x.std() / np.sqrt(len(x))
    return {"point": x.mean() + shift, "ci_low": x.mean() - half, "ci_high": x.mean() + half}

def troubled(x, how):
    if (x[:, 0] > 1).any():
        {"raise": lambda: 1 / 0, "crash": lambda: os.kill(os.getpid(), 9), "hang": lambda: time.sleep(60)}[how]()
    return x.mean(axis=1)

def meddling(x, **given):
    assert not given
    try:
        x += 100
    except ValueError:
        return 0.0
    return 1.0
"""


def estimator(name, function="mean", **more):
    return {"name": name, "python": f"parts.py:{function}", "target_estimand": "centre"} | more


def grid(replicates=40, **params):
    block = {"family": "normal", "python": "parts.py:normal", "replicates": replicates}
    return {
        "type": "generator_grid",
        "generators": [block | {"params": {"n": 50, "spread": 1} | params}],
    }


def declare(project, **keys):
    manifest = {
        "manifest_id": "b",
        "name": "A benchmark",
        "mode": "ground_truth",
        "source": grid(),
        "estimators": [estimator("mean")],
        "metrics": ["bias"],
    }
    if not (project / "parts.py").exists():
        project.write("parts.py", PARTS)
    return project.write("benchmark_b.yaml", json.dumps(manifest | keys, indent=1))


def estimates(project, under="evidence"):
    table = project.table("raw/estimates.csv", "b", under)
    return (
        table.merge(project.table("raw/records.csv", "b", under))
        .set_index(["estimator_name", "record_id"])
        .sort_index()
    )


def cells(project, name, metric):
    table = project.table("tables/per_stratum_metrics.csv", "b")
    return table.query("estimator_name == @name and metric_name == @metric")


GATES = {
    "passes": {"within": 0.3, "estimators": ["mean"]},
    "fails": {"within": 0.3, "estimators": ["<b>&shifted"]},
    "expected": {"within": 0.3, "estimators": ["<b>&shifted"], "expect": "fail"},
    "undecided": {"within": 0.01, "estimators": ["mean"]},
    "neither": {"within": 0.01, "estimators": ["mean"], "expect": "fail"},
}


@pytest.fixture(scope="module")
def stressed(shared):
    project = declare(
        shared(),
        mode="stress_test",
        source=grid(spread=[1, 2]),
        contamination={
            "operators": [{"name": "lift", "python": "parts.py:lift", "params": {"by": 0.25}}]
        },
        estimators=[
            estimator("meddling", "meddling"),
            estimator("mean"),
            estimator("<b>&shifted", params={"shift": 1}),
        ],
        metrics=[
            "bias",
            "rmse",
            "coverage",
            "unconditional_coverage",
            "signed_estimate_drift",
            "pairwise_estimator_disagreement",
        ],
        uncertainty={"paired": True},
        leaderboards=[{"mode": "stress_test", "component_metrics": ["mae"], "weights": {"mae": 1}}],
        gates=[
            {"name": name, "metric": "bias", "where": {"stress_role": "clean"}} | gate
            for name, gate in GATES.items()
        ],
        report={"formats": ["html", "csv", "latex"], "figure_set": ["disagreement_heatmap"]},
    )
    return project, project.run("-n", "2")


def test_gates_have_three_outcomes(stressed):
    _, run = stressed
    assert {name for name in GATES if run.outcomes(name) == {"passed"}} == {"passes", "expected"}
    assert all(run.outcomes(name) == {"failed"} for name in ("fails", "undecided", "neither"))
    assert "replicates" in run.message("undecided")


def test_metrics_follow_their_definitions_and_cells_are_never_pooled(stressed):
    project, _ = stressed
    rows = estimates(project).loc["mean"]
    notes = pd.json_normalize(rows["annotations_json"].map(json.loads).tolist()).set_axis(
        rows.index
    )
    groups = rows.groupby([notes["spread"], notes["stress_role"]])
    expected = {
        "bias": groups["point"].mean(),
        "rmse": groups["point"].apply(lambda e: np.sqrt((e**2).mean())),
        "coverage": groups.apply(lambda g: ((g["ci_low"] <= 0) & (g["ci_high"] >= 0)).mean()),
        "signed_estimate_drift": pd.Series({(1, "contaminated"): 0.25, (2, "contaminated"): 0.25}),
    }

    def by_cell(metric, column):
        table = cells(project, "mean", metric)
        strata = map(json.loads, table["stratum_json"])
        keys = [(each.get("spread"), each.get("stress_role", "all")) for each in strata]
        return dict(zip(keys, table[column], strict=True))

    for metric, values in expected.items():
        every = values.to_dict() | {(None, "all"): values.mean()}
        assert by_cell(metric, "value") == pytest.approx(every), metric
    errors = by_cell("bias", "mcse")
    del errors[None, "all"]
    assert errors == pytest.approx(groups["point"].sem().to_dict())


def test_an_estimator_neither_learns_the_truth_nor_changes_the_data(stressed):
    rows = estimates(stressed[0])
    assert (rows.loc["meddling", "point"] == 0).all()
    assert rows.loc["mean", "point"].abs().max() < 2


def test_coverage_without_intervals_is_missing_with_a_reason(stressed):
    found = cells(stressed[0], "meddling", "coverage")
    assert found["value"].isna().all()
    assert found["metadata_json"].str.contains("reason").all()
    assert (cells(stressed[0], "meddling", "unconditional_coverage")["value"] == 0).all()


def test_the_leaderboard_ranks_and_names_stay_text(stressed):
    project, _ = stressed
    board = project.table("tables/leaderboard.csv", "b").sort_values("rank")
    assert list(board["estimator_name"]) == ["meddling", "mean", "<b>&shifted"]
    assert list(board["p_best"]) == [1, 0, 0]
    assert "<b>&shifted" not in (project / "evidence/b/html/report.html").read_text()
    assert r"\&shifted" in (project / "evidence/b/latex/metrics_summary.tex").read_text()
    assert (project / "evidence/b/figures/disagreement_heatmap.png").exists()


@pytest.mark.parametrize(
    ("name", "change", "resealed"),
    [
        ("tables/leaderboard.csv", lambda t: t.assign(score=1), False),
        ("tables/leaderboard.csv", lambda t: t.assign(rank=1), True),
        ("tables/per_stratum_metrics.csv", lambda t: t.assign(value=t["value"] * 1.001), True),
        ("raw/estimates.csv", lambda t: t[1:], True),
        ("raw/estimates.csv", lambda t: pd.concat([t, t[:1]]), True),
        ("raw/estimates.csv", lambda t: t.drop(columns="stderr"), True),
    ],
)
def test_validate_names_the_file(stressed, project, name, change, resealed):
    project.copy_from(stressed[0])
    change(project.table(name, "b")).to_csv(project / "evidence/b" / name, index=False)
    if resealed:
        reseal(project / "evidence/b")
    project.cli("validate", "evidence/b").red(name)


def test_the_fast_tier_is_red_for_a_red_gate_and_for_changed_code_or_design(stressed, project):
    stressed[0].cli("validate", "evidence/b").green()
    project.copy_from(stressed[0]).edit("parts.py", "import os", "# A comment\nimport os")
    run = project.fast()
    assert [name for name, item in run.items.items() if item[0] == "failed"] == [
        "benchmark_b::evidence[verdicts]"
    ]
    project.edit("parts.py", "x.mean() + shift", "x.mean() + shift + 1e-3")
    assert project.fast().outcomes("probe") == {"failed"}
    project.edit("benchmark_b.yaml", '"within": 0.01', '"within": 0.5')
    assert project.fast().outcomes("declaration") == {"failed"}


def test_an_exception_a_crash_or_a_hang_costs_only_that_fit(project):
    reasons = {
        "raise": "exception:ZeroDivisionError:division by zero",
        "crash": "crash",
        "hang": "timeout",
    }
    troubled = [estimator(how, "troubled", batch=True, params={"how": how}) for how in reasons]
    gate = {"metric": "bias", "within": 5, "estimators": ["raise"]}
    declare(
        project,
        source=grid(8),
        estimators=[estimator("mean"), *troubled],
        execution={"fit_timeout": 0.3},
        gates=[gate],
    )
    run = project.run()
    assert (run.outcomes("::run"), run.outcomes("bias")) == ({"passed"}, {"failed"})
    rows = estimates(project)
    lost = rows.loc["mean", "values_path"].map(
        lambda path: np.load(project / "evidence/b" / path)[0] > 1
    )
    assert 0 < lost.sum() < 8
    for how, reason in reasons.items():
        assert list(rows.loc[how, "failure_reason"].fillna("")) == [reason * each for each in lost]


def test_an_estimator_that_always_raises_fails_the_run(project):
    declare(project, estimators=[estimator("mean"), estimator("bad", params={"shift": "text"})])
    assert "bad" in project.run().red().message("::run")
    assert len(estimates(project)) == 80


def test_the_cache_and_the_seeds(project):
    def calls(**keys):
        (project / "calls").write_text("")
        declare(project, execution={"estimate_cache_dir": "cache"}, **keys).run().green()
        return len((project / "calls").read_text()), estimates(project).loc["mean", "point"]

    count, first = calls()
    assert count == 40 + REPEATED
    assert 50 < calls(source=grid(45, spread=[1, 3]))[0] <= 50 + CHECKED
    grown = calls(source=grid(45, spread=[1.0, 3]))[1]
    pd.testing.assert_series_equal(grown[first.index], first)
    project.edit("parts.py", "x.mean() + shift", "x.mean() + shift + 1")
    assert calls()[1].to_numpy() == pytest.approx(first.to_numpy() + 1)
    assert calls(seeds={"global_seed": 1})[1].index.intersection(first.index).empty


def test_manifest_errors_come_together_before_any_work(project):
    wrong = {"name": "DFA", "target_estimand": "timescale_tau", "params": {"min_scael": 4}}
    declare(
        project,
        estimators=[estimator("mean"), wrong, {"name": "GHP", "target_estimand": "centre"}],
        metrics=["bais", "instability"],
        excution={},
    )
    project.run().red(
        "estimators[1].params.min_scael", "min_scale", "GPH", "'bias'", "instability", "'execution'"
    )
    declare(project, estimators=[estimator("lost", "absent")]).run().red("parts.py", "absent")
    declare(project, gates=[{"metric": "bias", "max": 1, "where": {"n": 7}}]).run().red("gates[0]")
    axis = list(range(1, 1001))
    declare(project, source=grid(n=axis, centre=axis, spread=axis)).run().red("1,000,000,000")
    assert not (project / "calls").exists()
    assert not (project / "evidence").exists()


def test_components_come_by_entry_point_and_a_load_error_is_shown(project):
    project.write(
        "site/pack-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pack\nVersion: 1\n"
    )
    project.write(
        "site/pack-1.dist-info/entry_points.txt",
        "[pytest_studies.components]\npack = pack:ALL\nlost = nowhere:ALL\n",
    )
    project.write(
        "site/pack.py",
        "from pytest_studies.components import *\nALL = [Estimator('First', lambda x: x[:, "
        "0], estimand='centre')]",
    )
    env = {"PYTHONPATH": str(project / "site")}
    declare(project, estimators=[{"name": "First", "target_estimand": "centre"}]).run(
        env=env
    ).green()
    plugins = project.table("raw/plugin_provenance.csv", "b")
    assert plugins["failure_reason"].dropna().str.contains("nowhere").tolist() == [True]
    assert "nowhere" in project.cli("list", env=env).output


FROZEN = """
manifest_id: b
name: A confirmation
mode: stress_test
source:
  type: generator_grid
  generators:
    - {family: fGn, params: {H: 0.6, n: 128}, replicates: 12, stress_replicates: 8, interval_replicates: 4}
contamination: {operators: [{name: step_change, params: {shift: 1}}]}
estimators:
  - {name: GPH, target_estimand: hurst_scaling_proxy, params: {n_bootstrap: 20, ci_method: fgn_basic}}
  - {name: DFA, target_estimand: hurst_scaling_proxy, params: {n_bootstrap: 20, ci_method: block_basic, min_scale: 4}}
metrics: [mae, coverage, ci_width, estimate_drift]
confirmation:
  stage: rehearsal
  chunk_size: 4
  summary_draws: 99
  contrasts: [{name: gap, metric: mae, a: GPH, b: DFA}]
"""


def test_a_confirmation_is_frozen_chunked_and_audited(project):
    project.write("benchmark_b.yaml", FROZEN).run("--study-out=draft").green()
    design = re.search(r"[0-9a-f]{64}", project.cli("plan", "benchmark_b.yaml").green().output)[0]
    project.edit("benchmark_b.yaml", "rehearsal", "confirmation").run().red("design_sha256")
    project.edit("benchmark_b.yaml", "  chunk_size", f"  design_sha256: '{design}'\n  chunk_size")
    project.pytest("-m", "study or fast", "-n", "2").green()
    rows = estimates(project)
    assert rows.index.intersection(estimates(project, "draft").index).empty
    assert (len(rows), rows["ci_low"].count()) == (40, 16)
    errors = (rows["point"] - 0.6).abs()
    contrasts = project.table("tables/contrasts.csv", "b")
    gap = (
        (errors["GPH"] - errors["DFA"])
        .groupby(rows.loc["GPH", "source_type"])
        .mean()["contaminated"]
    )
    assert contrasts.set_index("condition")["value"]["step_change(shift=1)"] == pytest.approx(gap)
    project.cli("validate", "evidence/b").green()

    chunk = sorted((project / "evidence/b/chunks").iterdir())[0]
    shutil.rmtree(chunk)
    project.cli("validate", "evidence/b").red(chunk.name)
    project.edit("benchmark_b.yaml", "min_scale: 4", "min_scale: 5").run().red("design_sha256")


def test_manifests_written_for_lrdbench_run_and_validate(project):
    shutil.copytree(DATA / "benchmarks", project.path, dirs_exist_ok=True)
    project.pytest(
        "baseline.yaml", "stress.yaml", "observational.yaml", "-m", "study or fast"
    ).green()
    fits = [len(pd.read_csv(path)) for path in project.path.glob("evidence/*/raw/estimates.csv")]
    assert sorted(fits) == [6, 288, 800]
