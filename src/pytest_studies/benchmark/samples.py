"""A record's data: a series, an array of any shape, a DataFrame, or a dict of those."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytest_studies.answers.values import unmasked
from pytest_studies.engine import contents


def checked(values: Any) -> Any:
    """The data as estimators get it, or None if it is none."""
    if not (isinstance(values, Mapping) or hasattr(values, "columns")):
        try:
            values = np.ascontiguousarray(unmasked(values), dtype=float)
        except (TypeError, ValueError):
            return None
    return values if numbers(values).size > 1 else None


def is_series(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.ndim == 1


def numbers(data: Any) -> np.ndarray:
    """An array as it is. Of anything else, its columns end to end."""
    if isinstance(data, np.ndarray):
        return data
    return np.concatenate([np.empty(0), *(each.ravel() for each in contents.columns(data))])


def length(data: Any) -> int:
    """Its number of observations, which run along the first axis."""
    return max(len(np.atleast_1d(each)) for each in contents.columns(data))


def rows(data: Any, at: np.ndarray) -> Any:
    """These observations."""
    if isinstance(data, Mapping):
        if len({length(each) for each in data.values()}) > 1:
            raise ValueError("a bootstrap needs the parts of a sample to have one length")
        return {name: rows(each, at) for name, each in data.items()}
    return data.iloc[at].reset_index(drop=True) if hasattr(data, "iloc") else np.asarray(data)[at]


def stacked(several: Sequence[Any]) -> np.ndarray:
    """Along a first axis. What is no array is held as an object."""
    if isinstance(several[0], np.ndarray):
        return np.array(several)
    return np.fromiter(several, object, len(several))


def read_only(data: Any) -> Any:
    """A copy, so that no function can change what another sees, whatever it does to the flags."""
    if not isinstance(data, np.ndarray) or data.dtype.hasobject:
        return copy.deepcopy(data)
    own = np.array(data, dtype=float)
    own.flags.writeable = False
    return own
