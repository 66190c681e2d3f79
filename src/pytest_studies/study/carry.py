"""Which replicates a run wants, and which of them the published evidence holds."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Collection

from pytest_studies.engine import spans, stopping
from pytest_studies.engine.design import by_place
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.engine.stopping import Stops
from pytest_studies.engine.store import Inheritance, Store
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError, wrong
from pytest_studies.evidence import made_by
from pytest_studies.judging.looks import AUTO
from pytest_studies.runtime.options import Options
from pytest_studies.study import description, gathering
from pytest_studies.study.description import Description
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.published import Published
from pytest_studies.study.tasks import StudyTask, family_group, twin_group

SMOKE_REPLICATES = 5


def replicates_named(study: Study, flag: str, text: str) -> list[Span]:
    """The replicates of `SCENARIO:3,7,10-12`."""
    place, _, numbers = text.rpartition(":")
    if not place or not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", numbers):
        raise wrong(flag, text, "like SCENARIO:17")
    task, parts = study.task_named(place), [part.split("-") for part in numbers.split(",")]
    found = [task.span(int(part[0]), int(part[-1]) + 1) for part in parts]
    if not all(each.start < each.stop <= task.replicates for each in found):
        raise wrong(f"the replicates of {flag}", numbers, f"from 0 to {task.replicates - 1}")
    return found


def select(design: StudyDesign, options: Options, without: Collection[str]) -> list[Span]:
    """What these options want answers of."""
    chosen = (span for span in design.spans(without) if span.methods)
    return [span.between(0, SMOKE_REPLICATES) if options.smoke else span for span in chosen]


def refitted(design: StudyDesign, options: Options) -> list[Span]:
    """The replicates that `--study-refit` names, each once."""
    named = (replicates_named(design.study, "--study-refit", text) for text in options.refit)
    return spans.common(design.spans(), (span for own in named for span in own))


def inheritance(published: Published, design: StudyDesign) -> Inheritance:
    """What the evidence holds of today's design. Its recipe tells whether that is still good."""
    study, then = design.study, published.manifest["design"]
    recipe, now = made_by.recipe(published.manifest), description.describe(study)
    if recipe is None:
        return Inheritance.unusable(made_by.UNRECORDED)
    if not published.manifest["history"]:
        return Inheritance.unusable("the evidence is a draft")
    if then["margins"]["alpha"] != now["margins"]["alpha"]:
        return Inheritance.unusable("the published intervals are for another alpha")
    stops = stopping.recorded(published.manifest)
    held = [
        span
        for task in design.tasks
        for span in (_of_cells if task.cells else _of_scenario)(task, then, now, stops)
    ]
    laws = published.manifest["laws"]
    samples = {task.key: laws[task.name] for task in design.tasks if task.name in laws}
    return Inheritance(
        dataclasses.replace(recipe, samples=samples),
        published.manifest["seal"],
        [span for span in held if span.size],
        functools.partial(shards, published),
    )


def _of_scenario(task: StudyTask, then: Description, now: Description, stops: Stops) -> list[Span]:
    before, after = then["scenarios"].get(task.name), now["scenarios"][task.name]
    if not before or description.differences(before["truth"], after["truth"]):
        return []
    references = then["references"].items()
    ran = [name for name, own in references if task.name in own["scenarios"] and not own["pending"]]
    ran += description.methods_of(then)
    twins = {name: stops[key] for name in ran if (key := twin_group(task.name, name)) in stops}
    count = stops.get(task.name, before["replicates"])
    earlier = dataclasses.replace(task, replicates=count, twins=twins)
    return earlier.spans({each.name for each in task.methods} - {*ran})


def _of_cells(task: StudyTask, then: Description, now: Description, stops: Stops) -> list[Span]:
    """A replicate is held only if every cell that wants it has it."""
    stop = task.replicates
    for key, (_, wanted) in task.cells.items():
        place = "/".join(key)
        before, after = then["cells"].get(place, {}), now["cells"][place]
        own = [
            [each.get(key) for key in ("estimand", "truth", "n", "base")]
            for each in (before, after)
        ]
        if description.differences(own[0], own[1]):
            return []
        count = (
            stops[family_group(key[0])] if before["replicates"] == AUTO else before["replicates"]
        )
        if count < wanted:
            stop = min(stop, count)
    return [task.span(0, stop)]


def shards(published: Published, held: list[Span]) -> list[Shard]:
    """The published rows of these spans."""
    study = published.study
    reach = by_place(list(study.tasks.values()), held)
    for key, task in study.cell_tasks.items():
        place = "/".join(key)
        reach[place] = spans.clipped(reach[place], 0, task.cells[key][1])
    notes = {"messages": published.manifest.get("messages", [])}
    return [Shard(held, {}, notes, checked=published.answers.split(reach)[0])]


def require_same_scales(
    published: Published, design: StudyDesign, store: Store, found: Answers
) -> None:
    """A reference's published rows in R took the scales that the lead had then."""
    study = design.study
    if not any(each.takes_scale for task in design.tasks for each in task.methods):
        return
    first = next(store.read())
    inherited = first.spans if first.checked else []
    taken = {span.task for span in inherited if any(m.takes_scale for m in design.methods_in(span))}
    if taken:
        then, now = gathering.scales_of(study, published.answers), gathering.scales_of(study, found)
        if any(now.get(at, scale) != scale for at, scale in then.items() if at[0] in taken):
            raise StudyError(
                "an inference scale changed, and the published rows of a reference are on the old "
                f"one: {study.command} --study-fresh"
            )
