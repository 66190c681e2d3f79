"""Checking a table of replicates, and deriving the columns that it lacks."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_studies.deferred import pd, special
from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.judging import scales
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.terms import SCALES, Terms

#: A DataFrame, or a dict of its columns. Work on a dict has none of pandas' cost for each step,
#: which a run that looks at its rows again and again would feel.
Table = Mapping[str, Any]
KEY = ["implementation", "scenario", "estimand"]
COLUMNS = [
    *("implementation", "scenario", "replicate", "n", "estimand", "truth", "estimate"),
    *("inference_estimate", "std_error", "ci_lower", "ci_upper", "inference_scale", "covered"),
    "initial_estimate",
]
#: The columns that every row has, and that hold floats.
NUMBERS = [name for name in COLUMNS if name not in (*KEY, "replicate", "inference_scale")]
ORDER = ["scenario", "estimand", "implementation", "replicate"]
RECORD_COLUMNS = [
    *("implementation", "scenarios", "replicate", "estimands", "kind", "error_type", "message"),
    "charged_to",
]


@functools.lru_cache(8)
def categories(names: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(names)


def records_frame(failures: Iterable[Failure] = ()) -> pd.DataFrame:
    """Failures as their published table, in a fixed order."""
    lines = [
        (
            *(each.implementation, ";".join(each.places), each.replicate, each.estimand),
            *(each.kind, each.error_type, each.message, each.charged_to),
        )
        for each in failures
    ]
    return _records(lines) if lines else _no_records().copy(deep=False)


@functools.cache
def _no_records() -> pd.DataFrame:
    return _records([])


def _records(lines: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    frame = pd.DataFrame(lines, columns=RECORD_COLUMNS).astype({"replicate": "int64"})
    return frame.sort_values(RECORD_COLUMNS[:4], ignore_index=True)


def failures_of(records: pd.DataFrame) -> list[Failure]:
    return [
        Failure(method, tuple(places.split(";")), int(number), estimand, kind, text, error, blamed)
        for method, places, number, estimand, kind, error, text, blamed in records.to_numpy()
    ]


def size(frame: Table) -> int:
    return len(frame) if isinstance(frame, pd.DataFrame) else len(next(iter(frame.values())))


def _array(column: Any) -> Any:
    if not isinstance(column, pd.Series):
        return column
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def numbers(frame: Table, column: str) -> np.ndarray:
    """A column as floats; all NaN if the table lacks it."""
    if column not in frame:
        return np.full(size(frame), np.nan)
    values = frame[column]
    if not isinstance(values, np.ndarray):
        values = values.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(values, float)


def scale_codes(frame: Table) -> np.ndarray:
    """Each row's position in `SCALES`, which is what a dict of columns may hold already."""
    if "inference_scale" not in frame:
        return np.zeros(size(frame), int)
    column = frame["inference_scale"]
    column = _array(column)
    if isinstance(column, np.ndarray) and column.dtype.kind == "i":
        return column
    if isinstance(column, pd.Categorical) and tuple(column.categories) == SCALES:
        return np.asarray(column.codes, int)
    found, names = pd.factorize(column, use_na_sentinel=False)
    for name in names:
        if name not in SCALES:
            raise StudyError(f"inference_scale {name!r} is unknown. {nearest(name, SCALES)}")
    return np.asarray(np.array([SCALES.index(name) for name in names], int)[found])


def taken(frame: Table, at: np.ndarray) -> dict[str, Any]:
    return {name: _array(each).take(at) for name, each in frame.items()}


def _ranks(column: Any) -> np.ndarray:
    """Whole numbers that sort as the column's values do."""
    column = _array(column)
    if isinstance(column, pd.Categorical):
        return np.asarray(column.codes)
    if column.dtype.kind == "i":
        return np.asarray(column)
    return np.asarray(pd.factorize(column, sort=True, use_na_sentinel=False)[0])


def _value(column: Any, row: int | np.integer) -> Any:
    value = _array(column)[row]
    return value.item() if isinstance(value, np.generic) else value


