"""A study's verdicts as cards, each interval against its margin, from the published tables."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pytest_studies.report.page import Card, Gauge, number
from pytest_studies.verdicts.regions import PASS
from pytest_studies.verdicts.terms import item_name

Row = Mapping[str, Any]
#: The columns that make up the item name of each kind of verdict, and its table.
KINDS = {
    "truth": ("performance-tests.csv", ("implementation", "scenario", "estimand")),
    "paired": ("equivalence.csv", ("reference", "scenario", "estimand")),
    "property": ("properties.csv", ("property", "cell")),
}
_ROUTES = {
    "superior": "The subject is no worse on any count, and its intervals cover more often.",
    "untargeted": "No estimate left its initial value, so agreement says nothing of targeting.",
    "unaccounted": "It passes on the shared replicates, but not in the worst case for those lost.",
    "inferior": "The subject is less accurate, covers less or is worse calibrated.",
    "different": "The two give different estimates on average.",
}


def present(value: object) -> bool:
    return not pd.isna(value) and value != ""


def verdict_rows(frames: Mapping[str, pd.DataFrame], kind: str) -> dict[str, Row]:
    """Each row of a verdict table, by its item name."""
    file, key = KINDS[kind]
    records = frames[file].to_dict("records") if file in frames else []
    return {item_name(kind, (row[column] for column in key)): row for row in records}


def outcome_of(row: Row) -> str:
    """A row's verdict; empty for a diagnostic cell."""
    outcome = row.get("property_outcome", row["outcome"])
    return outcome if present(outcome) else ""


def _bands(region: str) -> Iterator[tuple[float, float]]:
    """The stretches of the axis that a region's text allows."""
    for part in region.split(" or "):
        limits = [float(limit) for limit in re.findall(r"-?\d[-+\d.e]*", part)]
        if part.startswith("within"):
            yield limits[0], limits[1]
        if part.startswith(("at most", "below", "outside")):
            yield -math.inf, limits[0]
        if part.startswith(("at least", "above", "outside")):
            yield limits[-1], math.inf


def _gauge(
    title: str, ends: object, region: str, outcome: str, ideal: float | None = None
) -> Gauge:
    value, lower, upper = (float(end) if present(end) else math.nan for end in ends)  # type: ignore[attr-defined]
    return Gauge(title, value, lower, upper, list(_bands(region)), region, outcome, ideal)


def _interval(row: Row, name: str, unit: float = 1) -> list[float]:
    return [row[name + end] / (unit or math.nan) for end in ("", "_ci_lower", "_ci_upper")]


def _within(limits: Any) -> str:
    return "within [{:g}, {:g}]".format(*limits)


def _truth_gauges(row: Row, margins: Mapping[str, Any]) -> Iterator[Gauge]:
    bias, sanity = margins["standardized_bias"], margins["se_ratio_sanity"]
    two_sided = present(row["se_ratio_margin_upper"])
    calibration = _within(margins["calibration_se_ratio"])
    legs = {
        "bias": ("bias in SDs", "bias", _within((-bias, bias)), 0),
        "coverage": ("coverage", "coverage", f"at least {margins['coverage_floor']:g}", 1),
        "se_ratio": (
            "SE ratio",
            "se_ratio",
            _within(sanity) if two_sided else f"at least {sanity[0]:g}",
            1,
        ),
        "se_calibration": ("SE calibration", "se_ratio", calibration, 1),
        "coverage_calibration": (
            "coverage calibration",
            "coverage",
            _within(margins["calibration_coverage"]),
            None,
        ),
        "width_calibration": ("width calibration", "width_ratio", calibration, 1),
    }
    for leg, (title, column, region, ideal) in legs.items():
        if present(outcome := row.get(f"{leg}_outcome")):
            unit = row["bias_margin"] / bias if leg == "bias" else 1
            yield _gauge(title, _interval(row, column, unit), region, str(outcome), ideal)


def _paired_gauges(row: Row, margins: Mapping[str, Any]) -> Iterator[Gauge]:
    margin = margins["paired_difference"]
    unit = row["mean_margin"] / margin or math.nan
    ends = [row[name] / unit for name in ("mean_difference", "paired_ci_lower", "paired_ci_upper")]
    yield _gauge("difference in SDs", ends, _within((-margin, margin)), row["similarity_outcome"])
    one_sided = {
        "rmse": ("RMSE ratio", "rmse_ratio", "rmse_ratio_upper", 1),
        "coverage": ("coverage difference", "coverage_difference", "coverage_difference_lower", 0),
        "calibration": (
            "excess miscalibration",
            "subject_calibration_excess",
            "calibration_excess_upper",
            0,
        ),
    }
    for leg, (title, point, bound, ideal) in one_sided.items():
        if present(outcome := row[f"{leg}_outcome"]):
            side = "least" if bound.endswith("lower") else "most"
            region = f"at {side} {margins[f'{leg}_noninferiority']:g}"
            yield _gauge(
                title, [row[point], *sorted([row[point], row[bound]])], region, outcome, ideal
            )


def _property_gauges(row: Row, margins: Mapping[str, Any]) -> Iterator[Gauge]:
    for clause in json.loads(row["clauses"]) if present(row["clauses"]) else ():
        ends = [clause["value"], *clause["interval"]]
        yield _gauge(clause["name"].replace("_", " "), ends, clause["region"], clause["outcome"])


def remarks(row: Row) -> Iterator[str]:
    """What the gauges do not show."""
    if row.get("route") in _ROUTES:
        yield _ROUTES[row["route"]]
    if present(row.get("over_covered")) and row["over_covered"]:
        yield "The intervals cover too often: they are too wide."
    if present(row["gate"]):
        lost = row.get("dropped_replications") or row.get("failed_replicates")
        yield f"{number(lost) + ' replicates' if lost else 'Replicates'} were lost: {row['gate']}."
    if present(row["replicates_needed"]):
        yield f"About {number(row['replicates_needed'])} replicates would settle what is undecided."
    if present(row.get("vacuous")):
        yield f"The clause {row['vacuous']} passes at every count, so it tests nothing."
    if row["outcome"] == PASS != outcome_of(row):
        yield "Its own clauses pass, but it shares its verdict with others that do not."


def card(kind: str, row: Row, margins: Mapping[str, Any], notes: list[str]) -> Card:
    gauges = {"truth": _truth_gauges, "paired": _paired_gauges, "property": _property_gauges}[kind]
    first, *rest = (row[column] for column in KINDS[kind][1])
    title = f"{first}: {', '.join(rest)}"
    if kind != "truth":
        title += f" ({row['role'] if kind == 'property' else row['comparison']})"
    outcome = row["route"] if kind == "paired" else outcome_of(row) or "diagnostic"
    return Card(title, outcome, list(gauges(row, margins)), [*notes, *remarks(row)])
