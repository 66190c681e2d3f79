"""The replay probe: do the laws and the methods in Python still give the stored answers?

How many replicates it refits depends on what has changed since they were made.
"""

from __future__ import annotations

import contextlib
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_studies.engine import compare, spans
from pytest_studies.engine.design import Design, Method, Task
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.engine.table import Answers
from pytest_studies.engine.today import Change
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence.revisions import Revisions
from pytest_studies.runtime.process import Interrupted

#: If 1% of the replicates had moved, this many would all miss them with a chance under 1%.
PROOF = 459
#: The share of the budget for a second look at what has not changed.
_FURTHER = 1 / 40
#: For a task's position and a method's name.
Changes = Mapping[tuple[int, str], Change]


@contextlib.contextmanager
def in_its_process() -> Iterator[None]:
    """Give the end of the probe's fit process as an ordinary error."""
    try:
        yield
    except Interrupted as error:
        raise StudyError(f"the replay probe's process ended: {error.cause}") from None


@dataclass
class Probe:
    """Refits of the `stored` answers in `tried`, one at a time. It raises as soon as one moved.

    `also` names anything else that a shard shows to have moved.
    """

    remote: Remote
    stored: Answers
    tried: Sequence[Span]
    also: Callable[[Shard], str | None] = lambda _: None
    done: list[Span] = field(default_factory=list)
    seconds: float = 0.0

    def __post_init__(self) -> None:
        design = self.remote.design
        self._task_of = {place: task.number for task in design.tasks for place in task.places}
        late = (each for each in self.stored.failures if each.timed_out)
        names = tuple({each.name: 0 for task in design.tasks for each in task.methods})
        # A fit that ran out of time would only do so again, or not, by chance.
        self._late = [
            Span(self._task_of[f.places[0]], f.replicate, f.replicate + 1, names) for f in late
        ]
        self._open = spans.lacking(self.tried, self._late)
        self._singly = set(names)

    def telling(self) -> tuple[list[Span], list[Span]]:
        """Each task's first replicate; then a lost one, the extremes and the last.

        Clipping shows at the extremes.
        """
        wanted = defaultdict[int, list[int]](list)
        stored = self.remote.design.split(self.stored, self._open)[0]
        for each in sorted(stored.failures, key=lambda each: each.replicate):
            own = wanted[self._task_of[each.places[0]]]
            own += [each.replicate] * (not own)
        if len(frame := stored.rows):
            ids = frame["replicate"].to_numpy()
            error = (frame["estimate"] - frame["truth"].fillna(0)).to_numpy()
            tasks = frame["scenario"].astype(object).map(self._task_of).to_numpy(int)
            for number, at in frame.groupby(tasks).indices.items():
                ends = ids[at][error[at].argmax()], ids[at][error[at].argmin()], ids[at].max()
                wanted[number] += map(int, ends)
        by_task = defaultdict(list)
        for span in self._open:
            by_task[span.task].append(span)
        firsts = [own[0].between(0, own[0].start + 1) for own in by_task.values()]
        further = spans.interleaved(
            [
                part
                for at in dict.fromkeys(wanted[number])
                for part in spans.clipped(own, at, at + 1)
            ]
            for number, own in by_task.items()
        )
        return firsts, further

    def drawn(self, suspects: Collection[tuple[int, str]], seed: str) -> list[Span]:
        """For each method, `PROOF` suspect replicates at random. Each task has its share."""
        by_name, totals = (
            defaultdict[tuple[int, int, int], list[str]](list),
            defaultdict[str, int](int),
        )
        own = [(s, name) for s in self._open for name in s.methods if (s.task, name) in suspects]
        for span, name in own:
            by_name[span[:3]].append(name)
            totals[name] += span.size
        rng, picks = random.Random(seed), []
        for (task, start, stop), names in by_name.items():
            counts = {
                n: min(stop - start, math.ceil(PROOF * (stop - start) / totals[n])) for n in names
            }
            picks.append(
                [
                    Span(task, at, at + 1, (*(n for n in names if turn < counts[n]),))
                    for turn, at in enumerate(rng.sample(range(start, stop), max(counts.values())))
                ]
            )
        return spans.interleaved(picks)

    def refit(self, picks: Sequence[Span], until: float = math.inf) -> list[Span]:
        """Go on until so many `seconds` have been spent in all, and give what is left."""
        design, shards = self.remote.design, list[Shard]()
        todo = [design.fed(each) for each in spans.lacking(picks, self.done)]
        with in_its_process():
            while todo and self.seconds < until:
                began, is_first = time.monotonic(), not (self.done or shards)
                limit = 0 if is_first else min(until - self.seconds, 2)
                shards.append(self.remote.fit(Request(todo, limit, singly=self._singly)))
                todo = spans.sliced(todo, spans.units(shards[-1].spans), spans.units(todo))
                # The first fit pays for imports, which say nothing of how slow the method is.
                self.seconds += 0 if is_first else shards[-1].seconds
                if time.monotonic() - began > 1 or not todo:
                    self._compare(shards)
        self._compare(shards)
        return todo

    def _compare(self, shards: list[Shard]) -> None:
        if not shards:
            return
        design, done = self.remote.design, [span for shard in shards for span in shard.spans]
        before, after = design.split(self.stored, done)[0], design.answers(shards, done)
        moved = compare.difference(before, after, compare.PROBE_TOLERANCE, self.stored)
        if moved := moved or next(filter(None, map(self.also, shards)), None):
            raise StudyError(f"the code no longer gives the published rows: {moved}")
        self.done += done
        shards.clear()

    @property
    def refitted(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for task, replicate in self.remote.design.replicates(self.done):
            found[task.name].append(replicate)
        return dict(found)

    def as_time_allows(self, changes: Changes, budget: float) -> list[Span]:
        """Every task once, whatever the budget; then what the changes call for. Gives the rest."""
        firsts, further = self.telling()
        self.refit(firsts)
        # A draw that depends on the change can be neither lucky every time nor chosen.
        seed = str(sorted({(each.reason, *sorted(each.sources)) for each in changes.values()}))
        seed += str(self.remote.design.scope)
        own = {pair for pair, change in changes.items() if change.sources}
        suspects = spans.common(further, (Span(t, 0, 2**62, (name,)) for t, name in changes))
        self.refit(suspects, budget / 4)
        left = self.refit(self.drawn(own, seed), budget)
        left += self.refit(self.drawn(changes.keys() - own, seed), budget)
        self.refit(further, budget * _FURTHER)
        return left


def unexcused(
    design: Design, change: Callable[[Task, Method], Change | None], revisions: Revisions
) -> dict[tuple[int, str], Change]:
    """The changes, less those whose every source has a row in the ledger."""
    found, is_excused = {}, dict[frozenset[str], frozenset[str]]()
    for task in design.tasks:
        for method in task.methods:
            if own := change(task, method):
                if own.sources not in is_excused:
                    is_excused[own.sources] = frozenset(filter(revisions.vouch_for, own.sources))
                if (left := own.sources - is_excused[own.sources]) or not own.sources:
                    found[task.number, method.name] = Change(own.reason, left)
    return found


def check(
    probe: Probe, changes: Changes, budget: float, revisions: Revisions, hashed: Collection[str]
) -> str | None:
    """Raise unless the results are shown to stand. Gives a note on how far it got.

    A change to a file that is `hashed` fails another item.
    """
    left = probe.as_time_allows(changes, budget)
    tried = {(span.task, name) for span in probe.tried for name in span.methods}
    unproven = {(span.task, name) for span in left for name in span.methods}
    own = {pair: change for pair, change in changes.items() if change.sources}
    count = spans.units(probe.done)
    if beyond := {pair for pair in own.keys() - tried if own[pair].sources - {*hashed}}:
        names = listed(sorted({name for _, name in beyond}))
        cause = f"the probe cannot refit {names} here, to show that the results did not move"
        raise _unshown((own[each] for each in beyond), cause, "", revisions)
    if short := own.keys() & unproven:
        needed = count + spans.units(left)
        seconds = math.ceil(1.25 * probe.seconds * needed / max(count - 1, 1))
        cause = (
            f"the probe ran out of time after {count:,} of the {needed:,} refits that would show "
            "that the results did not move"
        )
        more = f"Give it more time: -o study_probe_seconds={seconds}\n"
        raise _unshown((own[each] for each in short), cause, more, revisions)
    if not (changed := [change for pair, change in changes.items() if pair in tried]):
        return None
    how_far = f"{count:,} replicates were refitted, and none moved"
    if left:
        how_far += f"; time ran out before {spans.units(left):,} more"
    return f"{_what(changed)}. {how_far}. A run records this"


def _what(changes: Iterable[Change]) -> str:
    found = set(changes)
    if sources := sorted({name for each in found for name in each.sources}):
        return f"{listed(sources)} changed after the run"
    return min(each.reason for each in found)


def _unshown(changes: Iterable[Change], cause: str, more: str, revisions: Revisions) -> StudyError:
    found = set(changes)
    sources = sorted({name for each in found for name in each.sources})
    return StudyError(f"{_what(found)}, and {cause}.\n{more}{revisions.advice(sources)}")
