"""The count-matrix bootstrap.

A resample is held as the number of times that it drew each replicate. One product of those counts
with a matrix of per-replicate powers gives the resampled moments of many cells at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from threadpoolctl import ThreadpoolController

from pytest_studies.judging.arms import DEVIATION, ERROR, SE, Arm, Completion
from pytest_studies.judging.spreads import magnitude
from pytest_studies.runtime import seeds

F = TypeVar("F")
CHUNK_BYTES = 32 * 2**20
_MATRIX_BYTES = 96 * 2**20
#: About so many draws are counted at a time, which stay in a processor's cache.
_CACHED_VALUES = 2**15
_POWERS = 4
# These products are too small for threads, which would also take the cores of other workers.
_one_thread: Callable[[F], F] = ThreadpoolController().wrap(limits=1, user_api="blas")


@dataclass(frozen=True)
class Frame:
    """The centres and units of an arm's powers, which would otherwise cancel or overflow."""

    error_centre: float
    error_unit: float
    se_unit: float
    deviation_unit: float

    @classmethod
    def of(cls, arm: Arm) -> Frame:
        centre = arm[ERROR].mean()
        return cls(centre, *map(magnitude, (arm[ERROR] - centre, arm[SE], arm[DEVIATION])))

    def powers(self, error: np.ndarray, se: np.ndarray, deviation: np.ndarray) -> np.ndarray:
        u = (error - self.error_centre) / self.error_unit
        return np.array([u, u * u, se / self.se_unit, (deviation / self.deviation_unit) ** 2])


@dataclass(frozen=True)
class Moments:
    """Means of the powers. Element 0 of each is the sample's; the others are resamples'."""

    means: np.ndarray
    frame: Frame
    m: int

    @property
    def mean_error(self) -> np.ndarray:
        return np.asarray(self.frame.error_centre + self.frame.error_unit * self.means[0])

    @property
    def mean_se(self) -> np.ndarray:
        return np.asarray(self.frame.se_unit * self.means[2])

    @property
    def sd(self) -> np.ndarray:
        return self.frame.error_unit * np.sqrt(self._variance * self.m / (self.m - 1))

    @property
    def rms_error(self) -> np.ndarray:
        return np.asarray(
            np.hypot(self.mean_error, self.frame.error_unit * np.sqrt(self._variance))
        )

    @property
    def rms_deviation(self) -> np.ndarray:
        return np.asarray(self.frame.deviation_unit * np.sqrt(self.means[3]))

    @property
    def _variance(self) -> np.ndarray:
        variance = self.means[1] - self.means[0] ** 2
        # What is left of a resample of equal values is rounding error.
        return np.where(variance > 1e-13 * self.means[1], variance, 0.0)


@dataclass(frozen=True)
class _Sums:
    """An arm's resampled sums over its survivors, and how often each lost id was drawn."""

    totals: np.ndarray
    lost_counts: np.ndarray
    frame: Frame


class Bootstrap:
    """Resampled moments of arms, remembered for as long as the arms live."""

    def __init__(self, seed: int, draws: int) -> None:
        self._seed, self._draws = seed, draws
        self._sums: WeakKeyDictionary[Arm, dict[tuple[Any, ...], _Sums]] = WeakKeyDictionary()

    def moments(self, arms: Sequence[Arm], stream: tuple[str, ...] | None = None) -> list[Moments]:
        """The moments of each arm, from its own stream unless one is given."""
        self.prepare(arms, stream)
        return [self._moments(arm, stream or arm.stream) for arm in arms]

    def prepare(self, arms: Sequence[Arm], stream: tuple[str, ...] | None = None) -> None:
        """Resample these arms together, which costs far less than one at a time."""
        groups: dict[tuple[Any, ...], dict[Arm, None]] = defaultdict(dict)
        for arm in arms:
            base, key = _survivors(arm), (stream or arm.stream, len(arm))
            if key not in self._sums.setdefault(base, {}):
                groups[key][base] = None
        for key, group in groups.items():
            bases, step = list(group), max(1, _MATRIX_BYTES // (8 * _POWERS * key[1]))
            for start in range(0, len(bases), step):
                self._resample(bases[start : start + step], *key)

    @_one_thread
    def _resample(self, bases: list[Arm], stream: tuple[str, ...], m: int) -> None:
        matrix = np.zeros((len(bases), _POWERS, m))
        frames = [Frame.of(arm) for arm in bases]
        holes = [arm.lost_at if len(arm) < m else np.zeros(m, bool) for arm in bases]
        for block, arm, frame, hole in zip(matrix, bases, frames, holes, strict=True):
            block[:, ~hole] = frame.powers(arm[ERROR], arm[SE], arm[DEVIATION])
        flat = matrix.reshape(-1, m)
        totals = np.empty((len(flat), self._draws + 1))
        lost = [np.empty((self._draws + 1, hole.sum()), np.uint8) for hole in holes]
        for rows, counts in self._counts(stream, m):
            totals[:, rows] = flat @ counts.T
            for drawn, hole in zip(lost, holes, strict=True):
                if drawn.size:
                    drawn[rows] = counts[:, hole]
        for index, arm in enumerate(bases):
            own = totals[index * _POWERS : (index + 1) * _POWERS]
            self._sums[arm][stream, m] = _Sums(own, lost[index], frames[index])

    def _counts(self, stream: tuple[str, ...], m: int) -> Iterator[tuple[slice, np.ndarray]]:
        yield slice(0, 1), np.ones((1, m))
        rng = seeds.stream(self._seed, "bootstrap", *stream)
        step = max(1, min(256, CHUNK_BYTES // (8 * m)))
        buffer, starts = np.empty((step, m)), np.arange(0, _CACHED_VALUES, m)[:, None]
        for start in range(0, self._draws, step):
            counts = buffer[: self._draws - start]
            for at in range(0, len(counts), len(starts)):
                part = counts[at : at + len(starts)]
                part[:] = 0
                drawn = rng.integers(0, m, part.shape)
                drawn += starts[: len(part)]
                np.add.at(part.reshape(-1), drawn.reshape(-1), 1.0)
            yield slice(start + 1, start + 1 + len(counts)), counts

    @_one_thread
    def _moments(self, arm: Arm, stream: tuple[str, ...]) -> Moments:
        base = _survivors(arm)
        sums = self._sums[base][stream, len(arm)]
        totals = sums.totals
        if len(arm) > len(base):
            # A candidate changes only the lost rows, so the survivors' sums serve every one.
            error, se, deviation = (arm[name][base.lost_at] for name in (ERROR, SE, DEVIATION))
            filled = sums.frame.powers(error, se, deviation)
            chunks = np.array_split(sums.lost_counts, 1 + 8 * sums.lost_counts.size // CHUNK_BYTES)
            totals = totals + np.hstack([filled @ chunk.T.astype(float) for chunk in chunks])
        return Moments(totals / len(arm), sums.frame, len(arm))


def _survivors(arm: Arm) -> Arm:
    return arm.survivors if isinstance(arm, Completion) and arm.survivors is not None else arm
