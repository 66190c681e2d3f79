"""Judging a table of replicates: the summary, the truth tests and the paired tests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError
from pytest_studies.judging import losses, paired, rows, summary, truth
from pytest_studies.judging.clauses import BOUND_EXCEEDED
from pytest_studies.judging.regions import FAIL
from pytest_studies.judging.results import Judgement, Verdict, table
from pytest_studies.judging.sample import CellRows, displacements
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import Terms

Key = tuple[str, str, str]

ROWS, RECORDS, DIFFERENCES = "replicates.csv.gz", "failures.csv", "differences.csv"
_ACCOUNTING_KEY = ["implementation", "reference", "scenario", "estimand"]
# Cells resampled in one pass. Their moments are in memory together.
_BATCH = 48


def judge_rows(
    frame: pd.DataFrame, records: pd.DataFrame, requested: Mapping[Key, np.ndarray], terms: Terms
) -> Judgement:
    """Judge rows that `rows.complete` has checked.

    `requested` gives each declared (implementation, scenario, estimand) its replicate ids. Every
    id must have either a row or a failure record.
    """
    positions = frame.groupby(rows.KEY, sort=False, observed=True).indices
    for key in positions.keys() - requested.keys():
        raise StudyError(f"the rows hold the cell {key}, which is not declared")
    layout: dict[tuple[str, str], list[Key]] = defaultdict(list)
    for key in requested:
        layout[key[1:]].append(key)
    lookup = losses.Records(records)
    sheet = _Sheet(terms, Context(terms.margins, terms.seed), _targeting_witnesses(frame, terms))
    batch: list[dict[str, CellRows]] = []
    for count, group in enumerate(layout.values(), 1):
        batch.append({})
        for key in group:
            own = frame.iloc[positions.get(key, [])]
            # Rivals that gate nothing are shown as they are, even with too few rows to judge.
            if len(own) < 2 and key[0] in terms.ungated and key[0] != terms.subject:
                sheet.add_empty(key, len(own), len(requested[key]))
            else:
                batch[-1][key[0]] = CellRows.of(key, own, requested[key], lookup, terms)
        if count == len(layout) or sum(map(len, batch)) >= _BATCH:
            with np.errstate(all="ignore"):
                sheet.add(batch)
            batch = []
    return sheet.judgement(frame, records)


def _targeting_witnesses(frame: pd.DataFrame, terms: Terms) -> dict[str, bool | None]:
    """For each reference, whether any estimate of it or the subject left its initial value."""
    witnesses = {}
    for each in terms.comparisons:
        moved = displacements(frame[frame["implementation"].isin([terms.subject, each.name])])
        witnesses[each.name] = bool(moved.max() > 0.001) if len(moved) else None
    return witnesses


@dataclass
class _Sheet:
    """The rows of the output tables, as they are worked out."""

    terms: Terms
    context: Context
    targeted: dict[str, bool | None]
    verdicts: list[Verdict] = field(default_factory=list)
    rows: dict[str, list[dict[str, object]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, batch: list[dict[str, CellRows]]) -> None:
        resampled = [leg.statistic for leg in truth.legs(self.terms) if leg.statistic.resampled]
        arms = [sample.arm for samples in batch for sample in samples.values()]
        with_se = [arm for arm in arms if not arm.gives_intervals_alone]
        views = [view for arm in with_se for each in resampled for view in each.view([arm])]
        self.context.bootstrap.prepare(arms + views if self.terms.comparisons else views)
        for samples in batch:
            self._add_estimand(samples)

    def add_empty(self, key: Key, kept: int, requested: int) -> None:
        row: dict[str, object] = dict(zip(rows.KEY, key, strict=True))
        row |= {"replicates": kept, "failed_replicates": requested - kept}
        self.rows["summary"].append(row)
        self.rows["truth"].append(row | {"passed": False, "outcome": FAIL, "gate": BOUND_EXCEEDED})

    def _add_estimand(self, samples: dict[str, CellRows]) -> None:
        terms, tested = self.terms, {}
        comparisons = [each for each in terms.comparisons if each.name in samples]
        baselines = [*(each.name for each in comparisons), *terms.methods]
        baseline = samples.get(baselines[0]) if baselines else None
        values = {name: summary.replicates_of(sample, terms) for name, sample in samples.items()}
        for name, sample in samples.items():
            self.rows["summary"].append(summary.summarize(sample, values[name], baseline, terms))
            tested[name], row = truth.test(sample, terms, self.context)
            self._keep(tested[name], row, dict(zip(rows.KEY, sample.key, strict=True)))
        if equals := [(samples[name], values[name]) for name in terms.methods if name in samples]:
            self.rows["differences"] += summary.differences(equals)
        if terms.subject not in samples:
            return
        for each in comparisons:
            sides = terms.subject, each.name
            pair = paired.Pair(
                samples[sides[0]],
                samples[sides[1]],
                each,
                tested[sides[0]],
                tested[sides[1]],
                self.targeted[each.name],
            )
            verdict, row = paired.test(pair, terms, self.context)
            key = dict(zip(_ACCOUNTING_KEY, (*sides, *verdict.key[1:]), strict=True))
            self._keep(verdict, row, {**key, **(paired.loss_witness(pair) if verdict.gate else {})})

    def _keep(self, verdict: Verdict, row: dict[str, object], key: Mapping[str, object]) -> None:
        self.verdicts.append(verdict)
        self.rows[verdict.kind].append(row)
        assert verdict.loss
        accounting = losses.accounting_rows(verdict.loss, verdict.findings)
        self.rows["accounting"] += [{**key, **each} for each in accounting]

    def judgement(self, frame: pd.DataFrame, records: pd.DataFrame) -> Judgement:
        tables = {
            ROWS: frame,
            "summary.csv": table(self.rows["summary"], summary.columns(self.terms), 3),
            "performance-tests.csv": table(self.rows["truth"], truth.columns(self.terms), 3),
            "equivalence.csv": table(self.rows["paired"], paired.COLUMNS, 4),
        }
        if self.terms.methods:
            tables[DIFFERENCES] = table(self.rows["differences"], summary.DIFFERENCE_COLUMNS, 4)
        if len(records):
            columns = [*_ACCOUNTING_KEY, *losses.ACCOUNTING_COLUMNS, *paired.WITNESS_COLUMNS]
            tables[RECORDS] = records
            tables["failure-accounting.csv"] = table(self.rows["accounting"], columns, 4)
        return Judgement(tuple(self.verdicts), tables)
