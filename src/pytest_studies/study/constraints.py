"""What the fields of a declaration may hold, as annotations that pydantic checks."""

from __future__ import annotations

import functools
import math
import numbers
import os
import re
import typing
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, PlainValidator

from pytest_studies.errors import listed, wrong

MOST_REPLICATES = 10_000_000
_CONTAINERS = {"dict_type": "a dict", "sequence_str": "a list", "is_instance_of": "a list"}


def _requiring(words: str, holds: Callable[[Any], object]) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(words)
        return value

    return check


def must_be(words: str, holds: Callable[[Any], object]) -> PlainValidator:
    """What a value is. It is only looked at, and never converted."""
    return PlainValidator(_requiring(words, holds))


def and_be(words: str, holds: Callable[[Any], object]) -> AfterValidator:
    return AfterValidator(_requiring(words, holds))


def an(words: str, *kinds: Any) -> PlainValidator:
    return must_be(words, lambda value: isinstance(value, kinds))


def between(least: float, most: float) -> AfterValidator:
    return and_be(f"from {least:,} to {most:,}", lambda value: least <= value <= most)


def among(choices: Iterable[str]) -> PlainValidator:
    return must_be(f"one of {listed(choices)}", lambda value: value in list(choices))


def one_or_a_list(words: str, *kinds: Any) -> PlainValidator:
    def holds(value: Any) -> bool:
        return all(
            isinstance(v, kinds) for v in (value if type(value) in (list, tuple) else [value])
        )

    return must_be(f"{words}, or a list of them", holds)


def _is_a(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def is_name(value: Any) -> bool:
    is_text = isinstance(value, str) and value.isprintable() and value == value.strip() != ""
    return is_text and ";" not in value and "::" not in value


Whole = Annotated[int, must_be("a whole number", functools.partial(_is_a, numbers.Integral))]
Finite = Annotated[
    float, must_be("a finite number", lambda v: _is_a(numbers.Real, v) and math.isfinite(v))
]
Positive = Annotated[Finite, and_be("a positive number", lambda value: value > 0)]
Size = Annotated[Whole, between(1, 10**12)]
Count = Annotated[Whole, between(2, MOST_REPLICATES)]
Switch = Annotated[bool, an("True or False", bool)]
Text = Annotated[str, must_be("some text", lambda v: isinstance(v, str) and v.strip())]
Name = Annotated[str, must_be("a name without ';' or '::'", is_name)]
Slug = Annotated[
    str,
    must_be(
        "a folder name of letters, digits, '.', '_' and '-'",
        lambda v: isinstance(v, str) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", v),
    ),
]
File = Annotated[str | os.PathLike[str], an("a path", str, os.PathLike)]
Function = Annotated[Callable[..., Any], must_be("a function", callable)]


@functools.cache
def _adapter(hint: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(hint)


# pydantic imports the rest of itself for its first adapter.
_adapter(Slug)


@functools.cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind, include_extras=True)


def require(field: str, value: object, hint: Any) -> None:
    """Raise `StudyError`, naming the place in the field and its value, unless it meets the hint."""
    try:
        _adapter(hint).validate_python(value)
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
        path = list(error["loc"])
        while path:
            if path[1:2] == ["[key]"]:
                field, path = f"a key of {field}", []
            else:
                field += f"[{path.pop(0)!r}]"
        words = _CONTAINERS.get(error["type"]) or str(error.get("ctx", {}).get("error", "valid"))
        raise wrong(field, error["input"], words) from None


def check(declared: Any, prefix: str = "") -> None:
    """Hold each field of a dataclass to its annotation. A default needs no look."""
    for name, field in declared.__dataclass_fields__.items():
        value = getattr(declared, name)
        is_unfilled = field.default_factory is dict and type(value) is dict and not value
        if value is not field.default and not is_unfilled:
            require(prefix + name, value, _hints(declared.__class__)[name])
