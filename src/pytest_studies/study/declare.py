"""The objects from which a study is declared."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_studies.judging.margins import Margins
from pytest_studies.judging.terms import MATCHING

if TYPE_CHECKING:
    from pytest_studies.judging.families import Overrides

FILE_PATTERN = "study_*.py"
PathLike = str | os.PathLike


@dataclass(frozen=True)
class Scenario:
    """A law: `draw(rng, n)` gives a sample, and `truth` maps each estimand to its true value."""

    draw: Callable[..., Any]
    truth: Mapping[str, float | None]
    _: KW_ONLY
    n: int | None = None


@dataclass(frozen=True)
class Reference:
    """What references in either language have in common."""

    name: str
    _: KW_ONLY
    scenarios: Sequence[str] | None = None
    comparison: str = MATCHING
    comparison_overrides: Mapping[str, str] = field(default_factory=dict)
    unmatched: Sequence[str] | Mapping[str, str] = ()
    incomparable_se: Sequence[str] = ()
    #: In SEs. Every sample of a matching implementation must then agree to it.
    tolerance: float | None = None
    sources: Sequence[PathLike] = ()
    pending: str | None = None
    from_subject: bool = False


@dataclass(frozen=True)
class RReference(Reference):
    """An R script that defines `fit(data, ...)`, to compare the subject with."""

    script: PathLike
    _: KW_ONLY
    packages: Mapping[str, str] = field(default_factory=dict)
    args: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PyReference(Reference):
    """Another Python implementation, to compare the subject with."""

    fit: Callable[..., Any]


@dataclass(frozen=True)
class Cell:
    """One test of a property: an estimator on a law at a size, judged by its family's rule.

    A name `label__kind` ties the cells of one label together. What is left out comes from the
    study. A control with a `base` is derived from that cell of its family, and is not fitted.
    """

    family: str
    name: str
    _: KW_ONLY
    scenario: str | Scenario | None = None
    estimand: str | None = None
    role: str = "positive"
    fit: Callable[..., Any] | None = None
    n: int | None = None
    replicates: int | None = None
    efficiency_bound: float | None = None
    verdict_replicates: int | None = None
    pair: str | None = None
    base: str | None = None
    #: The rejection rate that is expected, for the planner. It decides no verdict.
    power: float | None = None


@dataclass(frozen=True)
class Amendment:
    """The reason for a change of design that was made after a verdict."""

    reason: str


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyRecord:
    """A study: laws with known truths, an estimator, and what it must be shown to do."""

    slug: str
    scenarios: Mapping[str, Scenario]
    fit: Callable[..., Any]
    n: int | None = None
    replicates: int
    seed: int
    references: Sequence[Reference] = ()
    subject: str = "subject"
    margins: Margins = field(default_factory=Margins)
    calibrated: bool = False
    conservative: bool = False
    point_only: bool = False
    truth_varies_by_replicate: bool = False
    failure_bound: float | Mapping[str, float] = 0.0
    recorded_errors: Sequence[type[Exception]] = ()
    timeout: float | None = None
    publication_policy: str = "gated"
    red_cells: Mapping[str, Any] = field(default_factory=dict)
    cells: Sequence[Cell] = ()
    rules: Overrides = field(default_factory=dict)
    witness: Callable[[Any], float] | None = None
    summarizer: Callable[..., Any] | None = None
    optional_packages: Sequence[str] = ()
    modules: Sequence[PathLike] = ()
    known_gaps: Sequence[PathLike] = ()
    amendments: Sequence[Amendment] = ()
    document: PathLike | Sequence[PathLike] = ()
    descriptions: Mapping[str, str] = field(default_factory=dict)
    limitations: str | Sequence[str] = ()
    comparator_survey: Mapping[str, str] = field(default_factory=dict)
    #: The study file whose import made this record. Another that imports it does not own it.
    declared_in: Path | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        from pytest_studies.study import validation

        validation.check(self)
        frame = inspect.currentframe()
        while frame and not (
            frame.f_code.co_name == "<module>"
            and Path(frame.f_code.co_filename).match(FILE_PATTERN)
        ):
            frame = frame.f_back
        if frame:
            object.__setattr__(self, "declared_in", Path(frame.f_code.co_filename).resolve())

    def scenarios_of(self, reference: Reference) -> list[str]:
        return list(self.scenarios if reference.scenarios is None else reference.scenarios)

    def bound_of(self, implementation: str) -> float:
        bound = self.failure_bound
        return float(bound.get(implementation, 0) if isinstance(bound, Mapping) else bound)

    def law_of(self, cell: Cell) -> tuple[str | None, Scenario]:
        """A cell's scenario, and its name if the study gives it one."""
        if isinstance(cell.scenario, Scenario):
            names = (
                name for name, each in self.scenarios.items() if each.draw is cell.scenario.draw
            )
            return next(names, None), cell.scenario
        name = cell.scenario or next(iter(self.scenarios))
        return name, self.scenarios[name]
