"""Dates as people write them, as YYYY-MM-DD."""

from __future__ import annotations

import re

import pandas as pd

from pytest_studies.errors import StudyError
from pytest_studies.readers.table.options import ReadOptions

_SHAPE = re.compile(
    r"^(\w{1,9}\.?[-/. ] ?\w{1,9}[-/., ] ?\d{1,4})(?:[ T](\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?))?$",
    re.A,
)
_SHORT_YEAR = re.compile(r"^(?!\d{4})(.+\D)(\d\d)$")
_CLEAR = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
ORDERS = {
    "dmy": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"),
    "mdy": ("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"),
}


def _iso(texts: pd.Series, forms: tuple[str, ...], century: int) -> pd.Series | None:
    """Each text as an ISO date, if all of them fit these forms or a clear one."""
    days, times = (part for _, part in texts.astype(object).str.extract(_SHAPE).items())
    days = days.str.replace(_SHORT_YEAR, rf"\g<1>{century}\g<2>", regex=True)
    found = pd.Series(None, texts.index, dtype=object)
    for form in (*_CLEAR, *forms):
        parsed = pd.to_datetime(days[found.isna()], format=form, errors="coerce").dropna()
        found[parsed.index] = parsed.dt.strftime("%Y-%m-%d")
    return None if found.isna().any() else found + (" " + times).fillna("")


def need_rewriting(distinct: pd.Series) -> bool:
    """Whether these texts are all dates, and not all spelled YYYY-MM-DD."""
    if not all(map(_SHAPE.match, distinct)) or distinct.str.match(r"\d{4}-\d\d-\d\d").all():
        return False
    return _iso(distinct, sum(ORDERS.values(), ()), 20) is not None


def as_read(texts: pd.Series, options: ReadOptions, repairs: list[str]) -> pd.Series:
    """A column of dates in the ISO spelling, unless it is to be kept."""
    if options.dates == "keep":
        return texts
    distinct, key = texts.dropna().drop_duplicates(), options.key("dates")
    where = f"in column {texts.name!r}"
    short = [text for text in distinct if _SHORT_YEAR.match(_SHAPE.sub(r"\1", text))]
    if short and not options.century:
        raise StudyError(
            f"{short[0]!r} {where} has a two-digit year, which could be of any century: write the "
            f"years in full, or set {key} to keep if your code reads them itself"
        )
    readings = {k: _iso(distinct, forms, options.century or 20) for k, forms in ORDERS.items()}
    fitting = [v for k, v in readings.items() if v is not None and options.dates in (None, k)]
    if all(each is None for each in readings.values()):
        raise StudyError(f"column {texts.name!r} mixes day-first and month-first dates: mend it")
    if not fitting:
        raise StudyError(f"the dates {where} do not fit {key}: {options.dates}")
    if len(unclear := distinct[fitting[0] != fitting[-1]]):
        raise StudyError(
            f"{unclear.iloc[0]!r} {where} could be day first or month first: "
            f"set {key} to dmy or mdy"
        )
    repairs.append(f"the dates of column {texts.name!r} were rewritten as YYYY-MM-DD")
    return texts.map(dict(zip(distinct, fitting[0], strict=True)))
