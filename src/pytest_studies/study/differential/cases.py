"""Judging perturbed rows twice, and comparing the two verdicts."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed
from pytest_studies.judging import clauses, decisions, property_rows
from pytest_studies.judging.arms import COVERED, ERROR, REJECTED, SE, WIDTH, Arm, extra
from pytest_studies.judging.decisions import Decided, Decision
from pytest_studies.judging.plan import Check, Key, Plan
from pytest_studies.judging.regions import PASS
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import Terms
from pytest_studies.runtime import usercode
from pytest_studies.study import tables
from pytest_studies.study.differential import perturbations
from pytest_studies.study.differential.perturbations import Perturbation
from pytest_studies.study.differential.plain import PlainSummarizer
from pytest_studies.study.differential.plain_statistics import PlainCell, PlainStatistics
from pytest_studies.study.published import Published

DRAWS = 200
#: A study's own summarizer resamples for itself, so the engine's bounds must be steadier.
_DRAWS_AGAINST_OWN, _NEAR_A_LIMIT = 4000, 0.01


@dataclass(frozen=True)
class Case:
    """The engine's decisions under one perturbation."""

    perturbation: Perturbation
    arms: Mapping[Key, Arm]
    decided: list[Decided]
    decisions: dict[Key, Decision]


class Specimen:
    """Property rows with their rules."""

    def __init__(
        self,
        plan: Plan,
        terms: Terms,
        frame: pd.DataFrame,
        records: pd.DataFrame,
        summarizer: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
    ) -> None:
        self._terms, self._summarizer = terms, summarizer
        self.margins = terms.margins
        self._frames = property_rows.split(frame, plan)
        self.arms = property_rows.arms_of(self._frames, records, plan, terms)
        self.plan = plan.given(self.arms, terms.margins)
        self._draws = _DRAWS_AGAINST_OWN if summarizer else DRAWS
        margins = dataclasses.replace(terms.margins, bootstrap_replicates=self._draws)
        self._context = Context(margins, terms.seed)
        self._stored: dict[Check, Decided] = {}
        #: Differences from the study's own summarizer that its resampling can explain.
        self.near_misses: list[str] = []

    @classmethod
    def of(cls, published: Published) -> Specimen:
        study = published.study
        frame, records = tables.property_table(study, published.answers, study.plan)
        terms = dataclasses.replace(study.terms(), margins=study.widened_margins, looks=None)
        return cls(study.plan, terms, frame, records, study.record.summarizer)

    def checks(self, family: str, clause: str | None = None) -> list[Check]:
        own = (each for each in self.plan.checks if each.rows[0][0] == family)
        return [each for each in own if clause in (None, each.clause.name)]

    def source(self, family: str) -> str:
        """The family whose cells a family's clauses read."""
        return self.checks(family)[0].reads[0][0]

    def run(self, check: Check, arms: Mapping[Key, Arm]) -> Decided:
        # A resampled statistic reads only the errors, the standard errors and the widths.
        stored = all(
            arms[key] is self.arms[key]
            or (
                check.clause.statistic.resampled
                and all(arms[key][name] is self.arms[key][name] for name in (ERROR, SE, WIDTH))
            )
            for key in check.reads
        )
        if not stored:
            return decisions.run_check(check, arms, self.plan, self._context, None)
        if check not in self._stored:
            self._stored[check] = decisions.run_check(
                check, self.arms, self.plan, self._context, None
            )
        return self._stored[check]

    def case(self, family: str, perturbation: Perturbation) -> Case:
        arms = perturbations.apply(perturbation, self.arms, self.plan)
        decided = [self.run(check, arms) for check in self.checks(family)]
        return Case(perturbation, arms, decided, decisions.decide(self.plan, decided))

    def standard_cases(self, family: str) -> Iterator[Case]:
        """The stored rows, and then every standard step."""
        steps = perturbations.grid(self.plan, self.arms, self.source(family))
        return (self.case(family, each) for each in [(), *((step,) for step in steps)])

    @cached_property
    def _plain(self) -> PlainSummarizer:
        level = self._terms.margins.confidence_level
        statistics = PlainStatistics(self._terms.seed, level, self._draws)
        return PlainSummarizer(self.plan.rows, self.plan.rules, statistics)

    @cached_property
    def _plain_cells(self) -> dict[Key, PlainCell]:
        return {key: _plain_cell(key, arm) for key, arm in self.arms.items()}

    def require_agreement(self, family: str, case: Case) -> None:
        """The engine and the study's own summarizer, or else the plain one, must agree."""
        own = self._own_summary(case, family) if self._summarizer else {}
        changed = {
            k: _plain_cell(k, arm) for k, arm in case.arms.items() if arm is not self.arms[k]
        }
        summary = own or self._plain.summarize(family, self._plain_cells | changed)
        for key in (key for key in self.plan.groups if key[0] == family):
            decision = case.decisions.get(key)
            ours = decision and (decision.outcome == PASS, decision.property_outcome == PASS)
            if key not in summary:
                raise StudyError(f"the study's summarizer gives no verdict for {'/'.join(key)}")
            if ours == summary[key][:2]:
                continue
            group = [
                each for each in case.decided if set(each.check.rows) & set(self.plan.groups[key])
            ]
            red = dict.fromkeys(
                [e.finding.name for e in group if e.outcome != PASS] + summary[key][2]
            )
            whose = "study's own" if own else "plain"
            message = (
                f"under {perturbations.text(case.perturbation)}, {'/'.join(key)} has (passed, "
                f"property_passed) = {ours} by its rule, but {summary[key][:2]} by the "
                f"{whose} summarizer. "
                + (
                    f"The clauses at issue: {listed(red)}"
                    if red
                    else "Every clause of the rule passes"
                )
            )
            if not (own and _resampling_explains(group)):
                raise StudyError(message)
            self.near_misses.append(message)

    def _own_summary(self, case: Case, family: str) -> dict[Key, tuple[bool, bool, list[str]]]:
        assert self._summarizer
        parts = [
            _perturbed(frame, case.arms[key], self.arms[key]) for key, frame in self._frames.items()
        ]
        try:
            table = self._summarizer(pd.concat(parts, ignore_index=True))
        except Exception as error:
            raise StudyError(
                f"the study's summarizer failed:\n{usercode.user_traceback(error)}"
            ) from None
        columns = ["property", "cell", "passed", "property_passed"]
        if not isinstance(table, pd.DataFrame) or not set(columns) <= set(table):
            raise StudyError(
                f"the study's summarizer must return a DataFrame with {listed(columns)}"
            )
        rows = table.loc[table["property"] == family, columns].dropna().itertuples(index=False)
        return {(name, cell): (bool(own), bool(whole), []) for name, cell, own, whole in rows}

    def require_no_loss_identity(self, family: str) -> None:
        """With nothing lost, every candidate of every clause gives the complete-case measure."""
        for check in self.checks(family):
            statistic = check.clause.statistic
            read = decisions.arms_read(check, self.arms, self.plan)
            ids = np.intersect1d(read[0].ids, read[-1].ids)
            arms = statistic.view([a.on(ids if statistic.shape == "pair" else a.ids) for a in read])
            with np.errstate(all="ignore"):
                complete = statistic.measure(arms, self._context)
                candidates = statistic.candidates(arms, 0.0) or ()
                measures = [
                    (name, statistic.measure(each, self._context)) for name, each in candidates
                ]
                measures += clauses.candidate_measures(statistic, arms, self._context) or []
            for name, measure in measures:
                if repr(measure) != repr(complete):
                    raise StudyError(
                        f"with nothing lost, the candidate {name!r} of {check.clause.name!r} gives "
                        f"{measure}, but the complete case gives {complete}"
                    )


def _plain_cell(key: Key, arm: Arm) -> PlainCell:
    return PlainCell(key, arm.n, arm.efficiency_bound, arm.ids, dict(arm.columns), arm.truth_error)


def _resampling_explains(group: Sequence[Decided]) -> bool:
    """Whether the verdict hangs only on bootstrap bounds that are next to their limits."""
    near = [
        each
        for each in group
        if (found := each.finding).statistic.resampled
        and found.bands.tolerates(found.measure)
        and abs(found.bands.margin.slack(found.measure)) <= _NEAR_A_LIMIT
    ]
    return bool(near) and all(each.outcome == PASS or each in near for each in group)


def _perturbed(frame: pd.DataFrame, arm: Arm, stored: Arm) -> pd.DataFrame:
    if arm is stored:
        return frame
    extras = {
        name.removeprefix(extra("")): arm[name]
        for name in arm.columns
        if name.startswith(extra(""))
    }
    indicators = {name: pd.array(arm[name], dtype="Int8") for name in (COVERED, REJECTED)}
    spread = {WIDTH: arm[WIDTH]} if arm.gives_intervals_alone else {"std_error": arm[SE]}
    return frame.assign(estimate=frame["truth"] + arm[ERROR], **spread, **indicators, **extras)
