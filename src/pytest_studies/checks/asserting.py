"""`assert_valid` and `assert_agrees`: a study as one line of an ordinary test."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_studies.checks import declaring, failure, here
from pytest_studies.checks.declaring import LAW, Fit
from pytest_studies.errors import StudyError
from pytest_studies.judging.looks import AUTO
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.results import NOTHING_JUDGED
from pytest_studies.study import constraints, declare
from pytest_studies.study.declare import Scenario
from pytest_studies.study.model import Study
from pytest_studies.study.result import Result

#: pytest and unittest then end a traceback at the user's line.
__tracebackhide__ = __unittest = True


def assert_valid(
    fit: Fit,
    *,
    draw: Callable[..., Any] | None = None,
    truth: Any = None,
    n: int | None = None,
    scenarios: Mapping[str, Scenario] | None = None,
    seed: int = 0,
    replicates: int | str = AUTO,
    max_replicates: int | None = None,
    precision: float | None = None,
    margins: Margins | None = None,
    calibrated: bool = False,
    conservative: bool = False,
    point_only: bool = False,
    failure_bound: float = 0.0,
    recorded_errors: Sequence[type[Exception]] = (),
) -> Result:
    """Prove that a method does what its kind of answer promises.

    An `Estimate` is unbiased, its interval covers, and its SE is right. A `PValue` holds its size,
    an `Interval` covers, `Discoveries` control their rate, a `Posterior` is calibrated, and a
    `Score` has its mean in a region.

    It draws and fits samples in this process until the verdict is known, and writes nothing.

    Parameters
    ----------
    fit
        A function of one sample that returns an answer, or a dict of them by estimand.
    draw, truth, n
        `draw(rng, n)` gives a sample. `truth` is the true value, or a dict of them by estimand.
        It is left out if `draw` returns a `Draw`.
    scenarios
        Several laws, such as `grid` gives, in place of `draw` and `truth`.
    seed
        The same seed always gives the same samples, and so the same verdict.
    replicates, max_replicates, precision
        How many samples to fit. With "auto" it stops when the verdict is known, as a `StudyRecord`
        does.
    margins, calibrated, conservative, point_only
        What must hold, as for a `StudyRecord`.
    failure_bound, recorded_errors
        The share of the fits that may fail, and further types of exception that count so.

    Returns
    -------
    Result
        If every verdict passes. Otherwise it raises `AssertionError` with a diagnosis, and that
        error's `result` is the `Result`. Its rows are those of a study with a scenario called
        "law". A bug in your code raises its own error, and a misuse `StudyError`.

    Examples
    --------
    >>> from pytest_studies import Estimate
    >>> def mean(x):
    ...     return Estimate(x.mean(), std_error=x.std(ddof=1) / len(x) ** 0.5, df=len(x) - 1)
    >>> assert_valid(mean, draw=lambda rng, n: rng.normal(3, 1, n), truth=3, n=20).passed
    True
    """
    if scenarios is not None and truth is not None:
        raise StudyError("assert_valid has both scenarios and truth: keep one")
    study = declaring.study(
        "assert_valid",
        **declaring.sides(fit),
        scenarios=_laws("assert_valid", draw, truth, scenarios),
        n=n,
        seed=seed,
        replicates=replicates,
        max_replicates=max_replicates,
        precision=precision,
        margins=Margins() if margins is None else margins,
        calibrated=calibrated,
        conservative=conservative,
        point_only=point_only,
        failure_bound=failure_bound,
        recorded_errors=recorded_errors,
    )
    return _passed(study)


def assert_agrees(
    fit: Fit,
    other: Fit,
    *,
    draw: Callable[..., Any] | None = None,
    n: int | None = None,
    scenarios: Mapping[str, Scenario] | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    replicates: int | str = AUTO,
    max_replicates: int | None = None,
    failure_bound: float = 0.0,
    recorded_errors: Sequence[type[Exception]] = (),
) -> Result:
    """Prove that two implementations give the same answer on each sample. It needs no truth.

    Parameters
    ----------
    fit, other
        Each is a function of one sample, or an `RMethod`. It may return a bare number. Standard
        errors and intervals are compared where both give them.
    draw, n, scenarios, seed
        As for `assert_valid`.
    tolerance
        In standard errors, or without them in SDs of the estimates. Every sample must then agree
        to it, in place of the default rules.
    replicates, max_replicates, failure_bound, recorded_errors
        As for `assert_valid`.

    Examples
    --------
    >>> import statistics
    >>> import numpy as np
    >>> result = assert_agrees(np.median, statistics.median, draw=lambda rng, n: rng.random(n), n=9)
    >>> result.passed
    True
    """
    # `sides` would take None for no other at all.
    constraints.require("other", other, declare.Fit)
    study = declaring.study(
        "assert_agrees",
        **declaring.sides(fit, other, tolerance),
        scenarios=_laws("assert_agrees", draw, 0, scenarios),
        n=n,
        seed=seed,
        replicates=replicates,
        max_replicates=max_replicates,
        failure_bound=failure_bound,
        recorded_errors=recorded_errors,
    )
    return _passed(study, is_named=scenarios is not None)


def _laws(caller: str, draw: Any, truth: Any, scenarios: Any) -> Any:
    if (draw is None) == (scenarios is None):
        raise StudyError(f"{caller} needs either draw or scenarios, and not both")
    if scenarios is not None:
        return scenarios
    return {LAW: Scenario(draw, truth)}


def _run(study: Study, is_named: bool, stack: contextlib.ExitStack) -> Result:
    if not is_named:
        law = Scenario(study.tasks[LAW].scenario.draw, declaring.estimands(study))
        study = replace(study, record=replace(study.record, scenarios={LAW: law}))
    return here.StudyFits(study.with_its_truths(), here.Fitter(stack)).result()


def _passed(study: Study, *, is_named: bool = True) -> Result:
    result = declaring.for_the_user(partial(_run, study, is_named))
    assert result._study
    if not (result._judgement and result._judgement.outcomes):
        raise StudyError(f"{study.slug}: {NOTHING_JUDGED}")
    if result.passed:
        return result
    error = AssertionError(failure.text(result, result._study, "error.result"))
    error.result = result  # type: ignore[attr-defined]
    raise error
