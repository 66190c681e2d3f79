"""Fingerprints of laws, taken from what they draw, so that a rename or a comment changes none."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

#: How many values were drawn, a weighted sum of them, and the sum of their sizes.
Fingerprint = list[float]


def replicates_for(n: int) -> int:
    """How many samples a fingerprint reads."""
    return min(max(5000 // n, 2), 16)


def fingerprint(samples: Sequence[Any]) -> Fingerprint:
    """Each column is scaled to its own magnitude, so a small one counts as much as a large one."""
    count, weighted, size = 0, 0.0, 0.0
    for index, values in enumerate(_columns(samples)):
        values = np.nan_to_num(values.astype(float).ravel(), nan=0.577, posinf=2.71, neginf=-3.14)
        if scale := abs(values).max(initial=0):
            weights = np.cos(np.arange(len(values)) * 2.399963 + index)
            weighted += float(weights @ (values / scale) + np.log(scale))
            size += float(abs(values / scale).sum() + abs(np.log(scale)))
        count += len(values)
    return [count, weighted, size]


def same(first: Fingerprint, second: Fingerprint) -> bool:
    noise = 1e-10 * max(first[2], 1)
    return first[0] == second[0] and bool(np.allclose(first[1:], second[1:], rtol=0, atol=noise))


def _columns(value: Any, depth: int = 0) -> Iterator[np.ndarray]:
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
        yield from _columns(member, depth + 1)


def _code(value: object) -> float:
    if isinstance(value, int | float):
        return float(value)
    # The default repr holds an address, which differs from one process to the next.
    has_text = type(value).__repr__ is not object.__repr__
    return zlib.crc32((str(value) if has_text else type(value).__name__).encode()) / 2**32
