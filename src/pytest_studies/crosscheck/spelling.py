"""What a project's own code says of how its data should be read."""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def _literals(code: str) -> list[str]:
    with contextlib.suppress(SyntaxError, ValueError):
        nodes = list(ast.walk(ast.parse(code)))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        constants = (n for n in nodes if isinstance(n, ast.Constant) and id(n) not in docstrings)
        return [node.value for node in constants if isinstance(node.value, str)]
    return []


def _words(name: str, text: str, flags: int = 0) -> set[str]:
    return set(re.findall(rf"(?<!\w){re.escape(name)}(?!\w)", text, flags))


def reader_hints(module: Path, others: Sequence[Path], columns: Sequence[str]) -> dict[str, Any]:
    """The `ReadOptions` that follow from the adapter, the other files and the `column` keys."""
    code, *rest = (path.read_text(encoding="utf-8", errors="replace") for path in (module, *others))
    literals = _literals(code)
    quoted, everything = "\n".join(literals), "\n".join([code, *rest])

    def respell(header: str) -> str:
        # The adapter may derive `income` from `Income`, so a spelling that it uses always stands.
        if header in columns or _words(header, quoted):
            return header
        spellings = {name for name in columns if name.casefold() == header.casefold()}
        if not spellings and not _words(header, everything):
            spellings = _words(header, quoted, re.IGNORECASE)
        return spellings.pop() if len(spellings) == 1 else header

    formats = [text for text in literals if re.search("%[dmYybB]", text)]
    return {"respell": respell, "date_formats": formats, "leave_dates": "dayfirst" in code}
