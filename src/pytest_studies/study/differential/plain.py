"""The plain summarizer: each row's verdict from the rules, by loops of its own.

It reads the declared rows and rules, and none of the checks or groups that the engine resolved.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from pytest_studies.study.differential.plain_statistics import Interval, PlainCell, PlainStatistics

Key = tuple[str, str]
#: For each row: `passed`, `property_passed`, and the clauses of its group that do not pass.
Summary = dict[Key, tuple[bool, bool, list[str]]]


def _is_two_sided(statistic: Any) -> bool:
    return bool(getattr(statistic, "rms_from_below", False))


def _lies_in(interval: Interval, region: Any, below: Interval) -> bool:
    """`below` is the interval that lower limits read."""
    lower, upper = below[1], interval[2]
    if not all(map(math.isfinite, (*interval, *below))):
        return False
    match region.kind, region.limits:
        case "within", (a, b):
            return bool(a <= lower and upper <= b)
        case "outside", (a, b):
            return bool(upper < a or b < interval[1])
        case "at_least", (a,):
            return bool(lower >= a)
        case "at_most", (b,):
            return bool(upper <= b)
        case "above", (a,):
            return bool(lower > a)
        case "below", (b,):
            return bool(upper < b)
    return any(_lies_in(interval, part, below) for part in region.parts)


def _picks(clause: Any, row: Any) -> bool:
    if clause.statistic.shape != "pair" and clause.role != row.role:
        return False
    if clause.given_bound and not row.efficiency_bound:
        return False
    if clause.given_se is not None and clause.given_se != row.has_se:
        return False
    if clause.except_kind is not None and fnmatchcase(row.kind, clause.except_kind):
        return False
    return fnmatchcase(row.kind, clause.kind)


def _readings(clause: Any, rule: Any, rows: Sequence[Any]) -> list[list[Any]]:
    """Each set of rows that a clause is measured on."""
    picked = [row for row in rows if _picks(clause, row)]
    for other in rule.clauses:
        if other.replaces == clause.name:
            picked = [row for row in picked if not _picks(other, row)]
    if clause.statistic.shape == "pair":
        return [
            [one, other]
            for one in picked
            for other in picked
            if (one.role, other.role) == ("positive", "control")
            and (one.pair or one.label) == (other.pair or other.label)
        ]
    if clause.statistic.shape == "ladder" and not any(row.rungs for row in picked):
        by_size = sorted(picked, key=lambda row: row.n)
        return [[r for r in by_size if r.label == label] for label in {r.label for r in picked}]
    return [[row] for row in picked]


class PlainSummarizer:
    def __init__(
        self, rows: Mapping[Key, Any], rules: Mapping[str, Any], statistics: PlainStatistics
    ) -> None:
        self._rows, self._rules = rows, rules
        self._measure = functools.lru_cache(256)(statistics.measure)
        self._rms_ratio = functools.lru_cache(256)(statistics.rms_ratio)

    def _passes(self, clause: Any, reading: Sequence[Any], cells: Mapping[Key, PlainCell]) -> bool:
        read = []
        for key in reading[0].rungs or [row.key for row in reading]:
            budget = self._rows[key].verdict_replicates
            whole = budget is None or clause.statistic.shape == "ladder"
            read.append(cells[key] if whole else cells[key].keeping(np.arange(budget or 0)))
        statistic, found = clause.statistic, self._measure(clause.statistic, tuple(read))
        below = self._rms_ratio(statistic, read[0]) if _is_two_sided(statistic) else found
        if not _lies_in(found, clause.region, below):
            return False
        if clause.tolerance is None:
            return True
        if type(statistic).__name__ == "OverCoverage":
            found = below = (read[0]["covered"].mean(),) * 3
        return _lies_in((found[0],) * 3, clause.tolerance, (below[0],) * 3)

    def summarize(self, family: str, cells: Mapping[Key, PlainCell]) -> Summary:
        rule = self._rules[family]
        rows = [r for r in self._rows.values() if r.family == family and r.role != "diagnostic"]
        results = [
            (clause.name, [row.key for row in reading], self._passes(clause, reading, cells))
            for clause in rule.clauses
            for reading in _readings(clause, rule, rows)
        ]
        summary = {}
        for row in rows:
            mine = [(keys, passes) for _, keys, passes in results if row.key in keys]
            own = [passes for keys, passes in mine if len(keys) == 1] or [
                passes for _, passes in mine
            ]
            group = {key for keys, _ in mine for key in keys}
            for other in rows:
                if (
                    rule.group == "family"
                    or (rule.group == "label" and other.label == row.label)
                    or (rule.group == "pair" and row.pair and other.pair == row.pair)
                ):
                    group.add(other.key)
            red = [
                name for name, keys, passes in results if not passes and group.intersection(keys)
            ]
            summary[row.key] = all(own), not red, red
        return summary
