"""A study's verdicts as cards, each interval against its margin, from the published tables."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pytest_studies.judging import agreement
from pytest_studies.judging.kinds import KIND
from pytest_studies.judging.regions import FAIL, PASS, Bands, Measure, at_least, at_most, worst
from pytest_studies.judging.results import MEASURED
from pytest_studies.judging.terms import MATCHING
from pytest_studies.report.page import Card, Gauge, number
from pytest_studies.report.study_verdicts import KINDS, Row, outcome_of, present

_ROUTES = {
    "superior": "The subject is no worse on any count, and its coverage is nearer to nominal.",
    "untargeted": "No estimate left its initial value, so agreement says nothing of targeting.",
    "unaccounted": "It passes on the shared replicates, but not in the worst case for those lost.",
    "inferior": "The subject is less accurate, worse calibrated, or farther from nominal coverage.",
    "different": "The two give different answers.",
}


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
    title: str,
    ends: object,
    region: str,
    outcome: str,
    ideal: float | None = None,
    tolerance: str = "",
) -> Gauge:
    value, lower, upper = (float(end) if present(end) else math.nan for end in ends)  # type: ignore[attr-defined]
    text = f"{region}, the point {tolerance}" if region and tolerance else region or tolerance
    margin, tolerated = list(_bands(region)), list(_bands(tolerance))
    return Gauge(title, value, lower, upper, margin, text, outcome, ideal, tolerated)


def _interval(row: Row, name: str) -> list[float]:
    return [row[name + end] for end in ("", "_ci_lower", "_ci_upper")]


def _between(lower: float, upper: float) -> str:
    """A band's text. Its upper end is missing for a conservative method."""
    return f"within [{lower:.4g}, {upper:.4g}]" if present(upper) else f"at least {lower:.4g}"


def _ratio_gauges(
    row: Row, title: str, column: str, outcome: str, margin: Any, tolerance: Any = None
) -> Iterator[Gauge]:
    """One gauge or, where the SEs vary enough to matter, one for each side of the bands."""
    mean, rms = _interval(row, column), _interval(row, f"rms_{column}")
    if not rms[0] > 1.02 * mean[0] and (outcome == PASS or not rms[0] < 1):
        tolerated = _between(*tolerance) if tolerance else ""
        yield _gauge(title, mean, _between(*margin), outcome, 1, tolerated)
        return
    for name, ends, at, side in (
        (f"RMS {title}", rms, 0, at_least),
        (f"mean {title}", mean, 1, at_most),
    ):
        if present(margin[at]):
            bands = Bands(side(margin[at]), side(tolerance[at]) if tolerance else None)
            own = bands.outcome(Measure(ends[0], ends[1], ends[2], 0))
            yield _gauge(name, ends, str(bands.margin), own, 1, str(bands.tolerance or ""))


def _truth_gauges(row: Row, margins: Mapping[str, Any]) -> Iterator[Gauge]:
    def ends(name: str) -> tuple[float, float]:
        return row[f"{name}_lower"], row[f"{name}_upper"]

    bias = margins["standardized_bias"]
    in_sds = _interval(row, "standardized_bias")
    if present(row["bias_outcome"]):
        yield _gauge("bias in SDs", in_sds, _between(-bias, bias), row["bias_outcome"], 0)
    if present(row["coverage_outcome"]):
        outcome = worst(filter(present, (row["coverage_outcome"], row["over_coverage_outcome"])))
        margin, tolerance = _between(row["coverage_floor"], math.nan), ends("coverage_tolerance")
        coverage = _interval(row, "coverage")
        yield _gauge("coverage", coverage, margin, outcome, 1, _between(*tolerance))
    if present(outcome := row["se_ratio_outcome"]):
        bands = ends("se_ratio_margin"), ends("se_ratio_tolerance")
        yield from _ratio_gauges(row, "SE ratio", "se_ratio", outcome, *bands)
    if present(outcome := row.get("coverage_calibration_outcome", "")):
        band = _between(*margins["calibration_coverage"])
        yield _gauge("coverage calibration", coverage, band, outcome)
    for leg, title, column in (
        ("se_calibration", "SE calibration", "se_ratio"),
        ("width_calibration", "width calibration", "width_ratio"),
    ):
        if present(outcome := row.get(f"{leg}_outcome", "")):
            yield from _ratio_gauges(row, title, column, outcome, margins["calibration_se_ratio"])


