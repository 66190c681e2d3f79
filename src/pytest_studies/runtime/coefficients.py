"""The coefficients of a fitted statsmodels model, as its `summary()` shows them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, cast

import numpy as np

from pytest_studies.errors import StudyError


@dataclass(frozen=True)
class Coefficients:
    """NaN stands where the summary has a blank."""

    names: list[str]
    values: np.ndarray
    errors: np.ndarray
    p_values: np.ndarray
    #: A row for each coefficient.
    intervals: np.ndarray
    #: Of Student's law, where that is the model's reference.
    df: float | None = None


def is_a(result: object, *families: str) -> bool:
    """Whether a result is of one of these classes. Asking by name imports nothing."""
    return any(kind.__name__ in families for kind in type(unwrapped(result)).__mro__)


def is_of_statsmodels(value: object) -> bool:
    return any(kind.__module__.startswith("statsmodels.") for kind in type(value).__mro__)


def unwrapped(result: Any) -> Any:
    """The results as arrays. Their wrapper labels them, and not always rightly."""
    return getattr(result, "_results", result)


def of(result: Any, alpha: float = 0.05) -> Coefficients:
    """Raises `StudyError` for a result without a name and a standard error for each number."""
    own = unwrapped(result)
    with contextlib.suppress(AttributeError, LookupError, TypeError, NotImplementedError):
        if is_a(own, "MultinomialResults", "MultivariateLSResults") or (
            type(own).__name__ == "VARResults"
        ):
            return _by_equation(own, alpha)
        if np.ndim(own.params) == 1:
            found = _of_one_equation(own, alpha)
            return _with_variances(found, own) if is_a(own, "MixedLMResults") else found
    raise StudyError(
        f"this {type(own).__name__} is not a fitted statsmodels model with a name, a standard "
        "error and an interval for each coefficient. Take the numbers that you need yourself"
    )


def _labels(result: Any) -> Iterator[Any]:
    for holder, name in (
        (result.model, "param_names"),
        (getattr(result.model, "data", None), "param_names"),
        (result.model, "exog_names"),
        (result, "exog_names"),
    ):
        with contextlib.suppress(AttributeError, TypeError):
            yield list(map(str, getattr(holder, name)))


def _names(result: Any) -> list[str]:
    for names in _labels(result):
        if len(names) == len(result.params):
            return cast("list[str]", names)
    raise LookupError


def _df(result: Any) -> float | None:
    if not getattr(result, "use_t", False):
        return None
    return cast("float | None", getattr(result, "df_resid_inference", None) or result.df_resid)


def _of_one_equation(result: Any, alpha: float) -> Coefficients:
    columns = result.params, result.bse, result.pvalues, result.conf_int(alpha=alpha)
    values, errors, p_values, intervals = (np.array(each, dtype=float) for each in columns)
    return Coefficients(_names(result), values, errors, p_values, intervals, _df(result))


def _with_variances(found: Coefficients, result: Any) -> Coefficients:
    """A mixed model's `params` hold its variances as multiples of the residual one."""
    variances = slice(result.k_fe, None)
    found.values[variances] *= result.scale
    found.errors[variances] *= np.sqrt(result.scale)
    found.p_values[variances] = found.intervals[variances] = np.nan
    return found


def _by_equation(result: Any, alpha: float) -> Coefficients:
    """A coefficient is named `EQUATION:TERM`."""
    if is_a(result, "MultinomialResults"):
        equations = result._get_endog_name(None, None)[1]
    else:
        equations = result.model.endog_names
    values, errors, p_values = (
        np.asarray(each, float).T.ravel() for each in (result.params, result.bse, result.pvalues)
    )
    if hasattr(result, "conf_int"):
        intervals = np.reshape(result.conf_int(alpha=alpha), (-1, 2))
    else:
        intervals = values[:, None] + np.outer(errors, [1, -1]) * NormalDist().inv_cdf(alpha / 2)
    names = [f"{equation}:{term}" for equation in equations for term in _names(result)]
    if len(names) != len(values):
        raise LookupError
    return Coefficients(names, values, errors, p_values, intervals, _df(result))
