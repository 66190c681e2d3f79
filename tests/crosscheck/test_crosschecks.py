"""Cross-checks, run as users run them. Each project of a fixture is one case, and one run serves all."""

import json
import re

import pandas as pd
import pytest

CLEAN = "group,wage,years\na,1.5,3\nb,2.25,4\na,4.0,9\nb,1000.5,1\na,,2\n"
PYTHON = """
def run(df):
    return {"n": len(df), "mean": df["wage"].mean(), "sd": df["wage"].std()}
"""
R = (
    "cv_emit(list(n = nrow(d), mean = mean(d$wage, na.rm = TRUE), sd = sd(d$wage, na.rm = "
    "TRUE)), a$out)"
)
R_START = 'source(Sys.getenv("CROSSVERIFY_R"))\na <- cv_args()\nd <- read.csv(a$data)\n'
COUNT = "checks: {n: {kind: count}}\n"


def returning(text):
    return f"import os, sys, time, random\ndef run(df, seed=None):\n    return {text}"


def add(project, name, yaml=COUNT, python=PYTHON, r=R, data=CLEAN, file="data.csv"):
    keys = f"data: {file}\npython: {{module: analysis.py}}\n"
    if r:
        keys += "r: {script: analysis.R}\n"
        project.write(f"{name}/analysis.R", R_START + r)
    project.write(f"{name}/crosscheck_{name}.yaml", keys + yaml).write(
        f"{name}/analysis.py", python
    )
    (project / name / file).write_bytes(data.encode())
    return project


class Results:
    def __init__(self, project, name):
        self.folder = project / name / "evidence" / name
        self.json = json.loads((self.folder / "verification_results.json").read_text())
        self.checks = {each["name"]: each for each in self.json["checks"]}
        self.failed = {k: v["detail"] for k, v in self.checks.items() if v["status"] == "FAIL"}
        self.rows = {each["stat"]: each for each in self.json["comparison"]}

    def text(self, name):
        return (self.folder / name).read_text()


def run_all(project, cases, *arguments):
    for name, case in cases.items():
        add(project, name, **case)
    return project.pytest("-m", "crosscheck", *arguments)


