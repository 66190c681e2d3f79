"""A benchmark's metrics as `Measured`, and its totals, in which signs do not cancel."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.benchmark.analysis import Analysis, MetricRow
from pytest_studies.benchmark.spec import Metric, Spec, as_json
from pytest_studies.judging.measures import ITS_LEVEL
from pytest_studies.report import ademp, measured
from pytest_studies.report.measured import KEY, Column, Measured

#: The scopes of the metrics that are of several estimators at once.
OF_SEVERAL = ("estimators", "variants")


def title_of(metric: Metric) -> str:
    return metric.column.replace("__nominal_", " at ")


def centre_of(metric: Metric) -> float | None:
    """The value from which it may stray to either side, if there is one."""
    if metric.kind.best == ITS_LEVEL:
        return metric.nominal
    if metric.name == "signed_estimate_drift":
        return 0.0
    return (
        metric.kind.best
        if metric.kind.best is not None and math.isfinite(metric.kind.best)
        else None
    )


def total_title(metric: Metric) -> str:
    centre = centre_of(metric)
    if centre is None:
        return title_of(metric)
    return f"|{metric.label}|" if centre == 0 else f"|{metric.label} - {centre:g}|"


def size_of(analysis: Analysis) -> float:
    """That of a usual estimate, or 1 if that is less."""
    points = abs(analysis.fits.numbers[..., 0])
    return float(min(np.median(points[points > 0]) if (points > 0).any() else 1, 1))


def unit_of(metric: Metric, size: float) -> float:
    """The unit of its `Column`, in which only an estimate's last four digits count as noise."""
    return float((1e-12 * size) ** (2 if metric.name == "mse" else 1) / measured.NOISE)


def totals(analysis: Analysis) -> Iterator[tuple[MetricRow, float, float]]:
    """Each overall row, with a value and an error. A signed metric's is its mean distance."""
    cells = defaultdict[object, list[tuple[float, float]]](list)
    for row in analysis.rows:
        own = cells[row.subject, row.metric.column]
        if row.place:
            own += [(row.value, row.mcse)] * math.isfinite(row.value)
        elif (centre := centre_of(row.metric)) is None or not own:
            yield row, row.value, row.mcse
        else:
            values, errors = np.array(own).T
            yield row, abs(values - centre).mean(), math.hypot(*errors) / len(own)


def _levels(spec: Spec, g: int, v: int) -> dict[str, Any]:
    cell = spec.cells[g]
    found: dict[str, Any] = (
        {"series": spec.cell_names[g]} if cell.series else {"generator": cell.name}
    )
    for name, value in () if cell.series else cell.params.items():
        found.setdefault(name, value if isinstance(value, str | int | float) else as_json(value))
    return found | (
        {"condition": spec.condition_names[v] or "clean"} if spec.conditions[1:] else {}
    )


def of(analysis: Analysis) -> tuple[Measured, list[tuple[str, tuple[int, int]]]]:
    """With each cell's estimator and place."""
    spec, size = analysis.spec, size_of(analysis)
    rows = [row for row in analysis.rows if row.place and row.metric.kind.scope not in OF_SEVERAL]
    order = {each.label: at for at, each in enumerate(spec.methods)}
    keys = sorted(
        {(row.subject, row.place) for row in rows if row.place},
        key=lambda k: (k[1], order.get(k[0], 0), k[0]),
    )
    at, metrics = {key: n for n, key in enumerate(keys)}, {r.metric.column: r.metric for r in rows}
    numbers = {name: np.full((2, len(keys)), np.nan) for name in metrics}
    for row in rows:
        numbers[row.metric.column][:, at[row.subject, row.place]] = row.value, row.mcse  # type: ignore[index]
    columns = {}
    for name, metric in metrics.items():
        best = metric.kind.best if (centre := centre_of(metric)) is None else centre
        is_alone = sum(each.label == metric.label for each in metrics.values()) == 1
        if not np.isnan(numbers[name][0]).all():
            columns[metric.label if is_alone else name] = Column.of(
                title_of(metric),
                numbers[name][0],
                numbers[name][1],
                best=best,
                unit=unit_of(metric, size),
            )
    frame = pd.DataFrame(
        [(subject, spec.place(*place), "") for subject, place in keys], columns=list(KEY)
    )
    levels = {spec.place(*place): _levels(spec, *place) for _, place in keys}
    ranked = [name for board in spec.leaderboards for name in board["weights"]]
    leading = [
        k
        for k in dict.fromkeys([*ranked, *columns])
        if k in columns and np.nanstd(columns[k].values)
    ]
    return Measured(measured.keys_of(frame, levels), columns, (leading or list(columns))[:4]), keys


def described(analysis: Analysis, cells: Measured, manifest: Any) -> ademp.Design:
    spec, series, counted = analysis.spec, ademp.series, ademp.counted
    if spec.observational:
        data = [f"Nothing was simulated. The observed series were {series(spec.cell_names)}."]
    else:
        data = list(ademp.scenarios(cells)) if len(cells.keys) else []
        replicates = ademp.span(each.replicates for each in spec.cells)
        data.append(f"Each law had {replicates} replicates, from the seed {spec.seed}.")
    invalid = sum(analysis.fits.reasons().values())
    titles = dict.fromkeys(title_of(row.metric) for row in analysis.rows)
    performance = [
        f"These were measured: {series(titles, 50)}.",
        *[f"They had to meet {counted(len(analysis.gates), 'gate')}."] * bool(analysis.gates),
        f"Invalid fits numbered {invalid:,}." if invalid else "No fit was invalid.",
    ]
    return (
        [spec.description or f"To benchmark {counted(len(spec.methods), 'estimator')}."],
        data,
        [f"{series(dict.fromkeys(each.target for each in spec.methods))}."],
        [
            f"{series((each.label for each in spec.methods), 50)}.",
            ademp.software_of(manifest["runtime"]),
        ],
        performance,
    )
