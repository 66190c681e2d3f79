"""A few refits before a run, which catch what cannot be observed."""

from __future__ import annotations

import itertools
import random
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from pytest_studies.engine import spans, telling
from pytest_studies.engine.design import Design, Method
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.engine.store import Store
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.runtime.process import Crashed

#: Together with the pairs of `require_repeatable`, no method is refitted more than 50 times.
_MOST_REFITS, _LEAST_REFITS, _REPEATED = 44, 3, 3
#: The rows of this many tasks are searched for their extremes.
_CLOSELY = 3
#: After this long, only the least are made.
_SECONDS = 5.0


def _singled(design: Design, picks: Sequence[Span]) -> list[Span]:
    """Each replicate under one of its variants, in turn, so that it is one fit of each method.

    The first method joins any that it feeds, or that takes its scale.
    """
    singled = []
    for turn, span in enumerate(picks):
        task, own = design.tasks[span.task], design.methods_in(span)
        drawn = [each for at in span.variants if task.samples_in(each := span.under([at]))]
        if drawn:
            is_led, one = any(m.follows or m.takes_scale for m in own), drawn[turn % len(drawn)]
            singled.append(one.with_first(task.methods[0].name) if is_led else one)
    return singled


def _picks(remote: Remote, held: Sequence[Span]) -> tuple[list[Span], int]:
    """Single replicates from each set of methods and each task in turn; and how many sets."""
    rng, groups = random.Random(0), defaultdict[object, list[list[Span]]](list)
    for span in held:
        labels = tuple(map(remote.design.tasks[span.task].label, remote.design.methods_in(span)))
        count = min(span.size, 1 + _MOST_REFITS // len(held) * 2)
        chosen = rng.sample(range(span.start, span.stop), count)
        groups[labels].append([span.between(at, at + 1) for at in chosen])
    for group in groups.values():
        rng.shuffle(group)
    in_turn = spans.interleaved(spans.interleaved(group) for group in groups.values())
    return in_turn[:_MOST_REFITS], len(groups)


def _refit(remote: Remote, picks: list[Span], least: int, seconds: float) -> list[Shard]:
    done = list(remote.fit_all(picks[:least]))
    rest, deadline = picks[least:], time.monotonic() + seconds
    # The first fits pay for imports. If they still took the time, the methods are slow.
    is_slow = sum(shard.seconds for shard in done[1:]) > seconds
    while rest and not is_slow and time.monotonic() < deadline:
        done.append(remote.fit(Request(rest)))
        rest = spans.after(rest, spans.units(done[-1].spans))
    return done


def _difference(design: Design, first: Answers, second: Answers, *, is_strict: bool) -> str | None:
    from pytest_studies.engine import compare

    if late := [*telling.timed_out(design, first), *telling.timed_out(design, second)]:
        first, second = design.split(first, late)[1], design.split(second, late)[1]
    tolerance = compare.RERUN_TOLERANCE if is_strict else compare.PROBE_TOLERANCE
    return compare.difference(first, second, tolerance)


def moved(remote: Remote, store: Store, held: Sequence[Span]) -> str | None:
    """How refits differ from the stored answers of these spans, if they do."""
    picks, sets = _picks(remote, held)
    some = spans.common(held, (each._replace(start=0, stop=2**62) for each in picks[:_CLOSELY]))
    more = telling.replicates(remote.design, remote.design.answers(store.read(), some), some)
    picks = list(dict.fromkeys([*picks[:sets], *more, *picks[sets:]]))[:_MOST_REFITS]
    picks = _singled(remote.design, picks)
    if not picks:
        return None
    try:
        fresh = _refit(remote, picks, max(sets, _LEAST_REFITS), _SECONDS)
    except Crashed as crash:
        return f"the fit process ended: {crash.cause.splitlines()[0]}"
    done, answers = [span for shard in fresh for span in shard.spans], remote.design.answers
    stored = answers(itertools.chain(store.read(), fresh), done)
    return _difference(remote.design, stored, answers(fresh, done), is_strict=True)


def require_repeatable(remote: Remote, unproven: Sequence[Span]) -> None:
    """Refuse a method that gives two answers to one sample and seed."""
    design, by_methods = remote.design, defaultdict[object, list[Span]](list)
    for span in unproven:
        by_methods[tuple(design.methods_in(span))].append(span)
    picks, counts = list[Span](), Counter[Method]()
    # Of each set of methods: its first task, its last, and its first again.
    for span in spans.interleaved([own[0], own[-1], own[0]] for own in by_methods.values()):
        at = span.start + sum(each.task == span.task for each in picks)
        due = [each for each in design.methods_in(span) if counts[each] < _REPEATED]
        if due and at < span.stop:
            picks.append(span.between(at, at + 1).of(each.name for each in due))
            counts.update(due)
    if not (picks := _singled(design, picks)):
        return
    try:
        first = _refit(remote, picks, len(by_methods), _SECONDS / 5)
        done = [span for shard in first for span in shard.spans]
        second = [remote.fit(Request(shard.spans, whole=True)) for shard in first]
    except Crashed:
        # The run tries it again alone, and names it.
        return
    if _contents(first) != _contents(second):
        answers = (remote.design.answers(each, done) for each in (first, second))
        if found := _difference(design, *answers, is_strict=False):
            raise StudyError(
                f"a fit gave two answers to one sample and seed: {found}. It must take all its "
                "randomness from a parameter called `rng`, as in fit(sample, rng), and keep "
                "nothing from one call to the next"
            )


def _contents(shards: Sequence[Shard]) -> list[object]:
    """Where these are equal, no table need be made."""
    return [[each.notes, *(array.tobytes() for array in each.arrays.values())] for each in shards]
