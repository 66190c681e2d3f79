"""A few shared bytes in which the fit process says what it is doing.

They outlive a crash, and can be read while a fit hangs.
"""

from __future__ import annotations

import mmap
import struct
import time
from typing import NamedTuple

_LAYOUT = struct.Struct("qqd")
SIZE = _LAYOUT.size
IDLE = -1


class Position(NamedTuple):
    """The unit of work (a replicate), its step (a fit), and when that step began."""

    unit: int
    step: int
    began: float


class Beacon:
    def __init__(self, descriptor: int = -1) -> None:
        self._memory = mmap.mmap(descriptor, SIZE)
        self.mark(IDLE)

    def mark(self, unit: int, step: int = IDLE) -> None:
        """Say what starts now. Only a step is held to the timeout."""
        # Not pack_into, which first fills the bytes with zeros for a reader to find.
        self._memory[:] = _LAYOUT.pack(unit, step, time.monotonic())

    def read(self) -> Position:
        # The writer takes no lock, so read until two readings agree.
        while (reading := self._memory[:]) != self._memory[:]:
            pass
        return Position(*_LAYOUT.unpack(reading))

    def close(self) -> None:
        self._memory.close()