def _paired_gauges(row: Row, margins: Mapping[str, Any]) -> Iterator[Gauge]:
    margin = margins["paired_difference"]
    unit = row["mean_margin"] / margin or math.nan
    ends = [row[name] / unit for name in ("mean_difference", "paired_ci_lower", "paired_ci_upper")]
    if present(outcome := row["similarity_outcome"]):
        yield _gauge("difference in SDs", ends, _between(-margin, margin), outcome)
    nearer = (
        "coverage gain up to nominal"
        if row["comparison"] == MATCHING
        else "coverage nearer nominal"
    )
    one_sided = {
        "rmse": ("RMSE ratio", "rmse_ratio", "rmse_ratio_upper", 1),
        "coverage": (
            nearer,
            "coverage_closeness",
            "coverage_closeness_lower",
            0,
        ),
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
            region = f"at {side} {margins[f'{leg}_noninferiority']:.4g}"
            ends = [row[point], *sorted([row[point], row[bound]])]
            yield replace(
                _gauge(title, ends, region, outcome, ideal), bound=bound.rpartition("_")[2]
            )
    if present(row["agreement"]):
        share, bands = _interval(row, "agreement"), agreement.SHARE.bands
        outcome = bands.outcome(Measure(share[0], share[1], share[2], 0))
        title = "samples that agree"
        yield _gauge(title, share, str(bands.margin), outcome, 1, str(bands.tolerance))
    if present(limit := row["largest_gap_margin"]):
        outcome = PASS if row["largest_gap"] <= limit else FAIL
        yield _gauge(
            "largest gap in SEs" if present(row["similarity_outcome"]) else "largest gap",
            [row["largest_gap"]] * 3,
            f"at most {limit:g}",
            outcome,
            0,
        )


def _property_gauges(row: Row, margins: Mapping[str, Any]) -> Iterator[Gauge]:
    for clause in json.loads(row["clauses"]) if present(row["clauses"]) else ():
        title, ends = clause["name"].replace("_", " "), [clause["value"], *clause["interval"]]
        yield _gauge(title, ends, clause["region"], clause["outcome"], None, clause["tolerance"])


def remarks(row: Row) -> Iterator[str]:
    """What the gauges do not show."""
    if row.get("route") in _ROUTES:
        yield _ROUTES[row["route"]]
    if row.get("over_coverage_outcome") == FAIL:
        yield "The intervals cover too often: they are too wide."
    if row["outcome"] == MEASURED:
        yield "No clause reads it, so it is only measured."
    if present(remark := row.get("remark", "")):
        yield f"{remark[0].upper()}{remark[1:]}."
    is_estimate = not present(row.get(KIND, ""))
    if (
        is_estimate
        and present(row.get("coverage_outcome"))
        and not present(row.get("se_ratio_outcome", PASS))
    ):
        yield "It gives no standard error, so coverage decides, from both sides."
    if present(row.get("agreement_outcome")) and row["agreement_outcome"] != PASS:
        if present(row["twins"]) and present(row["agreement"]):
            yield f"The largest gap is that of the {row['twins'].replace(';', ' and the ')}."
        yield f"The two are farthest apart on replicate {int(row['worst_replicate'])}."
    if present(row["gate"]):
        lost = row.get("dropped_replications") or row.get("failed_replicates")
        yield f"{number(lost) + ' replicates' if lost else 'Replicates'} were lost: {row['gate']}."
    if present(share := row.get("unconditional_coverage")):
        yield f"Coverage is {share:.3f} with those as misses, and {row['coverage']:.3f} without."
    if present(row["replicates_needed"]):
        yield f"About {number(row['replicates_needed'])} replicates would settle what is undecided."
    if present(row.get("vacuous")):
        yield f"The clause {row['vacuous']} passes at every count, so it tests nothing."
    if row["outcome"] == PASS != outcome_of(row):
        yield "Its own clauses pass, but it shares its verdict with others that do not."


def card(kind: str, row: Row, margins: Mapping[str, Any], notes: list[str]) -> Card:
    gauges = {"truth": _truth_gauges, "paired": _paired_gauges, "property": _property_gauges}[kind]
    if present(row.get(KIND, "")):
        gauges = _property_gauges
    first, *rest = (row[column] for column in KINDS[kind][1])
    title = f"{first}: {', '.join(rest)}"
    if kind != "truth":
        title += f" ({row['role'] if kind == 'property' else row['comparison']})"
    outcome = row["route"] if kind == "paired" else outcome_of(row) or "diagnostic"
    return Card(title, outcome, list(gauges(row, margins)), [*remarks(row), *notes])
