"""Which units of a run are done, claimed or still to do."""

from __future__ import annotations

import contextlib
import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field

from pytest_studies.runtime.board import Board

Ranges = list[list[int]]

#: A shard's length in seconds, and so about the most finished work that a kill can cost a worker.
SHARD_SECONDS = 0.5
#: Every job's first units come first, so that a broken one stops the run early.
HEAD = 20
_LARGEST_SHARD = 20_000


def without(ranges: Iterable[Sequence[int]], done: Iterable[Sequence[int]]) -> Ranges:
    """The parts of the half-open `ranges` that no range of `done` covers."""
    left, done = [], sorted(map(tuple, done))
    for start, stop in sorted(map(tuple, ranges)):
        for begin, end in done:
            if start < min(begin, stop):
                left.append([start, min(begin, stop)])
            start = max(start, end)
        if start < stop:
            left.append([start, stop])
    return left


def units(ranges: Iterable[Sequence[int]]) -> int:
    return sum(stop - start for start, stop in ranges)


@dataclass(frozen=True)
class Claim:
    token: str
    seat: str
    job: str
    start: int
    stop: int
    alone: bool


@dataclass
class State:
    """The ledger's one document."""

    keys: dict[str, str]
    totals: dict[str, int]
    todo: dict[str, Ranges]
    reused: int = 0
    done: int = 0
    unit_seconds: dict[str, float] = field(default_factory=dict)
    claims: dict[str, dict] = field(default_factory=dict)
    #: Units whose process died, which run once more while nothing else does.
    retries: list[list] = field(default_factory=list)
    #: For each job and implementation, the units of the head that failed.
    failed: dict[str, dict[str, list[int]]] = field(default_factory=dict)

    def _seconds(self, counts: dict[str, int]) -> float:
        usual = sum(self.unit_seconds.values()) / len(self.unit_seconds)
        return sum(count * self.unit_seconds.get(job, usual) for job, count in counts.items())

    def outlook(self) -> tuple[float, float] | None:
        """The share of the work that is done, by its cost, and the seconds that are left."""
        if not self.unit_seconds:
            return None
        open_units = {job: units(ranges) for job, ranges in self.todo.items()}
        for claim in self.claims.values():
            open_units[claim["job"]] += claim["stop"] - claim["start"]
        left = self._seconds(open_units)
        return 1 - left / max(self._seconds(self.totals), 1e-9), left / max(1, len(self.claims))

    @property
    def finished(self) -> bool:
        return not (self.claims or self.retries or any(self.todo.values()))

    def give_back(self, job: str, start: int, stop: int) -> None:
        if start < stop:
            self.todo[job] = sorted([*self.todo[job], [start, stop]])

    def claim(self, seat: str, occupied: Callable[[str], bool]) -> Claim | None:
        """The next shard, or None if there is none just now."""
        if self.retries or not any(self.todo.values()) or self._someone_is_alone:
            self._release_the_dead(seat, occupied)
        if self._someone_is_alone or (self.retries and self.claims):
            return None
        if self.retries:
            job, unit = self.retries.pop(0)
            return self._grant(seat, job, unit, unit + 1, alone=True)
        open_jobs = [job for job, ranges in self.todo.items() if ranges]
        if not open_jobs:
            return None
        job = min(open_jobs, key=lambda job: min(self.todo[job][0][0], HEAD))
        start, end = self.todo[job].pop(0)
        size = int(SHARD_SECONDS / max(self.unit_seconds.get(job, math.inf), 1e-9))
        stop = min(end, start + max(1, min(size, _LARGEST_SHARD)), HEAD if start < HEAD else end)
        self.give_back(job, stop, end)
        return self._grant(seat, job, start, stop, alone=False)

    def _grant(self, seat: str, job: str, start: int, stop: int, *, alone: bool) -> Claim:
        claim = Claim(uuid.uuid4().hex, seat, job, start, stop, alone)
        self.claims[claim.token] = asdict(claim)
        return claim

    @property
    def _someone_is_alone(self) -> bool:
        return any(claim["alone"] for claim in self.claims.values())

    def _release_the_dead(self, own: str, occupied: Callable[[str], bool]) -> None:
        for claim in [Claim(**each) for each in self.claims.values()]:
            if claim.seat != own and not occupied(claim.seat):
                del self.claims[claim.token]
                if claim.alone:
                    self.retries.append([claim.job, claim.start])
                else:
                    self.give_back(claim.job, claim.start, claim.stop)

    def complete(self, claim: Claim, reached: int, seconds: float) -> None:
        del self.claims[claim.token]
        self.give_back(claim.job, reached, claim.stop)
        self.done += reached - claim.start
        latest = seconds / (reached - claim.start)
        usual = self.unit_seconds.get(claim.job, latest)
        # The first fit pays for imports, so a much faster shard replaces the estimate.
        self.unit_seconds[claim.job] = latest if latest < usual / 3 else 0.9 * usual + 0.1 * latest

    def crash(self, claim: Claim, unit: int) -> None:
        del self.claims[claim.token]
        self.give_back(claim.job, claim.start, unit)
        self.give_back(claim.job, unit + 1, claim.stop)
        self.retries.append([claim.job, unit])


@contextlib.contextmanager
def editing(board: Board) -> Iterator[State]:
    with board.lock("ledger-edit"):
        before = board.read("ledger")
        state = State(**board.read("ledger"))
        yield state
        if vars(state) != before:
            board.write("ledger", vars(state))
