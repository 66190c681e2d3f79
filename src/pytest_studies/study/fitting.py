"""Drawing and fitting replicates. This runs in the fit process."""

from __future__ import annotations

import copy
import functools
import inspect
import shlex
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.errors import StudyError
from pytest_studies.runtime import rbridge, rsessions, seeds, usercode
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.checkpoints import Shard
from pytest_studies.runtime.ledger import HEAD, SHARD_SECONDS
from pytest_studies.runtime.messages import Messages
from pytest_studies.runtime.rbridge import RError
from pytest_studies.study import model
from pytest_studies.study.declare import PyReference, Reference, RReference
from pytest_studies.study.estimates import Handoff
from pytest_studies.study.model import Study
from pytest_studies.study.raw import RawRows
from pytest_studies.study.tasks import Task

_NUMERICAL = (np.linalg.LinAlgError, FloatingPointError, ZeroDivisionError, OverflowError)
_LIBRARIES = ("numpy", "scipy", "sklearn", "statsmodels")
_ABSENT = object()


def is_recordable(error: BaseException, declared: tuple[type[Exception], ...]) -> bool:
    """Whether an error is a fit's numerical bad luck, rather than a bug."""
    if isinstance(error, RError):
        return not error.fatal
    if isinstance(error, _NUMERICAL + declared):
        return not isinstance(error, StudyError)
    if type(error) not in (ValueError, RuntimeError):
        return False
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES


def describe(task: str, replicate: int, implementation: str | None = None) -> str:
    """Name a replicate, and the implementation at work on it."""
    place = f"replicate {replicate} of {task!r}"
    return f"the fit of {implementation!r} to {place}" if implementation else place


def replay_command(study: Study, task: str, replicate: int) -> str:
    return f"{study.command} --study-replay {shlex.quote(f'{task}:{replicate}')}"


def _parameters(function: Callable) -> set[str]:
    """The parameters after the sample that no `functools.partial` has filled."""
    try:
        names = list(inspect.signature(function).parameters)[1:]
    except (TypeError, ValueError):
        return set()
    return set(names) - set(getattr(function, "keywords", ()))


@functools.cache
def r_function(study: Study, name: str) -> rsessions.Function:
    """A reference's `fit`, once its package versions are verified."""
    reference = next(each for each in study.references if each.name == name)
    assert isinstance(reference, RReference)
    rbridge.embedded().require(reference.packages, f"the reference {name!r}")
    try:
        return rsessions.function(
            (study.folder / reference.script).resolve(), "fit", owner=(study, name)
        )
    except RError as error:
        raise StudyError(f"the script {reference.script} of {name!r} failed: {error}") from None


@dataclass(frozen=True)
class Step:
    """One implementation, as a function of a sample and a seed."""

    index: int
    name: str
    call: Callable[[Any, int], Any]
    in_r: bool = False
    from_subject: bool = False


def _python_step(fit: Callable, task: Task) -> Callable[[Any, int], Any]:
    wanted = _parameters(fit)
    fixed = {"scenario": task.scenario_name} if "scenario" in wanted else {}

    def call(sample: Any, seed: int) -> Any:
        # The generator and the global ones must not give the same numbers.
        given = {"rng": np.random.default_rng(seed)} if "rng" in wanted else {}
        own = sample.copy("K") if _is_plain_array(sample) else copy.deepcopy(sample)
        return fit(own, **fixed, **given)

    return call


def _is_plain_array(sample: Any) -> bool:
    return type(sample) is np.ndarray and not sample.dtype.hasobject


def _step(study: Study, task: Task, index: int, reference: Reference | None) -> Step:
    if reference is None:
        return Step(index, study.record.subject, _python_step(task.fit, task))
    if isinstance(reference, PyReference):
        call = _python_step(reference.fit, task)
    else:
        assert isinstance(reference, RReference)
        function = r_function(study, reference.name)
        scenario = {"scenario": task.name} if "scenario" in function.parameters else {}
        call = function.bind({**scenario, **reference.args})
    in_r = isinstance(reference, RReference)
    return Step(index, reference.name, call, in_r, reference.from_subject)


def draw(study: Study, task: Task, replicate: int) -> Any:
    """A replicate's sample. A law that uses the global generators is reproducible too."""
    seed = seeds.seed(int(study.record.seed), *task.labels, replicate)
    seeds.seed_globals(seed)
    return task.scenario.draw(np.random.default_rng(seed), task.n)


