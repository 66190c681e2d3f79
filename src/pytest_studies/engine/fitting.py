"""Drawing samples and fitting methods to them. This runs in the fit process."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import platform
import time
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

from pytest_studies.answers.estimate import Handoff
from pytest_studies.engine import laws, spans
from pytest_studies.engine.design import Design, Lost, Method, Sample, Task
from pytest_studies.engine.recipe import Fingerprint
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import HEAD, Span
from pytest_studies.errors import Misbatched, StudyError
from pytest_studies.runtime import usercode, watching
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.messages import Messages
from pytest_studies.runtime.rbridge import RError

#: A shard's length in seconds, and so about the most finished work that a kill can cost a worker.
SHARD_SECONDS = 0.5
_MOST_VALUES = 2**22
#: The beacon's step is a method's position times this, plus one more than the variant. For a batch
#: it adds nothing.
STEPS = 2**32
_NO_INPUT = Lost("paired_input_missing", message="the subject's fit failed")


@dataclass
class Request:
    """Units to fit, from the first on, until a shard's time or memory is spent."""

    spans: list[Span]
    seconds: float = SHARD_SECONDS
    #: Whether to fit all of them, however long it takes.
    whole: bool = False
    #: The methods that must not be given batches.
    singly: set[str] = field(default_factory=set)
    #: The fits that cost an earlier attempt its process, by unit, method's position and variant.
    doomed: dict[tuple[int, int, int], Lost] = field(default_factory=dict)
    #: Whether the user's errors and warnings pass through untouched, for a debugger.
    raising: bool = False
    #: The fingerprints that this process's laws must have.
    samples: Mapping[str, Fingerprint] = field(default_factory=dict)


def details(error: BaseException) -> str:
    if isinstance(error, RError):
        return f"R: {error}"
    return str(error) if isinstance(error, StudyError) else usercode.user_traceback(error)


def stopped(
    design: Design, task: Task, replicate: int, method: str | None, cause: str
) -> StudyError:
    """The error that ends a run."""
    lines = f"{task.describe(replicate, method)} failed:", cause, design.advice(task, replicate)
    return StudyError("\n".join(filter(None, lines)))


def fingerprint(design: Design, task: Task) -> Fingerprint:
    def drawn(replicate: int) -> Any:
        try:
            return task.data(replicate)
        except (Exception, SystemExit) as error:
            raise stopped(design, task, replicate, None, details(error)) from None

    if task.key not in design.drawn:
        design.drawn[task.key] = laws.of_task(task, drawn)
    return design.drawn[task.key]


def survey(
    design: Design, beacon: Beacon, numbers: Sequence[int] | None = None
) -> dict[str, Fingerprint]:
    """The fingerprint of each task's law, or of those at some positions."""
    tasks = design.tasks if numbers is None else [design.tasks[each] for each in numbers]
    with Messages().collecting():
        return {task.key: fingerprint(design, task) for task in tasks}


def fit(design: Design, beacon: Beacon, request: Request) -> Shard:
    if design.observer is None:
        return _Fitting(design, beacon, request).shard()
    with design.observer.fitting():
        shard = _Fitting(design, beacon, request).shard()
    return dataclasses.replace(shard, recipe=design.observer.seen())


