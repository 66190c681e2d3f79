"""The fits of a study as work for the runner, whichever door it came through."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from pytest_studies.engine import spans
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import HEAD, Span
from pytest_studies.engine.store import Store, said
from pytest_studies.errors import StudyError
from pytest_studies.evidence import made_by, sources
from pytest_studies.runtime import process
from pytest_studies.runtime.messages import Messages, Said
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.stopping import StudyStopping

#: So many tasks are looked at closely: their laws for their seeds, and their rows in two places.
LOOKED_AT = 10


class StudyWork:
    remote: Remote
    modules: Sequence[str] = process.OF_A_STUDY

    def __init__(self, design: StudyDesign) -> None:
        self.design, self.study = design, design.study
        #: What is to be fitted.
        self.spans: list[Span] = design.spans()

    def stopping(self, without: Collection[str] = ()) -> StudyStopping | None:
        rule = StudyStopping(self.study, without)
        return rule if self.study.record.looks and rule.start.going else None

    def files(self) -> tuple[Iterable[Path], Iterable[Path]]:
        study = self.study
        folders = [study.folder, *study.walk.roots, sources.observed_root(study.folder)]
        read = filter(Path.is_file, made_by.paths(study.evidence, study.folder) or ())
        return {*study.walk.files, *study.r_and_reference_files, *read}, folders

    def after_head(self, store: Store) -> None:
        require_answers(self.design, store.read(), spans.clipped(self.spans, 0, HEAD))

    def messages(self, store: Store) -> list[Said]:
        return Messages.summed(said(store.read()), self.study.scrub)


def require_answers(design: StudyDesign, shards: Iterable[Shard], head: list[Span]) -> None:
    """Stop if a method gave nothing on any of a task's first replicates.

    One that gates nothing may be undefined in some scenarios, but not in all.
    """
    answers, sizes = design.answers(shards, head), Counter[int]()
    if not answers.failures:
        return
    for span in head:
        sizes[span.task] += span.size
    answered = set(zip(answers.rows["implementation"], answers.rows["scenario"], strict=True))
    alive = {method for method, _ in answered}
    terms = design.study.terms()
    for failure in sorted(answers.failures, key=lambda each: each.replicate):
        name, task = failure.implementation, design.task_of[failure.places[0]]
        is_excused = name in terms.ungated and name != terms.subject and name in alive
        if failure.charged_to != name or is_excused:
            continue
        is_silent = not any((name, place) in answered for place in task.places)
        if is_silent:
            raise StudyError(
                f"{name!r} failed on each of the first {sizes[task.number]} replicates of "
                f"{task.name!r}. On replicate {failure.replicate}:\n"
                f"{failure.traceback or failure.message}\n"
                f"{design.advice(task, failure.replicate)}".rstrip()
            )
