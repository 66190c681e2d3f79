"""Runs that keep some of the published rows."""

import json

import pytest
from support import MEAN_R, reseal

CODE = """
    def logged(name):
        def fit(x):
            with open(name, "a") as log:
                log.write(".")
            if x[0] > 5.0 and not Path("mended").exists():
                raise FloatingPointError("an old defect")
            return mean(x)
        return fit
"""
FIELDS = {
    "fit": "logged('subject')",
    "references": "[RReference('r', 'mean.R', pending='not yet')]",
    "cells": "cells.calibration(fit=logged('cell'), replicates=4000)",
    "failure_bound": 0.01,
}


@pytest.fixture(scope="module")
def published(shared):
    project = shared().study(CODE, **FIELDS).write("mean.R", MEAN_R)
    project.run().green()
    project.command("rm", "-r", ".studies-cache", "subject", "cell")
    return project


@pytest.fixture
def copy(project, published):
    return project.copy_from(published)


def test_a_pending_comparator_is_added_without_refitting_the_subject(copy, published):
    copy.edit("study_mean.py", ", pending='not yet'", "")
    run = copy.run().green()
    assert run.outcomes("paired") == {"passed"}
    assert len((copy / "subject").read_text() + (copy / "cell").read_text()) <= 50
    for name in ("property-replicates.csv.gz", "property-failures.csv"):
        assert copy.table(name).equals(published.table(name))
    assert "Reused 5,200 answers of 'subject', from the published evidence" in run.output
    copy.fast().green()


def test_a_cell_that_grows_or_shrinks_fits_only_what_it_lacks(copy):
    def rows(replicates, *flags):
        fields = FIELDS | {"cells": FIELDS["cells"].replace("4000", str(replicates))}
        copy.study(CODE, **fields).write("cell", "").run("--study-out=out", *flags)
        tables = ("property-replicates.csv.gz", "property-failures.csv", "properties.csv")
        return len((copy / "cell").read_text()), [
            (copy / "out/mean" / t).read_bytes() for t in tables
        ]

    (fewer, shrunk), (more, grown) = rows(3900), rows(4100)
    assert (fewer <= 50, 100 < more <= 150) == (True, True)
    assert (shrunk, grown) == (rows(3900, "--study-fresh")[1], rows(4100, "--study-fresh")[1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("evidence/mean/summary.csv", "subject", "other"), "changed after the run"),
        (("study_mean.py", "shift=0.0", "shift=0.01"), "no longer gives the published rows"),
        (
            ("study_mean.py", "n=100", "n=101, amendments=[Amendment('larger')]"),
            "cannot be carried over",
        ),
    ],
)
def test_rows_that_no_longer_hold_are_not_carried_over(copy, change, message):
    before = copy.edit(*change).snapshot()
    copy.run("--study-refit=normal:3", "--study-refit-reason=Why").red(
        message, "Run the whole study instead"
    )
    assert copy.snapshot() == before


def test_a_targeted_regeneration_refits_only_its_replicates_and_records_it(copy, published):
    lost = ",".join(map(str, copy.table("failures.csv")["replicate"]))
    in_cells = ",".join(map(str, copy.table("property-failures.csv")["replicate"]))
    copy.write("mended", "")
    reason = ("--study-refit-reason", "The defect is mended.")
    copy.run("--study-refit", f"normal:{lost}", *reason).red("failed then, and does not now")
    cells = ("--study-refit", f"interval_calibration/correctly_specified:{in_cells}")
    copy.run("--study-refit", f"normal:{lost}", *cells, *reason).green()
    assert len((copy / "subject").read_text()) < 30
    assert not (copy / "evidence/mean/failures.csv").exists()
    assert len(copy.table("replicates.csv.gz")) == 1200
    copy.run("--study-refit", "normal:3-5", "--study-refit-reason", "Once more.").green()

    first, second = json.loads((copy / "evidence/mean/regeneration.json").read_text())
    assert first["baseline"]["manifest"] == published.manifest()
    assert first["replacement"]["rows"] == first["baseline"]["replaced"]["failures"] > 0
    assert second["selection"] == {"reason": "Once more.", "replicates": {"normal": [[3, 6]]}}
    assert copy.manifest()["runtime"] == published.manifest()["runtime"]
    copy.fast().green()

    second["selection"]["replicates"]["normal"] = [[3, 7]]
    copy.write("evidence/mean/regeneration.json", json.dumps([first, second]))
    reseal(copy / "evidence/mean")
    copy.fast("-k", "verdicts").red("are not those that regeneration.json records")