def multiplier(frame: Table, terms: Terms) -> np.ndarray:
    """Each row's critical value: Student's where it has `df`, else the normal one."""
    df, critical = numbers(frame, "df"), np.full(size(frame), terms.margins.z)
    given = ~np.isnan(df) & (df != np.inf)
    distinct, at = np.unique(df[given], return_inverse=True)
    critical[given] = special.stdtrit(distinct, 1 - terms.margins.alpha / 2)[at]
    return critical


def _widths(frame: Table) -> np.ndarray:
    """Each interval's width on the inference scale; infinite if it leaves that scale."""
    codes, lower, upper = scale_codes(frame), numbers(frame, "ci_lower"), numbers(frame, "ci_upper")
    with np.errstate(invalid="ignore"):
        width = scales.forward(upper, codes) - scales.forward(lower, codes)
    width[np.isnan(width) & ~np.isnan(lower) & ~np.isnan(upper)] = np.inf
    return np.asarray(width)


def implied_se(frame: Table, terms: Terms) -> np.ndarray:
    """Each interval's width over twice its critical value."""
    return np.asarray(_widths(frame) / (2 * multiplier(frame, terms)))


def yardsticks(frame: Table) -> np.ndarray:
    """A unit for gaps between numbers of a row: its SE, or else a quarter of its interval's width.

    It is NaN for a row with neither, or with a degenerate one.
    """
    unit = numbers(frame, "std_error")
    if np.isnan(unit).any():
        unit = np.where(np.isnan(unit), _widths(frame) / 4, unit)
    return np.where((unit > 0) & np.isfinite(unit), unit, np.nan)


class Cells:
    """The rows of a table, grouped by their key."""

    def __init__(self, frame: Table, key: Sequence[str]) -> None:
        self.frame, self.key = frame, list(key)
        ranks = np.array([_ranks(frame[name]) for name in (*key, "replicate")])
        #: The rows cell by cell, each cell in the order of its replicates.
        self._order = np.lexsort(ranks[::-1])
        changes = np.diff(ranks[:, self._order], prepend=-1) != 0
        self._repeats, begins = self._order[~changes.any(axis=0)], changes[:-1].any(axis=0)
        self._starts, self.codes = np.flatnonzero(begins), np.empty(len(begins), int)
        self.codes[self._order] = np.cumsum(begins) - 1

    def positions(self) -> dict[Any, np.ndarray]:
        """The rows of each cell, by its key."""
        parts = np.split(self._order, self._starts[1:]) if len(self._order) else []
        columns = [self.frame[name] for name in self.key]
        return {tuple(_value(each, at[0]) for each in columns): at for at in parts}

    def name(self, row: int | np.integer) -> str:
        return ", ".join(f"{column} {_value(self.frame[column], row)!r}" for column in self.key)

    def gives(self, column: str) -> np.ndarray:
        """For each row, whether any row of its cell has a value in the column."""
        present = ~np.isnan(numbers(self.frame, column))
        return np.asarray((np.bincount(self.codes, present) > 0)[self.codes])

    def _firsts(self, values: np.ndarray) -> np.ndarray:
        """For each row, the value of its cell's first."""
        return np.asarray(values[self._order[self._starts]][self.codes])

    def require_unique_replicates(self) -> None:
        for row in self._repeats:
            replicate = _value(self.frame["replicate"], row)
            raise StudyError(f"replicate {replicate} is repeated for {self.name(row)}")

    def require_constant(self, column: str) -> None:
        if column not in self.frame:
            return
        ranks = _ranks(self.frame[column])
        for row in np.flatnonzero(ranks != self._firsts(ranks)):
            own = np.flatnonzero(self.codes == self.codes[row])
            values = listed(pd.Series(self.frame[column]).iloc[own].unique().tolist())
            raise StudyError(f"{column} varies for {self.name(row)}: {values}")

    def require_truth(self, *, constant: bool) -> None:
        truth = numbers(self.frame, "truth")
        usable = np.isfinite(scales.forward(truth, scale_codes(self.frame)))
        for row in np.flatnonzero(~usable):
            problem = "outside the domain of its scale" if np.isfinite(truth[row]) else "not finite"
            raise StudyError(f"truth {truth[row]} is {problem}, for {self.name(row)}")
        if constant and (truth != self._firsts(truth)).any():
            spans = pd.Series(truth).groupby(self.codes).agg(["min", "max"])
            usual = pd.Series(abs(numbers(self.frame, "estimate"))).groupby(self.codes).median()
            wide = spans["max"] - spans["min"] > 1e-9 * np.fmax(usual, spans["max"].abs())
            for code, low, high in spans[wide].itertuples():
                where = self.name(np.flatnonzero(self.codes == code)[0])
                raise StudyError(f"truth varies from {low!r} to {high!r} for {where}")


