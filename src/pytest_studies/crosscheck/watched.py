"""Running a cross-check's steps while their files are watched. This runs in the fit process."""

from __future__ import annotations

import pkgutil
from pathlib import Path
from typing import Any

from pytest_studies.engine.recipe import Recipe
from pytest_studies.runtime import packages, usercode
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.watching import EVERYONE, Watch

_watches: dict[str, Watch] = {}


def serve(message: tuple[str, Path, str, Any], beacon: Beacon) -> tuple[Any, Recipe]:
    """A handler's answer, and what has been read so far in the run that the token names."""
    token, root, handler, request = message
    if token not in _watches:
        _watches.clear()
        _watches[token] = Watch(Path.cwd(), root)
        # Another project may have imported a module of this one, and what that read went unseen.
        usercode.forget(lambda file: _watches[token].name_of(file) is not None)
    function, watch = pkgutil.resolve_name(handler), _watches[token]
    with watch.on():
        answer = function(request, beacon)
    files = {EVERYONE: watch.states()}
    return answer, Recipe(files=files, packages=packages.loaded(), r_packages=watch.r_versions)
