"""Asking a fit process for a study's replicates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pytest_studies.evidence import manifest
from pytest_studies.runtime.checkpoints import Shard
from pytest_studies.runtime.process import Executor, TimedOut
from pytest_studies.study import description, preflight
from pytest_studies.study.model import Study


@dataclass
class Remote:
    """A study as the fit process must find it. Only the references in `in_r` may start R."""

    study: Study
    in_r: Sequence[str] = ()
    recording: bool = True
    versions: dict[str, Any] = field(default_factory=dict)
    laws: dict[str, list] = field(default_factory=dict)

    @cached_property
    def module_digests(self) -> dict[str, str]:
        folder = self.study.folder
        return {
            manifest.relative(p, folder): description.code_digest(p) for p in self.study.walk.files
        }

    @cached_property
    def reference_digests(self) -> dict[str, str]:
        folder = self.study.folder
        return {
            manifest.relative(p, folder): description.code_digest(p)
            for p in self.study.reference_files
        }

    @cached_property
    def _request(self) -> dict[str, Any]:
        return {
            "file": self.study.path.name,
            "slug": self.study.slug,
            "design": description.describe(self.study),
            "sources": self.module_digests | self.reference_digests,
            "packages": self.study.walk.packages,
            "in_r": list(self.in_r),
            "recording": self.recording,
        }

    def _call(self, executor: Executor, handler: Any, timeout: float | None, **more: Any) -> Any:
        name = f"{handler.__module__}:{handler.__name__}"
        return executor.call(name, self.study.folder, {**self._request, **more}, timeout)

    def survey(self, executor: Executor) -> None:
        """Verify R and its packages, and learn the versions and the laws. Nothing is fitted."""
        found = self._call(executor, preflight.survey, None)
        self.versions, self.laws = found["versions"], found["laws"]

    def shard(
        self, executor: Executor, task: str, implementations: Sequence[str], start: int, stop: int
    ) -> Shard:
        """Fit from `start`. A fit that times out costs its process, so the shard starts again."""
        timed_out: list[tuple[int, int]] = []
        while True:
            try:
                return self._call(
                    executor,
                    preflight.shard,
                    self.study.record.timeout,
                    task=task,
                    implementations=list(implementations),
                    start=start,
                    stop=stop,
                    timed_out=timed_out,
                    versions=self.versions,
                )
            except TimedOut as error:
                timed_out.append(error.position[:2])
                stop = min(stop, error.position.unit + 1)

    def witnesses(self, executor: Executor, task: str) -> list[float]:
        return self._call(executor, preflight.witnesses, None, task=task)
