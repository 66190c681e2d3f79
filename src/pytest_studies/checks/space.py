"""The factors that a hunt may vary, and points among them."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_studies.errors import wrong
from pytest_studies.runtime import seeds
from pytest_studies.study import constraints

#: Each factor's level: a number, or the label of a choice.
Point = dict[str, Any]
MOST_FACTORS = 50
_FORMS = "a (low, high) pair of numbers, a list of choices, or a SciPy distribution"


@dataclass(frozen=True)
class Choices:
    values: Mapping[Any, Any]

    def at(self, share: float) -> Any:
        return list(self.values)[min(int(share * len(self.values)), len(self.values) - 1)]

    def value(self, level: Any) -> Any:
        return self.values[level]

    def simpler(self, level: Any) -> list[Any]:
        """The first choice, and the one before this."""
        earlier = list(itertools.takewhile(lambda each: each != level, self.values))
        return list(dict.fromkeys(earlier[:1] + earlier[-1:]))


@dataclass(frozen=True)
class Range:
    """Numbers, by their quantile function."""

    quantile: Any
    is_whole: bool

    def at(self, share: float) -> float:
        """It is rounded as far as keeps it within a two-hundredth of the range of its place."""
        return self._roundest(share, 0.005)

    def value(self, level: float) -> float:
        return level

    def simpler(self, level: float) -> list[float]:
        """The middle, half way there, and a rounder number on the way there."""
        shares = np.linspace(0, 1, 201)
        share = shares[np.argmin(abs(self._quantiles(shares) - level))]
        nearer = share + math.copysign(0.05, 0.5 - share)
        found = [self._roundest(each, 0.05) for each in (0.5, (share + 0.5) / 2, nearer)]
        return list(dict.fromkeys(itertools.takewhile(lambda each: each != level, found)))

    def _quantiles(self, shares: np.ndarray) -> np.ndarray:
        """An unbounded law ends at its outer percentiles."""
        shares = shares.clip(0, 1)
        found = self.quantile(shares)
        if not np.isfinite(found).all():
            found = np.where(np.isfinite(found), found, self.quantile(shares.clip(0.01, 0.99)))
        return np.asarray(found, float)

    def _roundest(self, share: float, slack: float) -> float:
        low, value, high = self._quantiles(share + np.array([-slack, 0, slack])).tolist()
        if share in (0, 1):
            low = high = value
        rounded = (float(f"{value:.{digits}g}") for digits in range(1, 13))
        found = next(
            (each for each in rounded if min(low, value) <= each <= max(high, value)), value
        )
        return round(found) if self.is_whole else found


Factor = Choices | Range


def _label(value: Any, position: int) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, numbers.Real) or constraints.is_name(value):
        return value
    name = getattr(getattr(value, "dist", value), "name", getattr(value, "__name__", None))
    return name if constraints.is_name(name) and name != "<lambda>" else f"choice_{position}"


def factor(name: str, given: Any) -> Factor:
    field = f"space[{name!r}]"
    if quantile := getattr(given, "ppf", None) or getattr(given, "icdf", None):
        is_discrete = hasattr(given, "pmf") and not hasattr(given, "pdf")
        if is_discrete:
            # SciPy puts a discrete law's quantile at 0 below its support.
            return Range(lambda shares: quantile(np.maximum(shares, 1e-12)), is_whole=True)
        return Range(quantile, is_whole=name == "n")
    if isinstance(given, tuple):
        is_numbers = all(isinstance(e, numbers.Real) and math.isfinite(e) for e in given)
        if not (len(given) == 2 and is_numbers and given[0] < given[1]):
            raise wrong(field, given, _FORMS)
        low, high = given
        if name == "n" or all(isinstance(each, numbers.Integral) for each in given):
            return Range(lambda u: np.minimum(np.floor(low + u * (high - low + 1)), high), True)
        return Range(lambda u: np.where(u == 1, high, low + u * (high - low)), False)
    if isinstance(given, list | range | np.ndarray):
        labels = [_label(each, at) for at, each in enumerate(given)]
        if len(set(labels)) < len(labels):
            labels = [f"{label}_{at}" for at, label in enumerate(labels)]
        given = dict(zip(labels, given, strict=True))
    if not (isinstance(given, Mapping) and given):
        raise wrong(field, given, _FORMS)
    return Choices(given)


class Space(dict[str, Factor]):
    @classmethod
    def of(cls, given: Any) -> Space:
        if not (isinstance(given, Mapping) and 0 < len(given) <= MOST_FACTORS):
            raise wrong("space", given, f"a dict of 1 to {MOST_FACTORS} factors")
        for name in given:
            if not (isinstance(name, str) and name.isidentifier()):
                raise wrong("a key of space", name, "the name of a parameter")
        return cls({name: factor(name, each) for name, each in given.items()})

    def values_at(self, point: Point) -> dict[str, Any]:
        return {name: self[name].value(level) for name, level in point.items()}

    def spread(self, count: int, seed: int) -> Iterator[Point]:
        """Distinct points: up to an eighth of `count` corners, and then Sobol's sequence."""
        from scipy.stats import qmc

        rng, seen = seeds.stream(seed, "space"), set()
        inside = qmc.Sobol(len(self), seed=rng).random_base2(math.ceil(math.log2(count)) + 3)
        corners = list(dict.fromkeys(map(tuple, (inside > 0.5).astype(float))))[: count // 8]
        for shares in itertools.chain(corners, inside):
            point = {name: own.at(u) for (name, own), u in zip(self.items(), shares, strict=True)}
            if (key := tuple(point.values())) not in seen:
                seen.add(key)
                yield point
