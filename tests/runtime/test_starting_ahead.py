"""A fit process that starts early, and with few imports, is the same as any other."""

import sys

from pytest_studies.evidence import sources
from pytest_studies.runtime import process


def test_it_sees_a_variable_that_is_set_after_it_has_started(project):
    conftest = "import os\ndef pytest_collection_finish():\n    os.environ['SHIFT'] = '0'"
    project.study("fit = lambda x: mean(x, float(os.environ['SHIFT']))")
    project.write("conftest.py", conftest).run().green()
    assert not {"pandas", "scipy"} & project.manifest()["made_by"]["packages"].keys()


def test_it_imports_no_large_library_of_its_own(project):
    modules = ", ".join([*process.OF_A_STUDY, *process.OF_A_BENCHMARK])
    code = f"import sys, {modules}; print({{'pandas', 'scipy', 'matplotlib'}} & sys.modules.keys())"
    assert project.command(sys.executable, "-c", code).green().output.strip() == "set()"


def test_only_libraries_that_come_before_any_code_of_the_project_are_imported_ahead(project):
    def first(text):
        return sources.first_libraries(project.write("analysis.py", text) / "analysis.py")

    project.write("helper.py", "")
    assert first('"""Words."""\nimport os, a.b\nfrom c.d import e') == ["os", "a.b", "c.d"]
    assert first("import os\nos.environ['A'] = '1'\nimport a") == ["os"]
    assert first("import a\nimport helper\nimport b") == ["a"]
    assert first("import a\nfrom . import helper\nimport b") == ["a"]
    assert first("import (") == []
