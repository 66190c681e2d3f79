"""No change leaves evidence green that no longer describes the code."""

import json
import platform
import re
import shutil
import sys

import pytest
from support import MEAN_R, reseal

STUDY = "study_mean.py"
#: Only about 5% of the samples take the branch.
RARE = """
    def fit(x):
        with open("fits", "a") as log:
            log.write(".")
        time.sleep(float(os.environ.get("SLEEP", 0)))
        return mean(x, scale={factor} if 3.4 < x[7] < 3.9 else 1)
"""
TWO = "{name: Scenario(draw, {'mean': 2.0}) for name in 'ab'}"
INSTALLED = {"PYTHONPATH": "env/site-packages"}


def fits(project):
    count = len((project / "fits").read_text())
    project.write("fits", "")
    return count


def probe(project, *arguments, **options):
    return project.fast("-k", "probe", *arguments, **options)


def forget_cache(project):
    shutil.rmtree(project / ".studies-cache")
    return project


@pytest.fixture(scope="module")
def published(shared):
    code = "    from settings import FACTOR\n" + RARE.format(
        factor="FACTOR * float(Path('by').read_text())"
    )
    project = (
        shared().study(code, scenarios=TWO).write("settings.py", "FACTOR = 1").write("by", "1")
    )
    project.run().green()
    fits(project)
    return forget_cache(project)


@pytest.fixture
def copy(project, published):
    return project.copy_from(published)


def test_unchanged_or_renamed_code_gets_a_few_refits_however_slow(copy):
    copy.write("settings.py", "# A comment.\nSCALE = 1")
    copy.write(STUDY, (copy / STUDY).read_text().replace("FACTOR", "SCALE").replace("log", "file"))
    run = probe(copy, "-o", "study_probe_seconds=0.01", env={"SLEEP": "0.2"}).green()
    assert (run.outcomes(), fits(copy)) == ({"passed"}, 2)


@pytest.mark.parametrize("edit", [("settings.py", "FACTOR = 0.1"), ("by", "0.1")])
def test_a_change_to_a_rare_branch_is_red_in_both_tiers(copy, edit):
    probe(copy.write(*edit)).red("no longer gives the published rows")
    copy.run().red("coverage", f"because {'by changed' if edit[0] == 'by' else 'its code'}")


def test_a_neutral_change_needs_459_refits_or_the_ledger_or_a_run(copy):
    copy.write("settings.py", "FACTOR = 1.0")
    assert "and none moved" in probe(copy).green().output
    assert 459 <= fits(copy) < 480
    slowly = {"env": {"SLEEP": "0.05"}}
    run = probe(copy, "-o", "study_probe_seconds=0.3", **slowly)
    run.red("'settings.py' changed", "ran out of time", "study_probe_seconds=", "-m study")
    row = re.search(r"^\| mean \| settings.py .*", run.output, re.M)[0]
    copy.write("provenance-revisions.md", row).fast(
        "-o", "study_probe_seconds=0.3", **slowly
    ).green()
    copy.write("settings.py", "FACTOR = 1.00000000001")
    probe(copy, "-o", "study_probe_seconds=0.3", **slowly).red("ran out of time")
    copy.run().green()
    fits(copy)
    assert "is no longer needed" in copy.fast().message("modules")
    assert fits(copy) < 12


def test_every_scenario_is_tried_whatever_the_budget(copy):
    copy.edit(STUDY, "def fit(x):", "def fit(x, scenario):\n    x = x + (scenario == 'b')")
    probe(copy, "-o", "study_probe_seconds=0.01", env={"SLEEP": "0.1"}).red("scenario b")


UNSEEN = RARE.format(factor="float(os.environ.get('FACTOR', 1))").replace(
    "3.4 < x[7] < 3.9", "x[7] > 3"
)


def test_a_red_run_of_this_code_keeps_the_fast_tier_red_until_a_green_one(project):
    project.study(UNSEEN).run().green()
    changed = {"env": {"FACTOR": "0.1"}}
    project.run(**changed).red("Nothing was reused, because a refit differs", "coverage")
    probe(forget_cache(project)).red(
        "a later run of this code was red", "truth[subject-normal-mean]"
    )
    assert "Reused" not in project.run().green().output
    probe(project).green()


