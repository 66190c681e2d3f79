"""Deciding which stored answers a run takes over, and saying why it fits the rest."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_studies.engine import shards, spans, spot_checks
from pytest_studies.engine.design import Design
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.spans import Span
from pytest_studies.engine.store import AnswerStore, Holdings, spans_of
from pytest_studies.engine.today import NEW, Today
from pytest_studies.errors import listed

_MOST_REASONS = 5


@dataclass(frozen=True)
class Plan:
    holdings: Holdings
    todo: list[Span]
    notes: list[str]

    def unproven(self, design: Design) -> list[Span]:
        """What is to be fitted of the methods that have not just repeated a stored answer."""
        held = {(span.task, span.methods) for span in self.holdings.spans}
        proven = {m for task, names in held for m in design.tasks[task].methods if m.name in names}
        left = (
            span._replace(
                methods=tuple(m.name for m in own if m.name in span.methods and m not in proven)
            )
            for span in self.todo
            for own in [design.tasks[span.task].methods]
        )
        return [span for span in left if span.methods]


def plan(today: Today, store: AnswerStore, wanted: list[Span], refusal: str | None) -> Plan:
    """With a `refusal`, which is the reason, nothing is reused."""
    cache, evidence = store.cache, store.evidence
    if evidence and evidence.is_vouched_for:
        cache.discard()
        return Plan(Holdings((), evidence.spans), spans.lacking(wanted, evidence.spans), [])
    search = _Search(today, wanted)
    holdings = Holdings() if refusal else search.holdings(store)
    if held := spans.common(wanted, holdings.spans):
        trial = dataclasses.replace(store, holdings=holdings)
        if moved := spot_checks.moved(today.remote, trial, held):
            refusal = f"a refit differs from the stored answer, though no change was seen: {moved}"
    if refusal:
        notes = [f"Nothing was reused, because {refusal}."] * bool(evidence or cache.logs())
        cache.discard()
        if evidence:
            cache.doubt(evidence)
        return Plan(Holdings(), wanted, notes)
    cache.prune(entry.log for entry, _ in holdings.cached)
    todo = spans.lacking(wanted, held)
    notes = [*_reused(held, holdings.inherited), *search.explained(todo)] if search.reasons else []
    return Plan(holdings, list(map(today.design.fed, todo)), notes)


class _Search:
    def __init__(self, today: Today, wanted: list[Span]) -> None:
        self._today, self._wanted, self._tasks = today, wanted, today.design.tasks
        #: By task and method: why the latest answers that were stored do not serve.
        self.reasons: dict[tuple[int, str], str] = {}

    def _valid(self, recipe: Recipe, held: Iterable[Span]) -> list[Span]:
        change, valid = self._today.against(recipe), []
        for span in held:
            task, names = self._tasks[span.task], []
            for method in (each for each in task.methods if each.name in span.methods):
                found = change(task, method)
                self.reasons[span.task, method.name] = (found or NEW).reason
                names += [method.name] * (not found)
            if names and span.start < task.replicates:
                valid.append(
                    Span(span.task, span.start, min(span.stop, task.replicates), (*names,))
                )
        return valid

    def holdings(self, store: AnswerStore) -> Holdings:
        """The cache comes first, since it may know better: its run may not have been published."""
        evidence, published, cached = store.evidence, [], []
        if evidence:
            published = self._valid(evidence.recipe, evidence.spans)
            if store.cache.doubts(evidence):
                self.reasons = dict.fromkeys(self.reasons, "the last run began afresh")
                published = []
        numbers = {task.key: task.number for task in self._tasks}
        for entry in (each for log in store.cache.logs() for each in shards.entries(log)):
            if (valid := self._valid(entry.recipe, spans_of(entry, numbers))) and entry.shard([]):
                cached.append((entry, valid))
        left = spans.lacking(self._wanted, Holdings(cached).spans)
        return Holdings(cached, spans.common(left, published))

    def explained(self, todo: Sequence[Span]) -> list[str]:
        by_reason = defaultdict[str, Counter[str]](Counter)
        for span in todo:
            for name in span.methods:
                by_reason[self.reasons.get((span.task, name), NEW.reason)][name] += span.size
        ranked = sorted(by_reason.items(), key=lambda each: -each[1].total())
        return [
            f"Fitted {counts.total():,} answers of {listed(counts)}, because {reason}."
            for reason, counts in ranked[:_MOST_REASONS]
        ]


def _reused(held: Sequence[Span], inherited: Sequence[Span]) -> list[str]:
    total, published = (sum(s.size * len(s.methods) for s in each) for each in (held, inherited))
    names = dict.fromkeys(name for span in held for name in span.methods)
    parts = {"the cache": total - published, "the published evidence": published}
    used = {place: count for place, count in parts.items() if count}
    where = " and ".join(f"{n:,} " * (len(used) > 1) + f"from {at}" for at, n in used.items())
    return [f"Reused {total:,} answers of {listed(names)}, {where}."] * bool(total)
