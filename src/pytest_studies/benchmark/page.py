"""A benchmark's page, and its tables for LaTeX."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pytest_studies.benchmark.analysis import Analysis, MetricRow
from pytest_studies.engine import stopping
from pytest_studies.report import provenance
from pytest_studies.report.page import (
    Block,
    Bullets,
    Card,
    Cards,
    Folded,
    Gauge,
    Grid,
    Page,
    Picture,
    Pictures,
    number,
)

if TYPE_CHECKING:
    from pytest_studies.benchmark.gates import GateVerdict

_MOST_CARDS = 300
_UNDER_COVERAGE = (
    "Block-bootstrap intervals cover too rarely under long memory, because blocks cut the "
    "dependence between distant points."
)


def _with_error(row: MetricRow) -> str:
    if math.isnan(row.value):
        return "not scored" if not row.attempted else "missing"
    return number(row.value) + (f" ({number(row.mcse, 2)})" if row.mcse >= 0 else "")


def _pivot(
    analysis: Analysis, wanted: Callable[[MetricRow], object], *, by_cell: bool = False
) -> Grid:
    lines: dict[tuple[Any, ...], dict[str, str]] = defaultdict(dict)
    for row in analysis.rows:
        if wanted(row) and bool(row.place) == by_cell:
            lines[row.place, row.subject][row.metric.column.replace("__nominal_", " at ")] = (
                _with_error(row)
            )
    names = list(dict.fromkeys(name for line in lines.values() for name in line))
    rows = [
        [
            *([analysis.spec.place(*place)] if place else []),
            subject,
            *(line.get(name, "") for name in names),
        ]
        for (place, subject), line in sorted(lines.items(), key=lambda each: each[0][0] or ())
    ]
    return Grid([*["cell"] * by_cell, "estimator", *names], rows)


def grids(analysis: Analysis) -> dict[str, Grid]:
    """The summary tables, by the names of their LaTeX files."""
    spec, intervals = analysis.spec, [each for each in analysis.intervals if each.place is None]
    failures = [
        (spec.methods[e].label, number(n), why)
        for (e, why), n in analysis.fits.reasons().most_common()
    ]
    return {
        "metrics_summary": _pivot(
            analysis, lambda row: row.metric.kind.scope not in ("estimators", "variants")
        ),
        "disagreement_summary": _pivot(analysis, lambda row: row.metric.kind.scope == "estimators"),
        "sensitivity_summary": _pivot(analysis, lambda row: row.metric.kind.scope == "variants"),
        "benchmark_uncertainty": Grid(
            ["estimator", "metric", "value", "level", "lower", "upper"],
            [
                [e.subject, e.metric.column, *map(number, (e.value, e.level, e.low, e.high))]
                for e in intervals
            ],
        ),
        "failure_summary": Grid(["estimator", "invalid fits", "reason"], failures),
    }


def leaderboard_grids(analysis: Analysis) -> dict[str, Grid]:
    found = {}
    for name, standings in analysis.standings.items():
        header = [
            "rank",
            "estimator",
            "95% of ranks",
            "chance best",
            "score",
            *standings[0].components,
        ]
        rows = [
            [
                str(e.rank),
                e.label,
                f"{e.rank_low} to {e.rank_high}",
                f"{e.p_best:.2f}",
                number(e.score),
                *map(number, e.components.values()),
            ]
            for e in standings
        ]
        found[name] = Grid(header, rows)
    return found


def _estimates(analysis: Analysis) -> Grid:
    """What each estimator makes of each observed series."""
    fits, spec, rows = analysis.fits, analysis.spec, []
    for (p, v), (e, method) in itertools.product(fits.ids, enumerate(spec.methods)):
        point, stderr = (fits.field(name, e)[p, v] for name in ("point", "stderr"))
        ends = " to ".join(filter(None, (number(end[p, v]) for end in fits.limits(e, 0.95))))
        reason, flags, _ = fits.remarks.get((p, v, e), ("", [], {}))
        place, remarks = spec.place(fits.cell_of[p], v), ", ".join(filter(None, [reason, *flags]))
        rows.append(
            [place, method.label, method.target, number(point), number(stderr), ends, remarks]
        )
    header = ["series", "estimator", "estimand", "estimate", "SE", "95% interval", "remarks"]
    used = [at for at in range(len(header)) if any(row[at] for row in rows)]
    return Grid([header[at] for at in used], [[row[at] for at in used] for row in rows])


def headline_grids(analysis: Analysis) -> list[Grid]:
    """What the terminal shows."""
    estimates = [_estimates(analysis)] if analysis.spec.observational else []
    boards = list(leaderboard_grids(analysis).values())
    return [*estimates, *(boards or [grids(analysis)["metrics_summary"]])]


def _card(judged: GateVerdict) -> Card:
    gate, measure = judged.target.gate, judged.measure
    low, high = judged.limits
    band = -math.inf if low is None else low, math.inf if high is None else high
    gauge = Gauge(
        gate.metric,
        measure.value,
        measure.lower,
        measure.upper,
        [band],
        str(judged.finding.bands.margin),
        judged.verdict,
    )
    notes = ["It is expected to fail."] * (gate.expect == "fail")
    notes += [
        f"{judged.missing:,} of {judged.attempted:,} values are missing: {judged.reason}."
    ] * bool(judged.missing)
    outcome = (
        "pass" if judged.as_expected else "fail" if judged.verdict == "pass" else judged.verdict
    )
    return Card(judged.name, outcome, [gauge], notes)


def _verdicts(analysis: Analysis) -> Iterator[Block]:
    if broken := list(analysis.fits.broken()):
        yield Bullets(broken)
    cards = [_card(each) for each in sorted(analysis.gates, key=lambda each: each.as_expected)]
    if cards:
        yield Cards(cards[:_MOST_CARDS])
    if len(cards) > _MOST_CARDS:
        yield f"These are the first {_MOST_CARDS} of {len(cards):,}. gates.csv holds them all."


def _filled(blocks: Iterable[Grid]) -> list[Block]:
    return [each for each in blocks if each.rows]


def _warnings(analysis: Analysis, manifest: Mapping[str, Any]) -> list[Block]:
    spec, lines = analysis.spec, list(manifest["warnings"])
    if any(
        m.settings["n_bootstrap"] and m.settings["ci_method"].startswith("block")
        for m in spec.methods
    ):
        lines.append(_UNDER_COVERAGE)
    reasons = {
        (row.subject, row.metric.label, row.reason): None for row in analysis.rows if row.reason
    }
    lines += [
        f"{subject} has cells without {metric}: {reason}" for subject, metric, reason in reasons
    ]
    flags = Counter(
        (key[2], text) for key, remark in analysis.fits.remarks.items() for text in remark[1]
    )
    rows = [
        (number(count), "flag", spec.methods[e].label, text)
        for (e, text), count in flags.most_common()
    ]
    rows += [
        (number(count), kind, source, text) for source, kind, text, count in manifest["messages"]
    ]
    return [
        *[Bullets(lines)] * bool(lines),
        *_filled([Grid(["times", "kind", "from", "message"], rows)]),
    ]


def render(analysis: Analysis, manifest: Mapping[str, Any], pictures: Sequence[Picture]) -> str:
    spec = analysis.spec
    tables = grids(analysis)
    red = [why for why in analysis.red.values() if why]
    records = int(analysis.fits.present.sum())
    surprises = sum(not each.as_expected for each in analysis.gates)
    headline = f"{records * len(spec.methods):,} fits to {records:,} records. "
    if analysis.gates:
        headline += (
            f"{len(analysis.gates) - surprises} of {len(analysis.gates)} gates came out "
            "as expected."
        )
    else:
        headline += "There are no gates, so nothing was judged."
    boards = [block for name, grid in leaderboard_grids(analysis).items() for block in (name, grid)]
    stage = (
        [f"This is the stage {spec.confirmation.stage!r} of a frozen design."]
        if spec.confirmation
        else []
    )
    settings = {key: manifest[key] for key in ("design_sha256", "runtime_sha256")} | {
        "mode": spec.mode,
        "seed": spec.seed,
    }
    kept = ("runtime", "reference_sha256", "study_module_sha256", "made_by")
    hashes = {key: manifest[key] for key in kept if key in manifest}
    return Page(
        spec.name,
        headline + " An estimator never ran." * bool(analysis.red["run"]),
        "red" if red else "green" if analysis.gates else "amber",
        lead=[
            *filter(None, [spec.description]),
            *stage,
            *stopping.notes(manifest),
            *(f"This run was partial: {each}." for each in manifest["partial"]),
        ],
        sections={
            "Estimates": [_estimates(analysis)] if spec.observational else [],
            "Verdicts": list(_verdicts(analysis)),
            "Leaderboards": [
                *boards,
                *[
                    "Bias is ranked by its size in each cell, and coverage by its distance "
                    "from its level. An estimator that fails more often ranks after one that "
                    "fails less."
                ]
                * bool(boards),
            ],
            "Over all cells": [
                "Each cell counts equally. A Monte Carlo standard error stands in brackets.",
                *_filled(grid for name, grid in tables.items() if name != "failure_summary"),
            ],
            "Figures": [Pictures(pictures)] * bool(pictures),
            "Every cell": _filled([_pivot(analysis, lambda _: True, by_cell=True)]),
            "Failures": _filled([tables["failure_summary"]]),
            "Warnings": _warnings(analysis, manifest),
            "Provenance": [
                *provenance.blocks(hashes | {"design": settings}),
                Folded(
                    "The components",
                    [
                        Grid(
                            ["name", "from", "plugin", "version", "status", "error", "source hash"],
                            manifest["components"],
                        )
                    ],
                ),
            ],
        },
    ).html()
