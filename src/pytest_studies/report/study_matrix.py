"""A study's verdicts and measures as the matrices of its page, and what a glance should tell."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.judging.kinds import KIND
from pytest_studies.judging.measures import HIGHEST
from pytest_studies.judging.primary import DIFFERENCES
from pytest_studies.judging.regions import FAIL, PASS
from pytest_studies.judging.terms import item_name
from pytest_studies.report import best, matrix, study_cards, study_measures
from pytest_studies.report.best import PairedError
from pytest_studies.report.measured import KEY, METHOD, Column
from pytest_studies.report.page import Block, Card, Line, Matrix, Spot, tone
from pytest_studies.report.study_verdicts import Frames, Row, VerdictRows

_IN_DETAIL = (
    "bias",
    "empirical_se",
    "rmse",
    "mean_width",
    "rejection_rate",
    "share_found",
    "contraction",
    "score",
)


class StudyCards:
    def __init__(self, frames: Frames, manifest: Mapping[str, Any], verdicts: VerdictRows) -> None:
        self._frames, self._verdicts, self._design = frames, verdicts, manifest["design"]
        self._documentation = manifest.get("documentation", {})
        self.cells = study_measures.of_summary(frames["summary.csv"], self._design)
        self._keys = list(self.cells.keys[list(KEY)].itertuples(index=False, name=None))
        self._cards = {
            kind: {
                name: self._card(name, kind, row, f"{kind[:2]}{at}")
                for at, (name, row) in enumerate(rows.items())
            }
            for kind, rows in verdicts.rows.items()
        }

    def _card(self, name: str, kind: str, row: Row, anchor: str) -> Card:
        described, owned = (
            self._documentation.get(key, {}) for key in ("descriptions", "red_cells")
        )
        keys = (
            [f"{row['property']}/{row['cell']}", row["cell"]]
            if kind == "property"
            else [row["estimand"]]
        )
        notes = [described[key] for key in keys if key in described][:1]
        if name in owned:
            notes.append("Owner: {}. {}".format(*owned[name]))
        found = study_cards.card(kind, row, self._design["margins"], notes)
        return replace(found, anchor=anchor, gates=self._verdicts.gates(row))

    @cached_property
    def of_cells(self) -> list[Card]:
        """For each row of the summary: its truth test, with its main measures."""
        own = [self.cells.columns[name] for name in _IN_DETAIL if name in self.cells.columns]
        texts, found = [(each.title, each.texts()) for each in own], []
        for at, (key, count) in enumerate(
            zip(self._keys, self._frames["summary.csv"]["replicates"], strict=True)
        ):
            untested = Card(f"{key[0]}: {', '.join(key[1:])}", "", (), anchor=f"cell{at}")
            card = self._cards["truth"].get(item_name("truth", key), untested)
            measures = "".join(f", {title} {each[at]}" for title, each in texts if each[at])
            found.append(replace(card, notes=[*card.notes, f"{count:,} replicates{measures}."]))
        return found

    @cached_property
    def of_methods(self) -> list[Card]:
        """Every verdict, but for the references' own tests against the truth."""
        rows, is_own = self._verdicts.rows, self._verdicts.is_of_a_method
        return [
            card
            for kind, own in self._cards.items()
            for name, card in own.items()
            if is_own(rows[kind][name])
        ]

    @cached_property
    def _deciding(self) -> list[Card]:
        """By cell. A reference's is that of its comparison with the subject."""
        paired = (self._cards["paired"].get(item_name("paired", key)) for key in self._keys)
        return [other or own for own, other in zip(self.of_cells, paired, strict=True)]

    @property
    def order(self) -> list[int]:
        """The cells: the red ones from the worst, and then the others as they stand."""
        keys = [-card.severity if card.is_red else 0 for card in self._deciding]
        return list(np.argsort(keys, kind="stable"))

    def _heading(self, method: str) -> str:
        own = [
            c
            for c, key in zip(self.of_cells, self._keys, strict=True)
            if key[0] == method and tone(c.outcome)
        ]
        passes = f"{sum(each.outcome == PASS for each in own):,} of {len(own):,} pass" * (
            len(own) > 1
        )
        return ", ".join(filter(None, [passes, "gates nothing" * any(not c.gates for c in own)]))

    def matrix(self) -> Matrix:
        def paired(reference: str, at: int) -> Card | None:
            return self._cards["paired"].get(item_name("paired", (reference, *self._keys[at][1:])))

        references = dict.fromkeys(
            row["reference"] for row in self._verdicts.rows["paired"].values()
        )
        headings = {name: self._heading(name) for name in self.cells.methods}
        more = {f"vs {name}": partial(paired, name) for name in references}
        severity = np.array([card.severity for card in self._deciding])
        return matrix.of(self.cells, self.of_cells.__getitem__, severity, headings, more)

    def property_matrix(self) -> Matrix:
        rows = self._verdicts.rows["property"]
        lines = [
            Line([rows[name][key] for key in ("property", "cell", "role")], [Spot(card)])
            for name, card in self._cards["property"].items()
        ]
        return Matrix(["property", "cell", "role"], [("verdict", "")], lines)

    def best(self) -> list[Block]:
        """A narrow interval or a high power counts for nothing in a method that is not valid."""
        cells, fails = self.cells, np.array([card.outcome == FAIL for card in self.of_cells], bool)
        columns = {
            name: cells.columns[name] for name in cells.leading if name != "standardized_bias"
        }
        allowed = dict.fromkeys(columns, ~fails) | {"coverage": np.ones(len(fails), bool)}
        if "rejection_rate" in columns:
            columns["rejection_rate"] = self._power(columns["rejection_rate"])
            allowed["rejection_rate"] = (
                ~cells.keys[METHOD].isin(cells.keys[METHOD][fails]).to_numpy()
            )
        contests = ((own, allowed[name], self._paired_error(name)) for name, own in columns.items())
        proviso = "Where one fails, it can be best only in coverage." * bool(fails.any())
        return best.blocks(cells, contests, proviso)

    def _power(self, rate: Column) -> Column:
        """The rejection rate of the tests whose null is false."""
        frame = self._frames["replicates.csv.gz"]
        own = (
            frame[(frame[KIND] == "PValue") & (frame["null"] == 0)]
            if "null" in frame
            else frame[:0]
        )
        false = set(own[list(KEY)].drop_duplicates().itertuples(index=False, name=None))
        values = np.where([key in false for key in self._keys], rate.values, np.nan)
        return Column("power", values, rate.errors, HIGHEST)

    def _paired_error(self, name: str) -> PairedError | None:
        frame, read = self._frames.get(DIFFERENCES), "mse" if name == "rmse" else name
        if frame is None or f"{read}_mcse" not in frame:
            return None
        keys = frame[[METHOD, "other", *KEY[1:]]].itertuples(index=False, name=None)
        known = dict(zip(keys, frame[f"{read}_mcse"], strict=True))
        known |= {(b, a, *place): each for (a, b, *place), each in known.items()}

        def errors(first: np.ndarray, other: np.ndarray) -> np.ndarray:
            pairs = ((self._keys[i][0], *self._keys[j]) for i, j in zip(first, other, strict=True))
            found = pd.Series([known.get(each) for each in pairs], dtype=float).to_numpy()
            # A difference of squares is that of their roots, times the sum of the roots.
            roots = self.cells.columns[name].values
            with np.errstate(all="ignore"):
                return np.asarray(
                    found / (roots[first] + roots[other]) if name == "rmse" else found
                )

        return errors