# The statistic's value, its check, and the status that it must get.
KINDS = [
    (1, "kind: r_squared", "PASS"),
    (1.01, "kind: r_squared", "FAIL"),
    (-0.1, "kind: P_Value", "FAIL"),
    (2, "kind: proportion", "FAIL"),
    (2, "kind: variance_explained", "FAIL"),
    (-1, "kind: correlation", "PASS"),
    (-1.1, "kind: correlation", "FAIL"),
    (3, "kind: loading", "FAIL"),
    (3, "kind: loading, standardized: false", "INFO"),
    (2.5, "kind: count", "FAIL"),
    (-1, "kind: count", "FAIL"),
    (3, "kind: count, equals: 3", "PASS"),
    (3, "kind: count, equals: 4", "FAIL"),
    (-1, "kind: coefficient", "INFO"),
    (-1, "kind: coefficient, expected_sign: negative", "PASS"),
    (-1, "kind: coefficient, expected_sign: positive", "INFO"),
    (0, "kind: coefficient, expected_sign: nonzero, severity: fail", "FAIL"),
    (1.5e-6, "kind: residual_sum", "FAIL"),
    (1.5e-6, "kind: residual_sum, column: wage", "PASS"),
    (1e-3, "kind: residual_sum, scale: 1e7", "PASS"),
    (True, "kind: converged", "PASS"),
    (0, "kind: converged", "FAIL"),
    (9, "kind: centroid, column: years", "PASS"),
    (10, "kind: centroid, column: years", "FAIL"),
    (1, "kind: centroid, column: group", "FAIL"),
    (1, "kind: centroid, column: absent", "FAIL"),
    ("float('nan')", "kind: coefficient", "FAIL"),
    (1, "", "INFO"),
]
DECLARED = """
transform_checks:
  - {kind: range, column: years, min: 1, max: 9}
  - {kind: range, column: wage, max: 1000}
  - {kind: no_duplicate_rows}
  - {kind: row_count, equals: 4}
  - {kind: row_count, at_least: 5}
group_checks:
  - {kind: sum_to_n, keys: [one, three], n: analysed}
  - {kind: sum_to_n, keys: [one, three]}
  - {kind: sum_to_one, keys: [one]}
  - {kind: sum_le_one, keys: [one, three]}
spot_checks:
  - {stat: one, op: min, column: years}
  - {stat: three, op: median, column: years, where: {column: group, equals: a}}
  - {stat: zero, op: mean, column: years, where: {column: group, equals: c}}
  - {stat: sd, op: std, column: years}
"""
PREPARING = """
def prepare(df):
    return df.dropna()

def run(df):
    return {"one": 1, "three": 3, "zero": 0, "sd": 2.7856776554368237}
"""
# Python's value, R's, the options, whether they match, and the hint.
PAIRS = {
    "close": (1, 1 + 1e-7, None, True, ""),
    "far": (1, 1 + 1e-5, None, False, ""),
    "tiny": (1e-9, 1e-30, None, False, ""),
    "tinier": (1e-15, 9e-11, None, False, "declare that with an atol"),
    "whole": (2000001, 2000003, None, False, "whole numbers must be equal"),
    "rounded": (2000001, 2000003, "rtol: 1e-5", True, ""),
    "noise": (1e-17, -2e-16, None, True, ""),
    "lifted": (1e-9, 1e-30, "atol: 1e-8", True, ""),
    "sign": (2, -2, None, False, "sign flip"),
    "size": (2, -2, "abs: true", True, ""),
    "percent": (0.3, 30, None, False, "factor of 100"),
    "ddof": (0.4, 0.5, None, False, "n/(n-1)"),
    "hc1": (1, (5 / 3) ** 0.5, None, False, "sqrt(n/(n-k))"),
    "advisory": (1, 7, "severity: info", False, ""),
}
STOCHASTIC = "seed: 3\nstochastic: {stats: [same, shifted, noisy], seeds: 10}\n"
SOUND = {
    "clean": {},
    "kinds": {
        "yaml": "checks:\n  absent: {kind: count}\n"
        + "".join(f"  s{i}: {{{check}}}\n" for i, (_, check, _) in enumerate(KINDS)),
        "python": returning("{" + ", ".join(f"'s{i}': {k[0]}" for i, k in enumerate(KINDS)) + "}"),
        "r": None,
    },
    "declared": {"yaml": DECLARED, "python": PREPARING, "r": None},
    "pairs": {
        "data": CLEAN.replace("a,,2", "a,3,2"),
        "yaml": "tolerance:\n  per_key:\n    typo: {atol: 1}\n"
        + "".join(f"    {name}: {{{p[2]}}}\n" for name, p in PAIRS.items() if p[2]),
        "python": returning({name: p[0] for name, p in PAIRS.items()} | {"lonely": 1}),
        "r": f"cv_emit(c({', '.join(f'{name} = {p[1]!r}' for name, p in PAIRS.items())}), a$out)",
    },
    "random": {
        "yaml": STOCHASTIC,
        "python": returning(
            "dict.fromkeys(['same', 'shifted', 'noisy'], random.Random(seed).gauss(0, 1))"
        ),
        "r": "cv_emit(c(same = rnorm(1), shifted = rnorm(1, 9), noisy = rnorm(1, 9, 900)), a$out)",
    },
    "lost": {
        "python": returning("{'n': 5, 'share': 1 / 5}"),
        "r": "cv_emit(c(n = 3, share = 1 / 3), a$out)",
    },
    "unseeded": {
        "python": returning("{'n': 1, 'draw': random.random(), 'order': hash('a') % 10**6}"),
        "r": None,
    },
    "litter": {
        "r": R + "\nleft <- 1; options(digits = 3); library(splines); setwd('/'); sink(tempfile())"
    },
    "next": {
        "r": "stopifnot(!exists('left'), getOption('digits') == 7, !exists('bs'), "
        "file.exists('data.csv'), "
        "Sys.getenv('COLUMNS') == '')\n" + R
    },
    "text": {
        "yaml": 'analysis_name: "<script>x</script>"\n',
        "python": returning("{'a|<b>': 1}"),
        "r": "cv_emit(list(`a|<b>` = 1), a$out)",
    },
}


@pytest.fixture(scope="module")
def sound(shared):
    project = shared()
    return project, run_all(project, SOUND)


