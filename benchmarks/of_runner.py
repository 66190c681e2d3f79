"""What a study costs to run."""

import os
import shutil
import signal
import subprocess
import sys
import time

from measuring import PYTEST, ROOT, cost, project, row

STUDY = """
    import numpy as np
    from pytest_studies import Estimate, Scenario, StudyRecord

    def fit(x):
        estimate = Estimate(x.mean(), std_error=x.std(ddof=1) / np.sqrt(len(x)))
        return {{f"mean{{i}}": estimate for i in range({estimands})}}

    truth = {{f"mean{{i}}": 0.0 for i in range({estimands})}}
    STUDY = StudyRecord(
        slug="trivial", scenarios={{"normal": Scenario(lambda rng, n: rng.standard_normal(n), truth)}},
        fit=fit, n=100, replicates={replicates}, seed=1,
    )
"""
HANDOVER = """
    import timeit
    from pathlib import Path
    import numpy as np, pandas as pd
    from pytest_studies.runtime import rbridge

    Path("fit.R").write_text('answer <- data.frame(estimand = "a", estimate = 1, std_error = 1)\\n'
                             'fit <- function(data, ...) answer')
    call = rbridge.embedded().script_function(Path("fit.R").resolve(), "fit").bind({})
    rng = np.random.default_rng(0)
    sample = pd.DataFrame({"x": rng.random(1000), "y": rng.random(1000), "time": rng.random(1000),
                           "a": rng.integers(0, 2, 1000), "event": rng.integers(0, 2, 1000)})
    print(min(timeit.repeat(lambda: call(sample, 1), number=1000, repeat=5)))
"""
SLOW = """
    import time
    from pytest_studies import Estimate, Scenario, StudyRecord

    def fit(x):
        time.sleep(0.02)
        with open("finished", "a") as log:
            log.write(".")
        return {"mean": Estimate(x.mean(), std_error=0.1)}

    STUDY = StudyRecord(slug="slow", scenarios={"a": Scenario(lambda rng, n: rng.standard_normal(n), {"mean": 0})},
                        fit=fit, n=100, replicates=10_000, seed=1)
"""


def _study(replicates, estimands):
    with project(study_trivial_py=STUDY.format(**locals())) as folder:
        return cost(*PYTEST, "-m", "study", cwd=folder)


def handing_to_r():
    with project(hand_py=HANDOVER) as folder:
        milliseconds = float(cost(sys.executable, "hand.py", cwd=folder).output)
    yield row(
        "A frame of 1000 x 5 to R, and its answer",
        f"{milliseconds:.3f} ms",
        "under 0.5",
        milliseconds < 0.5,
    )


def kill():
    from pytest_studies.engine import shards
    from pytest_studies.engine.store import Cache

    lost = []
    for moment in (3.0, 3.2, 3.4, 3.6, 3.8):
        with project(study_slow_py=SLOW) as folder:
            with subprocess.Popen(
                [*PYTEST, "-m", "study"], cwd=folder, stdout=subprocess.DEVNULL
            ) as run:
                time.sleep(moment)
                os.kill(run.pid, signal.SIGKILL)
            # Its fit process outlives it by a moment.
            time.sleep(0.5)
            home = folder / ".studies-cache" / "slow"
            entries = (entry for log in Cache(home).logs() for entry in shards.entries(log))
            kept = sum(stop - start for entry in entries for _, start, stop, *_ in entry.held)
            lost.append(0.02 * ((folder / "finished").stat().st_size - kept))
    yield row(
        "Finished work lost to a kill, worst of 5",
        f"{max(lost):.2f} s",
        "at most 1",
        max(lost) <= 1,
    )


def million_rows():
    tenth, whole = _study(10_000, 10), _study(100_000, 10)
    ratio = whole.wall / tenth.wall
    yield row(
        "A million rows over a tenth of them",
        f"{ratio:.1f} ({whole.wall:.0f} s)",
        "at most 11",
        ratio <= 11,
    )
    yield row("Their memory", f"{whole.mib:.0f} MiB", "under 1024", whole.mib < 1024)


def two_workers():
    walls = []
    for workers in (1, 2):
        with project() as folder:
            for name in ("studies/point-survival-hazard", "r"):
                shutil.copytree(
                    ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "evidence")
                )
            walls.append(cost(*PYTEST, "-m", "study", "-n", workers, cwd=folder).wall)
    yield row("The flagship on two workers", f"{walls[1]:.0f} s", "under 360", walls[1] < 360)
    yield row(
        "One worker's time over that",
        f"{walls[0] / walls[1]:.2f}",
        "at least 1.8",
        walls[0] >= 1.8 * walls[1],
    )


LARGE_GRID = """
import os, time
from pytest_studies import Estimate, StudyRecord, grid, run

def draw(rng, n, centre):
    return rng.normal(centre, 1, n)

def fit(x, started=[]):
    if not started:
        started.append(True)
        with open("started", "a") as log:
            print(time.time(), file=log)
    return Estimate(x.mean(), len(x) ** -0.5)

scenarios = grid(draw, lambda centre: centre, n=range(10, 50), centre=range(50))
STUDY = StudyRecord(slug="large", scenarios=scenarios, fit=fit, replicates=1000, seed=1)
if __name__ == "__main__":
    run(STUDY)
"""


def large_grid():
    """2,000 cells at 1,000 replicates. By chance, a few of so many verdicts are undecided."""
    doors = {"`run`": (sys.executable, "study_large.py"), "pytest": (*PYTEST, "-m", "study")}
    for door, command in doors.items():
        with project(study_large_py=LARGE_GRID) as folder:
            began, spent = time.time(), cost(*command, cwd=folder, statuses=(0, 1))
            wait = min(map(float, (folder / "started").read_text().split())) - began
        yield row(
            f"A grid of 2,000 cells through {door}: its first fit, and its memory",
            f"{wait:.1f} s, {spent.mib:.0f} MiB ({spent.wall:.0f} s in all)",
            "under 5, and 1024",
            wait < 5 and spent.mib < 1024,
        )
