"""`load`: the result of stored evidence."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_studies.evidence import ownership
from pytest_studies.study.result import Result

if TYPE_CHECKING:
    from pytest_studies.benchmark.result import BenchmarkResult


def load(folder: str | os.PathLike[str]) -> Result | BenchmarkResult:
    """Read a study's or a benchmark's evidence, or what `save` wrote, and check its hashes."""
    if ownership.kind_of(Path(folder)) != "benchmark":
        return Result.load(folder)
    from pytest_studies.benchmark.lrdbench.stored import Stored
    from pytest_studies.benchmark.result import BenchmarkResult

    return BenchmarkResult(Stored.open(Path(folder)))
