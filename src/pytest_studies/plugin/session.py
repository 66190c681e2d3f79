"""What the declarations of one pytest session share, in the controller and in each worker."""

from __future__ import annotations

import contextlib
import gc
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pytest

from pytest_studies.errors import StudyError
from pytest_studies.plugin import flags, summary

if TYPE_CHECKING:
    from pytest_studies.plugin.progress import Progress
    from pytest_studies.report.terminal import Outcome
    from pytest_studies.runtime.board import Board
    from pytest_studies.runtime.options import Options
    from pytest_studies.runtime.process import FitProcess, Pool

SESSION = pytest.StashKey["StudySession"]()


class Declared(Protocol):
    """What the session needs of a declaration's collector."""

    slug: str
    will_run: bool

    @property
    def identity(self) -> str: ...

    def compute(self, wanted: Callable[[], bool]) -> Outcome | None: ...


class StudySession:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.is_worker = hasattr(config, "workerinput")
        #: The controller names the folder. It is made when a declaration first needs it.
        self.folder = Path(
            getattr(config, "workerinput", {}).get("studies_folder")
            or Path(tempfile.gettempdir(), f"studies-{os.urandom(12).hex()}")
        )
        self.declarations: dict[str, Declared] = {}
        self.clashes: list[str] = []
        self._writers: dict[str, str] = {}
        self.resources = contextlib.ExitStack()
        self._results: dict[str, Outcome | StudyError] = {}
        self._progress: Progress | None = None
        self._parent = os.getppid()
        self._failures = 0
        self._ahead: list[FitProcess] = []

    @cached_property
    def options(self) -> Options:
        return flags.options(self.config)

    def board(self, declaration: Declared | None = None) -> Board:
        """The board of one declaration's run, or the session's own."""
        from pytest_studies.runtime.board import Board

        self.folder.mkdir(0o700, exist_ok=True)
        if declaration is None:
            return Board(self.folder)
        mark = zlib.crc32(declaration.identity.encode())
        return Board(self.folder / "runs" / f"{declaration.slug}.{mark:x}")

    @cached_property
    def shared_process(self) -> FitProcess:
        """One fit process for the short jobs of every declaration."""
        from pytest_studies.runtime.process import FitProcess

        return self.resources.enter_context(FitProcess())

    def start_ahead(self, marker: str, path: Path, *, is_named: bool) -> None:
        """If this file is likely to be run, let a fit process load while it is collected."""
        from pytest_studies.runtime import process

        given = self.config.option
        is_chosen = given.study and marker == "study"
        is_asked = is_chosen or is_named or marker in flags.positive_names(given.markexpr)
        if not is_asked or given.collectonly or given.study_cluster or given.study_replay:
            return
        if marker == "crosscheck":
            self.shared_process.warm(process.OF_A_CROSSCHECK)
            self.second_process.warm(process.OF_A_CROSSCHECK)
        elif not self._ahead:
            modules = process.OF_A_STUDY if path.suffix == ".py" else process.OF_A_BENCHMARK
            self._ahead.append(self.resources.enter_context(process.FitProcess()).warm(modules))

    def pool(self) -> Pool:
        """For one run. The first has the process that was started ahead."""
        from pytest_studies.runtime.process import Pool

        ahead, self._ahead = self._ahead, []
        return Pool(ahead)

    @cached_property
    def second_process(self) -> FitProcess:
        """Another interpreter, in which sets have another order."""
        from pytest_studies.runtime.process import FitProcess

        return self.resources.enter_context(FitProcess(variables={"PYTHONHASHSEED": "271828"}))

    def register(self, declaration: Declared, target: Path | None = None) -> None:
        """Remember a declaration, and the folder of evidence that it would write."""
        self.declarations.setdefault(declaration.identity, declaration)
        if target:
            target = self.options.out / declaration.slug if self.options.out else target
            first = self._writers.setdefault(str(target).casefold(), declaration.identity)
            if first != declaration.identity:
                self.clashes.append(f"{first} and {declaration.identity} would both write {target}")

    def flag(self, name: str) -> None:
        """Tell the session's other processes of something, by a file of that name."""
        (self.board().folder / name).touch()

    def note(self, text: str) -> None:
        """Add a line to the session's closing summary."""
        board = self.board()
        with board.lock("notes"):
            board.write("notes", [*(board.read("notes") or []), text])

    def refuse(self, message: str) -> None:
        """End with a usage error. A worker leaves that to the controller, or xdist would crash."""
        if not self.is_worker:
            raise pytest.UsageError(message)
        self.board().write("usage", message)

    def join(
        self, declaration: Declared, wanted: Callable[[], bool] | None = None
    ) -> Outcome | StudyError:
        """The outcome of a declaration's run, or why it stopped."""
        if declaration.identity not in self._results:
            try:
                result = declaration.compute(wanted or self._controller_lives)
                self._results[declaration.identity] = result or StudyError(
                    "the run was interrupted"
                )
            except (StudyError, OSError) as error:
                self._results[declaration.identity] = StudyError(str(error))
        return self._results[declaration.identity]

    def _controller_lives(self) -> bool:
        return not self.is_worker or os.getppid() == self._parent

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["studies_folder"] = str(self.folder)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            finished = yield
            if self.is_worker and not (session.shouldfail or session.shouldstop):
                self._help()
        finally:
            if self._progress:
                self._progress.stop()
        if not self.is_worker and (self.folder / "usage.pickle").exists():
            raise pytest.UsageError(self.board().read("usage"))
        return finished

    def _help(self) -> None:
        """A worker that has no items left still takes shards, so that even one item uses all."""

        def wanted() -> bool:
            return self._controller_lives() and not (self.folder / "halt").exists()

        for declaration in self.declarations.values():
            if declaration.will_run and wanted():
                self.join(declaration, wanted)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        name = nodeid.partition("::")[0].rpartition("/")[2]
        ours = name.startswith("study_") or name.endswith((".yaml", ".yml")) or not name
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        if ours and reporter and not (self.is_worker or self._progress):
            from pytest_studies.plugin.progress import Progress

            self._progress = Progress(self.folder / "runs")
            self.config.pluginmanager.register(self._progress)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._failures += report.failed
        if not self.is_worker and 0 < (self.config.option.maxfail or 0) <= self._failures:
            self.flag("halt")

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if (
            exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
            and (self.folder / "unaffected").exists()
        ):
            session.exitstatus = pytest.ExitCode.OK
        # As they end, pytest and Python search every object for garbage. Ours leave none to find.
        items = getattr(session, "items", ())
        if items and all(hasattr(each, "declaration") for each in items):
            gc.freeze()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        with summary.repeats_hidden(terminalreporter):
            yield

    @pytest.hookimpl(specname="pytest_terminal_summary")
    def pytest_studies_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self.is_worker and self.folder.exists():
            summary.summarize(self.folder, terminalreporter)

    def pytest_unconfigure(self) -> None:
        self.resources.close()
        if not self.is_worker:
            shutil.rmtree(self.folder, ignore_errors=True)
