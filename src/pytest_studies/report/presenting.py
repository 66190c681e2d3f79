"""What the result of a study and that of a benchmark can both show."""

from __future__ import annotations

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_studies.errors import StudyError, nearest
from pytest_studies.report import ademp, charts, paper
from pytest_studies.report.figures import Plot
from pytest_studies.report.measured import METHOD, Measured

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Presented(ABC):
    #: Its plots of replicates.
    _own_plots: ClassVar[Sequence[str]] = ()

    @property
    @abstractmethod
    def _cells(self) -> Measured: ...

    @abstractmethod
    def _ademp(self) -> ademp.Design: ...

    @abstractmethod
    def html(self) -> str:
        """The report, as one self-contained page."""

    def _own_plot(self, kind: str, cells: Measured, row: str | None, col: str | None) -> Plot:
        raise NotImplementedError

    def plot(
        self,
        kind: str = "lollipop",
        measure: str | Sequence[str] | None = None,
        *,
        x: str | None = None,
        row: str | None = None,
        col: str | None = None,
        **where: Any,
    ) -> Figure:
        """A matplotlib figure. Nothing is averaged: whatever else varies gets panels of its own.

        Parameters
        ----------
        kind
            Of measures, with 1.96 Monte Carlo errors: "lines", "nested-loop", "heat-map" or
            "lollipop". Of a study's replicates: "zip", "bland-altman", "p-value", "interval",
            "discovery", "rank" or "score".
        measure
            A column of `summary`, such as "coverage", or several. "power" and "size" stand for
            the rejection rate.
        x, row, col
            The factor along the axis, and those that make rows and columns of panels. "method",
            "scenario" and "estimand" count as factors.
        **where
            Keeps only these levels, such as `n=[20, 40]` or `method="wald"`.
        """
        known = {re.sub("-|s$", "", name): name for name in (*charts.KINDS, *self._own_plots)}
        if (found := known.get(re.sub(r"[-_ ]|s$", "", str(kind).casefold()))) is None:
            raise StudyError(f"{kind!r} is no kind of plot. {nearest(kind, known.values())}")
        cells = self._chosen(where)
        x, row, col = (each and cells.key(each) for each in (x, row, col))
        if found in self._own_plots:
            if x:
                raise StudyError(f"a {found} plot is of each cell's replicates, and so has no x")
            return self._own_plot(found, cells, row, col).figure()
        if x == METHOD:
            raise StudyError("methods are told apart by colour, row or col, and cannot be the x")
        measures = [measure] if isinstance(measure, str) else list(measure or cells.leading[:1])
        return charts.plot(found, cells, measures, x, row, col).figure()

    def table(
        self, measures: str | Sequence[str] | None = None, *, errors: bool = True, **where: Any
    ) -> paper.PaperTable:
        """A paper's table, with factors down and methods across.

        Each value is rounded to the first digit of its Monte Carlo error, which follows in brackets
        unless `errors` is false. `measures` and `where` are as for `plot`. The table has
        `to_latex`, `to_markdown` and `to_frame`.
        """
        cells = self._chosen(where)
        return paper.of_measures(
            cells, cells.leading if measures is None else measures, errors=errors
        )

    def _chosen(self, where: dict[str, Any]) -> Measured:
        if not self._cells.columns:
            raise StudyError("no scenario of this result has a measure to show")
        return self._cells.only(where)

    def ademp(self) -> str:
        """The design in Markdown, for a paper: aims, data, estimands, methods and performance."""
        return ademp.markdown(self._ademp())

    def _repr_html_(self) -> str:
        # Without a base of its own, a link within the page would lead to the notebook's address.
        page = html.escape(self.html().replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width:100%;height:40em"
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="{style}"></iframe>'
