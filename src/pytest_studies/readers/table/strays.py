"""Rows that may not be data: units under the header, notes at the foot, and totals or means."""

from __future__ import annotations

import re
from typing import NoReturn

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed
from pytest_studies.readers.table.grid import LOOKS_NUMERIC
from pytest_studies.readers.table.options import ReadOptions

_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum)\s*[:.]?", re.I)
_LIKE_A_NUMBER = re.compile(r"[-+(\N{MINUS SIGN}]?(\.?\d|inf)", re.I)
_NOTE = re.compile(r"[^\W\d]{2}\W* .|^\W+$")
_ROWS_SEEN, _SUMMARY_ROWS, _FEW_ROWS = 200, 3, 8


def _query(line: int, sign: str, kind: str, options: ReadOptions) -> NoReturn:
    raise StudyError(
        f"line {line} {sign}, so it may be a row of {kind}: set {options.key('drop_rows')} to "
        f"[{line}] to drop it, or to [] to keep it"
    )


def refuse_labelled(body: pd.DataFrame, options: ReadOptions) -> None:
    """Query a last row that is a note or a total, and a first that has text above numbers."""
    heads, grid = [], body.to_numpy()
    is_lone = (grid[-_ROWS_SEEN:, 1:] == "").all(axis=1)
    if len(grid.T) > 2 and is_lone[-1] and not is_lone[0] and _NOTE.search(grid[-1, 0]):
        _query(body.index[-1], f"holds only {grid[-1, 0]!r}", "notes", options)
    for name, cells in zip(body, grid.T, strict=True):
        last, absent = cells[-1], options.missing_in(name, numbers=True)
        # A name that other rows have too is a category that happens to be called "total".
        if _TOTAL.fullmatch(last) and not (name in options.names and (cells == last).sum() > 1):
            _query(body.index[-1], f"is labelled {last!r}", "totals", options)
        first, *below = cells[:_ROWS_SEEN]
        below = [cell for cell in below if cell not in absent]
        if below and not options.is_text(name) and all(map(LOOKS_NUMERIC.fullmatch, below)):
            heads += [first] * (first not in absent)
    if heads and not any(map(_LIKE_A_NUMBER.match, heads)):
        _query(body.index[0], f"has {listed(heads, 3)} above numbers", "units", options)


def refuse_summaries(body: pd.DataFrame, typed: pd.DataFrame, options: ReadOptions) -> None:
    """Query a row whose numbers are the sums or the means of the others, whatever its label."""
    numbers, count = typed.select_dtypes("number").to_numpy(float).T, len(body)
    for at in (*range(count - 1, max(count - 1 - _SUMMARY_ROWS, 1), -1), 0):
        others = slice(0, at) if at else slice(1, None)
        unlabelled = any(
            (body.iloc[others, column] != "").all()
            for column in np.flatnonzero(body.iloc[at] == "")
        )
        # A column that counts the rows is a sum by chance, as in 1, 2, 3.
        measured = (v for v in numbers if np.isfinite(v[at]) and (np.diff(v) != 1).any())
        kinds = [(_summary(v[at], v[others], unlabelled), v[at]) for v in measured]
        found = [(kind, value) for kind, value in kinds if kind]
        # Among a few whole numbers, one column of two is often a sum by chance.
        is_weak = count < _FEW_ROWS and not any(value % 1 for _, value in found)
        if found and (unlabelled or 2 * len(found) >= len(kinds) + is_weak):
            _query(body.index[at], f"holds the {found[0][0]} of the other rows", "totals", options)


def _summary(value: float, others: np.ndarray, unlabelled: bool) -> str:
    """Whether a value is the others' "sum" or "mean", unless it could easily be so by chance."""
    others = others[np.isfinite(others)]
    if np.count_nonzero(others) < 3 - unlabelled or value in others:
        return ""
    is_whole, stands_out = value == round(value), abs(value) > abs(others).max()
    # A total that was typed or displayed is often rounded.
    rounding = 1e-3 if stands_out and (others % 1).any() else 1e-9
    if abs(value - others.sum()) <= rounding * abs(value):
        return "sum" if stands_out or unlabelled or not is_whole else ""
    is_odd = not is_whole and not (others % 1).any()
    is_mean = abs(value - others.mean()) <= (5e-3 if is_odd else 1e-9) * abs(value)
    return "mean" if is_mean and (unlabelled or is_odd) else ""
