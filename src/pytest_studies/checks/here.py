"""Running a study for the caller, with no file. By default it needs no thread and no worker."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from pytest_studies.engine import fitting, spans, spot_checks
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import HEAD, Span
from pytest_studies.runtime import rsessions
from pytest_studies.runtime.process import FitProcess, Pool
from pytest_studies.study import running
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.result import Result
from pytest_studies.study.stopping import StudyStopping
from pytest_studies.study.tasks import InR


@dataclass
class Fitter:
    """Where some studies of the same methods are fitted. `resources` ends its processes."""

    resources: contextlib.ExitStack
    workers: int = 1
    #: Whether Python's fits run in other processes.
    is_apart: bool = False
    #: Whether the user's own errors and warnings pass through.
    raising: bool = True
    watch: Callable[[int], None] = lambda spent: None
    #: The samples that have been fitted, shard by shard. Threads can append to it safely.
    counts: list[int] = field(default_factory=list)
    _in_r: dict[str, rsessions.Function] = field(default_factory=dict)

    @property
    def spent(self) -> int:
        return sum(self.counts)

    @functools.cached_property
    def threads(self) -> ThreadPoolExecutor:
        threads = ThreadPoolExecutor(self.workers)
        self.resources.callback(threads.shutdown, wait=False, cancel_futures=True)
        return threads

    @functools.cached_property
    def pool(self) -> Pool:
        return self.resources.enter_context(contextlib.closing(Pool()))

    def start_r(self, study: Study) -> None:
        """Give each R script a process. R could end the caller's own."""
        for method in {m: None for task in study.tasks.values() for m in task.methods}:
            if isinstance(method, InR):
                if method.name not in self._in_r:
                    process, own = self.resources.enter_context(FitProcess()), method.declared
                    with method.loading():
                        script = Path(own.script).resolve()
                        self._in_r[method.name] = rsessions.apart(
                            process, script, "fit", own.packages
                        )
                method.function = self._in_r[method.name]


class StudyFits(Remote):
    """The shards of one study."""

    design: StudyDesign

    def __init__(self, study: Study, fitter: Fitter) -> None:
        if not fitter.is_apart:
            fitter.start_r(study)
        super().__init__(
            StudyDesign(study, with_r=fitter.is_apart), fitter.pool if fitter.is_apart else None
        )
        self._fitter, self.shards = fitter, list[Shard]()

    def fit(self, request: Request) -> Shard:
        shard = super().fit(request)
        self._fitter.counts.append(spans.units(shard.spans))
        self._fitter.watch(self._fitter.spent)
        return shard

    def add(self, wanted: list[Span]) -> None:
        """Fit what is lacking of these."""
        fitter = self._fitter
        if not (todo := spans.lacking(wanted, (s for shard in self.shards for s in shard.spans))):
            return
        if fitter.raising:
            self.shards.append(self.fit(Request(todo, whole=True, raising=True)))
        elif fitter.workers == 1:
            self.shards += self.fit_all(todo)
        else:
            size = -(-spans.units(todo) // (2 * fitter.workers))
            parts = (spans.sliced(todo, at, at + size) for at in range(0, spans.units(todo), size))
            for shards in fitter.threads.map(lambda part: list(self.fit_all(part)), parts):
                self.shards += shards

    def require_sound(self, head: list[Span]) -> None:
        """Refuse a law that ignores its seed, and a method that does not repeat itself."""
        self.call(fitting.survey, range(len(self.design.tasks))[: running.LOOKED_AT])
        spot_checks.require_repeatable(self, head)

    def result(self) -> Result:
        design, study = self.design, self.design.study
        rule = StudyStopping(study)
        course = rule.start if study.record.looks else None
        self.add(head := spans.clipped(design.spans(), 0, HEAD))
        lost = any(shard.notes["failures"] for shard in self.shards)
        if not study.is_lenient:
            if lost:
                running.require_answers(design, self.shards, head)
            self.require_sound(head)
        elif course and self._is_hopeless(head):
            course, study = None, study.stopped(dict.fromkeys(study.tasks, HEAD))
        while course and course.going:
            self.add(rule.spans(course.stops))
            course = course.after(functools.partial(rule.settled, lambda _: self.shards))
        stopped = StudyDesign(study.stopped(course.stops) if course else study)
        self.add(stopped.spans())
        answers = stopped.answers(self.shards, stopped.spans())
        return Result.of_run(stopped.study, answers, [], self.versions)

    def _is_hopeless(self, head: list[Span]) -> bool:
        """Whether most replicates are lost, so that a look might have too few rows to read."""
        failures = self.design.answers(self.shards, head).failures
        return len({each.replicate for each in failures}) > HEAD / 2
