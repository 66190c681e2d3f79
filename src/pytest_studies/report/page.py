"""The one page template, and the blocks from which every kind of report is built."""

from __future__ import annotations

import base64
import functools
import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

GREEN = ("pass", "PASS", "equivalent", "superior", "within bound")
AMBER = ("undecided", "unaccounted", "worst case fails", "pending", "declared red", "INFO")
EXPECTED = "fail, as expected"
RED = (
    EXPECTED,
    *("fail", "FAIL", "inferior", "different", "untargeted", "bound exceeded", "no rule"),
    "failures not accountable",
)
_RANKS = {"green": 1, "amber": 2, "red": 3}
_MOST_ROWS, _MOST_WORST = 5000, 4
#: So few cards are shown without a click.
_FEW = 4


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
    #: "upper" or "lower", if only that end is a bound. The other is then the value.
    bound: str = ""

    def text(self, value: float) -> str:
        """What is nothing beside its limits is 0, and no float noise."""
        limits = [abs(end) for band in self.bands for end in band if math.isfinite(end)]
        return number(0 if abs(value) < 1e-4 * max(limits, default=0) else value)

    @property
    def excess(self) -> float:
        """How far the value lies outside where it must, in halves of its interval."""
        if not self.drawn:
            return math.inf
        bands = self.tolerated or self.bands
        gap = min((max(low - self.value, self.value - high) for low, high in bands), default=0)
        half = (self.upper - self.lower) / (1 if self.bound else 2)
        return gap / max(half, (self._axis[1] - self._axis[0]) / 50)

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
    #: Its place on the page, for links.
    anchor: str = ""
    gates: bool = True

    @property
    def worst(self) -> Gauge | None:
        return max(
            self.gauges, key=lambda g: (_RANKS.get(tone(g.outcome), 0), g.excess), default=None
        )

    @property
    def is_red(self) -> bool:
        """An undecided one is red too."""
        return tone(self.outcome) in ("amber", "red")

    @property
    def severity(self) -> float:
        """It orders cards: red ones that gate, other red ones, and then those that pass."""
        rank = _RANKS.get(tone(self.outcome), 0)
        excess = self.worst.excess if self.worst else math.inf if self.is_red else -math.inf
        return (
            4 * (rank + 3 * (self.gates and self.is_red) + self.gates / 2) + math.atan(excess) / 2
        )

    @property
    def summary(self) -> str:
        """Its worst gauge, in words."""
        own = self.worst
        if own is None or tone(own.outcome) == "green" != tone(self.outcome):
            return self.notes[0] if self.notes else ""
        return f"{own.title} {own.text(own.value) or 'not computable'}; must be {own.region}"


@dataclass(frozen=True)
class Spot:
    """A cell of a matrix: its verdict, and each measure's text and shade."""

    card: Card
    values: Sequence[str] = ()
    shades: str = ""


@dataclass(frozen=True)
class Line:
    levels: Sequence[str]
    spots: Sequence[Spot | None]


@dataclass(frozen=True)
class Matrix:
    """Verdicts at a glance. Each opens its card."""

    factors: Sequence[str]
    #: Each column's name, and a word under it.
    columns: Sequence[tuple[str, str]]
    lines: Sequence[Line]
    measures: Sequence[str] = ()
    #: How many more lines there were.
    hidden: int = 0

    @property
    def cards(self) -> list[Card]:
        return [spot.card for line in self.lines for spot in line.spots if spot]

    @property
    def has_outcomes(self) -> bool:
        return any(tone(card.outcome) for card in self.cards)

    def levels(self, at: int) -> list[str]:
        return list(dict.fromkeys(line.levels[at] for line in self.lines))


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


@dataclass(frozen=True)
class Worst:
    """Cards in a line each, which opens them."""

    cards: Sequence[Card]

    @classmethod
    def of(cls, cards: Iterable[Card]) -> dict[str, Sequence[Block]]:
        """A box for the first screen."""
        judged = sorted((c for c in cards if tone(c.outcome)), key=lambda card: -card.severity)
        red = [card for card in judged if card.is_red]
        if not red:
            return {"Nearest to a limit": [cls(judged[:2])]} if judged[_FEW:] else {}
        rest = [f"And {len(red) - _MOST_WORST:,} more."] * (len(red) > _MOST_WORST)
        return {"What is worst": [cls(red[:_MOST_WORST]), *rest]}


Block = str | Grid | Matrix | Worst | Pictures | Bullets | Folded


@dataclass(frozen=True)
class Page:
    title: str
    headline: str
    #: "green", "amber" or "red".
    tone: str
    lead: Sequence[Block] = ()
    #: Each section's blocks by its heading. A section without blocks is left out.
    sections: dict[str, Sequence[Block]] = field(default_factory=dict)
    #: The boxes of the first screen, by their headings.
    glance: dict[str, Sequence[Block]] = field(default_factory=dict)

    @property
    def has_matrix(self) -> bool:
        return any(isinstance(each, Matrix) for own in self.sections.values() for each in own)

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
    script = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {
        "most_rows": _MOST_ROWS,
        "few": _FEW,
        "script": script,
        "digest": digest,
    }
    return environment.get_template("page.html.jinja")
