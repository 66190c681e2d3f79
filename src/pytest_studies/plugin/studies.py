"""Collecting studies, and the items of their runs and of their evidence."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest
from pytest_studies.judging.terms import item_name
from pytest_studies.plugin import differential, fast_tier, running
from pytest_studies.plugin.nodes import Declaration, Red, red
from pytest_studies.runtime import usercode
from pytest_studies.study import model

if TYPE_CHECKING:
    from pytest_studies.study.differential.cases import Specimen
    from pytest_studies.study.published import Published


_BY_SLUG: pytest.StashKey[dict[str, StudyNode]] = pytest.StashKey()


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
        known = self.config.stash.setdefault(_BY_SLUG, {})
        for study in studies:
            node = StudyNode.from_parent(self, name=study.slug, study=study)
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


class StudyNode(Declaration):
    def __init__(self, *, study: model.Study, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.study, self.slug = study, study.slug

    @property
    def neighbours(self) -> dict[str, StudyNode]:
        """Every study that was collected, by its slug in lower case."""
        return self.config.stash[_BY_SLUG]

    def collect(self) -> Iterator[pytest.Item]:
        if target := self.config.option.study_replay:
            yield self.item(f"replay[{target}]", "study", partial(self._replay, target))
            return
        if self.config.option.study_smoke:
            yield self.item("smoke", "study", self.result)
        for kind, key in self.study.verdict_keys:
            name = item_name(kind, key)
            item = self.item(
                name, "study", partial(self._verdict, name, key[0] if kind == "paired" else None)
            )
            if owned := self.study.red_cells.get(name):
                reason = "declared red, owned by {}: {}".format(*owned)
                item.add_marker(pytest.mark.xfail(reason=reason, raises=Red, strict=True))
            yield item
        yield from differential.items(self)
        yield from fast_tier.items(self)

    def dependencies(self) -> Iterator[Path]:
        study = self.study
        yield from (*study.walk.files, *study.reference_files, study.evidence, study.history)
        yield from study.documents
        # A module that was deleted is in no walk, but the manifest remembers it.
        with contextlib.suppress(StudyError):
            recorded = manifest.read(study.evidence, "study", older=True)
            for name in (*recorded["study_module_sha256"], *recorded["reference_sha256"]):
                yield (study.folder / name).resolve()

    def compute(self, wanted: Callable[[], bool]) -> dict[str, Any] | None:
        from pytest_studies.study.run import StudyRun

        study, board = self.study, self.studies.board(self)
        work = StudyRun(study, self.studies.options, board.once)
        return running.take_part(
            self,
            work,
            wanted,
            keep_checkpoints=work.keeps_checkpoints,
            files=lambda: ([*study.walk.files, *study.reference_files], study.walk.roots),
        )

    def _verdict(self, name: str, reference: str | None) -> None:
        options = self.studies.options
        if options.skip_r and reference in self.study.r_references:
            pytest.skip("R was skipped")
        result = self.result()
        if options.smoke:
            pytest.skip("a smoke run judges nothing")
        if diagnosis := result["red"][name]:
            red(diagnosis)

    @property
    def replay_fault(self) -> str:
        from pytest_studies.study import replay

        try:
            replay.target(self.study, self.config.option.study_replay)
        except StudyError as error:
            return str(error)
        return ""

    def _replay(self, target: str) -> None:
        from pytest_studies.study import fitting, replay

        try:
            result = replay.replay(self.study, target, skip_r=self.studies.options.skip_r)
        except StudyError:
            raise
        except Exception as error:
            if self.config.getoption("usepdb"):
                raise
            raise StudyError(f"{target} failed:\n{fitting.details(error)}") from None
        self.studies.board(self).write("result", result)
        if result["invalid"]:
            red("\n".join(result["invalid"]))

    @cached_property
    def published(self) -> Published:
        from pytest_studies.study import checks

        return checks.intact(self.study)

    @cached_property
    def specimen(self) -> Specimen:
        from pytest_studies.study import checks
        from pytest_studies.study.differential.cases import Specimen

        checks.declaration(self.published)
        return Specimen.of(self.published)

    def teardown(self) -> None:
        for name in ("published", "specimen"):
            self.__dict__.pop(name, None)