def require_columns(frame: Table, names: Sequence[str]) -> None:
    for name in names:
        if name not in frame:
            raise StudyError(f"there is no column {name!r}. {nearest(name, map(str, frame))}")


@dataclass
class Faults:
    """Why rows are invalid: the first rule that each one breaks, by row number."""

    reasons: dict[int, str]

    def add(self, broken: np.ndarray, message: str, *values: np.ndarray) -> None:
        for row in np.flatnonzero(broken):
            if row not in self.reasons:
                self.reasons[int(row)] = message.format(*(float(each[row]) for each in values))

    def add_indicator(self, name: str, values: np.ndarray, given: np.ndarray) -> None:
        self.add(given & (values != 0) & (values != 1), name + " is {}, not 0 or 1", values)

    def add_standard_error(self, se: np.ndarray, needed: np.ndarray) -> None:
        self.add(needed & ~np.isfinite(se), "the standard error is missing or not finite")
        self.add(needed & (se < 0), "the standard error is {}, which is negative", se)

    def valid(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.drop(index=list(self.reasons)).reset_index(drop=True)


def derive(frame: Table, cells: Cells, terms: Terms) -> tuple[Table, Faults]:
    """Fill in w and the interval where a cell lacks them, and find the invalid rows.

    A standard error is never filled in. One of 0, or an interval of no width, is an answer.
    """
    codes, faults = scale_codes(frame), Faults({})
    x, df = numbers(frame, "estimate"), numbers(frame, "df")
    on_scale = scales.forward(x, codes)
    w = np.where(cells.gives("inference_estimate"), numbers(frame, "inference_estimate"), on_scale)
    has_se = cells.gives("std_error")
    has_interval = cells.gives("ci_lower") | cells.gives("ci_upper")
    inferred = (has_se | has_interval) & (not terms.point_only)
    se = numbers(frame, "std_error")
    with np.errstate(all="ignore"):
        half = multiplier(frame, terms) * se
        lower = np.where(has_interval, numbers(frame, "ci_lower"), scales.inverse(w - half, codes))
        upper = np.where(has_interval, numbers(frame, "ci_upper"), scales.inverse(w + half, codes))
        se, lower, upper = (np.where(inferred, column, np.nan) for column in (se, lower, upper))
        derived = dict(frame, inference_estimate=w, std_error=se, ci_lower=lower, ci_upper=upper)
        mismatch = abs(on_scale - w) > 0.001 * np.nan_to_num(yardsticks(derived)) + 1e-12 * abs(w)

    faults.add(~np.isfinite(x), "the estimate is missing or not finite")
    faults.add(~np.isfinite(on_scale), "the estimate {} is outside the domain of its scale", x)
    faults.add(~np.isfinite(w), "inference_estimate is missing or not finite")
    faults.add(df <= 0, "df is not a positive number")
    faults.add_standard_error(se, inferred & has_se)
    unbounded = ~(np.isfinite(lower) & np.isfinite(upper))
    faults.add(inferred & unbounded, "an end of the interval is missing or not finite")
    faults.add(lower > upper, "the interval [{}, {}] is inverted", lower, upper)
    faults.add(mismatch, "inference_estimate {} does not match the estimate {}", w, x)
    return derived, faults


def covers(frame: Table) -> np.ndarray:
    """Whether each interval contains its truth; NaN without an interval."""
    lower, truth, upper = (numbers(frame, name) for name in ("ci_lower", "truth", "ci_upper"))
    return np.where(np.isnan(lower + truth), np.nan, (lower <= truth) & (truth <= upper))


def rejects(frame: Table, terms: Terms) -> np.ndarray:
    """Whether each row rejects: by its p-value, else by whether its interval excludes the null.

    The null is 0 on the inference scale. It is NaN for a row that has neither.
    """
    lower, upper, p_value = (numbers(frame, name) for name in ("ci_lower", "ci_upper", "p_value"))
    null = scales.inverse(np.zeros(size(frame)), scale_codes(frame))
    by_interval = np.where(np.isnan(lower), np.nan, (null < lower) | (upper < null))
    return np.where(np.isfinite(p_value), p_value <= terms.margins.alpha, by_interval)


def complete(frame: Table, terms: Terms) -> tuple[pd.DataFrame, list[Failure]]:
    """The valid rows with every column, and an `invalid_result` record for each other row.

    Raises `StudyError` for a fault of the table rather than of one row.
    """
    require_columns(frame, [*KEY, "replicate", "truth", "estimate"])
    frame = taken(frame, sorting(frame, ORDER))
    cells = Cells(frame, KEY)
    cells.require_unique_replicates()
    cells.require_constant("inference_scale")
    cells.require_constant("n")
    if terms.has_truth:
        Cells(frame, KEY[1:]).require_truth(constant=not terms.truth_varies)

    rows, faults = derive(frame, cells, terms)
    covered, stated = covers(rows), numbers(frame, "covered")
    if terms.has_truth and not terms.point_only:
        faults.add(np.isnan(covered), "there is neither a standard error nor an interval")
        given = cells.gives("covered")
        faults.add_indicator("covered", stated, given)
        faults.add(given & (stated != covered), "covered disagrees with the interval and the truth")
    return finished({**rows, "covered": covered}, faults)


def finished(frame: Table, faults: Faults) -> tuple[pd.DataFrame, list[Failure]]:
    """The rows without a fault, in their published columns, and a record of each other."""
    initial, kept = numbers(frame, "initial_estimate"), np.ones(size(frame), bool)
    kept[list(faults.reasons)] = False
    rows = {
        **frame,
        "covered": _whole(numbers(frame, "covered"), np.int8),
        "n": _whole(numbers(frame, "n"), np.int64),
        "initial_estimate": np.where(np.isfinite(initial), initial, np.nan),
        "inference_scale": pd.Categorical.from_codes(scale_codes(frame), dtype=categories(SCALES)),
    }
    records = []
    for row, reason in faults.reasons.items():
        method, scenario, estimand, number = (_value(frame[k], row) for k in (*KEY, "replicate"))
        records.append(Failure(method, (scenario,), number, estimand, "invalid_result", reason))
    columns = {name: rows[name][kept] if records else rows[name] for name in _published(rows)}
    return pd.DataFrame(columns, copy=False), records


def _whole(values: np.ndarray, kind: type) -> Any:
    return pd.arrays.IntegerArray(np.nan_to_num(values).astype(kind), np.isnan(values))


def _published(frame: Table) -> list[str]:
    others = (name for name in frame if name not in COLUMNS)
    return COLUMNS + sorted(others, key=lambda name: (name != "df", str(name)))


def sorting(frame: Table, key: Sequence[str]) -> np.ndarray:
    """The positions that would sort a table by these columns, without a copy of it."""
    return np.lexsort([_ranks(frame[name]) for name in key[::-1]])


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Checked rows from several sources, in the order and with the types of one table."""
    types = {"covered": "Int8", "n": "Int64"}
    if list(frame) != _published(frame) or any(frame[k].dtype != v for k, v in types.items()):
        frame = frame.reindex(columns=_published(frame)).astype(types)
    order = sorting(frame, ORDER)
    return (frame if (np.diff(order) > 0).all() else frame.iloc[order]).reset_index(drop=True)
