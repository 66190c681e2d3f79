"""The supervised child process in which users' code and R run.

R in the pytest process could end it with status 0, and swallows Ctrl-C and timeouts.
"""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Protocol

from pytest_studies.errors import StudyError
from pytest_studies.runtime import beacon
from pytest_studies.runtime.beacon import IDLE, Beacon, Position

#: What a fit process is sure to import, for each kind of run. They are named here, so that one can
#: be started before its parent has imported them.
OF_A_STUDY = ("pytest_studies.engine.remote", "pytest_studies.study.design")
OF_A_BENCHMARK = ("pytest_studies.engine.remote", "pytest_studies.benchmark.survey")
OF_A_CROSSCHECK = ("pytest_studies.crosscheck.watched", "pytest_studies.crosscheck.adapter")
_ONE_THREAD = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"),
)
# glibc hands large freed blocks back to the kernel, so that each fit would fault them in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


def _inherited() -> dict[str, str]:
    """The environment, less what pytest sets for each item and threadpoolctl as it is imported."""
    ours = "PYTEST_CURRENT_TEST", "KMP_DUPLICATE_LIB_OK"
    return {name: value for name, value in os.environ.items() if name not in ours}


class Interrupted(Exception):
    """The fit process ended, or was ended, before it answered."""

    def __init__(self, position: Position, cause: str) -> None:
        super().__init__(position, cause)
        self.position, self.cause = position, cause


class Crashed(Interrupted):
    """It died."""


class TimedOut(Interrupted):
    """One step ran for too long."""


class Executor(Protocol):
    """Somewhere to run a handler: a local fit process, or one on a cluster."""

    def call(self, handler: str, folder: Path, payload: Any, timeout: float | None = None) -> Any:
        """Return `handler(payload, beacon)`, run in `folder`. Only plain data may cross."""


class Pool:
    """A fit process for each thread that calls. Those that it is given are used first."""

    def __init__(self, processes: Iterable[FitProcess] = ()) -> None:
        self._all = list(processes)
        self._idle = self._all[::-1]

    def warm(self, count: int, modules: Sequence[str]) -> None:
        """Start processes together, until there are so many."""
        for _ in range(count - len(self._all)):
            self._all.append(process := FitProcess().warm(modules))
            self._idle.insert(0, process)

    def call(self, handler: str, folder: Path, payload: Any, timeout: float | None = None) -> Any:
        try:
            process = self._idle.pop()
        except IndexError:
            self._all.append(process := FitProcess())
        try:
            return process.call(handler, folder, payload, timeout)
        finally:
            self._idle.append(process)

    def close(self) -> None:
        for process in self._all:
            process.close()


class FitProcess:
    """One persistent child, started on first use and again after it is interrupted."""

    def __init__(
        self, search_path: Sequence[str] | None = None, variables: Mapping[str, str] | None = None
    ) -> None:
        self._search_path = search_path
        # A fixed hash seed gives sets the same order in every worker.
        self._variables = {**dict.fromkeys(_ONE_THREAD, "1"), "PYTHONHASHSEED": "0", **_KEEP_MEMORY}
        self._variables |= variables or {}
        self._resources: contextlib.ExitStack | None = None
        #: The variables under which it was warmed, until its first call.
        self._warmed: dict[str, str] | None = None

    def __enter__(self) -> FitProcess:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def warm(self, modules: Sequence[str]) -> FitProcess:
        """Have it import these while this process goes on, unless it has been called already."""
        if self._resources is None:
            self._warmed = _inherited()
            self._start()
        if self._warmed is not None:
            # If it has died, its first call will say so.
            with contextlib.suppress(OSError):
                self._send(None, Path.cwd(), list(modules))
        return self

    def _send(self, handler: str | None, folder: Path, payload: Any) -> None:
        search_path = sys.path if self._search_path is None else self._search_path
        self._channel.send((handler, str(folder), list(map(os.path.abspath, search_path)), payload))

    def _start(self) -> None:
        if self._resources is not None:
            return
        resources = self._resources = contextlib.ExitStack()
        scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="studies-fit-"))
        shared = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shared.truncate(beacon.SIZE)
        self._beacon = resources.enter_context(contextlib.closing(Beacon(shared.fileno())))
        self._output = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        ours, theirs = socket.socketpair()
        self._channel = resources.enter_context(Connection(ours.detach()))
        with theirs:
            descriptors = theirs.fileno(), shared.fileno()
            self._child = subprocess.Popen(
                [sys.executable, "-BPm", "pytest_studies.runtime.child", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=descriptors,
                env={**os.environ, **self._variables, "TMPDIR": scratch},
                process_group=0,
            )
        resources.enter_context(self._child)
        # When this process ends, however it ends, the pipe closes and the shell kills the child
        # with its descendants. A thread in the child could not, while a fit held the GIL.
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", 'read _; rm -rf "$0"; kill -s KILL 0', scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=self._child.pid,
        )
        resources.enter_context(watchdog)

    def close(self) -> None:
        if self._resources is not None:
            resources, self._resources = self._resources, None
            with resources, contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def call(self, handler: str, folder: Path, payload: Any, timeout: float | None = None) -> Any:
        # A conftest may have set a variable since, which the fits must see.
        if self._warmed is not None and self._warmed != _inherited():
            self.close()
        self._warmed = None
        self._start()
        try:
            self._send(handler, folder, payload)
            self._wait(timeout)
            succeeded, answer = self._channel.recv()
        except (EOFError, OSError):
            crash = Crashed(self._beacon.read(), self._cause_of_death())
            self.close()
            raise crash from None
        except BaseException:
            self.close()
            raise
        if not succeeded:
            raise StudyError(answer)
        return answer

    def _wait(self, timeout: float | None) -> None:
        # A reading can be half written, so it counts only once it has stood for the whole timeout.
        seen, since = None, 0.0
        while not self._channel.poll(0.05):
            # A grandchild can hold the socket open after the child has died.
            if self._child.poll() is not None:
                raise EOFError
            if (position := self._beacon.read()) != seen:
                seen, since = position, time.monotonic()
            elif timeout and position.step != IDLE and time.monotonic() - since > timeout:
                raise TimedOut(position, f"it ran for more than {timeout:g} seconds")

    def _cause_of_death(self) -> str:
        try:
            status = self._child.wait(5)
        except subprocess.TimeoutExpired:
            return "the process closed its connection"
        cause = f"the process exited with status {status}"
        if status < 0:
            cause = f"the process was killed by signal {-status} ({signal.strsignal(-status)})"
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - 20_000))
        lines = self._output.read().decode(errors="replace").splitlines()
        # Of Python's report of a crash, only the user's own frames tell anything.
        idle = f'  File "{Path(__file__).parents[1]}/', '  File "<frozen ', "Extension modules: "
        output = "\n".join(each for each in lines if not each.startswith(idle)).strip()[-2000:]
        return f"{cause}. Its last output:\n{output}" if output else cause
