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
from pytest_studies.engine.store import AnswerStore, Holdings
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
        proven = {each for span in self.holdings.spans for each in design.methods_in(span)}
        left = (s.of(m.name for m in design.methods_in(s) if m not in proven) for s in self.todo)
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
        if evidence and not evidence.flaw:
            cache.doubt(evidence)
        return Plan(Holdings(), wanted, notes)
    cache.prune(entry.log for entry, _ in holdings.cached)
    todo = spans.lacking(wanted, held)
    notes = [*_reused(today.design, held, holdings.inherited), *search.explained(todo)]
    # A first run has nothing to explain.
    notes *= bool(evidence or search.reasons)
    return Plan(holdings, list(map(today.design.fed, todo)), notes)


class _Search:
    def __init__(self, today: Today, wanted: list[Span]) -> None:
        self._today, self._wanted, self._tasks = today, wanted, today.design.tasks
        #: By task and method: why the latest answers that were stored do not serve.
        self.reasons: dict[tuple[int, str], str] = {}
        self._otherwise = NEW.reason

    def _valid(self, recipe: Recipe, held: Iterable[Span]) -> list[Span]:
        change, valid = self._today.against(recipe, in_any_variant=False), []
        moved = self._today.moved_variants(recipe)
        for span in held:
            task, names = self._tasks[span.task], []
            for method in self._today.design.methods_in(span):
                found = change(task, method)
                self.reasons[span.task, method.name] = (
                    found or next(iter(moved.values()), NEW)
                ).reason
                names += [method.name] * (not found)
            own = span.of(names).under(each for each in span.variants if each not in moved)
            valid += spans.clipped(
                [own] if own.methods and own.variants else [], 0, task.replicates
            )
        return valid

    def holdings(self, store: AnswerStore) -> Holdings:
        """The cache comes first, since it may know better: its run may not have been published."""
        evidence, published, cached = store.evidence, [], []
        if evidence:
            self._otherwise = evidence.flaw or self._otherwise
            published = self._valid(evidence.recipe, evidence.spans)
            if store.cache.doubts(evidence):
                self.reasons = dict.fromkeys(self.reasons, "the last run began afresh")
                published = []
        for entry in (each for log in store.cache.logs() for each in shards.entries(log)):
            if (valid := self._valid(entry.recipe, store.spans_of(entry))) and entry.shard([]):
                cached.append((entry, valid))
        left = spans.lacking(self._wanted, Holdings(cached).spans)
        return Holdings(cached, spans.common(left, published))

    def explained(self, todo: Sequence[Span]) -> list[str]:
        by_reason = defaultdict[str, Counter[str]](Counter)
        for span in todo:
            for name in span.methods:
                by_reason[self.reasons.get((span.task, name), self._otherwise)][name] += (
                    self._tasks[span.task].samples_in(span)
                )
        ranked = sorted(by_reason.items(), key=lambda each: -each[1].total())
        return [
            f"Fitted {_answers(counts.total())} of {listed(counts)}, because {reason}."
            for reason, counts in ranked[:_MOST_REASONS]
            if counts.total()
        ]


def _answers(count: int) -> str:
    return f"{count:,} answer{'s' * (count != 1)}"


def _reused(design: Design, held: Sequence[Span], inherited: Sequence[Span]) -> list[str]:
    total, published = (
        sum(design.tasks[span.task].samples_in(span) * len(span.methods) for span in each)
        for each in (held, inherited)
    )
    names = dict.fromkeys(name for span in held for name in span.methods)
    parts = {"the cache": total - published, "the published evidence": published}
    used = {place: count for place, count in parts.items() if count}
    where = " and ".join(f"{n:,} " * (len(used) > 1) + f"from {at}" for at, n in used.items())
    return [f"Reused {_answers(total)} of {listed(names)}, {where}."] * bool(total)
