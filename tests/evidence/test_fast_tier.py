"""The fast tier is red exactly when the evidence no longer describes the code."""

import json
import re
import shutil

import pytest
from support import MEAN_R, reseal

CODE = "from stats.shift import SHIFT\nfit = partial(mean, shift=SHIFT)"
FIELDS = {
    "references": "[RReference('r', 'mean.R'), RReference('later', 'mean.R', pending='not yet')]",
    "cells": "[Cell('power', 'strong', fit=partial(mean, scale=1.0))]",
}
STUDY, EVIDENCE = "study_mean.py", "evidence/mean"


@pytest.fixture(scope="module")
def published(shared):
    project = shared().study(CODE, **FIELDS).write("mean.R", MEAN_R)
    project.write("pyproject.toml", "[tool.pytest]\npythonpath = ['src']").write(
        "src/stats/__init__.py", ""
    )
    project.write("src/stats/shift.py", "from . import base\nSHIFT = base.ZERO").write(
        "src/stats/base.py", "ZERO = 0.0"
    )
    project.run().green()
    shutil.rmtree(project / ".studies-cache")
    return project


@pytest.fixture
def copy(project, published):
    """A moved checkout, without git."""
    return project.copy_from(published)


def forged(name, old, new):
    def forge(project):
        project.edit(f"{EVIDENCE}/{name}", old, new)
        reseal(project / EVIDENCE)

    return forge


def new_import(project):
    project.write("helper.py", "").edit(
        "src/stats/base.py", "ZERO", "def unused():\n    import helper\nZERO"
    )


RED = {
    "edited table": (
        lambda p: p.edit(f"{EVIDENCE}/summary.csv", "1200", "1201"),
        "files",
        "'summary.csv' in evidence/mean changed",
    ),
    "deleted table": (
        lambda p: (p / EVIDENCE / "equivalence.csv").unlink(),
        "files",
        "went missing",
    ),
    "added table": (
        lambda p: p.write(f"{EVIDENCE}/failures.csv", ""),
        "files",
        "not in evidence/mean/manifest.json",
    ),
    "edited manifest": (
        lambda p: p.edit(f"{EVIDENCE}/manifest.json", '"python": "3', '"python": "2'),
        "files",
        "was edited",
    ),
    "deleted evidence": (lambda p: shutil.rmtree(p / "evidence"), "files", "there is no evidence"),
    "forged verdict": (
        forged("performance-tests.csv", "True", "False"),
        "verdicts",
        "give other results",
    ),
    "forged pending": (
        forged("manifest.json", '"status": "pending"', '"status": "compared"'),
        "comparators",
        "is pending, but",
    ),
    "R script": (
        lambda p: p.write("mean.R", MEAN_R + "# changed"),
        "references",
        "'mean.R' changed",
    ),
    "a thousandth of an SE": (
        lambda p: p.write("src/stats/base.py", "ZERO = 1e-4"),
        "probe",
        "estimate was",
    ),
    "a cell's fit": (
        lambda p: p.edit(STUDY, "partial(mean, scale=1.0)", "partial(mean, scale=1.001)"),
        "probe",
        "power/strong",
    ),
    "a clipped extreme": (
        lambda p: p.edit(STUDY, "x.mean() + shift", "min(x.mean(), 2.25) + shift"),
        "probe",
        "estimate was",
    ),
    "law": (lambda p: p.edit(STUDY, "2.0, 1.0, n", "2.0, 1.01, n"), "probe", "the law of"),
    "broken import": (
        lambda p: p.edit(STUDY, "    return {", "    import gone\n    return {"),
        "probe",
        "No module named 'gone'",
    ),
    "margin": (
        lambda p: p.edit(STUDY, "Margins(", "Margins(coverage_floor=0.91, "),
        "declaration",
        "coverage_floor changed from 0.9 to 0.91",
    ),
    "seed": (
        lambda p: p.edit(STUDY, "seed=1", "seed=2"),
        "declaration",
        "seed changed from 1 to 2",
    ),
    "new import": (new_import, "modules", "provenance-revisions.md"),
    "comparator added": (
        lambda p: p.edit(STUDY, ", pending='not yet'", ""),
        "comparators",
        "refits nothing else",
    ),
    "deleted history": (
        lambda p: (p / "evidence/mean.history.jsonl").unlink(),
        "amendments",
        "git checkout",
    ),
    "repaired gap": (
        lambda p: p.edit(STUDY, "seed=1", "seed=1, known_gaps=['src/stats/base.py']"),
        "modules",
        "remove it",
    ),
}


@pytest.mark.parametrize("change", RED)
def test_a_change_that_matters_is_red_and_says_how_to_mend_it(copy, change):
    apply, item, phrase = RED[change]
    apply(copy)
    message = copy.fast("-k", item).red().message(f"evidence[{item}]")
    assert phrase in message
    assert re.search("pytest -m study --study mean|git checkout|remove it", message)