def test_a_sound_analysis_passes_and_its_paragraph_claims_only_what_ran(sound):
    project, run = sound
    assert run.outcomes("crosscheck_clean::") == {"passed"}
    results = Results(project, "clean")
    assert results.rows["mean"]["r"] == pytest.approx(252.0625)
    assert "1 of 3 statistics" in results.text("methodology_statement.md")
    assert "NOT VERIFIED" not in results.text("methodology_statement.md")
    assert "NOT VERIFIED" in Results(project, "pairs").text("methodology_statement.md")[:200]


@pytest.mark.parametrize("index", range(len(KINDS)))
def test_each_kind_of_consistency_check(sound, index):
    project, run = sound
    status = KINDS[index][2]
    assert Results(project, "kinds").checks[f"consistency:s{index}"]["status"] == status
    assert (run.items[f"crosscheck_kinds::consistency:s{index}"][0] == "failed") == (
        status == "FAIL"
    )


def test_transformation_group_and_spot_checks(sound):
    project, _ = sound
    failed = Results(project, "declared").failed
    assert set(failed) == {
        "transform:range:wage",
        "transform:rows#2",
        "group:sum_to_n#2",
        "group:sum_le_one",
        "spot:zero",
        "spot:sd",
    }
    assert "sqrt(n/(n-1))" in failed["spot:sd"]
    assert "consistency:absent" in Results(project, "kinds").failed


@pytest.mark.parametrize("name", PAIRS)
def test_agreement_and_hints(sound, name):
    results, (*_, matches, hint) = Results(sound[0], "pairs"), PAIRS[name]
    assert results.rows[name]["match"] == matches
    assert hint in results.rows[name]["note"]
    assert (f"triangulate:{name}" in results.failed) == (not matches and name != "advisory")


def test_a_statistic_on_one_side_and_a_tolerance_for_none_fail(sound):
    failed = Results(sound[0], "pairs").failed
    assert "missing in R" in failed["triangulate:lonely"]
    assert "config:stat:typo" in failed


def test_stochastic_statistics_match_within_monte_carlo_error(sound):
    failed = Results(sound[0], "random").failed
    assert set(failed) == {"triangulate:shifted", "triangulate:noisy"}
    assert "SDs over the seeds differ" in failed["triangulate:noisy"]


def test_rows_that_one_side_lost_get_no_hint_about_divisors(sound):
    failed = Results(sound[0], "lost").failed
    assert set(failed) == {"triangulate:n", "triangulate:share"}
    assert "Hint" not in str(failed)


def test_an_unseeded_draw_and_a_hash_order_are_not_reproducible(sound):
    failed = Results(sound[0], "unseeded").failed
    assert set(failed) == {"repro:draw", "repro:order"}
    assert "fresh" in failed["repro:order"]


def test_r_is_reset_between_scripts(sound):
    assert Results(sound[0], "litter").failed == Results(sound[0], "next").failed == {}


def test_names_stay_text(sound):
    results = Results(sound[0], "text")
    assert not results.failed
    for name in ("report.html", "verification_log.md", "comparison_table.md"):
        assert not re.search(r"(?<!\\)<(b|script)>(x|<| )", results.text(name))
    assert r"a\|" in results.text("comparison_table.md")


