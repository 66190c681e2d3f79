"""Seeing which of the project's files are read while users' code runs.

Python's audit hooks report each file as it is opened, and `watch.R` does so for R. This imports
only the standard library, so that a notebook's kernel can load it.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from pytest_studies.errors import StudyError
from pytest_studies.runtime import hashing

#: The reader of a file that is read as modules load, or by a law: it can bear on any answer.
EVERYONE = "(every method)"
_LIBRARY = os.path.dirname(os.__file__) + "/"
_ENGINE = os.path.dirname(os.path.dirname(__file__)) + "/"
_NO_INPUTS = frozenset((".git", ".studies-cache", ".cache", ".config", ".local", ".ipython"))
_WRITES = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_TRUNC
#: They read source files to show them in warnings and tracebacks, or to hash them.
_ONLOOKERS = ("linecache", "tokenize", "pytest_studies.evidence.sources", hashing.__name__)
_SCRIPTS = (".r", ".py", ".sh", ".jl", ".do", ".m", ".stan")
_active: list[Watch] = []


def is_installed(path: str | Path) -> bool:
    """Whether a file belongs to the environment, and not to a project."""
    text = os.path.normpath(path) + "/"
    return text.startswith(_LIBRARY) or "/site-packages/" in text or "/dist-packages/" in text


def _signature(path: str) -> object:
    if os.path.isdir(path):
        return hashing.state(Path(path))
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_mtime_ns, status.st_size
    return None


@dataclass
class FileRead:
    """A file as it was when it was first opened, and whoever opened it."""

    signature: object
    state: str
    #: Each is a `Watch.reader`, the id of a code object on the stack, or the source of R code.
    readers: set[Hashable] = field(default_factory=set)


class Watch:
    """The files under `root` that are read while it is on, by their paths from `folder`.

    A file that the code writes is its output or its scratch, and is left out. So are the `known`
    modules.
    """

    def __init__(self, folder: Path, root: Path, known: Collection[str] = ()) -> None:
        self.folder, self._root = os.path.realpath(folder), os.path.realpath(root)
        #: Whose work is under way.
        self.reader: Hashable = EVERYONE
        #: The version of R, and of each package that it has loaded.
        self.r_versions: dict[str, str] = {}
        self.written: set[str] = set()
        self._known, self._began = set(known), time.time_ns()
        others = (os.path.realpath(each) + "/" for each in (sys.prefix, tempfile.gettempdir()))
        #: An environment, or a folder for temporary files, may lie inside the project.
        self._others = tuple(each for each in others if not f"{self._root}/".startswith(each))
        self._read: dict[str, FileRead] = {}
        self._thread = threading.local()
        self._real_folder = functools.lru_cache(maxsize=2**10)(os.path.realpath)
        self.name_of = functools.lru_cache(maxsize=2**14)(self._name_of)

    @contextlib.contextmanager
    def on(self) -> Iterator[Watch]:
        _install()
        _active.append(self)
        try:
            yield self
        finally:
            _active.remove(self)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For files that we read ourselves."""
        was_paused, self._thread.is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._thread.is_paused = was_paused

    @property
    def _is_paused(self) -> bool:
        return getattr(self._thread, "is_paused", False)

    def _name_of(self, path: str) -> str | None:
        """An absolute path's name, if it lies in the project."""
        root = self._root.rstrip("/") + "/"
        for resolve in (os.path.normpath, self._real):
            if (whole := (spelling := resolve(path)) + "/").startswith(root):
                inside = whole.removeprefix(root).split("/")
                is_metadata = any(part.endswith((".egg-info", ".dist-info")) for part in inside)
                if is_metadata or spelling.startswith(self._others) or is_installed(spelling):
                    return None
                if _NO_INPUTS.isdisjoint(inside):
                    return hashing.relative(spelling, self.folder)
        return None

    def _real(self, path: str) -> str:
        """`realpath`, which looks at each folder only once. An import opens thousands of files."""
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):
            return os.path.realpath(path)
        return os.path.join(self._real_folder(folder), name)

    def note(self, path: Any, *, writes: bool = False, reader: Hashable = None) -> None:
        """A file is about to be opened, by the code on the stack unless a `reader` is named."""
        if self._is_paused or not isinstance(path, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(path))
        if "/__pycache__/" in path:
            if writes or not path.endswith(".pyc") or "pytest-" in os.path.basename(path):
                return
            with contextlib.suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        with self.paused():
            name = self.name_of(path)
            if name is None or name in self._known:
                return
            if writes:
                self.written.add(name)
            elif readers := self._readers() if reader is None else {reader}:
                if name not in self._read:
                    signature = _signature(path)
                    # R tells of a file after the call that read it, which may have been long.
                    is_late = reader is not None and isinstance(signature, tuple)
                    if is_late and self._began < os.stat(path).st_mtime_ns <= time.time_ns():
                        signature = "changed"
                    self._read[name] = FileRead(signature, hashing.state(Path(path)))
                self._read[name].readers |= readers

    def _readers(self) -> set[Hashable]:
        """Each function on the stack counts, since it may keep what it read for another caller."""
        readers: set[Hashable] = {self.reader}
        frame: FrameType | None = sys._getframe()
        while frame:
            module = str(frame.f_globals.get("__name__"))
            if module in _ONLOOKERS:
                return set()
            if module.startswith("importlib._bootstrap"):
                readers.add(EVERYONE)
            if module == "pytest_studies.engine.fitting":
                break
            readers.add(id(frame.f_code))
            frame = frame.f_back
        return readers

    def readings(self) -> dict[str, FileRead]:
        """What has been read so far. Raises if a file has changed since, unless it is a module."""
        scratch = self.written | {os.path.dirname(name) for name in self.written}
        read = {name: each for name, each in self._read.items() if name not in scratch}
        with self.paused():
            for name, each in read.items():
                path = os.path.normpath(os.path.join(self.folder, name))
                if not name.endswith(".py") and _signature(path) != each.signature:
                    raise changed_during_the_run(name)
        return read

    def states(self) -> dict[str, str]:
        return {name: each.state for name, each in sorted(self.readings().items())}

    @contextlib.contextmanager
    def following_calls(self, expected: Collection[object], *, anew: bool) -> Iterator[None]:
        """Count a project's module as read if any of its code runs that is not `expected`.

        Such code is reached through a registry, a pickle or a name in a string. This needs Python
        3.12, whose monitoring tells of each function once and then costs nothing.
        """
        monitoring: Any = getattr(sys, "monitoring", None)
        tool = next((n for n in (4, 3) if monitoring and not monitoring.get_tool(n)), None)
        if tool is None:
            yield
            return

        def started(code: CodeType, _: int) -> object:
            path = code.co_filename
            if id(code) not in expected and path.startswith("/") and not _is_engine(path):
                if (name := self.name_of(path)) and os.path.isfile(path):
                    with self.paused():
                        fresh = FileRead(None, hashing.state(Path(path)))
                    self._read.setdefault(name, fresh).readers.add(EVERYONE)
            return monitoring.DISABLE

        monitoring.use_tool_id(tool, "pytest-studies")
        try:
            monitoring.register_callback(tool, monitoring.events.PY_START, started)
            monitoring.set_events(tool, monitoring.events.PY_START)
            if anew:
                monitoring.restart_events()
            yield
        finally:
            monitoring.set_events(tool, 0)
            monitoring.free_tool_id(tool)


