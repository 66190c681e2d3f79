"""`run`: a study from a script, a notebook or a test, with no pytest and no file."""

from __future__ import annotations

import contextlib
import os
import tempfile
import uuid
from pathlib import Path
from typing import Any

from pytest_studies.engine import compare, fitting, spans
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.runner import Job, Runner
from pytest_studies.engine.stopping import Stops
from pytest_studies.engine.store import Store, cache_folder
from pytest_studies.engine.today import Today
from pytest_studies.errors import StudyError, whole_number, wrong
from pytest_studies.report.progress import ProgressLine
from pytest_studies.runtime.board import Board
from pytest_studies.runtime.cluster import Cluster
from pytest_studies.runtime.process import Executor
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.record import RAN, StudyRecord
from pytest_studies.study.result import Result
from pytest_studies.study.running import LOOKED_AT, StudyWork


def run(
    study: StudyRecord,
    workers: int = 1,
    cluster: Any = None,
    cache: str | os.PathLike[str] | None = None,
) -> Result:
    """Run a study, and judge it. The rows are those that pytest gives for the same declaration.

    Parameters
    ----------
    study
        The declaration. Its functions need no file: those of a notebook or a prompt work.
    workers
        How many processes fit at once. With 1, the fits run in this one, unless the study has R
        or a `timeout`.
    cluster
        A Dask client, a Dask cluster, or its scheduler's address, to fit there.
    cache
        A folder that keeps the answers, so that a later run fits only what is new or has changed.
        Without one, nothing is written.

    Returns
    -------
    Result
        A red verdict raises nothing: see its `passed`. A fault of the declaration, or a bug in a
        fit, raises `StudyError`.

    Examples
    --------
    >>> from pytest_studies import Estimate, StudyRecord, grid
    >>> def draw(rng, n):
    ...     return rng.normal(0, 1, n)
    >>> def student(x, n):
    ...     return Estimate(x.mean(), std_error=x.std(ddof=1) / n**0.5, df=n - 1)
    >>> scenarios = grid(draw, {"mean": 0}, n=[5, 50])
    >>> study = StudyRecord(slug="t", scenarios=scenarios, fit=student, replicates=2000, seed=1)
    >>> result = run(study)
    >>> result.passed, result.summary["n"].tolist()
    (True, [5, 50])
    """
    if not isinstance(study, StudyRecord):
        raise wrong("the study", study, "a StudyRecord")
    RAN.add(study.slug)
    workers, placed = whole_number("workers", workers, 1, 4096), Study.given(study)
    is_here = workers == 1 and not placed.in_r and study.timeout is None
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="studies-")))
        try:
            placed.check()
            with contextlib.chdir(placed.folder):
                placed = placed.with_its_truths()
            board = Board(scratch)
            work = _DirectWork(StudyDesign(placed, observed=cache is not None), board)
            Runner(
                work,
                board,
                scratch if cache is None else cache_folder(Path(cache).expanduser(), study.slug),
                uuid.uuid4().hex,
                processes=0 if is_here else workers,
                cluster=_address(cluster),
                watch=stack.enter_context(ProgressLine(study.slug)),
            ).join()
        except (StudyError, OSError) as error:
            raise StudyError(f"study {study.slug!r}: {error}") from None
    return work.result


def _address(cluster: Any) -> str | None:
    if cluster is None or isinstance(cluster, str):
        return cluster
    scheduler = getattr(cluster, "scheduler", None)
    address = getattr(cluster, "scheduler_address", None) or getattr(scheduler, "address", None)
    if not isinstance(address, str):
        raise wrong("cluster", cluster, "a Dask client, a cluster, or a scheduler's address")
    return address


class _DirectWork(StudyWork):
    result: Result

    def __init__(self, design: StudyDesign, board: Board) -> None:
        super().__init__(design)
        self._board = board

    def prepare(self, executor: Executor | None) -> Job:
        self.remote, is_cached = Remote(self.design, executor), self.design.scope is not None
        is_thorough = is_cached or isinstance(executor, Cluster)
        every = range(len(self.design.tasks))
        samples = self.remote.call(fitting.survey, every if is_thorough else every[:LOOKED_AT])
        today = Today(self.remote, samples) if is_cached else None
        return Job(
            self.remote,
            self.spans,
            samples,
            today,
            after_head=self.after_head,
            stopping=self.stopping(),
        )

    def after_head(self, store: Store) -> None:
        """Another process imports modules anew, and must still give what this one would."""
        super().after_head(store)
        if self.remote.executor is None or self.design.timeout or not self.study.walk.files:
            return
        firsts = spans.clipped(self.design.spans(self.study.in_r), 0, 1)
        firsts = firsts[:: 1 + len(firsts) // LOOKED_AT]
        local = Remote(StudyDesign(self.study, with_r=False), None)
        here = self.design.answers(local.fit_all(firsts), firsts)
        head = self.design.answers(store.read(), spans.clipped(self.spans, 0, spans.HEAD))
        there = self.design.split(head, firsts)[0]
        if moved := compare.difference(there, here, compare.PROBE_TOLERANCE, head):
            raise StudyError(
                f"a worker gives other rows than this process does: {moved}. A worker imports your "
                "modules anew, so it sees no change that was made to one after its import, and "
                "does see an edit to its file. Pass a setting as an argument, or restart Python"
            )

    def conclude(self, store: Store, recipe: Recipe, stops: Stops) -> bool:
        design = StudyDesign(self.study.stopped(stops))
        self.result = Result.of_run(
            design.study,
            design.answers(store.read(), design.spans()),
            self.messages(store),
            self.remote.versions,
            self._board.read("reuse"),
        )
        return True
