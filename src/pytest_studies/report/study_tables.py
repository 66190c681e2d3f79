"""A study's tables as people read them: on the page, in Markdown and in LaTeX."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pytest_studies.judging.primary import DIFFERENCES
from pytest_studies.judging.rows import KEY
from pytest_studies.report import study_cards, study_verdicts
from pytest_studies.report.page import Gauge, Grid, number

_MEASURES = {
    "bias": "bias",
    "empirical_se": "empirical SE",
    "model_se": "model SE",
    "relative_se_error": "SE error (%)",
    "mse": "MSE",
    "coverage": "coverage",
    "miss_below": "intervals below the truth",
    "miss_above": "intervals above the truth",
    "mean_width": "mean width",
    "bias_eliminated_coverage": "bias-eliminated coverage",
    "rejection_rate": "rejection rate",
    "relative_precision": "precision gain (%)",
}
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


def _measures(frame: pd.DataFrame, key: list[str]) -> Grid:
    shown = frame[key].copy()
    others = (name.removesuffix("_mcse") for name in frame if name.endswith("_mcse"))
    titles = _MEASURES | {name: name for name in others if name not in _MEASURES}
    for name in filter(lambda name: f"{name}_mcse" in frame, titles):
        pairs = zip(frame[name], frame[f"{name}_mcse"], strict=True)
        shown[titles[name]] = [number(v) and f"{number(v)} ({number(e, 2)})" for v, e in pairs]
        if name in _BESIDE and _BESIDE[name][0] in frame:
            shown[_BESIDE[name][1]] = frame[_BESIDE[name][0]]
    return as_grid(shown)


def grids(
    frames: Mapping[str, pd.DataFrame], margins: Mapping[str, Any], *, verdicts: bool = True
) -> dict[str, Grid]:
    """The tables that have rows, by name."""
    kinds = {"truth": "truth", "paired": "paired", "properties": "property"} if verdicts else {}
    found = {name: _verdict_grid(frames, kind, margins) for name, kind in kinds.items()}
    found["measures"] = _measures(frames["summary.csv"], [*KEY, "n", "replicates", "truth"])
    if DIFFERENCES in frames:
        found["differences"] = _measures(frames[DIFFERENCES], [KEY[0], "other", *KEY[1:]])
    return {name: grid for name, grid in found.items() if grid.rows}
