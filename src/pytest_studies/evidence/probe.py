"""The replay probe: do the laws and the methods in Python still give the stored answers?

How many replicates it refits depends on what has changed since they were made.
"""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
import itertools
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_studies.engine import compare, spans, telling
from pytest_studies.engine.design import Design, Method, Task
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.engine.table import Answers
from pytest_studies.engine.today import Change, Today
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import made_by, stops
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.evidence.revisions import Revisions
from pytest_studies.evidence.stops import RedRun
from pytest_studies.judging.statistic import PROOF
from pytest_studies.runtime.process import Interrupted

#: The share of the budget for a second look at what has not changed.
_FURTHER = 1 / 40
#: For a task's position and a method's name.
Changes = Mapping[tuple[int, str], Change]


class Moved(StudyError):
    """A refit differs from its stored answer."""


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
        self._open = spans.lacking(self.tried, telling.timed_out(design, self.stored))
        self._singly = {each.name for task in design.tasks for each in task.methods}

    def drawn(self, suspects: Collection[tuple[int, str]], seed: str) -> list[Span]:
        """For each method, a random replicate from each of `PROOF` equal parts of its suspects."""
        names = defaultdict[tuple[int, int], list[str]](list)
        for name in sorted({name for _, name in suspects}):
            own = [s for s in self._open if name in s.methods and (s.task, name) in suspects]
            # Methods with the same suspects get the same replicates, and so share their draws.
            rng, ends = random.Random(seed), [0, *itertools.accumulate(each.size for each in own)]
            parts = min(PROOF, ends[-1])
            for part in range(parts):
                unit = rng.randrange(ends[-1] * part // parts, ends[-1] * (part + 1) // parts)
                at = bisect.bisect(ends, unit) - 1
                names[own[at].task, own[at].start + unit - ends[at]].append(name)
        tasks = self.remote.design.tasks
        picks = [tasks[task].span(at, at + 1).of(own) for (task, at), own in names.items()]
        return random.Random(seed).sample(picks, len(picks))

    def refit(self, picks: Sequence[Span], until: float = math.inf) -> list[Span]:
        """Go on until so many `seconds` have been spent in all, and give what is left."""
        design, shards = self.remote.design, list[Shard]()
        todo = [design.fed(each) for each in spans.lacking(picks, self.done)]
        with in_its_process():
            while todo and self.seconds < until:
                began, is_first = time.monotonic(), not (self.done or shards)
                limit = 0 if is_first else min(until - self.seconds, 2)
                shards.append(self.remote.fit(Request(todo, limit, singly=self._singly)))
                todo = spans.after(todo, spans.units(shards[-1].spans))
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
            raise Moved(f"the code no longer gives the published rows: {moved}")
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
        self.refit(
            [own[0].between(0, own[0].start + 1) for own in spans.by_task(self._open).values()]
        )
        further = telling.replicates(self.remote.design, self.stored, self._open)
        # A draw that depends on the change can be neither lucky every time nor chosen.
        seed = str(sorted({(each.reason, *sorted(each.sources)) for each in changes.values()}))
        seed += str((scope := self.remote.design.scope) and scope.modules)
        own = {pair for pair, change in changes.items() if change.sources}
        whole = [task.span(0, task.replicates) for task in self.remote.design.tasks]
        suspects = spans.common(further, (whole[task].of([name]) for task, name in changes))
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
                if left := own.sources - is_excused[own.sources]:
                    found[task.number, method.name] = dataclasses.replace(own, sources=left)
                elif own.outside:
                    found[task.number, method.name] = Change(own.outside)
    return found


def require_not_red(runs: Iterable[RedRun], recorded: Manifest, today: Today) -> None:
    if red := stops.of_this_code(runs, recorded, today):
        raise StudyError(f"a later run of this code {red.cause}")


def check(probe: Probe, recorded: Manifest, today: Today, budget: float) -> str | None:
    """Raise unless the results are shown to stand. Gives a note on how far it got."""
    revisions = Revisions(today.design.folder, recorded["slug"])
    changes = unexcused(today.design, made_by.changes(recorded, today), revisions)
    return _check(probe, changes, budget, revisions, recorded["reference_sha256"])


def _check(
    probe: Probe, changes: Changes, budget: float, revisions: Revisions, hashed: Collection[str]
) -> str | None:
    """A change to a file that is `hashed` fails another item."""
    try:
        left = probe.as_time_allows(changes, budget)
    except Moved as error:
        unseen = (
            "\nNo change to its code, files or packages was seen, so run it with --study-fresh."
        )
        raise StudyError(f"{error}{unseen * (not changes)}") from None
    tried = {(span.task, name) for span in probe.tried for name in span.methods}
    unproven = {(span.task, name) for span in left for name in span.methods}
    own = {pair: change for pair, change in changes.items() if change.sources}
    count = spans.units(probe.done)
    # A method in R has only its samples from Python, and the other methods' refits vouch for those.
    tasks = (probe.remote.design.tasks[number] for number in {task for task, _ in tried})
    shown = tried | {
        (t.number, m.name) for t in tasks for m in t.methods if m.in_r and not m.follows
    }
    if beyond := {pair for pair in own.keys() - shown if own[pair].sources - {*hashed}}:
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
    if not (changed := {pair: change for pair, change in changes.items() if pair in tried}):
        return None
    names = listed(sorted({name for _, name in changed}))
    how_far = f"{count:,} replicate{'s were' if count > 1 else ' was'} refitted, and none moved"
    if left:
        how_far += f"; time ran out before {spans.units(left):,} more"
    return f"for {names}, {_what(changed.values())}. {how_far}. Run it to record the change"


def _what(changes: Iterable[Change]) -> str:
    found = set(changes)
    if sources := sorted({name for each in found for name in each.sources}):
        return f"{listed(sources)} changed after the run"
    return min(each.reason for each in found)


def _unshown(changes: Iterable[Change], cause: str, more: str, revisions: Revisions) -> StudyError:
    found = set(changes)
    sources = sorted({name for each in found for name in each.sources})
    return StudyError(f"{_what(found)}, and {cause}.\n{more}{revisions.advice(sources)}")
