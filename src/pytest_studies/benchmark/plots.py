"""The figures that a manifest may ask for. One without data is not drawn."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pytest_studies.benchmark.analysis import Analysis, MetricInterval
from pytest_studies.benchmark.catalog import METRICS
from pytest_studies.benchmark.measured import centre_of
from pytest_studies.benchmark.spec import Metric
from pytest_studies.report.figures import BLUE, Plot, colour, marker, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST = 40
#: Values by series, and then by position on the axis.
Points = dict[str, dict[str, float]]


def _points(analysis: Analysis, figure: _OfCells) -> Points:
    """Its metric's cell values, averaged where cells share a position."""
    spec = analysis.spec
    rows = [row for row in analysis.rows if figure.wanted(row.metric) and math.isfinite(row.value)]
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.place and row.metric == rows[0].metric:
            at = (
                spec.condition_names[row.place[1]] if figure.by_operator else spec.place(*row.place)
            )
            found[row.subject][at].append(row.value)
    return {
        name: {at: float(np.mean(v)) for at, v in list(own.items())[:_MOST]}
        for name, own in list(found.items())[:_MOST]
    }


def _axis(points: Points) -> list[str]:
    return list(dict.fromkeys(at for own in points.values() for at in own))


def _curves(points: Points, label: str, figure: Figure) -> None:
    axes, positions, handles = figure.subplots(), _axis(points), []
    for index, own in enumerate(points.values()):
        x, y = list[float](), list[float]()
        for at, name in enumerate(positions):
            # A line joins only the severities of one operator.
            if at and positions[at - 1].partition("(")[0] != name.partition("(")[0]:
                x, y = [*x, math.nan], [*y, math.nan]
            x, y = [*x, at], [*y, own.get(name, math.nan)]
        handles += axes.plot(x, y, marker=marker(index), color=colour(index), markersize=4)
    axes.set_xticks(
        range(len(positions)), [short(name) for name in positions], rotation=25, ha="right"
    )
    axes.set(ylabel=label, ylim=(0, None))
    figure.legend(handles, [short(name) for name in points], loc="outside right upper")


def _heatmap(points: Points, label: str, figure: Figure) -> None:
    axes, positions = figure.subplots(), _axis(points)
    image = axes.imshow(
        [[own.get(at, math.nan) for at in positions] for own in points.values()],
        aspect="auto",
        vmin=0,
    )
    axes.set_xticks(
        range(len(positions)), [short(name) for name in positions], rotation=40, ha="right"
    )
    axes.set_yticks(range(len(points)), [short(name) for name in points])
    figure.colorbar(image, label=label)


def _intervals(intervals: list[MetricInterval], figure: Figure) -> None:
    names = list(dict.fromkeys(each.metric.column for each in intervals))[:4]
    subjects = list(dict.fromkeys(each.subject for each in intervals))[:_MOST]
    panels = figure.subplots(1, len(names), squeeze=False, sharey=True)[0]
    for axes, name in zip(panels, names, strict=True):
        own = [
            each for each in intervals if each.metric.column == name and each.subject in subjects
        ]
        y = [subjects.index(each.subject) for each in own]
        axes.hlines(y, [each.low for each in own], [each.high for each in own], color=BLUE)
        axes.plot([each.value for each in own], y, "o", color=BLUE, markersize=4)
        axes.set_xlabel(name + " (signs cancel)" * (centre_of(own[0].metric) is not None))
        axes.locator_params(axis="x", nbins=4)
    panels[0].set_yticks(range(len(subjects)), [short(name) for name in subjects])
    panels[0].invert_yaxis()


@dataclass(frozen=True)
class _OfCells:
    """A figure of the first metric that is `wanted`, against the cells or only their operators."""

    draw: Callable[[Points, str, Figure], None]
    label: str
    wanted: Callable[[Metric], bool]
    by_operator: bool = False


_FIGURES = {
    "degradation_curve": _OfCells(
        _curves, "absolute drift", lambda m: m.kind is METRICS["estimate_drift"], by_operator=True
    ),
    "disagreement_heatmap": _OfCells(
        _heatmap, "disagreement", lambda m: m.kind.scope == "estimators"
    ),
    "sensitivity_heatmap": _OfCells(
        _heatmap, "sensitivity to variants", lambda m: m.kind.scope == "variants"
    ),
    "false_positive_lrd": _OfCells(
        _curves, "false-positive rate", lambda m: "null_max" in m.options
    ),
}


def plots(analysis: Analysis) -> Iterator[tuple[str, Plot]]:
    overall = [each for each in analysis.intervals if each.place is None]
    for name in dict.fromkeys(analysis.spec.report.figure_set):
        if own := _FIGURES.get(name):
            if points := _points(analysis, own):
                draw = partial(own.draw, points, own.label)
                yield name, Plot(name, own.label.capitalize(), draw, (8, 4.5))
        elif overall:
            draw = partial(_intervals, overall)
            yield name, Plot(name, "Global values with their intervals", draw, (8, 3.5))
