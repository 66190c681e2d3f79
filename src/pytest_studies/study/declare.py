"""The parts from which a study is declared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any

from pytest_studies.judging.terms import COMPARISON_KINDS, MATCHING
from pytest_studies.study.constraints import (
    Count,
    File,
    Finite,
    Function,
    Name,
    Positive,
    Size,
    Switch,
    Text,
    among,
    an,
    and_be,
    between,
    must_be,
)

Comparison = Annotated[str, among(COMPARISON_KINDS)]
Version = Annotated[str, an("a version, as text", str)]
_SOME = and_be("given at least one entry", len)
_Truth = Annotated[
    Any, must_be("given at least one entry", lambda v: not isinstance(v, Mapping) or v)
]


@dataclass(frozen=True)
class Scenario:
    """A law: `draw(rng, n)` gives a sample, and `truth` maps each estimand to its true value.

    With one estimand the truth may be bare. It is left out where the law returns a `Draw`.
    `factors` are columns of the tables, and each fit is given those that it names. A factor with
    an entry in `labels` is shown as that. `grid` fills in both.
    """

    draw: Function
    truth: _Truth = None
    _: KW_ONLY
    n: Size | None = None
    factors: Mapping[Name, Any] = field(default_factory=dict)
    labels: Mapping[Name, Any] = field(default_factory=dict)

    @property
    def levels(self) -> dict[str, Any]:
        """The factors as the tables show them."""
        return {**self.factors, **self.labels}


@dataclass(frozen=True)
class Parts:
    """The estimands that one array of truths stands for."""

    names: Sequence[str]
    #: Its index, if it is a Series.
    labels: Sequence[Any] | None


@dataclass(frozen=True, kw_only=True)
class Settled(Scenario):
    """A scenario whose truth was more than a dict of numbers, as a study holds it.

    Its truth is a dict by estimand, in which a drawn one is None.
    """

    #: Under their declared names: the truths that its law draws, and those that are arrays.
    drawn: Any = ()
    parts: Any = field(default_factory=dict)


@dataclass(frozen=True)
class RMethod:
    """An R script that defines `fit(data, ...)`, wherever a Python function may stand.

    `fit` returns a data frame with `estimand`, `estimate`, and `std_error` or both `ci_lower` and
    `ci_upper`. It is given the `args`, and the factors that it names. `packages` maps each R
    package to the version that must be installed, and `sources` lists further files to hash.
    """

    script: File
    _: KW_ONLY
    packages: Mapping[Text, Version] = field(default_factory=dict)
    args: Mapping[Text, Any] = field(default_factory=dict)
    sources: Sequence[File] = ()


Fit = Annotated[
    Callable[..., Any] | RMethod,
    must_be("a function or an RMethod", lambda v: callable(v) or isinstance(v, RMethod)),
]


@dataclass(frozen=True)
class Reference:
    """What references in either language have in common."""

    name: Name
    _: KW_ONLY
    scenarios: Annotated[Sequence[Text], _SOME] | None = None
    comparison: Comparison = MATCHING
    comparison_overrides: Mapping[Text, Comparison] = field(default_factory=dict)
    unmatched: Annotated[
        Sequence[str] | Mapping[str, str], an("text, a list or a dict", str, list, tuple, Mapping)
    ] = ()
    incomparable_se: Sequence[Text] = ()
    #: In SEs. Every sample of a matching implementation must then agree to it.
    tolerance: Finite | None = None
    sources: Sequence[File] = ()
    pending: Text | None = None
    from_subject: Switch = False

    @property
    def method(self) -> Fit:
        raise NotImplementedError


@dataclass(frozen=True)
class RReference(Reference):
    """An R script that defines `fit(data, ...)`, to compare the subject with."""

    script: File
    _: KW_ONLY
    packages: Mapping[Text, Version] = field(default_factory=dict)
    args: Mapping[Text, Any] = field(default_factory=dict)

    @property
    def method(self) -> RMethod:
        return RMethod(self.script, packages=self.packages, args=self.args)


@dataclass(frozen=True)
class PyReference(Reference):
    """Another Python implementation, to compare the subject with."""

    #: While the reference is pending, this need not be a function yet.
    fit: Any

    @property
    def method(self) -> Fit:
        fit: Fit = self.fit
        return fit


@dataclass(frozen=True)
class Cell:
    """One test of a property: an estimator on a law at a size, judged by its family's rule.

    A name `label__kind` ties the cells of one label together. What is left out comes from the
    study. A control with a `base` is derived from that cell of its family, and is not fitted.
    """

    family: Annotated[Name, and_be("a name without '/'", lambda name: "/" not in name)]
    name: Name
    _: KW_ONLY
    scenario: Annotated[str | Scenario, an("a Scenario or its name", str, Scenario)] | None = None
    estimand: Text | None = None
    role: Annotated[str, among(("positive", "control", "diagnostic"))] = "positive"
    fit: Fit | None = None
    n: Size | None = None
    replicates: Count | None = None
    efficiency_bound: Positive | None = None
    verdict_replicates: Count | None = None
    pair: Text | None = None
    base: Text | None = None
    #: The rejection rate that is expected, for the planner. It decides no verdict.
    power: Annotated[Finite, between(0, 1)] | None = None


@dataclass(frozen=True)
class Amendment:
    """The reason for a change of design that was made after a verdict."""

    reason: Text
