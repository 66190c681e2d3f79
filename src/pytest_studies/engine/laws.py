"""Fingerprints of laws, taken from what they draw, so that a rename or a comment changes none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pytest_studies.engine import contents
from pytest_studies.engine.design import Task
from pytest_studies.engine.recipe import Fingerprint
from pytest_studies.errors import StudyError

#: Arithmetic in single precision differs by about this much from one processor to another.
_NOISE = 1e-6
REMEDY = (
    "An SVD or an eigendecomposition has several right answers, and processors choose different "
    'ones. Use a Cholesky factor, as in rng.multivariate_normal(..., method="cholesky"). A law '
    "must not use random numbers that were drawn without a seed as its module loaded either"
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


def same(first: Fingerprint, second: Fingerprint, *, exactly: bool = False) -> bool:
    noise = (1e-10 if exactly else _NOISE) * max(first[2], 1)
    return first[0] == second[0] and all(abs(first[at] - second[at]) <= noise for at in (1, 2))


def of_task(task: Task, drawn: Callable[[int], Any]) -> Fingerprint:
    """`drawn` gives the data of a replicate."""
    if not same(first := fingerprint([drawn(0)]), fingerprint([drawn(0)]), exactly=True):
        raise StudyError(
            f"the draw of {task.name!r} gave two different samples for one seed. It must take all "
            "its randomness from its `rng` argument"
        )
    count = task.samples_read(first[0])
    return first if count == 1 else fingerprint(list(map(drawn, range(count))))