def test_a_red_run_of_other_code_does_not(copy):
    copy.write("by", "0.1").run().red()
    probe(copy).red("a later run of this code was red")
    copy.write("by", "1").fast().green()
    assert "from the published evidence" in copy.run().green().output


def test_a_run_that_stopped_on_a_fit_is_red_too(copy):
    copy.edit(STUDY, "def fit(x):", "def fit(x):\n    assert x[0] < 4.8")
    copy.run().red("AssertionError")
    probe(copy).red("a later run of this code stopped", "AssertionError")
    probe(copy.edit(STUDY, "\n    assert x[0] < 4.8", "")).green()


def test_a_new_version_of_an_indirect_dependency_is_refitted_as_far_as_time_allows(project):
    project.write("env/site-packages/top.py", "from low import factor")
    project.write("env/site-packages/low.py", "def factor(): return 1")
    project.study("    import top\n" + RARE.format(factor="top.factor()"), scenarios=TWO)
    project.run(env=INSTALLED).green()
    project.write("env/site-packages/low.py", "def factor(): return 1.0")
    run = probe(project, "-o", "study_probe_seconds=0.3", env=INSTALLED | {"SLEEP": "0.05"}).green()
    assert re.search(r"low went from .*time ran out before \d+ more", run.output)
    project.write("env/site-packages/low.py", "def factor(): return 0.1")
    probe(project, env=INSTALLED).red("no longer gives the published rows")
    project.run(env=INSTALLED).red("because low went from", "coverage")


def test_a_missing_optional_package_skips_only_the_method_that_needs_it(project):
    code = "def other(x):\n    import heavy\n    return mean(x)\nfit = partial(mean, shift=0.0)"
    project.write("env/site-packages/heavy.py", "")
    project.study(code, references="[PyReference('py', other)]", optional_packages="['heavy']")
    project.run(env=INSTALLED).green()
    run = probe(project).green()
    assert (run.outcomes(), "left out 'py'" in run.message()) == ({"skipped"}, True)
    probe(project.edit(STUDY, "mean, shift=0.0", "mean, shift=1e3")).red("estimate was")
    project.edit(STUDY, "shift=1e3", "shift=0.0").edit(STUDY, "return mean(x)", "return mean(x, 1)")
    probe(project).red("the probe cannot refit 'py' here")


def test_files_that_r_reads_are_seen_in_either_session(project):
    first = 'source(file.path("R", "a.R")); source("b.R")\n' + MEAN_R.replace(
        "mean(data)", "mean(data) + shift()"
    )
    second = MEAN_R.replace("mean(data)", 'mean(data) + data.table::fread("by.csv")$by')
    project.write("first.R", first).write("second.R", second).write("by.csv", "by\n0\n")
    project.write(
        "R/a.R",
        "shift <- function() { cat('.', file = 'log', append = TRUE); scan('by', quiet = TRUE) }",
    )
    project.write("b.R", "").write("by", "0")
    project.study(references="[RReference(name, name + '.R') for name in ('first', 'second')]")
    project.pytest("-m", "study or fast").green()
    made_by = project.manifest()["made_by"]
    assert {name: set(files) for name, files in made_by["files"].items()} == {
        "first": {"first.R", "R/a.R", "b.R", "by"},
        "second": {"second.R", "by.csv"},
    }
    assert {"R", "data.table"} <= made_by["r_packages"].keys()
    project.write("R/a.R", "shift <- function() 0").write("by.csv", "by\n0.0\n")
    project.fast(env=project.without("rpy2")).red("'R/a.R', 'by.csv' changed")
    output = forget_cache(project).write("by.csv", "by\n0\n").run().green().output
    assert "Reused 2,400 answers of 'subject', 'second'" in output
    assert "Fitted 1,200 answers of 'first', because R/a.R changed" in output


