"""From whatever a fit returned to one answer for each estimand."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytest_studies.answers import fitted_models, registry, values
from pytest_studies.answers.estimate import Estimate
from pytest_studies.deferred import is_labelled, pd
from pytest_studies.errors import StudyError, listed
from pytest_studies.runtime import coefficients


class ModelEstimates(dict[str, Any]):
    """Those of a fitted model. A study need not read them all."""


def recognised(value: Any) -> Any:
    """Another library's result as an answer of some kind. Anything else is left as it is."""
    if type(value) is dict or is_answer(value):
        return value
    found = (kind.converted(value) for kind in registry.KINDS.values())
    return next((each for each in found if each is not None), value)


def is_answer(value: Any) -> bool:
    return isinstance(value, Estimate) or registry.kind_of(value) is not None


def converted(value: Any, alpha: float, *, bare: bool) -> Any:
    """Another library's result as an answer, or a dict of them. With `bare`, numbers too."""
    if type(value := recognised(value)) is dict or is_answer(value):
        return value
    if coefficients.is_of_statsmodels(value):
        return ModelEstimates(fitted_models.from_statsmodels(value, alpha=alpha))
    is_bare = isinstance(value, numbers.Real | np.ndarray) or (
        is_labelled(value) and value.ndim == 1
    )
    return Estimate(value) if bare and is_bare else value


def labels_of(answer: Any) -> list[Any] | None:
    """Those of the estimands in an answer whose first field is labelled."""
    first = _first(answer)
    if is_labelled(first):
        return list(first.axes[-1])
    return None


def size_of(answer: Any) -> int | None:
    """How many estimands an answer that holds arrays is of."""
    kind, shape = registry.kind_of(answer), np.shape(_first(answer))
    return shape[-1] if len(shape) > (kind.axes if kind else 0) else None


def _first(answer: Any) -> Any:
    return getattr(answer, dataclasses.fields(answer)[0].name) if is_answer(answer) else None


def split(answer: Any, count: int, labels: Sequence[Any] | None) -> list[Any]:
    """The answers in one that holds arrays. Labels decide where both sides have them."""
    if isinstance(answer, Mapping):
        if labels is None:
            return _counted(list(answer.values()), count, "it")
        return _in_order(dict(answer), labels)
    if size_of(answer) is None:
        raise StudyError(f"the truth has {count} values, but it gave one answer: {answer!r}")
    fields = {}
    for field in dataclasses.fields(answer):
        value = getattr(answer, field.name)
        if field.name == "ci" and value is not None:
            # A table has a row for each estimand, as conf_int() gives it.
            ends = value if isinstance(value, tuple | list) else list(pd.DataFrame(value).T.iloc)
            parts = [each_of(end, count, labels, "ci") for end in ends]
            fields[field.name] = list(zip(*parts, strict=True))
        else:
            fields[field.name] = each_of(value, count, labels, field.name)
    return [type(answer)(**{name: own[at] for name, own in fields.items()}) for at in range(count)]


def each_of(value: Any, count: int, labels: Sequence[Any] | None, field: str) -> list[Any]:
    """A field's values, along its last axis. A lone one is for all."""
    if is_labelled(value) and labels is not None:
        if not isinstance(value.axes[-1], pd.RangeIndex):
            return _in_order(dict(value.items()), labels)
    if isinstance(value, Mapping) or not np.ndim(value):
        return [value] * count
    return _counted(
        list(np.moveaxis(np.asarray(values.unmasked(value)), -1, 0)), count, f"its {field}"
    )


def _counted(parts: list[Any], count: int, what: str) -> list[Any]:
    if len(parts) != count:
        raise StudyError(f"{what} has {len(parts)} values, but the truth has {count}")
    return parts


def _in_order(given: dict[Any, Any], labels: Sequence[Any]) -> list[Any]:
    given = {str(label): value for label, value in given.items()}
    if missing := [label for label in labels if str(label) not in given]:
        raise StudyError(f"it gave no answer for {listed(missing)}, and has {listed(given)}")
    return [given[str(label)] for label in labels]
