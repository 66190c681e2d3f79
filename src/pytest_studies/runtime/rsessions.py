"""An R session for each script, so that none sees another's functions, options or packages.

A process can embed only one R. The first script to ask gets that one, and each other a child
process with an R of its own.
"""

from __future__ import annotations

import atexit
import functools
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn, Protocol

from pytest_studies.errors import StudyError
from pytest_studies.runtime import messages, rbridge, watching
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.process import FitProcess, Interrupted
from pytest_studies.runtime.rbridge import RError, RWarning

#: A script's path or a package's name, and a function of it.
Place = tuple[Path | str, str]
_sessions: dict[object, FitProcess | None] = {}


class Function(Protocol):
    parameters: tuple[str, ...]

    def bind(self, arguments: Mapping[str, object]) -> Callable[[object, int], dict[str, Any]]:
        """A function of (sample, seed) that returns the result's numeric and text columns."""


def function(source: Path | str, name: str, *, owner: object) -> Function:
    """A function of a script or a package. Only those of one `owner` share a session."""
    if owner not in _sessions:
        _sessions[owner] = FitProcess() if _sessions else None
        if process := _sessions[owner]:
            atexit.register(process.close)
    process = _sessions[owner]
    return _Elsewhere(process, (source, name)) if process else _Here((source, name))


def apart(process: FitProcess, script: Path, name: str, packages: Mapping[str, str]) -> Function:
    """A script's function in that process, for a caller that must outlive a crash of R."""
    process.call(f"{__name__}:require", Path.cwd(), (dict(packages), script.name))
    return _Apart(process, (script, name))


def require(request: tuple[Mapping[str, str], str], beacon: Beacon) -> None:
    rbridge.embedded().require(*request)


@functools.cache
def _loaded(source: Path | str, name: str) -> rbridge.RFunction:
    r = rbridge.embedded()
    if isinstance(source, Path):
        return r.script_function(source, name)
    return r.package_function(source, name)


def _pass_on(place: Place, seen: list[tuple[str, str]]) -> None:
    for kind, text in seen:
        watching.from_r(place[0], kind, text)


class _Here:
    """A function in this process's R."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._function: rbridge.RFunction = self._watched(_loaded, *place)
        self.parameters = self._function.parameters

    def bind(self, arguments: Mapping[str, object]) -> Callable[[object, int], dict[str, Any]]:
        return functools.partial(self._watched, self._function.bind(arguments))

    def _watched(self, action: Callable[..., Any], *arguments: Any) -> Any:
        r = rbridge.embedded()
        try:
            return action(*arguments)
        finally:
            _pass_on(self._place, r.take_seen())


class _Elsewhere:
    """A function in a child's R. Its warnings, output, errors and crashes become this process's."""

    def __init__(self, process: FitProcess, place: Place) -> None:
        self._process, self._place = process, place
        self.parameters: tuple[str, ...] = self._ask(None)

    def bind(self, arguments: Mapping[str, object]) -> Callable[[object, int], dict[str, Any]]:
        return lambda sample, seed: self._ask((dict(arguments), sample, seed))

    def _ask(self, call: tuple[Any, ...] | None) -> Any:
        try:
            answer, said, output, seen = self._process.call(
                f"{__name__}:serve", Path.cwd(), (self._place, call)
            )
        except Interrupted as error:
            self._ended(f"The R session of {self._place[0]} ended: {error.cause}")
        _pass_on(self._place, seen)
        sys.stdout.write(output)
        for text in said:
            warnings.warn(text, RWarning, stacklevel=1)
        if isinstance(answer, RError):
            raise answer
        return answer

    def _ended(self, cause: str) -> NoReturn:
        print(cause, flush=True)
        os._exit(1)


class _Apart(_Elsewhere):
    def _ended(self, cause: str) -> NoReturn:
        raise StudyError(cause) from None


def serve(
    request: tuple[Place, tuple[Any, ...] | None], beacon: Beacon
) -> tuple[Any, list[str], str, list[tuple[str, str]]]:
    """The handler that gives a function's parameters, or the answer of a call."""
    place, call = request
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            own = _loaded(*place)
            answer: Any = own.bind(call[0])(*call[1:]) if call else own.parameters
        except RError as error:
            answer = error
    warned = [str(each.message) for each in said]
    return answer, warned, messages.take_output(), rbridge.embedded().take_seen()
