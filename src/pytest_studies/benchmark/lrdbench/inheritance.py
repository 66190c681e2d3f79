"""A benchmark's evidence as a source of fits for the next run."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from pytest_studies.benchmark import inherited
from pytest_studies.benchmark.design import BenchmarkDesign
from pytest_studies.benchmark.lrdbench import raw_tables
from pytest_studies.benchmark.lrdbench.stored import Stored
from pytest_studies.benchmark.records import key_of
from pytest_studies.benchmark.spec import Spec
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span, by_task
from pytest_studies.engine.store import Inheritance
from pytest_studies.evidence import made_by


def of(stored: Stored, design: BenchmarkDesign) -> Inheritance:
    if (recipe := made_by.recipe(stored.manifest)) is None:
        return Inheritance.unusable(made_by.UNRECORDED)
    counts = {key_of(cell): cell.replicates for cell in stored.spec.cells}
    new = {each.label for each in design.spec.methods} - {m.label for m in stored.spec.methods}
    held = [task.span(0, counts[task.key], new) for task in design.tasks if task.key in counts]
    shards = functools.partial(_shards, stored, design.spec)
    return Inheritance(recipe, stored.manifest["seal"], held, shards)


def _shards(stored: Stored, spec: Spec, wanted: list[Span]) -> Iterator[Shard]:
    """One for each cell, so that the series of only one are in memory."""
    fits, then = stored.fits, stored.spec
    position = {key_of(cell): g for g, cell in enumerate(then.cells)}
    remarks, messages = defaultdict[Any, list[Any]](list), stored.manifest["messages"]
    for (p, v, e), remark in fits.remarks.items():
        remarks[p, v].append([e, *remark])
    for task, spans in by_task(wanted).items():
        g = position[key := key_of(spec.cells[task])]
        first, end = then.starts[g : g + 2]
        places = np.argwhere(fits.present[first:end]) + np.array([first, 0])
        records = [(p, v) for p, v in places.tolist()]
        numbers = fits.numbers[places[:, 0], places[:, 1]].reshape(len(places), -1)
        arrays = {"fits": np.column_stack([places, numbers])}
        described = [[int(fits.lengths[at]), fits.digests[at].decode(), ""] for at in records]
        if then.report.include_raw_exports:
            series = [
                np.load(stored.folder / raw_tables.values_path(fits.ids[at])) for at in records
            ]
            arrays["values"] = np.concatenate([each.ravel() for each in series])
            described = [[*own, each.shape] for own, each in zip(described, series, strict=True)]
        notes = {
            "layout": inherited.layout(then, [g]),
            "truths": fits.truths[first:end],
            "records": described,
            "remarks": [[row, *own] for row, at in enumerate(records) for own in remarks[at]],
            "messages": messages,
        }
        yield inherited.adopted(spec, Shard(spans, arrays, notes), [(key, 0, end - first, [], [])])
        messages = []
