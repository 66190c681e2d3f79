"""A benchmark's page, and its tables for LaTeX."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pytest_studies.benchmark import measured
from pytest_studies.benchmark.analysis import Analysis, MetricRow
from pytest_studies.engine import stopping
from pytest_studies.report import ademp, best, charts, matrix, provenance
from pytest_studies.report.figures import picture_blocks
from pytest_studies.report.measured import Column, Measured
from pytest_studies.report.page import (
    EXPECTED,
    Block,
    Bullets,
    Card,
    Folded,
    Gauge,
    Grid,
    Line,
    Matrix,
    Page,
    Picture,
    Pictures,
    Spot,
    Worst,
    number,
)

if TYPE_CHECKING:
    from pytest_studies.benchmark.gates import GateVerdict

_MOST_GATES, _MOST_ROWS = 1000, 300
_UNDER_COVERAGE = (
    "Block-bootstrap intervals cover too rarely under long memory, because blocks cut the "
    "dependence between distant points."
)


def _pivot(
    analysis: Analysis, wanted: Callable[[MetricRow], object], *, by_cell: bool = False
) -> Grid:
    lines: dict[tuple[Any, ...], dict[str, str]] = defaultdict(dict)
    own = (
        [(row, row.value, row.mcse) for row in analysis.rows if row.place]
        if by_cell
        else measured.totals(analysis)
    )
    rows = [each for each in own if wanted(each[0])]
    size = measured.size_of(analysis)
    units = [measured.unit_of(each[0].metric, size) for each in rows]
    texts = Column.of("", [e[1] for e in rows], [e[2] for e in rows], unit=units).texts()
    for (row, *_), text in zip(rows, texts, strict=True):
        title = (measured.title_of if by_cell else measured.total_title)(row.metric)
        lines[row.place, row.subject][title] = text or (
            "missing" if row.attempted else "not scored"
        )
    names = list(dict.fromkeys(name for line in lines.values() for name in line))
    table = [
        [
            *([analysis.spec.place(*place)] if place else []),
            subject,
            *(line.get(name, "") for name in names),
        ]
        for (place, subject), line in sorted(lines.items(), key=lambda each: each[0][0] or ())
    ]
    return Grid([*["cell"] * by_cell, "estimator", *names], table)


def grids(analysis: Analysis) -> dict[str, Grid]:
    """The summary tables, by the names of their LaTeX files."""
    spec, overall = analysis.spec, (each for each in analysis.intervals if each.place is None)
    # The interval of a signed metric's total is of a mean in which signs cancel.
    intervals = [each for each in overall if measured.centre_of(each.metric) is None]
    failures = [
        (spec.methods[e].label, number(n), why)
        for (e, why), n in analysis.fits.reasons().most_common()
    ]
    return {
        "metrics_summary": _pivot(
            analysis, lambda row: row.metric.kind.scope not in measured.OF_SEVERAL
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


def leaderboard(analysis: Analysis, name: str) -> pd.DataFrame:
    """A component that may stray to either side is shown as it was ranked: by its distance."""
    metrics, lines = {each.label: each for each in reversed(analysis.spec.metrics)}, []
    for e in analysis.standings[name]:
        line = {
            "rank": e.rank,
            "estimator": e.label,
            "95% of ranks": f"{e.rank_low} to {e.rank_high}",
        }
        line |= {"chance best": round(e.p_best, 2), "score": e.score}
        for label, value in e.components.items():
            own = metrics[label]
            if measured.centre_of(own) is None:
                line[label] = value
            else:
                line[f"|{label} - its level|" if own.nominal else measured.total_title(own)] = (
                    e.losses[label]
                )
        lines.append(line)
    return pd.DataFrame(lines).set_index(["rank", "estimator"])


def leaderboard_grids(analysis: Analysis) -> dict[str, Grid]:
    found = {}
    for name in analysis.standings:
        frame = leaderboard(analysis, name).reset_index()
        frame["chance best"] = frame["chance best"].map("{:.2f}".format)
        found[name] = Grid(
            list(frame), [list(map(number, row)) for row in frame.itertuples(index=False)]
        )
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


def _card(judged: GateVerdict, anchor: str) -> Card:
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
    if judged.as_expected and gate.expect == "fail":
        return Card(judged.name, EXPECTED, [gauge], notes, anchor, gates=False)
    outcome = "fail" if judged.verdict == "pass" != gate.expect else judged.verdict
    return Card(judged.name, outcome, [gauge], notes, anchor)


def _gates(analysis: Analysis, cards: Sequence[Card]) -> Iterator[Block]:
    if broken := list(analysis.fits.broken()):
        yield Bullets(broken)
    pairs = sorted(zip(analysis.gates, cards, strict=True), key=lambda each: each[0].as_expected)
    lines = [Line([gate.name], [Spot(card)]) for gate, card in pairs[:_MOST_GATES]]
    if lines:
        yield Matrix(["gate"], [("verdict", "")], lines, hidden=len(cards) - len(lines))


def _matrix(
    analysis: Analysis, gates: Sequence[Card], cells: Measured, keys: Sequence[Any]
) -> Matrix:
    """A cell has the outcome of the worst gate that is of it alone."""
    own = defaultdict(list)
    for gate, card in zip(analysis.gates, gates, strict=True):
        if not gate.is_global:
            own[gate.target.subject, tuple(gate.target.places[0])].append(card)
    texts, cards = [(each.title, each.texts()) for each in cells.columns.values()], []
    for at, (subject, place) in enumerate(keys):
        judged = own[subject, place]
        worst = max(judged, key=lambda each: each.severity, default=Card("", "", ()))
        notes = [note for each in judged for note in each.notes]
        notes.append(", ".join(f"{title} {each[at]}" for title, each in texts if each[at]))
        title, gauges = (
            f"{subject}: {analysis.spec.place(*place)}",
            [g for each in judged for g in each.gauges],
        )
        cards.append(Card(title, worst.outcome, gauges, notes, f"cell{at}", worst.gates))
    return matrix.of(cells, cards.__getitem__, np.array([each.severity for each in cards]), {})


def _worst(gates: Sequence[Card], cells: Measured) -> dict[str, Sequence[Block]]:
    """A gate that did not come out as expected, or else each leading metric's worst cell."""
    if surprises := [each for each in gates if each.outcome not in ("pass", EXPECTED)]:
        return Worst.of(surprises)
    lines = []
    for column in (cells.columns[name] for name in cells.leading):
        if column.best is not None and np.nanstd(column.values):
            at = int(np.nanargmax(column.loss))
            method, scenario = cells.keys.iloc[at, :2]
            lines.append(f"{column.title} {column.texts()[at]}, of {method} in {scenario}")
    return {"What is worst": [Bullets(lines)] * bool(lines)}


