"""Sharing one run between workers.

Any worker that wants the result claims shards until none is left, and waits for the rest. One of
them then concludes, and all of them read what it wrote.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from pytest_studies.errors import StudyError
from pytest_studies.runtime import ledger
from pytest_studies.runtime.board import Board, Seats
from pytest_studies.runtime.checkpoints import Checkpoints, Shard
from pytest_studies.runtime.ledger import HEAD, Claim, Ranges, State
from pytest_studies.runtime.process import Crashed, Executor, Interrupted

Result = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Numbered units of work. The same key and unit always give the same outcome."""

    name: str
    key: str
    ranges: Ranges
    #: False if the work keeps its own results, and lists only what is still to do.
    checkpointed: bool = True


class Work(Protocol):
    """What a kind of run must supply."""

    #: Whether checkpoints outlive the run, for a later one that is larger or has other margins.
    keeps_finished: bool

    def prepare(self, executor: Executor) -> Sequence[Job]:
        """Check what can be checked before any fit, and list the jobs. Every worker calls it."""

    def shard(self, executor: Executor, job: str, start: int, stop: int) -> Shard:
        """Do the units from `start`: at least one, and no more than fit in a shard's time."""

    def agrees(self, job: str, stored: Shard, fresh: Shard) -> bool:
        """Whether the one unit of `fresh` came out as it did in `stored`."""

    def failures(self, job: str, shard: Shard) -> Mapping[str, Mapping[int, str]]:
        """For each implementation, the units that gave nothing, with the reason."""

    def describe(self, job: str, unit: int, step: int) -> str:
        """Name a unit for a message."""

    def conclude(self, executor: Executor, read: Callable[[str], Iterator[Shard]]) -> Result:
        """Judge and publish the shards that `read(job)` gives."""


