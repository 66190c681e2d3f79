"""Random streams, named by labels so that no stream depends on order or position."""

from __future__ import annotations

import contextlib
import hashlib
import json
import random
from collections.abc import Callable, Iterator

import numpy as np

from pytest_studies.runtime import numpy_global

_MOST_AHEAD = 31
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def seed(study_seed: int, *labels: str | int) -> int:
    """The 128-bit BLAKE2b digest of the compact JSON array `[study_seed, *labels]`."""
    return int.from_bytes(_hash(_encode([study_seed, *labels])).digest())


def numbered(study_seed: int, *labels: str | int) -> Callable[[int], int]:
    """`seed` as a function of one more label, a number. The others are hashed only once."""
    start = _hash(_encode([study_seed, *labels]).removesuffix("]"))

    def of(number: int) -> int:
        whole = start.copy()
        whole.update(b",%d]" % number)
        return int.from_bytes(whole.digest())

    return of


class ReplicateSeeds:
    """By replicate: its sample's seed, a new generator from that, and the seed of the fits to it.

    Made in a row, these take half as long as between fits. So they are made ahead, the further the
    longer that replicates have been asked for in turn.
    """

    def __init__(self, study_seed: int, *labels: str | int) -> None:
        self.of_sample = numbered(study_seed, *labels)
        self._of_fit = numbered(study_seed, "fit", *labels)
        self._ahead: list[tuple[int, np.random.Generator, int]] = []
        self._next = self._in_turn = 0

    def take(self, number: int) -> tuple[int, np.random.Generator, int]:
        if number != self._next:
            self._ahead, self._in_turn = [], 0
        if not self._ahead:
            numbers = range(number + min(self._in_turn // 8, _MOST_AHEAD), number - 1, -1)
            own = list(map(self.of_sample, numbers))
            generators = list(map(np.random.default_rng, own))
            self._ahead = list(zip(own, generators, map(self._of_fit, numbers), strict=True))
        self._next, self._in_turn = number + 1, self._in_turn + 1
        return self._ahead.pop()


def _hash(text: str) -> hashlib.blake2b:
    return hashlib.blake2b(text.encode(), digest_size=16)


def stream(study_seed: int, *labels: str | int) -> np.random.Generator:
    """The generator that the labels name."""
    return np.random.default_rng(seed(study_seed, *labels))


def seed_globals(value: int) -> None:
    """Seed NumPy's and Python's global generators, from which many libraries draw."""
    numpy_global.seed(value)
    # Both are Mersenne Twisters, and would give the same numbers from the same words.
    random.seed(value | 1 << 128)


@contextlib.contextmanager
def globals_restored() -> Iterator[None]:
    python_state = random.getstate()
    try:
        with numpy_global.restored():
            yield
    finally:
        random.setstate(python_state)


def globals_moved(value: int) -> bool:
    """Whether either global generator was drawn from since `seed_globals(value)`."""
    is_touched = not numpy_global.is_untouched()
    drawn = is_touched and np.random.random(), random.random()
    seed_globals(value)
    return drawn != (is_touched and np.random.random(), random.random())
