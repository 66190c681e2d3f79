"""Asking a fit process for a design's answers, whatever becomes of the process."""

from __future__ import annotations

import contextlib
import pickle
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from pytest_studies.engine import fitting, observer, spans
from pytest_studies.engine.design import Design, Lost, Scope
from pytest_studies.engine.fitting import STEPS, Request
from pytest_studies.engine.recipe import Fingerprint
from pytest_studies.engine.shards import Shard
from pytest_studies.errors import StudyError
from pytest_studies.runtime import hashing, seeds, threads
from pytest_studies.runtime.beacon import IDLE, Beacon
from pytest_studies.runtime.messages import Messages
from pytest_studies.runtime.process import Executor, Interrupted, TimedOut
from pytest_studies.runtime.watching import Watch

Ts = TypeVarTuple("Ts")
T = TypeVar("T")
#: In a fit process: each design that it has loaded, with its versions.
_loaded: dict[str, tuple[Design, dict[str, Any]]] = {}
#: A module is imported once in a process, so the designs of one folder share what was seen of it.
_watches: dict[Path, Watch] = {}


def serve(message: tuple[str, bytes | None, Callable[..., Any], Any], beacon: Beacon) -> Any:
    """The fit process's handler. It answers None if it lacks the design, and was not sent it."""
    token, parcel, function, arguments = message
    if token not in _loaded:
        if parcel is None:
            return None
        scope, maker = pickle.loads(parcel)
        watch = scope and _watches.setdefault(Path.cwd(), _watch(scope))
        with Messages().collecting(), _watching(watch):
            if scope:
                with watch.paused():
                    observer.require_unchanged(scope, Path.cwd())
            design = pickle.loads(maker)()
            _loaded[token] = design, _ready(design, scope, watch)
    design, versions = _loaded[token]
    with _watching(design.observer and design.observer.watch):
        return versions, function(design, beacon, *arguments)


def _watch(scope: Scope) -> Watch:
    return Watch(Path.cwd(), Path.cwd() / scope.root, scope.modules)


def _watching(watch: Watch | None) -> contextlib.AbstractContextManager[object]:
    return watch.on() if watch else contextlib.nullcontext()


def _ready(design: Design, scope: Scope | None, watch: Watch | None) -> dict[str, Any]:
    """Load a design, and give its versions."""
    versions, design.drawn = design.load(), {}
    design.observer = scope and watch and observer.Observer(design, scope, watch)
    return versions


@contextlib.contextmanager
def as_in_a_fit_process(design: Design) -> Iterator[None]:
    """Run users' code here as it would run there, and leave this process as it was."""
    with contextlib.chdir(design.folder), threads.one_thread(), seeds.globals_restored():
        yield


class Remote:
    """A design in fit processes or, without an executor, in this one."""

    def __init__(self, design: Design, executor: Executor | None) -> None:
        self.design, self.executor, self._token = design, executor, uuid.uuid4().hex
        #: What the first process to answer has loaded. Every other must have the same.
        self.versions: dict[str, Any] = {}
        #: What each task's law drew as the run began. A process that draws otherwise is refused.
        self.samples: Mapping[str, Fingerprint] = {}

    @cached_property
    def _parcel(self) -> bytes:
        return pickle.dumps((self.design.scope, pickle.dumps(self.design.parcel())))

    def call(self, function: Callable[[Any, Beacon, *Ts], T], *arguments: *Ts) -> T:
        """`function(design, beacon, *arguments)`, where users' code may run."""
        if self.executor is None:
            return self._call_here(function, *arguments)
        # A design can be large, so it is sent only to a process that asks for it.
        for parcel in (None, self._parcel):
            message = self._token, parcel, function, arguments
            handler, design = f"{__name__}:serve", self.design
            if reply := self.executor.call(handler, design.folder, message, design.timeout):
                break
        answer: T
        versions, answer = reply
        self.versions = self.versions or versions
        if versions != self.versions:
            raise StudyError(
                f"two fit processes have different versions: {versions} and {self.versions}"
            )
        return answer

    def _call_here(self, function: Callable[[Any, Beacon, *Ts], T], *arguments: *Ts) -> T:
        design, scope = self.design, self.design.scope
        with as_in_a_fit_process(design):
            watch = design.observer.watch if design.observer else _watch(scope) if scope else None
            with _watching(watch):
                self.versions = self.versions or _ready(design, scope, watch)
                return function(design, Beacon(), *arguments)

    def fit(self, request: Request) -> Shard:
        """A shard. A fit that costs its process is marked as lost, and the shard starts again."""
        design = self.design
        keys = {design.tasks[span.task].key for span in request.spans}
        request.samples = {key: self.samples[key] for key in keys if key in self.samples}
        while True:
            try:
                return self._with_all_files(self.call(fitting.fit, request))
            except Interrupted as error:
                (unit, position, _), timed_out = error.position, isinstance(error, TimedOut)
                step, variant = divmod(position, STEPS)
                if position == IDLE or (variant and not (timed_out or design.records_crashes)):
                    raise
                ((task, replicate),) = design.replicates(
                    spans.sliced(request.spans, unit, unit + 1)
                )
                name = task.methods[step].name
                if variant and not design.recording:
                    raise fitting.stopped(design, task, replicate, name, error.cause) from None
                lost = Lost("timeout", "TimeoutError", error.cause) if timed_out else Lost("crash")
            request.singly.add(name)
            # In a batch, it is not yet known which sample was to blame.
            if variant:
                request.doomed[unit, step, variant - 1] = lost
                if not request.whole:
                    request.spans = spans.sliced(request.spans, 0, unit + 1)

    def _with_all_files(self, shard: Shard) -> Shard:
        for name, state in shard.recipe.paths.items():
            if state == hashing.ABSENT and (self.design.folder / name).exists():
                raise StudyError(
                    f"a worker looked for {name}, which was not sent to the cluster. Run without "
                    "the cluster once, so that the evidence records it, or list it in `modules`"
                )
        return shard

    def fit_all(self, wanted: list[spans.Span]) -> Iterator[Shard]:
        while wanted:
            yield (shard := self.fit(Request(wanted)))
            wanted = spans.after(wanted, spans.units(shard.spans))
