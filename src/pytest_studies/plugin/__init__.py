"""pytest's hooks. They stay thin, and a session without studies imports nothing heavy."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_studies.evidence import discovery
from pytest_studies.plugin import flags, selection, strays
from pytest_studies.plugin.session import SESSION, StudySession
from pytest_studies.runtime import heap


def pytest_addoption(parser: pytest.Parser) -> None:
    flags.add(parser)


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in flags.MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    flags.check(config)
    config.stash[SESSION] = StudySession(config)
    config.pluginmanager.register(config.stash[SESSION], "studies-session")
    config.pluginmanager.register(strays.Strays(config), "studies-strays")


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
    collectors = yield
    if file_path.match("study_*.py"):
        parent.config.stash[SESSION].start_ahead("study", file_path, is_named=False)
        with heap.lasting():
            from pytest_studies.plugin.studies import StudyFile

        others = [each for each in collectors if type(each) is not pytest.Module]
        has_tests = len(others) < len(collectors)
        return [*others, StudyFile.from_parent(parent, path=file_path, has_tests=has_tests)]
    if discovery.is_yaml(file_path):
        # A file of any name is ours if it is named, unless another plugin has claimed it.
        is_named = parent.session.isinitpath(file_path) and not collectors
        by_pattern = any(map(file_path.match, discovery.YAML_PATTERNS))
        if is_named or (by_pattern and not discovery.is_stored_copy(file_path)):
            return [*collectors, _yaml_collector(file_path, parent)]
    if file_path.suffix == ".ipynb":
        from pytest_studies.plugin import notebooks

        if notebooks.is_gated(file_path, parent.config):
            return [*collectors, notebooks.NotebookFile.from_parent(parent, path=file_path)]
    return collectors


def _yaml_collector(path: Path, parent: pytest.Collector) -> pytest.Collector:
    is_benchmark = discovery.yaml_kind(path) == "benchmark"
    marker, is_named = "study" if is_benchmark else "crosscheck", parent.session.isinitpath(path)
    parent.config.stash[SESSION].start_ahead(
        marker, path, is_named=is_named and not parent.config.option.markexpr
    )
    with heap.lasting():
        if is_benchmark:
            from pytest_studies.plugin.benchmarks import BenchmarkFile

            return BenchmarkFile.from_parent(parent, path=path)
        from pytest_studies.plugin.crosschecks import CrossCheckFile

        return CrossCheckFile.from_parent(parent, path=path)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    selection.choose(session, items)
    yield
    selection.settle(config, items)
