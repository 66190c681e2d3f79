"""Random streams, named by labels so that no stream depends on order or position."""

from __future__ import annotations

import contextlib
import hashlib
import json
import random
from collections.abc import Callable, Iterator

import numpy as np

_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def seed(study_seed: int, *labels: str | int) -> int:
    """The 128-bit BLAKE2b digest of the compact JSON array `[study_seed, *labels]`."""
    return _digest(_encode([study_seed, *labels]))


def numbered(study_seed: int, *labels: str | int) -> Callable[[int], int]:
    """`seed` as a function of one more label, a number. The others are written out only once."""
    start = _encode([study_seed, *labels]).removesuffix("]")
    return lambda number: _digest(f"{start},{number}]")


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest(), "big")


def stream(study_seed: int, *labels: str | int) -> np.random.Generator:
    """The generator that the labels name."""
    return np.random.default_rng(seed(study_seed, *labels))


def seed_globals(value: int) -> None:
    """Seed NumPy's and Python's global generators, from which many libraries draw."""
    words = np.frombuffer(value.to_bytes(16, "big"), dtype=">u4")
    np.random.seed(words.astype(np.uint32))
    # Both are Mersenne Twisters, and would give the same numbers from the same words.
    random.seed(value | 1 << 128)


@contextlib.contextmanager
def globals_restored() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


def globals_moved(value: int) -> bool:
    """Whether either global generator was drawn from since `seed_globals(value)`."""
    drawn = np.random.random(), random.random()
    seed_globals(value)
    return drawn != (np.random.random(), random.random())