def test_a_study_in_r_alone_is_skipped_by_the_probe_and_red_if_its_law_changed(project):
    project.study(fit="RMethod('mean.R')").write("mean.R", MEAN_R).run().green()
    assert probe(project).green().outcomes() == {"skipped"}
    project.edit(STUDY, "rng.normal(2.0, 1.0, n)", "np.minimum(rng.normal(2.0, 1.0, n), 6.3)")
    probe(project).red("the probe cannot refit 'subject' here")


def test_the_subjects_refits_vouch_for_the_samples_of_a_reference_in_r_but_not_for_a_handoff(
    project,
):
    code = "fit = lambda x: Handoff(mean(x), x)"
    references = "[RReference('r', 'mean.R'), RReference('fed', 'mean.R', from_subject=True)]"
    project.study(code, references="[RReference('r', 'mean.R')]").write("mean.R", MEAN_R)
    project.run().green()
    project.edit(STUDY, "rng.normal(2.0, 1.0, n)", "2 + rng.standard_normal(n)")
    assert probe(project, env=project.without("rpy2")).green().outcomes() == {"passed"}
    project.study(code, references=references).run().green()
    probe(project.edit(STUDY, "mean(x), x)", "mean(x), x + 1)")).red("cannot refit 'fed' here")


@pytest.mark.parametrize(
    "code",
    [
        "fit = lambda x: mean(np.random.default_rng().permutation(x)[:50])",
        "RNG = np.random.default_rng(42)\nfit = lambda x: mean(RNG.permutation(x)[:50])",
    ],
)
def test_a_fit_that_gives_two_answers_is_refused_before_the_run(project, code):
    project.study(code).run().red("two answers to one sample and seed", "`rng`")
    assert not (project / "evidence").exists()


def test_a_data_file_that_changes_during_the_run_stops_it(copy):
    meddling = (
        "if len(open('fits').read()) == 900:\n        os.system('echo 0.1 > by')\n    time.sleep"
    )
    before = copy.edit(STUDY, "time.sleep", meddling).snapshot()
    copy.run().red("by changed during the run")
    assert copy.snapshot() == before
    copy.run().red("coverage", "because by changed")
    copy.run("--study-fresh", "--study-out=fresh").red("coverage")
    rows = (copy / each / "replicates.csv.gz" for each in (".studies-cache/mean/red", "fresh/mean"))
    assert len({each.read_bytes() for each in rows}) == 1


@pytest.mark.skipif(sys.version_info < (3, 12), reason="calls are followed from Python 3.12 on")
def test_code_that_is_reached_only_through_a_registry_is_seen(project):
    project.write(
        "env/site-packages/registry.py",
        "known = {}\ndef add(f): known['f'] = f\ndef call(): return known['f']()",
    )
    code = "    import registry\n    @registry.add\n    def factor(): return 1\n" + RARE.format(
        factor="registry.call()"
    )
    project.study(code).run(env=INSTALLED).green()
    project.edit(STUDY, "factor(): return 1", "factor(): return 0.99")
    probe(project, env=INSTALLED).red("no longer gives the published rows")


def test_evidence_without_a_recipe_is_changed_only_where_its_hashes_say_so(copy):
    recorded = copy.manifest()
    del recorded["made_by"]
    reseal(copy.write("evidence/mean/manifest.json", json.dumps(recorded)) / "evidence/mean")
    probe(copy).green()
    assert fits(copy) < 12
    probe(copy.write("settings.py", "FACTOR = 0.1")).red("no longer gives the published rows")
    assert "Reused" not in copy.write("settings.py", "FACTOR = 1").run().green().output
    assert copy.manifest()["made_by"]["files"] != {}


ON_X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it names kernels of x86")
NEWER, OLDER = ({"OPENBLAS_CORETYPE": name} for name in ("Haswell", "Sandybridge"))
CORRELATED = """
    def draw(rng, n):
        return 2 + rng.multivariate_normal(np.zeros(10), 0.5 + 0.5 * np.eye(10), n)[:, 1]
"""


