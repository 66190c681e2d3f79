"""Schemas for YAML files, whose errors all come together, each with its key path."""

from __future__ import annotations

import difflib
import reprlib
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Self, TypeVar

import pydantic

from pytest_studies.errors import nearest
from pytest_studies.readers.yamlfile import Problems, Section, inferred

S = TypeVar("S", bound="Schema")

Number = pydantic.FiniteFloat
NonNegative = Annotated[Number, pydantic.Field(ge=0)]
Positive = Annotated[Number, pydantic.Field(gt=0)]
Share = Annotated[float, pydantic.Field(gt=0, lt=1)]
Text = Annotated[str, pydantic.Field(min_length=1)]
#: A mapping of any keys, whose values have the types that their spelling suggests.
Free = Annotated[dict[str, Any], pydantic.BeforeValidator(inferred)]


def word(*choices: str) -> pydantic.AfterValidator:
    """A validator for one of these words, in any letter case."""
    spelled = {choice.casefold(): choice for choice in choices}

    def check(value: str) -> str:
        if value.strip().casefold() not in spelled:
            raise ValueError(f"{value!r} is unknown. {nearest(value, choices)}")
        return spelled[value.strip().casefold()]

    return pydantic.AfterValidator(check)


def report_unknown(
    path: str, key: str, known: Iterable[str], problems: Problems, *, strict: bool
) -> None:
    """An unknown key is an error if `strict`, or if it is so near a known one as to be a typo."""
    known = list(known)
    spelled = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(key.casefold(), spelled, n=1, cutoff=0.8)
    if strict or near:
        problems.add(path, f"unknown key. {nearest(spelled[near[0]] if near else key, known)}")
    else:
        problems.add(path, "unknown key, which has no effect", warning=True)


class Schema(pydantic.BaseModel):
    """Keys ignore letter case, and a null value is an absent one."""

    model_config = pydantic.ConfigDict(defer_build=True, protected_namespaces=())
    #: Whether any unknown key is an error, rather than only a near miss of a known one.
    strict_keys: ClassVar[bool] = True

    def filled(self, *, without: str = "", **changes: Any) -> Self:
        """A copy with these values, in which every key but one counts as set."""
        values = {name: value for name, value in self if name != without}
        return self.model_construct(**values | changes)

    @classmethod
    def known_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def required_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        """Keys that other keys make necessary."""
        return ()

    @classmethod
    def unknown_key(cls, section: Section, key: str, known: list[str], problems: Problems) -> None:
        report_unknown(section.at(key), key, known, problems, strict=cls.strict_keys)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _keys(cls, section: Any, info: pydantic.ValidationInfo) -> Any:
        if not isinstance(section, Section):
            return {} if section is None else section
        problems, given = info.context, dict[str, Any]()
        assert isinstance(problems, Problems)
        for key, value in section.items():
            if key.casefold() in given:
                problems.add(section.at(key), "repeated in another letter case")
            given[key.casefold()] = value
        known = list(cls.known_keys(given))
        for key in section:
            if key.casefold() not in known:
                cls.unknown_key(section, key, known, problems)
        for key in cls.required_keys(given):
            if given.get(key) is None:
                problems.add(section.at(key), "this key is required")
        return {key: value for key, value in given.items() if value is not None and key in known}


def parse(schema: type[S], section: Section, problems: Problems) -> S | None:
    """The validated section, or None if `problems` has gained the reasons why not."""
    try:
        return schema.model_validate(section, context=problems)
    except pydantic.ValidationError as failure:
        for error in failure.errors():
            parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
            problems.add((section.path + "".join(parts)).lstrip("."), wording(error))
        return None


def wording(error: Any) -> str:
    if error["type"] == "missing":
        return "this key is required"
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] in ("too_short", "string_too_short"):
        return "must not be empty"
    rule = error["msg"].replace("Input should", "must").partition(", unable")[0]
    rule = "must hold keys and values" if error["type"] in ("model_type", "dict_type") else rule
    return f"{rule}, but is {reprlib.repr(inferred(error['input']))}"


def listing(value: Any) -> Any:
    """For a `BeforeValidator`: one value where a list is expected is a list of one."""
    return value if isinstance(value, list) else [value]


class Read(Schema):
    """The keys that settle an ambiguous data file."""

    encoding: str = "utf-8-sig"
    sheet: str | None = None
    separator: Text | None = None
    header_row: pydantic.PositiveInt | None = None
    drop_rows: Annotated[list[pydantic.PositiveInt], pydantic.BeforeValidator(listing)] | None = (
        None
    )
    decimal: Annotated[str, word(".", ",", "point", "comma")] | None = None
    types: dict[str, Annotated[str, word("number", "text")]] = {}
    missing: dict[str, Annotated[list[str | None], pydantic.BeforeValidator(listing)]] = {}
    dates: Annotated[str, word("dmy", "mdy", "keep")] | None = None
    repair: bool = True

    def settings(self) -> dict[str, Any]:
        """The fields of `ReadOptions`, as plain data."""
        # YAML reads a bare `null` as no value, which here can only be that very token.
        missing = {
            name: [each or "null" for each in tokens] for name, tokens in self.missing.items()
        }
        decimal = {"point": ".", "comma": ","}.get(self.decimal or "", self.decimal)
        return self.model_dump() | {"decimal": decimal, "missing": missing}
