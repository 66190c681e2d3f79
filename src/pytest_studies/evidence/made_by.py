"""The recipe in a manifest. Evidence from format 1 has none, but has hashes of its modules."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from pytest_studies.engine.design import Design, Method, Task
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.today import Change, Today
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.runtime import hashing
from pytest_studies.runtime.watching import EVERYONE

KEY = "made_by"
UNRECORDED = "the evidence does not record what made it"


def recipe(recorded: Manifest) -> Recipe | None:
    return Recipe(**recorded[KEY]) if KEY in recorded else None


def paths(evidence: Path, folder: Path) -> list[Path] | None:
    """Every file that was seen to make some evidence; None if that was not recorded."""
    with contextlib.suppress(StudyError):
        if then := recipe(manifest.read(evidence)):
            return [Path(os.path.normpath(folder / name)) for name in then.paths]
    return None


def moved(then: Recipe, folder: Path) -> list[str]:
    """The files and modules of a recipe that have changed since."""
    return [name for name, state in then.paths.items() if hashing.state(folder / name) != state]


def edited(recorded: Manifest, folder: Path, imported: Iterable[Path] = ()) -> list[str]:
    """The files that have changed since the run, and the `imported` modules that are new."""
    if (then := recipe(recorded)) is None:
        return manifest.changed(recorded["study_module_sha256"], (), folder)
    names = {hashing.relative(path, folder) for path in imported}
    return sorted({*moved(then, folder), *names - then.paths.keys()})


def changes(recorded: Manifest, today: Today) -> Callable[[Task, Method], Change | None]:
    """What has changed for each task and method since the evidence was made."""
    if then := recipe(recorded):
        return today.against(then)
    runtime = recorded["runtime"]
    versions = {name: runtime[name] for name in ("python", "numpy", "scipy") if name in runtime}
    versions |= runtime.get("packages", {})
    change = today.moved_version(versions, in_r=False)
    if moved := edited(recorded, today.design.folder):
        change = Change(f"{moved[0]} changed", frozenset(moved))
    # The probe cannot refit R, and the hashes of its sources are checked for themselves.
    return lambda task, method: None if method.in_r else change


def is_current(recorded: Manifest, now: Recipe) -> bool:
    """Whether a manifest has this recipe. Its fingerprints may differ by float noise."""
    then = recipe(recorded)
    return then is not None and dataclasses.replace(then, samples=now.samples) == now


def with_read_in_r(hashes: Mapping[str, str], design: Design, made: Recipe) -> dict[str, str]:
    """`reference_sha256`, with the files that R was seen to read. The fast tier cannot refit R."""
    labels = {task.label(each) for task in design.tasks for each in task.methods if each.in_r}
    labels |= {EVERYONE} if design.draws_in_r else set()
    read = {name: state for label in labels for name, state in made.files.get(label, {}).items()}
    files = {
        k: v for k, v in read.items() if (design.folder / k).is_file() and not k.endswith(".py")
    }
    return dict(sorted({**files, **hashes}.items()))
