"""A benchmark whose cells stop when their gates are known."""

import json

import pytest
from support import reseal

from pytest_studies.benchmark import declaration

PARTS = """
import numpy as np

def normal(rng, spread):
    return {"values": rng.normal(0, spread, 25), "truths": {"mean": 0.0}}

def mean(x):
    if x[0] > 7:
        raise ValueError("too large")
    return {"point": x.mean(), "stderr": x.std(ddof=1) / 5}

def jitter(x):
    return x + 0.001
"""
MANIFEST = """
manifest_id: b
name: b
mode: stress_test
source:
  type: generator_grid
  generators:
    - {family: normal, python: "parts.py:normal", params: {spread: [0.1, 2.5]}, replicates: auto}
    - {family: fixed, python: "parts.py:normal", params: {spread: 0.2}, replicates: 150}
contamination: {operators: [{name: jitter, python: "parts.py:jitter"}]}
estimators:
  - {name: mean, python: "parts.py:mean", family: mine, target_estimand: mean}
metrics: [bias, rmse]
gates:
  - {metric: bias, within: 0.1, max_missing: 0.02}
  - {metric: rmse, max: 0.6, max_missing: 0.02}
seeds: {global_seed: 1}
"""


def test_each_cell_stops_by_itself_and_the_fast_tier_takes_its_looks_again(project):
    project.write("parts.py", PARTS).write("benchmark_b.yaml", MANIFEST)
    assert "It stopped at 100 to " in project.run("-n", 2).green().output
    stops = project.manifest("b")["stopping"]["stops"]
    assert stops["normal,spread=0.1"] == 100 < stops["normal,spread=2.5"] < 5000
    assert len(project.table("raw/estimates.csv", "b")) == 2 * (150 + sum(stops.values()))
    project.fast().green()

    before = project.snapshot()
    project.command("rm", "-r", ".studies-cache")
    assert "Fitted" not in project.run().green().output
    assert project.snapshot() == before

    recorded = project.manifest("b")
    recorded["design"]["gates"][0]["within"] = 0.3
    (project / "evidence/b/manifest.json").write_text(json.dumps(recorded))
    reseal(project / "evidence/b")
    project.cli("validate", "evidence/b").red("but the rule stops it at")

    project.edit("benchmark_b.yaml", "within: 0.1,", "within: 0.1, scope: global,").run().green()
    assert len(set(project.manifest("b")["stopping"]["stops"].values())) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "150}",
            "150, precision: 0.01}",
            "precision is 0.01, which cannot go with replicates: 150",
        ),
        ("auto}", "auto, stress_replicates: 5}", "cannot go with replicates: auto"),
        ("150}", "Auto, max_replicates: 900}", "needs the max_replicates and the precision of"),
        ("max_missing: 0.02}", "where: {spread: 0.1}}", "no gate reads 'normal,spread=2.5'"),
        ("auto}", "automatic}", "automatic"),
        ("seeds:", "confirmation: {stage: rehearsal}\nseeds:", "freezes its size"),
    ],
)
def test_what_cannot_stop_is_refused(project, old, new, message):
    project.write("parts.py", PARTS).write("benchmark_b.yaml", MANIFEST.replace(old, new))
    assert message in declaration.load(project / "benchmark_b.yaml").error
