"""The fits of a study as work for the runner, whichever door it came through."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pytest_studies.engine import spans
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.spans import HEAD, Span
from pytest_studies.engine.store import Store, said
from pytest_studies.errors import StudyError
from pytest_studies.evidence import made_by, sources
from pytest_studies.runtime.messages import Messages, Said
from pytest_studies.study.design import StudyDesign


class StudyWork:
    remote: Remote

    def __init__(self, design: StudyDesign) -> None:
        self.design, self.study = design, design.study
        #: What is to be fitted.
        self.spans: list[Span] = design.spans()

    def files(self) -> tuple[Iterable[Path], Iterable[Path]]:
        study = self.study
        folders = [study.folder, *study.walk.roots, sources.observed_root(study.folder)]
        read = filter(Path.is_file, made_by.paths(study.evidence, study.folder) or ())
        return {*study.walk.files, *study.r_and_reference_files, *read}, folders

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
        terms = self.study.terms()
        for failure in sorted(answers.failures, key=lambda each: each.replicate):
            name, task = failure.implementation, self.design.task_of[failure.places[0]]
            is_excused = name in terms.ungated and name != terms.subject and name in alive
            if failure.charged_to != name or is_excused:
                continue
            is_silent = not any((name, place) in answered for place in task.places)
            if is_silent:
                raise StudyError(
                    f"{name!r} failed on each of the first {sizes[task.number]} replicates of "
                    f"{task.name!r}. On replicate {failure.replicate}:\n"
                    f"{failure.traceback or failure.message}\n"
                    f"{self.design.advice(task, failure.replicate)}".rstrip()
                )

    def messages(self, store: Store) -> list[Said]:
        return Messages.summed(said(store.read()), self.study.scrub)
