"""The numbers in a sample of any shape."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


def columns(value: Any, depth: int = 0) -> Iterator[np.ndarray]:
    """Each array in it. Text, and whatever else is no number, stands as a code."""
    if depth > 6 or value is None or callable(value):
        return
    if isinstance(value, Mapping) or (hasattr(value, "columns") and hasattr(value, "items")):
        members = [member for _, member in value.items()]
    elif isinstance(value, list | tuple):
        members = list(value)
    elif hasattr(value, "__array__") or isinstance(value, int | float | str):
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            array = np.array([_code(each) for each in array.ravel().tolist()])
        yield array
        return
    else:
        members = list(getattr(value, "__dict__", {}).values())
    for member in members:
        yield from columns(member, depth + 1)


def _code(value: object) -> float:
    if isinstance(value, int | float):
        return float(value)
    # The default repr holds an address, which differs from one process to the next.
    has_text = type(value).__repr__ is not object.__repr__
    return zlib.crc32((str(value) if has_text else type(value).__name__).encode()) / 2**32
