"""The manual's examples run, and its reference names all that exists.

On a page, a block whose first line is `# NAME.EXT` is saved under that name, and then each `sh`
block is run. It must fail if it ends in `# fails`. An `output` block has lines of what it printed,
in their order, with `...` for any text. Commands that need the checkout or a network stand in
`console` blocks.
"""

import dataclasses
import doctest
import re
import runpy

import numpy as np
import pandas as pd
import pytest
import yaml
from support import ROOT

import pytest_studies
from pytest_studies import Margins, cells, laws, rules
from pytest_studies.judging import looks
from pytest_studies.plugin import flags

DOCS = ROOT / "docs"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


PAGES = [
    page for page in (ROOT / "README.md", *sorted(DOCS.glob("*.md"))) if "sh" in dict(blocks(page))
]


def require_printed(shown, printed):
    lines = iter(" ".join(line.split()) for line in printed.splitlines())
    for line in filter(str.strip, shown.splitlines()):
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        assert any(re.fullmatch(pattern, each) for each in lines), f"{line!r} is not in:\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(project, page):
    ran = None
    for language, text in blocks(page):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            project.write(named[1], text.removeprefix(named[0]))
        elif language == "sh" and not text.startswith("./run"):
            ran = project.command("bash", "-ec", text)
            assert ran.status == int(text.endswith("# fails\n")), ran.output
        elif language == "output":
            require_printed(text, ran.output)


def test_a_line_that_is_not_printed_is_seen():
    require_printed("a  b\n\n... d", "x\na b\nc d")
    for shown in ("a", "c d\na b"):
        with pytest.raises(AssertionError):
            require_printed(shown, "a b\nc d")


API = runpy.run_path(str(DOCS / "api.py"))
DOCUMENTED = {name: getattr(pytest_studies, name) for name in pytest_studies.__all__}
DOCUMENTED |= API["functions"](laws) | API["functions"](cells)


def test_the_api_reference_is_the_docstrings():
    assert API["PAGE"].read_text() == API["text"](), "run docs/api.py"
    assert sorted(" ".join(API["GROUPS"].values()).split()) == sorted(pytest_studies.__all__)


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_docstring_has_every_parameter_and_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = API["sections"](thing := DOCUMENTED[name])
    described = ", ".join(API["entries"](parts.get("Parameters", "")))
    assert set(re.findall(r"\w+", described)) == {each.name for each in API["parameters"](thing)}
    given = {name: thing, "np": np, "pd": pd}
    example = doctest.DocTestParser().get_doctest(parts["Examples"], given, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted > failed == 0


def test_the_example_of_the_looks_runs():
    failed, attempted = doctest.testmod(looks)
    assert attempted > failed == 0


def test_no_recipe_takes_more_than_twelve_lines():
    recipes = [text for language, text in blocks(DOCS / "answers.md") if language == "python"]
    assert max(len([*filter(None, text.splitlines()[1:])]) for text in recipes) <= 12


def test_the_reference_names_every_field_flag_and_rule():
    text = "".join(page.read_text() for page in DOCS.glob("*.md"))
    public = [getattr(pytest_studies, name) for name in pytest_studies.__all__]
    fields = [
        f.name
        for each in public
        if dataclasses.is_dataclass(each)
        for f in dataclasses.fields(each)
        if f.init and not f.name.startswith("_")
    ]
    defaults = rules.default_rules(Margins())
    clauses = [clause.name for rule in defaults.values() for clause in rule.clauses]
    options = [f"--study-{name}" for name in flags._SWITCHES | flags._VALUES]
    names = [*pytest_studies.__all__, *fields, *rules.__all__, *defaults, *clauses, *options]
    assert [name for name in names if not re.search(rf"`[^`\n]*(?<![\w-]){name}\b", text)] == []


@pytest.mark.parametrize("source", ["docs/ci.md", ".github/workflows/checks.yml"])
def test_the_differential_job_skips_only_when_git_says_that_nothing_matters(project, source):
    path = ROOT / source
    text = dict(blocks(path))["yaml"] if path.suffix == ".md" else path.read_text()
    job = yaml.safe_load(text)["jobs"]["property-differential"]
    assert not {"if", "needs"} & job.keys()
    if path.suffix == ".md":
        project.write("workflow.yml", text).command("actionlint", "workflow.yml").green()
    base = project.commit().git("rev-parse", "HEAD").strip()

    def step(base):
        output = project.path.with_name("output")
        output.write_text("")
        run = project.command(
            "bash", "-ec", job["steps"][1]["run"], env={"BASE": base, "GITHUB_OUTPUT": str(output)}
        )
        return run.status == 0, output.read_text().strip()

    project.write("docs/page.md", "Words.").commit()
    assert step(base) == (True, "relevant=")
    assert step("") == (True, "relevant=yes")
    assert step("0" * 40) == (False, "")
    project.study().commit()
    assert step(base) == (True, "relevant=yes")


def test_the_workflow_passes_on_the_starter_study_until_its_estimator_changes(project):
    project.cli("init", ".").green()
    project.pytest("-m", "study").green()
    base = project.commit().git("rev-parse", "HEAD").strip()
    jobs = yaml.safe_load(dict(blocks(ROOT / "docs/ci.md"))["yaml"])["jobs"].values()
    commands = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    env = {"BASE": base, "GITHUB_OUTPUT": str(project.path.with_name("output"))}

    def statuses():
        # The package is installed already.
        script = "pip() { :; }\n"
        return [project.command("bash", "-ec", script + each, env=env).status for each in commands]

    assert statuses() == [0, 0, 0]
    project.edit("study_mean.py", ".mean()", ".mean() + 1")
    assert statuses()[0] == 1


def rules_table():
    def text(clause):
        selector = [clause.role] * (clause.role != "positive") + [clause.kind] * (
            clause.kind != "*"
        )
        selector += [f"not {clause.except_kind}"] * bool(clause.except_kind)
        selector += ["given a bound"] * clause.given_bound
        selector += [f"option {clause.option}"] * bool(clause.option)
        selector += {True: ["given an SE"], False: ["without an SE"], None: []}[clause.given_se]
        where = f" ({', '.join(selector)})".replace("*", r"\*") if selector else ""
        point = f", point {clause.tolerance}" if clause.tolerance else ""
        return f"`{clause.name}`{where}: {clause.statistic.title} {clause.region or 'in a region that you declare'}{point}"

    families = {}
    for family, rule in rules.default_rules(Margins()).items():
        families.setdefault(("; ".join(map(text, rule.clauses)), rule.group), []).append(
            f"`{family}`"
        )
    rows = [
        f"| {', '.join(names)} | {clauses} | {group} |"
        for (clauses, group), names in families.items()
    ]
    return "\n".join(["| Families | Clauses | Group |", "|---|---|---|", *rows])


def test_the_table_of_rules_is_the_defaults():
    assert rules_table() in (DOCS / "properties.md").read_text(), rules_table()
