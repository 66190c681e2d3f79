"""Studies that are declared where pytest does not collect them, and that nothing runs."""

from __future__ import annotations

import ast
import sys
from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_studies.plugin.session import SESSION

_ADVICE = (
    "pytest collects studies only from files named study_*.py. Move it to one, or run it in a "
    "test: assert run(STUDY).passed. For one claim, assert_valid is shorter."
)


def _strays(value: object) -> list[Any]:
    # A session that has not loaded this module has no studies, and should not pay for loading it.
    record = sys.modules.get("pytest_studies.study.record")
    return [each for each in record.records_in(value) if not each.declared_in] if record else []


def _is_used(name: str, path: Path) -> bool:
    nodes = ast.walk(ast.parse(path.read_bytes()))
    return any(isinstance(n, ast.Name) and n.id == name and type(n.ctx) is ast.Load for n in nodes)


class Unused(pytest.Item):
    """It stands for a study in a test file, which no line of that file uses."""

    def runtest(self) -> None:
        pytest.fail(
            f"{self.path.name} declares the study {self.name}, which never runs. {_ADVICE}",
            pytrace=False,
        )

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Strays:
    """One that a test may use is only noted, since that test may not have been selected."""

    def __init__(self, config: pytest.Config) -> None:
        self._studies = config.stash[SESSION]
        #: The file of each, by its slug.
        self._seen: dict[str, str] = {}

    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str, obj: object
    ) -> pytest.Item | None:
        if collector.path.match("study_*.py") or not (found := _strays(obj)):
            return None
        if isinstance(collector, pytest.Module) and not _is_used(name, collector.path):
            return Unused.from_parent(collector, name=name)
        self._seen |= {each.slug: collector.path.name for each in found}
        return None

    def pytest_plugin_registered(self, plugin: object) -> None:
        if isinstance(plugin, ModuleType) and plugin.__name__.endswith("conftest"):
            values = list(vars(plugin).values())
            self._seen |= {each.slug: "conftest.py" for own in values for each in _strays(own)}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        finished = yield
        if self._seen and not session.config.option.collectonly:
            board, ran = self._studies.board(), sys.modules["pytest_studies.study.record"].RAN
            with board.lock("strays"):
                seen, others = board.read("strays") or ({}, set())
                board.write("strays", (seen | self._seen, others | ran))
        if not self._studies.is_worker and (self._studies.folder / "strays.pickle").exists():
            seen, ran = self._studies.board().read("strays")
            for slug in seen.keys() - ran:
                self._studies.note(f"The study {slug!r} of {seen[slug]} did not run. {_ADVICE}")
        return finished
