"""`hunt`: search a space of laws for one that breaks a method."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_studies.checks import declaring, here, search
from pytest_studies.checks.declaring import Fit
from pytest_studies.checks.finding import HuntFinding
from pytest_studies.checks.space import Point, Space
from pytest_studies.errors import StudyError, listed, whole_number, wrong
from pytest_studies.judging.margins import Margins
from pytest_studies.laws import Laws
from pytest_studies.report.progress import ProgressLine
from pytest_studies.study import grids, tasks
from pytest_studies.study.declare import RMethod
from pytest_studies.study.model import Study

_LEAST_FITS, _MOST_FITS = 1000, 10**7


def hunt(
    fit: Fit,
    laws: Laws | None = None,
    *,
    draw: Callable[..., Any] | None = None,
    truth: Any = None,
    space: Mapping[str, Any] | None = None,
    against: Fit | None = None,
    tolerance: float | None = None,
    where: Callable[..., object] | None = None,
    n: int | None = None,
    fits: int = 10_000,
    seed: int = 0,
    workers: int = 1,
    timeout: float | None = None,
    margins: Margins | None = None,
    calibrated: bool = False,
    conservative: bool = False,
    point_only: bool = False,
    failure_bound: float = 0.0,
) -> HuntFinding:
    """Search for a law under which a method is not valid, or raises, or differs from another.

    Parameters
    ----------
    fit
        A function of one sample that returns any kind of answer, or an `RMethod`.
    laws
        Ready-made ones, from `pytest_studies.laws`. `truth` and `space` then replace theirs, the
        second factor by factor.
    draw, truth, where
        As for `grid`. They and the fits are given the factors that they name.
    space
        Each factor is a `(low, high)` pair, a list of choices with the simplest first, or a SciPy
        distribution. `n` is the sample size.
    against, tolerance
        Another implementation, in place of a truth, as for `assert_agrees`.
    fits
        The most samples to fit, those of the confirmation included.
    workers, timeout
        How many processes fit at once, and the seconds after which a fit counts as failed.
    n
        The sample size, if it is no factor.
    seed, margins, calibrated, conservative, point_only, failure_bound
        As for `assert_valid`.

    Returns
    -------
    HuntFinding
        `found` is true only if a fault was confirmed. Printed, it gives the law and the diagnosis.

    Examples
    --------
    >>> from pytest_studies import Estimate, laws
    >>> def wald(x):
    ...     return Estimate(x.mean(), std_error=x.std() / len(x) ** 0.5)
    >>> finding = hunt(wald, laws.proportion("rare_events"), fits=4000)
    >>> finding.found, sorted(finding.factors)
    (True, ['n', 'p'])
    """
    if laws is not None and not isinstance(laws, Laws):
        raise wrong("hunt: laws", laws, "from pytest_studies.laws, such as one_sample('mean')")
    if (laws is None) == (draw is None):
        raise StudyError("hunt needs either laws or draw, and not both")
    if against is None and tolerance is not None:
        raise StudyError("hunt: a tolerance needs another implementation, as against=")
    switches = {"calibrated": calibrated, "conservative": conservative, "point_only": point_only}
    if against is not None and (truth is not None or any(switches.values())):
        raise StudyError(f"hunt: against= takes the place of a truth, and of {listed(switches)}")
    budget = whole_number("fits", fits, _LEAST_FITS, _MOST_FITS)
    workers = whole_number("workers", workers, 1, 4096)
    if laws and isinstance(space or {}, Mapping):
        own = {name: each for name, each in laws.space.items() if name != "n" or n is None}
        space = own | dict(space or {})
    if n is not None and isinstance(space, Mapping) and "n" in space:
        raise StudyError("hunt: n is both given and a factor of space. Keep one")
    factors = Space.of(space)
    fields = declaring.sides(fit, against, tolerance) | switches
    fields |= {"n": n, "seed": seed, "timeout": timeout, "failure_bound": failure_bound}
    fields |= {"margins": Margins() if margins is None else margins, "max_replicates": budget}
    own_truth = laws.truth if laws and truth is None else truth
    law = _Law(factors, laws.draw if laws else draw, 0 if against else own_truth, where, fields)
    _require_read(law, [fit, against or fit])
    if not isinstance(fields["margins"], Margins):
        raise wrong("margins", margins, "a Margins")
    count = search.candidates(budget, fields["margins"].alpha)
    spread = factors.spread(count, whole_number("seed", seed, -(2**128), 2**128))
    if not (points := list(itertools.islice(filter(law.allows, spread), count))):
        raise StudyError("hunt: where is false for every law that was tried")

    def run(stack: contextlib.ExitStack) -> HuntFinding:
        line = stack.enter_context(ProgressLine("hunt"))
        fitter = here.Fitter(
            stack,
            workers,
            is_apart=workers > 1 or timeout is not None,
            raising=False,
            watch=lambda spent: line.say(lambda: f"hunt: {spent:,} of at most {budget:,} fits"),
        )
        if against is not None:
            law.truth = declaring.estimands(law.study_of(points[:8])[0])
        course = search.Search(factors, law.study_of, law.allows, fitter, budget)
        return HuntFinding.of(course, course.worst(points), laws or draw, truth, n)

    return declaring.for_the_user(run)


@dataclasses.dataclass
class _Law:
    """What makes a study of some points."""

    space: Space
    draw: Any
    truth: Any
    where: Callable[..., object] | None
    fields: dict[str, Any]

    def allows(self, point: Point) -> bool:
        if self.where is None:
            return True
        given = self.space.values_at(point)
        return bool(self.where(**{k: given[k] for k in grids.reader("where", self.where, given)}))

    def study_of(self, points: list[Point]) -> tuple[Study, dict[str, Point]]:
        scenarios, named = grids.Scenarios(), dict[str, Point]()
        for point in points:
            levels = {k: {point[k]: v} for k, v in self.space.values_at(point).items()}
            own = grids.grid(self.draw, self.truth, None, **levels)
            scenarios.update(own)
            named |= dict.fromkeys(own, point)
        study = declaring.study("hunt", is_lenient=True, scenarios=scenarios, **self.fields)
        return study.with_its_truths(), named


def _require_read(law: _Law, fits: Sequence[Fit]) -> None:
    """A misspelt factor would leave its parameter at its default, and so never be hunted."""
    read = {
        "n",
        *grids.reader("draw", law.draw, law.space, 1, grids.size_parameter(law.draw, law.space)),
    }
    for fit in map(declaring.placed, fits):
        if callable(fit):
            read.update(grids.named(fit, law.space, 1))
        elif isinstance(fit, RMethod):
            # R has not started, so any word of its sources counts.
            for path in tasks.files_of("RMethod", fit, Path.cwd()):
                read.update(re.findall(r"\w+", path.read_text(errors="replace")))
    read |= {*grids.reader("truth", law.truth, law.space)} if callable(law.truth) else set()
    if unread := [name for name in law.space if name not in read]:
        raise StudyError(
            f"hunt: space has {listed(unread)}, which is no parameter of the law or of a fit"
        )
