"""What judging returns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.judging.clauses import Finding
from pytest_studies.judging.losses import Loss
from pytest_studies.judging.regions import PASS
from pytest_studies.judging.terms import item_name

#: The outcome of a cell that no clause reads. It gates nothing.
MEASURED = "measured"
NOTHING_JUDGED = (
    "no clause reads these answers, so nothing could fail. A p-value under the alternative needs "
    "Margins(power=...), a Score a region as its truth, and Discoveries an effect that is not real."
)


@dataclass(frozen=True)
class Verdict:
    """One row of a verdict table, with the findings behind it."""

    kind: str
    key: tuple[str, ...]
    outcome: str
    findings: tuple[Finding, ...]
    #: A reference's truth test is published, but decides nothing.
    gates: bool = True
    gate: str = ""
    loss: Loss | None = None
    #: The coverage with lost replicates counted as misses, where any were lost.
    unconditional_coverage: float | None = None
    route: str = ""
    #: The replicate most worth looking at: a lost one, or else the most extreme.
    telling_replicate: int | None = None
    #: Causes of the outcome that no finding states.
    causes: tuple[str, ...] = ()
    #: Its simulated truth is so rough that no number of replicates would settle it.
    has_rough_truth: bool = False
    #: Of a paired test: what may stand in for its first finding, and whether no sample differs.
    better: Finding | None = None
    is_twin: bool = False

    @property
    def name(self) -> str:
        return item_name(self.kind, self.key)

    @property
    def passed(self) -> bool:
        return self.outcome == PASS


@dataclass(frozen=True)
class Judgement:
    """The verdicts, and every table by its file name."""

    verdicts: tuple[Verdict, ...] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def outcomes(self) -> dict[str, str]:
        """The outcome of each verdict that gates, by its name."""
        return {each.name: each.outcome for each in self.verdicts if each.gates}

    @property
    def passed(self) -> bool:
        """Whether there are verdicts that gate, and all of them pass."""
        return set(self.outcomes.values()) == {PASS}

    def __or__(self, other: Judgement) -> Judgement:
        return Judgement(self.verdicts + other.verdicts, {**self.tables, **other.tables})


def clause_entry(finding: Finding) -> dict[str, object]:
    """A finding as it stands in the column `clauses`."""
    reading = finding.reading
    measure = reading.measure
    value, *interval = (
        each if math.isfinite(each) else None
        for each in (measure.value, measure.lower, measure.upper)
    )
    return {
        "name": finding.name,
        "value": value,
        "interval": interval,
        "region": str(reading.margin or ""),
        "tolerance": str(reading.tolerance or ""),
        "outcome": finding.outcome,
    }


def table(rows: Iterable[Mapping[str, object]], columns: Sequence[str], keys: int) -> pd.DataFrame:
    """Rows as a table, sorted by its first `keys` columns. Counts and flags survive blanks."""
    rows = sorted(rows, key=lambda row: [row.get(name) or "" for name in columns[:keys]])
    return pd.DataFrame({name: _column([row.get(name) for row in rows]) for name in columns})


def _column(values: list[Any]) -> Any:
    present = [value for value in values if value is not None]
    if present and all(isinstance(value, str) for value in present):
        return pd.Series(values, dtype=object)
    for kinds, dtype in ((bool | np.bool_, "boolean"), (int | np.integer, "Int64")):
        if present and all(isinstance(value, kinds) for value in present):
            return pd.array(values, dtype=dtype)
    return np.array(values, float)
