"""`assert_valid` and `assert_agrees`: a study as one line of an ordinary test."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.answers import registry, unpacking
from pytest_studies.checks import failure, here
from pytest_studies.engine.remote import as_in_a_fit_process
from pytest_studies.errors import StudyError
from pytest_studies.judging.looks import AUTO
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.results import NOTHING_JUDGED
from pytest_studies.runtime import usercode
from pytest_studies.runtime.rbridge import RError
from pytest_studies.study import constraints, declare
from pytest_studies.study.declare import PyReference, RMethod, RReference, Scenario
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.grids import LONE_ESTIMAND
from pytest_studies.study.model import NO_FILE, Study
from pytest_studies.study.record import StudyRecord
from pytest_studies.study.result import Result

Fit = Callable[..., Any] | RMethod
#: The name of a lone law. It seeds the samples, so it must not follow a function's name.
LAW = "law"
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

    The others are as for a `StudyRecord`.

    Returns
    -------
    Result
        If every verdict passes. Otherwise it raises `AssertionError` with a diagnosis, and that
        error's `result` is the `Result`.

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
    study = _study(
        "assert_valid",
        fit=_placed(fit),
        subject=_name_of(fit, "subject"),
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

    Examples
    --------
    >>> import statistics
    >>> import numpy as np
    >>> result = assert_agrees(np.median, statistics.median, draw=lambda rng, n: rng.random(n), n=9)
    >>> result.passed
    True
    """
    name, placed = _name_of(fit, "subject"), _placed(other)
    constraints.require("other", placed, declare.Fit)
    theirs = _name_of(other, "other")
    theirs = theirs if theirs != name else f"the other {name}"
    reference = (
        RReference(theirs, **vars(placed), tolerance=tolerance)
        if isinstance(placed, RMethod)
        else PyReference(theirs, placed, tolerance=tolerance)
    )
    study = _study(
        "assert_agrees",
        fit=_placed(fit),
        subject=name,
        references=[reference],
        scenarios=_laws("assert_agrees", draw, 0, scenarios),
        n=n,
        seed=seed,
        replicates=replicates,
        max_replicates=max_replicates,
        failure_bound=failure_bound,
        recorded_errors=recorded_errors,
    )
    return _passed(dataclasses.replace(study, has_truth=False), is_named=scenarios is not None)


def _laws(caller: str, draw: Any, truth: Any, scenarios: Any) -> Any:
    if (draw is None) == (scenarios is None):
        raise StudyError(f"{caller} needs either draw or scenarios, and not both")
    if scenarios is not None:
        return scenarios
    return {LAW: Scenario(draw, truth)}


def _study(caller: str, **fields: Any) -> Study:
    try:
        study = Study(StudyRecord(slug=caller, **fields), Path.cwd() / NO_FILE, is_collected=False)
        study.check()
    except StudyError as error:
        # In the caller's words: it gave a draw and a truth, and no study.
        text = str(error).removeprefix(f"study {caller!r}: ")
        for ours, theirs in (
            (f": give it to the study or to scenarios[{LAW!r}]", ""),
            (f"scenarios[{LAW!r}].", ""),
            (f"truth[{LONE_ESTIMAND!r}]", "truth"),
        ):
            text = text.replace(ours, theirs)
        raise StudyError(f"{caller}: {text}") from None
    return study


def _name_of(fit: Any, otherwise: str) -> str:
    if isinstance(fit, RMethod):
        name = Path(str(fit.script)).name
    else:
        name = getattr(getattr(fit, "func", fit), "__name__", "<lambda>")
    return name if name != "<lambda>" and constraints.is_name(name) else otherwise


def _placed(fit: Any) -> Any:
    """An R script is looked for beside the caller's file, and then in the working directory."""
    frame = inspect.currentframe()
    while frame and frame.f_globals is globals():
        frame = frame.f_back
    if isinstance(fit, RMethod) and frame:
        constraints.check(fit, "RMethod.")
        if (beside := Path(frame.f_code.co_filename).parent / fit.script).is_file():
            return dataclasses.replace(fit, script=beside.resolve(), sources=())
    return fit


def _with_its_estimands(study: Study) -> Study:
    """With no truth to name them, they are those of the first answer in Python."""
    task = study.tasks[LAW]
    for method in (each for each in task.methods if not each.in_r):
        with as_in_a_fit_process(StudyDesign(study)):
            (answer,) = method.fit(task.draw(0), lambda: None)
        answer = unpacking.converted(answer, study.record.margins.alpha, bare=True)
        given = answer if isinstance(answer, Mapping) and answer else {LONE_ESTIMAND: answer}
        law = Scenario(task.scenario.draw, {name: _stand_in(each) for name, each in given.items()})
        return dataclasses.replace(
            study, record=dataclasses.replace(study.record, scenarios={LAW: law})
        )
    return study


def _stand_in(answer: Any) -> Any:
    """A truth that is never read, and has the shape of an answer's estimands."""
    answer = unpacking.converted(answer, Margins.alpha, bare=True)
    kind, size = registry.kind_of(answer), unpacking.size_of(answer)
    if size is None or (kind and kind.holds_arrays):
        return 0.0
    return pd.Series(np.zeros(size), unpacking.labels_of(answer))


def _passed(study: Study, *, is_named: bool = True) -> Result:
    try:
        study = study.with_its_truths() if is_named else _with_its_estimands(study)
        with here.with_r(study):
            result = here.run(study)
    except RError as fault:
        raise StudyError(f"R: {fault}\n{' '.join(getattr(fault, '__notes__', ()))}") from None
    except Exception as fault:
        raise usercode.without_our_frames(fault)  # noqa: B904
    if not (result._judgement and result._judgement.outcomes):
        raise StudyError(f"{study.slug}: {NOTHING_JUDGED}")
    if result.passed:
        return result
    error = AssertionError(failure.text(result, study))
    error.result = result  # type: ignore[attr-defined]
    raise error
