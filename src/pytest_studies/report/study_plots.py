"""The plots of a study, from its tables."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pytest_studies.answers import registry
from pytest_studies.errors import StudyError
from pytest_studies.judging import kind_rows, rows, scales
from pytest_studies.judging.families import RUNGS
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.plan import label_and_kind
from pytest_studies.judging.primary import ROWS
from pytest_studies.report import charts, study_measures
from pytest_studies.report.figures import BLUE, GREY, RED, Plot, short
from pytest_studies.report.measured import Measured

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 12
_MOST_POINTS = 1500
_OWN = {kind.picture[0]: kind for kind in registry.KINDS.values()}
#: The plots of a cell's replicates.
KINDS = ("zip", "bland-altman", *_OWN)
EXPLANATIONS = {
    **charts.EXPLANATIONS,
    "zip": "Each replicate's interval around the truth, ranked by how far it is "
    "off, for its width. Orange ones miss, and should fill only the part above the dashed line.",
    "bland-altman": "One method less the other on each sample, against their mean. The lines "
    "are the mean difference and 1.96 standard deviations on each side.",
    "rate": "The spread of the estimates and the mean standard error, against the sample size. The "
    "dashed line has the slope of one over root n.",
    **dict(kind.picture for kind in _OWN.values()),
}
Painter = Callable[["Axes"], None]


class CellPainters:
    """The rows of a study's cells. `base` is the method that others are compared with."""

    def __init__(self, frame: pd.DataFrame, design: Mapping[str, Any], base: str) -> None:
        self._frame, self._margins, self._base = frame, Margins(**design["margins"]), base
        self._positions = frame.groupby(rows.KEY, observed=True).indices

    def _of(self, key: tuple[str, ...]) -> pd.DataFrame:
        return self._frame.iloc[self._positions.get(key, [])]

    def painter(self, kind: str, key: tuple[str, ...]) -> Painter | None:
        """None if the cell has no such plot."""
        cell = self._of(key)
        if len(cell) < 2:
            return None
        own = registry.KINDS.get(kind_rows.names(cell[:1])[0])
        if kind == "bland-altman":
            column = own.compared if own else "estimate"
            first, second = (
                pd.Series(rows.numbers(each, column), each["replicate"])
                for each in (self._of((self._base, *key[1:])), cell)
            )
            is_drawn = key[0] != self._base and (first - second).count() > 1
            return partial(_bland_altman, first, second, self._base) if is_drawn else None
        if kind == "zip":
            is_drawn = own is None and cell["covered"].notna().any()
            return partial(_zip, cell, self._margins.alpha) if is_drawn else None
        is_drawn = own is _OWN[kind]
        return (
            partial(_OWN[kind].plot, partial(rows.numbers, cell), self._margins)
            if is_drawn
            else None
        )

    def plot(self, kind: str, cells: Measured, row: str | None, col: str | None) -> Plot:
        """A panel for each cell."""
        keys = cells.keys[rows.KEY].itertuples(index=False, name=None)
        painters = {at: own for at, key in enumerate(keys) if (own := self.painter(kind, key))}
        if not painters:
            raise StudyError(f"none of these cells has what a {kind} plot shows")
        shape, parts = charts.panels(cells.taken(list(painters)), (), row, col)
        each = list(painters.values())
        panels = [(at, title, each[chosen[0]]) for at, title, chosen in parts]
        draw = partial(charts.draw_panels, shape=shape, painters=panels)
        return Plot(kind, kind, draw, (2.7 * shape[1], 2.3 * shape[0]))


def _alone(paint: Painter, figure: Figure) -> None:
    paint(figure.subplots())


