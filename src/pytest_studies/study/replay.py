"""Redoing one replicate in this process, where a debugger can reach it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pytest_studies.errors import wrong
from pytest_studies.runtime import usercode
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.checkpoints import Shard
from pytest_studies.runtime.runner import Result
from pytest_studies.study import carry, rowset
from pytest_studies.study.fitting import Fitter
from pytest_studies.study.model import Study
from pytest_studies.study.tasks import Task

_SHOWN = (
    *("implementation", "property", "cell", "estimand", "truth", "estimate", "std_error"),
    *("ci_lower", "ci_upper", "covered", "rejected"),
)


def target(study: Study, text: str) -> tuple[Task, int]:
    task, ranges = carry.replicates_named(study, "--study-replay", text)
    ids = carry.ids_of(ranges)
    if len(ids) > 1:
        raise wrong("--study-replay", text, "one replicate, like SCENARIO:17")
    return task, int(ids[0])


def replay(study: Study, text: str, *, skip_r: bool) -> Result:
    """The replicate's rows. The user's own errors pass through."""
    task, replicate = target(study, text)
    methods = [m for m in study.implementations(task) if not (skip_r and m in study.r_references)]
    with usercode.inside(study.folder), threadpool_limits(1):
        fitter = Fitter(study, task, methods, Beacon(), recording=False, raising=True)
        fitter.fit(replicate)
    shard = Shard(replicate, replicate + 1, fitter.rows.arrays(), {"records": fitter.records})
    found = rowset.from_shards(study, task, [shard], np.array([replicate]))
    frame = (found.scenarios + found.cells).frame
    shown = frame[[name for name in _SHOWN if name in frame]].astype(object)
    rows = [["" if pd.isna(value) else str(value) for value in row] for row in shown.to_numpy()]
    invalid = [
        f"{each['implementation']} gave an invalid row: {each['message']}" for each in found.records
    ]
    return {
        "tables": [{"header": list(shown), "rows": rows}],
        "notes": [f"These are the rows of replicate {replicate} of {task.name!r}.", *invalid],
        "invalid": invalid,
    }
