"""A result's tables and notes as text for a terminal."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_STYLES = {
    **dict.fromkeys(("pass", "equivalent", "superior"), "green"),
    **dict.fromkeys(("undecided", "unaccounted"), "yellow"),
    **dict.fromkeys(("fail", "inferior", "different", "untargeted", "bound exceeded"), "bold red"),
    "no rule": "bold red",
}


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def render(result: Mapping[str, Any], *, colour: bool) -> str:
    stream = io.StringIO()
    # Wide enough never to cut a name short. A table is only as wide as its content.
    console = Console(
        file=stream,
        width=10_000,
        force_terminal=colour,
        color_system="standard" if colour else None,
    )
    for each in result.get("tables", ()):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for at, name in enumerate(each["header"]):
            numeric = all(re.fullmatch(r"[-+\d.,e]*|nan|-?inf", row[at]) for row in each["rows"])
            table.add_column(Text(printable(name)), justify="right" if numeric else "left")
        for row in each["rows"]:
            table.add_row(*(Text(printable(cell), _STYLES.get(cell, "")) for cell in row))
        console.print(table)
        console.print(
            f"... and {each['hidden']} more rows\n" if each.get("hidden") else "", highlight=False
        )
    lines = [line.rstrip() for line in stream.getvalue().splitlines()]
    return "\n".join([*lines, *map(printable, result.get("notes", ()))])
