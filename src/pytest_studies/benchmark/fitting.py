"""The handlers that survey a benchmark and fit its shards. This runs in the fit process."""

from __future__ import annotations

import functools
import importlib.metadata
import itertools
import math
import pickle
import platform
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pytest_studies.benchmark import draws, estimation, functions, records, registry
from pytest_studies.benchmark.cache import Cache
from pytest_studies.benchmark.estimation import Estimation, Fit
from pytest_studies.benchmark.records import Record
from pytest_studies.benchmark.results import FIELDS, width
from pytest_studies.benchmark.spec import Contender, Origin, Part, Spec
from pytest_studies.errors import StudyError
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.checkpoints import Shard
from pytest_studies.runtime.ledger import SHARD_SECONDS
from pytest_studies.runtime.messages import Messages

_MOST_VALUES = 2**22
_LIBRARIES = ("pytest-studies", "numpy", "scipy", "pywavelets")


def _signature(part: Part) -> dict[str, bool] | None:
    """Whether each parameter of a user's Python function is required."""
    if not part.python:
        return None
    try:
        found = registry.parameters(
            functions.PartFunction.of(part).target, 0 if isinstance(part, Origin) else 1
        )
    except ValueError:
        return None
    return {name: name != "*" and each.default is each.empty for name, each in found.items()}


def survey(request: dict[str, Any], beacon: Beacon) -> dict[str, Any]:
    """Load each part, and draw a first record from each generator whose truths are not known."""
    spec, parts, truths = request["design"], [], []
    with Messages().collecting():
        for part in request["parts"]:
            try:
                parts.append(functions.provenance(part) | {"signature": _signature(part)})
            except StudyError as error:
                parts.append({"error": str(error)})
        for cell in request["cells"]:
            try:
                truths.append(records.generated(spec, cell, 0)[1])
            except StudyError as error:
                truths.append(str(error))  # type: ignore[arg-type]
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    return {
        "parts": parts,
        "truths": truths,
        "versions": {"python": platform.python_version(), **versions},
    }


def step_of(spec: Spec, method: int, condition: int | None) -> int:
    """The beacon's step for a method on one record or, without a condition, on a batch."""
    return method * (len(spec.conditions) + 1) + (0 if condition is None else condition + 1)


def step_parts(spec: Spec, step: int) -> tuple[int, int | None]:
    method, rest = divmod(step, len(spec.conditions) + 1)
    return method, rest - 1 if rest else None


@functools.lru_cache(maxsize=16)
def _model(saved: bytes | None) -> Any:
    return saved and pickle.loads(saved)


class _Fitter:
    """One method over records: from the cache, in batches, or one at a time after a failure."""

    def __init__(
        self, request: dict[str, Any], index: int, method: Contender, beacon: Beacon
    ) -> None:
        self._spec, self._index, self._at = request["design"], index, (0, 0)
        self._cache = Cache(request["salts"][index], *request["cache"])
        model = _model(request["models"].get(method.label))
        self._estimation = Estimation(self._spec, method, model, lambda: beacon.mark(*self._at))
        self._singly = index in request["singly"] or not self._estimation.batched
        self._doomed = request["doomed"]

    def fit(self, group: Sequence[Record]) -> list[Fit]:
        fits = {id(record): self._known(record) for record in group}
        todo = [record for record in group if fits[id(record)] is None]
        for _, alike in itertools.groupby(
            todo, lambda each: (len(each.values), each.representation)
        ):
            same = list(alike)
            size = 1 if self._singly else max(1, draws.BATCH_VALUES // len(same[0].values))
            for start in range(0, len(same), size):
                batch = same[start : start + size]
                fits |= {
                    id(record): fit for record, fit in zip(batch, self._attempt(batch), strict=True)
                }
        return [fit for fit in fits.values() if fit]

    def _known(self, record: Record) -> Fit | None:
        reason = self._doomed.get((record.parent, self._index, record.condition))
        return Fit(reason=reason) if reason else self._cache.get(record)

    def _attempt(self, batch: Sequence[Record]) -> list[Fit]:
        condition = batch[0].condition if len(batch) == 1 else None
        self._at = batch[0].parent, step_of(self._spec, self._index, condition)
        try:
            fits = self._estimation.fit(batch)
        except (Exception, SystemExit) as error:
            if len(batch) == 1:
                return [estimation.failure(error)]
            return [self._attempt([record])[0] for record in batch]
        for record, fit in zip(batch, fits, strict=True):
            self._cache.put(record, fit)
        return fits


def _groups(request: dict[str, Any], beacon: Beacon, truths: list[dict]) -> Iterator[list[Record]]:
    """Whole families of records, a few batches at a time."""
    group: list[Record] = []
    size = 0
    for parent, (cell, replicate, observed) in enumerate(request["parents"], request["start"]):
        beacon.mark(parent)
        family, own = records.family(request["design"], cell, replicate, parent, observed)
        truths.append(own)
        group += family
        size += sum(len(record.values) for record in family)
        if size >= draws.BATCH_VALUES:
            yield group
            group, size = [], 0
    yield group


def shard(request: dict[str, Any], beacon: Beacon) -> Shard:
    """Fit every method to the records of some parents, until a shard's time or memory is spent.

    A row of "fits" is a record's parent and condition, then for each method its `FIELDS`, and
    its limits at each level.
    """
    spec, began, messages = request["design"], time.monotonic(), Messages()
    truths: list[dict] = []
    kept: list[Record] = []
    fits: list[tuple[Fit, ...]] = []
    with messages.collecting():
        fitters = [
            _Fitter(request, index, method, beacon) for index, method in enumerate(spec.methods)
        ]
        for group in _groups(request, beacon, truths):
            columns = []
            for fitter, method in zip(fitters, spec.methods, strict=True):
                messages.source = method.label
                columns.append(fitter.fit(group))
            messages.source = ""
            kept += group
            fits += zip(*columns, strict=True)
            spent = (
                time.monotonic() - began > SHARD_SECONDS
                or sum(len(r.values) for r in kept) > _MOST_VALUES
            )
            if spent and not request["whole"]:
                break
    arrays = {"fits": _table(spec, kept, fits)}
    if request["keep_values"]:
        arrays["values"] = np.concatenate([np.empty(0), *(record.values for record in kept)])
    for index, method in enumerate(spec.methods) if spec.confirmation else ():
        empty = [math.nan] * method.settings["n_bootstrap"]
        arrays[f"draws-{index}"] = np.array([row[index].draws or empty for row in fits]).reshape(
            len(fits), len(empty)
        )
    notes = {
        "truths": truths,
        "records": [[len(record.values), record.sha256, f"{record.seed:032x}"] for record in kept],
        "remarks": [
            [row, index, fit.reason, fit.warnings, fit.diagnostics]
            for row, own in enumerate(fits)
            for index, fit in enumerate(own)
            if fit.reason or fit.warnings or fit.diagnostics
        ],
        "messages": messages.plain(),
    }
    start = request["start"]
    return Shard(start, start + len(truths), arrays, notes, time.monotonic() - began)


def _table(spec: Spec, kept: Sequence[Record], fits: Sequence[Sequence[Fit]]) -> np.ndarray:
    rows = []
    for record, own in zip(kept, fits, strict=True):
        row: list[float] = [record.parent, record.condition]
        for fit in own:
            limits = {level: ends for level, *ends in fit.limits}
            row += [getattr(fit, name) for name in FIELDS]
            row += [end for level in spec.levels for end in limits.get(level, (math.nan, math.nan))]
        rows.append(row)
    return np.array(rows, float).reshape(len(rows), 2 + len(spec.methods) * width(spec))
