"""Running studies, green and red."""

import os
import pty
import re
import subprocess
import sys

import pandas as pd
import pytest
from support import MEAN_R, REPEATED

WITH_R = {"references": "[RReference('r', 'mean.R')]"}
NOISY = """
    import random

    def fit(x, rng, scenario):
        assert scenario == "normal" and os.environ["OPENBLAS_NUM_THREADS"] == "1"
        with open("pids", "a") as log:
            print(os.getpid(), file=log)
        time.sleep(0.002)
        shift = rng.random() + np.random.random() + random.random() + hash("a") % 7
        found = mean(x, 1e-4 * shift)
        x[:] = 0
        return found
"""


def test_any_number_of_workers_gives_the_same_rows_and_all_of_them_work(project):
    project.study(NOISY, **WITH_R).write(
        "mean.R", MEAN_R.replace("mean(data)", "mean(data) + runif(1) / 1e4")
    )
    project.run("--study-out=serial").green()
    project.command("rm", "-r", "pids", ".studies-cache")
    project.run("--study-out=spread", "-n", "3", "-k", "truth").green()
    assert len(set((project / "pids").read_text().split())) == 3
    assert (project / "serial/mean/replicates.csv.gz").read_bytes() == (
        project / "spread/mean/replicates.csv.gz"
    ).read_bytes()
    assert not (project / "evidence").exists()


def test_a_rerun_leaves_git_clean_and_a_red_run_leaves_the_tables(project):
    project.study(**WITH_R).write("mean.R", MEAN_R).write(".gitignore", ".pytest_cache\n").commit()
    assert "Published. Report: evidence/mean/report.html" in project.run().green().output
    manifest = project.commit().manifest()
    assert manifest["runtime"]["clean"]
    assert manifest["runtime"]["r"]
    assert (list(manifest["reference_sha256"]), list(manifest["study_module_sha256"])) == (
        ["mean.R"],
        ["study_mean.py"],
    )
    assert not any(str(project.path).encode() in content for content in project.snapshot().values())

    project.edit("study_mean.py", "def mean", "# The subject.\ndef mean").commit()
    project.run("-n", "2", "--study-fresh").green()
    assert project.git("status", "--porcelain") == ""

    project.edit("study_mean.py", "x.mean() + shift", "x[::-1].sum() / len(x) + shift").commit()
    assert "was reproduced, and its manifest" in project.run().green().output
    changed = {
        line.rpartition("/")[2] for line in project.git("status", "--porcelain").splitlines()
    }
    assert changed == {"manifest.json", "report.html"}
    assert "changed after the run" not in project.fast().green().output

    before = project.snapshot("evidence/mean")
    project.edit("study_mean.py", "shift=0.0", "shift=0.1").run().red(
        "Not published", ".studies-cache/mean/red"
    )
    assert project.snapshot("evidence/mean") == before
    assert not project.table("performance-tests.csv", "red", ".studies-cache/mean")["passed"].all()


@pytest.fixture(scope="module")
def wrong(shared):
    project = shared().write("off.R", MEAN_R.replace("mean(data)", "mean(data) + 0.04"))
    project.study("fit = partial(mean, shift=0.05)", "biased").study(
        "fit = partial(mean, scale=0.7)", "narrow"
    )
    project.study(
        "fit = lambda x: {'mean': Estimate(x.mean(), 0.1, ci=(x.mean() - 1.96, x.mean() + 1.96))}",
        "wide",
    )
    project.study("", "disagrees", references="[RReference('r', 'off.R')]").study(
        "", "short", replicates=60
    )
    null = "Scenario(lambda rng, n: rng.normal(0, 1, n), {'mean': 0})"
    inert = "lambda x: {'mean': Estimate(x.mean(), 0.1, p_value=1.0)}"
    project.study(
        "", "inert", cells=f"cells.size_and_power(null={null}, alternative='normal', fit={inert})"
    )
    slow = "lambda x: mean(x[: round(10 * len(x) ** 0.5)])"
    project.study("", "slow", cells=f"cells.root_n_rate(sizes=(100, 400, 1600), fit={slow})")
    fits = (
        "correct={'outcome': mean, 'treatment': partial(mean, shift=0.1)}, "
        "all_wrong=partial(mean, shift=0.1)"
    )
    project.study("", "fragile", cells=f"cells.double_robustness({fits})")
    return project, project.run().red()


