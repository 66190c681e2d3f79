"""The one page template, and the blocks from which every kind of report is built."""

from __future__ import annotations

import base64
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

GREEN = ("pass", "PASS", "equivalent", "superior", "within bound")
AMBER = ("undecided", "unaccounted", "worst case fails", "pending", "declared red", "INFO")
RED = (
    *("fail", "FAIL", "inferior", "different", "untargeted", "bound exceeded", "no rule"),
    "failures not accountable",
)
_MOST_ROWS = 5000


def tone(word: object) -> str:
    """The colour in which an outcome is shown; empty for any other text."""
    return "green" if word in GREEN else "amber" if word in AMBER else "red" if word in RED else ""


def number(value: Any, digits: int = 3) -> str:
    """A table's value for display: blank if missing, and to so many significant digits."""
    if isinstance(value, str):
        return value
    if value is None or str(value) in ("nan", "<NA>"):
        return ""
    if str(value) in ("True", "False"):
        return "yes" if value else "no"
    if math.isfinite(value) and value == int(value) and abs(value) < 1e15:
        return f"{int(value):,}"
    return f"{value:#.{digits}g}".rstrip(".") if abs(value) < 10**digits else f"{value:,.0f}"


@dataclass(frozen=True)
class Link:
    text: str
    target: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Grid:
    """A table of text. It is the same on a page, in Markdown and in LaTeX."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Link]]
    #: How many more rows there were.
    hidden: int = 0

    def head(self, count: int) -> Grid:
        return Grid(self.header, self.rows[:count], max(0, len(self.rows) - count))


@dataclass(frozen=True)
class Gauge:
    """An interval, drawn against its margin, and its point against its tolerance."""

    title: str
    value: float
    lower: float
    upper: float
    #: Stretches of the axis that pass. An end may be infinite.
    bands: Sequence[tuple[float, float]]
    region: str
    outcome: str
    ideal: float | None = None
    #: Stretches in which the point must lie.
    tolerated: Sequence[tuple[float, float]] = ()

    @functools.cached_property
    def _axis(self) -> tuple[float, float]:
        limits = [end for band in (*self.bands, *self.tolerated) for end in band]
        marks = [self.lower, self.value, self.upper, self.ideal, *limits]
        finite = [mark for mark in marks if mark is not None and math.isfinite(mark)]
        low, high = min(finite, default=0), max(finite, default=1)
        padding = 0.2 * (high - low) or 1
        return low - padding, high + padding

    def at(self, value: float) -> float:
        """A value's position, from 0 to 100."""
        low, high = self._axis
        return round(min(max(100 * (value - low) / (high - low), 0), 100), 1)

    @property
    def drawn(self) -> bool:
        return all(map(math.isfinite, (self.value, self.lower, self.upper)))


@dataclass(frozen=True)
class Card:
    """One verdict."""

    title: str
    outcome: str
    gauges: Sequence[Gauge]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Cards:
    cards: Sequence[Card]


@dataclass(frozen=True)
class Picture:
    caption: str
    png: bytes
    wide: bool = False

    @property
    def source(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


@dataclass(frozen=True)
class Pictures:
    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Folded:
    """Blocks that stay closed until the reader asks for them."""

    summary: str
    blocks: Sequence[Block]


Block = str | Grid | Cards | Pictures | Bullets | Folded


@dataclass(frozen=True)
class Page:
    title: str
    headline: str
    #: "green", "amber" or "red".
    tone: str
    lead: Sequence[Block] = ()
    #: Each section's blocks by its heading. A section without blocks is left out.
    sections: dict[str, Sequence[Block]] = field(default_factory=dict)

    def html(self) -> str:
        return _template().render(page=self)


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"tone": tone, "number": number, "kind": lambda v: type(v).__name__}
    environment.globals["most_rows"] = _MOST_ROWS
    return environment.get_template("page.html.jinja")
