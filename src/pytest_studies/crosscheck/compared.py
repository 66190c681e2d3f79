"""Phases 4 and 5: the same statistics again, in Python and in R."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence

from pytest_studies.crosscheck import agreement
from pytest_studies.crosscheck.declared import Observed
from pytest_studies.crosscheck.findings import FAIL, INFO, PASS, Finding, Row, shown, status_of

Run = Mapping[str, float]


def reproducibility(seen: Observed, repeats: Mapping[str, Run]) -> Iterator[Finding]:
    """Each statistic of the first run, against the runs that `repeats` names."""
    first, tolerance = seen.statistics, seen.config.reproducibility
    for stat in dict.fromkeys(name for run in (first, *repeats.values()) for name in run):
        value, faults = first.get(stat), []
        for label, run in repeats.items():
            other = run.get(stat)
            if (
                value is None
                or other is None
                or not (
                    agreement.close(value, other, tolerance.atol, tolerance.rtol)
                    or seen.both_are_noise(stat, value, other)
                )
            ):
                faults.append(f"{shown(other)} in {label}")
        detail = f"{shown(value)} in the first run, " + (
            f"but {' and '.join(faults)}"
            if faults
            else f"and the same in {' and in '.join(repeats)}"
        )
        yield Finding(
            f"repro:{stat}", f"{stat} is the same when run again", status_of(not faults), detail
        )


def triangulation(seen: Observed, r_runs: Sequence[Run]) -> Iterator[tuple[Finding, Row]]:
    """Each statistic of either side. The first run of each side is that of the first seed."""
    python_runs = [seen.statistics, *seen.analysis["further"]]
    for stat in sorted({*python_runs[0], *r_runs[0]}):
        rule = agreement.Rule.of(stat, seen.config)
        count = len(r_runs) if stat in seen.config.stochastic.stats else 1
        ours, theirs = ([run.get(stat) for run in runs[:count]] for runs in (python_runs, r_runs))
        if None in ours or None in theirs:
            row = Row(
                stat,
                ours[0],
                theirs[0],
                None,
                False,
                f"missing in {'Python' if None in ours else 'R'}",
            )
            status = FAIL
        else:
            row = _row(seen, stat, rule, ours, theirs)  # type: ignore[arg-type]
            status = PASS if row.match else INFO if rule.advisory else FAIL
        detail = f"Python {shown(row.python)}, R {shown(row.r)}" + f": {row.note}" * bool(row.note)
        yield (
            Finding(
                f"triangulate:{stat}",
                f"Python and R agree on {stat}",
                status,
                detail,
                status == INFO,
            ),
            row,
        )


def _row(
    seen: Observed, stat: str, rule: agreement.Rule, ours: list[float], theirs: list[float]
) -> Row:
    python, r = ours[0], theirs[0]
    if rule.sizes_only:
        ours, theirs = list(map(abs, ours)), list(map(abs, theirs))
    a, b, notes = (
        sum(ours) / len(ours),
        sum(theirs) / len(theirs),
        ["sizes compared"] * rule.sizes_only,
    )
    if len(ours) > 1 and math.isfinite(a) and math.isfinite(b):
        python, r = a, b
        noise = math.sqrt((statistics.variance(ours) + statistics.variance(theirs)) / len(ours))
        bound = seen.config.stochastic.z * noise + rule.atol + rule.rtol * max(abs(a), abs(b))
        notes.append(f"means over K = {len(ours)} seeds, with the bound {bound:.3g}")
        mismatch = None if abs(a - b) <= bound else f"they differ by {abs(a - b):.3g}"
    else:
        mismatch = None if seen.both_are_noise(stat, a, b) else rule.mismatch(a, b)
    notes += [f"{side} gives {v}" for side, v in (("Python", a), ("R", b)) if not math.isfinite(v)]
    if mismatch:
        notes.append(f"{'advisory: ' * rule.advisory}{mismatch}{seen.hint(a, b)}")
    return Row(stat, python, r, abs(a - b), not mismatch, "; ".join(notes))
