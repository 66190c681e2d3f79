"""Truths that are not known beforehand: one that the law draws, and one that is simulated."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pytest_studies.answers import values
from pytest_studies.errors import StudyError, whole_number, wrong
from pytest_studies.judging import spreads
from pytest_studies.runtime import seeds, usercode

_CHUNK = 100_000


@dataclass(frozen=True)
class Draw:
    """What a law returns when it draws the truth too, such as a new outcome or a parameter.

    The scenario's own truth is then left out, or is a list of the estimands' names.

    Parameters
    ----------
    data
        The sample. Fits are given only this.
    truth
        A dict by estimand, or a bare value if there is one.

    Examples
    --------
    >>> from pytest_studies import Estimate, assert_valid
    >>> def draw(rng, n):
    ...     centre = rng.normal()
    ...     return Draw(rng.normal(centre, 1, n), truth=centre)
    >>> assert_valid(lambda x: Estimate(x.mean(), 0.2), draw=draw, n=25).passed
    True
    """

    data: Any
    truth: Any


class Found(NamedTuple):
    """A simulated truth, its Monte Carlo error, and the mean of its first chunk."""

    value: float
    error: float
    first: float


@dataclass(frozen=True, eq=False)
class Simulated:
    function: Callable[[np.random.Generator, int], Any]
    draws: int

    def chunk(self, number: int) -> np.ndarray:
        size, seed = min(_CHUNK, self.draws - number * _CHUNK), seeds.seed(0, "simulated", number)
        with seeds.globals_restored():
            seeds.seed_globals(seed)
            try:
                given = self.function(np.random.default_rng(seed), size)
            except Exception as error:
                details = usercode.user_traceback(error)
                raise StudyError(f"the function of simulated() failed:\n{details}") from None
        found = values.array("what the function of simulated() returns", given)
        if found.shape != (size,) or not np.isfinite(found).all():
            raise wrong("what the function of simulated() returns", given, f"{size} finite numbers")
        return found

    @cached_property
    def found(self) -> Found:
        chunks = map(self.chunk, range(math.ceil(self.draws / _CHUNK)))
        sizes, means, sds = np.array([(len(c), c.mean(), spreads.sd(c)) for c in chunks]).T
        mean = sizes @ means / self.draws
        squares = (sizes - 1) @ sds**2 + sizes @ (means - mean) ** 2
        return Found(
            float(mean), math.sqrt(squares / (self.draws - 1) / self.draws), float(means[0])
        )


def simulated(
    function: Callable[[np.random.Generator, int], Any], draws: int = 10_000_000
) -> Simulated:
    """A truth with no closed form: the mean of the values that `function(rng, size)` returns.

    It is computed once, in chunks, and published with its Monte Carlo error, which widens the
    interval of the bias.

    Parameters
    ----------
    function
        Returns `size` independent values.
    draws
        How many there are in all. The error must be well under a tenth of the estimator's SD.

    Examples
    --------
    >>> risk = simulated(lambda rng, size: 1 / (1 + np.exp(-rng.normal(1, 1, size))), draws=10**6)
    >>> round(risk.found.value, 2)
    0.7
    """
    if not callable(function):
        raise wrong("the function of simulated()", function, "a function of rng and size")
    is_whole = isinstance(draws, float) and draws.is_integer()
    count = whole_number("the draws of simulated()", int(draws) if is_whole else draws, 2, 10**11)
    return Simulated(function, count)
