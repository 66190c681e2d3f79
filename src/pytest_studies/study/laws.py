"""Fingerprints of laws, taken from what they draw, so that a rename or a comment changes none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_studies.engine import contents, fitting
from pytest_studies.errors import StudyError
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.messages import Messages
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.tasks import StudyTask

#: How many values were drawn, a weighted sum of them, and the sum of their sizes.
Fingerprint = list[float]


def _samples_read(task: StudyTask, values_in_one: float) -> int:
    """A grid has many laws to read before its first fit, so it reads only about 100 values."""
    is_gridded = task.scenario.factors and not task.cells
    return min(
        max(int(100 // max(values_in_one, 1)) if is_gridded else 5000 // max(task.n, 1), 2), 16
    )


def fingerprint(samples: Sequence[Any]) -> Fingerprint:
    """Each column is scaled to its own magnitude, so a small one counts as much as a large one."""
    count, weighted, size = 0, 0.0, 0.0
    for index, values in enumerate(contents.columns(samples)):
        values = np.nan_to_num(values.astype(float).ravel(), nan=0.577, posinf=2.71, neginf=-3.14)
        if scale := abs(values).max(initial=0):
            weights = np.cos(np.arange(len(values)) * 2.399963 + index)
            weighted += float(weights @ (values / scale) + np.log(scale))
            size += float(abs(values / scale).sum() + abs(np.log(scale)))
        count += len(values)
    return [count, weighted, size]


def same(first: Fingerprint, second: Fingerprint) -> bool:
    noise = 1e-10 * max(first[2], 1)
    return first[0] == second[0] and all(abs(first[at] - second[at]) <= noise for at in (1, 2))


def survey(design: StudyDesign, beacon: Beacon, count: int | None = None) -> dict[str, Fingerprint]:
    """The fingerprint of each scenario and cell, or of the first few. This runs users' code."""
    with Messages().collecting():
        found = [(task, _of_task(design, task)) for task in design.tasks[:count]]
    return {place: law for task, law in found for place in task.places}


def _of_task(design: StudyDesign, task: StudyTask) -> Fingerprint:
    def drawn(replicate: int) -> Any:
        try:
            return task.data(replicate)
        except (Exception, SystemExit) as error:
            raise fitting.stopped(design, task, replicate, None, fitting.details(error)) from None

    if not same(first := fingerprint([drawn(0)]), fingerprint([drawn(0)])):
        raise StudyError(
            f"the draw of {task.name!r} gave two different samples for one seed. It must take all "
            "its randomness from its `rng` argument"
        )
    return fingerprint(list(map(drawn, range(_samples_read(task, first[0])))))
