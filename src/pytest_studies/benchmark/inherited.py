"""Taking over the fits of an earlier run, whose cells, estimators and levels may be others."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from pytest_studies.benchmark.fits import FIELDS, values_of, width
from pytest_studies.benchmark.records import key_of
from pytest_studies.benchmark.spec import Spec
from pytest_studies.engine.shards import Held, Shard


def conditions(spec: Spec) -> list[str]:
    """What each is stored under."""
    return ["/".join(key or "none" for key in each.key) for each in spec.conditions]


def layout(spec: Spec, cells: Iterable[int]) -> dict[str, Any]:
    """What the positions in a shard of these cells stand for."""
    return {
        "starts": {key_of(spec.cells[g]): spec.starts[g] for g in sorted(cells)},
        "labels": [each.label for each in spec.methods],
        "conditions": conditions(spec),
        "levels": list(spec.levels),
    }


def adopted(spec: Spec, shard: Shard, held: Sequence[Held]) -> Shard:
    notes, table = shard.notes, shard.arrays["fits"]
    then, labels = notes["layout"], [each.label for each in spec.methods]
    drawn = [(key, replicate) for key, start, stop, *_ in held for replicate in range(start, stop)]
    truths = dict(zip(drawn, notes["truths"], strict=True))
    wanted = [
        ((key_of(spec.cells[g]), replicate), spec.starts[g] + replicate)
        for g, start, stop, *_ in shard.spans
        for replicate in range(start, stop)
    ]
    starts, known = then["starts"], {key: v for v, key in enumerate(conditions(spec))}
    parent_of = {starts[key] + at: parent for (key, at), parent in wanted if key in starts}
    parents = np.array([parent_of.get(int(each), -1) for each in table[:, 0]], int)
    variants = np.array([known.get(key, -1) for key in then["conditions"]])[table[:, 1].astype(int)]
    is_held = np.isin(variants, [v for span in shard.spans for v in span.variants])
    kept = np.flatnonzero((parents >= 0) & is_held)
    row_of = {int(old): new for new, old in enumerate(kept)}
    method_of = {e: labels.index(each) for e, each in enumerate(then["labels"]) if each in labels}

    old = table[kept, 2:].reshape(
        len(kept), len(then["labels"]), len(FIELDS) + 2 * len(then["levels"])
    )
    numbers = np.full((len(kept), len(labels), width(spec)), np.nan)
    theirs, ours = (
        _columns(own, set(then["levels"]) & set(spec.levels))
        for own in (then["levels"], spec.levels)
    )
    for before, now in method_of.items():
        numbers[:, now, ours] = old[:, before, theirs]
    flat = numbers.reshape(len(kept), len(labels) * width(spec))
    arrays = {"fits": np.column_stack([parents[kept], variants[kept], flat])}
    if "values" in shard.arrays:
        values = (own.ravel() for row, (_, own) in enumerate(values_of(shard)) if row in row_of)
        arrays["values"] = np.concatenate([np.empty(0), *values])
    remarks = [
        [row_of[row], method_of[e], *rest]
        for row, e, *rest in notes["remarks"]
        if row in row_of and e in method_of
    ]
    own = {
        "truths": [truths[at] for at, _ in wanted],
        "records": [notes["records"][at] for at in kept],
    }
    return dataclasses.replace(shard, arrays=arrays, notes=notes | own | {"remarks": remarks})


def cut(declared: Spec, stopped: Spec, shards: Iterable[Shard]) -> Iterator[Shard]:
    """Shards of the declared design, in the positions of one that has fewer replicates."""
    if stopped is declared:
        yield from shards
        return
    for shard in shards:
        parts = (each.between(0, stopped.cells[each.task].replicates) for each in shard.spans)
        if kept := [each for each in parts if each.size]:
            held: list[Held] = [
                (key_of(declared.cells[s.task]), s.start, s.stop, [], []) for s in shard.spans
            ]
            notes = shard.notes | {"layout": layout(declared, {each.task for each in kept})}
            yield adopted(stopped, dataclasses.replace(shard, spans=kept, notes=notes), held)


def _columns(levels: Sequence[float], chosen: Iterable[float]) -> list[int]:
    """The positions of a fit's fields, and of its limits at the chosen levels."""
    starts = (len(FIELDS) + 2 * levels.index(each) for each in sorted(chosen))
    return [*range(len(FIELDS)), *(at + end for at in starts for end in (0, 1))]
