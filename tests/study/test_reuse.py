"""A run fits only what is new or has changed, and says so."""

import shutil
from collections import Counter

import pytest
from support import CHECKED, MEAN_R, REPEATED

STUDY, ROWS = "study_mean.py", "evidence/mean/replicates.csv.gz"
CODE = """
    def count(name):
        with open("fits", "a") as log:
            print(name, file=log)

    def first(x):
        count("first")
        return mean(x)

    def second(x):
        count("second")
        return mean(x[1:], scale=float(Path("scale").read_text()))

    def third(x):
        import statsmodels
        count("third")
        return mean(x[2:])
"""
FIELDS = {
    "fit": None,
    "methods": "{'first': first, 'second': second}",
    "scenarios": "grid(draw, {'mean': 2}, n=[20, 40])",
    "gate": "[]",
    "replicates": 300,
}


@pytest.fixture(scope="module")
def published(shared):
    project = shared().study(CODE, **FIELDS).write("scale", "1")
    project.run().green()
    return project.write("fits", "")


EDITS = {
    "a method": (
        (STUDY, "{'first': first,", "{'third': third, 'first': first,"),
        {"third": 600},
        "are new",
    ),
    "a level": ((STUDY, "[20, 40]", "[10, 20, 40]"), {"first": 300, "second": 300}, "are new"),
    "replicates": ((STUDY, "=300", "=400"), {"first": 200, "second": 200}, "are new"),
    "one method": ((STUDY, "x[1:]", "x[3:]"), {"second": 600}, "its code or a value"),
    "its data": (("scale", "1", "2"), {"second": 600}, "scale changed"),
    "the law": (
        (STUDY, "2.0, 1.0, n", "2.0, 3.0, n"),
        {"first": 600, "second": 600},
        "the law changed",
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_only_what_is_new_is_fitted(project, published, edit):
    """From the committed evidence alone, or from the cache."""
    copy, is_cloned = project.copy_from(published), edit not in ("replicates", "the law")
    shutil.rmtree(copy / (".studies-cache" if is_cloned else "evidence"))
    change, expected, reason = EDITS[edit]
    output = copy.edit(*change).run("-n", 2 * (edit == "a method")).green().output
    fits = Counter((copy / "fits").read_text().split())
    for name in ("first", "second", "third"):
        assert 0 <= fits[name] - expected.get(name, 0) <= 50, fits
    assert f"Fitted {sum(expected.values()):,} answers of" in output
    assert reason in output


def test_fresh_reuses_nothing_and_changes_nothing(project, published):
    output = project.copy_from(published).run("--study-fresh").green().output
    assert "Nothing was reused, because --study-fresh was given" in output
    assert len((project / "fits").read_text().split()) == 2 * (600 + REPEATED)
    assert project.snapshot() == published.snapshot()


def test_a_setting_of_a_library_refits_everything(project, published):
    project.copy_from(published).edit(STUDY, "def count", "np.seterr(all='raise')\ndef count")
    output = project.run().green().output
    assert ("Reused" in output, "what a module does as it loads" in output) == (False, True)


def test_a_library_that_cannot_be_seen_into_is_hashed_whole_and_the_study_is_not(project):
    project.write("library.py", "K = 1\ndef get(name): return globals()[name]")
    code = "    import library\n" + CODE.replace(
        "return mean(x)", "return mean(x * library.get('K'))"
    )
    project.study(code, **FIELDS).write("scale", "1").run().green()
    assert "Reused 600 answers of 'first'" in project.edit(STUDY, "x[1:]", "x[3:]").run().output
    assert "Fitted 600 answers of 'first'" in project.edit("library.py", "1", "1.0").run().output


def test_a_removed_method_comes_back_from_the_cache(project, published):
    project.copy_from(published).edit(STUDY, ", 'second': second", "").run().green()
    project.study(CODE, **FIELDS).write("fits", "").run().green()
    assert len((project / "fits").read_text().split()) <= 2 * CHECKED
    assert (project / ROWS).read_bytes() == (published / ROWS).read_bytes()


def test_a_published_reference_in_r_is_not_kept_on_another_scale(project):
    logged = "fit = lambda x, scenario: Estimate(x.mean(), 0.1, scale='log' if scenario == 'z' else 'identity')"
    fields = {
        "scenarios": "{f's{at}': Scenario(draw, {'mean': 2.0}) for at in range(99)}",
        "references": "[RReference('r', 'mean.R')]",
        "replicates": 3,
        "gate": "[]",
    }
    project.study(logged, **fields).write("mean.R", MEAN_R).run().green()
    shutil.rmtree(project / ".studies-cache")
    project.edit(STUDY, "== 'z'", "== 's6'").run().red(
        "an inference scale changed", "--study-fresh"
    )
