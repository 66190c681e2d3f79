"""The collector and the item that every kind of declaration builds on."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from pytest_studies.errors import Skipped, StudyError
from pytest_studies.plugin.session import SESSION, StudySession

if TYPE_CHECKING:
    from pytest_studies.engine.runner import Work
    from pytest_studies.report.terminal import Outcome

_PACKAGE = Path(__file__).parents[1]


class Red(pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """A verdict is red. This is the only failure that a declared red cell excuses."""

    # pytest then prints it as "Red", as it prints its own as "Failed".
    __module__ = "builtins"


def red(message: str) -> NoReturn:
    raise Red(message, pytrace=False)


class Declaration(pytest.Collector):
    """A study, a benchmark or a cross-check: one run, and the items that report on it."""

    slug: str
    #: Whether this session runs it. Its evidence is then checked after the run.
    will_run = False

    @property
    def identity(self) -> str:
        """Unlike a node id, this is unique for files outside the root directory too."""
        return str(self.path) if isinstance(self, pytest.File) else f"{self.path}::{self.name}"

    @property
    def studies(self) -> StudySession:
        return self.config.stash[SESSION]

    def compute(self, wanted: Callable[[], bool]) -> Outcome | None:
        """Take part in the run while `wanted()`, and return its result if it has one by then."""
        raise NotImplementedError

    def dependencies(self) -> Iterable[Path]:
        """The files and folders that it names, or that lie with it."""
        raise NotImplementedError

    def observed(self) -> Iterable[Path] | None:
        """The files that were seen to make its evidence, or None if that was not recorded."""
        from pytest_studies.evidence import made_by

        folder = self.path.resolve().parent
        return made_by.paths(folder / "evidence" / self.slug, folder)

    @property
    def replay_fault(self) -> str:
        """Why `--study-replay` names no replicate of it; empty if it names one."""
        return f"{self.slug} is not a study"

    def take_part(
        self,
        work: Work[Outcome],
        wanted: Callable[[], bool],
        *,
        cached: bool | Path,
        processes: int = 1,
    ) -> Outcome | None:
        """Share the fits with the session's other workers. `cached` keeps the answers on disk.

        A path names the folder in which they are kept.
        """
        from pytest_studies.engine.runner import Runner
        from pytest_studies.engine.store import cache_folder

        studies, board = self.studies, self.studies.board(self)
        beside = cached if isinstance(cached, Path) else self.path.resolve().parent
        home = cache_folder(beside, self.slug) if cached else board.folder
        cluster = studies.options.cluster
        run_id, pool = studies.folder.name, studies.pool()
        return Runner(work, board, home, run_id, processes, cluster, wanted, pool=pool).join()

    def result(self) -> Outcome:
        """The run's result. If the run stopped, every item that asks fails with the reason."""
        result = self.studies.join(self)
        if isinstance(result, StudyError):
            raise StudyError(f"{self.slug} stopped: {result}")
        return result

    def verdict(self, name: str) -> None:
        """Fail if the run found this item red, and skip if the options left it unjudged."""
        found = self.result().red
        if name in self.result().measured:
            pytest.skip("it is only measured, since no clause reads it")
        if self.studies.options.smoke and name not in found:
            pytest.skip("a smoke run judges nothing")
        if self.studies.options.skip_r and name not in found:
            pytest.skip("R was skipped")
        if reason := found[name]:
            red(reason)

    def item(
        self,
        name: str,
        marker: str,
        check: Callable[..., object],
        kind: type[OwnItem] | None = None,
        **more: Any,
    ) -> OwnItem:
        item = (kind or OwnItem).from_parent(self, name=name, check=check, tier=marker, **more)
        item.add_marker(marker)
        # One slow item does the work of all, so a limit that is meant for a test cannot apply.
        if marker != "fast" and self.config.pluginmanager.hasplugin("timeout"):
            item.add_marker(pytest.mark.timeout(0))
        return item


class OwnItem(pytest.Item):
    """An item that calls a function, and shows a failure without a traceback of ours."""

    def __init__(self, *, check: Callable[[], object], tier: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._check, self.tier = check, tier
        assert isinstance(self.parent, Declaration)
        self.declaration = self.parent

    @property
    def runs(self) -> bool:
        """Whether it asks for the declaration's run."""
        return self.tier in ("study", "crosscheck")

    def runtest(self) -> None:
        if not self.runs and self.declaration.will_run:
            self.declaration.studies.join(self.declaration)
        failure: BaseException
        try:
            note = self._check()
        except Skipped as reason:
            self.declaration.studies.note(f"{self.declaration.slug}: {reason}")
            failure = pytest.skip.Exception(str(reason))
        except StudyError as error:
            self._skip_if_told_to_upgrade(error)
            failure = pytest.fail.Exception(str(error), pytrace=False)
        else:
            if isinstance(note, str):
                self.declaration.studies.note(f"{self.declaration.slug}: {note}")
            return
        raise failure

    def _skip_if_told_to_upgrade(self, error: StudyError) -> None:
        """Of the items that meet one folder's older format, on any worker, only the first fails."""
        from pytest_studies.evidence import manifest
        from pytest_studies.runtime import hashing

        if not isinstance(error, manifest.OlderFormat):
            return
        board, name = self.declaration.studies.board(), hashing.digest_of(str(error))
        if board.once(f"told-{name}", lambda: self.nodeid) != self.nodeid:
            pytest.skip("the evidence needs pytest-studies upgrade")

    def _traceback_filter(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:
        """Start at the user's code, which is what `--pdb` lets through."""
        frames = excinfo.traceback
        ours = [i for i, frame in enumerate(frames) if _PACKAGE in Path(frame.path).parents]
        return (frames[ours[-1] + 1 :] if ours else frames) or frames[-1:]

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.declaration.slug}::{self.name}"
