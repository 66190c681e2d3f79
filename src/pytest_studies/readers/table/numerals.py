"""Numbers as people write them, with a decimal point or a decimal comma."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError
from pytest_studies.readers.table.options import ReadOptions

_PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_UNREAD = re.compile(r"\([\d.,]+\)|[\d.,]+-|\d+\.?\d*")
_GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}"


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GROUPING}][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)", re.I)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


class TextColumn:
    """A column's cells by line. Each distinct text is looked at once."""

    def __init__(self, cells: pd.Series, missing: Collection[str]) -> None:
        self.name, self.cells = cells.name, cells
        self.codes, distinct = pd.factorize(cells.to_numpy())
        self.is_given = np.array([text not in missing for text in distinct], bool)
        self.texts, self.absent = distinct[self.is_given].tolist(), distinct[~self.is_given]
        self.is_plain = are_plain(self.texts)

    def place(self, text: str) -> str:
        return f"{text!r} on line {(self.cells == text).idxmax()} in column {self.name!r}"

    def is_mostly_numbers(self) -> bool:
        """Beside numbers, those in a form that is not read are refused and not taken for text."""
        fits = [any(each.fullmatch(text) for each in _PATTERNS.values()) for text in self.texts]
        if not any(fits):
            return False
        counts = np.bincount(self.codes)[self.is_given]
        unread = [bool(_UNREAD.fullmatch(text)) for text in self.texts]
        return bool(counts[np.logical_or(fits, unread)].sum() >= 0.9 * counts.sum())


def are_plain(texts: Iterable[str]) -> bool:
    """Whether every one is a number as Python writes it."""
    return all(map(_PLAIN.fullmatch, texts))


def decimal_mark(columns: Iterable[TextColumn], separator: str | None, options: ReadOptions) -> str:
    """The one decimal mark of a file, from the text of its numeric columns."""
    if options.decimal:
        return options.decimal
    seen, key = dict[str, str](), options.key("decimal")
    for column in columns:
        for text in (text for text in column.texts if "." in text or "," in text):
            if column.is_plain and "." in seen:
                break
            fits = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
            form = fits[0] if len(fits) == 1 else "1,234" if "," in text else "1.234"
            if fits and form not in seen:
                seen[form] = column.place(text)
    shown = [mark for mark in _PATTERNS if mark in seen]
    if len(shown) == 2:
        raise StudyError(
            f"{seen['.']} has a decimal point, but {seen[',']} a decimal comma: mend one, or set "
            f"{key} and {options.key('types')}"
        )
    # A workbook's own numbers have points, so a comma in its text cells is never trusted.
    if shown and (separator or shown == ["."]):
        return shown[0]
    for form in (",", "1,234", *["1.234"] * (separator == ";")):
        if form in seen:
            raise StudyError(
                f"{seen[form]} could have a decimal mark or a thousands mark: "
                f"set {key} to '.' or ','"
            )
    return "."


def parsed(
    column: TextColumn, decimal: str, options: ReadOptions, repairs: list[str]
) -> np.ndarray:
    """The values of a numeric column. Integers stay integers."""
    texts = column.texts
    if decimal == "," or not column.is_plain:
        for text in itertools.filterfalse(_PATTERNS[decimal].fullmatch, texts):
            advice = f"mend it, or list it in {options.key('missing')}"
            if column.name not in options.numbers:
                advice += f", or make the column text in {options.key('types')}"
            raise StudyError(f"{column.place(text)} is not a number: {advice}")
        marks = dict.fromkeys(map(ord, _GROUPING + ".,")) | {ord(decimal): ".", 0x2212: "-"}
        if (plain := [text.translate(marks) for text in texts]) != texts:
            texts, mark = plain, "comma" if decimal == "," else "point"
            repairs.append(f"numbers were read with a decimal {mark}, and without thousands marks")
    if not len(column.absent) and all(map(_WHOLE.fullmatch, texts)):
        return np.asarray(np.array(texts, object).astype("int64")[column.codes])
    values = np.full(len(column.is_given), np.nan)
    values[column.is_given] = np.array(texts, object).astype(float)
    return np.asarray(values[column.codes])
