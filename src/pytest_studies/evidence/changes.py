"""Which declarations a change since a git ref can affect."""

from __future__ import annotations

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
_OURSELVES = Path(__file__).resolve().parents[1]


def _top(folder: Path) -> Path:
    return Path(manifest.git(folder, "rev-parse", "--show-toplevel").strip()).resolve()


class Changes:
    """The files that differ from a ref: committed, uncommitted, untracked and deleted ones."""

    def __init__(self, ref: str) -> None:
        self._ref = ref
        self._by_repository: dict[Path, set[Path]] = {}

    def _files(self, folder: Path) -> set[Path]:
        try:
            top = _top(folder)
            if top not in self._by_repository:
                diff = ("diff", "--name-only", "--no-renames", "-z", "--end-of-options", self._ref)
                names = manifest.git(top, *diff, "--")
                names += manifest.git(top, "ls-files", "--others", "--exclude-standard", "-z")
                self._by_repository[top] = {top / name for name in names.split("\0") if name}
        except StudyError as error:
            raise StudyError(f"--study-changed {self._ref}: {error}") from None
        return self._by_repository[top]

    def affect(self, folder: Path, paths: Iterable[Path]) -> bool:
        """Whether a change reaches a declaration in `folder` that depends on these paths.

        No import shows a data file, so any other kind of file under the folder counts too.
        """
        paths = {*paths, _OURSELVES}
        for changed in self._files(folder):
            if not paths.isdisjoint((changed, *changed.parents)):
                return True
            if any(fnmatch(changed.name, pattern) for pattern in _SETTINGS):
                if folder.is_relative_to(changed.parent):
                    return True
            elif changed.is_relative_to(folder) and changed.suffix.lower() not in _TRACEABLE:
                if not {"evidence", "__pycache__"}.intersection(changed.relative_to(folder).parts):
                    return True
        return False
