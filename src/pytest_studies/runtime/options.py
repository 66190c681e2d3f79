"""The command-line options that bear on a run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path | None = None
    smoke: bool = False
    skip_r: bool = False
    recording: bool = True
    cluster: str | None = None
    fresh: bool = False
    refit: tuple[str, ...] = ()
    refit_reason: str | None = None
    probe_seconds: float = 20.0
    #: For cross-checks: another seed than the declared one, and the phases to run.
    seed: int | None = None
    phases: str = "12345"
    command: str = ""
