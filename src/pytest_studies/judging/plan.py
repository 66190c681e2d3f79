"""Resolving declared property cells and rules into the checks that decide each row."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.judging import families, intervals
from pytest_studies.judging.arms import Arm
from pytest_studies.judging.cell_statistics import Rate
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.families import DERIVED_KINDS, RATES, RUNGS
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import PASS
from pytest_studies.judging.rule import Overrides, Rule

Key = tuple[str, str]
ROLES = ("positive", "control", "diagnostic")


@dataclass(frozen=True, kw_only=True)
class PlannedCell:
    """A row of `properties.csv`: a cell, a control derived from a `base` cell, or a rate."""

    family: str
    name: str
    role: str
    n: int | None
    replicates: int
    label: str
    kind: str
    efficiency_bound: float | None = None
    pair: str | None = None
    #: The row's own clauses read only the replicates below this. Slopes read them all.
    verdict_replicates: int | None = None
    base: Key | None = None
    rungs: tuple[Key, ...] = ()
    #: A simulated truth and its Monte Carlo error, on the reported scale.
    simulated: tuple[float, float] | None = None
    #: False once its rows show that it gives intervals alone.
    has_se: bool = True

    @property
    def key(self) -> Key:
        return self.family, self.name

    def __str__(self) -> str:
        return "/".join(self.key)


def label_and_kind(name: str) -> tuple[str, str]:
    """The parts of a cell name `label__kind`. Without `__` the label is empty."""
    label, _, kind = name.rpartition("__")
    return label, kind


@dataclass(frozen=True)
class Check:
    """A clause, the cells whose replicates it reads, and the rows that it decides."""

    clause: Clause
    reads: tuple[Key, ...]
    rows: tuple[Key, ...]
    vacuous: bool = False

    @property
    def joint(self) -> bool:
        return len(self.rows) > 1


@dataclass
class Plan:
    """Every row, every check, and for each row with a verdict the rows that share it."""

    rows: dict[Key, PlannedCell] = field(default_factory=dict)
    rules: dict[str, Rule] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    groups: dict[Key, tuple[Key, ...]] = field(default_factory=dict)
    #: Families that cannot be judged, with the reason. Only a lenient plan has any.
    unruled: dict[str, str] = field(default_factory=dict)

    @property
    def cells(self) -> list[PlannedCell]:
        """The rows that have replicates of their own."""
        return [row for row in self.rows.values() if not row.rungs]

    def only(self, kept: Collection[str]) -> Plan:
        """The plan for the cells of some families, with the rows that are derived from them."""
        rows = {k: row for k, row in self.rows.items() if (row.rungs or [k])[0][0] in kept}
        checks = [each for each in self.checks if each.rows[0] in rows]
        groups = {key: group for key, group in self.groups.items() if key in rows}
        return replace(self, rows=rows, checks=checks, groups=groups)

    def given(self, arms: Mapping[Key, Arm], margins: Margins) -> Plan:
        """The plan for these rows, of which some may give intervals alone.

        A rule that would then leave a row unread stays as it is, so that the row is red.
        """
        lacking = {key for key, arm in arms.items() if arm.gives_intervals_alone}
        lacking |= {key for key, row in self.rows.items() if row.rungs and lacking >= {*row.rungs}}
        plan = replace(self, rows=dict(self.rows))
        for family in sorted({key[0] for key in lacking} & self.rules.keys()):
            own = (key for key in self.groups if key[0] == family)
            rows = [replace(self.rows[key], has_se=key not in lacking) for key in own]
            checks = _family_checks(self.rules[family], rows, self, margins)
            if {key for each in checks for key in each.rows} == {row.key for row in rows}:
                plan.rows |= {row.key: row for row in rows}
                plan.checks = [each for each in plan.checks if each.rows[0][0] != family] + checks
        return plan


def resolve(
    cells: Sequence[PlannedCell],
    overrides: Overrides,
    margins: Margins,
    *,
    conservative: bool = False,
    lenient: bool = False,
) -> Plan:
    """Add the derived rows, and find each row's checks.

    A family that cannot be judged is an error or, if `lenient`, goes into `Plan.unruled`.
    """
    plan, by_family = Plan(), defaultdict(list)
    for row in sorted([*cells, *_derived_controls(cells), *_rates(cells)], key=lambda r: r.key):
        if row.key in plan.rows:
            raise StudyError(f"the cell {row} is declared twice")
        plan.rows[row.key] = row
        if row.role != "diagnostic":
            by_family[row.family].append(row)
    for family in overrides.keys() - by_family.keys():
        raise StudyError(f"rules names {family!r}, which has no cell. {nearest(family, by_family)}")
    defaults = families.default_rules(margins)
    for family, rows in by_family.items():
        try:
            rule = families.rule_of(family, defaults, overrides, conservative=conservative)
            checks = _family_checks(rule, rows, plan, margins)
            _require_evidence(family, rule, rows, checks, plan_families=set(by_family))
            if family == RUNGS and not lenient:
                _require_three_sizes(rows)
        except StudyError as error:
            if not lenient:
                raise
            plan.unruled[family] = str(error)
            continue
        plan.rules[family] = rule
        plan.checks += checks
        plan.groups |= {row.key: _group(row, rule, rows, checks) for row in rows}
    return plan


def _derived_controls(cells: Sequence[PlannedCell]) -> Iterator[PlannedCell]:
    declared = {cell.key for cell in cells}
    bases = [c for c in cells if c.family in families.CALIBRATION_FAMILIES and c.role == "positive"]
    for base, kind in itertools.product(bases, DERIVED_KINDS):
        alone = sum((each.family, each.label) == (base.family, base.label) for each in bases) == 1
        label = base.label if alone else base.name
        name = f"{label}__{kind}".removeprefix("__")
        if (base.family, name) not in declared:
            yield replace(base, name=name, role="control", label=label, kind=kind, base=base.key)


def _ladders(rows: Sequence[PlannedCell]) -> dict[str, list[PlannedCell]]:
    ladders = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.n or 0):
        ladders[row.label].append(row)
    return ladders


def _sizes(rungs: Sequence[PlannedCell]) -> int:
    return len({rung.n for rung in rungs if rung.n})


def _rates(cells: Sequence[PlannedCell]) -> Iterator[PlannedCell]:
    for cell in cells:
        if cell.family == RATES:
            raise StudyError(f"{cell}: the rows of {RATES} are derived from the cells of {RUNGS}")
    for label, rungs in _ladders([cell for cell in cells if cell.family == RUNGS]).items():
        for kind in ("empirical_sd", "reported_se") if _sizes(rungs) >= 3 else ():
            yield PlannedCell(
                family=RATES,
                name=f"{label}__{kind}".removeprefix("__"),
                role="positive",
                n=rungs[-1].n,
                replicates=sum(rung.replicates for rung in rungs),
                label=label,
                kind=kind,
                rungs=tuple(rung.key for rung in rungs),
            )


def _selects(clause: Clause, row: PlannedCell) -> bool:
    return (
        (clause.statistic.shape == "pair" or row.role == clause.role)
        and fnmatchcase(row.kind, clause.kind)
        and not (clause.except_kind and fnmatchcase(row.kind, clause.except_kind))
        and not (clause.given_bound and row.efficiency_bound is None)
        and clause.given_se in (None, row.has_se)
    )


def _family_checks(
    rule: Rule, rows: Sequence[PlannedCell], plan: Plan, margins: Margins
) -> list[Check]:
    checks = [check for clause in rule.clauses for check in _checks(clause, rule, rows)]
    return [replace(each, vacuous=_vacuous(each, plan, margins)) for each in checks]


def _checks(clause: Clause, rule: Rule, rows: Sequence[PlannedCell]) -> Iterator[Check]:
    stand_ins = [each for each in rule.clauses if each.replaces == clause.name]
    rows = [r for r in rows if _selects(clause, r) and not any(_selects(c, r) for c in stand_ins)]
    if not rows:
        return
    family, shape = rows[0].family, clause.statistic.shape
    if clause.region is None:
        raise StudyError(
            f"family {family!r} needs a bound for its clause {clause.name!r}, on the "
            f"{clause.statistic.title}: declare rules={{{family!r}: {{{clause.name!r}: REGION}}}}"
        )
    if family == RATES and shape != "ladder":
        raise StudyError(f"clause {clause.name!r} of {RATES} must read a statistic like Slope()")
    if shape == "cell" or family == RATES:
        yield from (Check(clause, row.rungs or (row.key,), (row.key,)) for row in rows)
        return
    for cells in _pairs(clause, rows) if shape == "pair" else _full_ladders(clause, rows):
        keys = tuple(cell.key for cell in cells)
        yield Check(clause, keys, keys)


def _pairs(
    clause: Clause, rows: Sequence[PlannedCell]
) -> Iterator[tuple[PlannedCell, PlannedCell]]:
    for name in dict.fromkeys(row.pair or row.label for row in rows):
        members = [row for row in rows if (row.pair or row.label) == name]
        positives, controls = ([r for r in members if r.role == role] for role in ROLES[:2])
        if not positives or not controls:
            raise StudyError(
                f"clause {clause.name!r} compares a positive cell with a control, but "
                f"{members[0]} has no {'control' if positives else 'positive cell'} with its "
                "label or pair"
            )
        yield from itertools.product(positives, controls)


def _full_ladders(clause: Clause, rows: Sequence[PlannedCell]) -> Iterator[list[PlannedCell]]:
    for rungs in _ladders(rows).values():
        _require_sizes(rungs, clause.statistic.least_sizes)
        yield rungs


def _require_sizes(rungs: Sequence[PlannedCell], least: int) -> None:
    if _sizes(rungs) < least:
        raise StudyError(
            f"a rate needs at least {least} sizes, but the cells of family {rungs[0].family!r} "
            f"with the label {rungs[0].label!r} have n = {listed(rung.n for rung in rungs)}"
        )


def _require_three_sizes(rows: Sequence[PlannedCell]) -> None:
    for rungs in _ladders(rows).values():
        _require_sizes(rungs, 3)


def _vacuous(check: Check, plan: Plan, margins: Margins) -> bool:
    """Whether a clause on a rate passes at every count."""
    if not isinstance(check.clause.statistic, Rate):
        return False
    bands = check.clause.bands
    row = plan.rows[check.reads[0]]
    size = row.verdict_replicates or row.replicates
    # An interval holds its own point, so the counts nearest to a limit are the likeliest to fail.
    near = [min(max(round(limit * size), 0), size) for limit in (0, 1, *bands.margin.all_limits)]
    measures = (
        intervals.exact_rate(count, size, margins.confidence_level)
        for count in itertools.chain(near, range(size, -1, -1))
    )
    return all(bands.outcome(measure) == PASS for measure in measures)


def _require_evidence(
    family: str,
    rule: Rule,
    rows: Sequence[PlannedCell],
    checks: Sequence[Check],
    plan_families: set[str],
) -> None:
    read = {key for check in checks for key in check.rows}
    for row in rows:
        if row.key not in read:
            raise StudyError(
                f"no clause reads the {row.role} cell {row}: give it the role 'diagnostic', or "
                "declare a rule that reads it"
            )
    if family != RUNGS and any(clause.role == "control" for clause in rule.clauses):
        controls = {row.key for row in rows if row.role == "control"}
        if not any(controls.intersection(each.rows) for each in checks if not each.vacuous):
            lacking = "only controls whose clauses cannot fail" if controls else "no control cell"
            raise StudyError(
                f"family {family!r} has {lacking}, so nothing shows that its test can fail"
            )
    if family == "type_i_error" and "power" not in plan_families:
        raise StudyError(
            "family 'type_i_error' needs a cell of the family 'power', or a test that never "
            "rejects would pass"
        )


def _group(
    row: PlannedCell, rule: Rule, rows: Sequence[PlannedCell], checks: Sequence[Check]
) -> tuple[Key, ...]:
    members = {key for check in checks if row.key in check.rows for key in check.rows}
    if rule.group == "pair":
        members |= {r.key for r in rows if r.pair is not None and r.pair == row.pair}
    if rule.group in ("label", "family"):
        members |= {r.key for r in rows if rule.group == "family" or r.label == row.label}
    return tuple(sorted(members))
