"""The manifest that every kind of evidence has, and the hashes in it."""

from __future__ import annotations

import contextlib
import importlib.metadata
import json
import platform
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from pytest_studies.errors import StudyError, listed
from pytest_studies.runtime.hashing import digest, digest_of, relative, state

NAME = "manifest.json"
FORMAT_VERSION = 2
Manifest = dict[str, Any]


def digests(paths: Iterable[Path], folder: Path) -> dict[str, str]:
    """Each file's hash, by its path from `folder`."""
    return dict(sorted((relative(path, folder), digest(path)) for path in paths))


def changed(recorded: Mapping[str, str], named: Iterable[Path], folder: Path) -> list[str]:
    """The files that differ from their recorded hashes, and those `named` that have none."""

    def now(path: Path) -> str:
        return digest(path) if path.is_file() else state(path)

    names = sorted({*recorded, *(relative(path, folder) for path in named)})
    return [name for name in names if recorded.get(name) != now(folder / name)]


def sealed(kind: str, content: Mapping[str, Any]) -> Manifest:
    """A manifest, with a hash of its own content that shows any later edit."""
    manifest = json.loads(json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **content}))
    return {**manifest, "seal": digest_of(manifest)}


def content(manifest: Manifest) -> dict[str, Any]:
    """What was sealed."""
    return {k: v for k, v in manifest.items() if k not in ("seal", "format_version", "kind")}


def text_of(manifest: Manifest) -> str:
    return json.dumps(manifest, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def write(folder: Path, manifest: Manifest) -> None:
    (folder / NAME).write_text(text_of(manifest), encoding="utf-8")


class NewerFormat(StudyError):
    """Evidence that this version can neither read nor safely replace."""


class OlderFormat(StudyError):
    """Evidence that `pytest-studies upgrade` must take to today's format."""


def read(folder: Path, kind: str | None = None, *, older: bool = False) -> Manifest:
    """The manifest of some evidence, if it is as it was written. `older` admits older formats."""
    path = folder / NAME
    try:
        manifest = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise StudyError(f"there is no evidence: {shown(path)} is missing") from None
    except ValueError as error:
        raise StudyError(f"{shown(path)} is not valid JSON: {error}") from None
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerFormat(
            f"{shown(path)} has format_version {version}, which is newer than the "
            f"{FORMAT_VERSION} that this pytest-studies reads: upgrade pytest-studies"
        )
    if version not in range(1, FORMAT_VERSION + 1) or not is_sealed(manifest):
        raise StudyError(f"{shown(path)} was edited after the run: its seal does not match")
    if kind not in (None, manifest["kind"]):
        raise StudyError(f"{shown(path)} is the manifest of a {manifest['kind']}, not of a {kind}")
    if version != FORMAT_VERSION and not older:
        raise OlderFormat(
            f"{shown(folder)} has format {version}, and today's is {FORMAT_VERSION}. Judge its "
            "stored rows again, which needs no refit and no R, and commit the result:\n"
            f"pytest-studies upgrade {shlex.quote(shown(folder))}\n"
            "Without a path, that upgrades all the evidence of the project."
        )
    return cast("dict[str, Any]", manifest)


def is_sealed(manifest: Manifest) -> bool:
    return manifest.get("seal") == digest_of({k: v for k, v in manifest.items() if k != "seal"})


def verify(folder: Path, recorded: Mapping[str, str]) -> None:
    """Refuse files that are missing, or differ from their recorded hashes."""
    missing = [name for name in recorded if not (folder / name).is_file()]
    changed = [n for n in recorded if n not in missing and digest(folder / n) != recorded[n]]
    problems = [
        f"{listed(names)} in {shown(folder)} {problem}"
        for names, problem in ((missing, "went missing"), (changed, "changed"))
        if names
    ]
    if problems:
        raise StudyError(" and ".join(problems) + " after the run")


@contextlib.contextmanager
def mended_by(advice: str) -> Iterator[None]:
    """Add to an error the step that mends it."""
    try:
        yield
    except (NewerFormat, OlderFormat):
        raise
    except StudyError as error:
        raise StudyError(f"{error}\n{advice}") from None


def last(folder: Path) -> Manifest:
    """The manifest that a run would replace; empty if none can be read. A newer one is refused."""
    try:
        return read(folder, older=True)
    except NewerFormat:
        raise
    except StudyError:
        return {}


def shown(path: Path) -> str:
    """A path as the user would type it."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def git(folder: Path, *arguments: str) -> str:
    """The output of a git command. Raises `StudyError` with git's reason if it fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    except FileNotFoundError:
        raise StudyError("git is not installed") from None
    if done.returncode:
        raise StudyError(f"git {arguments[0]} failed: {done.stderr.strip().splitlines()[0]}")
    return done.stdout


def runtime(folder: Path) -> dict[str, Any]:
    """This machine's part of a manifest's `runtime`. Changed evidence leaves a tree clean."""
    try:
        commit = git(folder, "rev-parse", "HEAD").strip()
        changes = git(
            folder, "status", "--porcelain", "--", ":/", ":(top,glob,exclude)**/evidence/**"
        )
    except StudyError:
        commit = changes = None  # type: ignore[assignment]
    return {
        "pytest_studies": importlib.metadata.version("pytest-studies"),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "commit": commit,
        "clean": None if changes is None else not changes,
    }
