"""Which replicates a run fits, and which it carries over from the published evidence."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from pytest_studies.engine import spans
from pytest_studies.engine.spans import Span
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError, wrong
from pytest_studies.judging.terms import SCALES
from pytest_studies.runtime.options import Options
from pytest_studies.study import description, history, sheet
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.laws import Fingerprint
from pytest_studies.study.model import Study
from pytest_studies.study.published import Published

SMOKE_REPLICATES = 5
#: The parts of a design that determine rows, as opposed to the verdicts on them.
_SUBJECT_ROWS = ("seed", "subject", "methods", "point_only", "truth_varies_by_replicate", "timeout")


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
    """What these options fit."""
    study, chosen = design.study, []
    if options.refit:
        named = [
            s for text in options.refit for s in replicates_named(study, "--study-refit", text)
        ]
        return spans.without(design.spans(), spans.without(design.spans(), named))
    for reference in study.references if options.reuse_subject else ():
        if reference.from_subject and reference.name not in without:
            raise StudyError(
                f"--study-reuse-subject cannot run {reference.name!r}, whose input comes from the "
                "subject's fit"
            )
    for task in design.tasks:
        reused = study.record.fits if options.reuse_subject and not task.cells else ()
        span = task.span(0, task.replicates, [*without, *reused])
        if span.methods and not (options.skip_properties and task.cells):
            chosen.append(span.between(0, SMOKE_REPLICATES) if options.smoke else span)
    return chosen


def carries(study: Study, options: Options) -> bool:
    return bool(options.refit or options.reuse_subject or (options.skip_properties and study.cells))


def inherit(
    published: Published,
    design: StudyDesign,
    fitted: Sequence[Span],
    options: Options,
    laws: Mapping[str, Fingerprint],
) -> Answers:
    """The published answers that the run keeps, if the design that made them still holds."""
    study = published.study
    now = {"design": description.describe(study), "laws": laws}
    for change in history.changes(published.manifest, now):
        head = change.path[0]
        if head == "laws":
            head = "scenarios" if change.path[1] in study.record.scenarios else "cells"
        if (
            options.refit
            or head in _SUBJECT_ROWS
            or change.path == ("margins", "alpha")
            or (head == "scenarios" and options.reuse_subject)
            or (head == "cells" and options.skip_properties)
        ):
            raise StudyError(f"the published rows cannot be carried over, because {change}")
    # Outside a targeted regeneration every reference is fitted again, or left out.
    kept = design.spans([] if options.refit else [each.name for each in study.references])
    refitted = [span for span in fitted if study.record.lead in span.methods]
    return design.split(published.answers, spans.without(kept, refitted))[0]


def scales_of(study: Study, answers: Answers) -> sheet.Scales:
    """The lead's scale for each scenario and estimand that these answers have."""
    frame = answers.rows
    is_lead = frame["implementation"] == study.record.lead
    own = frame[is_lead & frame["scenario"].isin(study.record.scenarios)]
    named = own.reindex(columns=["scenario", "estimand", "inference_scale"]).drop_duplicates()
    return {
        (study.tasks[name].number, study.tasks[name].estimands.index(estimand)): SCALES.index(scale)
        for name, estimand, scale in named.to_numpy()
    }
