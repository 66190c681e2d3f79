"""Scenarios on a factorial grid."""

from __future__ import annotations

import copy
import inspect
import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_studies.errors import StudyError, listed, wrong
from pytest_studies.study import constraints
from pytest_studies.study.declare import Scenario

MOST_SCENARIOS = 100_000
#: A bare truth is that of an estimand of this name.
LONE_ESTIMAND = "estimate"
_RESERVED = (
    *("implementation", "scenario", "estimand", "replicate", "subject", "reference", "other"),
    *("item", "gates", "rng"),
)


def parameters(function: Callable[..., Any], skipped: int = 0) -> list[inspect.Parameter]:
    """The parameters after the first few that no `functools.partial` has filled."""
    try:
        found = list(inspect.signature(function).parameters.values())[skipped:]
    except (TypeError, ValueError):
        return []
    return [each for each in found if each.name not in getattr(function, "keywords", ())]


def named(function: Callable[..., Any], offered: Iterable[str], skipped: int = 0) -> list[str]:
    """The offered names that a function has as parameters."""
    found = {each.name for each in parameters(function, skipped)}
    return [name for name in offered if name in found]


def filled(
    fit: Callable[..., Any], factors: Mapping[str, Any], scenario: str | None
) -> dict[str, Any]:
    """What a fit is given beside its sample and its `rng`."""
    offered = {**factors, "scenario": scenario}
    return {name: offered[name] for name in named(fit, offered, 1)}


def bound(
    fit: Callable[..., Any], factors: Mapping[str, Any], scenario: str | None
) -> Callable[[Any, int], Any]:
    """A fit as a function of a sample and a seed, with all else that it names filled in."""
    fixed = filled(fit, factors, scenario)
    if named(fit, ["rng"], 1):
        return lambda sample, seed: fit(copied(sample), **fixed, rng=np.random.default_rng(seed))
    return lambda sample, seed: fit(copied(sample), **fixed)


def copied(sample: Any) -> Any:
    """A deep copy, made quickly for the usual forms."""
    if _is_plain(sample):
        return sample.copy("K")
    if type(sample) is dict and all(map(_is_plain, sample.values())):
        return {name: each.copy("K") for name, each in sample.items()}
    if type(sample) is tuple and all(map(_is_plain, sample)):
        return tuple([each.copy("K") for each in sample])
    return copy.deepcopy(sample)


def _is_plain(value: Any) -> bool:
    return type(value) is np.ndarray and not value.dtype.hasobject


def _takes_any(function: Callable[..., Any]) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in parameters(function))


@dataclass(frozen=True, eq=False)
class GridLaw:
    """A law with the factors that it names filled in, but for the sample size."""

    function: Callable[..., Any]
    arguments: Mapping[str, Any]
    #: The parameter that takes the sample size, if one does.
    size: str | None
    #: The factors that neither the law nor its truth is given.
    unread: tuple[str, ...]

    def __call__(self, rng: np.random.Generator, n: int) -> Any:
        return self.function(rng, **self.arguments, **({self.size: n} if self.size else {}))


class Scenarios(dict[str, Scenario]):
    """Scenarios by name. Joining with `|` never lets one replace another."""

    def __or__(self, other: Any) -> Scenarios:  # type: ignore[override]
        if both := [name for name in other if name in self]:
            raise StudyError(
                f"both sides of | have the scenario {listed(both)}: tell them apart by a factor"
            )
        return Scenarios({**self, **other})

    def __ror__(self, other: Any) -> Scenarios:  # type: ignore[override]
        return Scenarios(other) | self

    def __ior__(self, other: Any) -> Scenarios:  # type: ignore[override]
        return Scenarios(self | other)