def _is_engine(path: str) -> bool:
    return path.startswith(_ENGINE)


def changed_during_the_run(name: str) -> StudyError:
    return StudyError(
        f"{name} changed during the run, so nothing was published: run it again. If a program that "
        "your code starts writes that file, have it write to a temporary folder"
    )


@functools.cache
def _install() -> None:
    """A hook cannot be taken off again, so there is one, which is idle without a watch."""
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and _active:
        # A fault here would be raised in the user's own call.
        with contextlib.suppress(OSError, ValueError, TypeError):
            _EVENTS[event](_active[-1], *arguments)


def _opened(watch: Watch, path: Any, mode: str | None, flags: int) -> None:
    writes = bool(flags & _WRITES)
    # `os.open` may be given a name within another folder than the working one.
    if mode or writes or os.path.isfile(path):
        is_module = isinstance(path, str) and path.endswith((".py", ".pyc"))
        if not (is_module and _is_engine(path)):
            watch.note(path, writes=writes)


def _listed(watch: Watch, path: Any) -> None:
    """Imports list the folders that they search, and a run adds to its own."""
    caller = str(sys._getframe(2).f_globals.get("__name__"))
    if isinstance(path, str | os.PathLike) and not caller.startswith(("importlib", "pkgutil")):
        searched = {watch.folder, *map(os.path.realpath, sys.path)}
        if os.path.isdir(path) and os.path.realpath(path) not in searched:
            watch.note(path)


def _started(watch: Watch, program: Any, arguments: Any, folder: Any, _: Any) -> None:
    """Of a program that is started, only the files of its code can be seen."""
    for each in [program, *(arguments if isinstance(arguments, list) else ())]:
        for word in os.fsdecode(each).split():
            path = os.path.join(os.fsdecode(folder or ""), word)
            if os.path.isfile(path) and (each is program or word.lower().endswith(_SCRIPTS)):
                watch.note(path)


def _linked(watch: Watch, path: Any) -> None:
    if isinstance(path, str | os.PathLike) and os.path.isfile(path):
        watch.note(path)


_EVENTS: dict[str, Any] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "os.rename": lambda watch, _, target, *rest: watch.note(target, writes=True),
    "subprocess.Popen": _started,
    "os.system": lambda watch, command: _started(watch, "", [command], None, None),
    "sqlite3.connect": _linked,
    "ctypes.dlopen": _linked,
    # Only a compiled module's event names its file.
    "import": lambda watch, _, file, *rest: _linked(watch, file),
}


def from_r(source: Hashable, kind: str, text: str) -> None:
    """Pass on a line of `watch.R`, about the R code that came from `source`."""
    for watch in _active[-1:]:
        if kind == "version":
            name, version = text.split()
            watch.r_versions[name] = version
        else:
            watch.note(text, writes=kind == "write", reader=source)
