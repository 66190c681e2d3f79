"""Every replicate ends as a row or as a record, whatever happens to the processes."""

import os
import resource
import shutil
import signal

import psutil
import pytest
from support import CHECKED, MEAN_R, wait_for

from pytest_studies.runtime.process import FitProcess

COUNTED = """
    def fit(x):
        with open("fits", "a") as log:
            log.write(".")
        time.sleep(0.003)
        return mean(x, shift=float(Path("shift").read_text()) if Path("shift").exists() else 0)
"""
ROWS = "evidence/mean/replicates.csv.gz"


def fits(project):
    return (project / "fits").stat().st_size if (project / "fits").exists() else 0


@pytest.fixture(scope="module")
def undisturbed(shared):
    project = shared().study(COUNTED)
    project.run().green()
    return project


def alive(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]


@pytest.mark.parametrize(
    ("sent", "workers"),
    [(signal.SIGINT, "0"), (signal.SIGKILL, "0"), (signal.SIGINT, "2"), (signal.SIGKILL, "2")],
)
def test_an_interrupted_run_leaves_no_orphan_and_goes_on_from_its_shards(
    project, undisturbed, sent, workers
):
    process = project.study(COUNTED).start_pytest(
        "-m", "study", "-n", workers, start_new_session=True
    )
    wait_for(lambda: fits(project) > 700)
    family = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if sent == signal.SIGINT else os.kill)(process.pid, sent)
    process.communicate(timeout=60)
    wait_for(lambda: not alive(family), 30)
    assert process.returncode != 0
    assert not (project / "evidence").exists()
    before = fits(project)
    assert "from the cache" in project.run().green().output
    assert fits(project) - before < 900
    assert (project / ROWS).read_bytes() == (undisturbed / ROWS).read_bytes()


def test_a_fit_that_hangs_with_the_gil_and_its_own_children_end_with_pytest(project):
    code = """
        import re, subprocess

        def fit(x):
            subprocess.Popen(["sleep", "600"])
            Path("fits").write_text(".")
            re.match("(a+)+b", "a" * 60)
    """
    process = project.study(code).start_pytest("-m", "study")
    wait_for(lambda: fits(project))
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    wait_for(lambda: not alive(family), 10)
    assert len(family) >= 3


def test_a_dead_xdist_worker_is_red_and_the_same_command_goes_on(project, undisturbed):
    process = project.study(COUNTED).start_pytest("-m", "study", "-n", "2")
    wait_for(lambda: fits(project) > 400)
    for worker in psutil.Process(process.pid).children():
        worker.kill()
    process.communicate(timeout=120)
    assert process.returncode == 1
    project.run("-n", "2").green()
    assert (project / ROWS).read_bytes() == (undisturbed / ROWS).read_bytes()