def _label(factor: str, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        # A level that was computed, such as 0.1 * 3, is named as it was meant.
        return float(f"{value:.12g}")
    if value is None or isinstance(value, numbers.Integral) or constraints.is_name(value):
        return "None" if value is None else value
    raise wrong(
        f"a level of the factor {factor!r}",
        value,
        "a number or a name without ';'. For anything else, give a dict of label to value",
    )


def _levels(factor: str, given: Any) -> list[tuple[Any, Any]]:
    """Each level's label and value."""
    if factor in _RESERVED:
        raise wrong("the name of a factor", factor, f"none of {listed(_RESERVED)}")
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        is_several = isinstance(given, Iterable) and not isinstance(given, str)
        pairs = [(each, each) for each in (given if is_several else [given])]
    levels = [(_label(factor, label), value) for label, value in pairs]
    labels = [label for label, _ in levels]
    if not levels or len(set(labels)) < len(levels) or len(set(map(str, labels))) < len(levels):
        raise wrong(f"the levels of the factor {factor!r}", labels, "distinct, and at least one")
    return levels


def reader(
    role: str, function: Any, factors: Iterable[str], skipped: int = 0, size: str | None = None
) -> list[str]:
    """The factors that a function is given, once it is seen to need nothing else."""
    constraints.require(role, function, constraints.Function)
    wanted = list(factors) if _takes_any(function) else named(function, factors, skipped)
    for each in parameters(function, skipped):
        is_single = each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        if is_single and each.default is each.empty and each.name not in (*wanted, size):
            raise StudyError(
                f"{role} needs {each.name!r}, which is none of the factors {listed(factors)}"
            )
    return wanted


def size_parameter(draw: Any, factors: Mapping[str, Any]) -> str | None:
    """The one called `n` or, as for any scenario, the one after `rng`."""
    constraints.require("draw", draw, constraints.Function)
    found = parameters(draw, 1)
    if any(each.name == "n" for each in found) or ("n" in factors and _takes_any(draw)):
        return "n"
    unfilled = (each for each in found[:1] if each.default is each.empty)
    first = next((each.name for each in unfilled if each.kind is each.POSITIONAL_OR_KEYWORD), None)
    return None if first in factors else first


def grid(
    draw: Callable[..., Any],
    truth: Any = None,
    where: Callable[..., object] | None = None,
    **factors: Any,
) -> Scenarios:
    """A scenario for each combination of the factors' levels.

    Parameters
    ----------
    draw
        `draw(rng, ...)` gives a sample. It, a function `truth`, `where` and every fit are given
        the factors that they name.
    truth
        Each estimand's true value by its name, or a function that gives that. One number stands
        for a single estimand, called "estimate". It is left out if `draw` returns a `Draw`.
    where
        Keeps only the combinations for which it is true.
    **factors
        Each is a list of levels, or a dict of label to value. `n` is the sample size.

    Examples
    --------
    >>> def draw(rng, n, spread):
    ...     return rng.normal(0, spread, n)
    >>> list(grid(draw, {"mean": 0}, n=[10, 40], spread={"narrow": 1, "wide": 3}))
    ['n=10,spread=narrow', 'n=10,spread=wide', 'n=40,spread=narrow', 'n=40,spread=wide']
    """
    if not factors:
        raise StudyError("a grid needs at least one factor, such as n=[30, 120]")
    levels = {name: _levels(name, given) for name, given in factors.items()}
    if (count := math.prod(map(len, levels.values()))) > MOST_SCENARIOS:
        raise StudyError(f"the grid has {count:,} scenarios, and the limit is {MOST_SCENARIOS:,}")
    size = size_parameter(draw, levels)
    for_draw = [name for name in reader("draw", draw, levels, 1, size) if name != "n"]
    for_truth = reader("truth", truth, levels) if callable(truth) else []
    for_where = [] if where is None else reader("where", where, levels)
    read = (*for_draw, *for_truth, *["n"] * bool(size))
    unread = tuple(name for name in levels if name not in read and len(levels[name]) > 1)
    scenarios = Scenarios()
    for chosen in itertools.product(*levels.values()):
        labels, values = (
            dict(zip(levels, each, strict=True)) for each in zip(*chosen, strict=True)
        )
        if where is None or where(**{name: values[name] for name in for_where}):
            own = truth(**{name: values[name] for name in for_truth}) if callable(truth) else truth
            scenarios[",".join(f"{name}={label}" for name, label in labels.items())] = Scenario(
                GridLaw(draw, {name: values[name] for name in for_draw}, size, unread),
                {LONE_ESTIMAND: own} if isinstance(own, numbers.Real) else own,
                n=values.get("n"),
                factors=values,
                labels={name: label for name, label in labels.items() if name != "n"},
            )
    if not scenarios:
        raise StudyError("where is false for every combination, so the grid is empty")
    return scenarios
