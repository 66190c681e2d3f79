"""Writing our tables, and reading them back exactly."""

from __future__ import annotations

import csv
import gzip
import io
import itertools
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO

from pytest_studies.deferred import pd
from pytest_studies.evidence.cells import alike, as_text, from_text

_TEXT = (
    *("implementation", "scenario", "estimand", "inference_scale", "subject", "reference"),
    *("property", "cell", "role", "label", "kind", "scenarios", "estimands", "error_type"),
    *("message", "charged_to", "reason", "other", "answer_kind", "remark"),
)
#: Measures without a unit that are rounding error, or its square root, where two methods agree.
_NOISY = (
    *("relative_precision", "relative_precision_mcse", "se_ratio_difference", "largest_gap"),
    *("subject_calibration_excess", "calibration_excess_upper", "margin_utilization"),
)
#: Columns that show the size of the data's unit, or of its square.
_YARDSTICKS = ("mse", "bias_margin", "mean_margin")
#: So many rows are written at a time.
_PART = 2**13


def map_text(frame: pd.DataFrame, change: Callable[[object], object]) -> pd.DataFrame:
    """The table with `change` applied to its header and to each distinct text."""
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool", "boolean"]):
        texts = [value for value in frame[name].unique() if isinstance(value, str)]
        if changed := {value: change(value) for value in texts if change(value) != value}:
            frame[name] = frame[name].astype(object).replace(changed)
    return frame.rename(columns=change)


def _write(frame: pd.DataFrame, stream: IO[str]) -> None:
    frame = map_text(frame, as_text)
    for start in range(0, len(frame) or 1, _PART):
        part = frame.iloc[start : start + _PART]
        if len(part) == _PART:
            # Python's floats are spelled just as NumPy's are, in two thirds of the time.
            part = part.astype(dict.fromkeys(part.select_dtypes("float64"), object))
        part.to_csv(stream, header=not start, index=False, lineterminator="\n")


def text_of(frame: pd.DataFrame) -> str:
    stream = io.StringIO()
    _write(frame, stream)
    return stream.getvalue()


def write(frame: pd.DataFrame, path: Path) -> None:
    """Write a CSV file, gzipped if its name says so. The same table gives the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        raw = gzip.GzipFile("", "wb", 4, file, mtime=0) if path.suffix == ".gz" else file
        with io.TextIOWrapper(raw, encoding="utf-8", newline="") as stream:
            _write(frame, stream)


def read(path: Path, more_text: Callable[[list[str]], list[str]] = lambda _: []) -> pd.DataFrame:
    """One of our tables. Floats come back to the bit, and text as it was written.

    `more_text` picks further columns of text from the header.
    """
    header = list(pd.read_csv(path, nrows=0))
    text = {*_TEXT, *more_text(header)}
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, object),
        keep_default_na=False,
        na_values={name: [""] for name in header if name not in text},
        float_precision="round_trip",
    )
    return map_text(frame, from_text)


def difference(frame: pd.DataFrame, path: Path, ignore: Collection[str] = ()) -> str | None:
    """The first place where a file differs from a table by more than float noise, if any."""
    texts = text_of(frame), path.read_text(encoding="utf-8")
    (names, *ours), (header, *theirs) = (
        [*filter(None, csv.reader(io.StringIO(each)))] or [[]] for each in texts
    )
    if names != header:
        return f"{path.name} has other columns: {', '.join(sorted({*names} ^ {*header}))}"
    if len(ours) != len(theirs):
        return f"{path.name} has {len(theirs)} rows where {len(ours)} are expected"
    # Beside a relative allowance, a number that cancels to nearly 0 has one in its row's unit.
    units = frame.filter(_YARDSTICKS).min(axis=1).clip(upper=1).fillna(0).to_numpy(float)
    for unit, own, line in zip(units, ours, theirs, strict=True):
        for name, expected, found in itertools.zip_longest(names, own, line, fillvalue=""):
            if expected != found and name not in ignore:
                if not alike(expected, found, 1e-5 if name in _NOISY else 1e-9 * unit):
                    key = ", ".join(line[:3])
                    return f"{path.name} has {name} = {found!r} for ({key}), not {expected!r}"
    return None