@pytest.mark.parametrize(
    ("item", "phrases"),
    [
        (
            "biased::truth",
            [
                "bias: fail",
                "99% interval",
                "within [-0.25, 0.25]",
                "too high",
                "--study-replay normal:",
            ],
        ),
        ("narrow::truth", ["se_ratio: fail", "too small"]),
        ("wide::truth", ["over_coverage: fail", "too wide"]),
        ("disagrees::paired", ["different", "similarity: fail"]),
        ("short::truth", ["undecided", "replicates would settle it"]),
        ("inert::property[power", ["power: fail"]),
        ("inert::property[type_i", ["size: fail", "hardly ever rejects"]),
        ("slow::property[root_n_rate-empirical_sd", ["slope of the errors' SD is -0.2"]),
        (
            "fragile::property[double_robustness-treatment",
            ["bias_equivalent: fail", "--study-replay double_robustness/treatment:"],
        ),
    ],
)
def test_a_wrong_estimator_is_red_with_a_diagnosis(wrong, item, phrases):
    project, run = wrong
    assert run.outcomes(item) == {"failed"}
    assert all(phrase in run.message(item) for phrase in phrases), run.message(item)
    assert not (project / "evidence" / item.partition(":")[0]).exists()


def test_what_is_right_about_a_wrong_estimator_still_passes(wrong):
    for item in (
        "disagrees::truth",
        "inert::truth",
        "fragile::property[double_robustness-all_wrong",
    ):
        assert wrong[1].outcomes(item) == {"passed"}


BAD_FITS = {
    "bug": ("def fit(x):\n    return x.men()", "return x.men()"),
    "exits": ("fit = lambda x: sys.exit(0)", "SystemExit"),
    "hard-exit": ("fit = lambda x: os._exit(0)", "exited with status 0"),
    "always-raises": ("fit = lambda x: 1 / 0", "ZeroDivisionError"),
    "bad-draw": (
        "def draw(rng, n):\n    return np.linalg.inv(np.zeros((2, 2)))",
        "the draw of replicate 0",
    ),
}
BAD_SCRIPTS = {
    "r-syntax": ("fit <- function(", "r-syntax.R"),
    "r-no-fit": ("other <- 1", "no function called fit"),
    "r-quits": ("quit(status = 0)", "quit()"),
    "r-quits-in-fit": ("fit <- function(data) try(base::q('no'))", "quit()"),
    "r-fatal": (
        "fit <- function(data) {\n  study_fatal('wrong ', 'folds')\n}",
        "r-fatal.R:2: wrong folds",
    ),
    "r-always-fails": ("fit <- function(data) stop('never')", "never"),
    "r-number": ("fit <- function(data) mean(data)", "not a data frame"),
    "r-columns": (
        "fit <- function(data) data.frame(estimand = 'mean', est = 1)",
        "lacks 'estimate'",
    ),
    "r-twice": (
        "fit <- function(data) data.frame(estimand = 'mean', estimate = 1:2, std_error = 1)",
        "more than one row",
    ),
    "r-library": ("library(noSuchPackage)", "noSuchPackage"),
}
BAD_PACKAGES = {
    "absent": ("{'noSuchPackage': '1.0'}", "not installed"),
    "older": ("{'sandwich': '0.1'}", "sandwich 0.1, but 3.1-3 is"),
}


@pytest.fixture(scope="module")
def broken(shared):
    project = shared().write("mean.R", MEAN_R)
    for slug, (code, _) in BAD_FITS.items():
        project.study(code, slug, failure_bound=0.05)
    for slug, (script, _) in BAD_SCRIPTS.items():
        project.write(f"{slug}.R", script).study(
            "", slug, references=f"[RReference('r', '{slug}.R')]", failure_bound=0.05
        )
    for slug, (packages, _) in BAD_PACKAGES.items():
        project.study(
            "fit = lambda x: open('fitted', 'w')",
            slug,
            references=f"[RReference('r', 'mean.R', packages={packages})]",
        )
    return project, project.run().red()


