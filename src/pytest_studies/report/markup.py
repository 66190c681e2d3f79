"""Tables and text in Markdown and LaTeX, where users' text stays text."""

from __future__ import annotations

import re
from urllib.parse import quote

from pytest_studies.report.page import Grid, Link

# An underscore inside a word is plain text in Markdown, and escaping it would hurt every name.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<!\w)_+|_+(?!\w)|^[#+=-](?=[\s#=-])|(?<=^\d)[.)](?=\s)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def markdown_text(text: str | Link) -> str:
    if isinstance(text, Link):
        return f"[{markdown_text(text.text)}]({quote(text.target)})"
    escaped = _MARKDOWN.sub(
        lambda found: "".join(f"\\{c}" for c in found[0]), " ".join(text.split())
    )
    return escaped.translate(_ENTITIES)


def markdown(grid: Grid) -> str:
    lines = ["| " + " | ".join(map(markdown_text, row)) + " |" for row in (grid.header, *grid.rows)]
    return "\n".join([lines[0], "|" + "---|" * len(grid.header), *lines[1:]])


def latex_text(text: str | Link) -> str:
    return " ".join(str(text).split()).translate(_LATEX)


def latex(grid: Grid) -> str:
    """A `tabular`, which needs no package."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (grid.header, *grid.rows))
    start = rf"\begin{{tabular}}{{{'l' * len(grid.header)}}}"
    return "\n".join([start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])
