"""Stamps on executed notebooks.

The code and the outputs are gated: any change is red. The sources that the code reached are only
recorded, as a study's module hashes are, so that no edit of the project can fail a notebook.
"""

from __future__ import annotations

import json
import re
import shlex
import tempfile
from pathlib import Path
from typing import Any, cast

from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest, publish, sources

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
        part: [manifest.digest_of(_joined(cell.get(key, []))) for cell in _code_cells(notebook)]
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
        recorded = stamp["gated"].get(part, [])
        if len(digests) != len(recorded):
            raise StudyError(
                f"{path.name} gained or lost a code cell after it was executed. {mend}"
            )
        for number, (now, then) in enumerate(zip(digests, recorded, strict=True), 1):
            if now != then:
                raise StudyError(
                    f"the {part} of code cell {number} of {path.name} changed after it was "
                    f"executed. {mend}"
                )


def _sources(notebook: Notebook, folder: Path) -> dict[str, str]:
    lines = "\n".join(_joined(cell["source"]) for cell in _code_cells(notebook))
    imports = re.findall(r"^\s*(import [\w.]+|from \w[\w.]* import \w+)", lines, re.M)
    with tempfile.TemporaryDirectory() as scratch:
        start = Path(scratch, "notebook.py")
        start.write_text("\n".join(imports), encoding="utf-8")
        return manifest.digests(set(sources.walk([start], folder).files) - {start}, folder)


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
        nbclient.NotebookClient(
            notebook, timeout=timeout, record_timing=False, resources=place
        ).execute()
    except Exception as error:
        cause = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip()
        raise StudyError(f"{path.name} did not run, and is unchanged: {cause}") from None
    notebook.metadata[KEY] = {
        "format_version": _STAMP_VERSION,
        "gated": _gated(notebook),
        "recorded": {"runtime": runtime, "source_sha256": _sources(notebook, folder)},
    }
    publish.write_text(path, nbformat.writes(notebook) + "\n")
