"""The replay probe: do the estimator and the laws still give the published rows?"""

from __future__ import annotations

import itertools
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pytest_studies.errors import StudyError, listed
from pytest_studies.runtime.process import Executor, Interrupted
from pytest_studies.study import compare, laws, rowset
from pytest_studies.study.model import Study
from pytest_studies.study.remote import Remote
from pytest_studies.study.rowset import RowSet
from pytest_studies.study.tasks import Task

#: Seconds of fitting after which no further scenario or cell gets its first replicate.
BUDGET = 20.0
#: The share of the budget after which none gets a further replicate.
_FURTHER = 1 / 40


@dataclass(frozen=True)
class Probed:
    """The replicates that were refitted in each task, and the tasks that the budget left out."""

    refitted: dict[str, list[int]]
    left_out: list[str]
    cut_short: int

    @property
    def note(self) -> str | None:
        count = sum(map(len, self.refitted.values()))
        if self.left_out:
            return (
                f"the replay probe ran out of time after {count} refits, and left out "
                f"{listed(self.left_out)}. Raise the ini option study_probe_seconds to reach them"
            )
        if self.cut_short:
            return (
                f"the replay probe made {count} refits, and left out {self.cut_short} to save time"
            )
        return None


def _picks(study: Study, task: Task, own: RowSet) -> list[int]:
    """The first and last replicates, a lost one, and the extremes, where clipping would show."""
    frame = own.cells.frame if task.cells else own.scenarios.frame
    picks = []
    if len(frame):
        ids, error = frame["replicate"].to_numpy(), (frame["estimate"] - frame["truth"]).to_numpy()
        picks = [ids.min(), ids[error.argmax()], ids[error.argmin()], ids.max()]
    slow = {each["replicate"] for each in own.records if each["error_type"] == "TimeoutError"}
    picks[1:1] = sorted({each["replicate"] for each in own.records} - slow)[:1]  # type: ignore[type-var]
    return list(dict.fromkeys(int(pick) for pick in picks if pick not in slow))


def probe(
    study: Study,
    stored: RowSet,
    recorded_laws: Mapping[str, list],
    executor: Executor,
    budget: float = BUDGET,
) -> Probed:
    """Refit a few stored replicates of each scenario and cell in Python, and raise if one moved."""
    remote, subject = Remote(study), study.record.subject
    try:
        remote.survey(executor)
        for name in recorded_laws.keys() & remote.laws.keys():
            if not laws.same(recorded_laws[name], remote.laws[name]):
                raise StudyError(f"the law of {name!r} no longer draws the published samples")
        owns, plans = {}, {}
        for task in study.tasks.values():
            places = rowset.places_of(task)
            owns[task.name] = stored.where(
                lambda method, place, _: place.isin(places) & ~method.isin(study.r_references),  # noqa: B023
                subject,
            )
            plans[task.name] = [(task, pick) for pick in _picks(study, task, owns[task.name])]
        refitted: dict[str, list[int]] = {name: [] for name, plan in plans.items() if plan}
        spent, cut_short = 0.0, 0
        for task, replicate in filter(
            None, itertools.chain(*itertools.zip_longest(*plans.values()))
        ):
            if spent > budget * (_FURTHER if refitted[task.name] else 1):
                cut_short += 1
                continue
            began = time.monotonic()
            seconds = _refit(remote, executor, task, replicate, owns[task.name])
            # The first fit pays for imports, which say nothing of how slow the estimator is.
            spent += seconds if spent or time.monotonic() - began > budget / 4 else 1e-9
            refitted[task.name].append(replicate)
    except Interrupted as error:
        raise StudyError(f"the replay probe's process ended: {error.cause}") from None
    return Probed(refitted, [name for name, done in refitted.items() if not done], cut_short)


def _refit(remote: Remote, executor: Executor, task: Task, replicate: int, own: RowSet) -> float:
    study, subject = remote.study, remote.study.record.subject
    before = own.where(lambda _, __, number: number == replicate, subject)
    frame = before.scenarios.frame
    present = {each["implementation"] for each in before.records}
    present |= set(frame["implementation"]) if len(frame) else {subject}
    methods = [name for name in study.implementations(task) if name in present]
    shard = remote.shard(executor, task.name, methods, replicate, replicate + 1)
    after = rowset.from_shards(study, task, [shard], np.array([replicate]))
    if moved := compare.difference(before, after, compare.PROBE_TOLERANCE, own):
        raise StudyError(f"the code no longer gives the published rows: {moved}")
    return shard.seconds
