"""Comparing two tables, whatever the order of their rows and columns."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pytest_studies.crosscheck import terms
from pytest_studies.crosscheck.answers import Table
from pytest_studies.errors import listed

Cell = float | str | None
CellRow = tuple[Cell, ...]
Agrees = Callable[[float, float], bool]
_SHOWN = 5


@dataclass
class Parting:
    """Where two tables part. Rows count from 0, each in its own table."""

    names: list[str]
    rows: tuple[list[CellRow], list[CellRow]]
    #: The columns that each side alone has, and the rows.
    lone_columns: tuple[list[str], list[str]]
    lone_rows: tuple[list[int], list[int]] = ([], [])
    #: A row of each side, and the column in which they differ.
    cells: list[tuple[int, int, int]] = field(default_factory=list)

    def faults(self, sides: Sequence[str] = ("Python", "R")) -> list[str]:
        """In words. There are none if the tables agree."""
        found = [
            f"Only {side} has the columns {listed(names)}"
            for side, names in zip(sides, self.lone_columns, strict=True)
            if names
        ]
        for side, rows, lone in zip(sides, self.rows, self.lone_rows, strict=True):
            first = "; ".join(f"row {at + 1} ({self._shown(rows[at])})" for at in lone[:_SHOWN])
            if lone:
                found.append(f"Only {side} kept {len(lone):,} of its {len(rows):,} rows: {first}")
        if self.cells:
            counts = Counter(self.names[column] for *_, column in self.cells)
            first = "; ".join(
                f"{self.names[c]} is {_text(self.rows[0][i][c])} in row {i + 1} of {sides[0]}, and "
                f"{_text(self.rows[1][j][c])} in row {j + 1} of {sides[1]}"
                for i, j, c in self.cells[:_SHOWN]
            )
            where = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
            found.append(f"Cells differ in {where}: {first}")
        return found

    def _shown(self, row: CellRow) -> str:
        return ", ".join(
            f"{n} = {_text(v)}" for n, v in zip(self.names[:_SHOWN], row, strict=False)
        )


def _text(cell: Cell) -> str:
    return "missing" if cell is None else repr(cell) if isinstance(cell, str) else f"{cell:.10g}"


def compare(ours: Table, theirs: Table, agrees: Agrees) -> Parting:
    spelled = terms.matched(ours, theirs)
    lone = [n for n in ours if n not in spelled.values()], [n for n in theirs if n not in spelled]
    # Row labels on one side stand for the other's one column without a partner.
    if all(len(names) == 1 for names in lone) and "row" in (*lone[0], *lone[1]):
        spelled[lone[1].pop()] = lone[0].pop()
    partners = {name: theirs[other] for other, name in spelled.items()}
    names = [name for name in ours if name in partners]
    columns = [_alike(name, ours[name], partners[name]) for name in names]
    first, second = (list(zip(*(pair[side] for pair in columns), strict=True)) for side in (0, 1))
    parting = Parting(names, (first, second), lone)
    # What is left of a cancellation, in a column with both signs, is no tiny number of its own.
    noise = [1e-12 * _reach(pair[0]) for pair in columns]

    def differing(i: int, j: int) -> list[tuple[int, int, int]]:
        pairs = enumerate(zip(first[i], second[j], strict=True))
        return [(i, j, c) for c, (a, b) in pairs if a != b and not _close(a, b, noise[c], agrees)]

    if len(first) != len(second) or any(differing(at, at) for at in range(len(first))):
        paired, parting.lone_rows = _paired(first, second, noise)
        parting.cells = [cell for pair in sorted(paired) for cell in differing(*pair)]
    return parting


def _reach(column: list[Cell]) -> float:
    numbers = [cell for cell in column if isinstance(cell, float)]
    return max(0.0, min(max(numbers, default=0), -min(numbers, default=0)))


def _close(a: Cell, b: Cell, noise: float, agrees: Agrees) -> bool:
    if not (isinstance(a, float) and isinstance(b, float)):
        return False
    return max(abs(a), abs(b)) < noise or agrees(a, b)


def _alike(name: str, ours: list[Cell], theirs: list[Cell]) -> tuple[list[Cell], list[Cell]]:
    """Two columns as one type. A factor's levels are text, though they spell numbers or flags."""
    texts = [{cell for cell in side if isinstance(cell, str)} for side in (ours, theirs)]
    spelled: dict[str, Cell] = {}
    if all(texts) and name in ("row", "term"):
        spelled |= terms.matched(*texts)
    elif not all(texts):
        for text in texts[0] | texts[1]:
            with contextlib.suppress(ValueError):
                spelled[text] = float({"TRUE": 1, "FALSE": 0}.get(text.upper(), text))
    first, second = ([spelled.get(c, c) for c in side] for side in (ours, theirs))  # type: ignore[arg-type]
    return (ours if all(texts) else first), second


def _paired(
    first: list[CellRow], second: list[CellRow], noise: Sequence[float]
) -> tuple[list[tuple[int, int]], tuple[list[int], list[int]]]:
    """Pairs of rows that stand for the same thing, and the rows without a partner.

    Rows are paired on all columns. Those left are paired again without the column in which they
    have least in common, for as long as the others still tell rows apart.
    """
    rounded = [[tuple(map(_rounded, row, noise)) for row in side] for side in (first, second)]
    left, right = list(range(len(first))), list(range(len(second)))
    pairs: list[tuple[int, int]] = []
    columns, distinct = list(range(len(noise))), len(set(rounded[0]))

    def key(side: int, at: int) -> CellRow:
        return tuple(rounded[side][at][column] for column in columns)

    def overlap(column: int) -> tuple[int, int]:
        ours, theirs = (
            Counter(rounded[side][at][column] for at in rows)
            for side, rows in enumerate((left, right))
        )
        return (ours & theirs).total(), -column

    while left and right and columns:
        if len({key(0, at) for at in range(len(first))}) < 0.9 * distinct:
            break
        waiting = defaultdict(list)
        for at in reversed(right):
            waiting[key(1, at)].append(at)
        found = {at: waiting[own].pop() for at in left if waiting[own := key(0, at)]}
        pairs += found.items()
        left, right = [at for at in left if at not in found], sorted({*right} - {*found.values()})
        columns.remove(min(columns, key=overlap))
    if len(first) == len(second) and left == right:
        return [*pairs, *zip(left, right, strict=True)], ([], [])
    return pairs, (left, right)


def _rounded(cell: Cell, noise: float) -> Cell:
    if not isinstance(cell, float) or cell.is_integer():
        return cell
    return 0.0 if abs(cell) < noise else float(f"{cell:.5g}")
