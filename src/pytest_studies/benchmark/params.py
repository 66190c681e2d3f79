"""Checking a manifest's parameters against a component's signature."""

from __future__ import annotations

import functools
import itertools
import math
import typing
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import pydantic

from pytest_studies.benchmark import registry
from pytest_studies.benchmark.config import MOST_DRAWS, Levels
from pytest_studies.benchmark.spec import canonical
from pytest_studies.errors import nearest
from pytest_studies.readers import schema
from pytest_studies.readers.schema import word
from pytest_studies.readers.yamlfile import Problems

Params = dict[str, Any]
#: What each of the pipeline's own settings may hold.
SETTINGS: dict[str, Any] = {
    "n_bootstrap": Annotated[int, pydantic.Field(ge=0, le=MOST_DRAWS)],
    "bootstrap_block_len": pydantic.NonNegativeInt | None,
    "ci_levels": Levels,
    "ci_method": str,
    "input_representation": Annotated[str, word("increments", "path")] | None,
    "center": bool,
    "model_path": str | None,
}


def grid_size(params: Mapping[str, Any]) -> int:
    return math.prod(len(value) if isinstance(value, list) else 1 for value in params.values())


def grid(params: Mapping[str, Any], path: str, problems: Problems) -> Iterator[Params]:
    """Every combination of the lists' values."""
    for name in (name for name, value in params.items() if value == []):
        problems.add(f"{path}.{name}", "must not be empty")
    axes = (value if isinstance(value, list) else [value] for value in params.values())
    return (dict(zip(params, values, strict=True)) for values in itertools.product(*axes))


@functools.cache
def _hints(function: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function, include_extras=True)
    except (NameError, TypeError):
        return {}


_adapters: dict[int, tuple[Any, pydantic.TypeAdapter[Any]]] = {}


def typed(annotation: Any, value: Any, path: str, problems: Problems) -> Any:
    """A value as its annotation has it. A word may be in any letter case."""
    if id(annotation) not in _adapters:
        settings = pydantic.ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
        _adapters[id(annotation)] = annotation, pydantic.TypeAdapter(annotation, config=settings)
    for attempt in (value, value.lower() if isinstance(value, str) else value):
        try:
            checked = _adapters[id(annotation)][1].validate_python(attempt)
            return list(checked) if isinstance(checked, tuple) else checked
        except pydantic.ValidationError as failure:
            error = failure.errors()[0]
    choices = typing.get_args(annotation) if typing.get_origin(annotation) is typing.Literal else ()
    problems.add(
        path,
        f"{value!r} is unknown. {nearest(value, choices)}" if choices else schema.wording(error),
    )
    return None


def resolved(
    component: Any,
    given: Mapping[str, Any],
    path: str,
    problems: Problems,
    also: tuple[str, ...] = (),
) -> Params | None:
    """All of a component's parameters, or None if one is wrong. `also` are the pipeline's own."""
    function, leading = registry.configured(component)
    known, hints, own = registry.parameters(function, leading), _hints(function), Problems()
    params: Params = {}
    for key, value in given.items():
        name = component.aliases.get(key, key)
        if name in params:
            own.add(f"{path}.{key}", f"is another name for {name}, which is given too")
        elif name in known or ("*" in known and name not in also):
            params[name] = (
                typed(hints[name], value, f"{path}.{key}", own) if name in hints else value
            )
        elif name not in also:
            schema.report_unknown(f"{path}.{key}", key, [*known, *also], own, strict=False)
    for name in known.keys() - params.keys() - {"*"}:
        if known[name].default is known[name].empty:
            own.add(f"{path}.{name}", "this key is required")
        default = known[name].default
        if isinstance(default, bool | int | float | str | tuple | list | None):
            params[name] = canonical(default) if isinstance(default, tuple) else default
    problems.absorb(own)
    if own.errors:
        return None
    if component.warn and (warning := component.warn(params)):
        problems.add(path, warning, warning=True)
    return {name: params[name] for name in [*known, *params] if name in params}


def cross_checked(
    component: Any, params: Params, path: str, problems: Problems, **more: Any
) -> Params | None:
    """The parameters with the defaults that depend on others, or None if they conflict."""
    try:
        return params | dict((component.resolve and component.resolve(params | more)) or {})
    except ValueError as error:
        problems.add(path, str(error))
        return None


def setting(name: str, value: Any, path: str, problems: Problems) -> Any:
    """One of the pipeline's own settings, or None if it is not valid."""
    value = typed(SETTINGS[name], value, path, problems)
    if name != "ci_method" or value is None:
        return value
    known = [
        "block_percentile",
        "block_basic",
        "normal",
        *registry.installed().components["resamplers"],
    ]
    if value.lower() not in known:
        return problems.add(path, f"{value.lower()!r} is unknown. {nearest(value.lower(), known)}")
    return value.lower()
