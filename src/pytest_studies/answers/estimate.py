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

    Without `ci`, the interval is the value plus or minus a normal quantile times the standard
    error, on the inference scale. Fields may hold arrays, whose last axis runs over several
    estimands.

    Parameters
    ----------
    value
        The estimate, on the scale on which it is reported.
    std_error
        Its standard error, on the inference `scale`.
    ci
        The interval `(lower, upper)`, on the reported scale.
    scale
        The *inference scale*, on which the estimator is taken to be normal: "identity", "log" (as
        for a risk ratio) or "negative_log_complement", which is -log(1 - value).
    df
        Degrees of freedom. The interval then uses Student's quantile.
    p_value
        It decides whether the null is rejected, in place of the interval.
    initial
        For a targeted estimator, such as TMLE: the estimate before targeting.
    truth
        This replicate's truth, in a study with `truth_varies_by_replicate`.
    extra
        Further numbers to keep, by column name.
    covered, rejected
        In a property cell, these may be stated outright.

    Examples
    --------
    >>> ratio = Estimate(1.5, std_error=0.2, scale="log")
    >>> ratio.value, ratio.ci
    (1.5, None)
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
    """What a fit returns if a reference must start from something that the fit made.

    With the same fitted nuisance models on both sides, say, only the last step of two
    implementations is compared.

    Parameters
    ----------
    estimates
        The fit's own answers, by estimand.
    data
        What a reference with `from_subject=True` is given, in place of the sample.

    Examples
    --------
    >>> from pytest_studies import Estimate
    >>> def fit(x):
    ...     kept = np.sort(x)[1:-1]
    ...     return Handoff({"centre": Estimate(kept.mean(), 0.1)}, data=kept)
    >>> fit([9, 1, 2, 3]).data.tolist()
    [2, 3]
    """

    estimates: Mapping[str, Estimate]
    data: Any


def number(field: str, value: Any, unusable: float = inf) -> float:
    if value is None:
        return nan
    if not isinstance(value, (float, int)):
        if isinstance(value, np.ndarray) and value.size == 1:
            value = values.unmasked(value).item()
        if np.ndim(value):
            return values.number(field, value)
        if not isinstance(value, numbers.Real | np.bool_):
            raise wrong(field, value, "a number")
    return float(value) if value == value else unusable


def _ends(ci: Any) -> list[Any]:
    given = list(map(values.unmasked, ci)) if isinstance(ci, tuple | list) else values.unmasked(ci)
    return list(np.ravel(given).tolist())


def floats(each: Estimate) -> tuple[float, ...]:
    """An estimate's `FIELDS`."""
    if each.scale not in SCALES:
        one_of("scale", each.scale, SCALES)
    lower = upper = nan
    if each.ci is not None:
        is_plain = type(each.ci) is tuple and all(isinstance(end, float) for end in each.ci)
        ends = each.ci if is_plain else _ends(each.ci)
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
