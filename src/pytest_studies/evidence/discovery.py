"""Finding declarations under a folder, for the commands that run without pytest."""

from __future__ import annotations

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from pytest_studies.errors import StudyError

_SKIPPED = (".*", "__pycache__", "node_modules", "build", "dist", "site-packages", "evidence")


def files(path: Path, *patterns: str) -> Iterator[Path]:
    """The files under a folder that match, outside environments and build output."""
    if not path.exists():
        raise StudyError(f"{path} does not exist")
    for folder, subfolders, names in os.walk(path.resolve()):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders:
            subfolders.clear()
            continue
        subfolders[:] = sorted(n for n in subfolders if not any(fnmatch(n, p) for p in _SKIPPED))
        yield from (Path(folder, n) for n in sorted(names) if any(fnmatch(n, p) for p in patterns))
