"""Phases 2 and 3: the checks that the project file declares."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from pytest_studies.crosscheck import agreement, hints
from pytest_studies.crosscheck.answers import Returned
from pytest_studies.crosscheck.findings import FAIL, INFO, CheckResult, shown, status_of
from pytest_studies.crosscheck.project import (
    UNIT_KINDS,
    Consistency,
    Group,
    ProjectFile,
    SpotCheck,
    Transform,
)
from pytest_studies.errors import StudyError, nearest

#: A check's description, its status and its detail.
Judged = tuple[str, str, str]


@dataclass(frozen=True)
class Checked:
    """What the fit process found: of the raw table, and of the analysed one and its statistics."""

    config: ProjectFile
    intake: dict[str, Any]
    analysis: dict[str, Any]

    @property
    def answer(self) -> Returned:
        return cast("Returned", self.analysis["runs"][0])

    @cached_property
    def statistics(self) -> dict[str, float]:
        return self.answer.statistics()

    def statistic(self, name: str) -> float:
        if name not in self.statistics:
            raise StudyError(f"run() emitted no {name!r}. {nearest(name, self.statistics)}")
        if math.isnan(self.statistics[name]):
            raise StudyError(f"{name} is NaN")
        return self.statistics[name]

    def extent(self, column: str) -> list[float]:
        return cast("list[float]", _fact(self.analysis["columns"][column]))

    def residual_bound(self, check: Consistency) -> float:
        scale = abs(check.scale) if check.column is None else self.extent(check.column)[2]
        return check.atol + check.rtol * scale

    def both_are_noise(self, stat: str, a: float, b: float) -> bool:
        """Whether two values of a residual sum are both within its check's bound."""
        check = self.config.checks.get(stat)
        if check is None or check.kind != "residual_sum":
            return False
        try:
            return abs(a) <= self.residual_bound(check) >= abs(b)
        except StudyError:
            return False

    def sizes(self, stat: str) -> hints.Sizes:
        """The sizes that a statistic's divisor may have. One of a declared kind has none."""
        checks = self.config.checks
        if stat in checks and checks[stat].kind is not None:
            return hints.Sizes()
        counts = (self.statistics.get(s, math.nan) for s, c in checks.items() if c.kind == "count")
        analysed, raw = self.analysis["shape"][0], self.intake["shape"][0]
        rows = dict.fromkeys([analysed, raw, *(int(n) for n in counts if n.is_integer())])
        return hints.Sizes(rows, {raw - analysed, *self.intake["missing"].values()})

    def check(self, name: str, entry: Any) -> CheckResult:
        try:
            if isinstance(entry, tuple):
                description, status, detail = self._consistency(*entry)
                missed = status == INFO and entry[1].expected_sign != "any"
                return CheckResult(
                    name, description, status, detail, missed and entry[1].severity == "warn"
                )
            if isinstance(entry, Transform):
                return CheckResult(name, *self._transform(entry))
            return CheckResult(
                name, *(self._group(entry) if isinstance(entry, Group) else self._spot(entry))
            )
        except StudyError as error:
            return CheckResult(name, "The check has what it needs", FAIL, str(error))

    def _transform(self, check: Transform) -> Judged:
        if check.kind == "no_duplicate_rows":
            count = _fact(self.analysis["duplicates"])
            return (
                "No two rows are equal",
                status_of(not count),
                f"{count} rows repeat an earlier one",
            )
        if check.kind == "row_count":
            rows = self.analysis["shape"][0]
            limits = {"exactly": check.equals, "at least": check.at_least}
            wanted = " and ".join(f"{word} {n}" for word, n in limits.items() if n is not None)
            holds = check.equals in (None, rows) and rows >= (check.at_least or 0)
            return (
                f"There are {wanted} rows",
                status_of(holds),
                f"there are {rows} rows, and {wanted} are expected",
            )
        least, most, _ = self.extent(check.column)
        low = -math.inf if check.min is None else check.min
        high = math.inf if check.max is None else check.max
        band = f"[{low:g}, {high:g}]"
        detail = f"its values run from {shown(least)} to {shown(most)}, against {band}"
        return f"{check.column} lies in {band}", status_of(low <= least and most <= high), detail

    def _consistency(self, stat: str, check: Consistency) -> Judged:
        value = self.statistic(stat)
        claim, holds = self._claim(value, check)
        if holds is None:
            return f"{stat} is only reported", INFO, f"{stat} = {shown(value)}"
        status = status_of(holds)
        if not holds and check.kind == "coefficient" and check.severity != "fail":
            status = INFO
        return (
            f"{stat} is {claim}",
            status,
            f"{stat} = {shown(value)}, which is {'' if holds else 'not '}{claim}",
        )

    def _claim(self, value: float, check: Consistency) -> tuple[str, bool | None]:
        match check.kind:
            case kind if kind in UNIT_KINDS:
                return "in [0, 1]", 0 <= value <= 1
            case "correlation" | "loading" if check.standardized:
                return "in [-1, 1]", -1 <= value <= 1
            case "count":
                claim = "a count" if check.equals is None else f"a count of {check.equals:g}"
                return claim, value >= 0 and value.is_integer() and check.equals in (None, value)
            case "coefficient" if check.expected_sign != "any":
                signs = {"positive": value > 0, "negative": value < 0, "nonzero": value != 0}
                return check.expected_sign, signs[check.expected_sign]
            case "residual_sum":
                bound = self.residual_bound(check)
                return f"within {bound:.3g} of zero", abs(value) <= bound < math.inf
            case "converged":
                return "1, for converged", value == 1
            case "centroid":
                low, high, _ = self.extent(check.column or "")
                return (
                    f"within the range of {check.column}, [{low:g}, {high:g}]",
                    low <= value <= high,
                )
        return "", None

    def _group(self, check: Group) -> Judged:
        total, target = sum(map(self.statistic, check.keys)), 1.0
        if check.kind == "sum_to_n":
            rows = {"raw": self.intake["shape"][0], "analysed": self.analysis["shape"][0]}
            target = float(rows.get(check.n, check.n))
        at_most = check.kind == "sum_le_one"
        holds = (total - target if at_most else abs(total - target)) <= check.tolerance
        claim = f"{'at most ' * at_most}{target:g}"
        return (
            f"{' + '.join(check.keys)} is {claim}",
            status_of(holds),
            f"the sum is {shown(total)}, against {claim}",
        )

    def _spot(self, check: SpotCheck) -> Judged:
        reported = self.statistic(check.stat)
        recomputed = _fact(self.intake["spots"][self.config.spot_checks.index(check)])
        rows = f" where {check.where.column} = {check.where.equals}" if check.where else ""
        detail = f"reported {shown(reported)}, recomputed {shown(recomputed)}"
        if mismatch := agreement.Allowance.of(check.stat, self.config).mismatch(
            reported, recomputed
        ):
            sizes = self.sizes(check.stat) if check.op == "std" else hints.Sizes()
            detail += f": {mismatch}{hints.hint(reported, recomputed, sizes)}"
        return (
            f"{check.stat} is the raw {check.op} of {check.column}{rows}",
            status_of(not mismatch),
            detail,
        )


def _fact(value: Any) -> Any:
    """The fit process gives text in place of a fact that it could not establish."""
    if isinstance(value, str):
        raise StudyError(value)
    return value
