"""Taking a study's evidence from format 1 to today's, by judging its stored rows again."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest
from pytest_studies.judging import rows, scales
from pytest_studies.judging.arms import WIDTH
from pytest_studies.report import diagnosis, study_verdicts
from pytest_studies.study import (
    closing,
    description,
    format_1,
    history,
    published,
    publishing,
    regeneration,
    tables,
)
from pytest_studies.study.model import Study
from pytest_studies.study.published import WITNESSES, Published
from pytest_studies.study.record import StudyRecord

Frames = Mapping[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class _Placed(Study):
    """A study whose evidence is in any folder, such as a draft's."""

    @property
    def evidence(self) -> Path:
        return self.path

    @property
    def history(self) -> Path:
        return self.path.with_name(f"{self.slug}.history.jsonl")


def upgrade(folder: Path, declared: Study | None) -> list[str]:
    """Rewrite the evidence in `folder`, and return what to tell of it.

    It is judged by the design that it records. So a declaration that has changed since the run is
    not used, and cannot slip an easing past the history.
    """
    recorded = manifest.read(folder, "study", older=True)
    study = declared
    if study is None or description.differences(recorded["design"], format_1.describe(study)):

        def placed(record: StudyRecord) -> Study:
            return _Placed(record, folder)

        study = format_1.declaration(recorded, placed)
    old = Published.open(study, older=True)
    regeneration.verify(old)
    before = published.frames(folder, recorded, only=published.SHORT)
    found = _without_invented_ses(study, old.answers)
    judgement = tables.judge(study, found, recorded.get("skipped", ()))
    frames = {**judgement.tables, **{k: before[k] for k in before.keys() & {WITNESSES}}}
    changed = _changed(before, frames)
    fields = manifest.content(recorded) | {
        "design": description.describe(study),
        "verdicts": judgement.outcomes,
        "upgraded": {"from": recorded["format_version"], "changed": changed},
    }
    if recorded["history"] and study.history.exists():
        fields["history"] = _extended_history(study, fields, found)
    linked = functools.partial(regeneration.upgraded, old, found)
    regenerated = linked if regeneration.earlier(old) else None
    publishing.write(folder, frames, fields, reproduced=old, regenerated=regenerated)

    lines = [f"{name}: {was} -> {now}" for name, (was, now) in changed.items()]
    for verdict in closing.surprises(study, judgement) if recorded["history"] else ():
        if verdict.passed:
            lines.append(f"red_cells lists {verdict.name}, which passes now: remove it")
        else:
            lines += diagnosis.lines(verdict, study.record.margins.confidence_level)
            lines.append("  The fast tier is red until this is mended, or listed in red_cells.")
    if study is declared:
        lines += _renewed_witnesses(study)
    elif declared:
        lines.append(f"{declared.path.name} has changed since the run: {declared.command}")
    return [*lines, *_lost_answers(study, found)]


def _without_invented_ses(study: Study, stored: Answers) -> Answers:
    """Format 1 gave an interval that came alone a standard error, from its width.

    Such a cell shows itself by having just that value, to the bit, in every row. A property row
    keeps no interval, so a cell follows the scenarios if it has their fit.
    """
    is_scenario = stored.rows["scenario"].isin(study.record.scenarios)
    frame, cells, terms = stored.rows[is_scenario], stored.rows[~is_scenario], study.terms()
    se, w = rows.numbers(frame, "std_error"), rows.numbers(frame, "inference_estimate")
    half = rows.multiplier(frame, terms) * se
    from_se = scales.inverse(w + np.array([[-1], [1]]) * half, rows.scale_codes(frame))

    def throughout_its_cell(holds: np.ndarray) -> pd.Series:
        return frame.assign(holds=holds).groupby(rows.KEY)["holds"].transform("all")

    invented = throughout_its_cell(se == rows.implied_se(frame, terms)) & ~throughout_its_cell(
        (frame[["ci_lower", "ci_upper"]].to_numpy(float) == from_se.T).all(axis=1)
    )
    if not invented.any():
        return stored
    own = frame["implementation"] == study.record.subject
    alone = invented[own].groupby(frame["estimand"][own]).all()
    places = [
        "/".join(key)
        for key, task in study.cell_tasks.items()
        if task.methods[0].declared is study.record.fit
        and alone.get(task.cells[key][0], alone.all())
    ]
    if places:
        theirs, widths = cells["scenario"].isin(places), cells["std_error"]
        cells = cells.assign(**{WIDTH: widths.where(theirs), "std_error": widths.mask(theirs)})
    frame = frame.assign(std_error=frame["std_error"].mask(invented))
    return Answers.joined([Answers(frame, stored.failures), Answers(cells)])


def _changed(before: Frames, after: Frames) -> dict[str, list[str]]:
    """Each verdict whose outcome or route is another now, with the two."""

    def verdicts(frames: Frames) -> Iterator[tuple[str, str]]:
        for kind in study_verdicts.KINDS:
            for name, row in study_verdicts.by_item(frames, kind).items():
                route = f" ({row['route']})" if row.get("route", "undecided") != "undecided" else ""
                yield name, study_verdicts.outcome_of(row) + route

    was = dict(verdicts(before))
    return {name: [was[name], now] for name, now in verdicts(after) if was[name] != now}


def _extended_history(study: Study, fields: dict[str, Any], found: Answers) -> dict[str, Any]:
    """The stamp of the history with the new verdicts, unless a later run had another design."""
    entries = history.read(study)
    history.require_intact(study, entries, fields)
    line = history.entry(study, fields["laws"], fields["verdicts"], found.charged)
    line["amendments"] = fields["amendments"]
    if history.changes(entries[-1], line) or entries[-1]["amendments"] != line["amendments"]:
        return dict(fields["history"])
    return history.stamp(history.record(study, line))


def _renewed_witnesses(study: Study) -> list[str]:
    """A tolerance can take from a witness its one deciding clause."""
    from pytest_studies.study.differential.bindings import FILES, Bindings
    from pytest_studies.study.differential.cases import Specimen

    if not (study.plan.rules and (study.evidence / FILES["perturbation"]).exists()):
        return []
    renew = f"pytest -m differential --study {study.slug} --study-bind"

    def other(slug: str) -> Bindings:
        raise StudyError(f"a reason names the study {slug!r}")

    try:
        Bindings(
            study.slug, Specimen.of(Published.open(study)), study.evidence, renew, other
        ).mend()
    except StudyError as error:
        return [f"Not every witness of the differential was renewed ({error}). Run: {renew}"]
    return []


def _lost_answers(study: Study, found: Answers) -> list[str]:
    """Format 1 kept only a failure record of an answer with a standard error of 0."""
    zero = ("is 0.0, not positive", "is -0.0, not positive")
    if count := sum(each.message.endswith(zero) for each in found.failures):
        return [
            f"{count:,} answers with a standard error of 0 were stored as lost replicates. They "
            f"count as answers now, which takes a new run: {study.command}"
        ]
    return []
