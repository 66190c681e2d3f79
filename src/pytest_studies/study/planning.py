"""Before any run: a study's chance of passing, the budget that it needs, and its time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pytest_studies.answers import values
from pytest_studies.answers.truths import Simulated
from pytest_studies.engine import spans
from pytest_studies.engine.fitting import Request
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.judging import agreement, kind_rows, kind_tests, paired, planner, rows, truth
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.statistic import PROOF
from pytest_studies.judging.terms import MATCHING
from pytest_studies.report.page import Grid
from pytest_studies.report.progress import duration
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime.process import FitProcess, Interrupted
from pytest_studies.study import tables
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.tasks import family_group

TARGET = 0.95
_TIMED = 6
#: The most that timing a larger batch may take.
_BATCH_SECONDS = 0.1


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


#: By scenario and estimand: what its answers are called, and their clauses. An estimate has none.
Kinds = Mapping[tuple[str, str], tuple[str, tuple[Clause, ...]] | None]


def _guessed_kinds(study: Study) -> Kinds:
    """Only a fit would tell. Of the answers whose truth is a number, estimates ask most."""
    record = study.record
    return {
        (name, estimand): None
        if record.truth_varies_by_replicate or isinstance(each, Simulated) or values.is_number(each)
        else ("other answers", ())
        for name, scenario in record.scenarios.items()
        for estimand, each in scenario.truth.items()
    }


def _seen_kinds(study: Study, answers: Answers) -> Kinds:
    """Those that the lead gave."""
    frame, terms, found = tables.of_scenarios(study, answers).rows, study.terms(), {}
    frame = frame[frame["implementation"] == study.record.lead]
    for place, own in frame.groupby(["scenario", "estimand"], observed=True):
        if kind := terms.kinds.get(kind_rows.names(own)[0]):
            clauses = kind_tests.clauses(kind, partial(rows.numbers, own), place, terms)
        found[place] = (kind.name, tuple(clauses)) if kind else None
    return found


def planned(study: Study, seen: Kinds | None = None) -> list[Planned]:
    record, terms, answers = study.record, study.terms(), {**_guessed_kinds(study), **(seen or {})}
    kinds = [kind for kind, _ in study.verdict_keys]
    matching = any(MATCHING in (each.kind, *each.overrides.values()) for each in terms.comparisons)
    paired_legs = paired.legs(terms, se_comparable=True, matching=matching)
    paired_legs += [agreement.SHARE] * matching
    margins, groups = study.widened_margins, []
    alike = defaultdict(list)
    for kind, key in (each for each in study.verdict_keys if each[0] != "property"):
        alike[kind, answers[key[1], key[2]]].append(key[1])
    for (kind, other), own in alike.items():
        name, legs = f"{kind} tests", truth.legs(terms) if kind == "truth" else paired_legs
        if other:
            name += f" of {other[0]}"
            legs = list(other[1]) if kind == "truth" else [agreement.SHARE] * matching
        groups.append(
            Planned(name, len(own), record.most_replicates, legs, margins, margins.alpha, own)
        )
    for key in study.plan.groups if "property" in kinds else ():
        row, cell = study.plan.rows[key], study.cells.get(key)
        rejects = cell.power if cell else None
        if rejects is None and row.family == "type_i_error":
            rejects = record.margins.alpha
        clauses = [check.clause for check in study.plan.checks if key in check.rows]
        count = row.verdict_replicates or row.replicates
        read = row.rungs or [key]
        family = [family_group(read[0][0])] * any(map(study.is_auto, read))
        groups.append(Planned(str(row), 1, count, clauses, margins, rejects, family))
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


def timed(study: Study, *, skip_r: bool) -> tuple[list[float], Answers]:
    """A few replicates of each task: the seconds that one takes, and their answers."""
    design, shards = StudyDesign(study, with_r=not skip_r), []
    try:
        with FitProcess() as process:
            remote = Remote(design, process)
            for span in design.spans(study.in_r if skip_r else ()):
                # The first replicate pays for imports, so it is not timed.
                remote.fit(Request([span.between(0, 1)]))
                shard = remote.fit(Request([span.between(1, _TIMED)]))
                count = int(_TIMED * _BATCH_SECONDS / max(shard.seconds, 1e-3))
                # A batched fit to a few samples costs little but its call.
                if design.tasks[span.task].batch and count > _TIMED:
                    shard = remote.fit(Request([span.between(1, count)]))
                shards.append(shard)
    except Interrupted as error:
        raise StudyError(f"a timed fit of {study.slug} ended its process: {error.cause}") from None
    costs = [each.seconds / spans.units(each.spans) for each in shards]
    return costs, design.answers(shards, [span for each in shards for span in each.spans])


def plan(study: Study, target: float, workers: int, *, skip_r: bool) -> Outcome:
    costs, answers = timed(study, skip_r=skip_r)
    groups, lines = planned(study, _seen_kinds(study, answers)), []
    for group in groups:
        title = group.name + f" ({group.count})" * (group.count > 1)
        lines += [[title, "", f"{group.replicates:,}", "not planned", ""]] * (not group.clauses)
        for clause in group.clauses:
            row = [title, clause.name, f"{group.replicates:,}", "not planned", ""]
            if (found := group.of_clause(clause)) is not None:
                needed = planner.budget(lambda size: group.of_clause(clause, size) or 0, target)  # noqa: B023
                row[3:] = f"{found:.3f}", f"{needed:,}" if needed else "none"
            lines.append(row)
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
    sizes = [[t.replicates for t in each.tasks.values()] for each in (study.stopped(stops), study)]
    total, most = np.array(sizes) @ costs
    notes.append(
        f"Fitting takes about {duration(total)} on one core, or {duration(total / workers)} on "
        f"{workers}{', without R' if skip_r and study.in_r else ''}."
        + f" If nothing stopped early, it would take {duration(most)} on one."
        * bool(stops)
    )
    header = ["verdict", "clause", "replicates", "chance", f"needed for {target:g}"]
    return Outcome(notes, [Grid(header, lines)] * bool(lines))
