"""Dates as people write them, as YYYY-MM-DD."""

from __future__ import annotations

import contextlib
import datetime
import re
from collections.abc import Iterable, Sequence

from pytest_studies.errors import StudyError
from pytest_studies.evidence.reader.options import ReadOptions

_SHAPE = re.compile(
    r"(\w{1,9}\.?[-/. ] ?\w{1,9}[-/., ] ?\d{1,4})(?:[ T](\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?))?", re.A
)
_CLEAR = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y")
_ORDERS = {
    "dmy": _DAY_FIRST,
    "mdy": tuple(form.replace("d", "x").replace("m", "d").replace("x", "m") for form in _DAY_FIRST),
}


def _parse(text: str, forms: Iterable[str]) -> datetime.datetime | None:
    for form in forms:
        with contextlib.suppress(ValueError, re.error):
            return datetime.datetime.strptime(text, form)
    return None


def _rewritten(texts: Sequence[str], forms: Sequence[str]) -> dict[str, str] | None:
    dates = {}
    for text in texts:
        shape = _SHAPE.fullmatch(text)
        if not shape or not (day := _parse(shape[1], forms)):
            return None
        dates[text] = day.date().isoformat() + (f" {shape[2]}" if shape[2] else "")
    return dates


def iso_dates(texts: Sequence[str], column: str, options: ReadOptions) -> dict[str, str] | None:
    """Each distinct text as an ISO date, if all of them are dates that need rewriting."""
    if options.leave_dates or all(re.match(r"\d{4}-\d\d-\d\d", text) for text in texts):
        return None
    if any(all(_parse(text, [form]) for text in texts) for form in options.date_formats):
        return None
    readings = {order: _rewritten(texts, _CLEAR + forms) for order, forms in _ORDERS.items()}
    day_first, month_first = readings.values()
    key = options.key("dates")
    if options.dates and (day_first or month_first):
        if readings[options.dates] is None:
            raise StudyError(f"the dates of column {column!r} do not fit {key}: {options.dates}")
        return readings[options.dates]
    if day_first and month_first and day_first != month_first:
        text = next(text for text in texts if day_first[text] != month_first[text])
        raise StudyError(
            f"{text!r} in column {column!r} could be day first or month first: set {key} "
            "to dmy or mdy"
        )
    if not (day_first or month_first) and _rewritten(texts, _CLEAR + sum(_ORDERS.values(), ())):
        raise StudyError(f"column {column!r} mixes day-first and month-first dates: mend the file")
    return day_first or month_first
