"""Numbers as people write them, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections.abc import Iterable

import pandas as pd

from pytest_studies.errors import StudyError
from pytest_studies.evidence.reader.options import ReadOptions

_PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}"
_SAMPLED = 2000


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GROUPING}][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:(?:{digits})(?:e[-+]?[0-9]+)?|inf|infinity)", re.I)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
#: Whether a text is a number; and whether it is one in a form that is not read, such as `(4)`.
#: Beside numbers, those are refused and not taken for text.
TESTS = (
    lambda text: any(pattern.fullmatch(text) for pattern in _PATTERNS.values()),
    lambda text: bool(re.fullmatch(r"\([\d.,]+\)|[\d.,]+-|\d+\.?\d*", text)),
)


def are_plain(texts: pd.Series) -> bool:
    """Whether every one is a number as Python writes it."""
    return bool(texts.str.fullmatch(_PLAIN).all())


def decimal_mark(columns: Iterable[pd.Series], separator: str | None, options: ReadOptions) -> str:
    """The one decimal mark of a file, from the text of its numeric columns."""
    if options.decimal:
        return options.decimal
    seen, key = dict[str, str](), options.key("decimal")
    for texts in columns:
        marked = texts[texts.str.contains("[.,]")].drop_duplicates()
        for line, text in (marked.iloc[:_SAMPLED] if are_plain(marked) else marked).items():
            fits = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
            if fits:
                form = fits[0] if len(fits) == 1 else "1,234" if "," in text else "1.234"
                seen.setdefault(form, f"{text!r} on line {line} in column {texts.name!r}")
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


def parsed(texts: pd.Series, decimal: str, options: ReadOptions, repairs: list[str]) -> pd.Series:
    """The values of a numeric column. Integers stay integers."""
    if decimal == "," or not are_plain(texts):
        for line, text in texts.drop_duplicates().items():
            if not _PATTERNS[decimal].fullmatch(text):
                advice = f"mend it, or list it in {options.key('missing')}"
                if texts.name not in options.numbers:
                    advice += f", or make the column text in {options.key('types')}"
                raise StudyError(
                    f"{text!r} on line {line} in column {texts.name!r} is not a number: {advice}"
                )
        marks = dict.fromkeys(map(ord, _GROUPING + ".,")) | {ord(decimal): ".", 0x2212: "-"}
        if not (plain := texts.str.translate(marks)).equals(texts):
            texts, mark = plain, "comma" if decimal == "," else "point"
            repairs.append(f"numbers were read with a decimal {mark}, and without thousands marks")
    is_whole = len(texts) and texts.str.fullmatch(r"[-+]?[0-9]{1,18}").all()
    return texts.astype(object).astype("int64" if is_whole else float)
