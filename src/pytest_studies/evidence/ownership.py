"""Which files of a folder we wrote. No command overwrites or deletes any other."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import manifest

_KIND = re.compile(rb'"kind":\s*"(study|benchmark|crosscheck)"')
#: A folder that holds one of these, and no record of ours, holds somebody else's results.
_RESULTS = (".csv", ".gz", ".json", ".html")


def refusal(folder: Path, names: Iterable[str]) -> StudyError:
    return StudyError(
        f"the folder {manifest.shown(folder)} holds {listed(sorted(names))}, which pytest-studies "
        "has no record of writing. Nothing there was changed. Choose another folder, or move "
        "those files away"
    )


def refuse_a_file(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise StudyError(f"cannot write to {manifest.shown(folder)}, which is a file")


def files_in(folder: Path) -> list[str]:
    """Every file and link under a folder, by its path from there."""
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return [path.relative_to(folder).as_posix() for path in found]


def is_result(name: str) -> bool:
    return name.lower().endswith(_RESULTS) and "/" not in name and not name.startswith(".")


def require_room(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    """Refuse to write these files where one of them, or a folder on its way, is not ours."""
    clashes = set()
    for name in names:
        path = folder / name
        if name not in ours and (path.exists() or path.is_symlink()):
            clashes.add(name)
        above = (parent.as_posix() for parent in Path(name).parents[:-1])
        clashes |= {p for p in above if (folder / p).is_symlink() or (folder / p).is_file()}
    if clashes:
        raise refusal(folder, clashes)


def kind_of(folder: Path) -> str | None:
    """The kind of run whose manifest a folder holds, even if a merge or an edit has damaged it."""
    path = folder / manifest.NAME
    text = path.read_bytes() if path.is_file() else b""
    found = _KIND.search(text)
    is_ours = found and b'"format_version":' in text and re.search(rb'"seal":|"slug":', text)
    return found[1].decode() if found and is_ours else None


@dataclass(frozen=True)
class Layout:
    """The files that one kind of run writes, as glob patterns."""

    kind: str
    #: Those that its manifest lists.
    hashed: tuple[str, ...]
    #: Those that it does not.
    unhashed: tuple[str, ...] = ()
    #: Files that belong beside a run's, and outlast it.
    companions: tuple[str, ...] = ()

    def names(self, name: str) -> bool:
        """Whether a run can write a file of this name."""
        return _matches(name, (manifest.NAME, *self.hashed, *self.unhashed))

    def claim(self, folder: Path) -> set[str]:
        """The files of an earlier run, which a new one may replace.

        Raises if the folder holds somebody else's results, another kind's, or a newer format.
        """
        refuse_a_file(folder)
        files, kind = files_in(folder), kind_of(folder)
        if kind is None:
            others = (name for name in files if not _matches(name, self.companions))
            if foreign := [name for name in others if self.names(name) or is_result(name)]:
                raise refusal(folder, foreign)
            return set()
        if kind != self.kind:
            raise StudyError(
                f"{manifest.shown(folder)} holds the evidence of a {kind}: choose another name"
            )
        manifest.last(folder)
        try:
            hashed = set(json.loads((folder / manifest.NAME).read_bytes())["sha256"])
        except (ValueError, KeyError, TypeError):
            hashed = set(files)
        unhashed = (manifest.NAME, *self.unhashed)
        return {n for n in files if self.names(n) and (n in hashed or _matches(n, unhashed))}


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
