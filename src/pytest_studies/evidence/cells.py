"""Text in a CSV cell, which no spreadsheet may take for a formula."""

from __future__ import annotations

import math
import re

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# A spreadsheet would run text that starts like a formula, unless an apostrophe leads it.
_FORMULA = re.compile(rf"(?!{_NUMBER}$)'*[=+\-@\t]")


def as_text(value: object) -> object:
    """A cell that no spreadsheet takes for a formula."""
    if not isinstance(value, str):
        return value
    value = value.replace("\r", " ")
    return f"'{value}" if _FORMULA.match(value) else value


def from_text(value: object) -> object:
    """The inverse of `as_text`."""
    guarded = isinstance(value, str) and value.startswith("'") and _FORMULA.match(value[1:])
    return value[1:] if guarded else value  # type: ignore[index]


def alike(first: str, second: str, allowance: float) -> bool:
    """Whether two cells are the same but for float noise in the numbers in them."""
    if re.split(_NUMBER, first) != re.split(_NUMBER, second):
        return False
    pairs = zip(*(map(float, re.findall(_NUMBER, text)) for text in (first, second)), strict=True)
    return all(math.isclose(a, b, rel_tol=1e-7, abs_tol=allowance) for a, b in pairs)