def _headline(analysis: Analysis) -> tuple[str, str]:
    spec, gates, records = analysis.spec, analysis.gates, int(analysis.fits.present.sum())
    parts = [
        f"{sum(g.as_expected for g in gates):,} of {len(gates):,} gates came out as expected."
    ] * bool(gates)
    parts += ["An estimator never ran."] * bool(analysis.red["run"])
    for name, standings in list(analysis.standings.items())[:1]:
        firsts = [each.label for each in standings if each.rank == 1]
        chance = f", and does so in {standings[0].p_best:.0%} of resamples" * (len(firsts) == 1)
        parts.append(
            f"In {name}, {ademp.series(firsts)} rank{'s' * (len(firsts) == 1)} first{chance}."
        )
    parts.append(f"There were {records * len(spec.methods):,} fits to {records:,} records.")
    return " ".join(parts), "red" if any(analysis.red.values()) else "green" if gates else "plain"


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
    """`pictures` are those that the manifest asks for."""
    spec, tables, (cells, keys) = analysis.spec, grids(analysis), measured.of(analysis)
    gates = [_card(each, f"gate{at}") for at, each in enumerate(analysis.gates)]
    every = np.ones(len(keys), bool)
    bests = best.blocks(cells, [(cells.columns[name], every, None) for name in cells.leading])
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
        *_headline(analysis),
        glance=_worst(gates, cells) | {"Which method is best where": bests},
        lead=[
            *filter(None, [spec.description]),
            *stage,
            *stopping.notes(manifest),
            *(f"This run was partial: {each}." for each in manifest["partial"]),
        ],
        sections={
            "Estimates": [_estimates(analysis)] if spec.observational else [],
            "Results": [_matrix(analysis, gates, cells, keys)] if cells.columns else [],
            "Gates": list(_gates(analysis, gates)),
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
                "Each cell counts equally. Bars, as in |bias|, mark the mean of the cells' "
                "distances, in which signs cannot cancel. A Monte Carlo standard error stands in "
                "brackets.",
                *_filled(grid for name, grid in tables.items() if name != "failure_summary"),
            ],
            "Plots": [
                *picture_blocks(charts.overview(cells), charts.EXPLANATIONS),
                *[Pictures(pictures)] * bool(pictures),
            ],
            "Measures": [
                Folded("Every metric", [each.head(_MOST_ROWS)])
                for each in [_pivot(analysis, lambda _: True, by_cell=True)]
                if each.rows
            ],
            "Failures": _filled([tables["failure_summary"]]),
            "Warnings": _warnings(analysis, manifest),
            "Design": ademp.blocks(measured.described(analysis, cells, manifest)),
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
