"""Phases 4 and 5: the same answer again, in Python and in R."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from pytest_studies.crosscheck import agreement, hints, models, tables
from pytest_studies.crosscheck.agreement import Allowance
from pytest_studies.crosscheck.answers import TABLE, Model, Returned, Table, name_of
from pytest_studies.crosscheck.declared import Checked
from pytest_studies.crosscheck.findings import (
    FAIL,
    INFO,
    ON_THE_SCALE_OF_SES,
    PASS,
    CheckResult,
    Compared,
    shown,
    status_of,
)


def reproducibility(seen: Checked, repeats: Mapping[str, Returned]) -> Iterator[CheckResult]:
    """Each statistic and table of the first run, against the runs that `repeats` names."""
    first, tolerance = seen.statistics, seen.config.reproducibility
    runs = {label: answer.statistics() for label, answer in repeats.items()}
    same = f"the same in {' and in '.join(repeats)}"

    def agrees(a: float, b: float) -> bool:
        return agreement.close(a, b, tolerance.atol, tolerance.rtol)

    def finding(name: str, holds: bool, detail: str) -> CheckResult:
        return CheckResult(
            f"repro:{name}", f"{name} is the same when run again", status_of(holds), detail
        )

    for stat in dict.fromkeys(name for run in (first, *runs.values()) for name in run):
        value, faults = first.get(stat), []
        for label, run in runs.items():
            other = run.get(stat)
            if (
                value is None
                or other is None
                or not (agrees(value, other) or seen.both_are_noise(stat, value, other))
            ):
                faults.append(f"{shown(other)} in {label}")
        ending = f"but {' and '.join(faults)}" if faults else f"and {same}"
        yield finding(stat, not faults, f"{shown(value)} in the first run, {ending}")
    for key in dict.fromkeys(k for each in (seen.answer, *repeats.values()) for k in each.tables):
        faults = [
            fault
            for label, each in repeats.items()
            for fault in tables.compare(
                seen.answer.tables.get(key, {}), each.tables.get(key, {}), agrees
            ).faults(("the first run", label))
        ]
        yield finding(key or TABLE, not faults, ". ".join(faults) or same)


class Triangulation:
    """Python's answers against R's. The first of each side is that of the first seed."""

    def __init__(
        self, seen: Checked, r_runs: Sequence[Returned], analysed: Callable[[], Table]
    ) -> None:
        self._seen, self._r, self._analysed = seen, r_runs[0], analysed
        python_runs = [seen.answer, *seen.analysis["further"]]
        self._runs = [models.aligned(*pair) for pair in zip(python_runs, r_runs, strict=True)]

    @cached_property
    def results(self) -> list[tuple[CheckResult, Compared]]:
        """Of each table and each statistic of either side."""
        first = self._runs[0]
        return [*self._tables, *map(self._of_statistic, sorted({*first.python, *first.r}))]

    @property
    def failures(self) -> int:
        return sum(finding.status == FAIL for finding, _ in self.results)

    @cached_property
    def _tables(self) -> list[tuple[CheckResult, Compared]]:
        return list(map(self._of_table, sorted({*self._seen.answer.tables, *self._r.tables})))

    def _of_table(self, key: str) -> tuple[CheckResult, Compared]:
        """One that only R gives is the table that R prepared, and is held against Python's."""
        name = key or TABLE
        ours = self._seen.answer.tables.get(key)
        theirs = self._r.tables.get(key)
        rule, note = Allowance.of(name, self._seen.config), ""
        if theirs is None:
            return _result(
                Compared(name, None, None, None, False, "the table is missing in R"), FAIL
            )

        def agrees(a: float, b: float) -> bool:
            return not rule.mismatch(*(map(abs, (a, b)) if rule.sizes_only else (a, b)))

        parting = tables.compare(self._analysed() if ours is None else ours, theirs, agrees)
        if ours is None:
            # R chooses which of its columns to show.
            note, parting.lone_columns = " of the analysed table", ([], parting.lone_columns[1])
        faults = parting.faults() if parting.names else ["The tables have no column in common"]
        note = ". ".join([f"rows, compared in {len(parting.names)} columns{note}", *faults])
        python, r = map(len, parting.rows)
        if not (faults or python):
            return _result(Compared(name, 0, 0, 0, True, "both tables are empty"), INFO)
        row = Compared(name, python, r, abs(python - r), not faults, note)
        return _result(row, PASS if row.match else INFO if rule.advisory else FAIL)

    def _of_statistic(self, stat: str) -> tuple[CheckResult, Compared]:
        rule, cause = Allowance.of(stat, self._seen.config), self._runs[0].causes.get(stat)
        runs = self._runs if stat in self._seen.config.stochastic.stats else self._runs[:1]
        ours, theirs = [run.python.get(stat) for run in runs], [run.r.get(stat) for run in runs]
        if None in ours or None in theirs:
            note = f"missing in {'Python' if None in ours else 'R'}" + f": {cause}" * bool(cause)
            return _result(Compared(stat, ours[0], theirs[0], None, False, note), FAIL)
        row = self._row(stat, rule, ours, theirs)  # type: ignore[arg-type]
        return _result(row, PASS if row.match else INFO if rule.advisory else FAIL)

    def _row(self, stat: str, rule: Allowance, ours: list[float], theirs: list[float]) -> Compared:
        python, r, notes = ours[0], theirs[0], ["sizes compared"] * rule.sizes_only
        if rule.sizes_only:
            ours, theirs = list(map(abs, ours)), list(map(abs, theirs))
        a, b, z = sum(ours) / len(ours), sum(theirs) / len(theirs), self._seen.config.stochastic.z
        if len(ours) > 1 and math.isfinite(a) and math.isfinite(b):
            python, r = a, b
            noise = math.sqrt((statistics.variance(ours) + statistics.variance(theirs)) / len(ours))
            notes.append(f"means over K = {len(ours)} seeds, with the bound {z * noise:.3g}")
            # Beyond what chance allows, the means must agree as any two numbers do.
            nearest = b + max(-z * noise, min(a - b, z * noise))
            apart = abs(a - b) > z * noise and rule.mismatch(a, nearest)
            mismatch = f"they differ by {abs(a - b):.3g}" if apart else None
            mismatch = mismatch or agreement.other_spread(ours, theirs, rule, z)
        else:
            mismatch = self._mismatch(stat, rule, a, b)
            if not mismatch and rule.mismatch(a, b) and stat in self._runs[0].bounds:
                notes.append(ON_THE_SCALE_OF_SES)
        notes += [
            f"{who} gives {v}" for who, v in (("Python", a), ("R", b)) if not math.isfinite(v)
        ]
        if mismatch:
            notes.append(f"{'advisory: ' * rule.advisory}{mismatch}{self._explained(stat, a, b)}")
        return Compared(stat, python, r, abs(a - b), not mismatch, "; ".join(notes))

    def _mismatch(self, stat: str, rule: Allowance, a: float, b: float) -> str | None:
        if (bound := self._runs[0].bounds.get(stat)) is None or not rule.exact or math.isnan(a - b):
            return None if self._seen.both_are_noise(stat, a, b) else rule.mismatch(a, b)
        if agreement.close(a, b, bound, 1e-12) or (rule.declared and not rule.mismatch(a, b)):
            return None
        return f"they differ by {abs(a - b):.3g}, beyond the {bound:.3g} that fitting can explain"

    @cached_property
    def _rows_differ(self) -> bool:
        """Whether the sides differ in a table or a count, which explains more than a convention."""
        python, r = self._runs[0].python, self._runs[0].r
        counts = (
            (python[stat], r[stat])
            for stat in python.keys() & r.keys()
            if agreement.are_whole(python[stat], r[stat])
        )
        sizes = set(self._seen.sizes("").rows)
        return any(row.delta for _, row in self._tables) or any(
            a != b and (a in sizes or b in sizes) for a, b in counts
        )

    def _explained(self, stat: str, a: float, b: float) -> str:
        if cause := self._runs[0].causes.get(stat):
            return f": {cause}"
        sizes = self._seen.sizes(stat)
        for key, model in self._seen.answer.models.items():
            if stat.startswith(name_of(key, "estimate[")):
                sizes = hints.Sizes()
            elif stat.startswith(name_of(key, "std_error[")):
                return self._other_formula(key, model, a, b)
        return hints.hint(a, b, hints.Sizes() if self._rows_differ else sizes)

    def _other_formula(self, key: str, model: Model, a: float, b: float) -> str:
        """Why two standard errors differ, if the fits are otherwise the same."""
        first = self._runs[0]
        if not all(
            agreement.close(first.python[stat], first.r[stat], bound, 1e-12)
            for stat, bound in first.bounds.items()
            if stat.startswith(name_of(key, "estimate["))
        ):
            return ""
        rows = [int(model.facts["n"])] if "n" in model.facts else []
        usual = (
            "statsmodels allows for the estimated variances, and R takes them as known"
            if model.fitted == "mixed"
            else "the sides use different variance formulas"
        )
        return (
            hints.hint(a, b, hints.Sizes(rows, (), len(model.parts["estimate"])))
            or f". The estimates agree, but {usual}"
        )


def _result(row: Compared, status: str) -> tuple[CheckResult, Compared]:
    detail = f"Python {shown(row.python)}, R {shown(row.r)}" + f": {row.note}" * bool(row.note)
    name, description = f"triangulate:{row.stat}", f"Python and R agree on {row.stat}"
    return CheckResult(name, description, status, detail, status == INFO), row
