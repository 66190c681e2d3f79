"""Collecting benchmarks."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_studies.benchmark import declaration, scopes
from pytest_studies.errors import StudyError
from pytest_studies.plugin.nodes import Declaration
from pytest_studies.runtime import heap

if TYPE_CHECKING:
    from pytest_studies.benchmark.lrdbench.stored import Stored
    from pytest_studies.report.terminal import Outcome


class BenchmarkWarning(UserWarning):
    """Something in a manifest or in its results that fails nothing, but deserves a look."""


class BenchmarkFile(Declaration, pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        self.benchmark = declaration.load(self.path)
        self.slug = self.benchmark.slug
        self.studies.register(self, self.benchmark.evidence)
        yield self.item("run", "study", self._run)
        for name in () if self.benchmark.error else scopes.all_targets(self.benchmark.spec):
            yield self.item(name, "study", partial(self.verdict, name))
        for name in ("files", "declaration", "verdicts", "probe"):
            yield self.item(f"evidence[{name}]", "fast", partial(self._evidence, name))

    def dependencies(self) -> Iterator[Path]:
        yield from (self.benchmark.path, self.benchmark.evidence)
        with contextlib.suppress(StudyError):
            yield from self.benchmark.files()

    def compute(self, wanted: Callable[[], bool]) -> Outcome | None:
        with heap.lasting():
            from pytest_studies.benchmark.run import BenchmarkWork
            from pytest_studies.report.terminal import Outcome

        studies, benchmark = self.studies, self.benchmark
        if benchmark.error:
            raise StudyError(benchmark.error)
        if self._is_all_r:
            return Outcome(["Nothing ran, because R was skipped."])
        overridden = studies.is_worker or self.config.getoption("numprocesses", None) is not None
        processes = 1 if overridden else min(benchmark.execution.max_workers, os.cpu_count() or 1)
        work = BenchmarkWork(benchmark, studies.options, studies.board(self).once)
        place = benchmark.folder / (benchmark.execution.estimate_cache_dir or "")
        cached = False if studies.options.smoke else place
        return self.take_part(work, wanted, cached=cached, processes=processes)

    @property
    def _is_all_r(self) -> bool:
        """Whether `--study-skip-r` leaves no estimator, or no records."""
        spec = self.benchmark.spec
        makes_records = any(
            part.r for part in declaration.parts_of(spec) if part not in spec.methods
        )
        return self.studies.options.skip_r and (
            makes_records or all(each.r for each in spec.methods)
        )

    def _run(self) -> None:
        for text in self.result().warnings:
            warnings.warn_explicit(text, BenchmarkWarning, self.path.name, 0)
        self.verdict("run")

    @cached_property
    def _stored(self) -> Stored:
        from pytest_studies.benchmark.lrdbench.stored import Stored

        if self.benchmark.error:
            raise StudyError(self.benchmark.error)
        return Stored.open(self.benchmark.evidence)

    def _evidence(self, name: str) -> str | None:
        from pytest_studies.benchmark import checks
        from pytest_studies.evidence import recomputed

        with checks.rerun(self.benchmark):
            stored = self._stored
            if name == "declaration":
                checks.require_current(stored, self.benchmark)
            elif name == "verdicts" and self.studies.options.fresh:
                checks.require_green(stored)
            elif name == "verdicts":
                green = partial(checks.require_green, stored)
                recomputed.once(green, stored.folder, stored.manifest, None)
            elif name == "probe":
                budget = self.studies.options.probe_seconds
                return checks.replay_probe(
                    stored, self.benchmark, self.studies.shared_process, budget
                )
        return None

    def teardown(self) -> None:
        self.__dict__.pop("_stored", None)
