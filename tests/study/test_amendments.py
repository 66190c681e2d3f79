"""After a verdict, a design can be added to or tightened. Anything else needs an amendment."""

import shutil

import pytest
from support import study

from pytest_studies.engine import laws
from pytest_studies.study import history, model

BASE = {
    "references": "[PyReference('py', mean, comparison='related target')]",
    "cells": "[Cell('power', 'a'), Cell('power', 'b')]",
    "failure_bound": 0.01,
}
NORMAL = "'normal': Scenario(draw, {'mean': 2.0})"
EASINGS = {
    "seed": {"seed": 2},
    "n": {"n": 200},
    "fewer": {"replicates": 1000},
    "more": {"replicates": 2000},
    "margin": {"margins": "Margins(bootstrap_replicates=500, standardized_bias=0.3)"},
    "band": {"margins": "Margins(bootstrap_replicates=500, se_ratio_sanity=(0.82, 1.3))"},
    "tolerance": {"margins": "Margins(bootstrap_replicates=500, size_tolerance=(0, 0.075))"},
    "level": {"margins": "Margins(bootstrap_replicates=500, confidence_level=0.9)"},
    "resamples": {"margins": "Margins(bootstrap_replicates=501)"},
    "truth": {"scenarios": "{'normal': Scenario(draw, {'mean': 2.01})}"},
    "law": {"scenarios": "{'normal': Scenario(lambda rng, n: rng.normal(2, 2, n), {'mean': 2.0})}"},
    "renamed": {"scenarios": "{'other': Scenario(draw, {'mean': 2.0})}"},
    "cell": {"cells": "[Cell('power', 'a')]"},
    "role": {"cells": "[Cell('power', 'a'), Cell('power', 'b', role='diagnostic')]"},
    "budget": {"cells": "[Cell('power', 'a'), Cell('power', 'b', verdict_replicates=500)]"},
    "rule": {"rules": "{'power': {'power': rules.at_least(0.5)}}"},
    "reference": {"references": "[]"},
    "kind": {"references": "[PyReference('py', mean, comparison='different estimator')]"},
    "pending": {
        "references": "[PyReference('py', mean, comparison='related target', pending='later')]"
    },
    "incomparable": {
        "references": (
            "[PyReference('py', mean, comparison='related target', incomparable_se=['mean'])]"
        )
    },
    "policy": {"publication_policy": "'reporting'"},
    "conservative": {"conservative": True},
    "point": {"point_only": True},
    "bound": {"failure_bound": 0.02},
}
FREE = {
    "nothing": {},
    "estimator": {"fit": "partial(mean, shift=1)"},
    "margin": {
        "margins": "Margins(bootstrap_replicates=500, standardized_bias=0.2, coverage_floor=0.91)"
    },
    "scenario": {
        "scenarios": f"{{{NORMAL}, 'new': Scenario(draw, {{'mean': 2.0}})}}",
        "cells": "[Cell('power', name, scenario='normal') for name in 'ab']",
    },
    "cell": {"cells": "[Cell('power', 'a'), Cell('power', 'b'), Cell('bootstrap_coverage', 'c')]"},
    "rule": {"rules": "{'power': {'power': rules.within(0.9, 1)}}"},
    "reference": {"references": "[PyReference('py', mean), PyReference('new', mean)]"},
    "tolerance": {"margins": "Margins(bootstrap_replicates=500, se_ratio_tolerance=(0.95, 1.1))"},
    "calibrated": {"calibrated": True},
    "bound": {"failure_bound": 0},
}


@pytest.fixture
def easings(tmp_path):
    def entry(name, fields):
        (tmp_path / name).mkdir()
        (tmp_path / name / "study_amended.py").write_text(study(**BASE | fields))
        (found,) = model.load(tmp_path / name / "study_amended.py")
        drawn = {key: laws.fingerprint([task.data(0)]) for key, task in found.tasks.items()}
        return history.entry(found, drawn, {}, [])

    return lambda fields, before={}: history.easings(
        entry("before", before), entry("after", fields)
    )


@pytest.mark.parametrize("change", EASINGS)
def test_an_easing_is_seen(easings, change):
    assert easings(EASINGS[change])


@pytest.mark.parametrize("change", FREE)
def test_an_addition_or_a_tightening_is_free(easings, change):
    assert easings(FREE[change]) == []


@pytest.mark.parametrize(
    ("before", "after", "free"), [(None, 0.5, False), (0.5, 1, False), (0.5, 0.1, True)]
)
def test_a_references_tolerance_may_only_shrink(easings, before, after, free):
    old, new = (
        {"references": f"[PyReference('py', mean, tolerance={t})]"} for t in (before, after)
    )
    assert (easings(new, old) == []) == free


def test_easing_after_a_red_verdict_is_refused_before_any_fit_in_a_fresh_clone(project):
    code = "def fit(x):\n    Path('fitted').touch()\n    return mean(x, 0.03)"
    eased = {"margins": "Margins(bootstrap_replicates=500, standardized_bias=0.5)"}
    lines = (project / "evidence/mean.history.jsonl").read_text
    for _ in range(2):
        project.study(code).run().red("bias")
    assert len(lines().splitlines()) == 1
    shutil.rmtree(project / ".studies-cache")
    (project / "fitted").unlink()
    project.study(code, **eased).run().red(
        "margins.standardized_bias changed from 0.25 to 0.5", "Amendment"
    )
    assert not (project / "fitted").exists()
    project.run("--study-out=pilot").green()
    assert len(lines().splitlines()) == 1

    amended = {"amendments": "[Amendment('A bias of half an SD is tolerable here.')]"}
    project.study(code, **eased, **amended).pytest("-m", "study or fast").green()
    page = (project / "evidence/mean/report.html").read_text()
    assert all(text in page for text in ("is tolerable here", "1 of 1 red", "from 0.25 to 0.5"))
    project.study(code, seed=2, **eased, **amended).run().red("seed changed")
    project.study(code, **eased).run().red("amendments must begin with those on record")
    project.study(code, **eased, **amended).write(
        "evidence/mean.history.jsonl", lines().splitlines()[1]
    )
    for run in (project.run(), project.fast("-k", "amendments")):
        run.red("not as it was")
