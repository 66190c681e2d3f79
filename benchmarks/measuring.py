"""Timing commands, and printing a result."""

import contextlib
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True)
class Cost:
    wall: float
    #: User and system seconds, of the command and of every process that it waited for.
    cpu: float
    #: The peak of the largest of those processes.
    mib: float
    output: str


def cost(*command, cwd=ROOT, statuses=(0,), repeats=1):
    """The cheapest of a few runs, with one BLAS thread and with bytecode cached."""
    costs = []
    for _ in range(repeats):
        began = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=os.environ | _VARIABLES,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in statuses:
            sys.exit(f"{command} failed:\n{output}")
        mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        costs.append(
            Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, mib, output)
        )
    return min(costs, key=lambda each: each.cpu)


@contextlib.contextmanager
def project(**files):
    """A scratch folder. A keyword `a_py` is the file `a.py`."""
    with tempfile.TemporaryDirectory() as name:
        for key, text in files.items():
            Path(name, ".".join(key.rsplit("_", 1))).write_text(textwrap.dedent(text))
        yield Path(name)


def row(what, measured, target="", met=None):
    return f"| {what} | {measured} | {target} | {'' if met is None else 'yes' if met else 'NO'} |"
