"""Python values as R values, filled from buffers.

rpy2's own pandas converter is far slower, and corrupts missing and large integers.
"""

from __future__ import annotations

import datetime
import functools
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_studies.errors import StudyError

_NA_INTEGER = -(2**31)
_NA_REAL = np.array([0x7FF00000000007A2], np.uint64).view(float)[0]
_MODES = {"b": "logical", "i": "integer", "u": "integer", "f": "double"}
_SCALARS = (bool, int, float, str, np.generic)


class Converter:
    def __init__(self, rinterface: Any, helpers: Mapping[str, Any]) -> None:
        self._r, self._helpers = rinterface, helpers
        # Text is slow to hand over, and a study's samples have the same header again and again.
        self._header = functools.lru_cache(32)(lambda names: self._text(list(names), "the header"))

    def __call__(self, value: Any, name: str = "the sample") -> Any:
        # A value can only be a pandas object if pandas is loaded already.
        pandas = sys.modules.get("pandas")
        if value is None:
            return self._r.NULL
        if pandas and isinstance(value, pandas.DataFrame):
            return self._frame(value)
        if pandas and isinstance(value, pandas.Series | pandas.Categorical):
            return self._series(pandas.Series(value), name)
        if isinstance(value, Mapping):
            values = self._r.ListSexpVector([self(v, f"entry {k!r}") for k, v in value.items()])
            return self._helpers["named"](values, self._text(list(map(str, value)), name))
        if isinstance(value, list | tuple) and not _is_vector(value):
            return self._r.ListSexpVector([self(each, name) for each in value])
        if not isinstance(value, (np.ndarray, list, tuple, *_SCALARS)):
            raise StudyError(f"{name} is a {type(value).__name__}, which cannot be handed to R")
        array = np.asanyarray(value)
        missing = np.ma.getmaskarray(array).ravel("F") if hasattr(array, "mask") else None
        vector = self._vector(np.asarray(array).ravel("F"), missing, name)
        if array.ndim < 2:
            return vector
        return self._helpers["array"](vector, self.integers(np.array(array.shape)))

    def integers(self, values: np.ndarray) -> Any:
        return self._filled(self._r.IntSexpVector, values, np.int32)

    def _doubles(self, values: np.ndarray, missing: np.ndarray | None = None) -> Any:
        """NaN is how NumPy and pandas spell a missing value, so it becomes NA."""
        doubles = np.array(values, float)
        doubles[np.isnan(doubles) if missing is None else np.isnan(doubles) | missing] = _NA_REAL
        return self._filled(self._r.FloatSexpVector, doubles, float)

    def _filled(self, kind: Any, values: np.ndarray, dtype: type) -> Any:
        if not len(values):
            return kind([])
        return kind.from_memoryview(memoryview(np.require(values, dtype, ["C", "W"])))

    def packed(self, sample: Any) -> tuple[Any, ...]:
        """A sample or, for a frame of plain numbers, its values, its names and its columns' modes.

        Each call into R costs more than a small column does, so those go as one.
        """
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(sample, pandas.DataFrame) and sample.size:
            dtypes = sample.dtypes.tolist()
            modes = tuple(isinstance(each, np.dtype) and _MODES.get(each.kind) for each in dtypes)
            if all(modes):
                numbers = sample.to_numpy(float).T
                whole = numbers[[mode == "integer" for mode in modes]]
                if np.abs(whole).max(initial=0) < 2**31:
                    return self._doubles(numbers.ravel()), self._names(sample), self._header(modes)
        return (self(sample),)

    def _names(self, frame: Any) -> Any:
        return self._header(tuple(map(str, frame.columns.tolist())))

    def _frame(self, frame: Any) -> Any:
        columns = [self._series(column, f"column {key!r}") for key, column in frame.items()]
        return self._helpers["frame"](
            self._r.ListSexpVector(columns), self._names(frame), len(frame)
        )

    def _series(self, series: Any, name: str) -> Any:
        dtype = series.dtype
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return self._vector(series.to_numpy(), None, name)
        if dtype.name == "category":
            codes = series.cat.codes.to_numpy().astype(np.int32)
            levels = self._text([str(level) for level in dtype.categories], name)
            codes = self.integers(np.where(codes < 0, _NA_INTEGER, codes + 1))
            return self._helpers["factor"](codes, levels, bool(dtype.ordered))
        if dtype.kind == "O":
            series = series.convert_dtypes()
        missing = series.isna().to_numpy()
        if series.dtype.kind in "biuf":
            return self._vector(
                series.to_numpy(series.dtype.numpy_dtype, na_value=0), missing, name
            )
        if series.dtype.kind in "Mm":
            return self._vector(series.to_numpy(f"{series.dtype.kind}8[us]"), None, name)
        values = series.astype(object).where(~missing, None).tolist()
        if {type(value) for value in values} - {type(None)} == {datetime.date}:
            return self._vector(np.array(values, "datetime64[D]"), None, name)
        return self._text(values, name)

    def _vector(self, values: np.ndarray, missing: np.ndarray | None, name: str) -> Any:
        kind = values.dtype.kind
        if kind == "O":
            import pandas

            return self._series(pandas.Series(values, dtype=object), name)
        if kind in "UT":
            return self._text(values.tolist(), name)
        if kind in "Mm":
            spans = values - np.datetime64(0, "D") if kind == "M" else values
            is_date = values.dtype == "datetime64[D]"
            helper = self._helpers["date" if is_date else "time" if kind == "M" else "duration"]
            return helper(
                self._doubles(spans / np.timedelta64(1, "D" if is_date else "s"), missing)
            )
        if kind not in "biuf":
            raise StudyError(f"{name} has the dtype {values.dtype}, which cannot be handed to R")
        largest = (
            max(-int(values.min(initial=0)), int(values.max(initial=0))) if kind in "iu" else 0
        )
        if largest > 2**53:
            raise StudyError(f"{name} holds the integer {largest}, which R cannot hold exactly")
        if kind == "f" or largest >= 2**31:
            return self._doubles(values, missing)
        if missing is not None:
            values = np.where(missing, _NA_INTEGER, values.astype(np.int32))
        vector = self._r.BoolSexpVector if kind == "b" else self._r.IntSexpVector
        return self._filled(vector, values, np.int32)

    def _text(self, values: list[Any], name: str) -> Any:
        for value in values:
            if value is not None and (not isinstance(value, str) or "\0" in value):
                raise StudyError(f"{name} holds {value!r}, which cannot be handed to R as text")
        return self._r.StrSexpVector([self._r.NA_Character if v is None else v for v in values])


def _is_vector(values: list[Any] | tuple[Any, ...]) -> bool:
    scalars = all(isinstance(value, _SCALARS) for value in values)
    return scalars and len({isinstance(value, str) for value in values}) == 1
