"""The one error type for misuse, and the helpers that word it."""

from __future__ import annotations

import difflib
import math
import numbers
import reprlib
from collections import Counter
from collections.abc import Iterable


class StudyError(ValueError):
    """A declaration, a table or a run is wrong. The message is for the user, and is complete.

    Examples
    --------
    >>> from pytest_studies import Margins
    >>> Margins(alpha=5)
    Traceback (most recent call last):
    pytest_studies.errors.StudyError: Margins.alpha must be between 0 and 1, but is 5.0
    """


class Misbatched(StudyError):
    """A batched fit's answer is not one for each sample. Fitting them singly would hide that."""


class Skipped(Exception):
    """A check found nothing wrong, but could not try everything."""


def nearest(word: object, known: Iterable[str]) -> str:
    """Suggest the known word nearest to `word`, or else list the known ones."""
    known = list(known)
    close = difflib.get_close_matches(str(word), known, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Known: {listed(known)}." if known else "There are none."


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values, and count the rest."""
    values = list(values)
    rest = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(map(repr, values[:most])) + rest


def numbered(names: Iterable[str]) -> list[str]:
    """The names, with #2, #3 and so on after repeats."""
    seen, unique = Counter[str](), []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return unique


def wrong(field: str, value: object, expected: str) -> StudyError:
    """The error for a field that holds the wrong value."""
    return StudyError(f"{field} must be {expected}, but is {reprlib.Repr().repr(value)}")


def finite_number(field: str, value: object) -> float:
    """`value` as a float, if it is a finite number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise wrong(field, value, "a finite number")
    return float(value)


def whole_number(field: str, value: object, least: int, most: int) -> int:
    """`value` as an int, if it is a whole number in the range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise wrong(field, value, "a whole number")
    if not least <= int(value) <= most:
        raise wrong(field, value, f"from {least:,} to {most:,}")
    return int(value)


def one_of(field: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not one of the choices."""
    choices = list(choices)
    if value not in choices:
        raise wrong(field, value, f"one of {listed(choices)}")
