"""The files through which the workers of one run see each other."""

from __future__ import annotations

import contextlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout


class Board:
    """Small JSON documents in a folder that lasts for one pytest session."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def read(self, name: str) -> Any:
        """A document, or None before it is written."""
        try:
            return json.loads((self.folder / f"{name}.json").read_bytes())
        except FileNotFoundError:
            return None

    def write(self, name: str, value: Any) -> None:
        temporary = self.folder / f"{uuid.uuid4().hex}.tmp"
        temporary.write_text(json.dumps(value))
        os.replace(temporary, self.folder / f"{name}.json")

    def lock(self, name: str) -> FileLock:
        return FileLock(self.folder / f"{name}.lock", poll_interval=0.005)

    def once(self, name: str, compute: Callable[[], Any]) -> Any:
        """The document, which the first worker to ask computes while the others wait."""
        with self.lock(name):
            if self.read(name) is None:
                self.write(name, compute())
            return self.read(name)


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
