"""The truth test and the measures of a cell whose answers are not estimates."""

from __future__ import annotations

import json
from collections.abc import Mapping

import numpy as np

from pytest_studies.judging import rows, spreads
from pytest_studies.judging.clauses import Clause, replicates_needed
from pytest_studies.judging.kinds import KIND, Columns, Kind, Promise
from pytest_studies.judging.results import Verdict, clause_entry
from pytest_studies.judging.sample import CellRows, truth_columns
from pytest_studies.judging.terms import Terms


def clauses(kind: Kind, own: Columns, place: object, terms: Terms) -> list[Clause]:
    """`place` is a scenario and an estimand."""
    claim = Promise(terms.margins, terms.calibrated, terms.conservative, terms.truths.get(place))
    return list(kind.clauses(own, claim))


def _common(cell: CellRows) -> dict[str, object]:
    assert cell.kind
    return {
        **dict(zip(rows.KEY, cell.key, strict=True)),
        KIND: cell.kind.name,
        "replicates": len(cell.arm),
        "failed_replicates": len(cell.arm.lost),
    }


def row(cell: CellRows, verdict: Verdict, level: float) -> dict[str, object]:
    """Its row of `performance-tests.csv`. Each clause has columns under its own name."""
    assert cell.kind
    found = _common(cell) | {
        "confidence_level": level,
        "passed": verdict.passed if verdict.findings or verdict.gates else None,
        "outcome": verdict.outcome,
        "replicates_needed": replicates_needed(verdict.findings),
        "gate": verdict.gate or None,
    }
    for each in verdict.findings:
        ends = each.measure.value, each.measure.lower, each.measure.upper, each.outcome
        names = (each.name + end for end in ("", "_ci_lower", "_ci_upper", "_outcome"))
        found |= dict(zip(names, ends, strict=True))
    entries = json.dumps([clause_entry(each) for each in verdict.findings])
    return found | {"clauses": entries, "remark": cell.kind.remark(cell.__getitem__)}


def summarize(cell: CellRows, means: Mapping[str, np.ndarray], terms: Terms) -> dict[str, object]:
    """Its row of `summary.csv`."""
    assert cell.kind
    found = {name: estimated(values) for name, values in means.items()}
    found |= cell.kind.others(cell.__getitem__)
    line = _common(cell) | truth_columns(cell["truth"], terms)
    line["n"] = None if np.isnan(cell.arm.n) else int(cell.arm.n)
    for name, (value, error) in found.items():
        line |= {name: float(value), f"{name}_mcse": float(error)}
    if "coverage" in means and len(cell.arm.lost):
        line["unconditional_coverage"] = means["coverage"].sum() / cell.arm.requested
    return line


def estimated(values: np.ndarray) -> tuple[float, float]:
    """The mean of those that are not NaN, and its Monte Carlo error."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return np.nan, np.nan
    is_rate = ((values == 0) | (values == 1)).all()
    return values.mean(), (values.std() if is_rate else spreads.sd(values)) / np.sqrt(len(values))
