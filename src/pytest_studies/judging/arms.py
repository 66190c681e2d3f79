"""One cell's replicates as arrays: what every statistic reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

# The columns of an arm. A table's extra columns stand beside them, under `extra(name)`.
ERROR = "error"  # on the inference scale
DEVIATION = "deviation"  # estimate less truth, on the reported scale
SE = "std_error"
#: An interval's width over twice its critical value. It is read as a width, never as an SE.
WIDTH = "implied_se"
COVERED = "covered"
REJECTED = "rejected"

Fill = Mapping[str, np.ndarray | float]


def extra(name: str) -> str:
    """The arm's name for a table's extra column."""
    return f"extra:{name}"


@dataclass(frozen=True, eq=False)
class Arm:
    """The surviving replicates of a cell, in order of id, and the ids that it lost."""

    ids: np.ndarray
    columns: Mapping[str, np.ndarray]
    lost: np.ndarray
    stream: tuple[str, ...]
    n: float = np.nan
    efficiency_bound: float | None = None
    #: The Monte Carlo error of a simulated truth, on the inference scale.
    truth_error: float = 0.0
    _derived: dict[object, Arm] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, name: str) -> np.ndarray:
        """A column. One that the cell lacks is all NaN, so a clause that reads it fails."""
        return self.columns[name] if name in self.columns else np.full(len(self), np.nan)

    @property
    def gives_intervals_alone(self) -> bool:
        return bool(np.isnan(self[SE]).all() and not np.isnan(self[WIDTH]).all())

    @property
    def requested(self) -> int:
        return len(self.ids) + len(self.lost)

    @cached_property
    def all_ids(self) -> np.ndarray:
        return np.union1d(self.ids, self.lost)

    @cached_property
    def lost_at(self) -> np.ndarray:
        """Which of `all_ids` were lost."""
        return np.isin(self.all_ids, self.lost)

    def on(self, ids: np.ndarray) -> Arm:
        """This arm on those ids alone. The same ids give the same object, which caches rely on."""
        if np.array_equal(ids, self.all_ids):
            return self
        key = ids.tobytes()
        if key not in self._derived:
            kept = np.isin(self.ids, ids)
            self._derived[key] = replace(
                self,
                ids=self.ids[kept],
                columns={name: self[name][kept] for name in self.columns},
                lost=self.lost[np.isin(self.lost, ids)],
            )
        return self._derived[key]

    def reading(self, name: str, source: str) -> Arm:
        """This arm with the column `source` standing in for the column `name`."""
        if (name, source) not in self._derived:
            self._derived[name, source] = self.changed({name: self[source]})
        return self._derived[name, source]

    def changed(self, columns: Mapping[str, np.ndarray]) -> Arm:
        """This arm with other values in some columns."""
        return replace(self, columns={**self.columns, **columns})

    def completed(self, fill: Fill) -> Completion:
        """This arm at its full size, with `fill` for the lost values. Only those columns stay."""
        columns = {}
        for name, values in fill.items():
            columns[name] = np.empty(self.requested)
            columns[name][~self.lost_at] = self[name]
            columns[name][self.lost_at] = values
        no_ids = self.lost[:0]
        return Completion(
            self.all_ids,
            columns,
            no_ids,
            self.stream,
            self.n,
            self.efficiency_bound,
            self.truth_error,
            self,
        )


@dataclass(frozen=True, eq=False)
class Completion(Arm):
    """An arm whose lost replicates hold a candidate's values."""

    survivors: Arm | None = None

    @cached_property
    def all_ids(self) -> np.ndarray:
        return self.ids


def shared(arms: Sequence[Arm]) -> tuple[Arm, Arm]:
    """Two arms on the replicates that both kept."""
    first, second = arms
    same = np.array_equal(first.ids, second.ids)
    if same:
        return first, second
    ids = np.intersect1d(first.ids, second.ids, assume_unique=True)
    return first.on(ids), second.on(ids)
