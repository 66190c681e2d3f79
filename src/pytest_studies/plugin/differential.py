"""The items of a study's property differential."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import pytest

from pytest_studies.errors import StudyError

if TYPE_CHECKING:
    from pytest_studies.plugin.study_node import StudyNode
    from pytest_studies.study.differential.bindings import Bindings


def items(node: StudyNode) -> Iterator[pytest.Item]:
    plan = node.study.plan
    checks: dict[str, Callable[[], object]] = (
        {"bindings": partial(_strays, node)} if plan.rules else {}
    )
    for family in plan.rules:
        checks[f"{family}-agreement"] = partial(_agreement, node, family)
        checks[f"{family}-no-loss"] = partial(_no_loss, node, family)
        for clause in (each.clause.name for each in plan.checks if each.rows[0][0] == family):
            checks[f"{family}-binds-{clause}"] = partial(_binding, node, family, clause)
    for name, check in checks.items():
        yield node.item(f"differential[{name}]", "differential", check)


def _bindings(node: StudyNode) -> Bindings:
    from pytest_studies.study.differential.bindings import Bindings

    def other(slug: str) -> Bindings:
        found = node.neighbours.get(slug.casefold())
        if not found or not found.study.plan.rules:
            raise StudyError(f"no study {slug!r} with property cells was collected")
        return _bindings(found)

    renew = f"pytest -m differential --study {shlex.quote(node.slug)} --study-bind"
    return Bindings(node.slug, node.specimen, node.study.evidence, renew, other)


def _near_misses(node: StudyNode) -> str | None:
    misses, node.specimen.near_misses = node.specimen.near_misses, []
    return (
        f"{len(misses)} differences lie within 0.01 of a bootstrap limit, such as: {misses[0]}"
        if misses
        else None
    )


def _agreement(node: StudyNode, family: str) -> str | None:
    for case in node.specimen.standard_cases(family):
        node.specimen.require_agreement(family, case)
    return _near_misses(node)


def _no_loss(node: StudyNode, family: str) -> None:
    node.specimen.require_no_loss_identity(family)


def _binding(node: StudyNode, family: str, clause: str) -> str | None:
    bindings = _bindings(node)
    if not node.specimen.checks(family, clause):
        pytest.skip("its cells give intervals alone, so it is not read")
    if not node.config.option.study_bind:
        bindings.require_bound(family, clause)
        return _near_misses(node)
    column, value = bindings.find(family, clause)
    with node.studies.board().lock("bindings"):
        bindings.store((family, clause, column, value))
    if column == "perturbation":
        bindings.require_bound(family, clause)
    return "the witnesses are beside the evidence: commit them"


def _strays(node: StudyNode) -> None:
    if not node.config.option.study_bind:
        return _bindings(node).require_no_strays()
    with node.studies.board().lock("bindings"):
        return _bindings(node).store()
