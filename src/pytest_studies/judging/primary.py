"""Judging a table of replicates: the summary, the truth tests and the paired tests."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError
from pytest_studies.judging import losses, paired, rows, summary, truth
from pytest_studies.judging.results import Judgement, Verdict, table
from pytest_studies.judging.sample import CellRows, displacements
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import Terms

Key = tuple[str, str, str]

ROWS, RECORDS = "replicates.csv.gz", "failures.csv"
_ACCOUNTING_KEY = ["implementation", "reference", "scenario", "estimand"]
# Estimands resampled in one pass. Their moments are in memory together.
_BATCH = 24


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
    layout: dict[str, dict[str, list[Key]]] = defaultdict(lambda: defaultdict(list))
    for key in requested:
        layout[key[1]][key[2]].append(key)

    lookup = losses.Records(records)
    sheet = _Sheet(terms, Context(terms.margins, terms.seed), _targeting_witnesses(frame, terms))
    for estimands in layout.values():
        groups = list(estimands.values())
        for start in range(0, len(groups), _BATCH):
            batch = [
                [
                    CellRows.of(
                        key, frame.iloc[positions.get(key, [])], requested[key], lookup, terms
                    )
                    for key in group
                ]
                for group in groups[start : start + _BATCH]
            ]
            with np.errstate(all="ignore"):
                sheet.add(batch)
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

    def add(self, batch: list[list[CellRows]]) -> None:
        resampled = [leg.statistic for leg in truth.legs(self.terms) if leg.statistic.resampled]
        arms = [sample.arm for sample in itertools.chain(*batch)]
        with_se = [arm for arm in arms if not arm.gives_intervals_alone]
        views = [view for arm in with_se for each in resampled for view in each.view([arm])]
        self.context.bootstrap.prepare(arms + views if self.terms.comparisons else views)
        for samples in batch:
            self._add_estimand({sample.key[0]: sample for sample in samples})

    def _add_estimand(self, samples: dict[str, CellRows]) -> None:
        terms, tested = self.terms, {}
        comparisons = [each for each in terms.comparisons if each.name in samples]
        baseline = samples[comparisons[0].name] if comparisons else None
        for name, sample in samples.items():
            self.rows["summary"].append(summary.summarize(sample, baseline, terms))
            tested[name], row = truth.test(sample, terms, self.context)
            self._keep(tested[name], row, dict(zip(rows.KEY, sample.key, strict=True)))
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
        if len(records):
            columns = [*_ACCOUNTING_KEY, *losses.ACCOUNTING_COLUMNS, *paired.WITNESS_COLUMNS]
            tables[RECORDS] = records
            tables["failure-accounting.csv"] = table(self.rows["accounting"], columns, 4)
        return Judgement(tuple(self.verdicts), tables)
