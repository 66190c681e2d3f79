"""The one store of answers, by law, method and replicate.

It holds what this run has fitted, what earlier runs left in the cache, and the published evidence.
"""

from __future__ import annotations

import dataclasses
import functools
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from pytest_studies.engine import shards
from pytest_studies.engine.design import Design
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.shards import Entry, Shard
from pytest_studies.engine.spans import Span, by_task
from pytest_studies.errors import StudyError
from pytest_studies.runtime.messages import Said

CACHE = ".studies-cache"
_KEPT_SECONDS = 30 * 24 * 3600


class Store(Protocol):
    def append(self, shard: Shard) -> None: ...

    def read(self) -> Iterator[Shard]:
        """Every shard, the evidence's first. Others can overlap, as where a worker died."""

    def recipes(self) -> Iterable[Recipe]:
        """What made them."""


@dataclass(frozen=True)
class Inheritance:
    """Published evidence, as a source of answers."""

    recipe: Recipe
    seal: str
    #: What it holds of today's design.
    spans: list[Span]
    shards: Callable[[list[Span]], Iterable[Shard]]
    #: Why it cannot be used at all, if it cannot.
    flaw: str | None = None
    #: Whether the user has taken it upon themselves that all those spans still hold.
    is_vouched_for: bool = False

    @classmethod
    def unusable(cls, flaw: str) -> Inheritance:
        return cls(Recipe(), "", [], lambda _: [], flaw)


@dataclass(frozen=True)
class Holdings:
    """What a run takes over from earlier ones."""

    cached: Sequence[tuple[Entry, list[Span]]] = ()
    inherited: list[Span] = field(default_factory=list)

    @property
    def spans(self) -> list[Span]:
        return [*self.inherited, *(span for _, own in self.cached for span in own)]

    def within(self, wanted: Iterable[Span]) -> Holdings:
        """Less the tasks that these spans lack, and the replicates past their end."""
        ends = {task: max(each.stop for each in own) for task, own in by_task(wanted).items()}

        def cut(held: Iterable[Span]) -> list[Span]:
            return [part for each in held if (part := each.between(0, ends.get(each.task, 0))).size]

        cached = [(entry, own) for entry, held in self.cached if (own := cut(held))]
        return Holdings(cached, cut(self.inherited))


class Cache:
    """The logs of one declaration."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "answers"
        self._doubted = self.folder / "doubted"

    def logs(self, run_id: str = "*") -> list[Path]:
        """The oldest first."""
        found = self.folder.glob(f"{run_id}.*.shards")
        return sorted(found, key=lambda log: (log.stat().st_mtime_ns, log))

    def discard(self, logs: Iterable[Path] | None = None) -> None:
        for log in self.logs() if logs is None else logs:
            log.unlink()

    def prune(self, used: Iterable[Path]) -> None:
        """Discard the other logs, once nothing has been added to them for a month."""
        others, oldest = set(self.logs()) - set(used), time.time() - _KEPT_SECONDS
        self.discard(log for log in others if log.stat().st_mtime < oldest)

    def doubt(self, evidence: Inheritance) -> None:
        """Keep a later run from filling up this one's answers with the evidence's."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self._doubted.write_text(evidence.seal)

    def doubts(self, evidence: Inheritance) -> bool:
        return self._doubted.exists() and self._doubted.read_text() == evidence.seal


@dataclass
class AnswerStore:
    design: Design
    cache: Cache
    run_id: str
    holdings: Holdings = field(default_factory=Holdings)
    evidence: Inheritance | None = None

    def __post_init__(self) -> None:
        self._writer = uuid.uuid4().hex

    def append(self, shard: Shard) -> None:
        tasks, keys = self.design.tasks, self.design.variants
        self.cache.folder.mkdir(parents=True, exist_ok=True)
        shards.append(
            self.cache.folder / f"{self.run_id}.{self._writer}-{threading.get_ident()}.shards",
            shard,
            [
                (tasks[task].key, start, stop, [*names], [keys[at] for at in variants])
                for task, start, stop, names, variants in shard.spans
            ],
        )

    def spans_of(self, entry: Entry) -> list[Span]:
        """What an entry holds of today's design."""
        tasks, known = self._positions
        return [
            Span(
                tasks[key],
                start,
                stop,
                (*names,),
                (*sorted(known[v] for v in variants if v in known),),
            )
            for key, start, stop, names, variants in entry.held
            if key in tasks
        ]

    @functools.cached_property
    def _positions(self) -> tuple[dict[str, int], dict[str, int]]:
        variants = {key: at for at, key in enumerate(self.design.variants)}
        return {task.key: task.number for task in self.design.tasks}, variants

    def _fitted(self) -> Iterator[Entry]:
        return (entry for log in self.cache.logs(self.run_id) for entry in shards.entries(log))

    def read(self) -> Iterator[Shard]:
        if self.evidence and self.holdings.inherited:
            yield from self.evidence.shards(self.holdings.inherited)
        for entry, spans in self.holdings.cached:
            yield self.design.adopted(_whole(entry.shard(spans)), entry.held)
        for entry in self._fitted():
            yield _whole(entry.shard(self.spans_of(entry)))

    def holding(self, wanted: list[Span]) -> Iterator[Shard]:
        """The shards, less those of earlier runs that hold nothing of these spans."""
        return dataclasses.replace(self, holdings=self.holdings.within(wanted)).read()

    def recipes(self) -> Iterator[Recipe]:
        if self.evidence and self.holdings.inherited and not self.evidence.is_vouched_for:
            yield recipe_of(self.design, self.evidence.recipe, self.holdings.inherited)
        for entry, spans in self.holdings.cached:
            yield recipe_of(self.design, entry.recipe, spans)
        yield from (entry.recipe for entry in self._fitted())


def _whole(shard: Shard | None) -> Shard:
    if shard is None:
        raise StudyError("the cache was damaged during the run: run it again")
    return shard


def recipe_of(design: Design, recipe: Recipe, spans: Iterable[Span]) -> Recipe:
    """The part of a recipe that bears on these spans."""
    laws, labels, in_r = set[str](), set[str](), False
    for span in {Span(each.task, 0, 0, each.methods) for each in spans}:
        laws.add((task := design.tasks[span.task]).key)
        for method in design.methods_in(span):
            labels.update(map(task.label, task.makers(method)))
            in_r |= method.in_r
    own = recipe.of(laws, labels)
    return own if in_r or design.draws_in_r else dataclasses.replace(own, r_packages={})


def said(read: Iterable[Shard]) -> Iterator[Said]:
    """What the fits printed and warned of. The evidence's counts are of all that it holds."""
    for shard in read:
        names = {"", *(name for span in shard.spans for name in span.methods)}
        yield from (each for each in shard.notes["messages"] if each[0] in names)


def cache_folder(beside: Path, name: str) -> Path:
    """The folder `name` in the cache beside a declaration, which git ignores."""
    cache = beside.resolve() / CACHE
    (cache / name).mkdir(parents=True, exist_ok=True)
    if not (cache / ".gitignore").exists():
        (cache / ".gitignore").write_text("*\n")
    return cache / name
