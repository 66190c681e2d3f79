"""Reading a benchmark's observed series, with what was dropped from them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.benchmark.spec import Spec
from pytest_studies.errors import StudyError, nearest
from pytest_studies.readers.yamlfile import Problems

#: A step of more than this many usual steps leaves out a row. Months differ by less.
_GAP = 1.5
QC = (
    *("original_sample_count", "retained_sample_count", "missing_sample_count", "missing_fraction"),
    *("duration", "time_start", "time_end", "value_min", "value_max", "value_mean", "value_std"),
)


@dataclass(frozen=True)
class Observed:
    values: np.ndarray
    quality: dict[str, Any]


def _missing(series: dict[str, Any], what: str, notes: list[str]) -> None:
    if series["missing_policy"] == "error":
        raise StudyError(f"{what}, and missing_policy is error")
    notes.append(f"{what}. What is missing was dropped")


def _check_times(series: dict[str, Any], times: np.ndarray, notes: list[str]) -> None:
    """An estimator takes the rows as evenly spaced, so no time may repeat or be left out."""
    steps, dated = np.diff(times), times.dtype.kind == "M"
    shown = np.datetime_as_string(times, "auto") if dated else times
    if len(repeated := np.flatnonzero(times[1:] == times[:-1])):
        raise StudyError(
            f"{series['path']} has {len(repeated)} repeated times, the first being "
            f"{shown[repeated[0]]}. If it holds several series, give each a file of its own"
        )
    if dated and (days := times.astype("M8[D]")).tolist() == np.unique(days).tolist():
        # Trading days skip the weekends, and that is no gap.
        steps = np.busday_count(days[:-1], days[1:]) if np.is_busday(days).all() else steps
    if len(gaps := np.flatnonzero(steps > _GAP * np.sort(steps)[(len(steps) - 1) // 2])):
        at = gaps[steps[gaps].argmax()]
        what = f"{series['path']} has {len(gaps)} gaps in its times, the longest from {shown[at]}"
        _missing(series, f"{what} to {shown[at + 1]}", notes)


def _columns(
    series: dict[str, Any], folder: Path, notes: list[str]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The values, and the times: numbers, or dates."""
    import pandas as pd

    from pytest_studies.readers.table import ReadOptions, read_table

    value, time = series["value_column"], series["time_column"]
    spelled = {name.casefold(): name for name in filter(None, (value, time))}
    options = ReadOptions(
        **series["read"],
        respell=lambda name: spelled.get(name.casefold(), name),
        only=set(spelled.values()),
        numbers=[value],
    )
    table = read_table(folder / series["path"], options)
    notes += table.repairs
    # A blank line after every row is only double spacing.
    if 0 < len(table.blank_lines) < len(table.frame) - 1:
        count, first = len(table.blank_lines), table.blank_lines[0]
        _missing(
            series, f"{series['path']} has {count} empty cells, the first on line {first}", notes
        )
    for name in set(spelled.values()) - set(table.frame):
        raise StudyError(
            f"{series['path']} has no column {name!r}. {nearest(name, map(str, table.frame))}"
        )
    try:
        values, times = table.frame[value].to_numpy(float), table.frame[time] if time else None
        if times is not None and times.dtype.kind not in "iuf":
            times = pd.to_datetime(times, format="ISO8601", utc=True).dt.tz_localize(None)
    except ValueError as error:
        raise StudyError(
            f"{series['path']} has a value or a time that cannot be read: "
            f"{str(error).splitlines()[0].partition('. ')[0]}"
        ) from None
    return values, None if times is None else times.to_numpy()


def _read(series: dict[str, Any], folder: Path, notes: list[str]) -> Observed:
    values, times = (
        _columns(series, folder, notes)
        if series["path"]
        else (np.array(series["values"], float), None)
    )
    usable = np.isfinite(values) & (True if times is None else np.isfinite(times))
    if lost := int((~usable).sum()):
        text = (
            f"{lost} of {len(values)} rows have no finite value or time, the first being data row "
            f"{np.argmin(usable) + 1}"
        )
        _missing(series, text, notes)
    kept = values[usable]
    if len(kept) < 2:
        raise StudyError(f"it needs at least 2 finite values, but has {len(kept)}")
    span: list[Any] = [
        (len(kept) - 1) / series["sampling_rate"] if series["sampling_rate"] else None,
        None,
        None,
    ]
    if times is not None:
        _check_times(series, np.sort(times[np.isfinite(times)]), notes)
        times = times[usable]
        if (times[1:] < times[:-1]).any():
            notes.append(
                "its times are not in increasing order, and its rows are used as they stand"
            )
        start, end, dated = times.min(), times.max(), times.dtype.kind == "M"
        span = (
            [(end - start) / np.timedelta64(1, "s"), str(start), str(end)]
            if dated
            else [end - start, start, end]
        )
    figures = [
        len(values),
        len(kept),
        lost,
        lost / len(values),
        *span,
        kept.min(),
        kept.max(),
        kept.mean(),
        kept.std(),
    ]
    plain = [each.item() if isinstance(each, np.generic) else each for each in figures]
    return Observed(
        np.ascontiguousarray(kept), dict(zip(QC, plain, strict=True)) if series["path"] else {}
    )


def read_all(spec: Spec, folder: Path, problems: Problems) -> list[Observed]:
    found = []
    for index, cell in enumerate(spec.cells):
        if cell.series:
            notes: list[str] = []
            try:
                found.append(_read(cell.series, folder, notes))
            except StudyError as error:
                problems.add(f"source.series[{index}]", str(error))
            for note in notes:
                problems.add(f"source.series[{index}]", note, warning=True)
    return found