def test_comments_renames_crlf_and_a_machine_without_r_or_git_are_green(copy):
    text = (
        (copy / STUDY)
        .read_text()
        .replace("def draw", "# The law.\ndef sample")
        .replace("(draw", "(sample")
    )
    copy.write(STUDY, text).write("src/stats/base.py", "ZERO = 1e-12  # float noise")
    for path in copy.path.rglob("*.*"):
        if path.is_file() and path.suffix != ".gz":
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    before = copy.snapshot()
    run = copy.pytest(env=copy.without("rpy2") | {"PATH": ""}).green()
    assert run.outcomes() == {"passed"}
    assert "comparator runs are pending for 'later'" in run.output
    assert copy.snapshot() == before


def test_the_walk_finds_relative_and_transitive_imports_in_a_src_layout(published):
    modules = ["src/stats/__init__.py", "src/stats/base.py", "src/stats/shift.py", STUDY]
    assert list(published.manifest()["study_module_sha256"]) == modules


def test_the_ledger_vouches_for_a_gap_and_for_exact_bytes_until_it_is_not_needed(copy):
    new_import(copy)
    output = (
        copy.write("mean.R", MEAN_R + "# a comment")
        .fast("-k", "modules or references")
        .red()
        .output
    )
    rows = sorted(set(re.findall(r"^\| mean \|.*", output, re.M)))
    copy.write(
        "provenance-revisions.md",
        "\n".join(["| study | source | judgement |", "|---|---|---|", *rows]),
    )
    before = copy.snapshot()
    copy.fast().green()
    assert copy.snapshot() == before
    copy.write("mean.R", MEAN_R + "# another").fast("-k", "references").red("'mean.R' changed")
    copy.run().green()
    copy.fast("-k", "modules").red("is no longer needed")
    assert (copy / EVIDENCE / "replicates.csv.gz").read_bytes() == before[
        f"{EVIDENCE}/replicates.csv.gz"
    ]


def test_a_known_gap_is_tolerated(copy):
    new_import(copy)
    copy.edit(STUDY, "seed=1", "seed=1, known_gaps=['helper.py']").fast("-k", "modules").green()


def test_a_newer_format_is_refused_and_never_overwritten(copy):
    before = copy.edit(
        f"{EVIDENCE}/manifest.json", '"format_version": 2', '"format_version": 99'
    ).snapshot()
    for run in (copy.fast("-k", "files"), copy.run(), copy.cli("validate")):
        run.red("format_version 99", "upgrade pytest-studies")
    assert copy.snapshot() == before


def test_two_studies_may_share_a_law_but_not_their_datasets(copy):
    copy.study(slug="same").study(slug="other", seed=2).run(
        "--study", "same", "--study", "other"
    ).green()
    run = copy.fast("-k", "datasets").red("has the same datasets as 'normal' of the study 'mean'")
    assert (run.outcomes("same::"), run.outcomes("other::")) == ({"failed"}, {"passed"})


def test_a_draft_cannot_pass_for_evidence(copy):
    copy.run("--study-out=draft").green()
    shutil.rmtree(copy / EVIDENCE)
    shutil.move(copy / "draft/mean", copy / EVIDENCE)
    copy.fast("-k", "declaration").red("never published")


def test_changed_selects_what_a_change_can_reach(copy):
    copy.write(
        "other/study_other.py",
        (copy / STUDY)
        .read_text()
        .replace("'mean',", "'other',", 1)
        .replace(CODE, "")
        .replace("mean.R", "../mean.R"),
    )
    copy.write(".gitignore", ".pytest_cache").commit()

    def selected():
        output = copy.run("--study-changed", "HEAD", "--collect-only", "-q").green().output
        return set(re.findall(r"\.py::(\w+)::", output))

    copy.write("notes.md", "No study reads this.")
    assert selected() == set()
    copy.write("src/stats/base.py", "ZERO = 0")
    assert selected() == {"mean"}
    copy.commit().write("other/data.csv", "1")
    assert "other" in selected()
    copy.commit().write("mean.R", MEAN_R + "# More")
    assert selected() == {"mean", "other"}


def test_list_and_validate(copy):
    (entry,) = json.loads(copy.cli("list", "studies", "--format", "json").green().output)["studies"]
    assert (entry["name"], entry["evidence"]) == ("mean", "published, 3 of 3 verdicts pass")
    assert "comparator runs pending: later" in entry["comparator"]
    assert "mean: valid" in copy.cli("validate").green().output
    assert copy.cli("validate", "src").status == 2
    copy.edit(f"{EVIDENCE}/summary.csv", "1200", "1201")
    assert copy.cli("validate", EVIDENCE).red("summary.csv").status == 1
