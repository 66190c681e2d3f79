"""How far a run has got, and how long it has left."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable

from pytest_studies.engine.ledger import Ledger

_BAR = 20
#: Seconds before the first line of a log, and between the lines after it.
FIRST_LINE, NEXT_LINE = 1.0, 15.0


def duration(seconds: float) -> str:
    minutes, whole = divmod(math.ceil(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min {whole:02} s" if minutes else f"{whole} s"


def status(slug: str, ledger: Ledger, *, bar: bool) -> str | None:
    """One line on a run that is under way. Only a `bar` shows its start and its end."""
    if ledger.finished or ledger.seconds_left is None:
        return f"{slug}: {'judging' if ledger.finished else 'starting'}" if bar else None
    done, total = ledger.reused + ledger.done, ledger.reused + ledger.total
    left = duration(ledger.seconds_left)
    if not ledger.is_last:
        return f"{slug}: {done:,} replicates, {left} to look {ledger.round + 1}"
    filled = _BAR * done // total
    drawn = f"{'━' * filled}{'·' * (_BAR - filled)} " if bar else ""
    return f"{slug}: {drawn}{done / total:.0%} ({done:,}/{total:,}), {left} left"


class ProgressLine:
    """For `run`: a live line on a terminal or in a notebook, or a line now and then in a log."""

    def __init__(self, slug: str) -> None:
        self._slug, self._width = slug, 0
        self._live = sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__
        self._next = time.monotonic() + FIRST_LINE

    def __call__(self, ledger: Ledger) -> None:
        self.say(lambda: status(self._slug, ledger, bar=self._live))

    def say(self, text: Callable[[], str | None]) -> None:
        if time.monotonic() >= self._next and (line := text()):
            self._next = time.monotonic() + (0 if self._live else NEXT_LINE)
            self._show(line)

    def _show(self, line: str) -> None:
        text = f"\r{line.ljust(self._width)}" + "\r" * (not line) if self._live else f"{line}\n"
        print(text, end="", file=sys.stderr, flush=True)
        self._width = max(self._width, len(line))

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live and self._width:
            self._show("")