# The project, the step that must fail, and what it must say.
BROKEN = {
    "typos": (
        {
            "yaml": (
                "chekcs: {}\nspot_checks: [{stat: a, op: men, column: b}]\ntolerance: "
                "{default_atol: -1}"
            )
        },
        "config:valid",
        ["chekcs", "checks", "'mean'", "default_atol"],
    ),
    "repeated": ({"yaml": COUNT + COUNT}, "config:valid", ["checks"]),
    "outside": ({"yaml": "depends: [../pyproject.toml]"}, "config:valid", ["allow_external_paths"]),
    "idle": ({"yaml": "", "r": None}, "run:verified", []),
    "raises": ({"python": returning("1 / 0")}, "run:python", ["ZeroDivisionError", "analysis.py"]),
    "exits": ({"python": returning("sys.exit(0)")}, "run:python", ["xit"]),
    "crashes": ({"python": returning("os.kill(os.getpid(), 9)")}, "run:python", ["signal 9"]),
    "hangs": ({"yaml": "timeout: 1", "python": returning("time.sleep(60)")}, "run:python", ["1 s"]),
    "vector": ({"python": returning("{'slopes': [1, 2]}")}, "run:python", ["slopes"]),
    "empty": ({"python": returning("{}")}, "run:python", ["not {}"]),
    "quits": ({"r": R + "\ntry(quit(status = 0))"}, "run:r", ["quit"]),
    "stops": ({"r": "stop('no luck')"}, "run:r", ["no luck", "analysis.R:4"]),
    "silent": ({"r": "1"}, "run:r", ["emit"]),
    "long": ({"r": "cv_emit(list(slopes = 1:2), a$out)"}, "run:r", ["slopes"]),
    "thousands": ({"data": 'wage,b\n"1,234",1\n"2,345",2\n'}, "intake:read", ["decimal"]),
    "total": ({"data": CLEAN + "Total,1008.25,19\n"}, "intake:read", ["drop_rows"]),
    "unlabelled": ({"data": CLEAN + ",1008.25,19\n"}, "intake:read", ["line 7", "drop_rows"]),
    "overall": ({"data": CLEAN + "Gesamt,1008.25,19\n"}, "intake:read", ["sum", "drop_rows"]),
    "rowless": ({"data": "group,wage\n"}, "intake:read", ["rows"]),
}
SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Wages in May\n\n" + CLEAN,
    "trailing": CLEAN.replace("\n", ",,\r\n"),
    "gaps": "\ufeff" + CLEAN.replace("\nb", "\n,,\n\nb"),
    "capitals": CLEAN.replace("wage", "WAGE"),
    "missing": CLEAN.replace("a,,2", "a,#N/A,2"),
}


@pytest.fixture(scope="module")
def broken(shared):
    project = shared()
    cases = {name: case for name, (case, *_) in BROKEN.items()} | {"zzz": {}}
    return project, run_all(project, cases).red()


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_project_is_red_with_its_cause(broken, name):
    (project, run), (_, step, phrases) = broken, BROKEN[name]
    outcome, message = run.items[f"crosscheck_{name}::{step}"]
    assert outcome == "failed"
    assert [phrase for phrase in phrases if phrase not in message] == [], message
    assert set(Results(project, name).failed) == {step}
    assert run.outcomes("crosscheck_zzz::") == {"passed"}


def test_files_as_people_save_them_give_both_sides_the_clean_numbers(project):
    add(project, "sheet", file="data.xlsx")
    project.write("clean.csv", CLEAN)
    pd.read_csv(project / "clean.csv").to_excel(project / "sheet/data.xlsx", index=False)
    codes = {
        "data": "zip,wage\n007,1\n07,2\n7,3\n",
        "python": returning("{'n': df['zip'].nunique()}"),
        "r": "cv_emit(list(n = length(unique(d$zip))), a$out)",
    }
    cases = {name: {"data": data} for name, data in SAVED.items()} | {"codes": codes}
    run_all(project, cases, "-n", "2").green()
    for name in (*SAVED, "sheet"):
        results = Results(project, name)
        assert results.rows["mean"]["python"] == results.rows["mean"]["r"] == 252.0625
        assert results.rows["n"]["r"] == 5
        assert any(check.startswith("intake:repair") for check in results.checks)
    assert Results(project, "codes").rows["n"]["r"] == 3


def test_the_fast_tier_knows_when_a_report_is_stale_or_failed(project):
    names = ("same", "data", "script", "report", "failed")
    for name in names:
        add(project, name)
    project.edit("failed/analysis.py", "std()", "std(ddof=0)").pytest("-m", "crosscheck").red()
    project.edit("data/data.csv", "1.5", "1.6").edit("script/analysis.R", "d$wage", "d$years")
    project.edit("report/evidence/report/comparison_table.md", "yes", "no")
    run = (
        add(project, "never")
        .fast(env=project.without("rpy2"))
        .red("data.csv", "analysis.R", "comparison_table.md")
    )
    assert [name for name, item in run.items.items() if item[0] == "passed"] == [
        "crosscheck_same::evidence"
    ]


def test_a_partial_run_leaves_the_evidence_and_a_missing_r_is_red(project):
    add(project, "wages").pytest("wages/crosscheck_wages.yaml").green()
    before = project.snapshot("wages/evidence")
    for flag in ("--study-skip-r", "--study-seed=5", "--study-phases=1,3"):
        project.pytest("-m", "crosscheck", flag).green()
    assert project.snapshot("wages/evidence") == before
    project.pytest("-m", "crosscheck", env=project.without("rpy2")).red("--study-skip-r")
    assert set(Results(project, "wages").failed) == {"run:r"}
