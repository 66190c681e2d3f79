"""The files through which the workers of one run see each other."""

from __future__ import annotations

import contextlib
import os
import pickle
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

T = TypeVar("T")


class Board:
    """Small objects by name, in a private folder that lasts for one session or run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def read(self, name: str) -> Any:
        """A document, or None before it is written."""
        try:
            return pickle.loads((self.folder / f"{name}.pickle").read_bytes())
        except FileNotFoundError:
            return None

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.pickle").exists()

    def write(self, name: str, value: Any) -> None:
        temporary = self.folder / f"{uuid.uuid4().hex}.tmp"
        temporary.write_bytes(pickle.dumps(value))
        os.replace(temporary, self.folder / f"{name}.pickle")

    def lock(self, name: str) -> FileLock:
        return FileLock(self.folder / f"{name}.lock", poll_interval=0.005)

    def once(self, name: str, compute: Callable[[], T]) -> T:
        """The document, which the first worker to ask computes while the others wait."""
        with self.lock(name):
            value: T | None = self.read(name)
            if value is None:
                self.write(name, value := compute())
            return value


class Seats:
    """Who is at work on a study. A seat is a held lock, so a dead worker's falls vacant."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def occupied(self, seat: str) -> bool:
        try:
            with FileLock(self._folder / seat, blocking=False):
                return False
        except Timeout:
            return True

    @contextlib.contextmanager
    def taken(self, run: str, waiting: Callable[[], None]) -> Iterator[str]:
        """Sit down with the other workers of this run, once no other run has a seat."""
        seat = f"{run}.{uuid.uuid4().hex}.seat"
        lock = FileLock(self._folder / seat)
        while not self._sit(run, lock):
            waiting()
            time.sleep(0.2)
        try:
            yield seat
        finally:
            lock.release()

    def _sit(self, run: str, lock: FileLock) -> bool:
        with FileLock(self._folder / "door"):
            for path in self._folder.glob("*.seat"):
                if not path.name.startswith(f"{run}."):
                    if self.occupied(path.name):
                        return False
                    path.unlink(missing_ok=True)
            lock.acquire()
            return True
