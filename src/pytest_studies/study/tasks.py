"""Grouping a study's fits by the samples that they share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pytest_studies.study.declare import Cell, Reference, Scenario, StudyRecord


@dataclass
class Task:
    """A law at one size, and the implementations that are fitted to each of its samples.

    A scenario is one task. Property cells with the same law, size and fit are another.
    """

    name: str
    scenario: Scenario
    scenario_name: str | None
    n: int
    replicates: int
    fit: Callable[..., Any]
    references: list[Reference] = field(default_factory=list)
    #: The property cells that it writes, each with its estimand and its number of replicates.
    cells: dict[tuple[str, str], tuple[str, int]] = field(default_factory=dict)

    @property
    def labels(self) -> tuple[str | int, ...]:
        """The seed labels of a sample, less its replicate."""
        return ("property", self.n) if self.cells else ("replicate", self.name)

    @property
    def estimands(self) -> list[str]:
        return sorted({estimand for estimand, _ in self.cells.values()} or self.scenario.truth)


def tasks_of(record: StudyRecord) -> dict[str, Task]:
    """Every task by name: a scenario's own, or `family/cell` of its first cell."""
    tasks = {
        name: Task(
            name,
            scenario,
            name,
            int(scenario.n or record.n or 0),
            int(record.replicates),
            record.fit,
            [r for r in record.references if not r.pending and name in record.scenarios_of(r)],
        )
        for name, scenario in record.scenarios.items()
    }
    shared: dict[object, Task] = {}
    for cell in sorted(record.cells, key=lambda cell: (cell.family, cell.name)):
        if cell.base is None:
            own = _task_of(cell, record)
            key = _identity(own.scenario.draw), own.scenario_name, own.n, _identity(own.fit)
            task = shared.setdefault(key, own)
            task.cells |= own.cells
            task.replicates = max(task.replicates, own.replicates)
    return tasks | {task.name: task for task in shared.values()}


def _task_of(cell: Cell, record: StudyRecord) -> Task:
    name, scenario = record.law_of(cell)
    replicates = int(cell.replicates or record.replicates)
    estimand = cell.estimand or next(iter(scenario.truth))
    return Task(
        f"{cell.family}/{cell.name}",
        scenario,
        name,
        int(cell.n or scenario.n or record.n or 0),
        replicates,
        cell.fit or record.fit,
        cells={(cell.family, cell.name): (estimand, replicates)},
    )


def _identity(value: object) -> object:
    """Equal for one function, and for two partials of it with the same plain arguments."""
    if isinstance(value, functools.partial):
        keywords = sorted((name, _identity(each)) for name, each in value.keywords.items())
        return _identity(value.func), _identity(value.args), tuple(keywords)
    if isinstance(value, tuple):
        return tuple(map(_identity, value))
    if isinstance(value, str | int | float):
        return type(value), value
    if hasattr(value, "__func__") and hasattr(value, "__self__"):
        return id(value.__func__), id(value.__self__)
    return id(value)
