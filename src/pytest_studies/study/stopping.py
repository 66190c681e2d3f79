"""Which of a study's scenarios, families of cells and twins in R may stop at a look."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pytest_studies.engine.spans import Span
from pytest_studies.engine.stopping import Course, Source, Stops
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.judging import (
    decisions,
    early,
    measures,
    paired,
    property_rows,
    summary,
    truth,
)
from pytest_studies.judging.arms import COVERED, REJECTED, Arm
from pytest_studies.judging.early import Knowledge
from pytest_studies.judging.plan import Key, Plan
from pytest_studies.judging.regions import FAIL, PASS, UNDECIDED, best, worst
from pytest_studies.judging.results import NOTHING_JUDGED, Verdict
from pytest_studies.judging.sample import CellRows
from pytest_studies.judging.statistic import Context
from pytest_studies.study import gathering, tables
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.tasks import family_group, twin_group


@dataclass(frozen=True)
class StudyStopping:
    """`without` names the methods that do not run."""

    study: Study
    without: Collection[str] = ()

    @property
    def start(self) -> Course:
        study, record = self.study, self.study.record
        assert record.looks
        twins = [
            twin_group(name, each.name)
            for name in record.scenarios
            for each in study.tasks[name].methods
            if each.in_r and each.reference and each.name not in self.without
        ]
        return Course.begun(record.looks, [*record.scenarios, *study.auto_families, *twins])

    def spans(self, stops: Stops) -> list[Span]:
        found = StudyDesign(self.study.stopped(stops)).spans(self.without)
        return [each for each in found if each.methods]

    def settled(self, source: Source, course: Course) -> set[str]:
        study, going = self.study.stopped(course.stops), set(course.going)
        tasks = {
            task.number
            for task in study.tasks.values()
            if going & ({family_group(family) for family, _ in task.cells} or {task.name})
        }
        wanted = [each for each in self.spans(course.stops) if each.task in tasks]
        look = _Look(study, gathering.answers(study, source(wanted), wanted), going, self.without)
        with np.errstate(all="ignore"):
            return look.of_scenarios() | look.of_families()


class _Look:
    def __init__(
        self, study: Study, answers: Answers, going: Collection[str], without: Collection[str]
    ) -> None:
        assert study.record.looks
        self._study, self._answers, self._going, self._without = study, answers, going, without
        self._terms, self._looks = study.terms(without), study.record.looks
        self._known = partial(
            early.known, margins=self._terms.margins, seed=self._terms.seed, level=self._terms.level
        )

    def of_scenarios(self) -> set[str]:
        study, terms = self._study, self._terms
        names = [name for name in study.record.scenarios if name in self._going]
        if not names:
            return set()
        cells = tables.cells(study, self._answers, names, self._without)
        twins = {
            group: (name, each.name)
            for name in names
            for each in terms.comparisons
            if (group := twin_group(name, each.name)) in self._going
        }
        places = {name: (name, "") for name in names} | twins
        known = self._known(partial(self._read_scenarios, cells, places), list(places))
        return known | {group for group, (name, _) in twins.items() if name in known}

    def _read_scenarios(
        self,
        cells: Mapping[str, Sequence[Mapping[str, CellRows]]],
        places: Mapping[str, tuple[str, str]],
        groups: Sequence[str],
        context: Context,
    ) -> dict[str, Knowledge]:
        names = dict.fromkeys(places[each][0] for each in groups)
        found = {name: list(self._verdicts(cells[name], context)) for name in names}
        readings = {}
        if len(groups) == len(places) and len(names) == len(self._study.record.scenarios):
            self._require_a_gate(v for own in found.values() for v, _ in own)
        for group in groups:
            name, twin = places[group]
            if twin:
                own = [
                    (v, o if v.is_twin else UNDECIDED) for v, o in found[name] if v.key[0] == twin
                ]
                outcomes = [PASS if outcome == PASS else UNDECIDED for _, outcome in own]
                outcomes += [UNDECIDED] * bool(self._looks.precision)
            else:
                own = [each for each in found[name] if each[0].gates]
                outcomes = [outcome for _, outcome in own]
                outcomes += [UNDECIDED] * (not self._is_precise(cells[name]))
            readings[group] = Knowledge.of(outcomes, (f for v, _ in own for f in v.findings))
        return readings

    def _require_a_gate(self, verdicts: Iterable[Verdict]) -> None:
        """Only the answers can show that a study's verdicts have no clauses."""
        study = self._study
        if not (
            self._looks.precision or study.cells or self._without or any(v.gates for v in verdicts)
        ):
            raise StudyError(f"{NOTHING_JUDGED} To only measure, give replicates or precision")

    def _verdicts(
        self, cells: Sequence[Mapping[str, CellRows]], context: Context
    ) -> Iterator[tuple[Verdict, str]]:
        """Each verdict that can bear on a stop, with what is known of it."""
        terms, of = self._terms, partial(early.outcome, looks=self._looks, level=context.level)
        for own in cells:
            valid, is_valid = None, UNDECIDED
            for name in (each for each in own if terms.has_truth and terms.gates(each)):
                verdict = truth.verdict(own[name], terms, context)
                yield verdict, (outcome := of(verdict.findings, verdict.loss))
                if name == terms.subject:
                    valid, is_valid = verdict, outcome
            for each in (each for each in terms.comparisons if each.name in own):
                pair = paired.Pair(own[terms.subject or ""], own[each.name], each, valid)
                verdict = paired.test(pair, terms, context)[0]
                outcome = of(verdict.findings, verdict.loss)
                if verdict.better:
                    others = of([*verdict.findings[1:], verdict.better], verdict.loss)
                    outcome = best([outcome, worst([others, is_valid])])
                yield verdict, outcome

    def _is_precise(self, cells: Sequence[Mapping[str, CellRows]]) -> bool:
        if self._looks.precision is None:
            return True
        every = [each for own in cells for each in own.values()]
        means = (summary.means_of(each, self._terms, measures.RATES).values() for each in every)
        rates = [each for own in means for each in own if not ((each < 0) | (each > 1)).any()]
        return self._looks.is_precise(rates, max((len(each.arm) for each in every), default=0))

    def of_families(self) -> set[str]:
        study, terms = self._study, self._terms
        groups_of = {family_group(each.family): each.family for each in study.record.cells}
        if not (groups := [each for each in study.auto_families if each in self._going]):
            return set()
        plan = study.plan.only([groups_of[each] for each in groups])
        frame, records = tables.property_table(study, self._answers, plan)
        arms = property_rows.arms_of(property_rows.split(frame, plan), records, plan, terms)
        plan = plan.given(arms, terms.margins)

        def read(groups: Sequence[str], context: Context) -> dict[str, Knowledge]:
            return {g: self._read_family(plan.only([groups_of[g]]), arms, context) for g in groups}

        return self._known(read, groups)

    def _read_family(self, plan: Plan, arms: Mapping[Key, Arm], context: Context) -> Knowledge:
        terms, outcomes, findings = self._terms, defaultdict(list), []
        for check in plan.checks if terms.gates(terms.subject) else ():
            decided = decisions.run_check(check, arms, plan, context, terms.bound(terms.subject))
            outcome = early.outcome([decided.finding], decided.loss, self._looks, context.level)
            if not any(map(self._study.is_auto, check.reads)):
                # More replicates of the other cells would not change it.
                outcome = FAIL if decided.outcome == FAIL else PASS
            findings.append(decided.finding)
            for key in check.rows:
                outcomes[key].append(outcome)
        shared = [
            worst(o for key in group for o in outcomes[key]) for group in plan.groups.values()
        ]
        own = [arms[each.key] for each in plan.cells if self._study.is_auto(each.key)]
        rates = [arm[name] for arm in own for name in (COVERED, REJECTED)]
        is_precise = self._looks.is_precise(rates, max(map(len, own)))
        return Knowledge.of([*shared, PASS if is_precise else UNDECIDED], findings)
