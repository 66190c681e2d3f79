"""Sharing one run between workers.

Any worker that wants the result claims shards until none is left, and waits for the rest. One of
them then concludes, and all of them read what it wrote.
"""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar

from pytest_studies.engine import laws, ledger, reuse, spans, spot_checks
from pytest_studies.engine.fitting import SHARD_SECONDS, STEPS, Request
from pytest_studies.engine.ledger import Claim, Ledger
from pytest_studies.engine.recipe import Fingerprint, Recipe
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.spans import HEAD, Span
from pytest_studies.engine.stopping import Course, Stopping, Stops
from pytest_studies.engine.store import AnswerStore, Cache, Inheritance, Store, recipe_of
from pytest_studies.engine.today import Today
from pytest_studies.errors import StudyError
from pytest_studies.runtime import hashing, threads, watching
from pytest_studies.runtime.beacon import IDLE
from pytest_studies.runtime.board import Board, Seats
from pytest_studies.runtime.cluster import Cluster
from pytest_studies.runtime.process import Crashed, Executor, Interrupted, Pool

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True)
class Job:
    """The fits of one run."""

    remote: Remote
    spans: list[Span]
    #: The fingerprints of the laws, or of some.
    samples: Mapping[str, Fingerprint] = field(default_factory=dict)
    #: Without it nothing was observed, and nothing is reused.
    today: Today | None = None
    evidence: Inheritance | None = None
    #: Why nothing may be reused, if nothing may.
    refusal: str | None = None
    #: Whose answers stay in the cache once the run has ended.
    keeps: Literal["all", "earlier", "none"] = "all"
    #: In place of the usual one. The spans are then those that it lacks, and each is one shard.
    own_store: Store | None = None
    #: Called when every task's first replicates are there, and before any other is fitted.
    after_head: Callable[[Store], None] | None = None
    #: Told why, if the run stops on a fit.
    on_stop: Callable[[str], None] = lambda _: None
    #: With it, the spans are the most that may be wanted.
    stopping: Stopping | None = None


@dataclass(frozen=True)
class _Round:
    """The fits before a look, in turn. The ledger counts their units from `start`."""

    turns: list[Span]
    start: int = 0
    course: Course | None = None
    #: How many units are wanted by its end, those reused included.
    wanted: int = 0

    @property
    def is_last(self) -> bool:
        return not (self.course and self.course.going)


class Work(Protocol[T_co]):
    """What a kind of run must supply."""

    #: What its fit processes can import before they are told anything else.
    modules: Sequence[str]

    def files(self) -> tuple[Iterable[Path], Iterable[Path]]:
        """What a cluster needs: the files, and the folders from which they are imported or run."""

    def prepare(self, executor: Executor | None) -> Job:
        """Check what can be checked before any fit. Every worker calls it."""

    def conclude(self, store: Store, recipe: Recipe, stops: Stops) -> T_co:
        """Judge the shards, and publish them with what made them."""


