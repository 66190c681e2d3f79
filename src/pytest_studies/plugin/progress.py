"""Progress with time left. The controller reads it from the boards, so it works under xdist."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_studies.report import progress
from pytest_studies.report.progress import FIRST_LINE, NEXT_LINE
from pytest_studies.runtime.board import Board

_ERASE_BELOW = "\x1b[J"
# Make sure that a line exists below the cursor, write on it without wrapping, and come back.
_BELOW = "\x1bD\x1bM\x1b7\x1b[?7l\x1b[B\r{}\x1b[K\x1b[?7h\x1b8"


def status(board: Board, *, bar: bool) -> str | None:
    """One line on a run that is under way."""
    slug, ledger = board.folder.stem, board.read("ledger")
    if board.has("result"):
        return None
    if ledger is None:
        return f"{slug}: waiting for another run of it" if board.read("waiting") else None
    return progress.status(slug, ledger, bar=bar)


class Progress:
    """A live line on a terminal, or a line now and then in a log."""

    def __init__(self, runs: Path) -> None:
        self._runs = runs
        # A copy of the descriptor, made between tests, is not captured during them.
        self._output = os.dup(1)
        self._live = os.isatty(self._output) and os.environ.get("TERM") != "dumb"
        self._lock, self._stopped = threading.RLock(), threading.Event()
        self._drawn, self._next_line = False, time.monotonic() + FIRST_LINE
        self._noticed: set[str] = set()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()
        self._erase()
        os.close(self._output)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self) -> Generator[None]:
        with self._lock:
            self._erase()
            yield

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self) -> Generator[None]:
        yield from self.pytest_runtest_logreport()

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self._output, text.encode())

    def _erase(self) -> None:
        if self._drawn:
            self._write(_ERASE_BELOW)
            self._drawn = False

    def _watch(self) -> None:
        while not self._stopped.wait(0.2):
            boards = [Board(folder) for folder in sorted(self._runs.glob("*"))]
            with self._lock:
                for board in boards:
                    for notice in set(board.read("notices") or ()) - self._noticed:
                        self._erase()
                        self._write(f"\n{board.folder.stem}: {notice}\n")
                        self._noticed.add(notice)
                self._show(" | ".join(filter(None, (status(b, bar=self._live) for b in boards))))

    def _show(self, line: str) -> None:
        if self._live:
            self._erase()
            if line:
                self._write(_BELOW.format(line))
                self._drawn = True
        elif line and time.monotonic() >= self._next_line:
            self._write(f"\n{line} ")
            self._next_line = time.monotonic() + NEXT_LINE
