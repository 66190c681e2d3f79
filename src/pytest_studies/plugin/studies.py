"""Collecting studies, and the items of their runs and of their evidence."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest
from pytest_studies.judging.terms import item_name
from pytest_studies.plugin import differential, fast_tier
from pytest_studies.plugin.nodes import Red, red
from pytest_studies.plugin.study_node import BY_SLUG, StudyNode
from pytest_studies.runtime import heap, usercode
from pytest_studies.study import model

if TYPE_CHECKING:
    from pytest_studies.report.terminal import Outcome


class StudyFile(pytest.Module):
    """A `study_*.py` file. Its tests are collected too, if pytest would have collected them."""

    def __init__(self, *, has_tests: bool, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._has_tests = has_tests

    def _getobj(self) -> object:
        return usercode.load(self.path.resolve())

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        try:
            studies = model.load(self.path)
        except StudyError as error:
            raise self.CollectError(str(error)) from None
        known = self.config.stash.setdefault(BY_SLUG, {})
        for study in studies:
            node = StudyItems.from_parent(self, name=study.slug, study=study)
            first = known.setdefault(study.slug.casefold(), node)
            if first.study.record is not study.record or first.path != self.path:
                where = manifest.shown(first.path)
                raise self.CollectError(
                    f"the slug {study.slug!r} is repeated: {where} has it already"
                )
            node.studies.register(node, study.evidence)
            yield node
        if self._has_tests:
            yield from super().collect()


class StudyItems(StudyNode):
    def collect(self) -> Iterator[pytest.Item]:
        if target := self.config.option.study_replay:
            yield self.item(f"replay[{target}]", "study", partial(self._replay, target))
            return
        if self.config.option.study_smoke:
            yield self.item("smoke", "study", self._ran)
        elif not self.study.verdict_keys:
            yield self.item("run", "study", self._ran)
        for kind, key in self.study.verdict_keys:
            name = item_name(kind, key)
            item = self.item(
                name, "study", partial(self._verdict, name, key[0] if kind != "property" else None)
            )
            if owned := self.study.record.owners.get(name):
                reason = "declared red, owned by {}: {}".format(*owned)
                item.add_marker(pytest.mark.xfail(reason=reason, raises=Red, strict=True))
            yield item
        yield from differential.items(self)
        yield from fast_tier.items(self)

    def dependencies(self) -> Iterator[Path]:
        study = self.study
        yield from (*study.walk.files, *study.r_and_reference_files, study.evidence, study.history)
        yield from study.documents
        # A module that was deleted is in no walk, but the manifest remembers it.
        with contextlib.suppress(StudyError):
            recorded = manifest.read(study.evidence, "study", older=True)
            for name in (*recorded["study_module_sha256"], *recorded["reference_sha256"]):
                yield (study.folder / name).resolve()

    def compute(self, wanted: Callable[[], bool]) -> Outcome | None:
        with heap.lasting():
            from pytest_studies.report.terminal import Outcome
            from pytest_studies.study.registered import RegisteredWork

        options = self.studies.options
        if options.skip_r and self.study.needs_r:
            return Outcome(["Nothing ran, because R was skipped."])
        work = RegisteredWork(self.study, options, self.studies.board(self).once)
        return self.take_part(work, wanted, cached=work.is_cached)

    def _ran(self) -> None:
        self.result()
        if self.studies.options.skip_r and self.study.needs_r:
            pytest.skip("R was skipped")

    def _verdict(self, name: str, method: str | None) -> None:
        if self.studies.options.skip_r and method in self.study.in_r:
            pytest.skip("R was skipped")
        self.verdict(name)

    @property
    def replay_fault(self) -> str:
        from pytest_studies.study import replay

        try:
            replay.target(self.study, self.config.option.study_replay)
        except StudyError as error:
            return str(error)
        return ""

    def _replay(self, target: str) -> None:
        from pytest_studies.engine import fitting
        from pytest_studies.study import replay

        try:
            result = replay.replay(self.study, target, skip_r=self.studies.options.skip_r)
        except StudyError:
            raise
        except Exception as error:
            if self.config.getoption("usepdb"):
                raise
            raise StudyError(f"{target} failed:\n{fitting.details(error)}") from None
        self.studies.board(self).write("result", result)
        if invalid := result.red[replay.ITEM]:
            red(invalid)
