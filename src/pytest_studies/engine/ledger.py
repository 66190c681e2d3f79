"""Which units of a run are done, claimed or still to do."""

from __future__ import annotations

import contextlib
import math
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from pytest_studies.runtime.board import Board

_LARGEST_CLAIM = 20_000


@dataclass(frozen=True)
class Claim:
    """The units from `start` up to `stop`, at which a worker is at work."""

    seat: str
    start: int
    stop: int
    alone: bool
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass
class Ledger:
    """It counts the units that were still to do when the run began, in the order of their turn."""

    total: int
    #: How many more were reused.
    reused: int
    #: No unit from here on is handed out, until those before it have been looked at.
    barrier: int
    #: A claim should take about this many seconds. At 0 it is one unit.
    pace: float
    #: A run that stops at a look has a round of fits before each, and then an empty last one.
    round: int = 0
    is_last: bool = True
    #: Whatever the pace, a claim has so many units, if there are as many.
    least: int = 1
    todo: list[tuple[int, int]] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    #: Units whose process died, which run once more while nothing else does.
    retries: list[int] = field(default_factory=list)
    done: int = 0
    seconds: float = 0.0
    _latest_cost: float = math.inf

    def __post_init__(self) -> None:
        self._give_back(0, self.total)

    @property
    def at_barrier(self) -> bool:
        return self.done >= self.barrier

    @property
    def finished(self) -> bool:
        return self.done >= self.total and self.is_last

    @property
    def at_look(self) -> bool:
        return self.done >= self.total and not self.is_last

    def begin(self, round: int, total: int, reused: int, *, is_last: bool) -> None:
        """Add the units of a round, unless another worker has."""
        if round > self.round:
            self._give_back(self.total, total)
            self.round, self.total, self.reused, self.is_last = round, total, reused, is_last

    @property
    def seconds_left(self) -> float | None:
        if self.done < 2:
            return None
        return (self.total - self.done) * self.seconds / (self.done - 1) / max(1, len(self.claims))

    def _give_back(self, start: int, stop: int) -> None:
        if start < stop:
            self.todo = sorted([*self.todo, (start, stop)])

    def claim(self, seat: str, occupied: Callable[[str], bool]) -> Claim | None:
        """The next units, or None if there are none just now."""
        if self.retries or not self._is_open or self._someone_is_alone:
            self._release_the_dead(seat, occupied)
        if self._someone_is_alone or (self.retries and self.claims):
            return None
        if self.retries:
            unit = self.retries.pop(0)
            self.claims.append(Claim(seat, unit, unit + 1, alone=True))
        elif self._is_open:
            start, end = self.todo.pop(0)
            size = max(self.least, min(int(self.pace / self._latest_cost), _LARGEST_CLAIM))
            stop = min(end, start + size, self.barrier)
            self._give_back(stop, end)
            self.claims.append(Claim(seat, start, stop, alone=False))
        else:
            return None
        return self.claims[-1]

    @property
    def _is_open(self) -> bool:
        return bool(self.todo) and self.todo[0][0] < self.barrier

    @property
    def _someone_is_alone(self) -> bool:
        return any(claim.alone for claim in self.claims)

    def _release_the_dead(self, own: str, occupied: Callable[[str], bool]) -> None:
        for claim in [each for each in self.claims if each.seat != own and not occupied(each.seat)]:
            self.claims.remove(claim)
            if claim.alone:
                self.retries.append(claim.start)
            else:
                self._give_back(claim.start, claim.stop)

    def complete(self, claim: Claim, count: int, seconds: float) -> None:
        """The first `count` units of a claim are done."""
        self.claims.remove(claim)
        self._give_back(claim.start + count, claim.stop)
        # The first fit pays for imports, which say nothing of the time that is left.
        self.seconds += seconds if self.done else 0
        self.done += count
        self._latest_cost = max(seconds / count, 1e-9)

    def crash(self, claim: Claim, unit: int) -> None:
        self.claims.remove(claim)
        self._give_back(claim.start, unit)
        self._give_back(unit + 1, claim.stop)
        self.retries.append(unit)


@contextlib.contextmanager
def editing(board: Board) -> Iterator[Ledger]:
    with board.lock("ledger-edit"):
        before, ledger = board.read("ledger"), board.read("ledger")
        yield ledger
        if ledger != before:
            board.write("ledger", ledger)
