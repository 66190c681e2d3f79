"""What the user's `run` returns, as an `Answer`. This runs in the fit process."""

from __future__ import annotations

import datetime
import math
import numbers
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.crosscheck.answers import Model, Returned, Table
from pytest_studies.errors import StudyError
from pytest_studies.runtime import coefficients

_DIRECT = ("OLS", "WLS", "GLS")


def answer_of(value: object) -> Returned:
    if isinstance(value, pd.DataFrame) or coefficients.is_of_statsmodels(value):
        value = {"": value}
    if not isinstance(value, Mapping | pd.Series) or not len(value):
        raise StudyError(
            "it must return a dict of name to number, a fitted statsmodels model or a DataFrame, "
            f"not {reprlib.repr(value)}"
        )
    answer = Returned()
    for key, each in value.items():
        answer.require_new(name := str(key))
        if isinstance(each, pd.DataFrame):
            answer.tables[name] = table_of(each)
        elif coefficients.is_of_statsmodels(each):
            answer.models[name] = _model(each)
        elif isinstance(each, pd.Series) and len(each) > 1:
            labelled = answer_of(each).numbers
            answer.models[name] = Model({"": labelled})
        else:
            answer.numbers[name] = _number(name, each)
    answer.statistics()
    return answer


def _number(name: str, value: Any) -> float:
    value = value.iloc[0] if isinstance(value, pd.Series) and len(value) else value
    try:
        if np.ndim(value) or np.iscomplexobj(value):
            raise TypeError
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise StudyError(f"it gave {reprlib.repr(value)} for {name!r}, not one number") from None


def _model(result: Any) -> Model:
    found, own = coefficients.of(result), coefficients.unwrapped(result)
    is_mixed = coefficients.is_a(own, "MixedLMResults")
    terms = found.names[: own.k_fe] if is_mixed else found.names
    if len(set(terms)) < len(terms):
        raise StudyError(f"its model has two terms of one name, among {reprlib.repr(terms)}")
    model = Model(
        {
            part: dict(zip(terms, values.tolist(), strict=False))
            for part, values in (("estimate", found.values), ("std_error", found.errors))
        },
        fitted="direct" if type(own.model).__name__ in _DIRECT else "iterative",
    )
    if hasattr(own.model, "endog"):
        model.facts["n"] = float(np.max(getattr(own, "nobs", len(own.model.endog))))
    if is_mixed:
        _add_variances(model, own)
    return model


def _add_variances(model: Model, result: Any) -> None:
    """The residual variance and, for one grouping factor, the random effects' covariances."""
    model.fitted, model.facts["reml"] = "mixed", float(result.reml)
    variances = model.parts["variance"] = {"Residual": float(result.scale)}
    model.variance_errors["Residual"] = result.scale * math.sqrt(2 / result.nobs)
    if result.k_vc:
        return
    design, covariance = result.model.exog_re, np.asarray(result.cov_re)
    names = [
        "Intercept" if (design[:, at] == 1).all() else name
        for at, name in enumerate(result.model.data.exog_re_names)
    ]
    # A group's effect is seen with the noise of its own rows' mean.
    groups = result.model.n_groups
    seen = np.diag(covariance) + result.scale * groups / (design**2).sum(axis=0)
    for i, j in zip(*np.tril_indices(len(names)), strict=True):
        term = names[i] if i == j else f"{names[j]}:{names[i]}"
        variances[term] = float(covariance[i, j])
        model.variance_errors[term] = math.sqrt(2 * seen[i] * seen[j] / groups)


def table_of(frame: pd.DataFrame) -> Table:
    """An index with a name becomes columns, one of text the column `row`, and any other goes."""
    names = frame.index.names
    if any(names):
        frame = frame.reset_index(drop=any(name in frame for name in names))
    elif frame.index.dtype.kind not in "iu" and "row" not in frame:
        frame = frame.reset_index(names="row" if len(names) == 1 else None)
    labels = [
        "_".join(filter(None, map(str, each))) if isinstance(each, tuple) else str(each)
        for each in frame.columns
    ]
    if len(set(labels)) < len(labels):
        raise StudyError(f"its table repeats a column's name, among {reprlib.repr(labels)}")
    return {label: _cells(frame.iloc[:, at]) for at, label in enumerate(labels)}


def _cells(column: pd.Series) -> list[float | str | None]:
    def plain(value: object) -> float | str | None:
        if isinstance(value, numbers.Real | np.bool_):
            return float(value)
        if isinstance(value, datetime.timedelta):
            return value.total_seconds()
        if isinstance(value, datetime.datetime):
            return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
        return str(value) or None

    return [None if gone else plain(v) for v, gone in zip(column, column.isna(), strict=True)]
