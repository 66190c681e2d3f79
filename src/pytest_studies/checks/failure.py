"""What a failed assertion says."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator

from pytest_studies.engine.remote import as_in_a_fit_process
from pytest_studies.judging import rows
from pytest_studies.judging.regions import FAIL, UNDECIDED
from pytest_studies.judging.results import Verdict
from pytest_studies.report import diagnosis
from pytest_studies.runtime import seeds
from pytest_studies.study import closing, grids
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.result import Result

_MOST_VERDICTS = 5


def text(result: Result, study: Study, holder: str) -> str:
    """A headline, and then the worst verdicts. The user can reach the result as `holder`."""
    judgement, lost = result._judgement, result.failures
    assert judgement
    failures = [] if lost is None else rows.failures_of(lost[rows.RECORD_COLUMNS])
    gating = [each for each in judgement.verdicts if each.gates]
    red = sorted((each for each in gating if not each.passed), key=lambda v: v.outcome != FAIL)
    lines = [_headline(study, red, len(gating))]
    for verdict in red[:_MOST_VERDICTS]:
        head, *rest = closing.diagnosed(study, verdict)
        own, which = closing.telling(study, verdict, failures)
        lines += [head] * (len(gating) > 1) + rest + [f"  {each}" for each in own]
        lines += _how_to_get(study, verdict, which, holder)
    if red[_MOST_VERDICTS:]:
        lines.append(f"{holder}.verdicts has {len(red) - _MOST_VERDICTS} more.")
    # An assertion has no other kind of comparison.
    return "\n".join(lines).replace(diagnosis.IF_NOT_MEANT, "")


def _headline(study: Study, red: list[Verdict], total: int) -> str:
    worst, record = red[0], study.record
    is_open = worst.outcome == UNDECIDED
    claim = f"{record.lead} is {'not shown to be' if is_open else 'not'} valid"
    if not study.has_truth:
        verb = "are not shown to" if is_open else "do not"
        claim = f"{record.lead} and {record.references[0].name} {verb} agree"
    if total > 1:
        return f"{claim}, in {len(red)} of {total} verdicts"
    assert worst.loss
    limit = " (max_replicates)" * bool(is_open and record.looks)
    return f"{claim}, after {worst.loss.requested:,} replicates{limit}"


def _how_to_get(study: Study, verdict: Verdict, which: str, holder: str) -> Iterator[str]:
    task, number = study.tasks[verdict.key[1]], verdict.telling_replicate
    assert number is not None
    yield f"  {which.capitalize()} sample is replicate {number}. To get it:"
    with as_in_a_fit_process(StudyDesign(study)):
        task.data(number)
        uses_globals = seeds.globals_moved(task.sample_seed(number))
    law, arguments = task.scenario.draw, str(task.n)
    if isinstance(law, grids.GridLaw):
        given = {**({law.size: task.n} if law.size else {}), **law.arguments}
        arguments = ", ".join(f"{name}={reprlib.repr(value)}" for name, value in given.items())
    if not (uses_globals or study.is_lenient):
        yield f"    draw(np.random.default_rng({task.sample_seed(number)}), {arguments})"
    whose = "error is this AssertionError" if holder.startswith("error") else "hunt gave finding"
    yield f"    {holder}.sample({task.name!r}, {number})  # where {whose}"
