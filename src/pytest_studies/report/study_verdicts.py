"""The rows of a study's tables of verdicts, and which of them gate."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from pytest_studies.judging.looks import Looks
from pytest_studies.judging.regions import PASS
from pytest_studies.judging.results import MEASURED
from pytest_studies.judging.terms import item_name

Row = Mapping[str, Any]
Frames = Mapping[str, pd.DataFrame]
#: The columns that make up the item name of each kind of verdict, and its table.
KINDS = {
    "truth": ("performance-tests.csv", ("implementation", "scenario", "estimand")),
    "paired": ("equivalence.csv", ("reference", "scenario", "estimand")),
    "property": ("properties.csv", ("property", "cell")),
}


def present(value: object) -> bool:
    return not pd.isna(value) and value != ""


def by_item(frames: Frames, kind: str) -> dict[str, Row]:
    """Each row of a verdict table, by its item name."""
    file, key = KINDS[kind]
    records = frames[file].to_dict("records") if file in frames else []
    return {item_name(kind, (row[column] for column in key)): row for row in records}


def outcome_of(row: Row) -> str:
    """A row's verdict; empty for a diagnostic cell."""
    outcome = row.get("property_outcome", row["outcome"])
    return outcome if present(outcome) else ""


def level_of(design: Mapping[str, Any]) -> float:
    """That of the intervals of a manifest's design."""
    confidence, most = design["margins"]["confidence_level"], design.get("max_replicates")
    return Looks(most).level(confidence) if most else float(confidence)


class VerdictRows:
    """`design` is a manifest's."""

    def __init__(self, frames: Frames, design: Mapping[str, Any]) -> None:
        self._subject, self._methods = design["subject"], design.get("methods", {})
        #: Whether the numbers of replicates are a result, and not the declared ones.
        self.stopped = "max_replicates" in design
        self.margins = design["margins"]
        self._summary = frames["summary.csv"]
        self.rows = {kind: by_item(frames, kind) for kind in KINDS}
        #: The kind and the row of each verdict that can turn the run red.
        self.gating = {
            name: (kind, row)
            for kind, rows in self.rows.items()
            for name, row in rows.items()
            if outcome_of(row) not in ("", MEASURED) and self.gates(row)
        }
        #: The verdicts that no clause reads.
        self.measured = [
            n for own in self.rows.values() for n in own if outcome_of(own[n]) == MEASURED
        ]
        self.red = [name for name, (_, row) in self.gating.items() if outcome_of(row) != PASS]

    @property
    def ungated(self) -> list[Row]:
        """The verdicts of the methods that are only measured and shown."""
        rows = (
            row
            for own in self.rows.values()
            for row in own.values()
            if outcome_of(row) not in ("", MEASURED)
        )
        return [row for row in rows if self.is_of_a_method(row) and not self.gates(row)]

    @cached_property
    def measures(self) -> dict[tuple[str, ...], Row]:
        """Each row of the summary, by its key."""
        return {
            (*(row[k] for k in KINDS["truth"][1]),): row for row in self._summary.to_dict("records")
        }

    def is_of_a_method(self, row: Row) -> bool:
        """False for a reference's own test against the truth."""
        name = row.get("implementation", self._subject)
        return self._subject in (None, name) or name in self._methods

    def gates(self, row: Row) -> bool:
        own = self._methods.get(row.get("implementation", self._subject), {"gates": True})
        return self.is_of_a_method(row) and bool(own["gates"])

    def warnings(self) -> dict[str, str]:
        """What changes no verdict, but deserves a look, by item."""
        remarks = {name: row.get("remark", "") for name, row in self.rows["truth"].items()}
        return {name: text for name, text in remarks.items() if present(text)} | {
            name: f"the clause {row['vacuous']} passes at every count, so it tests nothing at "
            "this budget"
            for name, row in self.rows["property"].items()
            if present(row["vacuous"])
        }
