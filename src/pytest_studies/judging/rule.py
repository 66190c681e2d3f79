"""A family's rule, and the clauses from which the default ones are built."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

from pytest_studies.errors import one_of, wrong
from pytest_studies.judging import truth
from pytest_studies.judging.cell_statistics import Bias, Coverage, Efficiency, SERatio, SERatioPoint
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import Region, above, below, outside, within

control = partial(Clause, role="control")


@dataclass(frozen=True)
class Rule:
    """A family's clauses, and the `group` of rows that share one verdict.

    The group is "row" or "pair" (a row and the cells that its joint clauses read), "label" or
    "family".
    """

    clauses: Sequence[Clause]
    _: KW_ONLY
    group: str = "row"

    def __post_init__(self) -> None:
        one_of("Rule.group", self.group, ("row", "pair", "label", "family"))
        given = self.clauses
        if not isinstance(given, list | tuple) or not all(isinstance(c, Clause) for c in given):
            raise wrong("Rule.clauses", given, "a list of Clause objects")
        names = [clause.name for clause in given]
        if not names or len(set(names)) < len(names):
            raise wrong("the names of Rule.clauses", names, "distinct, and at least one")
        object.__setattr__(self, "clauses", tuple(given))


Overrides = Mapping[str, Rule | Mapping[str, Region]]


def as_control(clause: Clause) -> Clause:
    return replace(clause, name=f"control_{clause.name}", role="control")


class CommonClauses:
    """The clauses that several families share, at these margins."""

    def __init__(self, margins: Margins) -> None:
        bias, (low_end, high_end) = margins.standardized_bias, margins.calibration_se_ratio
        self.equivalent = Clause("bias_equivalent", Bias(), within(-bias, bias))
        self.discriminated = control("bias_discriminated", Bias(), outside(-bias, bias))
        covers, not_too_often = truth.coverage_clauses(margins)
        self.covers = replace(covers, name="coverage_floor")
        self.floor = [self.covers, not_too_often]
        quick = SERatioPoint(rms_from_below=True)
        sane = replace(truth.se_clause(margins), name="se_sane", statistic=quick)
        self.valid = [self.equivalent, *self.floor, sane]
        self.plausible = Clause("se_plausible", SERatioPoint(), within(0.1, 10), given_se=True)
        self.robust = [
            self.equivalent,
            self.plausible,
            self.discriminated,
            as_control(self.plausible),
        ]
        self.se_band = Clause("se_calibrated", SERatio(), within(low_end, high_end))
        self.coverage_band = Clause(
            "coverage_band", Coverage(), within(*margins.calibration_coverage)
        )
        self.se_low = control("se_low", SERatio(), below(low_end))
        # Where a cell gives intervals alone, coverage decides, for its controls too.
        self.calibrated = [replace(self.se_band, given_se=True), self.coverage_band]
        self.miscalibrated = [
            replace(self.se_low, given_se=True),
            control(
                "coverage_low", Coverage(), below(margins.calibration_coverage[0]), given_se=False
            ),
        ]
        efficient = [
            Clause(
                f"{of}_efficiency", Efficiency(of), within(0.9, 1.1), given_bound=True, given_se=se
            )
            for of, se in (("empirical", None), ("reported", True))
        ]
        inefficient = control(
            "inefficient",
            Efficiency(),
            above(1.1),
            kind="noise_control",
            given_bound=True,
            replaces=self.se_low.name,
        )
        self.calibration = [*self.calibrated, *efficient, *self.miscalibrated, inefficient]
