"""Finding the header and the data rows in a grid."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed
from pytest_studies.readers.table.grid import LOOKS_NUMERIC
from pytest_studies.readers.table.options import ReadOptions


def body(grid: pd.DataFrame, options: ReadOptions, repairs: list[str]) -> pd.DataFrame:
    """The text of the data rows, by line, under the header's names."""
    saved = grid.to_numpy()
    stripped = pd.DataFrame(np.frompyfunc(str.strip, 1, 1)(saved), grid.index, dtype=object)
    if (stripped.to_numpy() != saved).any():
        repairs.append("spaces around cells were removed")
    for line in set(options.drop_rows or ()).difference(grid.index):
        raise StudyError(f"{options.key('drop_rows')} names line {line}, where no row starts")
    if options.drop_rows:
        repairs.append(f"the lines {listed(options.drop_rows)} were dropped")
    grid = stripped.drop(index=list(options.drop_rows or ()))
    filled = grid.to_numpy() != ""
    if not filled.any():
        raise StudyError("it is empty")
    top, used = _header(grid, filled, options), filled.any(axis=1)
    if used[:top].any():
        repairs.append(f"the lines above the header, on line {grid.index[top]}, were skipped")
    if not used.all():
        repairs.append("empty rows were dropped")
    names = _columns(grid, filled, top, options, repairs)
    rows = top + 1 + np.flatnonzero(used[top + 1 :])
    return grid.iloc[rows, list(names)].set_axis(list(names.values()), axis=1)


def _refuse_overflow(grid: pd.DataFrame, filled: np.ndarray, top: int, key: str) -> None:
    beyond = filled[top + 1 :, np.flatnonzero(filled[top]).max(initial=0) + 1 :].any(axis=1)
    if beyond.any():
        raise StudyError(
            f"line {grid.index[top + 1 + beyond.argmax()]} has a filled cell beyond the header on "
            f"line {grid.index[top]}: mend that row or, if the header is another line, set {key}"
        )


def _header(grid: pd.DataFrame, filled: np.ndarray, options: ReadOptions) -> int:
    """The first row that fills every used column, but perhaps the first, unless it has a rival."""
    key = options.key("header_row")
    if options.header_row is not None:
        if options.header_row not in grid.index:
            raise StudyError(f"{key} is {options.header_row}, but no row starts on that line")
        return int(grid.index.get_loc(options.header_row))
    used = filled[:, filled.any(axis=0)]
    counts, width = used.sum(axis=1), used.shape[1]
    whole = np.flatnonzero(used[:, min(1, width - 1) :].all(axis=1))
    wide = np.flatnonzero(counts > width / 2)
    first = int(np.flatnonzero(counts)[0])
    if len(whole) and whole[0] == first:
        return first
    rival = int(wide[0]) if len(wide) else first
    if len(whole) and whole[0] <= rival:
        names = [cell for cell in grid.iloc[whole[0]] if cell]
        is_data = 2 * sum(bool(LOOKS_NUMERIC.fullmatch(name)) for name in names) >= len(names)
        if not is_data and (used[whole[0] + 1 :, -1].any() or counts[: whole[0]].max() < 2):
            return int(whole[0])
        rival = first
    _refuse_overflow(grid, filled, rival, key)
    raise StudyError(
        f"line {grid.index[rival]} may be the header, but leaves a column without a name: name it, "
        f"or set {key}"
    )


def _columns(
    grid: pd.DataFrame, filled: np.ndarray, top: int, options: ReadOptions, repairs: list[str]
) -> dict[int, str]:
    _refuse_overflow(grid, filled, top, options.key("header_row"))
    header, names = grid.iloc[top].tolist(), dict[int, str]()
    for at in np.flatnonzero(filled[top:].any(axis=0)).tolist():
        names[at] = header[at] or f"Unnamed: {len(names)}"
        # A table that has both spellings keeps them apart.
        if header[at] and (spelled := options.respell(header[at])) not in header:
            repairs.append(f"the column {header[at]!r} was read as {spelled!r}")
            names[at] = spelled
    for name, count in Counter(names.values()).items():
        if count > 1:
            raise StudyError(f"the header on line {grid.index[top]} repeats the name {name!r}")
    if len(names) < len(header):
        repairs.append("empty columns without a name were dropped")
    return names
