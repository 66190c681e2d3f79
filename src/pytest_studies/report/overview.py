"""The compact tables that close a run, as plain text cells."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

from pytest_studies.judging.clauses import Finding
from pytest_studies.judging.results import Judgement, Verdict

Table = dict[str, Any]
_MOST_ROWS = 50
_MOST_WARNINGS = 3
_LEGS = {"bias": "bias/SD", "coverage": "coverage", "se_ratio": "SE ratio"}


def _value(finding: Finding | None) -> str:
    if finding is None:
        return ""
    measure = finding.measure.estimate or finding.measure
    below = measure.from_below
    if below and measure.value < min(0.9, below.value / 1.02):
        return f"{_number(measure.value)} (RMS {_number(below.value)})"
    return _number(measure.value)


def _number(value: float) -> str:
    return f"{value:.3f}" if not math.isfinite(value) or abs(value) < 1000 else f"{value:.3g}"


def _table(header: list[str], lines: list[tuple[bool, list[str]]]) -> Table:
    """A long table keeps its red rows first."""
    hidden = max(0, len(lines) - _MOST_ROWS)
    if hidden:
        lines = sorted(lines, key=lambda line: line[0])[:_MOST_ROWS]
    used = [at for at in range(len(header)) if any(row[at] for _, row in lines)]
    rows = [[row[at] for at in used] for _, row in lines]
    return {"header": [header[at] for at in used], "rows": rows, "hidden": hidden}


def tables(judgement: Judgement) -> list[Table]:
    gating = [each for each in judgement.verdicts if each.gates]
    truths = [each for each in gating if each.kind == "truth"]
    cells = [each for each in gating if each.kind == "property"]
    paired = {each.key: each for each in gating if each.kind == "paired"}
    return [_truth_table(truths, paired)] * bool(truths) + [_property_table(cells)] * bool(cells)


def _truth_table(truths: list[Verdict], paired: dict[tuple, Verdict]) -> Table:
    references = list(dict.fromkeys(key[0] for key in paired))
    several = len({each.key[0] for each in truths}) > 1
    lines = []
    for verdict in truths:
        method, *place = verdict.key
        found = {each.name: each for each in verdict.findings}
        pairs = [paired.get((name, *place)) for name in references]
        row = [
            method if several else "",
            *place,
            *(_value(found.get(leg)) for leg in _LEGS),
            str(verdict.loss.lost or "") if verdict.loss else "",
            "" if (share := verdict.unconditional_coverage) is None else f"{share:.3f}",
            verdict.outcome,
            *(each.route if each else "" for each in pairs),
        ]
        lines.append((verdict.passed and all(each.passed for each in pairs if each), row))
    header = ["method", "scenario", "estimand", *_LEGS.values(), "lost", "coverage of all", "truth"]
    return _table([*header, *(f"vs {name}" for name in references)], lines)


def _property_table(cells: list[Verdict]) -> Table:
    lines = []
    for verdict in cells:
        shown = next(
            (f for f in verdict.findings if not f.holds), next(iter(verdict.findings), None)
        )
        row = [*verdict.key, shown.name if shown else "", _value(shown), verdict.outcome]
        lines.append((verdict.passed, row))
    return _table(["property", "cell", "clause", "value", "verdict"], lines)


def notes(judgement: Judgement) -> list[str]:
    """The warnings that change no verdict, and the count of each outcome."""
    gating = [each for each in judgement.verdicts if each.gates]
    found = [f"Warning: in {each.name}, {text}." for each in gating for text in each.warnings]
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"The report has {len(found) - _MOST_WARNINGS} more warnings."]
    outcomes = Counter(each.outcome for each in gating)
    kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(each.kind for each in gating).items())
    counts = ", ".join(f"{n} {outcome}" for outcome, n in outcomes.most_common())
    return [*found, f"Verdicts: {counts} ({kinds})."]