def plots(
    frames: Mapping[str, pd.DataFrame], design: Mapping[str, Any], order: Sequence[int]
) -> Iterator[Plot]:
    """A page's plots. `order` has the summary's rows, with those that matter most first."""
    cells = study_measures.of_summary(frames["summary.csv"], design)
    yield from charts.overview(cells)
    own = CellPainters(frames[ROWS], design, next(iter(cells.methods), ""))
    keys = list(cells.keys[rows.KEY].iloc[list(order)].itertuples(index=False, name=None))
    references = set(frames["equivalence.csv"]["reference"])
    present = set(kind_rows.names(frames["summary.csv"]))
    for kind in (
        *(k for k, each in _OWN.items() if each.name in present),
        *["zip"] * ("" in present),
        "bland-altman",
    ):
        wanted = (key for key in keys if (key[0] in references) == (kind == "bland-altman"))
        drawn = ((key, paint) for key in wanted if (paint := own.painter(kind, key)))
        for key, paint in itertools.islice(drawn, MOST_PANELS):
            yield Plot(kind, ", ".join(key), partial(_alone, paint))
    if "properties.csv" in frames:
        rungs = frames["properties.csv"].query(
            "property == @RUNGS and n > 0", local_dict={"RUNGS": RUNGS}
        )
        for label, ladder in rungs.groupby(rungs["cell"].map(lambda cell: label_and_kind(cell)[0])):
            yield Plot("rate", label or "the estimator", partial(_rate, ladder.sort_values("n")))


def _thinned(count: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(int))


def _zip(cell: pd.DataFrame, alpha: float, axes: Axes) -> None:
    truth = rows.numbers(cell, "truth")
    error = rows.numbers(cell, "inference_estimate") - scales.forward(truth, rows.scale_codes(cell))
    lower, upper = (rows.numbers(cell, end) - truth for end in ("ci_lower", "ci_upper"))
    distance = abs(error) / rows.yardsticks(cell)
    if cell["std_error"].isna().all():
        # An interval given alone need not be symmetric, so it is ranked by its own ends.
        distance = abs(lower + upper) / np.where(upper > lower, upper - lower, np.nan)
    distance[np.isnan(distance) & (error == 0)] = 0
    order = np.argsort(distance, kind="stable")[_thinned(len(cell))]
    lower, upper = lower[order], upper[order]
    covered, centile = rows.numbers(cell, "covered")[order] == 1, np.linspace(0, 100, len(order))
    for chosen, shade in ((covered, "#9cc3de"), (~covered, RED)):
        # One broken line draws far faster than a line for each interval.
        ends = np.column_stack([lower, upper, np.full(len(order), np.nan)])[chosen]
        axes.plot(ends.ravel(), centile[chosen].repeat(3), color=shade, linewidth=0.4)
        if (flat := chosen & (lower == upper)).any():
            axes.plot(lower[flat], centile[flat], ".", color=shade, markersize=1)
    axes.axvline(0, color="black", linewidth=0.7)
    axes.axhline(100 * (1 - alpha), color="black", linewidth=0.7, linestyle="--")
    axes.set(
        xlabel="interval less the truth", ylabel="centile of |z|", yticks=[0, 50, 100 * (1 - alpha)]
    )
    axes.locator_params(axis="x", nbins=4)


def _bland_altman(first: pd.Series, second: pd.Series, base: str, axes: Axes) -> None:
    difference, middle = (first - second).dropna(), ((first + second) / 2).dropna()
    shown = np.union1d(_thinned(len(difference)), [difference.argmin(), difference.argmax()])
    # Rounding error is no difference.
    if difference.abs().max() < (reach := 1e-7 * middle.abs().max()):
        difference *= 0
        axes.set_ylim(-1e4 * reach, 1e4 * reach)
    axes.plot(middle.iloc[shown], difference.iloc[shown], ".", color=BLUE, markersize=1.5)
    for reach, style in ((0, "-"), (-1.96, "--"), (1.96, "--")):
        axes.axhline(difference.mean() + reach * difference.std(), color="black", lw=0.7, ls=style)
    axes.set(xlabel="mean of the two", ylabel=f"{short(base, 20)} less it")
    axes.locator_params(nbins=4)


def _rate(ladder: pd.DataFrame, figure: Figure) -> None:
    sizes, spread = rows.numbers(ladder, "n"), rows.numbers(ladder, "empirical_se")
    axes = figure.subplots()
    axes.loglog(sizes, spread[0] * (sizes / sizes[0]) ** -0.5, "--", color=GREY)
    axes.loglog(sizes, spread, "o-", color=BLUE, markersize=4, label="empirical SD")
    if ladder["mean_std_error"].notna().any():
        axes.loglog(sizes, rows.numbers(ladder, "mean_std_error"), "x", color=RED, label="mean SE")
    axes.minorticks_off()
    axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    axes.set_yticks(spread, [f"{value:.2g}" for value in spread])
    axes.set(xlabel="n")
    axes.legend()
