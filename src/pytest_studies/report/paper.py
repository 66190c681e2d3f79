"""A table for a paper."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pytest_studies.errors import wrong
from pytest_studies.report import markup, measured
from pytest_studies.report.measured import METHOD, SCENARIO, Measured, level_text
from pytest_studies.report.page import Grid


@dataclass(frozen=True, repr=False)
class PaperTable:
    """Its text is rounded, and has users' names escaped."""

    _frame: pd.DataFrame
    #: With the last level of the frame's columns as its header.
    _grid: Grid

    def to_frame(self) -> pd.DataFrame:
        """The rounded numbers."""
        return self._frame.copy()

    @property
    def _groups(self) -> list[str]:
        """The heading above each column, where there are two rows of them."""
        columns, lead = self._frame.columns, len(self._grid.header) - self._frame.shape[1]
        return [*[""] * lead, *columns.get_level_values(0)] if columns.nlevels > 1 else []

    def to_latex(self) -> str:
        """A `tabular`, which needs the package booktabs."""
        return markup.booktabs(self._grid, self._groups)

    def to_markdown(self) -> str:
        pairs = itertools.zip_longest(self._groups, self._grid.header)
        return markup.markdown(
            Grid([": ".join(filter(None, each)) for each in pairs], self._grid.rows)
        )

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        lead = len(self._grid.header) - self._frame.shape[1]
        texts = [row[lead:] for row in self._grid.rows]
        return str(pd.DataFrame(texts, self._frame.index, self._frame.columns).to_string())


def of_measures(cells: Measured, names: str | Sequence[str], *, errors: bool) -> PaperTable:
    """Factors down, and methods across. Nothing is averaged."""
    given = [names] if isinstance(names, str) else names
    if not (isinstance(given, list | tuple) and given):
        raise wrong("measures", names, "the name of one, or a list of them")
    columns = [cells.column(name) for name in dict.fromkeys(given)]
    cells_at = np.flatnonzero(np.any([~np.isnan(each.values) for each in columns], axis=0))
    cells = cells.taken(cells_at)
    factors, firsts = cells.factors or [SCENARIO], np.unique(cells.places, return_index=True)[1]
    numbers, texts = {}, {}
    for column in (cells.column(name) for name in dict.fromkeys(given)):
        places = map(measured.decimals, column.errors.tolist())
        rounded = [
            v if d is None else round(v, d)
            for v, d in zip(column.values.tolist(), places, strict=True)
        ]
        own = pd.DataFrame({"number": rounded, "text": column.texts(errors=errors)}, cells.places)
        for method in cells.methods:
            part = own[cells.keys[METHOD].to_numpy() == method].reindex(range(len(firsts)))
            if part["number"].notna().any():
                numbers[column.title, method], texts[column.title, method] = (
                    part["number"],
                    part["text"].fillna(""),
                )
    frame, levels = pd.DataFrame(numbers), cells.keys[factors].iloc[firsts]
    frame = frame.set_index([pd.Index(levels[name].tolist(), name=name) for name in factors])
    if frame.columns.nlevels > 1 and (len(columns) == 1 or len(cells.methods) == 1):
        frame.columns = frame.columns.droplevel(int(len(columns) > 1))
    rows = zip(*(levels[name].map(level_text) for name in factors), *texts.values(), strict=True)
    return PaperTable(frame, Grid([*factors, *frame.columns.get_level_values(-1)], list(rows)))
