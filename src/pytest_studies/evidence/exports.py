"""Writing files that are no evidence, such as a judgement or a report, into a user's folder.

Such a folder has no manifest, so a hidden file records what we put there. A file is ours only for
as long as it has the recorded hash: an exported table that someone has edited is theirs.
"""

from __future__ import annotations

import contextlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_studies.evidence import ownership, publish
from pytest_studies.runtime import hashing

RECORD = ".pytest-studies.json"


def _recorded(folder: Path) -> dict[str, str]:
    """The files that are as we wrote them, with their hashes."""
    path = folder / RECORD
    try:
        hashes = dict(json.loads(path.read_bytes())["exported"]) if path.exists() else {}
    except (ValueError, KeyError, TypeError):
        raise ownership.refusal(folder, [RECORD]) from None
    files = (name for name in hashes if (folder / name).is_file())
    return {name: hashes[name] for name in files if hashing.digest(folder / name) == hashes[name]}


def _record(folder: Path, hashes: dict[str, str]) -> None:
    publish.write_text(folder / RECORD, json.dumps({"exported": hashes}, indent=1) + "\n")


@contextlib.contextmanager
def exporting(folder: Path, reserved: Callable[[str], bool]) -> Iterator[Path]:
    """An empty folder, whose files move to `folder` if the block ends without an error.

    `reserved` picks the names that a reader would take for part of this export. One that we wrote
    and do not write now is deleted, and one that we did not write is refused.
    """
    ownership.refuse_a_file(folder)
    with tempfile.TemporaryDirectory(prefix="studies-export-") as name:
        scratch = Path(name)
        yield scratch
        new, ours = ownership.files_in(scratch), _recorded(folder)
        # Only where we write, since `folder` may be a whole project.
        places = {(folder / each).parent for each in new}
        beside = (path.relative_to(folder).as_posix() for p in places for path in p.glob("*"))
        earlier = set(filter(reserved, beside)).difference(new)
        ownership.require_room(folder, [*new, *earlier], ours)
        try:
            for each in earlier:
                (folder / each).unlink()
                del ours[each]
            for each in new:
                (folder / each).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(scratch / each, folder / each)
                ours[each] = hashing.digest(folder / each)
        finally:
            _record(folder, dict(sorted(ours.items())))
