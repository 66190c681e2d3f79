"""Before any run: a study's chance of passing, the budget that it needs, and its time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_studies.engine import spans
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.stopping import Stops
from pytest_studies.errors import StudyError
from pytest_studies.judging import agreement, paired, planner, truth
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.statistic import PROOF
from pytest_studies.judging.terms import MATCHING
from pytest_studies.report.page import Grid
from pytest_studies.report.progress import duration
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime.process import FitProcess, Interrupted
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.tasks import family_group

TARGET = 0.95
_TIMED = 6


@dataclass(frozen=True)
class Planned:
    """`count` verdicts that have the same clauses and the same budget."""

    name: str
    count: int
    replicates: int
    clauses: Sequence[Clause]
    margins: Margins
    rejects: float | None = None
    #: With "auto", `replicates` is the most, and these are the groups in which its verdicts stop.
    groups: Sequence[str] = ()

    def of_clause(self, clause: Clause, replicates: int | None = None) -> float | None:
        return planner.chance(clause, replicates or self.replicates, self.margins, self.rejects)

    def of_cell(self, replicates: int | None = None) -> float:
        chances = (self.of_clause(clause, replicates) for clause in self.clauses)
        return math.prod(each for each in chances if each is not None)


def planned(study: Study) -> list[Planned]:
    record, terms = study.record, study.terms()
    kinds = [kind for kind, _ in study.verdict_keys]
    matching = any(MATCHING in (each.kind, *each.overrides.values()) for each in terms.comparisons)
    paired_legs = paired.legs(terms, se_comparable=True, matching=matching)
    paired_legs += [agreement.SHARE] * matching
    margins, groups = study.widened_margins, []
    for kind, legs in (("truth", truth.legs(terms)), ("paired", paired_legs)):
        if own := [key[1] for each, key in study.verdict_keys if each == kind]:
            most = record.most_replicates
            groups.append(Planned(f"{kind} tests", len(own), most, legs, margins, None, own))
    for key in study.plan.groups if "property" in kinds else ():
        row, cell = study.plan.rows[key], study.cells.get(key)
        rejects = cell.power if cell else None
        if rejects is None and row.family == "type_i_error":
            rejects = record.margins.alpha
        clauses = [check.clause for check in study.plan.checks if key in check.rows]
        size = row.verdict_replicates or row.replicates
        read = row.rungs or [key]
        family = [family_group(read[0][0])] * any(map(study.is_auto, read))
        groups.append(Planned(str(row), 1, size, clauses, margins, rejects, family))
    return groups


def chance(groups: Sequence[Planned], at_least: int = 0) -> float:
    """A lower bound on the chance that every planned clause passes, with no budget below this."""
    misses = (each.count * (1 - each.of_cell(max(at_least, each.replicates))) for each in groups)
    return max(0.0, 1 - sum(misses))


def expected(study: Study, groups: Sequence[Planned]) -> dict[str, int]:
    """About where each group stops, for a correct estimator. Unplanned clauses may add to it."""
    looks, record = study.record.looks, study.record
    assert looks
    sizes = np.array(looks.sizes)
    # That all its verdicts are known at a look is taken for the chance of a stop by then.
    known = {name: np.ones(len(sizes)) for name in (*record.scenarios, *study.auto_families)}
    for each in groups:
        chances = np.array([each.of_cell(min(size, each.replicates)) for size in looks.sizes])
        chances *= sizes >= PROOF * (agreement.SHARE in each.clauses)
        for name in each.groups:
            known[name] *= chances
    alpha = record.margins.alpha
    is_precise = sizes >= alpha * (1 - alpha) / (looks.precision or 1) ** 2
    return {
        name: round(sizes[0] + np.diff(sizes) @ (1 - own * is_precise)[:-1])
        for name, own in known.items()
    }


def _advice(study: Study, groups: Sequence[Planned], target: float) -> str:
    needed = planner.budget(lambda size: chance(groups, size), target)
    if needed is None:
        return f"No budget up to {planner.MOST:,} replicates reaches {target:g}."
    advice = f"To reach {target:g}, give each scenario and cell at least {needed:,} replicates"
    return advice + ", or as many max_replicates" * bool(study.record.looks) + "."


def warnings(study: Study) -> list[str]:
    """What a run says before it starts, if its budget is too small."""
    groups = planned(study)
    if (found := chance(groups)) >= TARGET:
        return []
    return [
        "The budget is too small: a correct estimator's chance of passing may be as low as "
        f"{found:.2f}. {_advice(study, groups, TARGET)} See: pytest-studies plan"
    ]


def seconds(study: Study, stops: Stops, *, skip_r: bool) -> tuple[float, float]:
    """The time on one core, up to these stops and at most, from a few timed replicates of each."""
    design, costs = StudyDesign(study, with_r=not skip_r), []
    with FitProcess() as process:
        remote = Remote(design, process)
        for span in design.spans(study.in_r if skip_r else ()):
            # The first replicate pays for imports, so it is not timed.
            remote.fit(Request([span.between(0, 1)]))
            shard = remote.fit(Request([span.between(1, _TIMED)]))
            costs.append(shard.seconds / spans.units(shard.spans))
    sizes = [[t.replicates for t in each.tasks.values()] for each in (study.stopped(stops), study)]
    likely, most = np.array(sizes) @ costs
    return likely, most


def plan(study: Study, target: float, workers: int, *, skip_r: bool) -> Outcome:
    groups, rows = planned(study), []
    for group in groups:
        title = group.name + f" ({group.count})" * (group.count > 1)
        for clause in group.clauses:
            row = [title, clause.name, f"{group.replicates:,}", "not planned", ""]
            if (found := group.of_clause(clause)) is not None:
                needed = planner.budget(lambda size: group.of_clause(clause, size) or 0, target)  # noqa: B023
                row[3:] = f"{found:.3f}", f"{needed:,}" if needed else "none"
            rows.append(row)
    found = chance(groups)
    notes = [
        f"A correct estimator passes every planned clause with a chance of at least {found:.3f}."
    ]
    notes += [
        _advice(study, groups, target) if found < target else f"The budget reaches {target:g}."
    ]
    notes = notes if groups else ["No method gates, so there is no verdict to plan for."]
    stops = expected(study, groups) if study.record.looks else {}
    if stops:
        low, high = (f"{round(each(stops.values()), -1):,}" for each in (min, max))
        notes.append(
            f"It should stop at about {low if low == high else f'{low} to {high}'} replicates, of "
            f"at most {study.record.most_replicates:,}. One that is nearly correct takes longest."
        )
    try:
        total, most = seconds(study, stops, skip_r=skip_r)
    except Interrupted as error:
        raise StudyError(f"a timed fit of {study.slug} ended its process: {error.cause}") from None
    notes.append(
        f"Fitting takes about {duration(total)} on one core, or {duration(total / workers)} on "
        f"{workers}{', without R' if skip_r and study.in_r else ''}."
        + f" If nothing stopped early, it would take {duration(most)} on one."
        * bool(stops)
    )
    header = ["verdict", "clause", "replicates", "chance", f"needed for {target:g}"]
    return Outcome(notes, [Grid(header, rows)] * bool(rows))
