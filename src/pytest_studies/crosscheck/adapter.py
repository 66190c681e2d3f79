"""Calling the user's Python module. This runs in the fit process."""

from __future__ import annotations

import inspect
import os
import pickle
import random
import reprlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.crosscheck import frames
from pytest_studies.errors import StudyError
from pytest_studies.runtime import usercode
from pytest_studies.runtime.beacon import IDLE, Beacon
from pytest_studies.runtime.messages import Messages


class _Adapter:
    def __init__(self, path: Path, beacon: Beacon) -> None:
        self._beacon, self._path, self._folder = beacon, path, Path.cwd()
        self._module = self._guarded("importing it", usercode.load_anew, path)
        if not callable(getattr(self._module, "run", None)):
            raise StudyError(f"{path.name} defines no function run(df, seed=None)")
        self.prepares = hasattr(self._module, "prepare")

    def _guarded(self, doing: str, function: Callable, *arguments: Any, **keywords: Any) -> Any:
        os.chdir(self._folder)
        self._beacon.mark(0, 0)
        try:
            return function(*arguments, **keywords)
        except BaseException as error:
            cause = "it called sys.exit" if isinstance(error, SystemExit) else "it failed"
            raise StudyError(
                f"{self._path.name}: {doing}, {cause}:\n{usercode.user_traceback(error)}"
            ) from None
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

    def statistics(self, frame: pd.DataFrame, seed: int | None) -> dict[str, float]:
        answer, found = self._call("run", frame, seed), {}
        where = f"{self._path.name}: run()"
        if not isinstance(answer, Mapping) or not answer:
            raise StudyError(
                f"{where} must return a dict of name to number, not {reprlib.repr(answer)}"
            )
        for key, value in answer.items():
            if str(key) in found:
                raise StudyError(f"{where} gave the name {str(key)!r} twice")
            try:
                if np.ndim(value) or np.iscomplexobj(value):
                    raise TypeError
                found[str(key)] = float(value)
            except (TypeError, ValueError, OverflowError):
                raise StudyError(
                    f"{where} gave {reprlib.repr(value)} for {str(key)!r}, not one number"
                ) from None
        return found


def analyse(request: dict[str, Any], beacon: Beacon) -> dict[str, Any]:
    """The handler that prepares the table for each seed, and runs the analysis `repeats` times."""
    # As in a new interpreter: a seed that an earlier project set must not make this one repeatable.
    np.random.seed()
    random.seed()
    raw, messages = pickle.loads(request["raw"]), Messages()
    with messages.collecting():
        adapter = _Adapter(Path(request["module"]), beacon)
        first, *others = request["seeds"]
        analysed = adapter.analysed(raw, first)
        runs = [adapter.statistics(analysed, first) for _ in range(request["repeats"])]
        further = [adapter.statistics(adapter.analysed(raw, seed), seed) for seed in others]
    return {
        "runs": runs,
        "further": further,
        "prepared": adapter.prepares,
        "messages": messages.plain(),
        **frames.facts(analysed, request["columns"], request["duplicates"]),
    }
