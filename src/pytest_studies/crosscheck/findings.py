"""What a cross-check finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

PASS, FAIL, INFO = "PASS", "FAIL", "INFO"
ON_THE_SCALE_OF_SES = "within the precision of the fits"
PHASES = {
    "0": "Set-up",
    "1": "Intake",
    "2": "Transformations",
    "3": "Consistency",
    "4": "Reproducibility",
    "5": "Triangulation",
}
_PREFIXES = {
    **dict.fromkeys(("config", "run"), "0"),
    **dict.fromkeys(("consistency", "group", "spot"), "3"),
    "intake": "1",
    "transform": "2",
    "repro": "4",
    "triangulate": "5",
}


def phase_of(name: str) -> str:
    return _PREFIXES[name.partition(":")[0]]


def status_of(holds: bool) -> str:
    return PASS if holds else FAIL


def shown(value: float | None) -> str:
    return "missing" if value is None else f"{value:.10g}"


@dataclass(frozen=True)
class CheckResult:
    name: str
    description: str
    status: str
    detail: str
    #: An INFO that deserves a warning.
    doubtful: bool = False

    @property
    def phase(self) -> str:
        return phase_of(self.name)


@dataclass(frozen=True)
class Compared:
    """One statistic on the two sides."""

    stat: str
    python: float | None
    r: float | None
    delta: float | None
    match: bool
    note: str


@dataclass
class Verification:
    """Everything that one run found, and what it left out."""

    seed: int | None
    phases: str
    findings: list[CheckResult] = field(default_factory=list)
    comparison: list[Compared] = field(default_factory=list)
    #: The steps that finished, of `config:valid`, `run:python` and the like.
    finished: list[str] = field(default_factory=list)
    statistics: list[str] = field(default_factory=list)
    intake: dict[str, Any] = field(default_factory=dict)
    messages: list[list[Any]] = field(default_factory=list[Any])
    r_version: str | None = None
    #: Whether R was given our reading of the data, rather than the file.
    r_read_a_copy: bool = False
    #: What makes the run partial: a skipped phase, R skipped, or another seed.
    departures: list[str] = field(default_factory=list)
    #: The recipe: the files that were seen to be read, and the packages that were loaded.
    made_by: dict[str, Any] = field(default_factory=dict)

    def having(self, status: str, phases: str = "012345") -> list[CheckResult]:
        return [each for each in self.findings if each.status == status and each.phase in phases]

    @property
    def passed(self) -> bool:
        return not self.having(FAIL)
