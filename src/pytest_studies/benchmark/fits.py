"""Every fit of a run, as one array by parent, condition and method."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.benchmark.replies import INVALID
from pytest_studies.benchmark.spec import Origin, Spec, as_json
from pytest_studies.engine.shards import Shard
from pytest_studies.judging.failures import Failure

if TYPE_CHECKING:
    from pytest_studies.engine.table import Answers

FIELDS = ("point", "stderr", "runtime", "instability", "preprocessing_sensitivity")
_BROKEN = ("exception:", "crash", "timeout", INVALID)


def width(spec: Spec) -> int:
    """How many numbers a fit has: its `FIELDS`, then two limits at each level."""
    return len(FIELDS) + 2 * len(spec.levels)


class Fits:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        shape = spec.starts[-1], len(spec.conditions)
        self.numbers = np.full((*shape, len(spec.methods), width(spec)), np.nan)
        self.lengths, self.digests = np.zeros(shape, int), np.zeros(shape, "S64")
        self._has = np.zeros((*shape, len(spec.methods)), bool)
        self.truths: list[dict[str, float]] = [{}] * shape[0]
        #: A fit's failure reason, warnings and diagnostics, if it has any.
        self.remarks: dict[tuple[int, int, int], tuple[str, list[str], dict[str, Any]]] = {}
        self.cell_of = np.repeat(np.arange(len(spec.cells)), np.diff(spec.starts))
        self.replicate_of = np.arange(shape[0]) - np.array(spec.starts)[self.cell_of]

    @classmethod
    def of(cls, spec: Spec, shards: Iterable[Shard]) -> Fits:
        fits = cls(spec)
        for shard in shards:
            fits.add(shard)
        return fits

    def add(self, shard: Shard) -> None:
        """Take the fits of its spans that are not here yet."""
        starts, labels = self.spec.starts, [each.label for each in self.spec.methods]
        table, truths = shard.arrays["fits"], iter(shard.notes["truths"])
        parents, conditions = table[:, :2].astype(int).T
        had = self._has[parents, conditions]
        for g, start, stop, names, variants in shard.spans:
            own = np.ix_(range(starts[g] + start, starts[g] + stop), variants)
            self._has[own] |= [each in names for each in labels]
            for parent in range(starts[g] + start, starts[g] + stop):
                # Equal truths share one dict.
                now, before = next(truths), self.truths[parent - 1]
                self.truths[parent] = before if before == now else now
        is_new = self._has[parents, conditions] & ~had
        rows, methods = np.nonzero(is_new)
        numbers = table[:, 2:].reshape(len(table), *self.numbers.shape[2:])
        self.numbers[parents[rows], conditions[rows], methods] = numbers[is_new]
        self.lengths[parents, conditions] = [each[0] for each in shard.notes["records"]]
        self.digests[parents, conditions] = [each[1] for each in shard.notes["records"]]
        for row, method, *remark in shard.notes["remarks"]:
            if is_new[row, method]:
                self.remarks[int(parents[row]), int(conditions[row]), method] = tuple(remark)

    def first(self, spec: Spec) -> Fits:
        """The numbers of each cell's first replicates, as many as `spec` gives it."""
        own = Fits(spec)
        parents = np.array(self.spec.starts)[own.cell_of] + own.replicate_of
        own.numbers, own.lengths = self.numbers[parents], self.lengths[parents]
        own.truths, moved = (
            [self.truths[at] for at in parents],
            {at: p for p, at in enumerate(parents)},
        )
        own.remarks = {(moved[p], v, e): r for (p, v, e), r in self.remarks.items() if p in moved}
        return own

    @property
    def is_whole(self) -> bool:
        return bool(self._has.all())

    @cached_property
    def present(self) -> np.ndarray:
        """Which parents have a record in which conditions."""
        spec = self.spec
        counts = np.array(
            [[spec.records(cell, each) for each in spec.conditions] for cell in spec.cells]
        )
        return np.asarray(self.replicate_of[:, None] < counts[self.cell_of])

    @cached_property
    def wants_intervals(self) -> np.ndarray:
        limits = np.array([cell.interval_replicates for cell in self.spec.cells])
        return np.asarray((self.replicate_of < limits[self.cell_of])[:, None])

    def field(self, name: str, method: int) -> np.ndarray:
        return self.numbers[:, :, method, FIELDS.index(name)]

    def limits(self, method: int, level: float | None) -> tuple[np.ndarray, np.ndarray]:
        if level not in self.spec.levels:
            return (np.full(self.present.shape, np.nan),) * 2
        at = len(FIELDS) + 2 * self.spec.levels.index(level)
        return self.numbers[:, :, method, at], self.numbers[:, :, method, at + 1]

    def truth(self, method: int) -> np.ndarray:
        target = self.spec.methods[method].target
        return np.array([each.get(target, np.nan) for each in self.truths])[:, None]

    @cached_property
    def ids(self) -> dict[tuple[int, int], str]:
        """The id of each record, by its parent and its condition, in order."""
        return {(p, v): self.id_of(p, v) for p, v in np.argwhere(self.present).tolist()}

    def id_of(self, parent: int, condition: int) -> str:
        cell = self.spec.cells[self.cell_of[parent]]
        return self.spec.record_id(
            cell, int(self.replicate_of[parent]), self.spec.conditions[condition]
        )

    @cached_property
    def _cells(self) -> list[Origin]:
        """The cells, each with the truths that all its records share."""
        cells, starts = [], self.spec.starts
        for g, cell in enumerate(self.spec.cells):
            first, *others = self.truths[starts[g] : starts[g + 1]]
            constant = all(each == first for each in others)
            cells.append(dataclasses.replace(cell, truths=first if constant else {}))
        return cells

    def stratum(self, g: int, v: int) -> dict[str, Any]:
        return self.spec.stratum(self._cells[g], self.spec.conditions[v])

    @cached_property
    def strata(self) -> list[list[str]]:
        """Each stratum's JSON, by cell and condition."""
        conditions = range(len(self.spec.conditions))
        return [
            [as_json(self.stratum(g, v)) for v in conditions] for g in range(len(self.spec.cells))
        ]

    def by_cell(self, values: np.ndarray) -> np.ndarray:
        """Sums over each cell's parents."""
        return np.add.reduceat(values, self.spec.starts[:-1], dtype=float)

    def answers(self) -> Answers:
        """The fits as the engine's table, less their timings, which are never the same twice."""
        import pandas as pd

        from pytest_studies.engine.table import Answers

        spec, count = self.spec, len(self.spec.conditions)
        labels = [each.label for each in spec.methods]
        places = [spec.place(*at) for at in np.ndindex(len(spec.cells), count)]
        p, v, e = np.nonzero(np.isfinite(self.numbers[..., 0]))
        columns = {
            "implementation": np.array(labels, object)[e],
            "scenario": np.array(places, object)[self.cell_of[p] * count + v],
            "estimand": "",
            "replicate": self.replicate_of[p],
            "n": self.lengths[p, v],
            "truth": np.hstack([self.truth(each) for each in range(len(labels))])[p, e],
        }
        ends = [f"{end} at {level:g}" for level in spec.levels for end in ("ci_lower", "ci_upper")]
        names = ["estimate", "std_error", None, "instability", None, *ends]
        columns |= {name: self.numbers[p, v, e, at] for at, name in enumerate(names) if name}
        failures = [
            Failure(
                labels[e],
                (places[self.cell_of[p] * count + v],),
                int(self.replicate_of[p]),
                estimand="",
                kind="error",
                message=reason,
                error_type="TimeoutError" if reason == "timeout" else "",
            )
            for (p, v, e), (reason, *_) in self.remarks.items()
            if reason
        ]
        return Answers(pd.DataFrame(columns), failures)

    def reasons(self) -> Counter[tuple[int, str]]:
        """How often each method failed for each reason."""
        return Counter((key[2], remark[0]) for key, remark in self.remarks.items() if remark[0])

    def broken(self) -> Iterator[str]:
        """A message for each method whose every fit raised, crashed or timed out."""
        reasons, total = self.reasons(), int(self.present.sum())
        for index, method in enumerate(self.spec.methods):
            own = Counter(
                {
                    why: n
                    for (at, why), n in reasons.items()
                    if at == index and why.startswith(_BROKEN)
                }
            )
            if own.total() == total:
                yield (
                    f"every one of the {total:,} fits of {method.label} failed: "
                    f"{own.most_common(1)[0][0]}"
                )


def values_of(shard: Shard) -> Iterable[tuple[tuple[int, int], np.ndarray]]:
    """The numbers of each record of a shard, by its parent and condition."""
    start = 0
    for (p, v), (length, _, _, *shape) in zip(
        shard.arrays["fits"][:, :2].astype(int).tolist(), shard.notes["records"], strict=True
    ):
        # The chunks of format 1 hold only series, and no shape.
        size = math.prod(own := shape[0] if shape else [length])
        yield (p, v), shard.arrays["values"][start : start + size].reshape(own)
        start += size
