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
    """A *law*, which draws samples, with the truth about it. `grid` makes many.

    Parameters
    ----------
    draw
        `draw(rng, n)` gives a sample, such as an array, a DataFrame or a dict of them. It takes its
        randomness from `rng`, a NumPy generator.
    truth
        Each estimand's true value by its name. With one estimand it may be bare. It is left out
        where the law returns a `Draw`.
    n
        The sample size, in place of the study's.
    factors
        Values by name. They are columns of the tables, and each fit is given those that it names.
    labels
        What the tables show for a factor, in place of its value.

    Examples
    --------
    >>> Scenario(lambda rng, n: rng.exponential(2, n), truth={"mean": 2}, n=50).truth
    {'mean': 2}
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

    `fit` returns a data frame with `estimand`, `estimate`, and `std_error` or both `ci_lower`
    and `ci_upper`. It is given the factors that it names. Its standard errors are on the
    identity scale, unless it gives an `inference_scale`.

    Parameters
    ----------
    script
        Its path, from the study's folder. The assert functions look beside the test's file, and
        then in the working directory.
    packages
        For each R package, the version that must be installed. It is verified before any fit.
    args
        Further arguments of `fit`, by name.
    sources
        Further files that bear on its answers, such as a lock file.

    Examples
    --------
    >>> import pathlib
    >>> import numpy as np
    >>> from pytest_studies import assert_agrees
    >>> _ = pathlib.Path("median.R").write_text("fit <- function(data) median(data)")
    >>> assert_agrees(np.median, RMethod("median.R"), draw=lambda rng, n: rng.random(n), n=8).passed
    True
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
    """Another implementation, in R, that is fitted to the very samples that the subject is.

    Parameters
    ----------
    name
        What the tables call it.
    script
        The path of a script that defines `fit(data, ...)`, as for an `RMethod`.
    packages
        For each R package, the version that must be installed. It is verified before any fit.
    args
        Further arguments of `fit`, by name.
    scenarios
        The names of those that it runs on; all by default.
    comparison
        "matching implementation" must agree with the subject on each sample. A "different
        estimator", or one of a "related target", need only be similar on average, and no better.
    comparison_overrides
        Another kind of comparison for some cells, each named "scenario:estimand" or "scenario:*".
    unmatched
        Settings that could not be made the same on both sides, for the report.
    incomparable_se
        Estimands whose standard errors are not compared. Their intervals still are.
    tolerance
        The gap, in standard errors, that a matching implementation may have on any sample. It
        replaces the default rules of agreement, as for an optimizer that stops early.
    sources
        Further files to hash, such as a lock file. Those that it is seen to read need not be
        listed.
    pending
        The reason why it cannot run yet. It then runs nothing, and every report says so.
    from_subject
        Whether it is given the `data` of the subject's `Handoff`, in place of the sample.

    Examples
    --------
    >>> RReference("sandwich", "robust.R", packages={"sandwich": "3.1-3"}).comparison
    'matching implementation'
    """

    script: File
    _: KW_ONLY
    packages: Mapping[Text, Version] = field(default_factory=dict)
    args: Mapping[Text, Any] = field(default_factory=dict)

    @property
    def method(self) -> RMethod:
        return RMethod(self.script, packages=self.packages, args=self.args)


@dataclass(frozen=True)
class PyReference(Reference):
    """Another implementation, in Python, that is fitted to the very samples that the subject is.

    Parameters
    ----------
    name
        What the tables call it.
    fit
        A function of a sample, like the study's own.
    scenarios, comparison, comparison_overrides, unmatched, incomparable_se
        As for an `RReference`.
    tolerance, sources, pending, from_subject
        The same.

    Examples
    --------
    >>> import numpy as np
    >>> from pytest_studies import Estimate
    >>> def median(x):
    ...     return Estimate(np.median(x), std_error=1.25 / len(x) ** 0.5)
    >>> PyReference("median", median, comparison="different estimator").name
    'median'
    """

    #: While the reference is pending, this need not be a function yet.
    fit: Any

    @property
    def method(self) -> Fit:
        fit: Fit = self.fit
        return fit


@dataclass(frozen=True)
class Cell:
    """One test of a property: an estimator on a law at a size, judged by its family's rule.

    The helpers of `pytest_studies.cells` declare the common families.

    Parameters
    ----------
    family
        The property, such as "power". It chooses the rule.
    name
        A name `label__kind` ties together the cells of one label.
    scenario, estimand, fit, n, replicates
        The study's own by default. Cells with one law and size see the same samples.
    role
        A "positive" cell must show the property, and a "control" must show its lack. A "diagnostic"
        one has no verdict.
    efficiency_bound
        The least possible SD of root n times the error.
    verdict_replicates
        Judge only the first so many. A rate over sizes still reads all.
    pair
        A name that it shares with the cell that joint clauses compare it with; its label by
        default.
    base
        The cell from whose rows a `shrunken_se_control` or a `noise_control` is derived, with no
        refit.
    power
        The rejection rate that is expected, for the planner. It decides no verdict.

    Examples
    --------
    >>> Cell("power", "large_effect", scenario="shifted", n=400).role
    'positive'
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
    power: Annotated[Finite, between(0, 1)] | None = None


@dataclass(frozen=True)
class Amendment:
    """The reason for a change of design that was made after a verdict.

    A registered study refuses such a change until its `amendments` gain one. The report shows it
    beside the verdicts that it followed.

    Parameters
    ----------
    reason
        Why the change is sound, in your own words.

    Examples
    --------
    >>> Amendment("Coverage was undecided at 1,000 replicates, so there are 4,000.").reason[:8]
    'Coverage'
    """

    reason: Text
