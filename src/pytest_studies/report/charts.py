"""Plots of measures over scenarios. Each error bar reaches 1.96 Monte Carlo errors."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed
from pytest_studies.report.figures import GREY, Plot, colour, marker, short
from pytest_studies.report.measured import ESTIMAND, METHOD, SCENARIO, Column, Measured, level_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_LABELS, _Z = 64, 60, 1.96


def panels(
    cells: Measured, spent: Sequence[str], row: str | None, col: str | None
) -> tuple[tuple[int, int], list[tuple[int, str, np.ndarray]]]:
    """The shape of a grid of panels, and each one's place in it, its title and its cells.

    Whatever varies, and is neither `spent` nor given a side, gets panels too. Nothing is averaged.
    """
    given = [each for each in (row, col) if each]
    if len({*given, *spent}) < len(given) + len(spent):
        raise StudyError(f"{listed([*spent, *given])} must all differ")
    varying = [METHOD] * (len(cells.methods) > 1) + cells.factors
    used = {*spent, *given}
    used |= set(cells.keys) - {METHOD, ESTIMAND} if SCENARIO in used else set()
    rest = [name for name in varying if name not in used]
    down, across = [*[row] * bool(row), *rest * bool(col)], [col] if col else rest
    rows, columns = (pd.factorize(cells.labels(each))[0] for each in (down, across))  # type: ignore[arg-type]
    width = int(columns.max()) + 1
    at, titles = rows * width + columns, cells.labels([*down, *across])  # type: ignore[list-item]
    if (count := (rows.max() + 1) * width) > _MOST_PANELS:
        raise StudyError(
            f"that would be {count:,} panels, and the limit is {_MOST_PANELS}. Choose some levels "
            f"of {listed([*down, *across])}, as in {(down or across)[0]}=[...]"
        )
    width = width if given else min(width, 4)
    groups = pd.Series(at).groupby(at).indices
    return (math.ceil(count / width), width), [(k, titles[v[0]], v) for k, v in groups.items()]


def draw_panels(
    figure: Figure, shape: tuple[int, int], painters: Sequence[tuple[int, str, Any]], **shared: Any
) -> None:
    every = list(figure.subplots(*shape, squeeze=False, **shared).flat)
    for at, title, paint in painters:
        paint(every[at])
        every[at].set_title(
            short(title, 60).replace(", ", ",\n" if len(title) > 34 else ", ", 1), fontsize=8
        )
    for at in set(range(len(every))) - {each[0] for each in painters}:
        every[at].remove()


def _legend(figure: Figure, methods: Sequence[str]) -> None:
    from matplotlib.lines import Line2D

    if methods[1:]:
        handles = [
            Line2D([], [], color=colour(i), marker=marker(i), ms=4) for i in range(len(methods))
        ]
        figure.legend(handles, [short(each, 30) for each in methods], loc="outside right upper")


def _by_method(cells: Measured, methods: Sequence[str]) -> list[tuple[int, np.ndarray]]:
    """Each one's number, which gives its colour, and its cells."""
    own = cells.keys[METHOD].to_numpy()
    return [(i, at) for i, name in enumerate(methods) if len(at := np.flatnonzero(own == name))]


def _is_numeric(levels: pd.Series) -> bool:
    return all(isinstance(each, numbers.Real) and not isinstance(each, bool) for each in levels)


def _tick(axis: Any, labels: Sequence[str], **style: Any) -> None:
    """Every label or, of very many, evenly spaced ones."""
    kept = range(0, len(labels), math.ceil(len(labels) / _MOST_LABELS))
    axis.set_ticks(kept, [short(labels[at]) for at in kept], **style)


def _lines(
    axes: Axes, cells: Measured, column: Column, along: Sequence[str], methods: Sequence[str]
) -> None:
    levels, own = cells.keys[along[0]], _by_method(cells, methods)
    if _is_numeric(levels):
        x = levels.to_numpy(float)
        if x.min() > 0 and x.max() >= 20 * x.min():
            axes.set_xscale("log")
        if len(ticks := np.unique(x[np.isfinite(x)])) <= 6:
            axes.minorticks_off()
            axes.set_xticks(ticks, [f"{each:g}" for each in ticks])
    else:
        x, labels = pd.factorize(levels.map(level_text))
        _tick(axes.xaxis, list(labels), rotation=30, ha="right")
    for i, at in own:
        at = at[np.argsort(x[at], kind="stable")]
        style: Any = {"color": colour(i), "marker": marker(i), "ms": 3, "lw": 1, "elinewidth": 0.7}
        axes.errorbar(x[at], column.values[at], _Z * column.errors[at], **style)
    if column.ideal is not None:
        axes.axhline(column.ideal, color=GREY, linewidth=0.7, zorder=0)
    axes.set(xlabel=along[0], ylabel=column.title)


