"""Redoing one replicate in this process, where a debugger can reach it."""

from __future__ import annotations

import pandas as pd

from pytest_studies.engine import spans
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.spans import Span
from pytest_studies.errors import wrong
from pytest_studies.report.page import Grid
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime import usercode
from pytest_studies.study import carry
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study

ITEM = "replay"
_SHOWN = (
    *("implementation", "scenario", "estimand", "truth", "estimate", "std_error"),
    *("ci_lower", "ci_upper", "covered", "rejected"),
)


def target(study: Study, text: str) -> Span:
    named = carry.replicates_named(study, "--study-replay", text)
    if spans.units(named) > 1:
        raise wrong("--study-replay", text, "one replicate, like SCENARIO:17")
    return named[0]


def replay(study: Study, text: str, *, skip_r: bool) -> Outcome:
    """The replicate's rows. The user's own errors pass through."""
    design, named = StudyDesign(study, with_r=False, recording=False), target(study, text)
    task = design.tasks[named.task]
    wanted = [task.span(named.start, named.stop, study.in_r if skip_r else ())]
    with usercode.inside(study.folder):
        found = design.answers([Remote(design, None).fit(Request(wanted, raising=True))], wanted)
    shown = found.rows[[name for name in _SHOWN if name in found.rows]].astype(object)
    rows = [["" if pd.isna(value) else str(value) for value in row] for row in shown.to_numpy()]
    invalid = [
        f"{each.implementation} gave an invalid row: {each.message}" for each in found.failures
    ]
    return Outcome(
        [f"These are the rows of replicate {named.start} of {task.name!r}.", *invalid],
        [Grid(list(shown), rows)],
        {ITEM: "\n".join(invalid)},
    )
