"""Replacing a folder of evidence in one step."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from pytest_studies.evidence import ownership

_CURRENT_DIRECTORY, _EXCHANGE = -100, 2


@contextlib.contextmanager
def replacing(target: Path, layout: ownership.Layout) -> Iterator[Path]:
    """An empty folder that takes the place of `target` if the block ends without an error.

    The files of the run before it go, and all others stay.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, because a rename cannot cross file systems.
    staging, old = (target.with_name(f".{target.name}.{part}") for part in ("new", "old"))
    lock = target.with_name(f".{target.name}.lock")
    with FileLock(lock):
        if old.exists() and not target.exists():
            old.rename(target)
        for leftover in (staging, old):
            shutil.rmtree(leftover, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            ours = layout.claim(target)
            ownership.require_room(target, ownership.files_in(staging), ours)
            _keep_others(target, staging, ours)
            flush(staging)
            _swap(staging, target, old)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            lock.unlink(missing_ok=True)


def _keep_others(target: Path, staging: Path, ours: set[str]) -> None:
    for folder in target.rglob("*/"):
        if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
            (staging / folder.relative_to(target)).mkdir(parents=True, exist_ok=True)
    for name in set(ownership.files_in(target)) - ours:
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(target / name, staging / name, follow_symlinks=False)
        except OSError:
            shutil.copy2(target / name, staging / name, follow_symlinks=False)


def flush(folder: Path) -> None:
    """A power cut must not leave the new names with no content."""
    for path in folder.iterdir():
        if path.is_file() and not path.is_symlink():
            with open(path, "rb") as file:
                os.fsync(file.fileno())


def _swap(staging: Path, target: Path, old: Path) -> None:
    if not target.exists():
        staging.rename(target)
    elif not _exchange(os.fsencode(staging), os.fsencode(target)):
        # Without an exchange (NFS, say) a kill here leaves no evidence, which is red, and the
        # next run puts the old folder back before it starts.
        target.rename(old)
        staging.rename(target)
        shutil.rmtree(old)


def _exchange(first: bytes, second: bytes) -> bool:
    libc = ctypes.CDLL(None)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_CURRENT_DIRECTORY, first, _CURRENT_DIRECTORY, second, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, _EXCHANGE)


def write_text(path: Path, text: str) -> None:
    """Replace one file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_text(text, encoding="utf-8", newline="\n")
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
