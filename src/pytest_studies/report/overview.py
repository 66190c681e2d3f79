"""The compact tables that close a study's run."""

from __future__ import annotations

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_studies.answers import registry
from pytest_studies.judging.kinds import KIND
from pytest_studies.judging.regions import FAIL, PASS, UNDECIDED
from pytest_studies.judging.results import MEASURED
from pytest_studies.report import study_cards
from pytest_studies.report.page import Grid
from pytest_studies.report.study_verdicts import Row, VerdictRows, outcome_of, present

_MOST_ROWS, _WORST = 24, 8
_MOST_WARNINGS = 3


def _number(value: Any) -> str:
    if not present(value):
        return ""
    return f"{value:.3f}" if not math.isfinite(value) or abs(value) < 1000 else f"{value:.3g}"


def _se_ratio(row: Row) -> str:
    mean, rms = row["se_ratio"], row["rms_se_ratio"]
    return _number(mean) + f" (RMS {_number(rms)})" * bool(mean < min(0.9, rms / 1.02))


def _of_another_kind(verdicts: VerdictRows, row: Row, key: tuple[str, ...]) -> str:
    """What its clauses read, and its main measures. Coverage has a column of its own."""
    if not present(name := row.get(KIND, "")):
        return ""
    read = {each["name"]: each["value"] for each in json.loads(row["clauses"])}
    own = verdicts.measures[key]
    # A measure that a clause has read, under its own name, is not shown again.
    read |= {k: own[k] for k in registry.KINDS[name].headline if own[k] not in read.values()}
    shown = (
        f"{k.replace('_', ' ')} {_number(v)}"
        for k, v in read.items()
        if k != "coverage" and present(v)
    )
    return ", ".join(shown)


def _table(header: list[str], lines: Sequence[tuple[Callable[[], float], list[str]]]) -> list[Grid]:
    """Each line comes with its severity. A long table keeps its worst, to fit a screen."""
    most = len(lines)
    if most > _MOST_ROWS:
        lines, most = sorted(lines, key=lambda line: -line[0]()), _WORST
    used = [at for at in range(len(header)) if any(row[at] for _, row in lines[:most])]
    grid = Grid([header[at] for at in used], [[row[at] for at in used] for _, row in lines])
    return [grid.head(most)] * bool(lines)


def _severity(verdicts: VerdictRows, kinds_and_rows: Sequence[tuple[str, Row]]) -> float:
    return max(
        replace(
            study_cards.card(kind, row, verdicts.margins, []), gates=verdicts.gates(row)
        ).severity
        for kind, row in kinds_and_rows
    )


def _tally(verdicts: VerdictRows, rows: Collection[Row]) -> list[Grid]:
    """Where not every line is shown: how each of several methods fared."""
    counts = defaultdict[str, Counter[str]](Counter)
    for row in rows:
        counts[row["implementation"] + " (gates nothing)" * (not verdicts.gates(row))][
            outcome_of(row)
        ] += 1
    outcomes = [
        each
        for each in (FAIL, UNDECIDED, PASS, MEASURED)
        if any(own[each] for own in counts.values())
    ]
    worst_first = sorted(counts.items(), key=lambda each: (-each[1][FAIL], -each[1][UNDECIDED]))
    lines = [[name, *(f"{own[each]:,}" for each in outcomes)] for name, own in worst_first]
    return [Grid(["method", *outcomes], lines).head(_WORST)] * (
        len(rows) > _MOST_ROWS and len(lines) > 1
    )


def _outcome(verdicts: VerdictRows, row: Row) -> str:
    return outcome_of(row) if verdicts.gates(row) else f"({outcome_of(row)})"


def tables(verdicts: VerdictRows) -> list[Grid]:
    return [*_truth_table(verdicts), *_property_table(verdicts)]


def _truth_table(verdicts: VerdictRows) -> list[Grid]:
    truths = {
        name: row for name, row in verdicts.rows["truth"].items() if verdicts.is_of_a_method(row)
    }
    paired = {
        (row["reference"], row["subject"], row["scenario"], row["estimand"]): row
        for row in verdicts.rows["paired"].values()
    }
    references = list(dict.fromkeys(key[0] for key in paired))
    several, lines = len({row["implementation"] for row in truths.values()}) > 1, []
    for row in truths.values():
        key = row["implementation"], row["scenario"], row["estimand"]
        pairs = [paired.get((name, *key)) for name in references]
        line = [
            *(key[0] * several, *key[1:]),
            f"{row['replicates']:,}" * verdicts.stopped,
            *(_number(row["standardized_bias"]), _number(row["coverage"]), _se_ratio(row)),
            _of_another_kind(verdicts, row, key),
            str(row["failed_replicates"] or ""),
            _number(row["unconditional_coverage"]),
            _outcome(verdicts, row),
            *(each["route"] if each else "" for each in pairs),
        ]
        judged = [("truth", row), *(("paired", each) for each in pairs if each)]
        lines.append((partial(_severity, verdicts, judged), line))
    header = [
        *(
            "method",
            "scenario",
            "estimand",
            "replicates",
            "bias/SD",
            "coverage",
            "SE ratio",
            "measures",
            "lost",
        ),
        *("coverage of all", "truth", *(f"vs {name}" for name in references)),
    ]
    return [*_table(header, lines), *_tally(verdicts, truths.values())]


def _property_table(verdicts: VerdictRows) -> list[Grid]:
    lines = []
    for row in filter(outcome_of, verdicts.rows["property"].values()):
        clauses = json.loads(row["clauses"]) if present(row["clauses"]) else []
        shown: Row = min(clauses, key=lambda each: each["outcome"] == PASS, default={})
        count = f"{row['replicates']:,}" * verdicts.stopped
        line = [
            row["property"],
            row["cell"],
            count,
            shown.get("name", ""),
            _number(shown.get("value")),
        ]
        lines.append(
            (partial(_severity, verdicts, [("property", row)]), [*line, _outcome(verdicts, row)])
        )
    return _table(["property", "cell", "replicates", "clause", "value", "verdict"], lines)


def notes(verdicts: VerdictRows) -> list[str]:
    """The warnings that change no verdict, and the count of each outcome."""
    warnings, gating = verdicts.warnings().items(), verdicts.gating
    found = [f"Warning: in {name}, {text}." for name, text in warnings if name in gating]
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"The report has {len(found) - _MOST_WARNINGS} more warnings."]
    found += ["An outcome in brackets gates nothing."] * bool(verdicts.ungated)
    found += ["What is only measured has no clause, and gates nothing."] * bool(verdicts.measured)
    outcomes = Counter(outcome_of(row) for _, row in gating.values())
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(k for k, _ in gating.values()).items())
    counts = ", ".join(f"{n:,} {outcome}" for outcome, n in outcomes.most_common())
    return [*found, *[f"Verdicts: {counts} ({kinds})."] * bool(gating)]
