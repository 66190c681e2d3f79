"""Finding declarations under a folder, for the commands that run without pytest."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from pytest_studies.errors import StudyError

YAML_PATTERNS = tuple(
    f"{kind}_*.{end}" for kind in ("benchmark", "crosscheck") for end in ("yaml", "yml")
)
_SKIPPED = (
    ".*",
    "__pycache__",
    "node_modules",
    "build",
    "dist",
    "site-packages",
    "evidence",
    "starters",
)


def files(path: Path, *patterns: str) -> Iterator[Path]:
    """The files under a folder that match, outside environments and build output."""
    if not path.exists():
        raise StudyError(f"{path} does not exist")
    for folder, subfolders, names in os.walk(path.resolve()):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders:
            subfolders.clear()
            continue
        subfolders[:] = sorted(n for n in subfolders if not any(fnmatch(n, p) for p in _SKIPPED))
        found = (Path(folder, n) for n in sorted(names) if any(fnmatch(n, p) for p in patterns))
        yield from (each for each in found if not is_stored_copy(each))


def is_stored_copy(path: Path) -> bool:
    """Whether this is the copy of its manifest that a benchmark keeps in its output."""
    return (path.parent.name, path.name) == ("manifest", "benchmark_manifest.yaml")


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def yaml_kind(path: Path) -> str:
    """ "benchmark" or "crosscheck": by the file's keys or, where they do not tell, by its name."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        keys = set(
            re.findall(
                r"""(?:^[ \t]*|[{,]\s*)["']?(\w+)["']?\s*:""", file.read(2**20).lower(), re.M
            )
        )
    benchmark = len(keys & {"manifest_id", "estimators", "generators", "leaderboards"})
    crosscheck = len(keys & {"analysis_name", "data", "module", "spot_checks", "checks"})
    by_name = path.name.startswith("benchmark_")
    return "benchmark" if (benchmark, by_name) > (crosscheck, False) else "crosscheck"
