"""Comparing what made some answers with what would make them today."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_studies.engine import laws
from pytest_studies.engine.design import Design, Method, Task
from pytest_studies.engine.recipe import Fingerprint, Recipe
from pytest_studies.engine.remote import Remote
from pytest_studies.runtime import hashing, packages, rbridge
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.watching import EVERYONE


@dataclass(frozen=True)
class Change:
    """Why a law and a method may no longer give their stored answers."""

    reason: str
    #: The project's own files that can be to blame. Without any, only its surroundings changed.
    sources: frozenset[str] = frozenset()
    #: Where there are both: what changed in its surroundings.
    surroundings: str = ""

    @property
    def outside(self) -> str:
        """The reason that would be left if the sources were excused."""
        return self.surroundings if self.sources else self.reason


NEW = Change("they are new")


def _recipe(design: Design, beacon: Beacon) -> tuple[Recipe, Recipe]:
    return design.observer.recipe, design.observer.seen()


def _versions(design: Design, beacon: Beacon, names: list[str], in_r: bool) -> dict[str, str]:
    def of_r(name: str) -> str:
        return rbridge.embedded().package_version(name) or hashing.ABSENT

    with design.observer.watch.paused():
        return {name: (of_r if in_r else packages.version)(name) for name in names}


class Today:
    """A design as it stands. R is asked for its versions only `with_r`."""

    def __init__(
        self, remote: Remote, samples: Mapping[str, Fingerprint], *, with_r: bool = True
    ) -> None:
        self.remote, self.design, self._with_r = remote, remote.design, with_r
        declared, seen = remote.call(_recipe)
        self._declared = declared.files
        #: As far as it is known before any fit.
        self.recipe: Recipe = dataclasses.replace(declared, samples=samples).with_seen([seen])
        self.state: Callable[[str], str] = functools.cache(
            lambda name: hashing.state(self.design.folder / name)
        )
        self._known: dict[bool, dict[str, str]] = {False: dict(seen.packages), True: {}}

    def moved_version(self, then: Mapping[str, str], *, in_r: bool) -> Change | None:
        known = self._known[in_r]
        if unknown := sorted(then.keys() - known.keys()):
            known |= self.remote.call(_versions, unknown, in_r)
        for name, version in then.items():
            # R writes one version with a hyphen or with a dot.
            if known[name].replace("-", ".") != version.replace("-", "."):
                return Change(f"{name} went from {version} to {known[name]}")
        return None

    def _moved_files(self, then: Recipe, reader: str) -> Change | None:
        recorded = then.files.get(reader, {})
        names = {**recorded, **self._declared.get(reader, {})}
        moved = [name for name in names if recorded.get(name) != self.state(name)]
        return Change(f"{moved[0]} changed", frozenset(moved)) if moved else None

    def _moved_modules(self, then: Recipe) -> frozenset[str]:
        now = self.recipe.modules
        return frozenset(n for n in {**then.modules, **now} if then.modules.get(n) != now.get(n))

    def moved_variants(self, then: Recipe) -> dict[int, Change]:
        """By position."""
        changed = Change("an operator changed", self._moved_modules(then))
        return {
            at: changed if key in then.variants else NEW
            for at, key in enumerate(self.design.variants)
            if then.variants.get(key) != self.recipe.variants.get(key)
        }

    def against(
        self, then: Recipe, *, in_any_variant: bool = True
    ) -> Callable[[Task, Method], Change | None]:
        """A function that tells what has changed for a task and one of its methods, if anything."""
        now, modules = self.recipe, self._moved_modules(then)

        def digest(kind: str, name: str, reason: str) -> Change | None:
            before, after = (getattr(each, kind).get(name) for each in (then, now))
            return None if before == after else Change(reason, modules) if before else NEW

        @functools.cache
        def of_everyone() -> Change | None:
            setup = "a setting of the study, or what a module does as it loads, changed"
            return _joined(
                self._moved_files(then, EVERYONE),
                Change(setup, modules) if then.setup != now.setup else None,
                self.moved_version(then.packages, in_r=False),
                *self.moved_variants(then).values() if in_any_variant else (),
            )

        @functools.cache
        def of_method(label: str, in_r: bool) -> Change | None:
            return _joined(
                self._moved_files(then, label),
                digest("methods", label, "its code or a value that it uses changed"),
                self.moved_version(then.r_packages, in_r=True) if in_r and self._with_r else None,
            )

        def of_law(key: str) -> Change | None:
            samples: Any = then.samples.get(key), now.samples.get(key)
            draws_others = all(samples) and not laws.same(*samples)
            return digest("laws", key, "the law changed") or (
                Change("the law draws other samples") if draws_others else None
            )

        def change(task: Task, method: Method) -> Change | None:
            makers = task.makers(method)
            own = (
                of_method(task.label(each), each.in_r or self.design.draws_in_r) for each in makers
            )
            return _joined(of_everyone(), *own, of_law(task.key))

        return change

    def changes(self, then: Recipe) -> Iterator[tuple[Task, Method, Change]]:
        change = self.against(then)
        for task in self.design.tasks:
            yield from ((task, m, found) for m in task.methods if (found := change(task, m)))


def _joined(*changes: Change | None) -> Change | None:
    """The first reason, with all the sources. That it is new outweighs any other."""
    found = [each for each in changes if each]
    if len(found) < 2:
        return found[0] if found else None
    sources: Iterable[frozenset[str]] = (each.sources for each in found)
    outside = max(each.outside for each in found)
    return Change((NEW if NEW in found else found[0]).reason, frozenset().union(*sources), outside)
