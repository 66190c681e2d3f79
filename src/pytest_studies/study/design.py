"""A study as a design for the engine."""

from __future__ import annotations

import dataclasses
import importlib.util
import pickle
import platform
import shlex
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.engine.design import Design, Task
from pytest_studies.engine.shards import Held, Shard
from pytest_studies.engine.spans import Span
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.judging.margins import Margins
from pytest_studies.runtime import rbridge
from pytest_studies.runtime.packages import stated_version
from pytest_studies.study import description, gathering, model, sheet
from pytest_studies.study.description import Description
from pytest_studies.study.model import Study
from pytest_studies.study.tasks import InR, StudyTask

_NUMERICAL = (np.linalg.LinAlgError, FloatingPointError, ZeroDivisionError, OverflowError)
_LIBRARIES = ("numpy", "scipy", "sklearn", "statsmodels")


@dataclass(frozen=True)
class Expected:
    """What a fit process must find, if it is to fit what the run set out to fit."""

    described: Description
    packages: Sequence[str]


class StudyDesign(Design):
    """R is started only `with_r`. Only what is `observed` can be reused or published."""

    tasks: list[StudyTask]

    def __init__(
        self, study: Study, *, with_r: bool = True, recording: bool = True, observed: bool = False
    ) -> None:
        self.study, self.with_r, self.recording = study, with_r, recording
        self.folder, self.timeout = study.folder, study.record.timeout
        self.tasks = list(study.tasks.values())
        self.scope = study.scope if observed else None
        self.records_crashes = study.is_lenient
        self._expected: Expected | None = None

    def rules(self) -> object:
        record = self.study.record
        switches = record.point_only, record.truth_varies_by_replicate
        # A fitted model's intervals are taken at alpha.
        alpha = [record.margins.alpha] * (record.margins.alpha != Margins.alpha)
        return self.timeout, switches, list(record.recorded_errors), *alpha

    def of_laws(self) -> StudyDesign:
        return StudyDesign(self.study, with_r=False)

    def parcel(self) -> Callable[[], Design]:
        study = self.study
        source = (study.path.name, study.slug) if study.is_collected else study.packed.content
        expected = Expected(
            description.describe(
                dataclasses.replace(study, simulated={}) if study.simulated else study
            ),
            study.walk.packages,
        )
        flags = {"has_truth": study.has_truth, "is_lenient": study.is_lenient}
        return partial(_unwrapped, source, expected, self.with_r, self.recording, flags)

    def load(self) -> dict[str, Any]:
        packages = self._verified().packages if self._expected else ()
        found = {name: stated_version(name) for name in sorted({"numpy", *packages})}
        versions: dict[str, Any] = {"python": platform.python_version(), "r": None}
        in_r = {each: None for task in self.tasks for each in task.methods if isinstance(each, InR)}
        r_packages: dict[str, str] = {}
        for method in in_r if self.with_r else ():
            assert method.function
            versions["r"] = rbridge.embedded().version
            r_packages |= rbridge.embedded().require(method.declared.packages, method.name)
        known = {name: version for name, version in found.items() if version}
        return {**versions, "r_packages": r_packages, "packages": known}

    def _verified(self) -> Expected:
        study, expected = self.study, self._expected
        assert expected
        if changes := description.differences(expected.described, description.describe(study)):
            raise StudyError(
                f"{study.path.name} declares another design in the fit process: {changes[0]}. It "
                "was edited during the run, or it does not declare the same thing each time"
            )
        return expected

    def is_loss(self, error: BaseException) -> bool:
        """A fit's numerical bad luck is."""
        if isinstance(error, rbridge.RError):
            return not error.fatal
        if self.study.is_lenient:
            return not isinstance(error, StudyError | MemoryError)
        if isinstance(error, (*_NUMERICAL, *self.study.record.recorded_errors)):
            return not isinstance(error, StudyError)
        if type(error) not in (ValueError, RuntimeError):
            return False
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        return frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES

    def sheet(self) -> sheet.StudySheet:
        return sheet.StudySheet(self.study)

    def answers(self, shards: Iterable[Shard], spans: Sequence[Span]) -> Answers:
        return gathering.answers(self.study, shards, spans)

    def adopted(self, shard: Shard, held: Sequence[Held]) -> Shard:
        return gathering.adopted(self.study, shard)

    def advice(self, task: Task, replicate: int) -> str:
        command = replay_command(self.study, task.name, replicate)
        return f"To replay it: {command} --pdb" if self.study.is_collected else ""


def _unwrapped(
    source: tuple[str, str] | bytes,
    expected: Expected,
    with_r: bool,
    recording: bool,
    flags: dict[str, Any],
) -> StudyDesign:
    if isinstance(source, bytes):
        study = Study(pickle.loads(source), Path.cwd() / model.NO_FILE, is_collected=False, **flags)
    else:
        study = model.located(Path.cwd() / source[0], source[1])
    design = StudyDesign(study, with_r=with_r, recording=recording)
    design._expected = expected
    return design


def replay_command(study: Study, place: str, replicate: int) -> str:
    return f"{study.command} --study-replay {shlex.quote(f'{place}:{replicate}')}"


def missing_optional(study: Study) -> list[str]:
    """The study's optional packages that are not installed."""

    def installed(name: str) -> bool:
        return bool(stated_version(name) or importlib.util.find_spec(name.partition(".")[0]))

    return [name for name in study.record.optional_packages if not installed(name)]
