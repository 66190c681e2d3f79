"""Seeding NumPy's global generator, and paying for that only if something uses it.

Filling its state costs as much as a small fit, twice in each replicate, and few laws or fits draw
from it. So a stand-in takes its place, and is seeded at the moment that it is first touched. NumPy
asks whatever draws from a bit generator to take its lock first, and all else goes by an attribute.
The numbers are those of `np.random.seed`. Once it has been touched, it is seeded outright.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(slots=True)
class _State:
    #: The seed that the stand-in has not yet been given.
    owed: int | None = None
    #: The bit generator that it stands for, while it does.
    displaced: Any = None
    is_used: bool = False


_now = _State()


def _seed_now(value: int) -> None:
    np.random.seed(np.frombuffer(value.to_bytes(16, "big"), dtype=">u4"))


def _wake() -> None:
    if _now.owed is not None:
        value, _now.owed, _now.is_used = _now.owed, None, True
        _seed_now(value)


class _WakingLock:
    def __init__(self, lock: Any) -> None:
        self._lock, self.release = lock, lock.release

    def acquire(self, *arguments: Any, **keywords: Any) -> Any:
        _wake()
        return self._lock.acquire(*arguments, **keywords)

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()


class MT19937(np.random.MT19937):
    """The stand-in. NumPy knows a state's kind by the name of its class."""

    def __getattribute__(self, name: str) -> Any:
        _wake()
        found = super().__getattribute__(name)
        return _WakingLock(found) if name == "lock" else found

    def __setattr__(self, name: str, value: Any) -> None:
        _wake()
        super().__setattr__(name, value)


_STAND_IN = MT19937(0)


def _stand_down() -> None:
    _now.owed = None
    if np.random.get_bit_generator() is _STAND_IN:
        np.random.set_bit_generator(_now.displaced)


def seed(value: int) -> None:
    current = np.random.get_bit_generator()
    if _now.is_used or not (current is _STAND_IN or type(current) is np.random.MT19937):
        _stand_down()
        _seed_now(value)
        return
    if current is not _STAND_IN:
        _now.owed, _now.displaced = None, current
        np.random.set_bit_generator(_STAND_IN)
    _now.owed = value


def is_untouched() -> bool:
    """True if nothing can have used it since it was seeded."""
    return _now.owed is not None


@contextlib.contextmanager
def restored() -> Iterator[None]:
    state = np.random.get_state(legacy=False)
    generator, was_used = np.random.get_bit_generator(), _now.is_used
    try:
        yield
    finally:
        _now.owed, _now.is_used = None, was_used
        np.random.set_bit_generator(generator)
        np.random.set_state(state)
