"""No command overwrites or deletes a file that it did not write."""

import pytest
from synthetic import replicates

from pytest_studies import Margins, StudyError, judge

#: Each starter's marker, and a file that its run writes.
STARTERS = {
    "study": ("study", "summary.csv"),
    "benchmark": ("study", "tables/leaderboard.csv"),
    "crosscheck": ("crosscheck", "comparison_table.md"),
}


@pytest.fixture(scope="module", params=STARTERS)
def drafted(request, shared):
    """A starter with a draft in `ours/`, its marker, its slug, and a file that it wrote."""
    project, (marker, written) = shared(), STARTERS[request.param]
    project.cli("init", ".", "--kind", request.param).green()
    project.pytest("-m", marker, "--study-out=ours").green()
    (folder,) = (project / "ours").iterdir()
    return project, marker, folder.name, written


def test_a_run_refuses_a_folder_of_somebody_elses_results(project, drafted):
    source, marker, slug, written = drafted
    project.copy_from(source)
    for number, name in enumerate(("properties.csv", "manifest.json", written)):
        out = f"results{number}"
        before = project.write(f"{out}/{slug}/{name}", '{"kind": "study"}').snapshot(out)
        project.pytest("-m", marker, f"--study-out={out}").red(f"{out}/{slug}", repr(name))
        assert project.snapshot(out) == before
    before = project.write(f"evidence/{slug}/{written}", "mine").snapshot()
    project.pytest("-m", marker).red(f"evidence/{slug}", "no record of writing")
    assert project.snapshot() == before


def test_a_rerun_replaces_its_own_files_and_keeps_every_other(project, drafted):
    source, marker, slug, written = drafted
    folder = project.copy_from(source) / "ours" / slug
    theirs = ("properties.csv", "figures/mine.png", "raw/mine.csv", "notes.txt")
    for name in (*theirs, written):
        project.write(f"ours/{slug}/{name}", "mine")
    (folder / "empty").mkdir()
    project.pytest("-m", marker, "--study-out=ours").green()
    assert [(folder / name).read_text() for name in theirs] == ["mine"] * len(theirs)
    assert (folder / "empty").is_dir()
    assert (folder / written).read_text() != "mine"


def test_a_manifest_that_a_merge_damaged_still_marks_its_folder_as_ours(project, drafted):
    source, marker, slug, _ = drafted
    project.copy_from(source).edit(f"ours/{slug}/manifest.json", ' "seal"', '<<<<<<< HEAD\n "seal"')
    project.pytest("-m", marker, "--study-out=ours").green()
    assert project.manifest(slug, "ours")["slug"] == slug


def test_a_table_that_a_study_gains_does_not_replace_a_users_file(project):
    project.write("draft/mean/log.txt", "mine").study().run("--study-out=draft").green()
    before = project.write("draft/mean/properties.csv", "mine").snapshot("draft")
    project.study(cells="[Cell('power', 'a')]").run("--study-out=draft").red("'properties.csv'")
    assert project.snapshot("draft") == before


@pytest.fixture(scope="module")
def judged():
    return judge(replicates(count=50), margins=Margins(bootstrap_replicates=100))


@pytest.mark.parametrize("name", ["properties.csv", "summary.csv", "manifest.json", "report.html"])
def test_judge_refuses_a_folder_with_a_users_file_of_one_of_our_names(project, judged, name):
    before = project.write(f"out/{name}", "mine").snapshot("out")
    with pytest.raises(StudyError, match=rf"out holds '{name}'"):
        judged.write(project / "out")
    assert project.snapshot("out") == before


def test_judge_writes_again_over_its_own_files_until_one_is_edited(project, judged):
    project.write("out/results.csv", "mine")
    judged.write(project / "out")
    before = project.snapshot("out")
    judged.write(project / "out")
    assert project.snapshot("out") == before
    before = project.write("out/summary.csv", "mine").snapshot("out")
    with pytest.raises(StudyError, match=r"'summary\.csv'"):
        judged.write(project / "out")
    assert project.snapshot("out") == before


def test_report_refuses_a_users_files_and_writes_again_over_its_own(project, drafted):
    source, _, slug, _ = drafted
    project.copy_from(source)
    for number, name in enumerate(("index.html", f"{slug}/report.html", f"{slug}/summary.csv")):
        before = project.write(f"site{number}/{name}", "mine").snapshot(f"site{number}")
        run = project.cli("report", "ours", "--out", f"site{number}").red(f"site{number}", name)
        assert (run.status, project.snapshot(f"site{number}")) == (2, before)
    project.write("site/about.html", "mine")
    for _ in range(2):
        project.cli("report", "ours", "--out", "site").green()
    assert (project / "site/about.html").read_text() == "mine"


def test_init_does_not_write_through_a_dangling_link(project):
    (project / "study_mean.py").symlink_to("elsewhere.py")
    project.cli("init", ".").red("exists already")
    assert not (project / "elsewhere.py").exists()
