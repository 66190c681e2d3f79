"""The figures that a manifest may ask for. One without data is not drawn."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pytest_studies.benchmark.analysis import Analysis, MetricInterval, MetricRow
from pytest_studies.report.figures import BLUE, Plot, colour, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST = 40
#: Values by series, and then by position on the axis.
Points = dict[str, dict[str, float]]


def _points(
    analysis: Analysis, wanted: Callable[[MetricRow], object], position: Callable[[int, int], str]
) -> Points:
    """The first wanted metric's cell values, averaged where cells share a position."""
    rows = [row for row in analysis.rows if row.place and wanted(row) and math.isfinite(row.value)]
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in (row for row in rows if row.metric == rows[0].metric and row.place):
        found[row.subject][position(*row.place)].append(row.value)  # type: ignore[misc]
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
        handles += axes.plot(x, y, marker="os^D"[index // 7 % 4], color=colour(index), markersize=4)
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
        axes.set_xlabel(name)
        axes.locator_params(axis="x", nbins=4)
    panels[0].set_yticks(range(len(subjects)), [short(name) for name in subjects])
    panels[0].invert_yaxis()


def plots(analysis: Analysis) -> Iterator[tuple[str, Plot]]:
    spec = analysis.spec

    def operator(_: int, v: int) -> str:
        return spec.condition_names[v]

    kinds = {
        "degradation_curve": (
            _curves,
            "absolute drift",
            operator,
            lambda r: r.metric.name in ("estimate_drift", "absolute_estimate_drift"),
        ),
        "disagreement_heatmap": (
            _heatmap,
            "disagreement",
            spec.place,
            lambda r: r.metric.kind.scope == "estimators",
        ),
        "sensitivity_heatmap": (
            _heatmap,
            "sensitivity to variants",
            spec.place,
            lambda r: r.metric.kind.scope == "variants",
        ),
        "false_positive_lrd": (
            _curves,
            "false-positive rate",
            spec.place,
            lambda r: "null_max" in r.metric.options,
        ),
    }
    for name in dict.fromkeys(spec.report["figure_set"]):
        if name in kinds:
            draw, label, position, wanted = kinds[name]
            if points := _points(analysis, wanted, position):
                yield name, Plot(name, label.capitalize(), partial(draw, points, label), (8, 4.5))
        elif found := [each for each in analysis.intervals if each.place is None]:
            yield (
                name,
                Plot(
                    name, "Global values with their intervals", partial(_intervals, found), (8, 3.5)
                ),
            )
