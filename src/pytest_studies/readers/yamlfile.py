"""Reading users' YAML. A scalar stays text until a schema says what it is.

So `1e-6` can be a number and `no` a name, both of which YAML 1.1 would get wrong.
"""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import yaml

from pytest_studies.errors import StudyError

MOST_BYTES = 32 * 2**20
_MOST_VALUES, _MOST_PROBLEMS = 5_000_000, 100
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?", re.A)
_DECIMAL = re.compile(r"[-+]?\d[\d_]*(\.\d*([eE][-+]?\d+)?|[eE][-+]?\d+)", re.A)
#: Characters that look like a space or like nothing, which YAML takes for part of a word.
_FALSE_SPACE = re.compile("[\xa0\u2000-\u200b\u202f\u3000]")
_BEFORE_A_VALUE = re.compile(r"[\s\u200b]*(-[\s\u200b]+)*([\w.]+[\s\u200b]*:[\s\u200b]*)?")
_FLAGS = {"true": True, "false": False, "yes": True, "no": False, "on": True, "off": False}


class Plain(str):
    """A scalar that was written without quotes."""


class Section(dict[str, Any]):
    """A mapping that knows its key path."""

    path = ""

    def at(self, key: object) -> str:
        return f"{self.path}.{key}" if self.path else str(key)


@dataclass
class Problems:
    """Everything that is wrong with a file, so that it can all be reported at once."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, path: str, message: str, *, warning: bool = False) -> None:
        found, text = self.warnings if warning else self.errors, f"{path}: {message}".lstrip(": ")
        if len(found) < _MOST_PROBLEMS and text not in found:
            found.append(text)

    def absorb(self, other: Problems) -> None:
        for text in other.errors:
            self.add("", text)
        for text in other.warnings:
            self.add("", text, warning=True)

    def require_none(self, file: Path) -> None:
        if len(self.errors) == 1:
            raise StudyError(f"{file.name}: {self.errors[0]}")
        if self.errors:
            lines = "".join(f"\n  {each}" for each in self.errors)
            raise StudyError(f"{file.name} has {len(self.errors)} errors:{lines}")


def inferred(value: Any) -> Any:
    """A value with the types that its spelling suggests, where no schema gives them."""
    if isinstance(value, dict):
        return {str(key): inferred(each) for key, each in value.items()}
    if isinstance(value, list):
        return [inferred(each) for each in value]
    if not isinstance(value, Plain):
        return value
    if _NUMBER.fullmatch(value):
        return float(value) if set(value) & set(".eE") else int(value.replace("_", ""))
    if value.lower().lstrip("+-") in (".inf", ".nan"):
        return float(value.replace(".", ""))
    return _FLAGS.get(value.lower(), str(value))


def load(path: Path, problems: Problems) -> Section:
    """The file's top mapping. A repeated key goes into `problems`."""
    if path.stat().st_size > MOST_BYTES:
        raise StudyError(f"{path.name} is over {MOST_BYTES // 2**20} MiB")
    try:
        text = path.read_text(encoding="utf-8-sig")
        _refuse_false_spaces(text, path)
        node = yaml.compose(text, yaml.SafeLoader)
        if not isinstance(node, yaml.MappingNode):
            raise StudyError(
                f"{path.name} must hold keys and values, but is {'not so' if node else 'empty'}"
            )
        return cast("Section", _Builder(problems, path, text).build(node, ""))
    except UnicodeError:
        raise StudyError(f"{path.name} is not UTF-8 text: save it as UTF-8") from None
    except RecursionError:
        raise StudyError(f"{path.name} is nested too deeply, or contains itself") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"line {mark.line + 1}, column {mark.column + 1}" if mark else "its end"
        cause = " ".join(filter(None, (error.context, error.problem)))
        raise StudyError(f"{path.name} is not valid YAML at {where}: {cause}") from None
    except yaml.YAMLError as error:
        raise StudyError(f"{path.name} is not valid YAML: {str(error).splitlines()[0]}") from None


def _refuse_false_spaces(text: str, path: Path) -> None:
    """Only where they would change the file's structure. In a value or a comment they are text."""
    if not _FALSE_SPACE.search(text):
        return
    for number, line in enumerate(text.split("\n"), 1):
        before_its_value = _BEFORE_A_VALUE.match(line)
        if found := before_its_value and _FALSE_SPACE.search(before_its_value[0]):
            raise StudyError(
                f"{path.name} has the character U+{ord(found[0]):04X} "
                f"({unicodedata.name(found[0]).lower()}) on line {number}, column "
                f"{found.start() + 1}, which YAML does not take for a space: type a plain one"
            )


class _Builder:
    def __init__(self, problems: Problems, file: Path, text: str) -> None:
        self._problems, self._file, self._text, self._count = problems, file, text, 0

    def build(self, node: Any, path: str) -> Any:
        self._count += 1
        if self._count > _MOST_VALUES:
            raise StudyError(f"{self._file.name} expands to over {_MOST_VALUES:,} values")
        if "python/" in node.tag or node.tag.startswith("!"):
            self._problems.add(path, f"the tag {node.tag} is not allowed")
        if isinstance(node, yaml.SequenceNode):
            return [self.build(each, f"{path}[{index}]") for index, each in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._section(node, path)
        if node.tag.endswith(":null"):
            return None
        # A node starts at its tag, and only there can a written one be told from an implied one.
        if node.style or "!!str" in self._text[node.start_mark.index : node.end_mark.index]:
            return node.value
        if _DECIMAL.fullmatch(node.value) and not _NUMBER.fullmatch(node.value):
            self._problems.add(
                path,
                f"{node.value!r} on line {node.start_mark.line + 1} is not a number: put an "
                "underscore only between digits, or quote it as text",
            )
        return Plain(node.value)

    def _section(self, node: Any, path: str) -> Section:
        section, merged = Section(), dict[str, Any]()
        section.path = path
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._problems.add(path, f"the key on line {key.start_mark.line + 1} is not a name")
            elif key.tag.endswith(":merge"):
                bases = self.build(value, path)
                for base in bases if isinstance(bases, list) else [bases]:
                    merged = {**base, **merged} if isinstance(base, dict) else merged
            elif key.value in section:
                self._problems.add(
                    section.at(key.value), f"repeated on line {key.start_mark.line + 1}"
                )
            else:
                section[key.value] = self.build(value, section.at(key.value))
        section.update({key: value for key, value in merged.items() if key not in section})
        return section
