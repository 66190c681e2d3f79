"""What a table of rows is judged by, as plain declarations."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_studies.errors import StudyError, finite_number, wrong
from pytest_studies.judging.kinds import Kind
from pytest_studies.judging.looks import Looks
from pytest_studies.judging.margins import Margins

MATCHING = "matching implementation"
COMPARISON_KINDS = (MATCHING, "different estimator", "related target")
SCALES = ("identity", "log", "negative_log_complement")


def item_name(kind: str, key: Iterable[str]) -> str:
    """A verdict's stable name, such as `truth[subject-skewed-mean]`."""
    return f"{kind}[{'-'.join(key)}]"


def check_tolerance(field: str, tolerance: object, kinds: Iterable[str]) -> None:
    """Refuse a reference's tolerance that is no distance, or that no comparison would read."""
    if tolerance is not None and finite_number(field, tolerance) < 0:
        raise wrong(field, tolerance, "a number of standard errors, 0 or more")
    if tolerance is not None and MATCHING not in kinds:
        raise StudyError(f"{field} is {tolerance!r}, but only a {MATCHING} has one")


@dataclass(frozen=True)
class Comparison:
    """A reference implementation, and how close the subject is meant to be to it."""

    name: str
    kind: str = MATCHING
    overrides: Mapping[str, str] = field(default_factory=dict)
    incomparable_se: tuple[str, ...] = ()
    #: In SEs. Where it is given, every sample of a matching implementation must agree to it.
    tolerance: float | None = None

    def kind_of(self, scenario: str, estimand: str) -> str:
        default = self.overrides.get(f"{scenario}:*", self.kind)
        return self.overrides.get(f"{scenario}:{estimand}", default)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The margins, roles and switches of a judgement. Without a subject, every method gates."""

    margins: Margins = field(default_factory=Margins)
    seed: int = 0
    subject: str | None = None
    #: The methods that are compared as equals, where there are several. The subject may be one.
    methods: tuple[str, ...] = ()
    #: The methods whose verdicts cannot turn the run red.
    ungated: Collection[str] = ()
    #: The scenarios of a grid. They share their resamples, which saves drawing them for each.
    gridded: Collection[str] = ()
    comparisons: tuple[Comparison, ...] = ()
    failure_bounds: Mapping[str, float] = field(default_factory=dict)
    calibrated: bool = False
    conservative: bool = False
    point_only: bool = False
    truth_varies: bool = False
    #: Without one, all that is judged is whether the references agree with the subject.
    has_truth: bool = True
    #: Whether a gating method with too few rows to judge fails, and is no error.
    is_lenient: bool = False
    #: Whether tipping points are searched for. They decide nothing, and no check compares them.
    tips: bool = True
    #: The kinds of answer other than estimates, by name.
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    #: By scenario and estimand: the declared truths, and the errors of simulated ones.
    truths: Mapping[Any, Any] = field(default_factory=dict)
    truth_errors: Mapping[Any, float] = field(default_factory=dict)
    #: Where the run stopped at one of several looks.
    looks: Looks | None = None

    @property
    def level(self) -> float:
        """That of each Monte Carlo interval."""
        confidence = self.margins.confidence_level
        return self.looks.level(confidence) if self.looks else confidence

    def gates(self, implementation: str | None) -> bool:
        """Whether its verdicts can turn the run red. A reference's own never do."""
        is_ours = self.subject in (None, implementation) or implementation in self.methods
        return is_ours and implementation not in self.ungated

    def bound(self, implementation: str | None) -> float:
        return self.failure_bounds.get(implementation or "", 0.0)
