"""The fits of a study as work for the runner, whichever door it came through."""

from __future__ import annotations

import importlib.metadata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pytest_studies.engine import spans
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.runner import Job
from pytest_studies.engine.spans import HEAD, Span
from pytest_studies.engine.store import Store
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest
from pytest_studies.runtime.messages import Messages, Said
from pytest_studies.study import description
from pytest_studies.study.design import StudyDesign


class StudyWork:
    remote: Remote

    def __init__(self, design: StudyDesign) -> None:
        self.design, self.study = design, design.study
        #: What is to be fitted.
        self.spans: list[Span] = design.spans()

    def files(self) -> tuple[Iterable[Path], Iterable[Path]]:
        study = self.study
        return [*study.walk.files, *study.r_and_reference_files], [study.folder, *study.walk.roots]

    def job(self, made_by: Any) -> Job:
        """`made_by` is whatever determines the rows, beyond what is declared of them.

        The number of replicates and the margins do not.
        """
        record, described = self.study.record, description.describe(self.study)
        tasks = [
            (task.name, task.n, task.estimands, task.places, [each.name for each in task.methods])
            for task in self.design.tasks
        ]
        methods = description.methods_of(described) | described["references"] | described["cells"]
        key = manifest.digest_of(
            [
                (record.seed, record.timeout, tasks, made_by),
                sorted({(span.task, span.methods) for span in self.spans}),
                {name: each.get("args") for name, each in methods.items()},
                [kind.__qualname__ for kind in record.recorded_errors],
                importlib.metadata.version("pytest-studies"),
            ]
        )
        return Job(self.remote, self.spans, key[:32], after_head=self.after_head)

    def after_head(self, store: Store) -> None:
        """Stop if a method gave nothing on any of a task's first replicates.

        One that gates nothing may be undefined in some scenarios, but not in all.
        """
        head = spans.clipped(self.spans, 0, HEAD)
        answers, sizes = self.design.answers(store.read(), head), Counter[int]()
        if not answers.failures:
            return
        for span in head:
            sizes[span.task] += span.size
        answered = set(zip(answers.rows["implementation"], answers.rows["scenario"], strict=True))
        alive = {method for method, _ in answered}
        terms, task_of = self.study.terms(), {p: t for t in self.design.tasks for p in t.places}
        for failure in sorted(answers.failures, key=lambda each: each.replicate):
            name, task = failure.implementation, task_of[failure.places[0]]
            is_excused = name in terms.ungated and name != terms.subject and name in alive
            if failure.charged_to != name or is_excused:
                continue
            is_silent = not any((name, place) in answered for place in task.places)
            if is_silent and not self._is_partial(task.number):
                raise StudyError(
                    f"{name!r} failed on each of the first {sizes[task.number]} replicates of "
                    f"{task.name!r}. On replicate {failure.replicate}:\n"
                    f"{failure.traceback or failure.message}\n"
                    f"{self.design.advice(task, failure.replicate)}".rstrip()
                )

    def _is_partial(self, task: int) -> bool:
        """Whether only some of a task's first replicates are fitted."""
        own = [span for span in self.spans if span.task == task]
        return spans.units(spans.clipped(own, 0, HEAD)) < min(HEAD, own[-1].stop)

    def messages(self, store: Store) -> list[Said]:
        """What the fits printed and warned of. A checkpoint may reach beyond this run."""
        ends = {span.task: span.stop for span in self.spans}
        used = (
            shard
            for shard in store.read()
            if any(span.start < ends.get(span.task, 0) for span in shard.spans)
        )
        said = (each for shard in used for each in shard.notes["messages"])
        return Messages.summed(said, self.study.scrub)
