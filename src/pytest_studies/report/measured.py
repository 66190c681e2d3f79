"""Methods' measures over scenarios, in the one form that pages, plots and tables read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.judging.measures import HIGHEST
from pytest_studies.report.page import number

METHOD, SCENARIO, ESTIMAND = KEY = "implementation", "scenario", "estimand"
#: Under this share of what it is computed from, a number is rounding error.
NOISE = 1e-8


@dataclass(frozen=True)
class Column:
    """One measure of every cell, with its Monte Carlo errors."""

    title: str
    values: np.ndarray
    errors: np.ndarray
    #: None where no value is better than another.
    best: float | None = None

    @classmethod
    def of(
        cls, title: str, values: Any, errors: Any, best: float | None = None, unit: Any = 0.0
    ) -> Column:
        """Without float noise. `unit` is the size of the numbers whose difference it is."""
        values, errors = (
            pd.Series(each).to_numpy(float, na_value=np.nan) for each in (values, errors)
        )
        least = NOISE * np.fmax(abs(values), unit)
        values, errors = (np.where(abs(each) < least, 0, each) for each in (values, errors))
        return cls(title, values, errors, best)

    @property
    def ideal(self) -> float | None:
        return self.best if self.best is not None and math.isfinite(self.best) else None

    @property
    def loss(self) -> np.ndarray:
        """Lower is better."""
        if self.ideal is not None:
            return np.asarray(abs(self.values - self.ideal))
        return -self.values if self.best == HIGHEST else self.values

    def taken(self, chosen: Any) -> Column:
        return replace(self, values=self.values[chosen], errors=self.errors[chosen])

    def texts(self, *, errors: bool = True) -> list[str]:
        pairs = zip(self.values.tolist(), self.errors.tolist(), strict=True)
        return [with_error(*each, shown=errors) for each in pairs]


def decimals(error: float) -> int | None:
    """The place of an error's first digit, once it is rounded to that."""
    return -int(f"{error:.0e}".partition("e")[2]) if 0 < error < math.inf else None


def with_error(value: float, error: float, *, shown: bool = True) -> str:
    """A value to the first digit of its Monte Carlo error, which follows in brackets."""
    if (places := decimals(error)) is None or not math.isfinite(value):
        return number(value)
    rounded = (round(each, places) + 0.0 for each in (value, error))
    if -6 <= places <= 6:
        text, reach = (f"{each:,.{max(places, 0)}f}" for each in rounded)
    else:
        digits = places - (decimals(abs(value)) or places)
        text, reach = f"{next(rounded):.{max(digits, 0)}e}", f"{error:.0e}"
    return f"{text} ({reach})" if shown else text


@dataclass(frozen=True)
class Measured:
    """A *cell* is a method in a scenario, for one estimand."""

    #: For each cell: `KEY`, and then each factor's level.
    keys: pd.DataFrame
    columns: Mapping[str, Column]
    #: The measures by which methods are compared at a glance, the main one first.
    leading: Sequence[str]
    #: The methods that come first.
    order: Sequence[Any] = ()

    @cached_property
    def methods(self) -> list[str]:
        own = list(self.keys[METHOD].unique())
        return [each for each in dict.fromkeys([*self.order, *own]) if each in own]

    @cached_property
    def factors(self) -> list[str]:
        """What tells one method's cells apart: the factors that vary, and perhaps the estimand."""
        varying = [name for name in self.keys if self.keys[name].nunique(dropna=False) > 1]
        found = [name for name in varying if name not in KEY]
        if self.keys.duplicated([METHOD, ESTIMAND, *found]).any():
            found.insert(0, SCENARIO)
        return found + [ESTIMAND] * (ESTIMAND in varying)

    @cached_property
    def places(self) -> np.ndarray:
        """For each cell, the number of its scenario and estimand."""
        return np.asarray(self.keys.groupby([SCENARIO, ESTIMAND], sort=False).ngroup())

    def column(self, name: object) -> Column:
        asked = "rejection_rate" if name in ("power", "size") and name not in self.columns else name
        if not isinstance(asked, str) or asked not in self.columns:
            raise StudyError(f"{name!r} was not measured. {nearest(name, self.columns)}")
        found = self.columns[asked]
        return found if asked == name else replace(found, title=str(name))

    def key(self, name: object) -> str:
        """A column of `keys`, as a user may name it."""
        found = METHOD if name == "method" and name not in self.keys else name
        if not isinstance(found, str) or found not in self.keys:
            raise StudyError(f"{name!r} is no factor. {nearest(name, self.keys)}")
        return found

    def taken(self, chosen: Any) -> Measured:
        columns = {name: each.taken(chosen) for name, each in self.columns.items()}
        return replace(self, keys=self.keys.iloc[chosen].reset_index(drop=True), columns=columns)

    def only(self, where: Mapping[str, Any]) -> Measured:
        """The cells at these levels. A list of levels gives their order too."""
        found = self
        for name, given in where.items():
            wanted = (
                list(given) if isinstance(given, list | tuple | range | np.ndarray) else [given]
            )
            levels = found.keys[self.key(name)]
            if absent := [each for each in wanted if each not in set(levels)]:
                raise StudyError(
                    f"no cell has {name}={absent[0]!r}, of {listed(levels.unique().tolist())}"
                )
            rank = levels.map({each: at for at, each in enumerate(wanted)}).dropna()
            found = found.taken(rank.sort_values(kind="stable").index.to_numpy())
            found = replace(found, order=wanted) if self.key(name) == METHOD else found
        return found

    def labels(self, names: Sequence[str]) -> pd.Series:
        """Each cell by those keys, as in "n=20, p=0.5"."""
        rows = self.keys[list(names)].itertuples(index=False)
        return pd.Series(
            [
                ", ".join(
                    f"{k}=" * (k not in KEY) + level_text(v)
                    for k, v in zip(names, row, strict=True)
                    if level_text(v)
                )
                for row in rows
            ]
            if names
            else [""] * len(self.keys)
        )


def level_text(level: Any) -> str:
    if isinstance(level, float):
        return "" if math.isnan(level) else f"{level:.12g}"
    return "" if level is None else str(level)


def keys_of(cells: pd.DataFrame, levels: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """`levels` has each scenario's factors."""
    found = cells[list(KEY)].astype(object).reset_index(drop=True)
    own = pd.DataFrame([levels.get(name, {}) for name in found[SCENARIO]], dtype=object)
    return found.join(own.rename(columns={name: f"factor_{name}" for name in KEY}))
