"""A benchmark fits only what is new, and is never stale."""

import json
import shutil

import pytest
from support import MEAN_R

PARTS = """
import numpy as np

def normal(rng, n):
    return {"values": rng.normal(0, 1, n), "truths": {"centre": 0}}

def lift(x, by):
    return x + by

def counted(name, x):
    with open(name, "a") as log:
        log.write(".")
    if x[0] > 1.5:
        raise ValueError("too far")
    return {"point": x.mean(), "stderr": 0.1, "diagnostics": {"first": x[0]}}

def first(x):
    return counted("first", x)

def second(x):
    return counted("second", x + float(open("by").read()) * (1 < x[1] < 1.2))

def third(x):
    return counted("third", x[1:])
"""
TABLES = (
    "raw/estimates.csv",
    "raw/records.csv",
    "raw/truths.csv",
    "tables/per_stratum_metrics.csv",
)


def declare(project, names=("first", "second"), sizes=(20,), replicates=100, lifts=(1,), **keys):
    def estimator(name):
        params = {"ci_method": "normal", "ci_levels": [0.8]} if name == "third" else {}
        return {
            "name": name,
            "python": f"parts.py:{name}",
            "target_estimand": "centre",
            "params": params,
        }

    generator = {"family": "normal", "python": "parts.py:normal", "params": {"n": sizes}}
    operator = {"name": "lift", "python": "parts.py:lift", "params": {"by": lifts}}
    manifest = {
        "manifest_id": "b",
        "name": "A benchmark",
        "mode": "stress_test",
        "source": {
            "type": "generator_grid",
            "generators": [generator | {"replicates": replicates}],
        },
        "contamination": {"operators": [operator]},
        "estimators": list(map(estimator, names)),
        "metrics": ["bias"],
        "report": {"include_raw_exports": True},
    }
    for name in ("first", "second", "third"):
        project.write(name, "")
    return project.write("benchmark_b.yaml", json.dumps(manifest | keys))


@pytest.fixture(scope="module")
def published(shared):
    project = declare(shared().write("parts.py", PARTS).write("by", "0"))
    project.run().green()
    return project


def fitted(project):
    """In whole hundreds, which leaves out up to 50 checking refits."""
    counts = [len((project / name).read_text()) for name in ("first", "second", "third")]
    assert max(each % 100 for each in counts) <= 50
    return [each // 100 for each in counts]


ALL = ("third", "second", "first")


@pytest.mark.parametrize(
    ("lacking", "keys", "expected"),
    [
        (".studies-cache", {"names": ALL, "lifts": (0.5, 1)}, [1, 1, 3]),
        (".studies-cache", {"sizes": (10, 20), "replicates": 150}, [4, 4, 0]),
        ("evidence", {"names": ALL, "lifts": (2, 1), "sizes": (10, 20)}, [4, 4, 6]),
    ],
)
def test_only_what_is_new_is_fitted_and_the_tables_are_those_of_a_fresh_run(
    project, published, lacking, keys, expected
):
    shutil.rmtree(declare(project.copy_from(published), **keys) / lacking)
    assert "Reused 400 answers" in project.run().green().output
    assert fitted(project) == expected
    project.run("--study-fresh", "--study-out=fresh").green()
    for name in TABLES:
        found, fresh = (
            project.table(name, "b", under).drop(columns="runtime_seconds", errors="ignore")
            for under in ("evidence", "fresh")
        )
        assert found.equals(fresh), name
    series = [
        list(project.snapshot(f"{under}/b/raw/values").items()) for under in ("evidence", "fresh")
    ]
    assert (
        len(
            {
                frozenset((name.rpartition("/")[2], content) for name, content in own)
                for own in series
            }
        )
        == 1
    )


def test_a_data_file_that_one_estimator_reads_is_seen(project, published):
    declare(project.copy_from(published)).write("by", "0.5")
    project.fast().red("no longer gives the published rows")
    assert (
        "Fitted 200 answers of 'second', because by changed"
        in declare(project).run().green().output
    )
    assert fitted(project) == [0, 2, 0]


def test_an_edited_operator_refits_only_its_own_records(project, published):
    declare(project.copy_from(published)).edit("parts.py", "x + by", "x + by * (x[0] < 2)")
    project.fast().red("no longer gives the published rows")
    assert "because an operator changed" in declare(project).run().green().output
    assert fitted(project) == [1, 1, 0]


def test_timings_are_never_reused(project, published):
    for _ in range(2):
        declare(project.copy_from(published), metrics=["runtime"]).run().green()
        assert fitted(project) == [2, 2, 0]


def test_a_confirmation_does_not_resume_across_a_data_file(project):
    declare(project.write("parts.py", PARTS).write("by", "0"), confirmation={"stage": "rehearsal"})
    design = project.cli("plan").green().output.partition("design_sha256: ")[2].split()[0]
    declare(project, confirmation={"stage": "confirmation", "design_sha256": design}).run().green()
    project.write("by", "0.5").run().red("began before by changed", "no resume crosses that")


def test_a_file_that_r_sources_by_a_computed_name_is_hashed(project):
    project.write("parts.py", PARTS).write("R/h.R", MEAN_R + "centre <- mean")
    project.write("e.R", 'source(file.path("R", "h.R")); point <- function(x) centre(x)')
    declare(project, estimators=[{"name": "r", "r": "e.R:point", "target_estimand": "centre"}])
    assert project.pytest("-m", "study or fast").green().outcomes("probe") == {"skipped"}
    project.write("R/h.R", "centre <- median").fast().red("'R/h.R' changed after the run")


def test_an_estimator_on_records_from_r_is_skipped_until_it_changes(project):
    project.write("parts.py", PARTS).write(
        "g.R", "g <- function(n) list(values = rnorm(n), centre = 0)"
    )
    generator = {"family": "g", "r": "g.R:g", "params": {"n": 9}, "replicates": 20}
    declare(project, ["first"], source={"type": "generator_grid", "generators": [generator]})
    project.run().green()
    no_r = {"env": project.without("rpy2")}
    project.edit("parts.py", "x[1:]", "x[2:]")
    assert project.fast(**no_r).green().outcomes("probe") == {"skipped"}
    project.edit("parts.py", "x.mean()", "np.median(x)").fast(**no_r).red("cannot refit 'first'")


def test_the_starter_is_seen_to_be_unchanged_by_both_tiers(project):
    project.cli("init", ".", "--kind", "benchmark").green()
    assert "changed" not in project.pytest("-m", "study or fast").green().output
    shutil.rmtree(project / ".studies-cache")
    output = project.run().green().output
    assert ("Fitted" in output, "is unchanged" in output) == (False, True)