@ON_X86
def test_a_law_that_depends_on_the_cpu_is_refused_and_its_remedy_works(project):
    project.study(CORRELATED).run(env=NEWER).red("depends on the CPU", 'method="cholesky"')
    assert not (project / "evidence").exists()
    project.edit(STUDY, "eye(10), n)", "eye(10), n, method='cholesky')").run(env=NEWER).green()
    project.fast(env=OLDER).green()


@ON_X86
def test_noise_in_single_precision_is_no_other_law(project):
    code = """
        def draw(rng, n):
            return 2 + (rng.standard_normal((n, 20), "f") @ np.full(20, 0.3, "f")).astype(float)
    """
    project.study(code).run(env=NEWER).green()
    project.fast(env=OLDER).green()
    project.run("--study-fresh", env=OLDER).green()


def test_a_worker_that_draws_other_samples_is_refused(project, cluster):
    code = "def draw(rng, n):\n    return rng.normal(2, 1, n) + os.getppid() / 1e5\n"
    project.study(code + "fit = lambda x: time.sleep(0.005) or mean(x)")
    project.run("--study-cluster", cluster[0], "--study-out=out").red(
        "draws other samples of 'normal'"
    )


def test_a_cluster_is_sent_the_files_that_the_last_run_read_and_never_does_without(
    project, cluster
):
    code = """
        def fit(x):
            try:
                return mean(x, shift=float(Path("shift").read_text()))
            except OSError:
                return mean(x)
    """
    there = ("--study-cluster", cluster[0], "--study-fresh")
    project.study(code).write("shift", "0.001").run(*there).red(
        "looked for shift, which was not sent"
    )
    project.run().green()
    assert "was reproduced, and is unchanged" in project.run(*there).green().output


def test_changed_follows_what_was_read_and_submodules(shared, project):
    library = shared().write("estimator.py", "SCALE = 1").commit()
    project.write("data/shift", "0").write("data/other", "").write(
        ".gitignore", ".pytest_cache"
    ).commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor")
    project.write("pyproject.toml", "[tool.pytest]\npythonpath = ['vendor']")
    code = "from estimator import SCALE\nSHIFT = float(Path('../data/shift').read_text())\n"
    project.study(code + "fit = partial(mean, shift=SHIFT, scale=SCALE)")
    (project / "studies").mkdir()
    (project / STUDY).rename(project / "studies" / STUDY)
    project.run().green()

    def is_selected():
        return "::mean::" in project.run("--study-changed", "HEAD", "--co", "-q").green().output

    project.commit().write("data/other", "Nothing reads this.")
    assert not is_selected()
    project.write("data/shift", "1")
    assert is_selected()
    library.write("estimator.py", "SCALE = 2").commit()
    project.commit().git("-C", "vendor", "pull", "-q")
    assert is_selected()


def test_a_cross_check_is_stale_once_anything_that_either_side_read_has_changed(project):
    project.write("d.csv", "x\n1\n2\n6\n").write("price", "1").write("r_price", "1")
    project.write("helper.py", "PRICE = float(open('price').read())").write(
        "R/h.R", "centre <- mean"
    )
    project.write(
        "a.py", "from helper import PRICE\ndef run(df):\n    return {'m': df.x.mean() * PRICE}"
    )
    project.write(
        "a.R",
        """
        source(Sys.getenv("CROSSVERIFY_R")); source(file.path("R", "h.R")); args <- cv_args()
        cv_emit(list(m = centre(read.csv(args$data)$x) * scan("r_price")), args$out)
        """,
    )
    for name in "ab":
        project.write(
            f"crosscheck_{name}.yaml", "data: d.csv\npython: {module: a.py}\nr: {script: a.R}"
        )
    project.pytest("-m", "crosscheck or fast").green()
    project.write("price", "2").write("r_price", "2").write("R/h.R", "centre <- median")
    run = project.fast().red()
    for name in "ab":
        assert "'R/h.R', 'price', 'r_price' changed" in run.message(f"crosscheck_{name}::")