@pytest.mark.parametrize("slug", BAD_FITS | BAD_SCRIPTS | BAD_PACKAGES)
def test_bad_input_stops_the_run_with_one_clear_message(broken, slug):
    project, run = broken
    own = {item for name, item in run.items.items() if name.startswith(f"{slug}::")}
    ((outcome, message),) = own
    assert outcome == "failed"
    assert (BAD_FITS | BAD_SCRIPTS | BAD_PACKAGES)[slug][1] in message
    assert len(re.findall(f"^{slug} stopped", run.output, re.M)) == 1
    assert not (project / "evidence").exists()
    assert not (project / "fitted").exists()


def test_missing_r_fails_unless_it_is_skipped_and_then_nothing_is_published(project):
    project.study(references="[RReference('r', 'mean.R'), PyReference('py', mean)]").write(
        "mean.R", MEAN_R
    )
    no_r = project.without("rpy2")
    project.run(env=no_r).red("rpy2 is not installed", "--study-skip-r")
    project.run(env={"R_HOME": str(project / "nowhere")}).red(
        "R could not be started", "--study-skip-r"
    )
    run = project.run("--study-skip-r", env=no_r).green()
    assert [run.outcomes(part) for part in ("truth", "paired[r-", "paired[py-")] == [
        {"passed"},
        {"skipped"},
        {"passed"},
    ]
    assert not (project / "evidence").exists()


def test_a_smoke_run_fits_a_few_and_judges_nothing(project):
    run = project.study(NOISY).pytest("--study-smoke").green()
    assert (run.outcomes("smoke"), run.outcomes("truth")) == ({"passed"}, {"skipped"})
    assert len((project / "pids").read_text().split()) == 5 + REPEATED
    assert not (project / "evidence").exists()
    project.study("fit = lambda x: mean(x) if x[0] < 2 else 1 / 0").pytest("--study-smoke").red(
        "failure_bound is 0"
    )


def test_a_draft_cannot_be_written_over_the_evidence(project):
    project.study().run("--study-out=evidence").red("is where the study publishes")


def test_a_reporting_study_publishes_only_the_red_cells_that_it_declares(project):
    owned = {"red_cells": "{'truth[subject-normal-mean]': ('the team', 'it is known')}"}
    project.study("fit = partial(mean, shift=0.1)", publication_policy="'reporting'").run().red(
        "Not published"
    )
    project.study("fit = partial(mean, shift=0.1)", publication_policy="'reporting'", **owned)
    run = project.pytest("-m", "study or fast").green()
    assert run.outcomes("truth") == {"xfailed"}
    assert "it is known" in (project / "evidence/mean/report.html").read_text()
    project.study("fit = lambda x: x.bug", publication_policy="'reporting'", **owned).run().red(
        "AttributeError"
    )
    project.study(publication_policy="'reporting'", **owned).run().red(
        "XPASS(strict)", "Not published"
    )


RICH = """
    import warnings

    def draw(rng, n):
        return pd.DataFrame({"x": rng.normal(2, 1, n), "fold": np.arange(n) % 2})

    def fit(data):
        x = data.pop("x")
        warnings.warn("take care")
        print("working")
        se = x.std() / np.sqrt(len(x))
        estimates = {
            "mean": Estimate(x.mean(), se, df=len(x) - 1, extra={"largest": x.max()}),
            "ratio": Estimate(np.exp(x.mean()), se, scale="log"),
            "risk": Estimate(1 - np.exp(-x.mean()), ci=1 - np.exp(-x.mean() + np.array([1.96, -1.96]) * se), scale="negative_log_complement"),
        }
        return Handoff(estimates, {"centre": x.mean(), "se": se})
"""
RICH_R = """
    source("helper.R")
    fit <- function(data, scenario, label) {
      stopifnot(scenario == "normal", label == "a'b", is.integer(data$fold))
      rows(mean(data$x), sd(data$x) / sqrt(nrow(data)))
    }
"""
HELPER_R = """
    rows <- function(centre, se) data.frame(
      estimand = c("risk", "mean", "ratio"), estimate = c(1 - exp(-centre), centre, exp(centre)), std_error = se
    )
"""


