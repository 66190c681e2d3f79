"""What a run says at its end: each item's diagnosis, and the closing summary."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_studies.engine import stopping
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.judging import agreement
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.results import Judgement, Verdict
from pytest_studies.report import diagnosis, overview
from pytest_studies.report.study_verdicts import VerdictRows
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime.messages import Said
from pytest_studies.study.design import replay_command
from pytest_studies.study.model import Study

_MOST_MESSAGES = 4


def surprises(study: Study, judgement: Judgement) -> list[Verdict]:
    """The verdicts that stop publication: undeclared red ones, and declared ones that pass."""
    gating = (each for each in judgement.verdicts if each.gates)
    return [each for each in gating if each.passed == (each.name in study.record.owners)]


def _place(verdict: Verdict) -> str:
    return "/".join(verdict.key) if verdict.kind == "property" else verdict.key[1]


def telling(
    study: Study, verdict: Verdict, failures: Sequence[Failure]
) -> tuple[list[Failure], str]:
    """Why its telling replicate was lost, if it was, and what makes that one telling."""
    row = study.plan.rows.get(verdict.key)  # type: ignore[arg-type]
    source = "/".join(row.base) if row and row.base else _place(verdict)
    lost = [
        each
        for each in (failures if verdict.gate else ())
        if each.replicate == verdict.telling_replicate and source in each.places
        if verdict.kind != "truth" or each.implementation == verdict.key[0]
    ]
    disagrees = any(each.name == agreement.NAME and not each.holds for each in verdict.findings)
    return lost[:2], "a lost" if lost else "the worst" if disagrees else "the most extreme"


def diagnosed(study: Study, verdict: Verdict) -> list[str]:
    return diagnosis.lines(verdict, study.terms().level, stopped=bool(study.record.looks))


def explain(study: Study, verdict: Verdict, failures: Sequence[Failure]) -> str:
    """Why a verdict is red, and how to look closer."""
    lines = diagnosed(study, verdict)
    if (replicate := verdict.telling_replicate) is not None:
        lost, which = telling(study, verdict, failures)
        command = replay_command(study, _place(verdict), replicate)
        lines += [*(f"  {each}" for each in lost), f"  Replay {which} replicate: {command}"]
    return "\n".join(lines)


def notes(study: Study, found: Answers, messages: Sequence[Said]) -> list[str]:
    lines = [
        f"The reference {each.name} is pending, and ran nothing: {each.pending}"
        for each in study.record.references
        if each.pending
    ]
    if study.record.point_only:
        lines.append("Inference was not tested: the study is point_only.")
    if failures := found.failures:
        first = min(failures, key=lambda each: (each.replicate, each.places, each.implementation))
        lines.append(f"{len(failures):,} failures were recorded. The first: {first}")
    lines += [
        f"{count:,} x {kind}{f' from {source}' if source else ''}: {text}"
        for source, kind, text, count in messages[:_MOST_MESSAGES]
    ]
    if len(messages) > _MOST_MESSAGES:
        lines.append(f"The report lists {len(messages) - _MOST_MESSAGES} more messages.")
    return lines


def of_run(
    study: Study, judgement: Judgement, found: Answers, fields: Mapping[str, Any], last_line: str
) -> Outcome:
    red = (each for each in judgement.verdicts if each.gates and not each.passed)
    shown = VerdictRows(judgement.tables, fields["design"])
    return Outcome(
        [
            *stopping.notes(fields),
            *notes(study, found, fields["messages"]),
            *overview.notes(shown),
            last_line,
        ],
        overview.tables(shown),
        dict.fromkeys(judgement.outcomes)
        | {v.name: explain(study, v, found.failures) for v in red},
        measured=set(shown.measured),
    )


def of_smoke(study: Study, found: Answers, messages: Sequence[Said]) -> Outcome:
    ungated = study.terms().ungated
    for each in found.failures:
        if not (study.record.bound_of(each.charged_to) or each.charged_to in ungated):
            raise StudyError(
                f"{each}\nIts failure_bound is 0, so a whole run would be red. "
                f"To replay it: {replay_command(study, each.places[0], each.replicate)} --pdb"
            )
    last_line = f"The smoke run gave {len(found.rows):,} rows. Nothing was judged or published."
    return Outcome([*notes(study, found, messages), last_line])
