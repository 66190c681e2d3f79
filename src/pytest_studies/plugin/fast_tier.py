"""The items that check a study's committed evidence."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_studies.plugin.study_node import StudyNode
    from pytest_studies.study.checks import Datasets

_DATASETS: pytest.StashKey[Datasets] = pytest.StashKey()
#: Functions of the evidence alone. They are named, so that collection need not import them.
_PLAIN = {
    "declaration": "checks:declaration",
    "verdicts": "checks:verdicts_once",
    "modules": "gaps:check_modules",
    "references": "gaps:check_references",
    "comparators": "checks:comparators",
    "amendments": "checks:amendments",
}


def items(node: StudyNode) -> Iterator[pytest.Item]:
    checks: dict[str, Callable[[], object]] = {
        "files": lambda: node.published,
        **{name: partial(_plain, node, function) for name, function in _PLAIN.items()},
        "datasets": partial(_datasets, node),
        "probe": partial(_probe, node),
    }
    if node.config.option.study_fresh:
        checks["verdicts"] = partial(_plain, node, "checks:verdicts")
    if node.study.documents:
        checks["document"] = partial(_plain, node, "documents:check")
    for name, check in checks.items():
        yield node.item(f"evidence[{name}]", "fast", check)


def _plain(node: StudyNode, function: str) -> object:
    return pkgutil.resolve_name(f"pytest_studies.study.{function}")(node.published)


def _datasets(node: StudyNode) -> None:
    from pytest_studies.study import checks

    stash = node.config.stash
    if _DATASETS not in stash or node.will_run:
        stash[_DATASETS] = checks.Datasets(each.study for each in node.neighbours.values())
    stash[_DATASETS].check(node.published)


def _probe(node: StudyNode) -> str | None:
    from pytest_studies.study import checks

    studies = node.studies
    return checks.replay_probe(
        node.published, studies.shared_process, studies.options.probe_seconds
    )
