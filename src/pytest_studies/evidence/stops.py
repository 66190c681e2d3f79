"""Remembering that a real run was red, so that the fast tier is not green about the same code."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.store import CACHE, cache_folder
from pytest_studies.engine.today import Today
from pytest_studies.errors import StudyError
from pytest_studies.evidence import made_by, publish
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.runtime import hashing

_FILE = "stopped.json"


@dataclass(frozen=True)
class RedRun:
    recipe: Recipe
    #: What follows "a later run".
    cause: str


def record(today: Today, slug: str, design: object, published: Manifest, reason: str) -> None:
    """Note that a run stopped on a fit, with the state of the files that fits are known to read."""
    known = (made_by.recipe(published) or Recipe()).files
    files = {reader: {name: today.state(name) for name in own} for reader, own in known.items()}
    with contextlib.suppress(OSError, StudyError):
        recipe = today.recipe.with_seen([Recipe(files=files)])
        noted = {"design": hashing.digest_of(design), "recipe": recipe.plain(), "reason": reason}
        publish.write_text(cache_folder(today.design.folder, slug) / _FILE, json.dumps(noted))


def forget(folder: Path, slug: str) -> None:
    (folder / CACHE / slug / _FILE).unlink(missing_ok=True)


def recorded(folder: Path, slug: str, design: object) -> Iterator[RedRun]:
    if (path := folder / CACHE / slug / _FILE).exists():
        noted = json.loads(path.read_bytes())
        if noted["design"] == hashing.digest_of(design):
            yield RedRun(Recipe(**noted["recipe"]), f"stopped: {noted['reason']}")


def of_this_code(runs: Iterable[RedRun], published: Manifest, today: Today) -> RedRun | None:
    """The first that had today's code, unless the packages are the evidence's and were not its."""
    pairs = [(task, method) for task in today.design.tasks for method in task.methods]
    for run in runs:
        changes = [change for _, _, change in today.changes(run.recipe)]
        if not any(change.sources for change in changes):
            change = made_by.changes(published, today)
            if not changes or any(change(*pair) for pair in pairs):
                return run
    return None
