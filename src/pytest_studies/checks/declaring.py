"""From the arguments of an assert function or a hunt to a study."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pytest_studies.answers import registry, unpacking
from pytest_studies.engine.remote import as_in_a_fit_process
from pytest_studies.errors import StudyError
from pytest_studies.runtime import usercode
from pytest_studies.runtime.rbridge import RError
from pytest_studies.study import constraints, declare
from pytest_studies.study.declare import PyReference, RMethod, RReference
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.grids import LONE_ESTIMAND
from pytest_studies.study.model import NO_FILE, Study
from pytest_studies.study.record import StudyRecord

T = TypeVar("T")
Fit = Callable[..., Any] | RMethod
#: The name of a lone law. It seeds the samples, so it must not follow a function's name.
LAW = "law"
#: pytest and unittest then end a traceback at the user's line.
__tracebackhide__ = __unittest = True


def sides(fit: Fit, other: Fit | None = None, tolerance: float | None = None) -> dict[str, Any]:
    """A record's fields for a fit, and for another implementation to compare it with."""
    fields = {"fit": placed(fit), "subject": (name := _name_of(fit, "subject"))}
    if other is None:
        return fields
    constraints.require("other", second := placed(other), declare.Fit)
    theirs = _name_of(other, "other")
    theirs = theirs if theirs != name else f"the other {name}"
    if isinstance(second, RMethod):
        return fields | {"references": [RReference(theirs, **vars(second), tolerance=tolerance)]}
    return fields | {"references": [PyReference(theirs, second, tolerance=tolerance)]}


def study(caller: str, *, is_lenient: bool = False, **fields: Any) -> Study:
    """With a reference, it has no truth."""
    try:
        record, has_truth = StudyRecord(slug=caller, **fields), "references" not in fields
        found = Study(
            record,
            Path.cwd() / NO_FILE,
            is_collected=False,
            has_truth=has_truth,
            is_lenient=is_lenient,
        )
        found.check()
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
    return found


def for_the_user(work: Callable[[contextlib.ExitStack], T]) -> T:
    """`work` is given what will end its processes. Whatever it raises has no frames of ours."""
    try:
        with contextlib.ExitStack() as stack:
            return work(stack)
    except RError as fault:
        raise StudyError(f"R: {fault}\n{' '.join(getattr(fault, '__notes__', ()))}") from None
    except Exception as fault:
        raise usercode.without_our_frames(fault)  # noqa: B904


def _name_of(fit: Any, otherwise: str) -> str:
    if isinstance(fit, RMethod):
        name = Path(str(fit.script)).name
    else:
        name = getattr(getattr(fit, "func", fit), "__name__", "<lambda>")
    return name if name != "<lambda>" and constraints.is_name(name) else otherwise


def placed(fit: Any) -> Any:
    """An R script is looked for beside the caller's file, and then in the working directory."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    if isinstance(fit, RMethod) and frame:
        constraints.check(fit, "RMethod.")
        if (beside := Path(frame.f_code.co_filename).parent / fit.script).is_file():
            return dataclasses.replace(fit, script=beside.resolve(), sources=())
    return fit


def estimands(study: Study) -> dict[str, Any]:
    """Truths that are never read, and only name the estimands of the first answer in Python."""
    for task in study.tasks.values():
        for method in (each for each in task.methods if not each.in_r):
            # In a hunt, a fit that raises is a finding.
            with contextlib.suppress(*[Exception] * study.is_lenient):
                with as_in_a_fit_process(StudyDesign(study)):
                    (answer,) = method.fit(task.draw(0), lambda: None)
                convert = partial(unpacking.converted, alpha=study.record.margins.alpha, bare=True)
                answer = convert(answer)
                given = (
                    answer if isinstance(answer, Mapping) and answer else {LONE_ESTIMAND: answer}
                )
                return {name: _stand_in(convert(each)) for name, each in given.items()}
    return {LONE_ESTIMAND: 0.0}


def _stand_in(answer: Any) -> Any:
    kind, size = registry.kind_of(answer), unpacking.size_of(answer)
    if size is None or (kind and kind.holds_arrays):
        return 0.0
    return pd.Series(np.zeros(size), unpacking.labels_of(answer))
