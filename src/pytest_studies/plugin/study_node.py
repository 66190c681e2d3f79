"""A collected study, and its evidence as the items that check it share it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from pytest_studies.plugin.nodes import Declaration
from pytest_studies.runtime import heap
from pytest_studies.study import model

if TYPE_CHECKING:
    from pytest_studies.study.differential.cases import Specimen
    from pytest_studies.study.published import Published

BY_SLUG: pytest.StashKey[dict[str, StudyNode]] = pytest.StashKey()


class StudyNode(Declaration):
    def __init__(self, *, study: model.Study, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.study, self.slug = study, study.slug

    @property
    def neighbours(self) -> dict[str, StudyNode]:
        """Every study that was collected, by its slug in lower case."""
        return self.config.stash[BY_SLUG]

    @cached_property
    def published(self) -> Published:
        with heap.lasting():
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
