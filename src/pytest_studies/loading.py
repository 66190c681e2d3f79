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
    """Read a study's or a benchmark's evidence, or what `Result.save` wrote.

    Parameters
    ----------
    folder
        The folder that holds `manifest.json`. If a file has changed since, it raises `StudyError`.

    Returns
    -------
    Result
        A benchmark's has `summary`, `plot`, `table`, `leaderboard` and `ademp`.

    Examples
    --------
    >>> from pytest_studies import Estimate, StudyRecord, grid, run
    >>> laws = grid(lambda rng, n: rng.normal(0, 1, n), truth=0, n=[25])
    >>> study = StudyRecord(slug="z", scenarios=laws, fit=lambda x: Estimate(x.mean(), 0.2), seed=1)
    >>> run(study).save("saved")
    >>> load("saved").passed
    True
    """
    if ownership.kind_of(Path(folder)) != "benchmark":
        return Result.load(folder)
    from pytest_studies.benchmark.lrdbench.stored import Stored
    from pytest_studies.benchmark.result import BenchmarkResult

    return BenchmarkResult(Stored.open(Path(folder)))
