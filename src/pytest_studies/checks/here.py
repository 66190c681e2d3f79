"""Running a study in the caller's process, with no file, no thread and no worker."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from pytest_studies.engine import fitting, spans, spot_checks
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.runtime import rsessions
from pytest_studies.runtime.process import FitProcess
from pytest_studies.study import running
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.result import Result
from pytest_studies.study.stopping import StudyStopping
from pytest_studies.study.tasks import InR


@contextlib.contextmanager
def with_r(study: Study) -> Iterator[None]:
    """Give each R script a process for this long. R could end the caller's own."""
    with contextlib.ExitStack() as stack:
        for method in {m: None for task in study.tasks.values() for m in task.methods}:
            if isinstance(method, InR):
                process, declared = stack.enter_context(FitProcess()), method.declared
                with method.loading():
                    script = Path(declared.script).resolve()
                    method.function = rsessions.apart(process, script, "fit", declared.packages)
        yield


def run(study: Study) -> Result:
    """The user's own errors and warnings pass through. R must have been started by `with_r`."""
    design, shards = StudyDesign(study, with_r=False), list[Shard]()
    remote, rule = Remote(design, None), StudyStopping(study)
    course = rule.start if study.record.looks else None

    def fit(wanted: list[Span]) -> None:
        todo = spans.lacking(wanted, (span for shard in shards for span in shard.spans))
        if todo:
            shards.append(remote.fit(Request(todo, whole=True, raising=True)))

    head = spans.clipped(design.spans(), 0, spans.HEAD)
    fit(head)
    if shards[0].notes["failures"]:
        running.require_answers(design, shards, head)
    remote.call(fitting.survey, range(len(design.tasks))[: running.LOOKED_AT])
    spot_checks.require_repeatable(remote, head)
    while course and course.going:
        fit(rule.spans(course.stops))
        course = course.after(functools.partial(rule.settled, lambda _: shards))
    stopped = StudyDesign(study.stopped(course.stops if course else {}))
    fit(stopped.spans())
    answers = stopped.answers(shards, stopped.spans())
    return Result.of_run(stopped.study, answers, [], remote.versions)
