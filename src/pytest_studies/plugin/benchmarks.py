"""Collecting benchmarks."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_studies.benchmark import declaration, scopes
from pytest_studies.errors import StudyError
from pytest_studies.plugin import running
from pytest_studies.plugin.nodes import Declaration, red

if TYPE_CHECKING:
    from pytest_studies.benchmark.validation import Stored


class BenchmarkWarning(UserWarning):
    """Something in a manifest or in its results that fails nothing, but deserves a look."""


class BenchmarkFile(Declaration, pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        self.benchmark = declaration.load(self.path)
        self.slug = self.benchmark.slug
        self.studies.register(self, self.benchmark.evidence)
        yield self.item("run", "study", self._run)
        for name in () if self.benchmark.error else scopes.all_targets(self.benchmark.spec):
            yield self.item(name, "study", partial(self._verdict, name))
        for name in ("files", "declaration", "verdicts", "probe"):
            yield self.item(f"evidence[{name}]", "fast", partial(self._evidence, name))

    def _files(self) -> tuple[list[Path], tuple[Path, ...]]:
        walk, r_files = self.benchmark.sources()
        inputs = [(self.benchmark.folder / name).resolve() for name in self.benchmark.spec.inputs]
        return [*walk.files, *r_files, *inputs], walk.roots

    def dependencies(self) -> Iterator[Path]:
        yield from (self.benchmark.path, self.benchmark.evidence)
        with contextlib.suppress(StudyError):
            yield from self._files()[0]

    def compute(self, wanted: Callable[[], bool]) -> dict[str, Any] | None:
        from pytest_studies.benchmark.run import BenchmarkRun

        studies, benchmark = self.studies, self.benchmark
        if benchmark.error:
            return {"error": benchmark.error}
        if self._is_all_r:
            return {"notes": ["Nothing ran, because R was skipped."], "red": {}, "warnings": []}
        overridden = studies.is_worker or self.config.getoption("numprocesses", None) is not None
        return running.take_part(
            self,
            BenchmarkRun(benchmark, studies.options, studies.board(self).once),
            wanted,
            keep_checkpoints=not studies.options.smoke,
            workers=1
            if overridden
            else min(benchmark.execution["max_workers"], os.cpu_count() or 1),
            files=self._files,
        )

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
        for text in self.result()["warnings"]:
            warnings.warn_explicit(text, BenchmarkWarning, self.path.name, 0)
        self._verdict("run")

    def _verdict(self, name: str) -> None:
        found = self.result()["red"]
        if name not in found:
            pytest.skip(
                "a smoke run judges nothing" if self.studies.options.smoke else "R was skipped"
            )
        if found[name]:
            red(found[name])

    @cached_property
    def _stored(self) -> Stored:
        from pytest_studies.benchmark.validation import Stored

        if self.benchmark.error:
            raise StudyError(self.benchmark.error)
        return Stored.open(self.benchmark.evidence)

    def _evidence(self, name: str) -> str | None:
        from pytest_studies.benchmark import checks

        with checks.rerun(self.benchmark):
            stored = self._stored
            if name == "declaration":
                checks.require_current(stored, self.benchmark)
            elif name == "verdicts":
                checks.require_green(stored)
            elif name == "probe":
                budget = self.studies.options.probe_seconds
                return checks.replay_probe(
                    stored, self.benchmark, self.studies.shared_process, budget
                )
        return None

    def teardown(self) -> None:
        self.__dict__.pop("_stored", None)
