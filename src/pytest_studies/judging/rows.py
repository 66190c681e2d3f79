"""Checking a table of replicates, and deriving the columns that it lacks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.judging import scales
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.terms import SCALES, Terms

KEY = ["implementation", "scenario", "estimand"]
COLUMNS = [
    *("implementation", "scenario", "replicate", "n", "estimand", "truth", "estimate"),
    *("inference_estimate", "std_error", "ci_lower", "ci_upper", "inference_scale", "covered"),
    "initial_estimate",
]
_ORDER = ["scenario", "estimand", "implementation", "replicate"]
RECORD_COLUMNS = [
    *("implementation", "scenarios", "replicate", "estimands", "kind", "error_type", "message"),
    "charged_to",
]


def records_frame(failures: Iterable[Failure] = ()) -> pd.DataFrame:
    """Failures as their published table, in a fixed order."""
    lines = [
        (
            *(each.implementation, ";".join(each.places), each.replicate, each.estimand),
            *(each.kind, each.error_type, each.message, each.charged_to),
        )
        for each in failures
    ]
    frame = pd.DataFrame(lines, columns=RECORD_COLUMNS).astype({"replicate": "int64"})
    return frame.sort_values(RECORD_COLUMNS[:4], ignore_index=True)


def failures_of(records: pd.DataFrame) -> list[Failure]:
    return [
        Failure(method, tuple(places.split(";")), int(number), estimand, kind, text, error, blamed)
        for method, places, number, estimand, kind, error, text, blamed in records.to_numpy()
    ]


def numbers(frame: pd.DataFrame, column: str) -> np.ndarray:
    """A column as floats; all NaN if the table lacks it."""
    if column not in frame:
        return np.full(len(frame), np.nan)
    return np.asarray(frame[column].to_numpy(dtype=float, na_value=np.nan))


def scale_codes(frame: pd.DataFrame) -> np.ndarray:
    """Each row's position in `SCALES`."""
    if "inference_scale" not in frame:
        return np.zeros(len(frame), int)
    column = frame["inference_scale"].array
    if isinstance(column, pd.Categorical) and tuple(column.categories) == SCALES:
        return np.asarray(column.codes, int)
    found, names = pd.factorize(column, use_na_sentinel=False)
    for name in names:
        if name not in SCALES:
            raise StudyError(f"inference_scale {name!r} is unknown. {nearest(name, SCALES)}")
    return np.asarray(np.array([SCALES.index(name) for name in names], int)[found])


def multiplier(frame: pd.DataFrame, terms: Terms) -> np.ndarray:
    """Each row's critical value: Student's where it has `df`, else the normal one."""
    df, critical = numbers(frame, "df"), np.full(len(frame), terms.margins.z)
    given = ~np.isnan(df) & (df != np.inf)
    critical[given] = special.stdtrit(df[given], 1 - terms.margins.alpha / 2)
    return critical


def _widths(frame: pd.DataFrame) -> np.ndarray:
    """Each interval's width on the inference scale; infinite if it leaves that scale."""
    codes, lower, upper = scale_codes(frame), numbers(frame, "ci_lower"), numbers(frame, "ci_upper")
    with np.errstate(invalid="ignore"):
        width = scales.forward(upper, codes) - scales.forward(lower, codes)
    width[np.isnan(width) & ~np.isnan(lower) & ~np.isnan(upper)] = np.inf
    return np.asarray(width)


def implied_se(frame: pd.DataFrame, terms: Terms) -> np.ndarray:
    """Each interval's width over twice its critical value."""
    return np.asarray(_widths(frame) / (2 * multiplier(frame, terms)))


def yardsticks(frame: pd.DataFrame) -> np.ndarray:
    """A unit for gaps between numbers of a row: its SE, or else a quarter of its interval's width.

    It is NaN for a row with neither, or with a degenerate one.
    """
    unit = numbers(frame, "std_error")
    if np.isnan(unit).any():
        unit = np.where(np.isnan(unit), _widths(frame) / 4, unit)
    return np.where((unit > 0) & np.isfinite(unit), unit, np.nan)


