"""Timing commands, and printing a result."""

import contextlib
import os
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}

# A process starts with its parent's peak of memory, so a small one stands between.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 1, 2)])
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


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
        ended = subprocess.run(
            [sys.executable, "-ISc", _LAUNCHER, *map(str, command)],
            cwd=cwd,
            env=os.environ | _VARIABLES,
            capture_output=True,
            text=True,
        )
        if ended.returncode not in statuses:
            sys.exit(f"{command} failed:\n{ended.stdout}{ended.stderr}")
        wall, cpu, peak = map(float, ended.stderr.split())
        costs.append(
            Cost(wall, cpu, peak / 2 ** (20 if sys.platform == "darwin" else 10), ended.stdout)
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
