"""Estimates from a fitted model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from pytest_studies.answers.estimate import Estimate
from pytest_studies.errors import StudyError, nearest
from pytest_studies.runtime import coefficients


def from_statsmodels(
    result: Any, names: Mapping[str, str | int] | None = None, *, alpha: float = 0.05
) -> dict[str, Estimate]:
    """The coefficients of a fitted statsmodels model, as its `summary()` shows them.

    A fit may return the model itself. Call this only to rename or choose coefficients. It raises
    `StudyError` for a result that has no standard errors, such as a penalized fit, or no one
    table of coefficients.

    Parameters
    ----------
    result
        The fitted model. One of several equations, such as `MNLogit` or `VAR`, has names such as
        `y=2:x1`.
    names
        For each estimand, a coefficient's name or position. By default every coefficient is an
        estimand under its own name.
    alpha
        One less the intervals' level. It should be that of the study's margins.

    Examples
    --------
    >>> from statsmodels.regression.linear_model import OLS
    >>> fitted = OLS([1.0, 3.0, 2.0], [1.0, 1.0, 1.0]).fit()
    >>> print(round(from_statsmodels(fitted, {"mean": 0})["mean"].std_error, 3))
    0.577
    """
    found = coefficients.of(result, alpha)
    labels, estimates = found.names, {}
    for estimand, name in (names or {label: label for label in labels}).items():
        if name not in labels and name not in range(len(labels)):
            raise StudyError(f"the model has no coefficient {name!r}. {nearest(name, labels)}")
        if labels.count(name) > 1:  # type: ignore[arg-type]
            raise StudyError(f"the model has several coefficients {name!r}: give their positions")
        at = labels.index(name) if isinstance(name, str) else name
        (lower, upper), error = found.intervals[at], found.errors[at]
        # A mixed model's summary gives its variances a standard error alone.
        alone = math.isnan(lower) and not math.isnan(error)
        estimates[estimand] = Estimate(
            found.values[at],
            error,
            ci=None if alone else (lower, upper),
            df=found.df,
            p_value=None if alone else found.p_values[at],
        )
    return estimates