class Cells:
    """The rows of a table, grouped by their key."""

    def __init__(self, frame: pd.DataFrame, key: Sequence[str]) -> None:
        self.frame, self.key = frame, list(key)
        self.codes = frame.groupby(self.key, sort=False, observed=True).ngroup().to_numpy()

    def name(self, row: int | np.integer) -> str:
        return ", ".join(f"{column} {self.frame[column].iloc[row]!r}" for column in self.key)

    def gives(self, column: str) -> np.ndarray:
        """For each row, whether any row of its cell has a value in the column."""
        present = ~np.isnan(numbers(self.frame, column))
        return np.asarray((np.bincount(self.codes, present) > 0)[self.codes])

    def require_unique_replicates(self) -> None:
        repeated = np.flatnonzero(self.frame.duplicated([*self.key, "replicate"]))
        if len(repeated):
            replicate = self.frame["replicate"].iloc[repeated[0]]
            raise StudyError(f"replicate {replicate} is repeated for {self.name(repeated[0])}")

    def require_constant(self, column: str) -> None:
        if column not in self.frame:
            return
        counts = self.frame[column].groupby(self.codes).nunique(dropna=False)
        for code in counts.index[counts > 1]:
            rows = np.flatnonzero(self.codes == code)
            values = listed(self.frame[column].iloc[rows].unique().tolist())
            raise StudyError(f"{column} varies for {self.name(rows[0])}: {values}")

    def require_truth(self, *, constant: bool) -> None:
        truth = numbers(self.frame, "truth")
        usable = np.isfinite(scales.forward(truth, scale_codes(self.frame)))
        for row in np.flatnonzero(~usable):
            problem = "outside the domain of its scale" if np.isfinite(truth[row]) else "not finite"
            raise StudyError(f"truth {truth[row]} is {problem}, for {self.name(row)}")
        if constant:
            spans = pd.Series(truth).groupby(self.codes).agg(["min", "max"])
            usual = pd.Series(abs(numbers(self.frame, "estimate"))).groupby(self.codes).median()
            wide = spans["max"] - spans["min"] > 1e-9 * np.fmax(usual, spans["max"].abs())
            for code, low, high in spans[wide].itertuples():
                where = self.name(np.flatnonzero(self.codes == code)[0])
                raise StudyError(f"truth varies from {low!r} to {high!r} for {where}")


def require_columns(frame: pd.DataFrame, names: Sequence[str]) -> None:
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


def derive(frame: pd.DataFrame, cells: Cells, terms: Terms) -> tuple[pd.DataFrame, Faults]:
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
        derived = frame.assign(inference_estimate=w, std_error=se, ci_lower=lower, ci_upper=upper)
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


def covers(frame: pd.DataFrame) -> np.ndarray:
    """Whether each interval contains its truth; NaN without an interval."""
    lower, truth, upper = (numbers(frame, name) for name in ("ci_lower", "truth", "ci_upper"))
    return np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper))


def rejects(frame: pd.DataFrame, terms: Terms) -> np.ndarray:
    """Whether each row rejects: by its p-value, else by whether its interval excludes the null.

    The null is 0 on the inference scale. It is NaN for a row that has neither.
    """
    lower, upper, p_value = (numbers(frame, name) for name in ("ci_lower", "ci_upper", "p_value"))
    null = scales.inverse(np.zeros(len(frame)), scale_codes(frame))
    by_interval = np.where(np.isnan(lower), np.nan, (null < lower) | (upper < null))
    return np.where(np.isfinite(p_value), p_value <= terms.margins.alpha, by_interval)


def complete(frame: pd.DataFrame, terms: Terms) -> tuple[pd.DataFrame, list[Failure]]:
    """The valid rows with every column, and an `invalid_result` record for each other row.

    Raises `StudyError` for a fault of the table rather than of one row.
    """
    require_columns(frame, [*KEY, "replicate", "truth", "estimate"])
    frame = frame.sort_values(_ORDER, ignore_index=True)
    cells = Cells(frame, KEY)
    cells.require_unique_replicates()
    cells.require_constant("inference_scale")
    cells.require_constant("n")
    Cells(frame, KEY[1:]).require_truth(constant=not terms.truth_varies)
    if terms.truth_varies and scale_codes(frame).any():
        raise StudyError("a truth that varies by replicate needs the identity scale")

    rows, faults = derive(frame, cells, terms)
    covered, stated = covers(rows), numbers(frame, "covered")
    if not terms.point_only:
        faults.add(np.isnan(covered), "there is neither a standard error nor an interval")
        given = cells.gives("covered")
        faults.add_indicator("covered", stated, given)
        faults.add(given & (stated != covered), "covered disagrees with the interval and the truth")
    initial = numbers(frame, "initial_estimate")
    rows = rows.assign(
        covered=pd.array(covered, dtype="Int8"),
        n=pd.array(numbers(frame, "n"), dtype="Int64"),
        initial_estimate=np.where(np.isfinite(initial), initial, np.nan),
        inference_scale=pd.Categorical.from_codes(scale_codes(frame), SCALES),
    )
    invalid = frame.loc[list(faults.reasons), [*KEY, "replicate"]].itertuples()
    records = [
        Failure(
            method, (scenario,), int(replicate), estimand, "invalid_result", faults.reasons[row]
        )
        for row, method, scenario, estimand, replicate in invalid
    ]
    return faults.valid(rows[_published(rows)]), records


def _published(frame: pd.DataFrame) -> list[str]:
    others = (name for name in frame if name not in COLUMNS)
    return COLUMNS + sorted(others, key=lambda name: (name != "df", str(name)))


def sorting(frame: pd.DataFrame, key: Sequence[str]) -> np.ndarray:
    """The positions that would sort a table by these columns, without a copy of it."""
    return np.lexsort([pd.factorize(frame[name], sort=True)[0] for name in key[::-1]])


def in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Checked rows from several sources, in the order and with the types of one table."""
    frame = frame.reindex(columns=_published(frame)).astype({"covered": "Int8", "n": "Int64"})
    order = sorting(frame, _ORDER)
    return (frame if (np.diff(order) > 0).all() else frame.iloc[order]).reset_index(drop=True)
