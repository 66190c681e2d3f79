"""The fast-tier item of a stamped notebook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pytest

from pytest_studies.evidence import notebooks
from pytest_studies.plugin.nodes import Declaration


def is_gated(path: Path, config: pytest.Config) -> bool:
    """A notebook that the ini file lists is gated even if its stamp is gone."""
    return any(map(path.match, config.getini("study_notebooks"))) or notebooks.is_stamped(path)


class NotebookFile(Declaration, pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        self.slug = self.nodeid
        self.studies.register(self)
        yield self.item("evidence[stamp]", "fast", partial(notebooks.check, self.path))

    def dependencies(self) -> Iterable[Path]:
        return [self.path.resolve()]

    def observed(self) -> Iterable[Path]:
        return notebooks.read_by(self.path)
