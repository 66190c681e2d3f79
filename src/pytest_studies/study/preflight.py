"""What the fit process finds out about a study before any fit."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import platform
import sys
from typing import Any

from pytest_studies.errors import StudyError, listed
from pytest_studies.runtime import rbridge, usercode
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.checkpoints import Shard
from pytest_studies.runtime.messages import Messages
from pytest_studies.study import description, fitting, laws
from pytest_studies.study.declare import RReference
from pytest_studies.study.model import Study
from pytest_studies.study.tasks import Task

_verified: set[Study] = set()


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        version = getattr(sys.modules.get(package), "__version__", None)
        return version if isinstance(version, str) else None


def _versions(study: Study, request: dict[str, Any]) -> dict[str, Any]:
    found = {name: _version(name) for name in sorted({"numpy", *request["packages"]})}
    versions: dict[str, Any] = {"python": platform.python_version(), "r": None, "r_packages": {}}
    for reference in study.references:
        if isinstance(reference, RReference) and reference.name in request["in_r"]:
            fitting.r_function(study, reference.name)
            versions["r"] = rbridge.embedded().version
            versions["r_packages"] |= rbridge.embedded().require(reference.packages, reference.name)
    return {**versions, "packages": {name: v for name, v in found.items() if v}}


def _verify(study: Study, request: dict[str, Any]) -> None:
    """Refuse to fit anything but what the run set out to fit."""
    if changes := description.differences(request["design"], description.describe(study)):
        raise StudyError(
            f"{study.path.name} declares another design in the fit process: {changes[0]}. It was "
            "edited during the run, or it does not declare the same thing each time"
        )
    for name, recorded in request["sources"].items():
        path = study.folder / name
        if not path.is_file() or description.code_digest(path) != recorded:
            raise StudyError(f"{name} changed during the run: run it again")


def _law(study: Study, task: Task, beacon: Beacon) -> laws.Fingerprint:
    def fingerprint(replicates: range) -> laws.Fingerprint:
        samples = []
        for replicate in replicates:
            beacon.mark(replicate)
            try:
                samples.append(fitting.draw(study, task, replicate))
            except (Exception, SystemExit) as error:
                raise StudyError(
                    f"the draw of {fitting.describe(task.name, replicate)} failed:\n"
                    f"{usercode.user_traceback(error)}"
                ) from None
        return laws.fingerprint(samples)

    if not laws.same(fingerprint(range(1)), fingerprint(range(1))):
        raise StudyError(
            f"the draw of {task.name!r} gave two different samples for one seed. It must take all "
            "its randomness from its `rng` argument"
        )
    return fingerprint(range(laws.replicates_for(task.n)))


def survey(request: dict[str, Any], beacon: Beacon) -> dict[str, Any]:
    """The handler that verifies R and its packages, and gives the versions and the laws."""
    with Messages().collecting():
        study = fitting.locate(request)
        _verify(study, request)
        versions = _versions(study, request)
        found = {name: _law(study, task, beacon) for name, task in study.tasks.items()}
    by_cell = {"/".join(key): found[task.name] for key, task in study.cell_tasks.items()}
    by_scenario = {name: found[name] for name in study.record.scenarios}
    return {"versions": versions, "laws": by_scenario | by_cell}


def shard(request: dict[str, Any], beacon: Beacon) -> Shard:
    """The handler that fits a shard, in a process that may not have seen the study yet."""
    study = fitting.locate(request)
    if study not in _verified:
        with Messages().collecting():
            _verify(study, request)
            if (versions := _versions(study, request)) != request["versions"]:
                raise StudyError(
                    f"two fit processes have different versions: {versions} and "
                    f"{request['versions']}"
                )
        _verified.add(study)
    return fitting.shard(request, beacon)


def witnesses(request: dict[str, Any], beacon: Beacon) -> list[float]:
    """The handler that gives the study's witness of each sample of a task."""
    study = fitting.locate(request)
    task, witness, values = study.tasks[request["task"]], study.record.witness, []
    assert witness
    with Messages().collecting():
        for replicate in range(task.replicates):
            try:
                values.append(float(witness(fitting.draw(study, task, replicate))))
            except Exception as error:
                raise StudyError(
                    f"the witness of {fitting.describe(task.name, replicate)} failed:\n"
                    f"{usercode.user_traceback(error)}"
                ) from None
    return values


def missing_optional(study: Study) -> str | None:
    """Why the study cannot be fitted here, if one of its optional packages is not installed."""

    def installed(name: str) -> bool:
        return bool(_version(name) or importlib.util.find_spec(name.partition(".")[0]))

    missing = [name for name in study.record.optional_packages if not installed(name)]
    return f"the optional package {listed(missing)} is not installed" if missing else None