class _Fitting:
    def __init__(self, design: Design, beacon: Beacon, request: Request) -> None:
        self._design, self._beacon, self._request = design, beacon, request
        self._sheet, self._messages = design.sheet(), Messages()
        self._units = self._values = 0
        self._unchecked = dict(request.samples)

    def shard(self) -> Shard:
        request, began = self._request, time.monotonic()
        with contextlib.nullcontext() if request.raising else self._messages.collecting():
            for group, names in self._groups():
                self._answer(group, names)
                spent = time.monotonic() - began > request.seconds or self._values > _MOST_VALUES
                if spent and not request.whole:
                    break
        arrays, notes = self._sheet.contents()
        return Shard(
            spans.sliced(request.spans, 0, self._units),
            arrays,
            {**notes, "messages": self._messages.plain()},
            time.monotonic() - began,
        )

    def _groups(self) -> Iterator[tuple[list[Sample], tuple[str, ...]]]:
        """Samples that are fitted together, and the names of their methods."""
        design = self._design

        def kin(span: Span) -> tuple[tuple[str, ...], tuple[int, ...], Task | None]:
            return span.methods, span.variants, None if design.batch else design.tasks[span.task]

        for (names, variants, own), alike in itertools.groupby(self._request.spans, kin):
            is_singly = self._request.singly.issuperset(names)
            most = 0 if is_singly else own.batch if own else design.batch
            group, held = list[Sample](), self._values
            for task, replicate in design.replicates(alike):
                group += self._draw(task, replicate, variants)
                if group and self._values - held >= most:
                    yield group, names
                    group, held = [], self._values
            if group:
                yield group, names

    def _draw(self, task: Task, replicate: int, variants: Collection[int]) -> list[Sample]:
        self._beacon.mark(self._units)
        self._work_for(None)
        if self._unchecked and task.key in self._unchecked:
            self._require_same_samples(task)
        try:
            samples = task.draw(replicate)
        except (Exception, SystemExit) as error:
            self._stop(error, task, replicate, None)
        for sample in samples:
            sample.unit = self._units
            self._values += sample.size
        self._units += 1
        self._sheet.keep(samples)
        return [each for each in samples if each.variant in variants]

    def _work_for(self, method: Method | None) -> None:
        """Say whose warnings and whose files come next: a method's, or else a law's."""
        self._messages.source = method.name if method else ""
        if self._design.observer:
            self._design.observer.watch.reader = method or watching.EVERYONE

    def _require_same_samples(self, task: Task) -> None:
        with warnings.catch_warnings(action="ignore"):
            own = fingerprint(self._design, task)
        if not laws.same(self._unchecked.pop(task.key), own):
            raise StudyError(
                f"a worker on {platform.node()} draws other samples of {task.name!r} than the "
                f"first one did, so the law depends on the CPU or on the process. {laws.REMEDY}"
            )

    def _answer(self, group: list[Sample], names: tuple[str, ...]) -> None:
        """Fit each method to the samples, and write its answers down."""
        methods, request = group[0].task.methods, self._request
        handed: dict[Sample, Sample] = {}
        for step, method in enumerate(methods):
            if method.name not in names:
                continue
            self._work_for(method)
            is_whole = not (request.doomed or method.follows)
            given = group if is_whole else self._given(group, step, handed)
            singly = method.name in request.singly
            for batch in [[each] for each in given] if singly else method.batches(given):
                for sample, answer in zip(batch, self._attempt(step, method, batch), strict=True):
                    try:
                        if step == 0 and not isinstance(answer, Lost):
                            answer = _hand_over(sample, answer, names, handed)
                        self._sheet.add(sample, step, answer)
                    except StudyError as error:
                        self._stop(error, sample.task, sample.replicate, method.name)

    def _given(self, group: list[Sample], step: int, handed: dict[Sample, Sample]) -> list[Sample]:
        """What a method is to fit. The other samples are written down as lost."""
        follows, given = group[0].task.methods[step].follows, []
        for sample in group:
            lost = self._request.doomed.get((sample.unit, step, sample.variant))
            if lost or (follows and sample not in handed):
                self._sheet.add(sample, step, lost or _NO_INPUT)
            else:
                given.append(handed[sample] if follows else sample)
        return given

    def _attempt(self, step: int, method: Method, batch: Sequence[Sample]) -> Sequence[Any]:
        """The answers to a batch. If it raises, its samples are fitted singly."""
        first = batch[0]
        position = step * STEPS + (first.variant + 1 if len(batch) == 1 else 0)
        try:
            answers = method.fit(batch, partial(self._beacon.mark, first.unit, position))
        except Misbatched as error:
            self._stop(error, first.task, first.replicate, method.name)
        except (Exception, SystemExit) as error:
            answers = [] if batch[1:] else [self._lost(error, first, method)]
        self._beacon.mark(first.unit)
        return answers or [self._attempt(step, method, [sample])[0] for sample in batch]

    def _lost(self, error: BaseException, sample: Sample, method: Method) -> Lost:
        if not (self._design.recording and self._design.is_loss(error)):
            self._stop(error, sample.task, sample.replicate, method.name)
        kind, text = type(error).__name__, str(error)
        if isinstance(error, RError):
            kind, text = error.condition, error.message
        shown = details(error) if sample.replicate < HEAD else ""
        return Lost("error", kind, " ".join(text.split()), shown)

    def _stop(
        self, error: BaseException, task: Task, replicate: int, method: str | None
    ) -> NoReturn:
        is_own = self._request.raising and not isinstance(error, StudyError | SystemExit)
        if is_own:
            error.add_note(f"This is {task.describe(replicate, method)}.")
        if is_own or isinstance(error, MemoryError):
            raise error
        raise stopped(self._design, task, replicate, method, details(error)) from None


def _hand_over(
    sample: Sample, answer: Any, names: tuple[str, ...], handed: dict[Sample, Sample]
) -> Any:
    """The first method's own answer. What it hands to those that follow it goes into `handed`."""
    if isinstance(answer, Handoff):
        handed[sample] = dataclasses.replace(sample, data=answer.data)
        return answer.estimates
    for method in sample.task.methods:
        if method.follows and method.name in names:
            raise StudyError("a reference has from_subject=True, so it must return a Handoff")
    return answer