@dataclass
class Runner:
    """One worker's part in a run.

    `home` holds the checkpoints, and keeps other runs out. `slots` says how many shards this
    worker may have in flight. While `wanted` is false the worker takes no more.
    """

    work: Work
    executor: Executor
    board: Board
    home: Path
    run_id: str
    slots: Callable[[], int] | None = None
    wanted: Callable[[], bool] = lambda: True

    def __post_init__(self) -> None:
        self._leaving = threading.Event()
        self._store = Checkpoints(self.home / "checkpoints")

    def join(self) -> Result | None:
        """The run's result, or None if the worker left first. A stopped run has an "error"."""
        try:
            if self.board.read("result") is None:
                self._seats = Seats(self.home / "seats")
                with self._seats.taken(self.run_id, lambda: self.board.write("waiting", 1)) as seat:
                    self._take_part(seat)
        except Interrupted as error:
            return self._stop(f"the fit process ended outside any fit: {error.cause}")
        except StudyError as error:
            return self._stop(str(error))
        except OSError as error:
            return self._stop(
                f"cannot read or write {error.filename or self.home}: {error.strerror or error}. "
                "Finished work is kept, and the same command goes on from it."
            )
        return self.board.read("result")

    def _stop(self, message: str) -> Result:
        result = {"error": message}
        with contextlib.suppress(OSError):
            self.board.once("result", lambda: result)
        return stored if "error" in (stored := self.board.read("result") or {}) else result

    def _take_part(self, seat: str) -> None:
        self._jobs = {job.name: job for job in self.work.prepare(self.executor)}
        keys = {name: job.key for name, job in self._jobs.items()}
        if self.board.once("ledger", lambda: vars(self._resume(keys)))["keys"] != keys:
            raise StudyError("the sources changed while the run was starting: run it again")
        if self.slots is None:
            self._work(seat)
        else:
            self._work_in_threads(seat, self.slots)
        if State(**self.board.read("ledger")).finished:
            with threadpool_limits(1):
                self.board.once("result", self._conclude)

    def _conclude(self) -> Result:
        result = self.work.conclude(self.executor, self._read)
        if not self.work.keeps_finished:
            self._store.discard(job.key for job in self._jobs.values())
        return result

    def _read(self, job: str) -> Iterator[Shard]:
        return self._store.read(self._jobs[job].key)

    def _resume(self, keys: dict[str, str]) -> State:
        """The ledger, with the checkpoints counted as done if refits reproduce a few of them.

        No key can see a data file or compiled code, so only a refit shows that they are current.
        """
        self._store.prune(keys.values())
        jobs = self._jobs.values()
        todo = {
            job.name: ledger.without(job.ranges, [(s.start, s.stop) for s in self._read(job.name)])
            for job in jobs
        }
        if not all(
            self._reproduces(job, ledger.without(job.ranges, todo[job.name])) for job in jobs
        ):
            self._store.discard(keys.values())
            todo = {job.name: job.ranges for job in jobs}
        state = State(keys, {job.name: ledger.units(job.ranges) for job in jobs}, todo)
        state.done = state.reused = sum(state.totals.values()) - sum(
            map(ledger.units, todo.values())
        )
        for job in jobs:
            for shard in self._read(job.name):
                self._count_failures(state, job.name, self._head_failures(job.name, shard))
        return state

    def _reproduces(self, job: Job, done: Ranges) -> bool:
        if not done:
            return True
        picks = {done[-1][1] - 1}
        if len(self._jobs) <= 50:
            picks |= {done[0][0], sum(done[len(done) // 2]) // 2}
        for stored in self._read(job.name):
            for unit in [unit for unit in picks if stored.start <= unit < stored.stop]:
                try:
                    fresh = self.work.shard(self.executor, job.name, unit, unit + 1)
                except Crashed:
                    return False
                if not self.work.agrees(job.name, stored, fresh):
                    return False
        return True

    def _work(self, seat: str) -> None:
        store = Checkpoints(self._store.folder)
        while self.wanted() and not self._leaving.is_set() and self.board.read("result") is None:
            with ledger.editing(self.board) as state:
                claim = state.claim(seat, self._seats.occupied)
            if claim:
                self._do(claim, store)
            elif state.finished:
                return
            else:
                time.sleep(0.02)

    def _do(self, claim: Claim, store: Checkpoints) -> None:
        try:
            shard = self.work.shard(self.executor, claim.job, claim.start, claim.stop)
        except Crashed as crash:
            unit = min(max(crash.position.unit, claim.start), claim.stop - 1)
            if claim.alone:
                where = self.work.describe(claim.job, unit, crash.position.step)
                raise StudyError(
                    f"{where} ended the fit process, and did so again when run alone: {crash.cause}"
                ) from None
            with ledger.editing(self.board) as state:
                state.crash(claim, unit)
            return
        if self._jobs[claim.job].checkpointed:
            store.append(self._jobs[claim.job].key, shard)
        failures = self._head_failures(claim.job, shard)
        with ledger.editing(self.board) as state:
            self._count_failures(state, claim.job, failures)
            state.complete(claim, shard.stop, shard.seconds)

    def _head_failures(self, job: str, shard: Shard) -> Mapping[str, Mapping[int, str]]:
        return self.work.failures(job, shard) if shard.start < HEAD else {}

    def _count_failures(
        self, state: State, job: str, failures: Mapping[str, Mapping[int, str]]
    ) -> None:
        """Stop the run once an implementation has failed on each of a job's first units."""
        for name, reasons in failures.items():
            head = set(range(min(HEAD, self._jobs[job].ranges[-1][1])))
            known = state.failed.setdefault(job, {})
            known[name] = sorted({*known.get(name, ()), *reasons})
            if head <= set(known[name]):
                unit = min(reasons)
                raise StudyError(
                    f"{name!r} failed on each of the first {len(head)} replicates of {job!r}. "
                    f"On {self.work.describe(job, unit, -1)}:\n{reasons[unit]}"
                )

    def _work_in_threads(self, seat: str, slots: Callable[[], int]) -> None:
        """Keep one shard in flight for each slot, as a cluster grows."""
        pool, futures = ThreadPoolExecutor(4096), list[Future]()
        try:
            while not any(future.done() for future in futures):
                futures += [pool.submit(self._work, seat) for _ in range(slots() - len(futures))]
                wait(futures, timeout=1, return_when=FIRST_COMPLETED)
            for future in futures:
                if future.done():
                    future.result()
        finally:
            self._leaving.set()
            pool.shutdown(wait=False)
