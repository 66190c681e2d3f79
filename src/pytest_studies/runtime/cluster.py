"""Fit processes on the workers of a Dask cluster, which share no files with this machine."""

from __future__ import annotations

import importlib.metadata
import os
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, cast

from pytest_studies.errors import StudyError
from pytest_studies.runtime.beacon import IDLE, Position
from pytest_studies.runtime.process import Crashed, FitProcess, Interrupted

_IDLE_SECONDS = 60
_MOST_BYTES = 2**30


class Cluster:
    """An executor that sends each call, and on request the project's files, to a Dask worker."""

    def __init__(self, address: str, files: Iterable[Path], folders: Iterable[Path]) -> None:
        """The first of the `folders` is where calls run. Files are imported from the others."""
        try:
            import distributed
        except ImportError:
            raise StudyError("a cluster needs Dask: install the extra 'dask'") from None
        files = list(files)
        if sum(path.stat().st_size for path in files) > _MOST_BYTES:
            raise StudyError("the study's files exceed 1 GiB, the most that is sent to a cluster")
        home, *others = (Path(entry).resolve() for entry in [*map(str, folders), *sys.path])
        roots = [root for root in others if any(path.is_relative_to(root) for path in files)]
        self._base = Path(os.path.commonpath([home, *roots, *(path.parent for path in files)]))
        self._bundle = {
            "files": {self._relative(path): path.read_bytes() for path in files},
            "home": self._relative(home),
            "roots": [self._relative(root) for root in roots],
            "version": _version(),
        }
        self._token, self._address = uuid.uuid4().hex, address
        try:
            self._client = distributed.Client(address, set_as_default=False, timeout=15)
        except (OSError, ValueError) as error:
            raise StudyError(f"there is no Dask scheduler at {address!r}: {error}") from None

    def _relative(self, path: Path) -> str:
        return str(path.relative_to(self._base))

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        with self._client:
            if self._client.status == "running":
                self._client.run(_release, self._token, on_error="ignore")

    def slots(self) -> int:
        return int(max(1, sum(self._client.nthreads().values())))

    def call(self, handler: str, folder: Path, payload: Any, timeout: float | None = None) -> Any:
        request = handler, self._relative(folder), payload, timeout
        status, answer = self._submit(request, None)
        if status == "needs files":
            status, answer = self._submit(request, self._bundle)
        if status == "raised":
            raise answer
        return answer

    def _submit(self, request: tuple[Any, ...], bundle: dict[str, Any] | None) -> tuple[str, Any]:
        import distributed

        # Dask would search tuples and dicts for its own tasks, but leaves a plain object alone.
        task = _Task(self._token, request, bundle)
        try:
            return cast(
                "tuple[str, Any]",
                self._client.submit(_Task.run, task, key=f"study-{uuid.uuid4().hex}").result(),
            )
        except distributed.KilledWorker:
            raise Crashed(Position(IDLE, IDLE, 0), "the Dask workers that ran it died") from None
        except (CancelledError, OSError, RuntimeError, ImportError) as error:
            raise StudyError(f"the cluster at {self._address!r} failed: {error!r}") from None


def _version() -> str:
    return importlib.metadata.version("pytest-studies")


class _Site:
    """One run's files and idle fit processes on a worker. They go if the run falls silent."""

    def __init__(self, token: str, bundle: dict[str, Any]) -> None:
        self.token, self.busy = token, 0
        self.idle: list[FitProcess] = []
        self.directory = tempfile.TemporaryDirectory(prefix="studies-site-")
        self.base = Path(self.directory.name).resolve()
        self.search_path = [str(self.base / root) for root in bundle["roots"]]
        self.timer: threading.Timer | None = None
        (self.base / bundle["home"]).mkdir(parents=True, exist_ok=True)
        for name, content in bundle["files"].items():
            (self.base / name).parent.mkdir(parents=True, exist_ok=True)
            (self.base / name).write_bytes(content)

    def borrow(self) -> FitProcess:
        self.busy += 1
        if self.timer:
            self.timer.cancel()
        return self.idle.pop() if self.idle else FitProcess(self.search_path)

    def hand_back(self, process: FitProcess) -> None:
        self.busy -= 1
        self.idle.append(process)
        if not self.busy:
            self.timer = threading.Timer(_IDLE_SECONDS, _release, [self.token])
            self.timer.daemon = True
            self.timer.start()


_sites: dict[str, _Site] = {}
_sites_lock = threading.Lock()


def _release(token: str) -> None:
    with _sites_lock:
        if token in _sites and not _sites[token].busy:
            site = _sites.pop(token)
            for process in site.idle:
                process.close()
            site.directory.cleanup()


class _Task:
    def __init__(self, token: str, request: tuple[Any, ...], bundle: dict[str, Any] | None) -> None:
        self.token, self.request, self.bundle = token, request, bundle

    def run(self) -> tuple[str, Any]:
        with _sites_lock:
            if self.token not in _sites:
                if self.bundle is None:
                    return "needs files", None
                if self.bundle["version"] != _version():
                    theirs = f"a Dask worker has pytest-studies {_version()}"
                    return "raised", StudyError(f"{theirs}, not {self.bundle['version']}")
                _sites[self.token] = _Site(self.token, self.bundle)
            site = _sites[self.token]
            process = site.borrow()
        handler, folder, payload, timeout = self.request
        try:
            return "returned", process.call(handler, site.base / folder, payload, timeout)
        except (StudyError, Interrupted) as error:
            return "raised", error
        finally:
            with _sites_lock:
                site.hand_back(process)
