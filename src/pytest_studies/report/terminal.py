"""A result's tables and notes as text for a terminal."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pytest_studies.report.page import Grid, tone

_STYLES = {"green": "green", "amber": "yellow", "red": "bold red"}


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


@dataclass(frozen=True)
class Outcome:
    """What a run has to say."""

    notes: Sequence[str] = ()
    tables: Sequence[Grid] = ()
    #: For each item that was judged, why it is red, or None.
    red: Mapping[str, str | None] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    #: The items that turned out to have no clause.
    measured: Collection[str] = ()

    def text(self, *, colour: bool) -> str:
        stream = io.StringIO()
        # Wide enough never to cut a name short. A table is only as wide as its content.
        console = Console(
            file=stream,
            width=10_000,
            force_terminal=colour,
            force_jupyter=False,
            color_system="standard" if colour else None,
        )
        for grid in self.tables:
            console.print(_table(grid))
            console.print(
                f"... and {grid.hidden:,} more rows\n" if grid.hidden else "", highlight=False
            )
        lines = [line.rstrip() for line in stream.getvalue().splitlines()]
        return "\n".join([*lines, *map(printable, self.notes)])


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    rows = [list(map(str, row)) for row in grid.rows]
    for at, name in enumerate(grid.header):
        numeric = all(re.fullmatch(r"[-+\d.,e]*|nan|-?inf", row[at]) for row in rows)
        table.add_column(Text(printable(name)), justify="right" if numeric else "left")
    for row in rows:
        table.add_row(*(Text(printable(cell), _STYLES.get(tone(cell), "")) for cell in row))
    return table
