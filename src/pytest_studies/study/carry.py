"""Which replicates a run fits, and which it carries over from the published evidence."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, nearest, wrong
from pytest_studies.runtime import ledger
from pytest_studies.runtime.ledger import Ranges
from pytest_studies.runtime.options import Options
from pytest_studies.study import description, history, rowset
from pytest_studies.study.model import Study
from pytest_studies.study.published import Published
from pytest_studies.study.rowset import RowSet
from pytest_studies.study.tasks import Task

SMOKE_REPLICATES = 5
#: The parts of a design that determine rows, as opposed to the verdicts on them.
_SUBJECT_ROWS = ("seed", "subject", "point_only", "truth_varies_by_replicate", "timeout")


def task_named(study: Study, place: str) -> Task:
    """The task of a scenario, or of a cell written `family/cell`."""
    known = {name: study.tasks[name] for name in study.record.scenarios}
    known |= {str(row): study.cell_tasks[row.base or row.key] for row in study.plan.cells}
    if place not in known:
        raise StudyError(f"{study.slug} has no scenario or cell {place!r}. {nearest(place, known)}")
    return known[place]


def replicates_named(study: Study, flag: str, text: str) -> tuple[Task, Ranges]:
    """The task and the replicates of `SCENARIO:3,7,10-12`."""
    place, _, numbers = text.rpartition(":")
    if not place or not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", numbers):
        raise wrong(flag, text, "like SCENARIO:17")
    task = task_named(study, place)
    parts = [part.split("-") for part in numbers.split(",")]
    ranges = [[int(part[0]), int(part[-1]) + 1] for part in parts]
    if not all(start < stop <= task.replicates for start, stop in ranges):
        raise wrong(f"the replicates of {flag}", numbers, f"from 0 to {task.replicates - 1}")
    return task, ranges


def ids_of(ranges: Ranges) -> np.ndarray:
    return np.concatenate([np.arange(*each) for each in ranges])


@dataclass
class Selection:
    """For each task that is fitted, its implementations and its replicates."""

    study: Study
    implementations: dict[str, list[str]] = field(default_factory=dict)
    ranges: dict[str, Ranges] = field(default_factory=dict)

    def add(self, task: Task, implementations: Sequence[str], ranges: Ranges) -> None:
        if implementations:
            whole = [[0, task.replicates]]
            rest = ledger.without(whole, [*self.ranges.get(task.name, ()), *ranges])
            self.implementations[task.name] = list(implementations)
            self.ranges[task.name] = ledger.without(whole, rest)

    def covers(self, method: pd.Series, place: pd.Series, replicate: pd.Series) -> pd.Series:
        covered = pd.Series(False, index=method.index)
        for name, ranges in self.ranges.items():
            covered |= (
                method.isin(self.implementations[name])
                & place.isin(rowset.places_of(self.study.tasks[name]))
                & replicate.isin(ids_of(ranges))
            )
        return covered


def select(study: Study, options: Options, without: Sequence[str]) -> Selection:
    """What these options fit."""
    selection = Selection(study)
    for text in options.refit:
        task, ranges = replicates_named(study, "--study-refit", text)
        selection.add(task, study.implementations(task), ranges)
    for task in () if options.refit else study.tasks.values():
        methods = [name for name in study.implementations(task) if name not in without]
        if options.reuse_subject and not task.cells:
            methods.remove(study.record.subject)
            for each in task.references:
                if each.from_subject and each.name in methods:
                    raise StudyError(
                        f"--study-reuse-subject cannot run {each.name!r}, whose input comes from "
                        "the subject's fit"
                    )
        if not (options.skip_properties and task.cells):
            count = min(task.replicates, SMOKE_REPLICATES) if options.smoke else task.replicates
            selection.add(task, methods, [[0, count]])
    return selection


def carries(study: Study, options: Options) -> bool:
    return bool(options.refit or options.reuse_subject or (options.skip_properties and study.cells))


def inherit(
    published: Published, selection: Selection, options: Options, laws: dict[str, list]
) -> RowSet:
    """The published rows that the run keeps, if the design that made them still holds."""
    study, subject = published.study, published.study.record.subject
    now = {"design": description.describe(study), "laws": laws}
    for change in history.changes(published.manifest, now):
        head = change.path[0]
        if head == "laws":
            head = "scenarios" if change.path[1] in study.record.scenarios else "cells"
        if (
            options.refit
            or head in _SUBJECT_ROWS
            or change.path == ("margins", "alpha")
            or (head == "scenarios" and options.reuse_subject)
            or (head == "cells" and options.skip_properties)
        ):
            raise StudyError(f"the published rows cannot be carried over, because {change}")
    kept = published.rows.where(lambda *row: ~selection.covers(*row), subject)
    # Outside a targeted regeneration every reference is fitted again, or left out.
    return kept if options.refit else kept.where(lambda method, *_: method == subject, subject)
