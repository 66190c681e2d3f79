"""Choosing the reading of the data that the analysis was written for. This runs in the fit process.

A repair must not change an answer in silence. Code may expect ISO dates, or parse the file's own
spelling, and its source cannot tell which. So where a file has more than one reading, the analysis
is run on each.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from pytest_studies.crosscheck import agreement
from pytest_studies.crosscheck.answers import TABLE, Returned
from pytest_studies.errors import StudyError, listed
from pytest_studies.readers.table import ReadOptions, Table, dates, read_table

#: The answer on a table; None if the analysis fails on it.
Attempt = Callable[[pd.DataFrame], Returned | None]


@dataclasses.dataclass
class Interpretation:
    table: Table
    #: The same with ISO dates, if that gives Python the same answer. R may need it.
    with_iso_dates: Table | None = None
    #: What a repair did to the answer.
    doubts: list[str] = dataclasses.field(default_factory=list)


def settled(path: Path, options: ReadOptions, attempt: Attempt | None) -> Interpretation:
    """Without an `attempt`, no analysis is to run, and dates stay as they are."""
    reading = Interpretation(
        read_table(path, dataclasses.replace(options, dates=options.dates or "keep"))
    )
    if attempt is None:
        return reading
    if reading.table.dates and not options.dates:
        try:
            reading = _of_dates(reading.table, options, attempt)
        except StudyError as error:
            raise StudyError(f"{path.name}: {error}") from None
    return _against_plain(reading, path, attempt) if reading.table.repairs else reading


def _moved(first: Returned, second: Returned) -> list[str]:
    """The names under which two answers differ."""
    ours, theirs = first.statistics(), second.statistics()

    def same(a: float | None, b: float | None) -> bool:
        return (
            a is not None
            and b is not None
            and (agreement.close(a, b, 0, 1e-9) or (a != a and b != b))
        )

    tables = (
        key or TABLE
        for key in {**first.tables, **second.tables}
        if first.tables.get(key) != second.tables.get(key)
    )
    return [*(k for k in {**ours, **theirs} if not same(ours.get(k), theirs.get(k))), *tables]


def _steadily_moved(
    answer: Returned, other: Returned, again: Callable[[], Returned | None]
) -> list[str]:
    """Less what moves from run to run on one reading, which is for phase 4 to report."""
    moved = _moved(answer, other)
    unsteady = _moved(answer, again() or answer) if moved else []
    return [name for name in moved if name not in unsteady]


def _rewritings(saved: Table, options: ReadOptions) -> Iterator[Table]:
    """The table under each way of reading its dates."""
    seen: list[pd.DataFrame] = []
    for order, century in itertools.product((None, *dates.ORDERS), (19, 20)):
        own, repairs = dataclasses.replace(options, dates=order, century=century), [*saved.repairs]
        try:
            iso = {name: dates.as_read(saved.frame[name], own, repairs) for name in saved.dates}
        except StudyError:
            continue
        if not any(map((frame := saved.frame.assign(**iso)).equals, seen)):
            seen.append(frame)
            yield dataclasses.replace(saved, frame=frame, repairs=repairs)


def _of_dates(saved: Table, options: ReadOptions, attempt: Attempt) -> Interpretation:
    as_saved, rewritings = attempt(saved.frame), list(_rewritings(saved, options))
    answers = [(each, answer) for each in rewritings if (answer := attempt(each.frame))]
    if as_saved is None:
        if not answers and rewritings:
            return Interpretation(saved)
        # Only a rewritten file runs, so there must be one way to rewrite it, or it must not matter.
        if not answers or any(_moved(answers[0][1], answer) for _, answer in answers):
            _require_one_reading(saved, options)
        return Interpretation(answers[0][0])

    def moved(other: Returned | None) -> list[str]:
        return _steadily_moved(as_saved, other, lambda: attempt(saved.frame)) if other else []

    changes = [(answer, names) for _, answer in answers if (names := moved(answer))]
    if changes or not rewritings:
        blanks = {name: saved.frame[name].where(saved.frame[name].isna()) for name in saved.dates}
        blank = attempt(saved.frame.assign(**blanks))
        if not rewritings and (blank is None or moved(blank)):
            _require_one_reading(saved, options)
        # Code that makes no more of ISO dates than of none reads the file's own spelling.
        for answer, names in changes:
            if blank is None or _moved(answer, blank):
                _require_one_reading(saved, options)
                example = saved.frame[saved.dates[0]].dropna().iloc[0]
                raise StudyError(
                    f"the dates in {listed(saved.dates)}, such as {example!r}, give another "
                    f"{listed(names)} when they are rewritten as "
                    f"YYYY-MM-DD. If your code reads them as they are, set {options.key('dates')} "
                    "to keep. If it expects YYYY-MM-DD, set it to dmy or mdy"
                )
    return Interpretation(saved, answers[0][0] if answers and not changes else None)


def _require_one_reading(saved: Table, options: ReadOptions) -> None:
    """Raise the reader's own error for dates that are ambiguous in themselves."""
    for name in saved.dates:
        dates.as_read(saved.frame[name], options, [])


def _against_plain(reading: Interpretation, path: Path, attempt: Attempt) -> Interpretation:
    """Where pandas alone finds the same columns, the code may have been written for its reading."""
    plain, frame = None, reading.table.frame
    with contextlib.suppress(StudyError):
        plain = read_table(path, ReadOptions(repair=False))
    if plain is None or list(plain.frame) != list(frame) or plain.frame.equals(frame):
        return reading
    repaired, as_saved = attempt(frame), attempt(plain.frame)
    if as_saved and not repaired:
        return Interpretation(plain)
    if (
        as_saved
        and repaired
        and (names := _steadily_moved(repaired, as_saved, lambda: attempt(frame)))
    ):
        reading.doubts.append(
            f"without its repairs, the file gives another {listed(names)}. "
            "If your code does its own cleaning, set read.repair to false"
        )
    return reading
