"""What the checks need to know of the raw and the analysed table. This runs in the fit process."""

from __future__ import annotations

import pickle
from typing import Any

import pandas as pd

from pytest_studies.crosscheck.readings import Interpretation
from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.runtime.beacon import Beacon

_SHOWN, _MOST_DESCRIBED = 10, 200
_OPERATIONS = ("count", "mean", "std", "min", "25%", "50%", "75%", "max")


def described(reading: Interpretation, spots: list[dict[str, Any]]) -> dict[str, Any]:
    """The facts of a reading. Its tables come as bytes, to be handed on."""
    table, frame = reading.table, reading.table.frame
    gaps = frame.isna().sum()
    return {
        "raw": pickle.dumps(frame),
        "shape": frame.shape,
        "dtypes": {str(name): str(dtype) for name, dtype in frame.dtypes.items()},
        "missing": {str(name): int(count) for name, count in gaps[gaps > 0].items()},
        "repairs": table.repairs,
        "warnings": table.warnings,
        "doubts": reading.doubts,
        "iso": (iso := reading.with_iso_dates)
        and {"raw": pickle.dumps(iso.frame), "repairs": iso.repairs},
        # For R's reader of a copy; empty if it needs no help.
        "text_columns": [name in table.kept_as_text for name in frame]
        * bool(table.kept_as_text or table.spells_missing_text),
        "spots": [_attempt(_spot, frame, each) for each in spots],
        "summary": _summary(frame.iloc[:, :_MOST_DESCRIBED]),
    }


def write_copy(request: dict[str, Any], beacon: Beacon) -> None:
    """The handler that saves a reading as a plain file, for R."""
    frame = pickle.loads(request["raw"]).rename(columns=request["respelled"])
    for name in frame:
        if pd.api.types.infer_dtype(frame[name]) == "boolean":
            frame[name] = frame[name].map({True: "TRUE", False: "FALSE"})
    header = ["" if name == "Unnamed: 0" else name for name in frame]
    # R skips an empty line, which is what a lone column's empty cell would be.
    missing = "NA" if len(header) == 1 and not any(request["text_columns"]) else ""
    frame.to_csv(request["path"], index=False, header=header, na_rep=missing, lineterminator="\n")


def _attempt(compute: Any, *arguments: Any) -> Any:
    """A fact, or as text the reason why there is none."""
    try:
        return compute(*arguments)
    except StudyError as error:
        return str(error)


def _column(frame: pd.DataFrame, name: str, *, numeric: bool = True) -> pd.Series:
    names = list(map(str, frame.columns))
    if name not in names:
        names = [name if each.casefold() == name.casefold() else each for each in names]
    if names.count(name) != 1:
        problem = "is repeated" if name in names else f"is absent. {nearest(name, names)}"
        raise StudyError(f"the column {name!r} {problem}")
    column = frame.iloc[:, names.index(name)]
    kinds = ("integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty")
    if numeric and pd.api.types.infer_dtype(column) not in kinds:
        raise StudyError(
            f"the column {name!r} is not numeric: it holds {listed(_commonest(column), 3)}"
        )
    return column


def _commonest(column: pd.Series) -> dict[str, int]:
    return {str(value): int(count) for value, count in column.value_counts()[:_SHOWN].items()}


def _selected(column: pd.Series, text: str) -> pd.Series:
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        truth = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
        return column == truth.get(text.casefold())
    return column == (pd.to_numeric(text, errors="coerce") if column.dtype.kind in "iuf" else text)


def _spot(frame: pd.DataFrame, spot: dict[str, Any]) -> float:
    values = _column(frame, spot["column"], numeric=spot["op"] != "count")
    if where := spot["where"]:
        column = _column(frame, where["column"], numeric=False)
        values = values[_selected(column, where["equals"])]
        if not len(values) and spot["op"] != "count":
            raise StudyError(
                f"no row has {where['column']} = {where['equals']!r}. The values are "
                f"{listed(map(str, column.dropna().unique()), 20)}"
            )
    if spot["op"] == "count":
        return float(values.count())
    arguments = {"ddof": spot["ddof"]} if spot["op"] == "std" else {}
    return float(getattr(values.dropna().astype(float), spot["op"])(**arguments))


def _extent(frame: pd.DataFrame, name: str) -> list[float]:
    values = _column(frame, name).dropna().astype(float)
    if not len(values):
        raise StudyError(f"the column {name!r} has no values")
    return [float(values.min()), float(values.max()), float(values.abs().sum())]


def _duplicates(frame: pd.DataFrame) -> int:
    try:
        return int(frame.duplicated().sum())
    except TypeError as error:
        raise StudyError(f"its rows cannot be compared: {error}") from None


def facts(frame: pd.DataFrame, columns: list[str], duplicates: bool) -> dict[str, Any]:
    """The shape, and for each column its least and greatest value and the sum of their sizes."""
    return {
        "shape": frame.shape,
        "duplicates": _attempt(_duplicates, frame) if duplicates else None,
        "columns": {name: _attempt(_extent, frame, name) for name in columns},
    }


def _summary(frame: pd.DataFrame) -> dict[str, list[list[str]]]:
    """Tables of text by title, each with its header as the first row."""
    numeric = frame.select_dtypes("number")
    top = [
        ["" if pd.isna(v) else str(v) for v in row]
        for row in frame[:_SHOWN].astype(object).to_numpy()
    ]
    described = [
        [str(name), *(f"{value:.6g}" for value in numeric[name].describe())] for name in numeric
    ]
    counted = [
        [
            str(name),
            str(column.nunique()),
            ", ".join(f"{v} ({n})" for v, n in _commonest(column).items()),
        ]
        for name, column in frame.drop(columns=list(numeric)).items()
    ]
    return {
        "The first rows": [list(map(str, frame)), *top],
        "Numeric columns": [["column", *_OPERATIONS], *described],
        "Other columns": [["column", "distinct", "commonest values"], *counted],
    }