@pytest.mark.parametrize("most_bytes", [60_000, 1000])
def test_a_full_disk_is_one_message_and_loses_nothing(project, undisturbed, most_bytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    project.study("" if most_bytes == 1000 else COUNTED)
    process = project.start_pytest("-m", "study", "-p", "no:cacheprovider", "-s", preexec_fn=limit)
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 1
    assert "File too large" in output
    assert "src/pytest_studies" not in output
    project.run().green()
    assert (project / ROWS).read_bytes() == (undisturbed / ROWS).read_bytes()


def test_a_failure_while_publishing_leaves_the_old_evidence(project, undisturbed):
    project.copy_from(undisturbed).write("shift", "0.001")
    project.write(
        "conftest.py",
        """
        import errno
        from pytest_studies.evidence import manifest

        def full(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        manifest.write = full
        """,
    )
    before = project.snapshot()
    project.run().red("No space left on device")
    assert project.snapshot() == before


def test_two_runs_at_once_take_turns(project, undisturbed):
    project.study(COUNTED)
    processes = [project.start_pytest("-m", "study") for _ in range(2)]
    outputs = [process.communicate(timeout=120)[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert (project / ROWS).read_bytes() == (undisturbed / ROWS).read_bytes()
    assert len((project / "evidence/mean.history.jsonl").read_text().splitlines()) == 1
    project.fast().green()


def test_a_larger_run_with_other_margins_reuses_the_finished_replicates(project, undisturbed):
    project.copy_from(undisturbed).study(
        COUNTED + "\n    MORE = 1300", replicates="MORE", margins="Margins(standardized_bias=0.2)"
    )
    project.run("--study-out=larger").green()
    assert fits(project) - fits(undisturbed) == 100 + CHECKED


def test_an_answer_that_a_data_file_made_stale_is_not_reused(project, undisturbed):
    project.copy_from(undisturbed).write("shift", "0.1").run().red("bias: fail")


def test_a_damaged_cache_is_fitted_again(project, undisturbed):
    (log,) = project.copy_from(undisturbed).path.glob(".studies-cache/mean/answers/*.shards")
    shutil.rmtree(project / "evidence")
    content = bytearray(log.read_bytes())
    content[len(content) // 2] ^= 1
    log.write_bytes(content)
    assert "Fitted" in project.run("--study-out=again").green().output
    assert (project / "again/mean/replicates.csv.gz").read_bytes() == (
        undisturbed / ROWS
    ).read_bytes()


@pytest.mark.parametrize(
    ("death", "cause"),
    [
        ("import ctypes; ctypes.string_at(0)", "signal 11"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "signal 9"),
        ("np.ones(2**50)", "out of memory"),
    ],
)
def test_a_fit_that_kills_its_process_is_retried_once_alone(project, undisturbed, death, cause):
    code = """
        def fit(x):
            if 4.8 < x[0] and ({always} or not Path("died").exists()):
                with open("died", "a") as log:
                    print(x[0], file=log)
                {death}
            return mean(x)
    """
    project.study(code.format(death=death, always=False)).run("-n", "2").green()
    assert (project / ROWS).read_bytes() == (undisturbed / ROWS).read_bytes()
    project.command("rm", "died")
    run = (
        project.study(code.format(death=death, always=True))
        .run()
        .red("again when run alone", cause)
    )
    assert "the fit of 'subject' to replicate " in run.output
    first, second = (project / "died").read_text().split()
    assert first == second


FAILING = """
    class Mine(Exception):
        pass

    def fit(x):
        faults = {
            1: lambda: np.linalg.inv(np.zeros((2, 2))),
            2: lambda: np.min([]),
            3: lambda: time.sleep(600),
            4: lambda: {"mean": Estimate(x.mean(), np.nan)},
        }
        if x["id"] == 5:
            raise Mine("declared")
        return Handoff(faults.get(x["id"], lambda: mean(x["x"]))(), x["x"])

    def draw(rng, n):
        return {"x": rng.normal(2, 1, n), "id": FAULTS.get(int(rng.integers(2**62)), 0)}

    def first_draw(replicate, *labels):
        from pytest_studies.runtime.seeds import stream
        rng = stream(1, *labels, replicate)
        rng.normal(2, 1, 100)
        return int(rng.integers(2**62))

    FAULTS = {first_draw(30 * k, "replicate", "normal"): k for k in range(1, 8)}
    FAULTS[first_draw(11, "property", 100)] = 1
""".replace("x.mean(), np.nan", "2.0, np.nan")
FAILING_R = """
    fit <- function(data) {
      if (data$id == 6) stop("no convergence")
      if (data$id == 7) Sys.sleep(600)
      data.frame(estimand = "mean", estimate = mean(data$x), std_error = sd(data$x) / 10)
    }
"""


def test_each_kind_of_failure_is_a_record_and_the_run_goes_on(project):
    references = "[RReference('r', 'fails.R'), PyReference('after', mean, from_subject=True)]"
    fields = {
        "references": references,
        "recorded_errors": "[Mine]",
        "timeout": 2,
        "replicates": 3000,
        "failure_bound": "{'subject': 0.002, 'r': 0.001}",
        "cells": "[Cell('power', 'a'), Cell('bootstrap_coverage', 'b')]",
        "witness": "lambda sample: sample['x'].max()",
    }
    project.study(FAILING, **fields).write("fails.R", FAILING_R).pytest(
        "-m", "study or fast"
    ).green()
    records = project.table("failures.csv").fillna("").set_index(["implementation", "replicate"])
    assert dict(records.loc["subject", "error_type"]) == {
        30: "LinAlgError",
        60: "ValueError",
        90: "TimeoutError",
        120: "",
        150: "Mine",
    }
    assert dict(records.loc["r", "message"]) == {
        180: "no convergence",
        210: "it ran for more than 2 seconds",
    }
    assert (
        records.loc["after", ["kind", "charged_to"]].to_numpy().tolist()
        == [["paired_input_missing", "subject"]] * 4
    )
    assert len(project.table("replicates.csv.gz")) + len(records) == 3 * 3000
    assert set(project.table("failure-accounting.csv")["gate"]) == {"within bound"}
    assert list(project.table("property-failures.csv")["scenarios"]) == [
        "bootstrap_coverage/b;power/a"
    ]
    assert project.table("property-failure-witnesses.csv")["survivor_quantile"].between(0, 1).all()

    project.run("--study-no-record", "--study-out=debug").red("replicate", "LinAlgError")
    raised = fields | {"failure_bound": 0.01, "amendments": "[Amendment('more room')]"}
    project.study(FAILING, **raised).run().red("No amendment allows that")


def test_one_failure_is_red_without_a_bound(project):
    project.study("fit = lambda x: mean(x) if x[0] < 4.8 else 1 / 0")
    project.run().red(
        "bound exceeded", "failure_bound=0", "ZeroDivisionError", "Replay a lost replicate"
    )


def test_a_source_that_changes_during_the_run_stops_it(project):
    code = """
        def fit(x):
            if not Path("edited").exists():
                Path("edited").touch()
                Path(__file__).write_text(Path(__file__).read_text().replace("shift=0." + "0", "shift=0.001"))
                os._exit(1)
            return mean(x)
    """
    project.study(code).run().red("study_mean.py changed during the run")


def test_dask_gives_the_same_rows_with_r_and_with_a_worker_killed(project, cluster):
    address, workers = cluster
    code = f"""
        from helpers.centre import CENTRE

        def draw(rng, n):
            return rng.normal(CENTRE, float(Path("spread.txt").read_text()), n)

        def fit(x):
            with open({str(project / "fits")!r}, "a") as log:
                print(os.getppid(), Path.cwd(), __file__, file=log)
            time.sleep(0.005)
            return mean(x)
    """
    project.study(code, references="[RReference('r', 'r/mean.R')]", modules="['spread.txt']")
    project.write("r/mean.R", MEAN_R).write("src/helpers/centre.py", "CENTRE = 2.0").write(
        "spread.txt", "1"
    )
    project.write("pyproject.toml", "[tool.pytest]\npythonpath = ['src']")

    def lines():
        return (project / "fits").read_text().splitlines() if fits(project) else []

    process = project.start_pytest("-m", "study", "--study-cluster", address, "--study-out=dask")
    wait_for(lambda: len(lines()) > 200 and len({line.split()[0] for line in lines()}) == 2)
    family = [
        child for worker in workers for child in psutil.Process(worker.pid).children(recursive=True)
    ]
    workers[0].kill()
    output = process.communicate(timeout=200)[0]
    assert process.returncode == 0, output
    assert not any(str(project.path) in line for line in lines())
    wait_for(lambda: not alive(family), 20)
    project.command("rm", "-r", ".studies-cache")
    project.run().green()
    assert (project / "dask/mean/replicates.csv.gz").read_bytes() == (project / ROWS).read_bytes()
    project.run("--study-cluster", "nonsense://").red("no Dask scheduler at")


def test_a_half_written_position_is_no_timeout(project):
    code = """
        import time

        def handler(payload, beacon):
            beacon._memory[:] = bytes(len(beacon._memory))
            time.sleep(0.3)
            return payload
    """
    with FitProcess() as process:
        assert process.call("torn:handler", project.write("torn.py", code).path, 7, timeout=30) == 7
