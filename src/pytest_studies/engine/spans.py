"""Stretches of replicates, in which work is asked for and accounted for.

A *unit* is one replicate of one task. The units of a list of spans are counted in its order.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

#: Every task's first replicates come first, so that a broken one stops the run early.
HEAD = 20


class Span(NamedTuple):
    """The replicates from `start` up to `stop` of a task, by its position, for some methods."""

    task: int
    start: int
    stop: int
    methods: tuple[str, ...] = ()
    #: The positions of the variants of each replicate that it covers.
    variants: tuple[int, ...] = (0,)

    def between(self, start: int, stop: int) -> Span:
        """The part of it in that range, which may be empty."""
        ends = max(self.start, start), min(self.stop, stop)
        return Span(self.task, *ends, self.methods, self.variants)

    def of(self, methods: Iterable[str]) -> Span:
        return Span(self.task, self.start, self.stop, tuple(methods), self.variants)

    def under(self, variants: Iterable[int]) -> Span:
        return Span(self.task, self.start, self.stop, self.methods, tuple(variants))

    def with_first(self, method: str) -> Span:
        return self if method in self.methods else self.of([method, *self.methods])

    @property
    def size(self) -> int:
        return max(0, self.stop - self.start)


def units(spans: Iterable[Span]) -> int:
    return sum(span.size for span in spans)


def clipped(spans: Iterable[Span], start: int, stop: int) -> list[Span]:
    """What each span has of the replicates in that range."""
    return [part for span in spans if (part := span.between(start, stop)).size]


def by_task(spans: Iterable[Span]) -> dict[int, list[Span]]:
    found = defaultdict(list)
    for span in spans:
        found[span.task].append(span)
    return found


def lacking(spans: Sequence[Span], done: Iterable[Span]) -> list[Span]:
    """The parts of the spans that `done` does not cover, each for the methods that lack it.

    A replicate is in several parts if its variants lack different methods.
    """
    done = list(done)
    if len({each.variants for each in (*spans, *done)}) < 2:
        return _lacking(spans, done)
    parts = defaultdict(list)
    for variant in sorted({each for span in spans for each in span.variants}):
        own, others = ([s for s in some if variant in s.variants] for some in (spans, done))
        for part in _lacking(own, others):
            parts[part.under(())].append(variant)
    return [part.under(variants) for part, variants in parts.items()]


def _lacking(spans: Sequence[Span], done: Iterable[Span]) -> list[Span]:
    others, left = by_task(done), list[Span]()
    for span in spans:
        # At each edge, how many of `done` begin to cover a method, less those that end.
        edges: dict[int, Counter[str]] = defaultdict(Counter, {span.start: Counter()})
        for other in others[span.task]:
            if (part := other.between(span.start, span.stop)).size:
                edges[part.start].update(part.methods)
                edges[part.stop].subtract(part.methods)
        covered, first = Counter[str](), len(left)
        for start, stop in itertools.pairwise(sorted({*edges, span.stop})):
            covered.update(edges[start])
            if methods := tuple(name for name in span.methods if not covered[name]):
                if len(left) > first and (left[-1].stop, left[-1].methods) == (start, methods):
                    start = left.pop().start
                left.append(span.between(start, stop).of(methods))
    return left


def common(spans: Sequence[Span], others: Iterable[Span]) -> list[Span]:
    """The parts of the spans that the others cover."""
    return lacking(spans, lacking(spans, others))


def interleaved(lists: Iterable[Sequence[Span]]) -> list[Span]:
    """The first of each list, then the second of each, and so on."""
    return [span for turn in itertools.zip_longest(*lists) for span in turn if span]


def in_rounds(spans: Sequence[Span]) -> list[Span]:
    """The spans in rounds of growing size, so that the work done is typical of what is left."""
    edges = [0, HEAD]
    while edges[-1] < max((span.stop for span in spans), default=0):
        edges.append(4 * edges[-1])
    return [part for ends in itertools.pairwise(edges) for part in clipped(spans, *ends)]


def after(spans: Sequence[Span], count: int) -> list[Span]:
    """What follows their first units."""
    return sliced(spans, count, units(spans))


def sliced(spans: Iterable[Span], start: int, stop: int) -> list[Span]:
    """The units from `start` up to `stop`."""
    parts, passed = [], 0
    for span in spans:
        if passed >= stop:
            break
        if passed + span.size > start:
            parts.append(span.between(span.start + start - passed, span.start + stop - passed))
        passed += span.size
    return parts
