"""Evidence of format 1 opens whole, through `pytest-studies upgrade`."""

import json
import shutil
import tarfile

import pandas as pd
import pytest
from support import DATA, reseal

from pytest_studies.evidence import manifest

STUDIES = ("mean", "wide", "student", "ninety", "wald")
OTHERS = ("b/evidence/hurst", "c/evidence/growth")


def unpacked(project):
    with tarfile.open(DATA / "format-1" / "project.tar.xz") as archive:
        archive.extractall(project.path, filter="data")
    return project


@pytest.fixture
def old(project):
    return unpacked(project)


@pytest.fixture(scope="module")
def upgraded(shared):
    """The project after an upgrade with no R, the output, and its files before."""
    project = unpacked(shared())
    before = project.snapshot(".")
    return project, project.cli("upgrade", env=project.without("rpy2")).green().output, before


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_fast_tier_fails_once_for_each_declaration_with_the_command(old, workers):
    run = old.fast("-n", workers).red("pytest-studies upgrade evidence/mean")
    for name in (*STUDIES, "hurst", "growth"):
        outcomes = [outcome for outcome, _ in run.named(f"{name}::").values()]
        assert (outcomes.count("failed"), outcomes.count("passed")) == (1, 0)
        assert "pytest-studies upgrade" in run.message(f"{name}::")


def test_no_selection_and_no_command_takes_format_1_for_good(old):
    for run in (old.fast("-k", "probe"), old.pytest("-m", "differential")):
        run.red("pytest-studies upgrade")
    for command in ("validate", "report"):
        old.cli(command).red("pytest-studies upgrade")
    assert "run pytest-studies upgrade" in old.cli("list", "studies").green().output


def test_it_refits_nothing_and_lists_each_verdict_that_changed(upgraded):
    project, output, _ = upgraded
    assert not (project / "fitted").exists()
    changes = {
        slug: project.manifest(slug)["upgraded"]["changed"].get("truth[subject-normal-mean]")
        for slug in STUDIES
    }
    assert changes == dict.fromkeys(STUDIES) | {
        "wide": ["pass", "undecided"],
        "student": ["fail", "pass"],
    }
    assert "truth[subject-normal-mean]: pass -> undecided" in output
    assert "truth[subject-normal-mean]: fail -> pass" in output
    assert "6 answers with a standard error of 0" in output
    for folder in OTHERS:
        assert json.loads((project / folder / "manifest.json").read_text())["format_version"] == 2


def test_it_keeps_every_row_and_the_history(upgraded, old):
    project, _, before = upgraded
    after = project.snapshot(".")
    for name, content in before.items():
        if name.endswith(".jsonl"):
            assert after[name].startswith(content)
            assert len(after[name].splitlines()) == len(content.splitlines()) + 1
        elif name.endswith((".gz", "failures.csv", "estimates.csv")) and "student" not in name:
            assert after[name] == content
    was, now = (each.table("replicates.csv.gz", "student") for each in (old, project))
    assert now.pop("std_error").isna().all()
    pd.testing.assert_frame_equal(now, was.drop(columns="std_error"))


def test_afterwards_only_what_needs_its_owner_is_red(upgraded, project):
    project.copy_from(upgraded[0])
    run = project.pytest("-m", "fast or differential", env=project.without("rpy2"))
    assert {name for name, (outcome, _) in run.items.items() if outcome != "passed"} == {
        "wide::evidence[verdicts]",
        "student::evidence[verdicts]",
        "wald::evidence[probe]",
    }
    assert "se_ratio: undecided" in run.message("wide::")
    assert "which passes: remove it" in run.message("student::")
    assert "samples that agree" in (project / "mean.md").read_text()


def test_a_second_upgrade_changes_nothing_and_a_rerun_only_adds_the_recipe(upgraded, project):
    before = project.copy_from(upgraded[0]).snapshot()
    assert "has format 2 already" in project.cli("upgrade").green().output
    assert project.snapshot() == before
    assert "made_by" not in project.manifest("ninety")
    output = project.run("--study", "ninety").green().output
    assert ("was reproduced" in output, "Reused" in output) == (True, False)
    changed = {name for name, content in project.snapshot().items() if before[name] != content}
    assert changed == {"evidence/ninety/manifest.json", "evidence/ninety/report.html"}
    assert project.manifest("ninety")["made_by"]["methods"]
    project.run("--study=mean", "--study-refit=normal:4", "--study-refit-reason=Again").green()
    project.fast("--study=mean").green()


def test_after_the_upgrade_easing_a_tolerance_needs_an_amendment(upgraded, project):
    project.copy_from(upgraded[0]).edit(
        "study_old.py", "Margins(**QUICK),", "Margins(**QUICK, se_ratio_tolerance=(0.8, 1.2)),"
    )
    project.run("--study", "wide").red("se_ratio_tolerance changed", "Amendment")


def test_a_run_over_format_1_needs_an_amendment_only_for_the_authors_own_changes(old):
    old.pytest("-m", "study or fast", "--study", "ninety").green()
    assert old.manifest("ninety")["format_version"] == 2
    old.edit("study_old.py", "seed=2", "seed=22").run("--study", "wide").red("seed changed")


def test_a_declaration_that_was_eased_since_does_not_judge_the_old_rows(old):
    old.edit("study_old.py", "Margins(**QUICK),", "Margins(**QUICK, se_ratio_sanity=(0.7, 1.4)),")
    output = old.cli("upgrade", "--study", "wide").green().output
    assert "pass -> undecided" in output
    assert "study_old.py has changed since the run" in output
    old.run("--study", "wide").red("se_ratio_sanity changed", "Amendment")


def test_evidence_without_its_declaration_gives_the_same_tables(upgraded, old):
    shutil.move(old / "evidence", old / "archive/2026")
    old.cli("upgrade", "archive/2026", "drafts/wide").green()
    old.cli("validate", "archive/2026", "drafts").green()
    for slug in ("mean", "ninety", "wide"):
        alone, declared = old.manifest(slug, "archive/2026"), upgraded[0].manifest(slug)
        assert (alone["design"], alone["sha256"]) == (declared["design"], declared["sha256"])
    assert old.manifest("wide", "drafts")["history"] is None


def test_a_named_folder_finds_its_study_and_edited_evidence_is_left_as_it_is(old):
    assert "Updated mean.md" in old.cli("upgrade", "evidence/mean").green().output
    old.edit("evidence/wide/summary.csv", "2400", "2401")
    old.edit(f"{OTHERS[0]}/tables/gates.csv", "pass", "fail")
    old.edit(f"{OTHERS[1]}/manifest.json", '"pass"', '"fail"')
    before = old.snapshot(".")
    run = old.cli("upgrade", "evidence/wide", *OTHERS).red()
    assert (run.status, run.output.count("NOT UPGRADED"), old.snapshot(".")) == (1, 3, before)


def test_a_benchmarks_ranks_are_worked_out_again_and_a_change_is_listed(old, monkeypatch):
    path = old / OTHERS[0] / "tables/leaderboard.csv"
    board = pd.read_csv(path)
    board.assign(rank=9).to_csv(path, index=False)
    monkeypatch.setattr(manifest, "FORMAT_VERSION", 1)
    reseal(old / OTHERS[0])
    output = old.cli("upgrade", OTHERS[0]).green().output
    assert f"rank[accuracy-{board['estimator_name'][0]}]: 9 -> 1" in output
    pd.testing.assert_frame_equal(pd.read_csv(path), board)
    old.cli("validate", OTHERS[0]).green()