def _lollipop(
    axes: Axes, cells: Measured, column: Column, along: Sequence[str], methods: Sequence[str]
) -> None:
    (places, labels), foot = pd.factorize(cells.labels(along)), column.ideal or 0
    for i, at in _by_method(cells, methods):
        y, x = places[at] + 0.7 * ((i + 0.5) / len(methods) - 0.5), column.values[at]
        reach = _Z * column.errors[at]
        axes.hlines(y, foot, x, color=colour(i), linewidth=0.8)
        axes.plot([*(x - reach), *(x + reach)], [*y, *y], "|", color=colour(i), ms=4)
        axes.plot(x, y, marker(i), color=colour(i), markersize=3)
    axes.axvline(foot, color=GREY, linewidth=0.7)
    axes.set(xlabel=column.title, ylim=(len(labels) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=4)
    _tick(axes.yaxis, list(labels))


def _heat_map(
    axes: Axes,
    cells: Measured,
    column: Column,
    along: Sequence[str],
    methods: Sequence[str],
    whole: Column,
) -> None:
    """Its colours are those of the `whole` measure, so that panels can be compared."""
    places, labels = pd.factorize(cells.labels(along))
    across, values = (
        cells.keys[METHOD].map(list(methods).index).to_numpy(int),
        np.full((len(labels), len(methods)), np.nan),
    )
    values[places, across] = column.values
    finite = whole.values[np.isfinite(whole.values)]
    low, high, palette = finite.min(initial=np.inf), finite.max(initial=-np.inf), "cividis"
    if column.ideal is not None:
        reach = abs(finite - column.ideal).max(initial=0) or 1
        low, high, palette = column.ideal - reach, column.ideal + reach, "PuOr"
    image = axes.imshow(values, palette, aspect="auto", vmin=low, vmax=high, interpolation="none")
    if len(labels) <= _MOST_LABELS:
        for y, x, value, text in zip(places, across, column.values, column.texts(), strict=True):
            is_dark = np.dot(image.to_rgba(value)[:3], (0.3, 0.6, 0.1)) < 0.5
            axes.text(
                x,
                y,
                text,
                ha="center",
                va="center",
                fontsize=6.5,
                color="white" if is_dark else "black",
            )
    _tick(axes.yaxis, list(labels))
    _tick(axes.xaxis, methods, rotation=20, ha="right")
    bar = axes.figure.colorbar(image, ax=axes, label=column.title)
    if len(finite) and np.ptp(finite):
        bar.ax.set_ylim(finite.min(), finite.max())


def _nested_loop(
    axes: Axes, cells: Measured, column: Column, along: Sequence[str], methods: Sequence[str]
) -> None:
    """Rücker and Schwarzer (2014). The steps below show each scenario's levels."""
    ranks = cells.keys[list(along)].apply(
        lambda each: (
            each.astype(float) if _is_numeric(each) else pd.factorize(each.map(level_text))[0]
        )
    )
    places = ranks.groupby(list(along), dropna=False).ngroup().to_numpy()
    edges = np.arange(places.max() + 2)
    for i, at in _by_method(cells, methods):
        values, reach = np.full((2, len(edges) - 1), np.nan)
        values[places[at]], reach[places[at]] = (
            column.values[at],
            _Z * np.nan_to_num(column.errors[at]),
        )
        values[np.isinf(values)] = np.nan
        if not np.isnan(values).all():
            axes.stairs(
                values + reach,
                edges,
                baseline=values - reach,
                fill=True,
                color=colour(i),
                alpha=0.15,
                lw=0,
            )
            axes.stairs(
                values, edges, baseline=None, color=colour(i), lw=1 if len(edges) < 200 else 0.5
            )
        if len(edges) <= _MOST_LABELS:
            axes.plot(edges[1:] - 0.5, values, marker(i), color=colour(i), markersize=3)
    if column.ideal is not None:
        axes.axhline(column.ideal, color=GREY, linewidth=0.7, zorder=0)
    firsts, height = np.unique(places, return_index=True)[1], 0.15 * len(along)
    axes.set(xticks=[], xlim=(0, edges[-1]), ylabel=column.title)
    ladder = axes.inset_axes(
        (0, -height, 1, height), xlim=(0, edges[-1]), ylim=(0.9 - len(along), 1)
    )
    for row, name in enumerate(along):
        order = firsts[np.argsort(ranks[name].to_numpy()[firsts], kind="stable")]
        levels = list(dict.fromkeys(cells.keys[name].iloc[order].map(level_text)))
        codes = cells.keys[name].iloc[firsts].map(level_text).map(levels.index).to_numpy()
        ladder.stairs(
            0.4 * codes / max(codes.max(), 1) - row, edges, baseline=None, color=GREY, lw=0.8
        )
        ladder.text(
            0, 0.5 - row, short(f"{name}: {', '.join(filter(None, levels))}", 100), fontsize=7
        )
    ladder.set_axis_off()


KINDS = ("lines", "nested-loop", "heat-map", "lollipop")
EXPLANATIONS = {
    "lollipop": "Each measure, with its ideal value or 0 as the stem's foot, and 1.96 Monte Carlo "
    "standard errors on each side.",
    "nested-loop": "Every scenario in turn, with a band of 1.96 Monte Carlo standard errors. The "
    "steps below show which level of each factor it has.",
}


def _along(kind: str, cells: Measured, x: str | None, taken: Sequence[str | None]) -> list[str]:
    """The keys that make up the axis."""
    free = [name for name in cells.factors if name not in taken]
    if x or not free:
        return [x or (ESTIMAND if SCENARIO in taken else SCENARIO)]
    if kind == "lines":
        return [max(free, key=lambda k: (_is_numeric(cells.keys[k]), cells.keys[k].nunique()))]
    return [name for name in free if name != ESTIMAND or kind != "nested-loop" or free == [name]]


def plot(
    kind: str,
    cells: Measured,
    measures: Sequence[str],
    x: str | None = None,
    row: str | None = None,
    col: str | None = None,
    along: Sequence[str] | None = None,
) -> Plot:
    """Several measures stand side by side or, in a nested loop, one above another."""
    has_one = np.any([~np.isnan(cells.column(name).values) for name in measures], axis=0)
    if not has_one.any():
        raise StudyError(f"none of these cells has {listed(measures)}")
    cells = cells.taken(np.flatnonzero(has_one))
    along, methods = along or _along(kind, cells, x, (row, col)), cells.methods
    (rows, columns), parts = panels(
        cells, [*along, *[METHOD] * (METHOD not in (row, col))], row, col
    )
    if kind == "nested-loop" and not (row or col):
        rows, columns = len(parts), 1
    count = cells.labels(along).nunique()
    paint: Any
    paint, size = {
        "lines": (_lines, (2.6, 2.2)),
        "lollipop": (_lollipop, (2.4, min(0.9 + count * (0.1 + 0.07 * len(methods)), 14))),
        "heat-map": (_heat_map, (1.6 + 0.85 * len(methods), 1 + 0.22 * min(count, _MOST_LABELS))),
        "nested-loop": (_nested_loop, (6.2, 2.1 + 0.3 * len(along))),
    }[kind]
    is_stacked, is_heat = kind == "nested-loop" or columns > 1, kind == "heat-map"
    painters = []
    for number, name in enumerate(measures):
        whole: dict[str, Any] = {"whole": cells.column(name)} if is_heat else {}
        for at, title, chosen in parts:
            own = cells.taken(chosen)
            place = number * rows * columns + at if is_stacked else at * len(measures) + number
            draws = partial(
                paint, cells=own, column=own.column(name), along=along, methods=methods, **whole
            )
            painters.append((place, title, draws))
    shape = (rows * len(measures), columns) if is_stacked else (rows, len(measures))
    labels = [set(cells.taken(each[2]).labels(along)) for each in parts]
    is_alike = all(each == labels[0] for each in labels)
    shared: dict[str, Any] = (
        {"sharey": is_alike and "row"} if kind in ("lollipop", "heat-map") else {}
    )
    if kind == "lines" and not measures[1:]:
        shared = {
            "sharey": "row"
            if ESTIMAND in cells.factors and col != ESTIMAND
            else ESTIMAND not in cells.factors
        }

    def draw(figure: Figure) -> None:
        draw_panels(figure, shape, painters, **shared)
        _legend(figure, [] if is_heat else methods)

    caption = ", ".join(cells.column(name).title for name in measures)
    # Room for the labels on the left, and for the legend on the right.
    left = max(len(short(each)) for own in labels for each in own) * (
        kind in ("lollipop", "heat-map")
    )
    right = (8 + max(len(short(each, 30)) for each in methods)) * (len(methods) > 1 and not is_heat)
    margin = 0.4 + 0.065 * (left + right)
    return Plot(kind, caption, draw, (margin + size[0] * shape[1], size[1] * shape[0]))


def overview(cells: Measured) -> Iterator[Plot]:
    """What a page shows unasked: the leading measures of every cell."""
    measures = cells.leading[:3]
    if measures and len(cells.keys) > 1:
        if (cells.places.max() + 1) * (2 + len(cells.methods)) <= 120:
            yield plot("lollipop", cells, measures)
        else:
            estimands = cells.keys[ESTIMAND].unique()
            many = len(estimands) > cells.keys[SCENARIO].nunique()
            some = cells if many else cells.only({ESTIMAND: list(estimands[:2])})
            yield plot("nested-loop", some, measures[:2], along=some.factors if many else None)
