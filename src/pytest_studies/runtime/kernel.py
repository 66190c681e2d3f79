"""Watching a notebook's kernel. This runs in it, and imports only the standard library."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

from pytest_studies.errors import StudyError
from pytest_studies.runtime.watching import Watch

_stack, _watches = contextlib.ExitStack(), list[Watch]()


def start(root: str) -> None:
    _watches.append(_stack.enter_context(Watch(Path.cwd(), Path(root)).on()))


def finish(target: str) -> None:
    """Write the state of each file that was read, or else why there is none."""
    _stack.close()
    try:
        found: object = _watches.pop().states()
    except StudyError as error:
        found = str(error)
    Path(target).write_text(json.dumps(found))
