"""Which declarations a change since a git ref can affect."""

from __future__ import annotations

import os
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest

#: Files that decide which packages are installed, or how pytest starts.
_SETTINGS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "conftest.py", "pytest.ini", "pytest.toml"),
    *("tox.ini", "*environment*.y*ml", "*requirements*.txt", "*.lock", "Dockerfile*"),
    "provenance-revisions.md",
)
#: Files that matter only to a declaration that names or imports them.
_TRACEABLE = (".py", ".md", ".rst", ".r")
_OUTPUTS = frozenset(("evidence", "__pycache__"))
_OURSELVES = Path(__file__).resolve().parents[1]


def _top(folder: Path) -> Path:
    return Path(manifest.git(folder, "rev-parse", "--show-toplevel").strip()).resolve()


class Changes:
    """The files that differ from a ref: committed, uncommitted, untracked and deleted ones.

    The ref is one of the repository that holds `home`. A submodule of that changes as a whole.
    """

    def __init__(self, ref: str, home: Path) -> None:
        self._ref, self._home = ref, home.resolve()
        self._by_repository: dict[Path, set[Path]] = {}

    def _repository(self, folder: Path) -> Path:
        top = _top(folder)
        while not self._home.is_relative_to(top):
            above = manifest.git(top, "rev-parse", "--show-superproject-working-tree").strip()
            if not above:
                break
            top = Path(above).resolve()
        return top

    def _files(self, folder: Path) -> set[Path]:
        try:
            top = self._repository(folder)
            if top not in self._by_repository:
                diff = ("diff", "--name-only", "--no-renames", "--ignore-submodules=none", "-z")
                names = manifest.git(top, *diff, "--end-of-options", self._ref, "--")
                names += manifest.git(top, "ls-files", "--others", "--exclude-standard", "-z")
                self._by_repository[top] = {top / name for name in names.split("\0") if name}
        except StudyError as error:
            raise StudyError(f"--study-changed {self._ref}: {error}") from None
        return self._by_repository[top]

    def affect(self, folder: Path, named: Iterable[Path], observed: Iterable[Path] | None) -> bool:
        """Whether a change reaches a declaration in `folder` that depends on these paths.

        A file can be read unseen, so any that is no code counts too if it lies under the folder.
        Where nothing was `observed`, it counts wherever it lies.
        """
        paths = {*named, *(observed or ()), _OURSELVES}
        paths |= {path.resolve() for path in paths}
        above = {folder for path in paths for folder in path.parents}
        for changed in self._files(folder):
            if changed in above or not paths.isdisjoint((changed, *changed.parents)):
                return True
            if any(fnmatch(changed.name, pattern) for pattern in _SETTINGS):
                if folder.is_relative_to(changed.parent):
                    return True
            elif observed is None or changed.is_relative_to(folder):
                inside = Path(os.path.relpath(changed, folder)).parts
                if changed.suffix.lower() not in _TRACEABLE and _OUTPUTS.isdisjoint(inside):
                    return True
        return False
