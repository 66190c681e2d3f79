"""Judging a table of replicates: the summary, the truth tests and the paired tests."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.errors import StudyError
from pytest_studies.judging import kind_rows, losses, paired, rows, summary, truth
from pytest_studies.judging.clauses import BOUND_EXCEEDED
from pytest_studies.judging.kinds import KIND
from pytest_studies.judging.regions import FAIL
from pytest_studies.judging.results import Judgement, Verdict, table
from pytest_studies.judging.sample import CellRows, displacements
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import Terms

Key = tuple[str, str, str]

ROWS, RECORDS, DIFFERENCES = "replicates.csv.gz", "failures.csv", "differences.csv"
#: The truth test of a twin that stopped before its scenario did.
UNFINISHED = "not run to the end"
_ACCOUNTING_KEY = ["implementation", "reference", "scenario", "estimand"]
_READ = (
    *("n", "truth", "estimate", "inference_estimate", "std_error", "ci_lower", "ci_upper"),
    *("covered", "initial_estimate", "df", "p_value"),
)
# Cells resampled in one pass. Their moments are in memory together.
_BATCH = 48


def judge_rows(
    frame: pd.DataFrame, records: pd.DataFrame, requested: Mapping[Key, np.ndarray], terms: Terms
) -> Judgement:
    """Judge rows that `rows.complete` has checked.

    `requested` gives each declared (implementation, scenario, estimand) its replicate ids. Every
    id must have either a row or a failure record.
    """
    context = Context(terms.margins, terms.seed, terms.level, tips=terms.tips)
    sheet, batch = _Sheet(terms, context, _targeting_witnesses(frame, terms)), []
    names = sorted({key[0] for key in requested}) if terms.is_lenient else terms.ungated
    for place, own in cells(frame, records, requested, terms):
        batch.append(own)
        for key in (key for name in names if (key := (name, *place)) in requested):
            if key[0] not in own:
                kept = frame["replicate"][(frame[rows.KEY] == key).all(axis=1)]
                sheet.add_empty(
                    key, requested[key][~np.isin(requested[key], kept)], len(requested[key])
                )
        if sum(map(len, batch)) >= _BATCH:
            sheet.add(batch)
            batch = []
    sheet.add(batch)
    return sheet.judgement(frame, records)


def cells(
    frame: pd.DataFrame, records: pd.DataFrame, requested: Mapping[Key, np.ndarray], terms: Terms
) -> Iterator[tuple[tuple[str, str], dict[str, CellRows]]]:
    """For each scenario and estimand, the rows of each implementation that can be judged."""
    positions = rows.Cells(frame, rows.KEY).positions()
    kinds = kind_rows.names(frame) if KIND in frame else None
    read = {
        *_READ,
        *(name for kind in terms.kinds.values() for name in kind.columns if KIND in frame),
    }
    columns = {name: rows.numbers(frame, name) for name in read if name in frame}
    columns["replicate"] = frame["replicate"].to_numpy(np.int64)
    columns["inference_scale"] = rows.scale_codes(frame)
    for key in positions.keys() - requested.keys():
        raise StudyError(f"the rows hold the cell {key}, which is not declared")
    layout: dict[tuple[str, str], list[Key]] = defaultdict(list)
    for key in requested:
        layout[key[1:]].append(key)
    lookup = losses.Records(records)
    for place, group in layout.items():
        found = {}
        for key in group:
            at = positions.get(key, np.empty(0, int))
            # Rivals that gate nothing are shown as they are, even with too few rows to judge.
            is_rival = key[0] in terms.ungated and key[0] != terms.subject
            if len(at) > 1 or not (is_rival or terms.is_lenient):
                own = {name: each[at] for name, each in columns.items()}
                kind = terms.kinds.get(kinds[at[0]]) if kinds is not None and len(at) else None
                found[key[0]] = CellRows.of(key, own, requested[key], lookup, terms, kind)
        yield place, found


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
        with np.errstate(all="ignore"):
            if self.terms.comparisons and self.terms.has_truth:
                self.context.bootstrap.prepare(
                    [each.arm for own in batch for each in own.values() if not each.kind]
                )
            for samples in batch:
                self._add_estimand(samples)

    def add_empty(self, key: Key, lost: np.ndarray, requested: int) -> None:
        row: dict[str, object] = dict(zip(rows.KEY, key, strict=True))
        row |= {"replicates": requested - len(lost), "failed_replicates": len(lost)}
        self.rows["summary"].append(row)
        self.rows["truth"].append(row | {"passed": False, "outcome": FAIL, "gate": BOUND_EXCEEDED})
        if self.terms.is_lenient:
            loss = losses.Loss(requested, len(lost), len(lost), self.terms.bound(key[0]))
            own: dict[str, Any] = {
                "gate": BOUND_EXCEEDED,
                "loss": loss,
                "telling_replicate": int(lost[0]),
            }
            self.verdicts.append(Verdict("truth", key, FAIL, (), **own))

    def _add_estimand(self, samples: dict[str, CellRows]) -> None:
        terms, tested = self.terms, {}
        comparisons = [each for each in terms.comparisons if each.name in samples]
        baselines = [*(each.name for each in comparisons), *terms.methods]
        baseline = samples.get(baselines[0]) if baselines else None
        for name, sample in samples.items():
            self.rows["summary"].append(summary.summarize(sample, baseline, terms))
            if terms.has_truth:
                verdict, row = truth.test(sample, terms, self.context)
                if sample.arm.requested < max(each.arm.requested for each in samples.values()):
                    row |= {"passed": None, "outcome": UNFINISHED}
                    verdict = replace(verdict, outcome=UNFINISHED)
                else:
                    tested[name] = verdict
                self._keep(verdict, row, dict(zip(rows.KEY, sample.key, strict=True)))
        if equals := [samples[name] for name in terms.methods if name in samples]:
            self.rows["differences"] += summary.differences(equals, terms)
        if terms.subject not in samples:
            return
        for each in comparisons:
            sides = terms.subject, each.name
            pair = paired.Pair(
                samples[sides[0]],
                samples[sides[1]],
                each,
                tested.get(sides[0]),
                tested.get(sides[1]),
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

    def _table(self, name: str, columns: Sequence[str], keys: int) -> pd.DataFrame:
        """Other kinds of answer add their own columns to those of estimates."""
        own = (row for row in self.rows[name] if KIND in row or "other" in row)
        return table(self.rows[name], [*dict.fromkeys(itertools.chain(columns, *own))], keys)

    def judgement(self, frame: pd.DataFrame, records: pd.DataFrame) -> Judgement:
        tables = {
            ROWS: frame,
            "summary.csv": self._table("summary", summary.columns(self.terms), 3),
            "performance-tests.csv": self._table("truth", truth.columns(self.terms), 3),
            "equivalence.csv": table(self.rows["paired"], paired.COLUMNS, 4),
        }
        if self.terms.methods:
            tables[DIFFERENCES] = self._table("differences", summary.DIFFERENCE_COLUMNS, 4)
        if len(records):
            columns = [*_ACCOUNTING_KEY, *losses.ACCOUNTING_COLUMNS, *paired.WITNESS_COLUMNS]
            tables[RECORDS] = records
            tables["failure-accounting.csv"] = table(self.rows["accounting"], columns, 4)
        return Judgement(tuple(self.verdicts), tables)
