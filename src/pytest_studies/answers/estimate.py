"""An estimate with its uncertainty, and its row of plain floats.

In that row, NaN stands for a field that was left out. A field that was given as NaN becomes
infinite, so that it makes the row invalid and is never mistaken for one that was left out.
"""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf, nan
from typing import Any

import numpy as np

from pytest_studies.answers import values
from pytest_studies.errors import StudyError, listed, one_of, wrong
from pytest_studies.judging.terms import SCALES

#: `scale` is a position in `SCALES`.
FIELDS = (
    *("scale", "estimate", "std_error", "ci_lower", "ci_upper", "df", "p_value"),
    *("initial_estimate", "truth", "covered", "rejected"),
)


@dataclass(slots=True)
class Estimate:
    """One estimate, with a standard error, an interval or both.

    `value`, `ci`, `initial` and `truth` are on the reported scale. `std_error` is on the inference
    `scale`: "identity", "log" or "negative_log_complement". With `df`, intervals use Student's
    quantile. `initial` is the estimate before targeting. `truth` is for a truth that varies by
    replicate. `extra` holds further numbers, by column name. A property cell may state `covered`
    and `rejected` outright.
    """

    value: float
    std_error: float | None = None
    _: KW_ONLY
    ci: Sequence[float] | None = None
    scale: str = "identity"
    df: float | None = None
    p_value: float | None = None
    initial: float | None = None
    truth: float | None = None
    extra: Mapping[str, float] | None = None
    covered: bool | None = None
    rejected: bool | None = None


@dataclass(frozen=True)
class Handoff:
    """A subject's estimates, and the `data` that a reference with `from_subject=True` is given."""

    estimates: Mapping[str, Estimate]
    data: Any


def number(field: str, value: Any, unusable: float = inf) -> float:
    if value is None:
        return nan
    if not isinstance(value, (float, int)):
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        if np.ndim(value):
            return values.number(field, value)
        if not isinstance(value, numbers.Real | np.bool_):
            raise wrong(field, value, "a number")
    return float(value) if value == value else unusable


def floats(each: Estimate) -> tuple[float, ...]:
    """An estimate's `FIELDS`."""
    if each.scale not in SCALES:
        one_of("scale", each.scale, SCALES)
    lower = upper = nan
    if each.ci is not None:
        is_plain = type(each.ci) is tuple and all(isinstance(end, float) for end in each.ci)
        ends = each.ci if is_plain else np.ravel(each.ci).tolist()
        if len(ends) != 2 or None in ends:
            raise wrong("ci", each.ci, "a pair (lower, upper)")
        lower, upper = number("ci", ends[0]), number("ci", ends[1])
    # Most fields are left out, and this runs for every row.
    return (
        SCALES.index(each.scale),
        number("value", each.value),
        number("std_error", each.std_error),
        lower,
        upper,
        nan if each.df is None else number("df", each.df, unusable=-1),
        nan if each.p_value is None else number("p_value", each.p_value),
        nan if each.initial is None else number("initial", each.initial),
        nan if each.truth is None else number("truth", each.truth),
        nan if each.covered is None else number("covered", each.covered),
        nan if each.rejected is None else number("rejected", each.rejected),
    )


def floats_from_r(columns: Mapping[str, Any], count: int, *, inferred: bool) -> np.ndarray:
    """The `FIELDS` of each row of the data frame that an R fit returned."""
    needed = ["estimate", *["ci_lower", "ci_upper"] * (inferred and "std_error" not in columns)]
    if missing := [name for name in needed if name not in columns]:
        raise StudyError(
            f"its data frame lacks {listed(missing)}, and has {listed(columns)}. It needs "
            "estimand, estimate, and std_error or both ci_lower and ci_upper"
        )
    block = np.full((count, len(FIELDS)), nan)
    for name in {"inference_scale", *FIELDS[1:9]}.intersection(columns):
        column = columns[name]
        if name == "inference_scale":
            for scale in column:
                one_of(name, scale, SCALES)
            name, column = "scale", np.array([SCALES.index(scale) for scale in column])
        if not isinstance(column, np.ndarray) or len(column) != count:
            raise wrong(f"its column {name}", list(column), "one number for each estimand")
        block[:, FIELDS.index(name)] = column
    return block
