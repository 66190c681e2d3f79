"""Collecting cross-checks."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pytest

from pytest_studies.crosscheck import findings, project
from pytest_studies.crosscheck.findings import FAIL, CheckResult
from pytest_studies.errors import StudyError
from pytest_studies.plugin.nodes import Declaration, OwnItem, red

if TYPE_CHECKING:
    from pytest_studies.crosscheck.run import CrossChecked
    from pytest_studies.report.terminal import Outcome


class CrossCheckWarning(UserWarning):
    """A finding that fails nothing, but deserves a look."""


class Subtested(OwnItem, pytest.Function):
    """An item with a subtest for each statistic, since those are known only after the run."""

    def runtest(self) -> None:
        self._check = partial(self.obj, self.funcargs["subtests"])
        super().runtest()


def _report(finding: CheckResult) -> None:
    if finding.status == FAIL:
        red(f"{finding.name}: {finding.detail}")
    if finding.doubtful:
        warnings.warn_explicit(
            f"{finding.name}: {finding.detail}", CrossCheckWarning, "cross-check", 0
        )


class CrossCheckFile(Declaration, pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        self.project = project.load(self.path, self.studies.options.seed)
        self.slug = self.project.slug
        self.studies.register(self, self.project.evidence)
        yield self._step("config:valid")
        if config := self.project.config:
            yield from map(self._step, ("intake:read", "run:python", *self.project.declared))
            yield self._subtested("repro")
            if config.r.script and not self.studies.options.skip_r:
                yield self._step("run:r")
                yield self._subtested("triangulate")
            else:
                yield self._step("triangulate:skipped")
            yield from (self._step(f"config:stat:{stat}") for stat in self.project.tuned)
            yield self._step("run:verified")
        yield self.item("evidence", "fast", self._evidence)

    def dependencies(self) -> Iterable[Path]:
        return [*self.project.files(), self.project.evidence]

    def compute(self, wanted: Callable[[], bool]) -> Outcome | None:
        from pytest_studies.crosscheck import run

        studies = self.studies

        def attempt() -> Outcome | StudyError:
            try:
                return run.run(
                    self.project, studies.options, studies.shared_process, studies.second_process
                )
            except (StudyError, OSError) as error:
                return StudyError(str(error))

        if isinstance(result := studies.board(self).once("result", attempt), StudyError):
            raise result
        return result

    def _findings(self) -> Sequence[CheckResult]:
        return cast("CrossChecked", self.result()).findings

    def _skip(self, name: str) -> None:
        phase = findings.phase_of(name)
        failed = [f.name for f in self._findings() if f.status == FAIL and f.phase in "01"]
        if failed and phase in "0" + self.studies.options.phases:
            pytest.skip(f"{failed[0]} failed")
        pytest.skip("--study-phases left it out")

    def _step(self, name: str) -> pytest.Item:
        def check() -> None:
            own = [
                each
                for each in self._findings()
                if each.name == name or (name == "intake:read" and each.phase == "1")
            ]
            if own and name == "triangulate:skipped":
                pytest.skip(own[0].detail)
            for finding in own:
                _report(finding)
            if not own and name not in cast("CrossChecked", self.result()).finished:
                self._skip(name)

        return self.item(name, "crosscheck", check)

    def _subtested(self, name: str) -> pytest.Item:
        def check(subtests: pytest.Subtests) -> None:
            own = [each for each in self._findings() if each.name.startswith(f"{name}:")]
            for finding in own:
                with subtests.test(finding.name):
                    _report(finding)
            if not own:
                self._skip(name)
            # With xdist or -x, pytest does not always fail an item for its subtests.
            if failed := [each.name for each in own if each.status == FAIL]:
                red(f"{len(failed)} of {len(own)} statistics failed: {', '.join(failed)}")

        return self.item(name, "crosscheck", check, Subtested, callobj=check)

    def _evidence(self) -> str | None:
        from pytest_studies.crosscheck import reports

        return reports.check(self.project)
