"""Every kind of answer. A file of this package that defines a `Kind` is found by itself."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.judging import kind_rows, rows
from pytest_studies.judging.kinds import Kind


def _found() -> dict[str, Kind]:
    for each in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{each.name}")
    kinds = (each() for each in Kind.__subclasses__())  # type: ignore[abstract]
    return {kind.name: kind for kind in sorted(kinds, key=lambda kind: kind.name)}


KINDS = _found()
BY_CLASS = {kind.answer: kind for kind in KINDS.values()}
#: What stands for each in a shard, which holds only floats. It stays as kinds are added.
CODES = {name: float(zlib.crc32(name.encode())) for name in KINDS}


def kind_of(answer: Any) -> Kind | None:
    return _kind_of_class(answer.__class__)


@functools.lru_cache(256)
def _kind_of_class(kind: type) -> Kind | None:
    return next((BY_CLASS[each] for each in kind.__mro__ if each in BY_CLASS), None)


def oddness(frame: rows.Table) -> np.ndarray:
    """How much each row is worth a look, among those of its kind."""
    found, names = np.zeros(rows.size(frame)), kind_rows.names(frame)
    for name in set(names) - {""}:
        with np.errstate(all="ignore"):
            own = rows.taken(frame, at := np.flatnonzero(names == name))
            found[at] = np.nan_to_num(KINDS[name].oddness(functools.partial(rows.numbers, own)))
    return found
