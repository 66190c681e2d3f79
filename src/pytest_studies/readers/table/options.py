"""What the reader may be told, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_MISSING = ("NA", "N/A", "n/a", "#N/A")
_MISSING_NUMBER = ("NaN", "nan", "NAN", "null", "NULL", "Null", "None", ".")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keys that settle an ambiguous file, and then what the caller knows of its columns."""

    encoding: str = "utf-8-sig"
    sheet: str | None = None
    separator: str | None = None
    header_row: int | None = None
    drop_rows: Sequence[int] | None = None
    decimal: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    dates: str | None = None
    repair: bool = True

    #: How the caller's user writes one of the keys above.
    key_form: str = "read.{}"
    #: The spelling that a header should take.
    respell: Callable[[str], str] = str
    #: Given the header, it says which columns are `only`, `names` and `numbers`.
    choose: Callable[[list[str]], Mapping[str, Any]] = lambda header: {}
    #: The only columns to read, if not all.
    only: Collection[str] | None = None
    #: Columns of names, if they are there: text, in which only an empty cell is missing.
    names: Collection[str] = ()
    #: Columns that must be numbers, if they are there.
    numbers: Collection[str] = ()
    #: The first two digits of a year that is written with two. Without them it is refused.
    century: int | None = None

    def key(self, name: str) -> str:
        return self.key_form.format(name)

    def is_text(self, column: str) -> bool:
        return column in self.names or self.types.get(column) == "text"

    def missing_in(self, column: str, *, numbers: bool) -> tuple[str, ...]:
        """The texts that stand for a missing value."""
        usual = () if column in self.names else _MISSING + _MISSING_NUMBER * numbers
        return "", *self.missing.get(column, usual)


@dataclass
class Table:
    frame: pd.DataFrame
    #: Each departure from a plain UTF-8 comma file whose missing cells are empty or NA.
    repairs: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Columns of dates that the file does not spell YYYY-MM-DD.
    dates: list[str] = field(default_factory=list)
    #: Text columns that a plain reader would take for numbers, or for missing values.
    kept_as_text: list[str] = field(default_factory=list)
    #: Whether a text column wrote a missing value as anything but an empty cell.
    spells_missing_text: bool = False
    #: In a file of one column, the empty lines between its rows. They may be empty cells.
    blank_lines: list[int] = field(default_factory=list)