@dataclass
class Runner(Generic[T_co]):
    """One worker's part in a run.

    `home` holds the cache, and keeps other runs out. It fits in so many `processes`, in this
    one if that is 0, or on a `cluster`. While `wanted` is false it takes no more work. `watch` is
    shown the ledger after each shard.
    """

    work: Work[T_co]
    board: Board
    home: Path
    run_id: str
    processes: int = 1
    cluster: str | None = None
    wanted: Callable[[], bool] = lambda: True
    watch: Callable[[Ledger], None] = lambda _: None
    #: Its fit processes, some of which may have been started ahead.
    pool: Pool = field(default_factory=Pool)

    def __post_init__(self) -> None:
        self._leaving = threading.Event()
        self._round: Callable[[int], _Round] = functools.cache(
            lambda number: self.board.read(f"round-{number}")
        )

    def join(self) -> T_co | None:
        """The run's result, or None if the worker left first. Raises if the run stopped."""
        try:
            if not self.board.has("result"):
                self._seats = Seats(self.home / "seats")
                with self._seats.taken(self.run_id, lambda: self.board.write("waiting", 1)) as seat:
                    self._take_part(seat)
        except (Interrupted, StudyError, OSError) as error:
            reason = StudyError(self._reason(error))
            with contextlib.suppress(OSError):
                self.board.once("result", lambda: reason)
            if not isinstance(self.board.read("result"), StudyError):
                raise reason from None
        result: T_co | StudyError | None = self.board.read("result")
        if isinstance(result, StudyError):
            raise result
        return result

    def _reason(self, error: Exception) -> str:
        if isinstance(error, Interrupted):
            return f"the fit process ended outside any fit: {error.cause}"
        if isinstance(error, OSError):
            return (
                f"cannot read or write {error.filename or self.home}: {error.strerror or error}. "
                "Finished work is kept, and the same command goes on from it."
            )
        return str(error)

    def _take_part(self, seat: str) -> None:
        with contextlib.ExitStack() as stack:
            if self.cluster:
                cluster = stack.enter_context(Cluster(self.cluster, *self.work.files()))
                self._prepare(cluster)
                self._work_in_threads(seat, cluster.slots)
            else:
                # New processes for each run, so that no state of one study reaches the next.
                pool = stack.enter_context(contextlib.closing(self.pool))
                pool.warm(self.processes, self.work.modules)
                self._prepare(pool if self.processes else None)
                if self.processes > 1:
                    self._work_in_threads(seat, lambda: self.processes)
                else:
                    self._work(seat)
            if self.board.read("ledger").finished:
                with threads.one_thread():
                    self.board.once("result", self._conclude)

    def _prepare(self, executor: Executor | None) -> None:
        job = self._job = self.work.prepare(executor)
        design, job.remote.samples = job.remote.design, job.samples
        self._answers = AnswerStore(design, Cache(self.home), self.run_id, evidence=job.evidence)
        self._store = job.own_store or self._answers
        with self._told_of_a_stop():
            opened = self.board.once("opened", self._open)
        self._recipe, samples, self._plan = opened
        self._answers.holdings = self._plan.holdings
        if job.today and job.today.recipe.modules != self._recipe.modules:
            raise StudyError("the sources changed while the run was starting: run it again")
        if any(not laws.same(law, samples[key]) for key, law in job.samples.items()):
            raise StudyError(f"two workers draw different samples. {laws.REMEDY}")

    def _open(self) -> tuple[Recipe, Mapping[str, Fingerprint], reuse.Reuse]:
        """Start the ledger and the first round, and give what all workers go by."""
        job, plan = self._job, reuse.Reuse()
        if job.today and not job.own_store:
            plan = reuse.plan(job.today, self._answers, job.spans, job.refusal)
        course = job.stopping.start if job.stopping else None
        unproven = plan.unproven(job.remote.design, self._wanted(course))
        spot_checks.require_repeatable(job.remote, unproven)
        if job.own_store:
            first, opened = _Round(job.spans), Ledger(len(job.spans), 0, len(job.spans), pace=0)
        else:
            first = self._planned(plan, course)
            total, head = spans.units(first.turns), spans.units(spans.clipped(first.turns, 0, HEAD))
            reused, barrier = max(first.wanted - total, 0), head if job.after_head else total
            methods = (each for task in job.remote.design.tasks for each in task.methods)
            least = HEAD if all(each.wants_many for each in methods) else 1
            opened = Ledger(
                total, reused, barrier, SHARD_SECONDS, is_last=first.is_last, least=least
            )
        self.board.write("round-0", first)
        self.board.write("ledger", opened)
        return job.today.recipe if job.today else Recipe(), job.samples, plan

    def _wanted(self, course: Course | None) -> list[Span]:
        job = self._job
        return job.stopping.spans(course.stops) if course and job.stopping else job.spans

    def _planned(
        self, plan: reuse.Reuse, course: Course | None, done: Iterable[Span] = (), start: int = 0
    ) -> _Round:
        design, wanted = self._job.remote.design, self._wanted(course)
        self.board.write("reuse", plan.notes(design, wanted))
        todo = plan.todo(design, spans.lacking(wanted, done))
        return _Round(spans.in_rounds(todo), start, course, spans.units(wanted))

    @contextlib.contextmanager
    def _told_of_a_stop(self) -> Iterator[None]:
        try:
            yield
        except StudyError as error:
            self._job.on_stop(str(error))
            raise

    def _conclude(self) -> T_co:
        course = self._round(self.board.read("ledger").round).course
        if course:
            self._answers.holdings = self._plan.holdings.within(self._wanted(course))
        recipe = self._recipe.with_seen(self._store.recipes())
        for name, state in ((k, v) for own in recipe.files.values() for k, v in own.items()):
            # A module that was edited since it was loaded has mixed no answers.
            path = self._job.remote.design.folder / name
            if path.suffix != ".py" and hashing.state(path) != state:
                raise watching.changed_during_the_run(name)
        result = self.work.conclude(self._store, recipe, course.stops if course else {})
        if (keeps := self._job.keeps) != "all":
            cache = self._answers.cache
            cache.discard(cache.logs(self.run_id) if keeps == "earlier" else None)
        return result

    def _work(self, seat: str) -> None:
        passed_head = False
        while self.wanted() and not self._leaving.is_set() and not self.board.has("result"):
            with ledger.editing(self.board) as state:
                if passed_head:
                    state.barrier = state.total
                claim = state.claim(seat, self._seats.occupied)
            if claim:
                with self._told_of_a_stop():
                    self._do(claim, self._round(state.round))
            elif state.at_barrier and not passed_head:
                with self._told_of_a_stop():
                    passed_head = self.board.once("head", self._look_at_head)
            elif state.at_look:
                with self._told_of_a_stop():
                    self._begin(state.round + 1)
            elif state.finished:
                return
            else:
                time.sleep(0.02)

    def _look_at_head(self) -> bool:
        if self._job.after_head:
            self._job.after_head(self._store)
        return True

    def _begin(self, number: int) -> None:
        """Begin a round. One worker takes the look before it, while the others wait."""

        def look() -> _Round:
            last, stopping = self._round(number - 1), self._job.stopping
            assert last.course
            assert stopping
            course = last.course.after(functools.partial(stopping.settled, self._answers.holding))
            start = last.start + spans.units(last.turns)
            return self._planned(self._plan, course, self._wanted(last.course), start)

        new = self.board.once(f"round-{number}", look)
        total = new.start + spans.units(new.turns)
        with ledger.editing(self.board) as state:
            state.begin(number, total, max(new.wanted - total, 0), is_last=new.is_last)

    def _do(self, claim: Claim, round: _Round) -> None:
        remote, whole = self._job.remote, self._job.own_store is not None
        ends = claim.start - round.start, claim.stop - round.start
        wanted = round.turns[slice(*ends)] if whole else spans.sliced(round.turns, *ends)
        try:
            shard = remote.fit(Request(wanted, whole=whole))
        except Crashed as crash:
            unit, position, _ = crash.position
            unit = max(unit, 0)
            if claim.alone:
                ((task, number),) = remote.design.replicates(spans.sliced(wanted, unit, unit + 1))
                method = None if position == IDLE else task.methods[position // STEPS].name
                raise StudyError(
                    f"{task.describe(number, method)} ended the fit process, and did so again "
                    f"when run alone: {crash.cause}"
                ) from None
            with ledger.editing(self.board) as state:
                state.crash(claim, min(claim.start + unit, claim.stop - 1))
            return
        own = recipe_of(remote.design, self._recipe, shard.spans)
        seen = recipe_of(remote.design, shard.recipe, shard.spans)
        self._store.append(replace(shard, recipe=replace(own, modules={}).with_seen([seen])))
        with ledger.editing(self.board) as state:
            state.complete(claim, 1 if whole else spans.units(shard.spans), shard.seconds)
            self.watch(state)

    def _work_in_threads(self, seat: str, slots: Callable[[], int]) -> None:
        """Keep one shard in flight for each slot, as a cluster grows."""
        pool, futures = ThreadPoolExecutor(4096), list[Future[None]]()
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
