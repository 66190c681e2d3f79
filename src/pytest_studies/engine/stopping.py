"""The course of a run that stops when its verdicts are known.

Its replicates are in *groups*, each of which stops as one. Which look a group stops at depends on
its rows alone, and so is the same on any number of workers and after a resume.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.errors import StudyError
from pytest_studies.judging.looks import Looks

#: The key of a manifest.
KEY = "stopping"
#: The replicates of each group.
Stops = Mapping[str, int]
#: Gives shards that hold these spans, and may hold more.
Source = Callable[[list[Span]], Iterable[Shard]]


@dataclass(frozen=True)
class Course:
    """How far each group has got, and which are still `going`. Those are at the same look."""

    looks: Looks
    stops: Stops
    going: tuple[str, ...]
    look: int = 0

    @classmethod
    def begun(cls, looks: Looks, groups: Collection[str]) -> Course:
        return cls(looks, dict.fromkeys(groups, looks.sizes[0]), tuple(groups))

    def after(self, settled: Callable[[Course], Collection[str]]) -> Course:
        """The course once this look is taken. `settled` names the groups that may stop."""
        later = self.looks.sizes[self.look + 1 :]
        if not later:
            return Course(self.looks, self.stops, (), self.look + 1)
        done = settled(self)
        going = tuple(each for each in self.going if each not in done)
        stops = {**self.stops, **dict.fromkeys(going, later[0])}
        return Course(self.looks, stops, going, self.look + 1)


class Stopping(Protocol):
    """What a kind of design must supply."""

    @property
    def start(self) -> Course: ...

    def spans(self, stops: Stops) -> list[Span]:
        """All that is fitted by then, what has a fixed budget included."""

    def settled(self, source: Source, course: Course) -> Collection[str]: ...


def published(looks: Looks, stops: Stops) -> dict[str, Any]:
    return {"looks": list(looks.sizes), "stops": dict(stops)}


def recorded(manifest: Mapping[str, Any]) -> Stops:
    return dict(manifest.get(KEY, {}).get("stops", {}))


def require_first(
    start: Course, manifest: Mapping[str, Any], settled: Callable[[Course], Collection[str]]
) -> None:
    """Take every look again, and refuse a stop that is not the first that the rule allows."""
    course, stops = start, recorded(manifest)
    if stops.keys() != course.stops.keys() or manifest[KEY] != published(course.looks, stops):
        raise StudyError("the manifest does not record the looks and the stops of this design")
    while True:
        for name, count in course.stops.items():
            if name in course.going and count > stops[name]:
                raise StudyError(
                    f"{name!r} stopped at {stops[name]:,} replicates, where the rule goes on"
                )
            if name not in course.going and count != stops[name]:
                raise StudyError(
                    f"{name!r} has {stops[name]:,} replicates, but the rule stops it at {count:,}"
                )
        if not course.going:
            return
        course = course.after(settled)


def notes(manifest: Mapping[str, Any]) -> list[str]:
    """Where a run stopped, in words."""
    if KEY not in manifest:
        return []
    counts, looks = sorted(recorded(manifest).values()), manifest[KEY]["looks"]
    low, high, at_last = counts[0], counts[-1], counts.count(looks[-1])
    where = f"{low:,} to {high:,}" if low < high else f"{low:,}"
    which = "" if at_last == len(counts) else f", in {at_last} of {len(counts)} places"
    return [
        f"It stopped at {where} replicates"
        + (
            f", and so reached max_replicates{which}."
            if at_last
            else f", of at most {looks[-1]:,}."
        )
    ]
