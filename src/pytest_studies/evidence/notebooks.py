"""Stamps on executed notebooks.

A change to the code, to the outputs, or to a project's file that the kernel read makes one stale.
"""

from __future__ import annotations

import contextlib
import json
import re
import shlex
import tempfile
from pathlib import Path
from typing import Any, cast

from pytest_studies.engine.recipe import Recipe
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import made_by, manifest, publish, sources
from pytest_studies.runtime import hashing
from pytest_studies.runtime.watching import EVERYONE

KEY = "pytest_studies"
_STAMP_VERSION = 1
Notebook = dict[str, Any]


def _read(path: Path) -> Notebook:
    try:
        notebook = json.loads(path.read_bytes())
        if isinstance(notebook["cells"], list) and isinstance(notebook["metadata"], dict):
            return cast("dict[str, Any]", notebook)
    except (ValueError, KeyError, TypeError):
        pass
    raise StudyError(f"{manifest.shown(path)} is not a notebook: it has no JSON cells and metadata")


def _joined(value: Any) -> Any:
    """Editors store text either whole or as a list of lines."""
    if isinstance(value, dict):
        return {k: _joined(v) for k, v in value.items() if k not in ("execution_count", "metadata")}
    if isinstance(value, list):
        is_text = all(isinstance(each, str) for each in value)
        return "".join(value) if is_text else [_joined(each) for each in value]
    return value


def _code_cells(notebook: Notebook) -> list[dict[str, Any]]:
    return [cell for cell in notebook["cells"] if cell.get("cell_type") == "code"]


def _gated(notebook: Notebook) -> dict[str, list[str]]:
    return {
        part: [hashing.digest_of(_joined(cell.get(key, []))) for cell in _code_cells(notebook)]
        for part, key in (("code", "source"), ("outputs", "outputs"))
    }


def is_stamped(path: Path) -> bool:
    return f'"{KEY}":'.encode() in path.read_bytes()


def check(path: Path) -> None:
    notebook = _read(path)
    stamp = notebook["metadata"].get(KEY, {})
    if stamp.get("format_version", 0) > _STAMP_VERSION:
        raise manifest.NewerFormat(f"{path.name} has a newer stamp: upgrade pytest-studies")
    mend = f"Execute it again: pytest-studies stamp {shlex.quote(manifest.shown(path))}"
    if "gated" not in stamp:
        raise StudyError(f"{path.name} has no stamp. {mend}")
    for part, digests in _gated(notebook).items():
        hashes = stamp["gated"].get(part, [])
        if len(digests) != len(hashes):
            raise StudyError(
                f"{path.name} gained or lost a code cell after it was executed. {mend}"
            )
        for number, (now, then) in enumerate(zip(digests, hashes, strict=True), 1):
            if now != then:
                raise StudyError(
                    f"the {part} of code cell {number} of {path.name} changed after it was "
                    f"executed. {mend}"
                )
    recorded, folder = stamp.get("recorded", {}), path.resolve().parent
    if then := made_by.recipe(recorded):
        moved = made_by.moved(then, folder)
    else:
        moved = manifest.changed(recorded.get("source_sha256", {}), (), folder)
    if moved:
        raise StudyError(f"{path.name} is stale: {listed(moved)} changed after it ran. {mend}")


def read_by(path: Path) -> list[Path]:
    """The files that its stamp records."""
    with contextlib.suppress(StudyError):
        recorded = _read(path)["metadata"].get(KEY, {}).get("recorded", {})
        names = (made_by.recipe(recorded) or Recipe()).paths or recorded.get("source_sha256", ())
        return [(path.resolve().parent / name).resolve() for name in names]
    return []


def _execute(client: Any, folder: Path) -> dict[str, str]:
    """Run the cells, and give the state of each file of the project that a Python kernel read."""

    def in_kernel(function: str, argument: Path) -> None:
        # The kernel's environment need not have this package.
        lines = (
            f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})",
            "from pytest_studies.runtime import kernel; sys.path.pop()",
            f"kernel.{function}({str(argument)!r})",
        )
        client.wait_for_reply(client.kc.execute(f"exec({'; '.join(lines)!r}, {{}})", silent=True))

    with tempfile.TemporaryDirectory() as scratch, client.setup_kernel():
        if client.km.kernel_spec.language != "python":
            client.execute(cleanup_kc=False)
            return {}
        in_kernel("start", sources.observed_root(folder))
        client.execute(cleanup_kc=False)
        in_kernel("finish", seen := Path(scratch, "seen.json"))
        if not seen.exists():
            raise StudyError("its kernel could not be watched, which needs Python 3.11 or later")
        if isinstance(found := json.loads(seen.read_bytes()), str):
            raise StudyError(found)
    return dict(found)


def stamp(path: Path, timeout: int) -> None:
    """Execute a notebook in its folder, and save it with a stamp. An error leaves it as it was."""
    try:
        import nbclient
        import nbformat
    except ImportError:
        raise StudyError("stamping needs nbclient: install the extra 'notebook'") from None
    _read(path)
    folder = path.resolve().parent
    runtime = manifest.runtime(folder)
    try:
        notebook = nbformat.read(path, as_version=4)
        for cell in _code_cells(notebook):
            # A cell that is tagged to be skipped must not keep outputs that no run made.
            cell["outputs"] = []
        place = {"metadata": {"path": str(folder)}}
        client = nbclient.NotebookClient(
            notebook, timeout=timeout, record_timing=False, resources=place
        )
        files = {k: v for k, v in _execute(client, folder).items() if k != path.name}
    except Exception as error:
        cause = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip()
        raise StudyError(f"{path.name} did not run, and is unchanged: {cause}") from None
    notebook.metadata[KEY] = {
        "format_version": _STAMP_VERSION,
        "gated": _gated(notebook),
        "recorded": {"runtime": runtime, made_by.KEY: Recipe(files={EVERYONE: files}).plain()},
    }
    publish.write_text(path, nbformat.writes(notebook) + "\n")
