"""Reading the numbers in users' answers and truths."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from pytest_studies.errors import StudyError, wrong


def is_number(value: Any) -> bool:
    if isinstance(value, (float, int, str)):
        return not isinstance(value, (str, bool))
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def unmasked(value: Any) -> Any:
    """NaN for what is masked, where NumPy would give 0 or the value under the mask."""
    is_masked = isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False))
    return np.where(value.mask, np.nan, value.data) if is_masked else value


def array(field: str, value: Any) -> np.ndarray:
    """As floats. Text and None are no numbers, though NumPy would take them for some."""
    try:
        found = np.asarray(unmasked(value))
    except ValueError:
        found = np.asarray(None)
    if found.dtype.kind not in "biuf" or not found.size:
        raise wrong(field, value, "a number, or an array of numbers")
    return found.astype(float)


def number(field: str, value: Any) -> float:
    if isinstance(value, float):
        return float(value)
    if (found := array(field, value)).size > 1:
        raise StudyError(
            f"{field} has the shape {found.shape}, but the truth is of one estimand. For several, "
            "make the truth an array or a Series too"
        )
    return float(found.item())


def require_shape(field: str, found: np.ndarray, shape: tuple[int, ...]) -> None:
    if found.shape != shape:
        raise StudyError(f"{field} has the shape {found.shape}, but the truth has {shape}")


def require_all(field: str, values: np.ndarray, holds: np.ndarray, expected: str) -> None:
    """NaN is no fault: it makes a lost replicate."""
    for value in values[~(holds | np.isnan(values))]:
        raise wrong(field, float(value), expected)


def aligned(value: Any, truth: Any) -> Any:
    """A Series in the order of a truth that is one too."""
    if (
        hasattr(value, "reindex")
        and hasattr(truth, "reindex")
        and not value.index.equals(truth.index)
    ):
        if not (value.index.is_unique and set(value.index) == set(truth.index)):
            raise wrong("its index", list(value.index), f"the truth's, {list(truth.index[:5])}")
        return value.reindex(truth.index)
    return value
