"""The parts from which benchmarks are built, and how a package offers its own.

A package names a list of these under the entry-point group `pytest_studies.components`. Each holds
a plain function. Its parameters and defaults are read from its signature, and checked against its
annotations.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

__all__ = ["Contamination", "Estimand", "Estimator", "Generator", "Preprocessing", "Resampler"]


@dataclass(frozen=True)
class Estimand:
    """What an estimator computes. `slope * value + offset` is the same on the `common` scale."""

    name: str
    _: KW_ONLY
    common: str | None = None
    slope: float = 1.0
    offset: float = 0.0
    #: Whether the truth is 0 or 1, and an estimate is a score between them.
    is_class: bool = False
    #: The range of sensible values, and the warning for an estimate outside it.
    nominal: tuple[float, float, str] | None = None
    #: The default `threshold` and `null_max` of the false-positive metrics.
    exceedance: tuple[float, float] | None = None


@dataclass(frozen=True)
class Component:
    name: str
    function: Callable[..., Any]
    _: KW_ONLY
    #: Other spellings of parameters, each with the name that it stands for.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: Checks parameters against each other, raising ValueError. It returns the defaults that
    #: depend on others. An operator's is given the series' length as `n`.
    resolve: Callable[[dict[str, Any]], Mapping[str, Any] | None] | None = None
    #: Warnings for the manifest's author, from the parameters.
    warn: Callable[[dict[str, Any]], str | None] | None = None
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Generator(Component):
    """`function(rng, **params)` returns a dict of `values`, and perhaps `truths` and `latent`."""

    #: The truths from the parameters alone, the primary one first.
    truths: Callable[[dict[str, Any]], Mapping[str, float]] | None = None
    annotations: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None
    #: "increments" or "path", if its values are one of those.
    representation: str | None = None
    latent: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Contamination(Component):
    """`function(x, **params)` returns the spoiled series. It may ask for `rng`."""

    family: str = "custom"


@dataclass(frozen=True, kw_only=True)
class Preprocessing(Component):
    """`function(x, **params)` returns the corrected series. An "oracle" is given `latent` too."""

    family: str = "custom"
    kind: str = "empirical"
    target: str = "custom"
    needs: str | None = None


@dataclass(frozen=True, kw_only=True)
class Estimator(Component):
    """`function(x, **params)` gives a point for each row of `x`, or NaN where it has none.

    It may instead return a mapping of `point`, and any of `stderr`, `ci_low`, `ci_high`,
    `diagnostics` and `warnings` (a dict of name to mask). It may ask for `rng`.
    """

    estimand: str
    #: Whether `x` is many series by time, or one series.
    batched: bool = True
    #: "increments" or "path", if its input must be converted to one of those.
    works_on: str | None = None
    #: Its default intervals: how many draws, and how they are made.
    n_bootstrap: int = 200
    ci_method: str = "block_percentile"
    has_stderr: bool = False
    #: `train(series, labels, **params)` returns what `function` is then given as `model`.
    train: Callable[..., Any] | None = None
    #: A module that it needs, and the extra that installs it.
    extra: tuple[str, str] | None = None


@dataclass(frozen=True, kw_only=True)
class Resampler(Component):
    """A `ci_method`: `function(increments, rng)` fits a model to one series.

    It returns the model's value of `estimand`, and a function that simulates so many series.
    """

    estimand: str
    #: NumPy's name for how a quantile is read from the draws: "linear" or "weibull".
    quantiles: str = "linear"
