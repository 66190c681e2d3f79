"""Regenerating a sample of a run's records, and refitting them one at a time."""

from __future__ import annotations

import dataclasses
import time

import numpy as np

from pytest_studies.benchmark import raw_tables, remote
from pytest_studies.benchmark.declaration import Benchmark, parts_of
from pytest_studies.benchmark.remote import Remote
from pytest_studies.benchmark.results import FIELDS, Fits
from pytest_studies.benchmark.validation import Stored
from pytest_studies.errors import StudyError, listed
from pytest_studies.runtime import seeds
from pytest_studies.runtime.process import Executor, Interrupted

_TOLERANCE = 1e-6
_STEADY = [
    at for at, name in enumerate(FIELDS) if name not in ("runtime", "preprocessing_sensitivity")
]


def difference(
    stored: Fits, fresh: Fits, parents: slice, methods: list[int], tolerance: float
) -> str | None:
    """The first fit of these parents that differs. `methods` maps fresh positions to stored."""
    columns = [*_STEADY, *range(len(FIELDS), fresh.fits.shape[-1])]
    before, after = (
        stored.fits[parents][:, :, methods][..., columns],
        fresh.fits[parents][..., columns],
    )
    if stored.truths[parents] != fresh.truths[parents]:
        pairs = zip(stored.truths[parents], fresh.truths[parents], strict=True)
        if any(
            a.keys() != b.keys() or not np.allclose([a[k] for k in b], list(b.values()), 1e-10, 0)
            for a, b in pairs
        ):
            return "a generator's truths changed"
    scale = np.fmax(
        abs(before[..., :1]), np.nan_to_num(abs(before)).max(axis=(0, 1, 3), keepdims=True)
    )
    moved = ~((abs(before - after) <= tolerance * scale) | (np.isnan(before) & np.isnan(after)))
    for p, v, e, column in np.argwhere(moved).tolist():
        at = p + (parents.start or 0), v, methods[e]
        # Whether a fit outruns its timeout depends on the machine.
        if "timeout" not in (
            stored.remarks.get(at, [""])[0],
            fresh.remarks.get((*at[:2], e), [""])[0],
        ):
            what = FIELDS[_STEADY[column]] if column < len(_STEADY) else "interval"
            return (
                f"the {what} of {fresh.spec.methods[e].label} on the record "
                f"{stored.ids[at[:2]]} was "
                f"{float(before[p, v, e, column])!r}, and is now {float(after[p, v, e, column])!r}"
            )
    return None


def probe(
    stored: Stored,
    benchmark: Benchmark,
    executor: Executor,
    *,
    count: int,
    budget: float,
    with_r: bool,
) -> str | None:
    """Raise if the code no longer gives the stored fits. Returns a note on what was left out."""
    spec = stored.spec
    kept = [i for i, method in enumerate(spec.methods) if with_r or not method.r]
    if not with_r and any(part.r for part in parts_of(spec) if part not in spec.methods):
        return "the replay probe left out every record, since a generator or an operator is in R"
    own = dataclasses.replace(spec, methods=[spec.methods[i] for i in kept], training=None)
    source, fresh = Remote(benchmark, own, cached=False), Fits(own)
    source.models = {
        m.label: remote.model_file(stored.folder, m).read_bytes() for m in own.methods if m.trained
    }
    # Each cell's first pick comes before any cell's second.
    rng = seeds.stream(spec.seed, "probe", spec.manifest_id)
    turns = np.concatenate([rng.permutation(cell.replicates) for cell in spec.cells])
    picks = np.lexsort([rng.random(len(turns)), turns])[:count].tolist()
    try:
        source.survey(executor)
        began = time.monotonic()
        for done, parent in enumerate(picks):
            if done and time.monotonic() - began > budget:
                return f"the replay probe ran out of time after {done} of {len(picks)} parents"
            shard = source.shard(executor, parent, parent + 1, whole=True, singly=True)
            fresh.add(shard)
            moved = _moved_values(stored, fresh, parent, shard.arrays.get("values"))
            if kept and not moved:
                moved = difference(
                    stored.results, fresh, slice(parent, parent + 1), kept, _TOLERANCE
                )
            if moved:
                raise StudyError(f"the code no longer gives what raw/estimates.csv holds: {moved}")
    except Interrupted as error:
        raise StudyError(f"the replay probe's process ended: {error.cause}") from None
    in_r = [method.label for i, method in enumerate(spec.methods) if i not in kept]
    return f"the replay probe left out {listed(in_r)}, in R" if in_r else None


def _moved_values(
    stored: Stored, fresh: Fits, parent: int, values: np.ndarray | None
) -> str | None:
    if (stored.results.lengths[parent] != fresh.lengths[parent]).any():
        return f"the record {fresh.id_of(parent, 0)} has another length"
    if values is not None and stored.spec.report["include_raw_exports"]:
        ids = [fresh.id_of(parent, int(v)) for v in np.flatnonzero(fresh.present[parent])]
        before = np.concatenate(
            [np.empty(0), *(np.load(stored.folder / raw_tables.values_path(each)) for each in ids)]
        )
        if not np.allclose(
            before, values, 0, 1e-9 * np.nanmax(abs(before), initial=0), equal_nan=True
        ):
            return f"the record {fresh.id_of(parent, 0)}, or one made from it, has other values"
    return None
