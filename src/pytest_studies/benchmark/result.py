"""What `load` returns for a benchmark."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from pytest_studies.benchmark import measured, page, plots
from pytest_studies.benchmark.lrdbench.stored import Stored
from pytest_studies.errors import StudyError, one_of
from pytest_studies.report import ademp, terminal
from pytest_studies.report.measured import ESTIMAND, Measured
from pytest_studies.report.paper import PaperTable
from pytest_studies.report.presenting import Presented


@dataclass(frozen=True, repr=False, eq=False)
class BenchmarkResult(Presented):
    """A benchmark's stored run. It plots and tabulates as a study's `Result` does."""

    _stored: Stored

    @cached_property
    def _cells(self) -> Measured:
        return measured.of(self._stored.analysis)[0]

    def _ademp(self) -> ademp.Design:
        return measured.described(self._stored.analysis, self._cells, self._stored.manifest)

    @property
    def passed(self) -> bool:
        """Whether every estimator ran, and every gate came out as expected."""
        return not any(self._stored.analysis.red.values())

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each estimator's metrics in each scenario, with their Monte Carlo errors."""
        own = self._cells.columns.items()
        pairs = (((name, each.values), (f"{name}_mcse", each.errors)) for name, each in own)
        numbers = pd.DataFrame(dict(each for pair in pairs for each in pair))
        return (
            self._cells.keys.drop(columns=ESTIMAND).infer_objects().join(numbers, lsuffix="_factor")
        )

    def leaderboard(self, name: str | None = None) -> PaperTable:
        """One by its name, or else the first. It has `to_latex`, `to_markdown` and `to_frame`."""
        analysis = self._stored.analysis
        if not analysis.standings:
            raise StudyError(f"the benchmark {analysis.spec.name!r} has no leaderboard")
        one_of(
            "the leaderboard", name := name or next(iter(analysis.standings)), analysis.standings
        )
        return PaperTable(page.leaderboard(analysis, name), page.leaderboard_grids(analysis)[name])

    def html(self) -> str:
        pictures = [plot.picture() for _, plot in plots.plots(self._stored.analysis)]
        return page.render(self._stored.analysis, self._stored.manifest, pictures)

    def __repr__(self) -> str:
        return terminal.Outcome(tables=page.headline_grids(self._stored.analysis)).text(
            colour=False
        )
