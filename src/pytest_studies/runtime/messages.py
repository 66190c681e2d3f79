"""What fits print and warn, counted by message."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

#: A source, a kind, a text, and how often it came.
Said = tuple[str, str, str, int]
MOST_MESSAGES = 50
_LONGEST = 300
_MOST_BYTES = 2**20
#: Set in a fit process. Any other prints to its user, and keeps what it printed.
captured = threading.Event()


class Messages:
    """Counts of (source, kind, text). Beyond a limit, new texts are counted together."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str, str]] = Counter()
        self.source = ""

    def add(self, source: str, kind: str, text: str, count: int = 1) -> None:
        key = source, kind, " ".join(text.split())[:_LONGEST]
        if key not in self.counts and len(self.counts) >= MOST_MESSAGES * (1 + (kind != "output")):
            key = source, kind, "(other messages)"
        self.counts[key] += count

    def plain(self) -> list[Said]:
        return [(*key, count) for key, count in self.counts.items()]

    @classmethod
    def summed(cls, said: Iterable[Said], scrub: Callable[[str], str]) -> list[Said]:
        """The counts of many shards, warnings first and then the commonest."""
        total = cls()
        for source, kind, text, count in said:
            total.add(source, kind, scrub(text), count)
        return sorted(total.plain(), key=lambda each: (each[1] != "warning", -each[3], each))

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        """Count Python's warnings against `source`, and then the fit process's printed lines."""

        def show(message: Warning | str, category: type[Warning], *_: object) -> None:
            self.add(self.source, "warning", f"{category.__name__}: {message}")

        with warnings.catch_warnings():
            # Appended, so that a filter which the study set still applies.
            warnings.simplefilter("always", append=True)
            warnings.showwarning = show  # type: ignore[assignment]
            yield
        for line in take_output().splitlines():
            if line.strip():
                self.add("", "output", line)


def take_output() -> str:
    """The end of what the fit process has printed since the last call. It prints to a file."""
    if not captured.is_set():
        return ""
    sys.stdout.flush()
    sys.stderr.flush()
    size = os.fstat(1).st_size
    if not size:
        return ""
    text = os.pread(1, _MOST_BYTES, max(0, size - _MOST_BYTES)).decode(errors="replace")
    os.ftruncate(1, 0)
    os.lseek(1, 0, os.SEEK_SET)
    return text
