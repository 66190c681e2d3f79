"""The fast tier remembers that it recomputed the tables, and nothing else."""

import shutil
import time

import pytest
from support import Project, reseal

from pytest_studies import StudyError
from pytest_studies.evidence import recomputed

NOTE = ".studies-cache/mean/recomputed"


def test_a_check_that_passed_is_repeated_only_if_something_changed(tmp_path):
    (evidence := tmp_path / "evidence" / "mean").mkdir(parents=True)
    (evidence / "manifest.json").write_text("{}")
    calls = []

    def is_checked(seal="a", declared=0):
        calls.clear()
        recomputed.once(lambda: calls.append(1), evidence, {"seal": seal}, declared)
        return bool(calls)

    def red():
        raise StudyError("red")

    for _ in range(2):
        with pytest.raises(StudyError):
            recomputed.once(red, evidence, {"seal": "a"}, 0)
    assert [is_checked(), is_checked()] == [True, False]
    assert [is_checked("b"), is_checked("b", 1), is_checked("b", 1)] == [True, True, False]
    time.sleep(0.02)
    (evidence / "manifest.json").write_text("{}")
    assert is_checked("b", 1)
    (tmp_path / NOTE).write_bytes(b"\xff")
    assert is_checked("b", 1)
    shutil.rmtree(tmp_path / ".studies-cache")
    (tmp_path / ".studies-cache").touch()
    assert [is_checked(), is_checked()] == [True, True]


def test_the_note_hides_no_fault(project, tmp_path):
    project.study("fit = lambda x: mean(x, float(os.environ.get('SHIFT', 0)))").run().green()
    project.fast().green()
    note = (project / NOTE).read_text()
    project.fast(env={"SHIFT": "1e-3"}).red("no longer gives the published rows")

    other = Project(tmp_path / "other").copy_from(project)
    other.fast("-k", "verdicts").green()
    assert (other / NOTE).read_text() != note

    project.edit("evidence/mean/performance-tests.csv", ",1200,", ",1201,")
    project.fast("-k", "verdicts").red("changed after the run")
    reseal(project / "evidence/mean")
    project.fast("-k", "verdicts").red("the published rows give other results")


def test_a_statistic_of_the_users_own_is_always_recomputed(project):
    custom = "rules.Custom('own', lambda rows: float(os.environ.get('OWN', 0)))"
    rule = f"rules.Rule([rules.Clause('own', {custom}, rules.at_most(1))])"
    project.study(cells="[Cell('mine', 'a', replicates=50)]", rules=f"{{'mine': {rule}}}")
    project.run().green()
    project.fast("-k", "verdicts").green()
    project.fast("-k", "verdicts", env={"OWN": "2"}).red("other results")