def test_three_scales_and_several_references_of_every_kind(project):
    references = """[
        RReference('r', 'rich.R', args={'label': "a'b"}),
        RReference('second', 'second.R', from_subject=True),
        PyReference('py', lambda data: fit(data).estimates),
        RReference('later', 'never.R', pending='it is not packaged yet'),
    ]"""
    truth = "{'mean': 2, 'ratio': np.exp(2), 'risk': 1 - np.exp(-2)}"
    project.study(RICH, scenarios=f"{{'normal': Scenario(draw, {truth})}}", references=references)
    project.write("rich.R", RICH_R).write("helper.R", HELPER_R)
    project.write(
        "second.R", "source('helper.R')\nfit <- function(data) rows(data$centre, data$se)"
    )
    run = project.pytest("-m", "study or fast").green()
    assert len(run.named("paired")) == 9
    assert "later is pending, and ran nothing: it is not packaged yet" in run.output
    assert "1,200 x warning from subject: UserWarning: take care" in run.output
    assert "2,400 x output: working" in run.output
    assert "helper.R" in project.manifest()["reference_sha256"]
    rows = project.table("replicates.csv.gz")
    assert set(rows.query("estimand == 'ratio'")["inference_scale"]) == {"log"}
    assert list(rows)[-2:] == ["df", "largest"]


def test_property_cells_share_samples_and_may_state_their_indicators(project):
    code = """
        def varying(x):
            return {"mean": Estimate(x[1:].mean() + x[0], 0.1, truth=2 + x[0], rejected=x[1] > -1)}
    """
    cells = (
        "[Cell('power', 'a', replicates=300), Cell('bootstrap_coverage', 'b', fit=lambda x: "
        "varying(x)), Cell('seen', 'c', role='diagnostic')]"
    )
    scenarios = "{'normal': Scenario(draw, {'mean': None})}"
    project.study(
        code, fit="varying", scenarios=scenarios, cells=cells, truth_varies_by_replicate=True
    )
    assert len(project.pytest("-m", "study or fast").green().named("property")) == 2
    rows = project.table("property-replicates.csv.gz").set_index(["cell", "replicate"])
    pd.testing.assert_series_equal(rows.loc["a", "estimate"], rows.loc["b", "estimate"][:300])
    assert project.table("summary.csv").eval("truth_min < truth < truth_max").all()


def test_replay_prints_one_replicates_rows_and_lets_pdb_in(project):
    project.study(**WITH_R).write("mean.R", MEAN_R).run().green()
    expected = project.table("replicates.csv.gz").query("replicate == 7")["estimate"]
    output = project.pytest("--study-replay", "normal:7").green().output
    assert all(repr(value) in output for value in expected)
    project.study("def fit(x):\n    secret = 6 * 7\n    return 1 / 0")
    assert (
        "(Pdb) 42"
        in project.pytest("--study-replay", "normal:7", "--pdb", stdin="p secret\nc\n").red().output
    )
    project.study(**WITH_R).write("mean.R", "fit <- function(data) stop('in R')")
    project.pytest("--study-replay", "normal:7").red("R: mean.R:1: in R")
    assert "(Pdb)" in project.pytest("--study-replay", "normal:7", "--pdb", stdin="c\n").output


SLOW = "def fit(x):\n    time.sleep(0.005)\n    return mean(x)"


def test_progress_has_the_time_left_in_a_log_and_under_xdist(project):
    assert re.search(
        r"mean: \d+% \([\d,]+/1,200\), \d+ s left",
        project.study(SLOW).run("-n", "2").green().output,
    )


def test_progress_is_a_live_bar_on_a_terminal(project):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pytest", "-m", "study"]
    with subprocess.Popen(
        command, cwd=project.study(SLOW).path, stdout=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        screen = b""
        while b" passed" not in screen and b" failed" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0
    assert len(set(re.findall(r"━+·* \d+%", screen.decode()))) > 3
