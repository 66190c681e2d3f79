"""What a table of rows is judged by, as plain declarations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pytest_studies.verdicts.margins import Margins

MATCHING = "matching implementation"
COMPARISON_KINDS = (MATCHING, "different estimator", "related target")
SCALES = ("identity", "log", "negative_log_complement")


def item_name(kind: str, key: Iterable[str]) -> str:
    """A verdict's stable name, such as `truth[subject-skewed-mean]`."""
    return f"{kind}[{'-'.join(key)}]"


@dataclass(frozen=True)
class Comparison:
    """A reference implementation, and how close the subject is meant to be to it."""

    name: str
    kind: str = MATCHING
    overrides: Mapping[str, str] = field(default_factory=dict)
    incomparable_se: tuple[str, ...] = ()

    def kind_of(self, scenario: str, estimand: str) -> str:
        default = self.overrides.get(f"{scenario}:*", self.kind)
        return self.overrides.get(f"{scenario}:{estimand}", default)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The margins, roles and switches of a judgement. Without a subject, every method gates."""

    margins: Margins = field(default_factory=Margins)
    seed: int = 0
    subject: str | None = None
    comparisons: tuple[Comparison, ...] = ()
    failure_bounds: Mapping[str, float] = field(default_factory=dict)
    calibrated: bool = False
    conservative: bool = False
    point_only: bool = False
    truth_varies: bool = False

    def bound(self, implementation: str | None) -> float:
        return self.failure_bounds.get(implementation or "", 0.0)
