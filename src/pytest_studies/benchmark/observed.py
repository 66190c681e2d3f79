"""Reading a benchmark's observed series, with what was dropped from them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.benchmark.spec import Spec
from pytest_studies.errors import StudyError, nearest
from pytest_studies.readers.yamlfile import Problems

QC = (
    *("original_sample_count", "retained_sample_count", "missing_sample_count", "missing_fraction"),
    *("duration", "time_start", "time_end", "value_min", "value_max", "value_mean", "value_std"),
)


@dataclass(frozen=True)
class Observed:
    values: np.ndarray
    quality: dict[str, Any]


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
            f"{str(error).splitlines()[0]}"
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
        if series["missing_policy"] == "error":
            raise StudyError(f"{text}, and missing_policy is error")
        notes.append(f"{text}. They were dropped")
    kept = values[usable]
    if len(kept) < 2:
        raise StudyError(f"it needs at least 2 finite values, but has {len(kept)}")
    span: list[Any] = [
        (len(kept) - 1) / series["sampling_rate"] if series["sampling_rate"] else None,
        None,
        None,
    ]
    if times is not None:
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
