"""The replay probe: do the laws and the methods in Python still give the stored answers?"""

from __future__ import annotations

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pytest_studies.engine import compare, spans
from pytest_studies.engine.design import Design
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.spans import Span
from pytest_studies.engine.store import Shard
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError, listed
from pytest_studies.runtime.process import Interrupted

#: The share of the budget after which no task gets a further replicate.
_FURTHER = 1 / 40


@dataclass(frozen=True)
class Probed:
    """The replicates that were refitted in each task, and how many the budget left out."""

    refitted: dict[str, list[int]]
    cut_short: int

    @property
    def count(self) -> int:
        return sum(map(len, self.refitted.values()))

    @property
    def note(self) -> str | None:
        if left_out := [name for name, done in self.refitted.items() if not done]:
            return (
                f"the replay probe ran out of time after {self.count} refits, and left out "
                f"{listed(left_out)}. Raise the ini option study_probe_seconds to reach them"
            )
        if self.cut_short:
            return (
                f"the replay probe made {self.count} refits, and left out {self.cut_short} to "
                "save time"
            )
        return None


@contextlib.contextmanager
def in_its_process() -> Iterator[None]:
    """Give the end of the probe's fit process as an ordinary error."""
    try:
        yield
    except Interrupted as error:
        raise StudyError(f"the replay probe's process ended: {error.cause}") from None


def _picks(design: Design, stored: Answers, *, with_r: bool) -> Iterator[list[Span]]:
    """Each task's first and last replicates, a lost one, and the extremes, where clipping shows."""
    task_of = {place: task.number for task in design.tasks for place in task.places}
    lost, slow, present = (defaultdict[int, set[Any]](set) for _ in range(3))
    for each in stored.failures:
        number = task_of[each.places[0]]
        (slow if each.error_type == "TimeoutError" else lost)[number].add(each.replicate)
        present[number].add(each.implementation)
    frame, wanted = stored.rows, defaultdict[int, list[int]](list)
    if len(frame):
        ids, names = frame["replicate"].to_numpy(), frame["implementation"].to_numpy()
        error = (frame["estimate"] - frame["truth"].fillna(0)).to_numpy()
        tasks = frame["scenario"].map(task_of).to_numpy(int)
        in_r = {each.name for task in design.tasks for each in task.methods if each.in_r}
        is_refitted = ~frame["implementation"].isin(() if with_r else in_r).to_numpy()
        for number, at in frame.groupby(tasks).indices.items():
            # The extremes of a method that is not refitted would show nothing.
            read = at[is_refitted[at]] if is_refitted[at].any() else at
            own, errors = ids[read], error[read]
            wanted[number] = [own.min(), own[errors.argmax()], own[errors.argmin()], own.max()]
            present[number].update(names[at])
    for task in design.tasks:
        picks = wanted[task.number]
        picks[1:1] = sorted(lost[task.number] - slow[task.number])[:1]
        absent = [
            each.name
            for each in task.methods
            if each.name not in present[task.number] or (each.in_r and not with_r)
        ]
        kept = dict.fromkeys(int(pick) for pick in picks if pick not in slow[task.number])
        if kept:
            yield [task.span(pick, pick + 1, absent) for pick in kept]


def probe(
    remote: Remote,
    stored: Answers,
    budget: float,
    *,
    with_r: bool = False,
    also: Callable[[Shard], str | None] = lambda _: None,
) -> Probed:
    """Refit a few stored replicates of each task, one at a time, and raise if one moved.

    After `budget` seconds of fitting, no further task gets its first. `also` names anything else
    that a shard shows to have moved.
    """
    design = remote.design
    picks = list(_picks(design, stored, with_r=with_r))
    singly = {method.name for task in design.tasks for method in task.methods}
    shards, spent = list[Shard](), 0.0
    firsts = [own[0] for own in picks]
    further = [span for turn in range(1, 5) for own in picks for span in own[turn : turn + 1]]
    with in_its_process():
        for todo, limit in ((firsts, budget), (further, budget * _FURTHER)):
            while todo and (spent <= limit or not shards):
                began, seconds = time.monotonic(), limit - spent if shards else 0
                shards.append(remote.fit(Request(todo, seconds, singly=singly)))
                todo = spans.without(todo, shards[-1].spans)
                # The first fit pays for imports, which say nothing of how slow the method is.
                if shards[1:] or time.monotonic() - began > budget / 4:
                    spent += shards[-1].seconds
    done = [span for shard in shards for span in shard.spans]
    before, after = design.split(stored, done)[0], design.answers(shards, done)
    moved = compare.difference(before, after, compare.PROBE_TOLERANCE, stored)
    if moved := moved or next(filter(None, map(also, shards)), None):
        raise StudyError(f"the code no longer gives the published rows: {moved}")
    refitted: dict[str, list[int]] = {design.tasks[span.task].name: [] for span in firsts}
    for task, replicate in design.replicates(done):
        refitted[task.name].append(replicate)
    return Probed(refitted, len(firsts) + len(further) - len(done))
