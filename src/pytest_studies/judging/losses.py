"""Matching a cell's missing replicates with failure records, and tabulating their accounting."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.errors import StudyError, listed
from pytest_studies.judging.clauses import BOUND_EXCEEDED, Finding, allowance

ACCOUNTING_COLUMNS = [
    *("requested", "lost", "bound", "allowed", "clause", "statistic", "tier", "label"),
    *("range_lower", "range_upper", "complete_slack", "worst_slack", "worst_candidate"),
    *("tipping_point", "gate"),
]


class Records:
    """Failure records, looked up by cell."""

    def __init__(self, records: pd.DataFrame) -> None:
        self._by_cell: dict[tuple[str, str, str], list[Any]] = defaultdict(list[Any])
        for each in records.itertuples() if len(records) else ():
            for scenario in {each.scenarios, *each.scenarios.split(";")}:
                self._by_cell[each.implementation, scenario, each.estimands].append(each)

    def of(self, implementation: str, scenario: str, estimand: str = "") -> list[Any]:
        """The records of a cell: those for its estimand, and those for every estimand."""
        keys = {(implementation, scenario, ""), (implementation, scenario, estimand)}
        return [each for key in keys for each in self._by_cell.get(key, ())]


def lost_ids(cell: str, kept: np.ndarray, requested: np.ndarray, records: list[Any]) -> np.ndarray:
    """The ids that a cell lacks. Each must have a record, and none may have a row as well."""
    if not records and len(kept) > 1 and np.array_equal(kept, requested):
        return kept[:0]
    lost = np.setdiff1d(requested, kept, assume_unique=True)
    recorded = np.unique(np.array([each.replicate for each in records], dtype=np.int64))
    for ids, problem in (
        (np.setdiff1d(kept, requested, assume_unique=True), "that were not requested"),
        (np.setdiff1d(lost, recorded), "missing, with no failure record"),
        (np.setdiff1d(recorded, lost), "with a failure record that is no loss"),
    ):
        if len(ids):
            raise StudyError(f"{cell} has replicates {problem}: {listed(ids.tolist())}")
    if len(kept) < 2:
        cause = f" (replicate {records[0].replicate}: {records[0].message})" if records else ""
        raise StudyError(f"{cell} needs at least 2 valid rows, but has {len(kept)}{cause}")
    return lost


@dataclass(frozen=True)
class Loss:
    """How many replicates a cell lost, and how many of them count against its bound."""

    requested: int
    lost: int
    charged: int
    bound: float

    @property
    def allowed(self) -> int:
        return allowance(self.bound, self.requested)

    @property
    def exceeded(self) -> bool:
        return self.charged > self.allowed


def binding(losses: Iterable[Loss]) -> Loss:
    """Of the sides that lost something, the one nearest to its bound or farthest past it."""
    return max(losses, key=lambda loss: (loss.lost > 0, loss.charged - loss.allowed))


def accounting_rows(loss: Loss, findings: Sequence[Finding]) -> Iterator[dict[str, object]]:
    """One row for each clause that read a loss, or one alone for a cell over its bound."""
    common = {name: getattr(loss, name) for name in ACCOUNTING_COLUMNS[:4]}
    if loss.exceeded:
        yield {**common, "clause": "bound", "gate": BOUND_EXCEEDED}
        return
    for finding in findings:
        if account := finding.account:
            accountable = bool(account.worst_candidate)
            yield {
                **common,
                "clause": finding.name,
                "statistic": finding.statistic.id,
                "tier": account.tier,
                "label": finding.statistic.label if accountable else None,
                "range_lower": account.assumed_range[0],
                "range_upper": account.assumed_range[1],
                "complete_slack": finding.slack,
                "worst_slack": account.worst_slack,
                "worst_candidate": account.worst_candidate,
                "tipping_point": account.tipping_point,
                "gate": account.gate,
            }