class Fitter:
    """Fits some implementations to replicates of one task, and gathers rows and records.

    With `raising`, the user's errors pass through untouched, for a debugger.
    """

    def __init__(
        self,
        study: Study,
        task: Task,
        implementations: list[str],
        beacon: Beacon,
        *,
        recording: bool = True,
        raising: bool = False,
    ) -> None:
        self._study, self._task, self._beacon = study, task, beacon
        self._recording, self._raising = recording, raising
        self._steps = [
            _step(study, task, index, reference)
            for index, reference in enumerate([None, *task.references])
            if study.implementations(task)[index] in implementations
        ]
        self.rows, self.messages = RawRows(study.record, task), Messages()
        #: Lists of replicate, step, kind, error type, message and, for the first few, traceback.
        self.records: list[list] = []
        self.timed_out: set[tuple[int, int]] = set()

    def fit(self, replicate: int) -> None:
        self._beacon.mark(replicate)
        self.messages.source = ""
        try:
            sample = draw(self._study, self._task, replicate)
        except (Exception, SystemExit) as error:
            self._stop(error, replicate, None)
        seed = seeds.seed(int(self._study.record.seed), "fit", *self._task.labels, replicate)
        handed = _ABSENT
        for step in self._steps:
            if step.from_subject and handed is _ABSENT:
                self._record(
                    replicate, step, "paired_input_missing", "", "the subject's fit failed"
                )
                continue
            answer = self._answer(replicate, step, handed if step.from_subject else sample, seed)
            if answer is _ABSENT:
                continue
            try:
                if step.index == 0 and isinstance(answer, Handoff):
                    handed, answer = answer.data, answer.estimates
                elif step.index == 0 and any(each.from_subject for each in self._steps):
                    raise StudyError(
                        "a reference has from_subject=True, so it must return a Handoff"
                    )
                (self.rows.add_r if step.in_r else self.rows.add)(step.index, replicate, answer)
            except StudyError as error:
                self._stop(error, replicate, step.name)

    def _answer(self, replicate: int, step: Step, sample: Any, seed: int) -> Any:
        record = self._study.record
        if (replicate, step.index) in self.timed_out:
            message = f"it ran for more than {record.timeout:g} seconds"
            if not self._recording:
                self._stop(StudyError(message), replicate, step.name)
            return self._record(replicate, step, "error", "TimeoutError", message)
        self.messages.source = step.name
        seeds.seed_globals(seed)
        self._beacon.mark(replicate, step.index)
        try:
            answer = step.call(sample, seed)
        except (Exception, SystemExit) as error:
            if not (self._recording and is_recordable(error, tuple(record.recorded_errors))):
                self._stop(error, replicate, step.name)
            kind, text = type(error).__name__, str(error)
            if isinstance(error, RError):
                kind, text = error.condition, error.message
            shown = details(error) if replicate < HEAD else ""
            answer = self._record(replicate, step, "error", kind, text, shown)
        self._beacon.mark(replicate)
        return answer

    def _record(
        self, replicate: int, step: Step, kind: str, error_type: str, text: str, shown: str = ""
    ) -> object:
        text = self._study.scrub(" ".join(text.split()))[:500]
        self.records.append([replicate, step.index, kind, error_type, text, shown or text])
        return _ABSENT

    def _stop(self, error: BaseException, replicate: int, implementation: str | None) -> None:
        if isinstance(error, MemoryError) or (self._raising and isinstance(error, Exception)):
            raise error
        where = describe(self._task.name, replicate, implementation)
        raise StudyError(
            f"{where if implementation else f'the draw of {where}'} failed:\n{details(error)}\n"
            f"To replay it: {replay_command(self._study, self._task.name, replicate)} --pdb"
        ) from None


def details(error: BaseException) -> str:
    if isinstance(error, RError):
        return f"R: {error}"
    return str(error) if isinstance(error, StudyError) else usercode.user_traceback(error)


def locate(request: dict[str, Any]) -> Study:
    return model.located(Path.cwd() / request["file"], request["slug"])


def shard(request: dict[str, Any], beacon: Beacon) -> Shard:
    """The handler that fits replicates from `start`, until `stop` or a shard's time is up."""
    study = locate(request)
    fitter = Fitter(
        study,
        study.tasks[request["task"]],
        request["implementations"],
        beacon,
        recording=request["recording"],
    )
    fitter.timed_out = set(request["timed_out"])
    began = time.monotonic()
    with fitter.messages.collecting():
        for replicate in range(request["start"], request["stop"]):
            fitter.fit(replicate)
            if time.monotonic() - began > SHARD_SECONDS:
                break
    notes = {"records": fitter.records, "messages": fitter.messages.plain()}
    seconds = time.monotonic() - began
    return Shard(request["start"], replicate + 1, fitter.rows.arrays(), notes, seconds)
