"""Ready-made laws with known truths, for a `hunt` or a `grid`.

Each function takes the *features* that a method claims to handle, and varies only those. With none,
the errors are independent and normal. These features choose other errors, each of variance 1:

- "skew": gamma with shape 4, exponential, lognormal;
- "tails": Laplace, Student's t with 5 and with 3 degrees of freedom;
- "ties": symmetric binomials with 21 and with 5 values;
- "contamination": normal, but one in twenty has five times the SD.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pytest_studies.deferred import pd, special
from pytest_studies.errors import StudyError, finite_number, one_of, whole_number
from pytest_studies.study import grids

__all__ = ["Laws", "groups", "one_sample", "proportion", "regression", "survival"]
Rng = np.random.Generator


class _Shape(NamedTuple):
    feature: str
    draw: Callable[[Rng, int], np.ndarray]
    mean: float
    variance: float
    median: float


def _contaminated(rng: Rng, n: int) -> np.ndarray:
    return rng.normal(size=n) * np.where(rng.random(n) < 0.05, 5, 1)


_SHAPES = {
    "normal": _Shape("", lambda rng, n: rng.normal(size=n), 0, 1, 0),
    "gamma": _Shape("skew", lambda rng, n: rng.gamma(4, size=n), 4, 4, special.gammaincinv(4, 0.5)),
    "exponential": _Shape("skew", lambda rng, n: rng.exponential(size=n), 1, 1, math.log(2)),
    "lognormal": _Shape(
        "skew", lambda rng, n: rng.lognormal(size=n), math.e**0.5, math.e**2 - math.e, 1
    ),
    "laplace": _Shape("tails", lambda rng, n: rng.laplace(size=n), 0, 2, 0),
    "t5": _Shape("tails", lambda rng, n: rng.standard_t(5, n), 0, 5 / 3, 0),
    "t3": _Shape("tails", lambda rng, n: rng.standard_t(3, n), 0, 3, 0),
    "rounded": _Shape("ties", lambda rng, n: rng.binomial(20, 0.5, n), 10, 5, 10),
    "five_point": _Shape("ties", lambda rng, n: rng.binomial(4, 0.5, n), 2, 1, 2),
    "contaminated": _Shape("contamination", _contaminated, 0, 2.2, 0),
}
_OF_ERRORS = ("skew", "tails", "ties", "contamination")
#: The factors that each other feature adds.
_FACTORS: dict[str, dict[str, Any]] = {
    "unequal_sizes": {"size_ratio": (0.25, 4.0)},
    "unequal_spreads": {"spread_ratio": (0.25, 4.0)},
    "serial": {"rho": (0.0, 0.8)},
    "leverage": {"leverage": (0.0, 1.5)},
    "collinearity": {"collinearity": (0.0, 0.98)},
    "heteroscedasticity": {"heteroscedasticity": (0.0, 1.0)},
    "clusters": {"clusters": (4, 20), "icc": (0.0, 0.6)},
    "rare_events": {"p": (0.01, 0.8)},
    "censoring": {"censoring": (0.0, 0.7)},
}
_TARGETS = ("mean", "median", "variance")


@dataclass(frozen=True, repr=False)
class Laws:
    """A family of laws: the `draw`, `truth` and `space` of a `hunt`."""

    draw: Callable[..., Any]
    truth: Any
    space: Mapping[str, Any]
    _call: str

    def __repr__(self) -> str:
        return self._call

    def grid(self, truth: Any = None, **factors: Any) -> grids.Scenarios:
        """Scenarios at these levels. A factor that is left out has no effect."""
        return grids.grid(self.draw, self.truth if truth is None else truth, **factors)


def _space(features: tuple[str, ...], known: tuple[str, ...], **own: Any) -> dict[str, Any]:
    for each in features:
        one_of("a feature", each, known)
        own |= _FACTORS.get(each, {})
    shapes = [name for name, shape in _SHAPES.items() if shape.feature in ("", *features)]
    return own | ({"errors": shapes} if shapes[1:] else {})


def _call(name: str, *given: Any, **options: Any) -> str:
    named = (f"{key}={value!r}" for key, value in options.items() if value)
    return f"laws.{name}({', '.join([*map(repr, given), *named])})"


def _errors(rng: Rng, n: int, name: str, target: str = "mean", rho: float = 0.0) -> np.ndarray:
    """They have variance 1, and their mean or their median is 0."""
    one_of("errors", name, _SHAPES)
    shape, spare = _SHAPES[name], math.ceil(-16 / math.log(abs(rho))) if rho else 0
    centre = shape.median if target == "median" else shape.mean
    found = (shape.draw(rng, n + spare) - centre) / math.sqrt(shape.variance)
    if rho:
        weights = math.sqrt(1 - rho**2) * rho ** np.arange(spare + 1)
        return np.convolve(found, weights, "valid")
    return found


def _one_sample(
    rng: Rng, n: int, errors: str = "normal", rho: float = 0.0, *, target: str, effect: float
) -> np.ndarray:
    return effect + _errors(rng, n, errors, target, rho)


def one_sample(target: str, *features: str, effect: float = 0.0) -> Laws:
    """Laws of one array.

    Parameters
    ----------
    target
        The "mean" or the "median", which is `effect`, or the "variance", which is 1.
    *features
        Those of errors, and "serial", which makes them autoregressive.
    effect
        The true value, as above.

    Examples
    --------
    >>> one_sample("median", "skew").space
    {'n': (10, 200), 'errors': ['normal', 'gamma', 'exponential', 'lognormal']}
    """
    one_of("the target", target, _TARGETS)
    if target == "median" and {"serial", "skew"} <= {*features}:
        raise StudyError("the median of a skewed serial law is not known: leave one feature out")
    return Laws(
        partial(_one_sample, target=target, effect=finite_number("effect", effect)),
        1.0 if target == "variance" else effect,
        _space(features, (*_OF_ERRORS, "serial"), n=(10, 200)),
        _call("one_sample", target, *features, effect=effect),
    )


def _groups(
    rng: Rng,
    n: int,
    errors: str = "normal",
    size_ratio: float = 1.0,
    spread_ratio: float = 1.0,
    *,
    target: str,
    effect: float,
    count: int,
) -> list[np.ndarray]:
    last = effect + spread_ratio * _errors(rng, max(round(n * size_ratio), 3), errors, target)
    return [*(_errors(rng, n, errors, target) for _ in range(count - 1)), last]


def _variance_ratio(spread_ratio: float = 1.0) -> float:
    return spread_ratio**2


def groups(target: str, *features: str, effect: float = 0.0, count: int = 2) -> Laws:
    """Laws of a list of arrays.

    Parameters
    ----------
    target
        The last group's "mean" or "median" less the others', which is `effect`, or its "variance"
        over theirs.
    *features
        Those of errors, "unequal_sizes" and "unequal_spreads". Both are ratios of the last group to
        the others.
    effect
        The true value, as above.
    count
        The number of groups.

    Examples
    --------
    >>> list(groups("mean", "unequal_spreads").space)
    ['n', 'spread_ratio']
    """
    one_of("the target", target, _TARGETS)
    effect, count = finite_number("effect", effect), whole_number("count", count, 2, 1000)
    return Laws(
        partial(_groups, target=target, effect=effect, count=count),
        _variance_ratio if target == "variance" else effect,
        _space(features, (*_OF_ERRORS, "unequal_sizes", "unequal_spreads"), n=(10, 100)),
        _call("groups", target, *features, effect=effect, count=count * (count != 2)),
    )


def _regression(
    rng: Rng,
    n: int,
    errors: str = "normal",
    leverage: float = 0.0,
    collinearity: float = 0.0,
    heteroscedasticity: float = 0.0,
    clusters: int = 0,
    icc: float = 0.0,
    rho: float = 0.0,
    *,
    effect: float,
) -> pd.DataFrame:
    cluster = np.arange(n) * (clusters or n) // n

    def dependent(name: str) -> np.ndarray:
        shared = rng.normal(size=cluster[-1] + 1)[cluster]
        return np.asarray(icc**0.5 * shared + (1 - icc) ** 0.5 * _errors(rng, n, name, rho=rho))

    normal = dependent("normal")
    x = np.expm1(leverage * normal) / leverage if leverage else normal
    z = collinearity * normal + math.sqrt(1 - collinearity**2) * rng.normal(size=n)
    y = 1 + effect * x + z / 2 + np.exp(heteroscedasticity * normal) * dependent(errors)
    return pd.DataFrame({"y": y, "x": x, "z": z, "cluster": cluster})


def regression(*features: str, effect: float = 0.0) -> Laws:
    """Laws of a DataFrame with the columns y, x, z and cluster.

    Parameters
    ----------
    *features
        Those of errors, "leverage" (x is skewed), "collinearity" (of x and z), "heteroscedasticity"
        (the errors' SD grows with x), "clusters" and "serial". The last two make both x and the
        errors dependent.
    effect
        The slope of x, which is the estimand "x".

    Examples
    --------
    >>> regression("clusters", effect=2).truth
    {'x': 2}
    """
    known = *_OF_ERRORS, "leverage", "collinearity", "heteroscedasticity", "clusters", "serial"
    return Laws(
        partial(_regression, effect=finite_number("effect", effect)),
        {"x": effect},
        _space(features, known, n=(20, 200)),
        _call("regression", *features, effect=effect),
    )


def _events(rng: Rng, n: int, p: float = 0.5) -> np.ndarray:
    return rng.random(n) < p


def _chance(p: float = 0.5) -> float:
    return p


def proportion(*features: str) -> Laws:
    """Laws of a Boolean array. The truth is its chance `p`, from 0.2 to 0.8.

    Parameters
    ----------
    *features
        Only "rare_events", which takes `p` down to 0.01.

    Examples
    --------
    >>> list(proportion("rare_events").grid(n=[50], p=[0.02]))
    ['n=50,p=0.02']
    """
    space = _space(features, ("rare_events",), n=(10, 200), p=(0.2, 0.8))
    return Laws(_events, _chance, space, _call("proportion", *features))


def _survival(
    rng: Rng,
    n: int,
    shape: float = 1.0,
    censoring: float = 0.0,
    size_ratio: float = 1.0,
    *,
    effect: float,
) -> pd.DataFrame:
    treated = np.arange(n + max(round(n * size_ratio), 3)) >= n
    event, censored = rng.exponential(size=(2, len(treated)))
    event /= np.exp(effect * treated)
    censored *= (1 - censoring) / censoring if censoring else np.inf
    time = np.minimum(event, censored) ** (1 / shape)
    return pd.DataFrame({"time": time, "event": 1 * (event <= censored), "treated": 1 * treated})


def survival(target: str, *features: str, effect: float = 0.0) -> Laws:
    """Laws of a DataFrame with the columns time, event and treated. Its times are Weibull.

    Parameters
    ----------
    target
        The "log_hazard_ratio", or the "survival" of the untreated at time 1, which is exp(-1).
    *features
        "censoring", the share of the `n` untreated that is censored at random, and "unequal_sizes".
    effect
        The log hazard ratio.

    Examples
    --------
    >>> round(survival("survival", "censoring").truth, 3)
    0.368
    """
    one_of("the target", target, ("log_hazard_ratio", "survival"))
    return Laws(
        partial(_survival, effect=finite_number("effect", effect)),
        math.exp(-1) if target == "survival" else effect,
        _space(features, ("censoring", "unequal_sizes"), n=(20, 200), shape=(0.5, 2.0)),
        _call("survival", target, *features, effect=effect),
    )
