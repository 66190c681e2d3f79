"""Finding the source files that a declaration reaches, without running any of them."""

from __future__ import annotations

import ast
import contextlib
import functools
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_studies.engine.design import Scope
from pytest_studies.errors import StudyError
from pytest_studies.runtime import hashing
from pytest_studies.runtime.usercode import import_root
from pytest_studies.runtime.watching import is_installed

_PROJECT_MARKS = ("pyproject.toml", "setup.py", ".git")
_TEST_SETTINGS = ("pytest.ini", "pytest.toml", "tox.ini", "setup.cfg")
_R_SOURCE = re.compile(
    r"""^[^#\n]*\b(?:sys\.)?source\(\s*(?:file\s*=\s*)?["']([^"'\n]+)["']""", re.M
)


@dataclass(frozen=True)
class Walk:
    """The uninstalled modules that some files import, and the installed packages that they name."""

    files: tuple[Path, ...]
    packages: tuple[str, ...]
    roots: tuple[Path, ...]
    #: The top-level names under which the files are imported.
    names: tuple[str, ...]


def project_root(folder: Path) -> Path | None:
    """The nearest folder, from this one up, that looks like the top of a project."""
    candidates = (folder, *folder.parents)
    return next(
        (c for c in candidates if any((c / mark).exists() for mark in _PROJECT_MARKS)), None
    )


def observed_root(folder: Path) -> Path:
    """The folder under which any file that is read counts as the project's.

    That is the repository, or else the outermost folder that looks like a project. Failing both, it
    is the one above, since data often lie beside the folder of the code.
    """
    found = None
    for each in (folder, *folder.parents[:-1]):
        if any((each / mark).exists() for mark in (*_PROJECT_MARKS, *_TEST_SETTINGS)):
            found = each
        if (each / ".git").is_dir():
            break
    return found or (folder.parent if folder.parents[1:] else folder)


def scope(folder: Path, declaration: str | None, found: Walk, listed: Iterable[Path] = ()) -> Scope:
    """Where a design in `folder` is observed."""
    root, taken = observed_root(folder), time.time()
    own = (path for path in found.files if path.suffix == ".py" and path.is_relative_to(root))
    return Scope(
        hashing.relative(root, folder),
        {hashing.relative(path, folder): hashing.state(path) for path in own},
        found.names,
        [hashing.relative(path, folder) for path in listed],
        declaration,
        taken,
    )


def search_roots(folder: Path) -> list[Path]:
    project = project_root(folder)
    own = [project / "src", project] if project else []
    roots = [import_root(folder), *own, *(Path(entry).resolve() for entry in sys.path)]
    return [root for root in dict.fromkeys(roots) if root.is_dir() and not is_installed(root)]


def walk(start: Iterable[Path], folder: Path, names: Iterable[str] = ()) -> Walk:
    """Follow every import from these files and modules: local, relative and transitive ones too.

    The project's own folders are searched whether or not it is installed, so that an editable and
    a plain install give the same list.
    """
    roots = search_roots(folder)
    seen: set[Path] = set()
    packages: set[str] = set()
    own: set[str] = set()
    pending = list(start)

    def follow(name: str) -> None:
        if (top := name.partition(".")[0]) != "pytest_studies":
            pending.extend(found := modules(roots, name))
            if found:
                own.add(top)
            elif top not in sys.stdlib_module_names:
                packages.add(top)

    for name in names:
        follow(name)
    while pending:
        path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        for level, name in _imports(path) if path.suffix == ".py" else ():
            if level:
                pending += modules([path.parents[level - 1]], name)
            else:
                follow(name)
        if path.suffix == ".py" and (path.parent / "__init__.py").is_file():
            pending.append(path.parent / "__init__.py")
    tops = {
        path.relative_to(import_root(path.parent)).parts[0] for path in seen if path.suffix == ".py"
    }
    own |= {top.removesuffix(".py") for top in tops}
    return Walk(tuple(sorted(seen)), tuple(sorted(packages)), tuple(roots), tuple(sorted(own)))


def parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), str(path))
    except SyntaxError as error:
        raise StudyError(f"{path} is not valid Python: line {error.lineno}: {error.msg}") from None


def _imports(path: Path) -> list[tuple[int, str]]:
    status = path.stat()
    return _cached_imports(path, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=4096)
def _cached_imports(path: Path, *_: int) -> list[tuple[int, str]]:
    found = []
    for node in ast.walk(parse(path)):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
            found += [(node.level, name) for name in names]
    return found


def first_libraries(path: Path) -> list[str]:
    """The installed modules that a file imports before any code of the project runs."""
    found, roots = list[str](), [path.parent, *search_roots(path.parent)]
    with contextlib.suppress(StudyError):
        tree = parse(path)
        for node in tree.body[ast.get_docstring(tree) is not None :]:
            if isinstance(node, ast.Import):
                names = [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names = [node.module]
            else:
                break
            if any(modules(roots, name) for name in names):
                break
            found += names
    return found


def modules(roots: Iterable[Path], name: str) -> list[Path]:
    """The files that importing a dotted name runs. Its last parts need not be modules."""
    for root in roots:
        if found := list(_descend(root, name.split("."))):
            return found
    return []


def _descend(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        if (folder / part / "__init__.py").is_file():
            yield folder / part / "__init__.py"
        elif (folder / f"{part}.py").is_file():
            yield folder / f"{part}.py"
            return
        folder /= part


def r_sources(script: Path, directory: Path | None = None) -> list[Path]:
    """An R script, and the files that it names outright in `source()`, in turn."""
    found = [script]
    for path in found:
        for name in _R_SOURCE.findall(path.read_text(encoding="utf-8", errors="replace")):
            for candidate in (
                (folder / name).resolve() for folder in (directory or script.parent, path.parent)
            ):
                if candidate.is_file() and candidate not in found:
                    found.append(candidate)
    return found


def expand(names: Iterable[str | os.PathLike[str]], folder: Path, field: str) -> list[Path]:
    """The files that a declaration lists. A folder stands for everything in it."""
    files = []
    for name in names:
        path = (folder / name).resolve()
        if not path.exists():
            raise StudyError(f"{field} names {str(name)!r}, which does not exist in {folder}")
        inside = sorted(path.rglob("*")) if path.is_dir() else [path]
        files += [each for each in inside if each.is_file() and "__pycache__" not in each.parts]
    return files
