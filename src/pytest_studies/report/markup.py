"""Tables and text in Markdown and LaTeX, where users' text stays text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from pytest_studies.report.page import Block, Bullets, Folded, Grid, Link, Page

# An underscore inside a word is plain text in Markdown, and escaping it would hurt every name.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<!\w)_+|_+(?!\w)|^[#+=-](?=[\s#=-])|(?<=^\d)[.)](?=\s)")
_NUMBER = re.compile(r"(-?\d[-+\d.,e]*( \(\d[-+\d.,e]*\))?)?")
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


def booktabs(grid: Grid, groups: Sequence[str] = ()) -> str:
    """A `tabular` with its numbers on the right. `groups` has a heading above each column."""

    def entry(text: str | Link) -> str:
        is_number = _NUMBER.fullmatch(str(text))
        return re.sub("-", "$-$", str(text)) if is_number else latex_text(text)

    def line(entries: Iterable[str]) -> str:
        return " & ".join(entries) + r" \\"

    columns = zip(*grid.rows, strict=True)
    sides = "".join(
        "r" if all(_NUMBER.fullmatch(str(each)) for each in own) else "l" for own in columns
    )
    spans, rules, start = [], [], 1
    for name, members in itertools.groupby(groups):
        count = len(list(members))
        spans.append(rf"\multicolumn{{{count}}}{{c}}{{{latex_text(name)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + count - 1}}}"] * bool(name)
        start += count
    head = [*[line(spans), " ".join(rules)] * bool(spans), line(map(latex_text, grid.header))]
    body = [line(map(entry, row)) for row in grid.rows]
    opening = rf"\begin{{tabular}}{{{sides or 'l' * len(grid.header)}}}"
    return "\n".join(
        [opening, r"\toprule", *head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""]
    )


def _markdown_block(block: Block) -> str:
    if isinstance(block, Grid):
        return markdown(block)
    if isinstance(block, Bullets):
        return "\n".join(f"- {markdown_text(line)}" for line in block.lines)
    if isinstance(block, Folded):
        return "\n\n".join(
            [f"### {markdown_text(block.summary)}", *map(_markdown_block, block.blocks)]
        )
    assert isinstance(block, str)
    return markdown_text(block)


def markdown_page(page: Page) -> str:
    """A page of text and tables."""
    parts = [f"# {markdown_text(page.title)}", f"**{markdown_text(page.headline)}**"]
    parts += map(_markdown_block, page.lead)
    for heading, blocks in page.sections.items():
        if blocks:
            parts += [f"## {markdown_text(heading)}", *map(_markdown_block, blocks)]
    return "\n\n".join(parts) + "\n"
