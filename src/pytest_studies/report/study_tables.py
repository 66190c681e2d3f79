"""A study's tables as people read them: on the page, in Markdown and in LaTeX."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from pytest_studies.judging.primary import DIFFERENCES
from pytest_studies.judging.rows import KEY
from pytest_studies.report import study_cards, study_measures, study_verdicts
from pytest_studies.report.measured import Column
from pytest_studies.report.page import Gauge, Grid, number

#: Columns with no Monte Carlo error, by the measure that they follow.
_BESIDE = {
    "coverage": ("unconditional_coverage", "coverage, the lost as misses"),
    "mean_width": ("median_width", "median width"),
}


def as_grid(frame: pd.DataFrame, columns: Sequence[str] | None = None) -> Grid:
    """A table's columns that hold anything."""
    cells = {name: [number(value) for value in frame[name]] for name in columns or frame}
    cells = {name: column for name, column in cells.items() if any(column)}
    return Grid([name.replace("_", " ") for name in cells], list(zip(*cells.values(), strict=True)))


def _fixed(value: float) -> str:
    """To three decimals, so that the text is the same wherever the last bits differ."""
    return f"{round(value, 3) + 0.0:.3f}"


def _interval(gauge: Gauge) -> str:
    if not gauge.drawn:
        return "not computable"
    if gauge.bound:
        return f"{_fixed(gauge.value)} ({gauge.bound} bound {_fixed(getattr(gauge, gauge.bound))})"
    lower, upper = _fixed(gauge.lower), _fixed(gauge.upper)
    return _fixed(gauge.value) + (f" [{lower}, {upper}]" if lower != upper else "")


def _verdict_grid(
    frames: Mapping[str, pd.DataFrame], kind: str, margins: Mapping[str, Any]
) -> Grid:
    lines = []
    for row in study_verdicts.by_item(frames, kind).values():
        card = study_cards.card(kind, row, margins, [])
        line = {name: row[name] for name in study_verdicts.KINDS[kind][1]}
        if kind == "property":
            clauses = "; ".join(f"{each.title} {_interval(each)}" for each in card.gauges)
            line |= {
                "role": row["role"],
                "n": row["n"],
                "replicates": row["replicates"],
                "clauses": clauses,
            }
        else:
            line |= {each.title: _interval(each) for each in card.gauges}
        share = row.get("unconditional_coverage", "")
        line["coverage, the lost as misses"] = (
            _fixed(share) if study_verdicts.present(share) else ""
        )
        lines.append({**line, "lost": row["gate"], "verdict": card.outcome})
    frame = pd.DataFrame(lines, dtype=object)
    return (
        as_grid(frame, [*(name for name in frame if name != "verdict"), "verdict"])
        if lines
        else Grid([], [])
    )


def _measures(
    frame: pd.DataFrame, key: list[str], columns: Mapping[str, Column], most: int | None
) -> Grid:
    shown = frame[key][:most].copy()
    for name in study_measures.names_in(frame):
        shown[columns[name].title] = columns[name].taken(slice(most)).texts()
        if name in _BESIDE and _BESIDE[name][0] in frame:
            shown[_BESIDE[name][1]] = frame[_BESIDE[name][0]]
    return replace(as_grid(shown), hidden=len(frame) - len(shown))


def grids(
    frames: Mapping[str, pd.DataFrame],
    design: Mapping[str, Any],
    *,
    verdicts: bool = True,
    most: int | None = None,
) -> dict[str, Grid]:
    """The tables that have rows, by name."""
    kinds = {"truth": "truth", "paired": "paired", "properties": "property"} if verdicts else {}
    found = {name: _verdict_grid(frames, kind, design["margins"]) for name, kind in kinds.items()}
    cells = study_measures.of_summary(summary := frames["summary.csv"], design)
    found["measures"] = _measures(summary, [*KEY, "n", "replicates", "truth"], cells.columns, most)
    if DIFFERENCES in frames:
        own = study_measures.of_differences(frames[DIFFERENCES], cells)
        found["differences"] = _measures(
            frames[DIFFERENCES], [KEY[0], "other", *KEY[1:]], own, most
        )
    return {name: grid for name, grid in found.items() if grid.rows}
