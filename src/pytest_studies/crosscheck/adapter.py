"""Calling the user's Python module. This runs in the fit process."""

from __future__ import annotations

import contextlib
import inspect
import os
import pickle
import random
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.crosscheck import frames, readings, returned
from pytest_studies.crosscheck.answers import Returned, Table
from pytest_studies.errors import StudyError
from pytest_studies.readers.table import ReadOptions
from pytest_studies.runtime import usercode
from pytest_studies.runtime.beacon import IDLE, Beacon
from pytest_studies.runtime.messages import Messages


class _Failed(StudyError):
    """The user's code raised. `said` is its own message, without the traceback."""

    said = ""


class _Adapter:
    def __init__(self, path: Path, beacon: Beacon) -> None:
        self._beacon, self._path, self._folder = beacon, path, Path.cwd()
        self._module = self._guarded("importing it", usercode.load_anew, path)
        if not callable(getattr(self._module, "run", None)):
            raise StudyError(f"{path.name} defines no function run(df, seed=None)")
        self.prepares = hasattr(self._module, "prepare")

    def _guarded(
        self, doing: str, function: Callable[..., Any], *arguments: Any, **keywords: Any
    ) -> Any:
        os.chdir(self._folder)
        self._beacon.mark(0, 0)
        try:
            return function(*arguments, **keywords)
        except BaseException as error:
            cause = "it called sys.exit" if isinstance(error, SystemExit) else "it failed"
            failure = _Failed(
                f"{self._path.name}: {doing}, {cause}:\n{usercode.user_traceback(error)}"
            )
            failure.said = str(error)
            raise failure from None
        finally:
            self._beacon.mark(IDLE)

    def _call(self, name: str, frame: pd.DataFrame, seed: int | None) -> Any:
        function = getattr(self._module, name)
        takes_seed = callable(function) and "seed" in inspect.signature(function).parameters
        return self._guarded(
            f"in {name}()", function, frame.copy(), **({"seed": seed} if takes_seed else {})
        )

    def analysed(self, raw: pd.DataFrame, seed: int | None) -> pd.DataFrame:
        frame = self._call("prepare", raw, seed) if self.prepares else raw
        if not isinstance(frame, pd.DataFrame):
            raise StudyError(
                f"{self._path.name}: prepare() must return a DataFrame, not {type(frame).__name__}"
            )
        return frame

    def answer(self, frame: pd.DataFrame, seed: int | None) -> Returned:
        value = self._call("run", frame, seed)
        try:
            return returned.answer_of(value)
        except StudyError as error:
            raise StudyError(f"{self._path.name}: in run(), {error}") from None

    def first_run(
        self, raw: pd.DataFrame, seed: int | None
    ) -> tuple[dict[str, str], pd.DataFrame, Returned]:
        """The headers that had to change their letter case, the analysed table, and the answer.

        A header changes when the analysis fails for want of a name that it is but for case.
        """
        respelled: dict[str, str] = {}
        while True:
            try:
                analysed = self.analysed(raw.rename(columns=respelled), seed)
                return respelled, analysed, self.answer(analysed, seed)
            except _Failed as error:
                names = set(re.findall(r"'(?:Column not found: )?([^']+)'", error.said)) - {*raw}
                twins = {
                    header: name
                    for name in sorted(names)
                    for header in raw
                    if str(header).casefold() == name.casefold() and header not in respelled
                }
                if not twins or len(set(twins.values())) < len(twins):
                    raise
                respelled |= twins


def _loaded(module: str, beacon: Beacon) -> _Adapter:
    # As in a new interpreter: a seed that an earlier project set must not make this one repeatable.
    np.random.seed()
    random.seed()
    return _Adapter(Path(module), beacon)


def attempts(
    module: str, seed: int | None, beacon: Beacon
) -> Callable[[pd.DataFrame], Returned | None]:
    """A function that gives the answer on a table, or None if the analysis fails on it."""

    def attempt(raw: pd.DataFrame) -> Returned | None:
        # Loaded anew, so that each reading meets the module as the real run will.
        with contextlib.suppress(StudyError), Messages().collecting():
            return _loaded(module, beacon).first_run(raw, seed)[2]
        return None

    return attempt


def analyse(request: dict[str, Any], beacon: Beacon) -> dict[str, Any]:
    """The handler that prepares the table for each seed, and runs the analysis `repeats` times."""
    raw, messages = pickle.loads(request["raw"]), Messages()
    with messages.collecting():
        adapter = _loaded(request["module"], beacon)
        first, *others = request["seeds"]
        respelled, analysed, answer = adapter.first_run(raw, first)
        runs = [answer, *(adapter.answer(analysed, first) for _ in range(request["repeats"] - 1))]
        raw = raw.rename(columns=respelled)
        further = [adapter.answer(adapter.analysed(raw, seed), seed) for seed in others]
    return {
        "runs": runs,
        "further": further,
        "prepared": adapter.prepares,
        "respelled": respelled,
        "messages": messages.plain(),
        **frames.facts(analysed, request["columns"], request["duplicates"]),
    }


def analysed_table(request: dict[str, Any], beacon: Beacon) -> Table:
    """The handler that gives the table which `run` is given, without running it."""
    raw = pickle.loads(request["raw"]).rename(columns=request["respelled"])
    with Messages().collecting():
        return returned.table_of(_loaded(request["module"], beacon).analysed(raw, request["seed"]))


def intake(request: dict[str, Any], beacon: Beacon) -> dict[str, Any]:
    """The handler that reads the data, in the way that the analysis was written for."""
    attempt = attempts(request["module"], request["seed"], beacon) if request["module"] else None
    reading = readings.settled(Path(request["data"]), ReadOptions(**request["read"]), attempt)
    return frames.described(reading, request["spots"])
