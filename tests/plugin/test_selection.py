"""Which items a command runs."""

import pytest
from support import study

from pytest_studies.plugin.flags import positive_names

TRUTH = "study_a.py::alpha::truth[subject-normal-mean]"


@pytest.fixture
def collected(pytester):
    never = "def fit(x): raise AssertionError('collection fits nothing')"
    pytester.makepyfile(
        study_a=study(never, slug="'alpha'", references="[RReference('r', 'mean.R')]"),
        study_b=study(never, slug="'beta'", cells="[Cell('power', 'strong')]"),
        test_plain="def test_sum(): assert 1 + 1 == 2",
    )
    pytester.makefile(".R", mean="stop('collection starts no R')")

    def collected(*arguments):
        result = pytester.runpytest_subprocess("--collect-only", "-q", *arguments)
        assert result.ret == 0
        return [line for line in result.outlines if "::" in line]

    return collected


def kinds(ids):
    return {
        (each.split("::")[-2].removesuffix(".py"), each.split("::")[-1].partition("[")[0])
        for each in ids
    }


ORDINARY = {("test_plain", "test_sum"), ("alpha", "evidence"), ("beta", "evidence")}
ALPHA, BETA = {("alpha", "truth"), ("alpha", "paired")}, {("beta", "truth"), ("beta", "property")}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ORDINARY),
        (["-m", "not slow"], ORDINARY),
        (["-m", "not (fast and study)"], ORDINARY),
        (["--lf"], ORDINARY),
        (["-k", "alpha"], {("alpha", "evidence")}),
        (["study_a.py"], {("alpha", "evidence")}),
        (["-m", "study"], ALPHA | BETA),
        (["--study", "al*"], ALPHA),
        (["--study", "alpha", "--study", "beta"], ALPHA | BETA),
        (["--study", "beta", "-m", "fast"], {("beta", "evidence")}),
        (["--study", "beta", "-m", "study or fast"], BETA | {("beta", "evidence")}),
        (["-m", "differential"], {("beta", "differential")}),
        ([TRUTH], {("alpha", "truth")}),
        (["study_a.py::alpha"], ALPHA),
    ],
)
def test_slow_items_run_only_when_asked_for(collected, arguments, expected):
    assert kinds(collected(*arguments)) == expected


def test_each_verdict_has_a_readable_id(collected):
    assert collected("-m", "study") == [
        TRUTH,
        "study_a.py::alpha::paired[r-normal-mean]",
        "study_b.py::beta::truth[subject-normal-mean]",
        "study_b.py::beta::property[power-strong]",
    ]


@pytest.mark.parametrize(
    ("expression", "names"),
    [
        ("study or not fast", {"study", "or"}),
        ("not not study", {"study"}),
        ("not (a or not study)", {"study"}),
    ],
)
def test_the_polarity_of_a_marker(expression, names):
    assert positive_names(expression) - {"or"} == names - {"or"}


def test_last_failed_runs_the_red_item_again(project):
    project.study("fit = partial(mean, shift=1)").run().red()
    assert list(project.pytest("--lf").red().items) == ["mean::truth[subject-normal-mean]"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--study", "maen"], "Did you mean 'mean'?"),
        (["--study", "maen", "-n", "2"], "Did you mean 'mean'?"),
        (["--study-replay", "normal:1200"], "from 0 to 1199"),
        (["--study-replay", "nromal:1"], "Did you mean 'normal'?"),
        (["--study-changed", "no-such-ref", "-m", "study"], "git"),
        (["--study-refit", "normal:1"], "go together"),
        (["--study-smoke", "--study-replay", "normal:1"], "cannot go with"),
        (["--study-phases", "7"], "--study-phases"),
    ],
)
def test_a_bad_flag_is_a_usage_error(project, arguments, message):
    assert project.study().pytest(*arguments).red(message).status == pytest.ExitCode.USAGE_ERROR


def test_a_session_without_studies_imports_nothing_heavy(project):
    project.write(
        "test_light.py",
        """
        import sys

        def test_light(pytestconfig):
            assert pytestconfig.pluginmanager.hasplugin("studies")
            heavy = {"numpy", "pandas", "scipy", "rich", "jinja2", "yaml", "pydantic", "filelock"}
            assert not heavy & sys.modules.keys()
        """,
    ).pytest(env={}).green()


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_two_studies_keep_their_own_siblings_of_one_name(project, mode):
    for folder, centre in (("one", 2.0), ("two", 5.0)):
        project.write(f"{folder}/law.py", f"CENTRE = {centre}")
        code = (
            "import law\ndef draw(rng, n):\n    from law import CENTRE\n    return "
            "rng.normal(CENTRE, 1, n)"
        )
        scenarios = "{'normal': Scenario(draw, {'mean': law.CENTRE})}"
        project.write(
            f"{folder}/study_mean.py", study(code, slug=repr(folder), scenarios=scenarios)
        )
    project.pytest("-m", "study or fast", f"--import-mode={mode}").green()
    assert project.table("summary.csv", "two", "two/evidence")["truth"][0] == 5
