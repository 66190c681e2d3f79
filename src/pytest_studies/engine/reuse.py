"""Deciding which stored answers a run takes over, and saying why it fits the rest."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_studies.engine import shards, spans, spot_checks
from pytest_studies.engine.design import Design
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.spans import Span
from pytest_studies.engine.store import AnswerStore, Holdings
from pytest_studies.engine.today import NEW, Today
from pytest_studies.errors import listed

_MOST_REASONS = 5


@dataclass(frozen=True)
class Reuse:
    """What is taken over. How much is wanted in the end may not be known yet."""

    holdings: Holdings = field(default_factory=Holdings)
    #: By task and method, why the latest answers that were stored do not serve; and why others
    #: do not. A first run has nothing to explain.
    reasons: tuple[Mapping[tuple[int, str], str], str] | None = None
    refusal: str | None = None

    def todo(self, design: Design, wanted: Sequence[Span]) -> list[Span]:
        return list(map(design.fed, spans.lacking(wanted, self.holdings.spans)))

    def unproven(self, design: Design, wanted: Sequence[Span]) -> list[Span]:
        """What is to be fitted of the methods that have not just repeated a stored answer."""
        proven = {each for span in self.holdings.spans for each in design.methods_in(span)}
        todo = self.todo(design, wanted)
        left = (s.of(m.name for m in design.methods_in(s) if m not in proven) for s in todo)
        return [span for span in left if span.methods]

    def notes(self, design: Design, wanted: Sequence[Span]) -> list[str]:
        if not self.reasons:
            return [f"Nothing was reused, because {self.refusal}."] * bool(self.refusal)
        held, by_reason = self.holdings.spans, defaultdict[str, Counter[str]](Counter)
        for span in spans.lacking(wanted, held):
            for name in span.methods:
                reason = self.reasons[0].get((span.task, name), self.reasons[1])
                by_reason[reason][name] += design.tasks[span.task].samples_in(span)
        ranked = sorted(by_reason.items(), key=lambda each: -each[1].total())
        inherited = spans.common(wanted, self.holdings.inherited)
        return _reused(design, spans.common(wanted, held), inherited) + [
            f"Fitted {_answers(counts.total())} of {listed(counts)}, because {reason}."
            for reason, counts in ranked[:_MOST_REASONS]
            if counts.total()
        ]


def plan(today: Today, store: AnswerStore, wanted: list[Span], refusal: str | None) -> Reuse:
    """With a `refusal`, which is the reason, nothing is reused."""
    cache, evidence = store.cache, store.evidence
    if evidence and evidence.is_vouched_for:
        cache.discard()
        return Reuse(Holdings((), evidence.spans))
    search = _Search(today, wanted)
    holdings = Holdings() if refusal else search.holdings(store)
    if held := spans.common(wanted, holdings.spans):
        trial = dataclasses.replace(store, holdings=holdings)
        if moved := spot_checks.moved(today.remote, trial, held):
            refusal = f"a refit differs from the stored answer, though no change was seen: {moved}"
    if refusal:
        refused = Reuse(refusal=refusal if evidence or cache.logs() else None)
        cache.discard()
        if evidence and not evidence.flaw:
            cache.doubt(evidence)
        return refused
    cache.prune(entry.log for entry, _ in holdings.cached)
    return Reuse(
        holdings, (search.reasons, search.otherwise) if evidence or search.reasons else None
    )


class _Search:
    def __init__(self, today: Today, wanted: list[Span]) -> None:
        self._today, self._wanted, self._tasks = today, wanted, today.design.tasks
        #: By task and method: why the latest answers that were stored do not serve.
        self.reasons: dict[tuple[int, str], str] = {}
        self.otherwise = NEW.reason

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
            self.otherwise = evidence.flaw or self.otherwise
            published = self._valid(evidence.recipe, evidence.spans)
            if store.cache.doubts(evidence):
                self.reasons = dict.fromkeys(self.reasons, "the last run began afresh")
                published = []
        for entry in (each for log in store.cache.logs() for each in shards.entries(log)):
            if (valid := self._valid(entry.recipe, store.spans_of(entry))) and entry.shard([]):
                cached.append((entry, valid))
        left = spans.lacking(self._wanted, Holdings(cached).spans)
        return Holdings(cached, spans.common(left, published))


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
