"""A run's result as plain data: each item's diagnosis, and the closing summary."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_studies.errors import StudyError
from pytest_studies.judging import agreement
from pytest_studies.judging.results import Judgement, Verdict
from pytest_studies.report import diagnosis, overview
from pytest_studies.runtime.runner import Result
from pytest_studies.study import fitting
from pytest_studies.study.model import Study
from pytest_studies.study.rowset import Record, RowSet

_MOST_MESSAGES = 4


def surprises(study: Study, judgement: Judgement) -> list[Verdict]:
    """The verdicts that stop publication: undeclared red ones, and declared ones that pass."""
    gating = (each for each in judgement.verdicts if each.gates)
    return [each for each in gating if each.passed == (each.name in study.red_cells)]


def _place(verdict: Verdict) -> str:
    return "/".join(verdict.key) if verdict.kind == "property" else verdict.key[1]


def _record_text(record: Record) -> str:
    cause = ": ".join(str(record[key]) for key in ("error_type", "message") if record[key])
    return f"{record['implementation']} lost replicate {record['replicate']}: {cause}"


def explain(study: Study, verdict: Verdict, records: Sequence[Record]) -> str:
    """Why a verdict is red, and how to look closer."""
    lines = diagnosis.lines(verdict, study.record.margins.confidence_level)
    replicate, place = verdict.telling_replicate, _place(verdict)
    if replicate is not None:
        row = study.plan.rows.get(verdict.key)  # type: ignore[arg-type]
        source = "/".join(row.base) if row and row.base else place
        lost = [
            each
            for each in (records if verdict.gate else ())
            if each["replicate"] == replicate and source in str(each["scenarios"]).split(";")
        ]
        lines += [f"  {_record_text(each)}" for each in lost[:2]]
        disagrees = any(each.name == agreement.NAME and not each.holds for each in verdict.findings)
        which = "a lost" if lost else "the worst" if disagrees else "the most extreme"
        lines.append(
            f"  Replay {which} replicate: {fitting.replay_command(study, place, replicate)}"
        )
    return "\n".join(lines)


def _notes(study: Study, found: RowSet, messages: Sequence[list]) -> list[str]:
    notes = [
        f"The reference {each.name} is pending, and ran nothing: {each.pending}"
        for each in study.record.references
        if each.pending
    ]
    if study.record.point_only:
        notes.append("Inference was not tested: the study is point_only.")
    if records := found.records:
        notes.append(
            f"{len(records):,} failures were recorded. The first: {_record_text(records[0])}"
        )
    notes += [
        f"{count:,} x {kind}{f' from {source}' if source else ''}: {text}"
        for source, kind, text, count in messages[:_MOST_MESSAGES]
    ]
    if len(messages) > _MOST_MESSAGES:
        notes.append(f"The report lists {len(messages) - _MOST_MESSAGES} more messages.")
    return notes


def of_run(
    study: Study, judgement: Judgement, found: RowSet, messages: Sequence[list], closing: str
) -> Result:
    records = found.records
    return {
        "red": {
            each.name: None if each.passed else explain(study, each, records)
            for each in judgement.verdicts
            if each.gates
        },
        "tables": overview.tables(judgement),
        "notes": [*_notes(study, found, messages), *overview.notes(judgement), closing],
    }


def of_smoke(study: Study, found: RowSet, messages: Sequence[list]) -> Result:
    for record in found.records:
        if not study.record.bound_of(str(record["charged_to"])):
            place, replicate = str(record["scenarios"]).split(";")[0], int(str(record["replicate"]))
            raise StudyError(
                f"{_record_text(record)}\nIts failure_bound is 0, so a whole run would be red. "
                f"To replay it: {fitting.replay_command(study, place, replicate)} --pdb"
            )
    count = len(found.scenarios.frame) + len(found.cells.frame)
    closing = f"The smoke run gave {count:,} rows. Nothing was judged or published."
    return {"notes": [*_notes(study, found, messages), closing]}
