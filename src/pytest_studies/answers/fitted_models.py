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

    `names` maps each estimand to a coefficient's name or position. By default every coefficient
    is an estimand under its own name. A model of several equations has names such as `y=2:x1`.
    `alpha` should be that of the study's margins. Raises `StudyError` for a result that has no
    standard errors, or no one table of coefficients.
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
