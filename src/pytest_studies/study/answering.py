"""What a fit returned, from Python or from R, as one answer for each estimand of its task."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from pytest_studies.answers import registry, unpacking
from pytest_studies.errors import StudyError, listed, nearest, wrong
from pytest_studies.study.grids import LONE_ESTIMAND
from pytest_studies.study.tasks import StudyTask


def from_python(task: StudyTask, given: Any, alpha: float, *, bare: bool) -> Mapping[str, Any]:
    """`bare` numbers will do for estimates."""
    if task.is_lone and unpacking.is_answer(given):
        return {task.estimands[0]: given}
    if type(given) is dict and given.keys() == task.scenario.truth.keys() and not task.parts:
        if all(map(unpacking.is_answer, given.values())):
            return given
    given = unpacking.converted(given, alpha, bare=bare)
    found = _by_declared_name(task, given)
    found = {name: unpacking.converted(each, alpha, bare=bare) for name, each in found.items()}
    for whole in found.keys() & task.parts.keys():
        parts = task.parts[whole]
        own = unpacking.split(found.pop(whole), len(parts.names), parts.labels)
        found |= dict(zip(parts.names, own, strict=True))
    if found.keys() != task.scenario.truth.keys():
        check_estimands(task, found, may_have_more=isinstance(given, unpacking.ModelEstimates))
    return found


def _by_declared_name(task: StudyTask, given: Any) -> Mapping[str, Any]:
    declared = task.declared_names
    if isinstance(given, Mapping):
        if declared == [LONE_ESTIMAND] and not given.keys() & {*declared, *task.scenario.truth}:
            # A bare truth is that of whatever a fit calls its answers.
            if len(given) == 1 or task.parts:
                return {LONE_ESTIMAND: next(iter(given.values())) if len(given) == 1 else given}
        return given
    if len(declared) == 1:
        return {declared[0]: given}
    if labels := unpacking.labels_of(given):
        return dict(zip(map(str, labels), unpacking.split(given, len(labels), labels), strict=True))
    raise wrong("what it returns", given, f"a dict with an answer for each of {listed(declared)}")


def check_estimands(
    task: StudyTask, given: Collection[str], *, may_have_more: bool = False
) -> None:
    # A cell's fit may give more than the cell reads.
    for name in () if task.cells or may_have_more else given:
        if name not in task.scenario.truth:
            hint = nearest(name, task.estimands)
            raise StudyError(f"it gave the unknown estimand {name!r}. {hint}")
    if missing := [name for name in task.estimands if name not in given]:
        raise StudyError(f"it gave no estimate of {listed(missing)}, and has {listed(given)}")


def from_r(task: StudyTask, columns: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The answers of other kinds by their declared names, and the columns of the estimates.

    Each estimand's rows are read by the columns that they fill.
    """
    if (
        "estimate" in columns
        and "p.value" not in columns
        and not np.isnan(columns["estimate"]).any()
    ):
        return {}, dict(columns)
    if "estimand" not in columns:
        answer = _answer(columns)
        if answer is not None and len(task.declared_names) > 1:
            raise StudyError(f"its data frame lacks 'estimand', and has {listed(columns)}")
        return ({}, dict(columns)) if answer is None else ({task.declared_names[0]: answer}, {})
    names, found = np.array(columns["estimand"], object), {}
    for name in dict.fromkeys(names):
        own = _rows(columns, names == name)
        filled = {k: v for k, v in own.items() if not all(x is None or x != x for x in v)}
        # If it fills none, the fit is lost, and only the whole frame's columns tell its kind.
        is_empty = filled.keys() == {"estimand"}
        if (answer := _answer(own if is_empty else filled)) is not None:
            found[name] = answer
    rest = ~np.isin(names, list(found))
    return found, _rows(columns, rest) if rest.any() else {}


def _rows(columns: Mapping[str, Any], chosen: np.ndarray) -> dict[str, Any]:
    """A column of another length is that of a list, and is for every row."""

    def own(column: Any) -> Any:
        if len(column) != len(chosen):
            return column
        return (
            column[chosen]
            if isinstance(column, np.ndarray)
            else np.array(column, object)[chosen].tolist()
        )

    return {name: own(column) for name, column in columns.items()}


def _answer(columns: Mapping[str, Any]) -> Any:
    found = [a for kind in registry.KINDS.values() if (a := kind.from_r(columns)) is not None]
    if found[1:]:
        kinds = " and ".join(type(each).__name__ for each in found)
        raise StudyError(
            f"its columns {listed(columns)} are those of both {kinds}. Give each a row of its own, "
            "under its estimand"
        )
    return found[0] if found else None
