"""Finding the header and the data rows in a grid."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence.reader.grid import LOOKS_NUMERIC, Grid
from pytest_studies.evidence.reader.options import ReadOptions

MISSING = ("", "NA", "N/A", "n/a", "#N/A")
MISSING_NUMBER = ("NaN", "nan", "NAN", "null", "NULL", "Null", "None", ".")
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum)\s*[:.]?", re.I)
_ROWS_SEEN = 200


@dataclass(frozen=True)
class Body:
    """The named columns of a grid, and which of its rows are data."""

    grid: Grid
    columns: dict[str, int]
    rows: np.ndarray

    def cells(self, name: str) -> np.ndarray:
        return self.grid.column(self.columns[name])[self.rows]

    def line(self, row: int) -> int:
        return self.grid.lines[self.rows[row]]


def body(grid: Grid, options: ReadOptions) -> Body:
    filled = grid.filled()
    if not filled.any():
        raise StudyError("it is empty")
    lines = np.array(grid.lines)
    for line in set(options.drop_rows or ()) - set(grid.lines):
        raise StudyError(f"{options.key('drop_rows')} names line {line}, where no row starts")
    filled[np.isin(lines, options.drop_rows or ())] = False
    if options.drop_rows:
        grid.note(f"the lines {listed(options.drop_rows)} were dropped")
    top = _header(grid, filled, options)
    if filled[:top].any():
        grid.note(f"the lines above the header, on line {lines[top]}, were skipped")
    rows = top + 1 + np.flatnonzero(filled[top + 1 :].any(axis=1))
    if (~filled.any(axis=1)).sum() > len(options.drop_rows or ()):
        grid.note("empty rows were dropped")
    found = Body(grid, _columns(grid, filled, top, options), rows)
    if options.drop_rows is None and len(rows) > 1:
        _refuse_stray_rows(found, options)
    return found


def _header(grid: Grid, filled: np.ndarray, options: ReadOptions) -> int:
    key = options.key("header_row")
    if options.header_row is not None:
        if options.header_row not in grid.lines:
            raise StudyError(f"{key} is {options.header_row}, but no row starts on that line")
        return grid.lines.index(options.header_row)
    used = filled[:, filled.any(axis=0)]
    counts, width = used.sum(axis=1), used.shape[1]
    whole = np.flatnonzero(used[:, min(1, width - 1) :].all(axis=1))
    wide = np.flatnonzero(counts > width / 2)
    first = int(np.flatnonzero(counts)[0])
    if len(whole) and whole[0] == first:
        return first
    rival = int(wide[0]) if len(wide) else first
    if len(whole) and whole[0] <= rival:
        names = [cell for cell in grid.row(whole[0]) if cell]
        is_data = 2 * sum(bool(LOOKS_NUMERIC.fullmatch(name)) for name in names) >= len(names)
        if not is_data and (used[whole[0] + 1 :, -1].any() or counts[: whole[0]].max() < 2):
            return int(whole[0])
        rival = first
    beyond = np.argwhere(filled[rival + 1 :, np.flatnonzero(filled[rival])[-1] + 1 :])
    if len(beyond):
        raise StudyError(
            f"line {grid.lines[rival + 1 + beyond[0, 0]]} has a filled cell beyond the "
            "header on line "
            f"{grid.lines[rival]}: mend that row or, if the header is another line, set {key}"
        )
    raise StudyError(
        f"line {grid.lines[rival]} may be the header, but leaves a column without a name: name it, "
        f"or set {key}"
    )


def _columns(grid: Grid, filled: np.ndarray, top: int, options: ReadOptions) -> dict[str, int]:
    header, has_data = grid.row(top), filled[top + 1 :].any(axis=0)
    last = max((at for at, name in enumerate(header) if name), default=0)
    named: list[tuple[str, int]] = []
    for at, name in enumerate(header):
        if has_data[at] and at > last:
            line = grid.lines[top + 1 + np.argmax(filled[top + 1 :, at])]
            raise StudyError(
                f"line {line} has a filled cell beyond the header on line {grid.lines[top]}"
            )
        if name or has_data[at]:
            spelled = options.respell(name) if name else f"Unnamed: {len(named)}"
            # A table that has both spellings keeps them apart.
            if name and spelled != name and spelled in header:
                spelled = name
            if name and spelled != name:
                grid.note(f"the column {name!r} was read as {spelled!r}")
            named.append((spelled, at))
        else:
            grid.note("empty columns without a name were dropped")
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            raise StudyError(f"the header on line {grid.lines[top]} repeats the name {name!r}")
    return dict(named)


def _refuse_stray_rows(found: Body, options: ReadOptions) -> None:
    key, heads = options.key("drop_rows"), []
    for name in found.columns:
        cells = found.cells(name)
        # A name that other rows have too is a category that happens to be called "total".
        if _TOTAL.fullmatch(cells[-1]) and not (name in options.names and cells[-1] in cells[:-1]):
            line = found.line(-1)
            raise StudyError(
                f"line {line} is labelled {cells[-1]!r}, so it may be a row of totals: "
                f"set {key} to [{line}] to drop it, or to [] to keep it"
            )
        below = [cell for cell in cells[1:_ROWS_SEEN] if cell not in MISSING + MISSING_NUMBER]
        is_text = name in options.names or options.types.get(name) == "text"
        if below and not is_text and all(map(LOOKS_NUMERIC.fullmatch, below)):
            if cells[0] not in (*MISSING, *MISSING_NUMBER, *options.missing.get(name, ())):
                heads.append(cells[0])
    if heads and not any(
        re.match(r"[-+(\N{MINUS SIGN}]?(\.?\d|inf)", cell, re.I) for cell in heads
    ):
        line = found.line(0)
        raise StudyError(
            f"line {line} has {listed(heads, 3)} above numbers, so it may be a row of units: set "
            f"{key} to [{line}] to drop it, or to [] to keep it"
        )
