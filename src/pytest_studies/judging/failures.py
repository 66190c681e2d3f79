"""The record of a replicate that gave no row."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Failure:
    implementation: str
    #: The scenario that lost it, or the property cells that share its fit.
    places: tuple[str, ...]
    replicate: int
    #: Empty if every estimand was lost.
    estimand: str
    kind: str
    message: str
    error_type: str = ""
    #: The method whose bound it counts against, where that is another.
    blamed: str | None = None
    #: Kept for the first few replicates, and never published.
    traceback: str = field(default="", compare=False)

    @property
    def charged_to(self) -> str:
        return self.blamed or self.implementation

    @property
    def timed_out(self) -> bool:
        return self.error_type == "TimeoutError"

    def __str__(self) -> str:
        cause = ": ".join(filter(None, (self.error_type, self.message)))
        return f"{self.implementation} lost replicate {self.replicate}: {cause}"
