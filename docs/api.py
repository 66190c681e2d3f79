"""Write api.md from the docstrings: ./run python docs/api.py"""

import inspect
import re
import textwrap
from functools import cached_property
from pathlib import Path

import pytest_studies
from pytest_studies import cells, laws, rules

PAGE = Path(__file__).with_suffix(".md")
GROUPS = {
    "In a test": "assert_valid assert_agrees assert_distribution hunt",
    "Declaring a study": "StudyRecord Scenario grid Margins batched RMethod RReference PyReference "
    "Cell Amendment",
    "Answers and truths": "Estimate PValue Interval Discoveries Posterior Score Handoff "
    "from_statsmodels Draw simulated",
    "Results": "run judge load Result StudyError",
}
HEAD = """# API reference

<!-- Generated from the docstrings by docs/api.py. Do not edit. -->

Import these from `pytest_studies`. The [glossary](glossary.md) explains their terms. The tests run
every example. Examples take `np` for NumPy and `pd` for pandas.
"""


def sections(thing):
    """A docstring's parts by their headings. What comes before any has the heading ""."""
    parts = ["", *re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(thing), flags=re.MULTILINE)]
    return {heading: text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def entries(text):
    """Each name of a section, with the indented words under it."""
    found = re.findall(r"^(\S.*)\n((?: +.*\n?)+)", text, re.MULTILINE)
    return {name: " ".join(words.split()) for name, words in found}


def parameters(thing):
    if thing in (pytest_studies.Result, pytest_studies.StudyError):
        return []
    found = inspect.signature(thing).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self"]


def call(name, thing):
    text = name + str(inspect.Signature(parameters(thing))).replace("<factory>", "...")
    return textwrap.fill(text, 96, subsequent_indent="    ")


def described(name, thing, level="###"):
    parts = sections(thing)
    yield f"{level} `{name}`"
    if callable(thing) and parameters(thing):
        yield f"```python\n{call(name, thing)}\n```"
    yield parts[""]
    if "Parameters" in parts:
        rows = (
            f"| `{names.replace(', ', '`, `')}` | {words} |"
            for names, words in entries(parts["Parameters"]).items()
        )
        yield "\n".join(["| Parameter | Meaning |", "|---|---|", *rows])
    for kind, words in entries(parts.get("Returns", "")).items():
        yield f"**Returns** a `{kind}`. {words}"
    if "Examples" in parts:
        yield f"```pycon\n{parts['Examples']}\n```"
    if thing is pytest_studies.Result:
        for member, value in inspect.getmembers(thing):
            if not member.startswith(("_", "of_")):
                own = value.func if isinstance(value, cached_property) else value
                yield from described(f"Result.{member}", own, "####")


def functions(module):
    named = ((name, getattr(module, name)) for name in module.__all__)
    return {name: each for name, each in named if each is not laws.Laws}


def blocks():
    yield HEAD.strip()
    for title, names in GROUPS.items():
        yield f"## {title}"
        for name in names.split():
            yield from described(name, getattr(pytest_studies, name))
    for module in (laws, cells, rules):
        short = module.__name__.rpartition(".")[2]
        yield f"## The module `{short}`"
        yield inspect.getdoc(module)
        for name, each in functions(module).items():
            yield from described(f"{short}.{name}", each)


def text():
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text())
