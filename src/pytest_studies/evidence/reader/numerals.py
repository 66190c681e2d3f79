"""Numbers as people write them, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from pytest_studies.errors import StudyError
from pytest_studies.evidence.reader.options import ReadOptions

_PLAIN = re.compile(r"[-+0-9.eE]*")
_GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}"


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GROUPING}][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)", re.I)


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
#: Numbers in a form that is not read. Beside plain ones they are refused, not taken for text.
UNREAD = re.compile(r"\([\d.,]+\)|[\d.,]+-|\d+\.?\d*")


def is_number(text: str) -> bool:
    return bool(PATTERNS["."].fullmatch(text) or PATTERNS[","].fullmatch(text))


def plain(texts: np.ndarray) -> np.ndarray | None:
    """The values, if every one is written as Python writes it. Integers stay integers."""
    joined = "".join(texts)
    if not _PLAIN.fullmatch(joined):
        return None
    try:
        if any(mark in joined for mark in ".eE"):
            return texts.astype(float)
        try:
            return texts.astype(np.int64)
        except OverflowError:
            return texts.astype(float)
    except ValueError:
        return None


def parse(texts: np.ndarray, decimal: str) -> np.ndarray:
    """The values of texts that all fit the pattern of this decimal mark."""
    table = dict.fromkeys(map(ord, _GROUPING + ".,")) | {ord(decimal): ".", 0x2212: "-"}
    cleaned = np.array([text.translate(table) for text in texts], object)
    values = plain(cleaned)
    return cleaned.astype(float) if values is None else values


@dataclass
class Marks:
    """The first value of a file, with its place, that shows each way of writing numbers."""

    seen: dict[str, str] = field(default_factory=dict)

    def observe(self, texts: Iterable[tuple[str, str]]) -> None:
        for text, place in texts:
            fits = [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(text)]
            if len(fits) == 1:
                self.seen.setdefault(fits[0], f"{text!r} {place}")
            elif fits and ("," in text or "." in text):
                self.seen.setdefault("1,234" if "," in text else "1.234", f"{text!r} {place}")

    def decimal(self, separator: str | None, options: ReadOptions) -> str:
        """The file's decimal mark."""
        if options.decimal:
            return options.decimal
        shown, key = [mark for mark in PATTERNS if mark in self.seen], options.key("decimal")
        if len(shown) == 2:
            raise StudyError(
                f"{self.seen['.']} has a decimal point, but {self.seen[',']} a decimal comma: mend "
                f"one, or set {key} and {options.key('types')}"
            )
        # A workbook's own numbers have points, so a comma in its text cells is never trusted.
        if shown and (separator or shown == ["."]):
            return shown[0]
        for form in (",", "1,234", *["1.234"] * (separator == ";")):
            if form in self.seen:
                raise StudyError(
                    f"{self.seen[form]} could have a decimal mark or a thousands mark: "
                    f"set {key} to '.' or ','"
                )
        return "."
