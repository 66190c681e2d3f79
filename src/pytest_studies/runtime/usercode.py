"""Importing users' files, and showing their errors without our frames."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import sys
import traceback
import zlib
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from pytest_studies.errors import StudyError

_PACKAGE = str(Path(__file__).parents[1])
#: For each folder that has been in front, its modules that another folder has displaced.
_displaced: dict[Path, dict[str, ModuleType]] = {}
_in_front: list[Path] = []


def import_root(folder: Path) -> Path:
    """The folder from which a file in `folder` is imported: the one above its package, if any."""
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder = folder.parent
    return folder


def bring_to_front(folder: Path) -> None:
    """Make imports find this folder's modules, even if another study's have the same names."""
    root = import_root(folder)
    if _in_front == [root] and sys.path[0] == str(root):
        return
    _in_front[:] = [root]
    sys.path[:] = [str(root), *(entry for entry in sys.path if entry != str(root))]
    importlib.invalidate_caches()
    own = _displaced.setdefault(root, {})
    names = {path.stem for path in root.iterdir() if path.suffix == ".py" or path.is_dir()}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in names and (home := _home(name, module)) and home != root:
            _displaced[home][name] = sys.modules.pop(name)
    sys.modules.update(own)
    own.clear()


def _home(name: str, module: ModuleType) -> Path | None:
    """The known folder from which a module was imported, if it was."""
    place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    depth = name.count(".") + place.endswith("__init__.py")
    parents = Path(place).parents
    found = parents[depth] if len(parents) > depth else None
    return found if found in _displaced else None


def forget(is_own: Callable[[str], bool]) -> None:
    """Have the modules whose files pass the test run again when they are next imported."""
    for modules in (sys.modules, *_displaced.values()):
        for name, module in list(modules.items()):
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            if file.endswith(".py") and not file.startswith(_PACKAGE) and is_own(file):
                del modules[name]


@contextlib.contextmanager
def inside(folder: Path) -> Iterator[None]:
    """Run users' code with its folder first for imports, and as the working directory."""
    bring_to_front(folder)
    # Bytecode is checked by the second and the size, so a quick edit could run the old code.
    previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        sys.dont_write_bytecode = previous


def load(path: Path) -> ModuleType:
    """Import a user's file. Whatever goes wrong is a `StudyError` with their traceback."""
    name = ".".join(path.relative_to(import_root(path.parent)).with_suffix("").parts)
    with inside(path.parent):
        try:
            module = importlib.import_module(name)
        except StudyError as error:
            frames = user_frames(error)
            where = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else path.name
            raise StudyError(f"{where}: {error}") from None
        except (Exception, SystemExit) as error:
            raise StudyError(f"{path.name} cannot be imported:\n{user_traceback(error)}") from error
    if Path(module.__file__ or "").resolve() != path.resolve():
        raise StudyError(
            f"{path.name} has the name of another module, {module.__file__}: rename it"
        )
    return module


def user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of an error from the user's first one on."""
    ours = (_PACKAGE, "<frozen ", "<string>", str(Path(importlib.__file__).parent))
    frames = traceback.extract_tb(error.__traceback__)
    return [
        frame
        for frame in frames
        if not frame.filename.startswith(ours) and "/_pytest/" not in frame.filename
    ]


def without_our_frames(error: Exception) -> Exception:
    """The error with a traceback that begins in the user's code. A `StudyError` says all itself."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    return error.with_traceback(frames) if frames or isinstance(error, StudyError) else error


def user_traceback(error: BaseException) -> str:
    lines = traceback.format_list(user_frames(error)) + traceback.format_exception_only(error)
    return "".join(lines).rstrip()


def load_anew(path: Path) -> ModuleType:
    """Run a user's file as a module of its own, whatever its name. Its siblings can be imported."""
    bring_to_front(path.parent)
    name = f"_studies_{path.stem}_{zlib.crc32(bytes(path)):x}".replace(".", "_")
    spec = importlib.util.spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.insert(1, str(path.parent))
    # Compiled here, so that no stale bytecode can stand in for it.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
