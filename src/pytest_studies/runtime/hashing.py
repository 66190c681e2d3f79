"""Hashes of files and of plain values. It imports only the standard library."""

from __future__ import annotations

import ast
import functools
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

#: What stands for the hash of a file that is not there.
ABSENT = "absent"
_DEFINITIONS = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def digest(path: Path) -> str:
    """A file's SHA-256. Text is hashed with LF line ends, whichever git checked out."""
    hasher = hashlib.sha256()
    with open(path, "rb") as file:
        is_text = b"\0" not in file.peek(8000)[:8000]
        while block := file.read(2**20):
            if is_text:
                block += file.readline()
                block = block.replace(b"\r\n", b"\n")
            hasher.update(block)
    return hasher.hexdigest()


def digest_of(value: object) -> str:
    """The SHA-256 of a value's canonical JSON."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def relative(path: Path | str, folder: Path | str) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def state(path: Path) -> str:
    """A hash of what code would find at a path: a file's content, or the names in a folder.

    For a Python file it leaves out comments, docstrings and layout.
    """
    if path.is_dir():
        return digest_of(sorted(n for n in os.listdir(path) if not n.startswith((".", "__"))))
    if not path.is_file():
        return ABSENT
    if path.suffix == ".py" and (of_code := _of_code(path.read_bytes())):
        return of_code
    return digest(path)


@functools.lru_cache(maxsize=4096)
def _of_code(source: bytes) -> str | None:
    try:
        return hashlib.sha256("\0".join(_words(ast.parse(source))).encode()).hexdigest()
    except (SyntaxError, ValueError, RecursionError):
        return None


def _words(tree: ast.AST) -> Iterator[str]:
    """The tree without its empty fields, of which each version of Python adds some."""
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
            yield str(len(node))
        elif isinstance(node, ast.AST):
            if isinstance(node, _DEFINITIONS) and ast.get_docstring(node, clean=False) is not None:
                del node.body[0]
            fields = {k: v for k, v in ast.iter_fields(node) if v is not None and v != []}
            pending += fields.values()
            yield " ".join([type(node).__name__, *fields])
        else:
            yield ascii(node)
