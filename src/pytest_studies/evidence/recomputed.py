"""Remembering that published tables were recomputed from their rows, and came out the same.

That follows from the evidence, the declaration and our own code alone, so it need not be done again
while those stand. No refit is ever remembered: a fit can depend on what cannot be observed.
"""

from __future__ import annotations

import contextlib
import functools
import platform
from collections.abc import Callable
from pathlib import Path

from pytest_studies.engine.store import CACHE, cache_folder
from pytest_studies.evidence import manifest, publish
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.runtime import hashing, packages

_FILE = "recomputed"


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_ctime_ns


@functools.cache
def _software() -> str:
    own = map(_stamp, sorted(Path(__file__).parents[1].rglob("*.py")))
    libraries = map(packages.version, (packages.PYTHON, "numpy", "pandas", "scipy"))
    return hashing.digest_of([platform.node(), *libraries, *own])


def once(check: Callable[[], None], evidence: Path, recorded: Manifest, declared: object) -> None:
    """Call `check`, unless it has passed on this verified evidence, with all else as `declared`."""
    folder, slug = evidence.parents[1], evidence.name
    # Nobody can tell beforehand how a checkout will stamp a file, so a note that was committed is
    # never believed.
    place = _stamp(evidence / manifest.NAME)
    key = hashing.digest_of([recorded["seal"], place, _software(), declared])
    with contextlib.suppress(OSError):
        if (folder / CACHE / slug / _FILE).read_bytes() == key.encode():
            return
    check()
    # A checkout that cannot be written to is only slower.
    with contextlib.suppress(OSError):
        publish.write_text(cache_folder(folder, slug) / _FILE, key)
