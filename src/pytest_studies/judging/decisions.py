"""Deciding each property row and its group from the checks of a plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from pytest_studies.judging import losses
from pytest_studies.judging.arms import Arm
from pytest_studies.judging.clauses import BOUND_EXCEEDED, Finding, evaluate, gated, worst_gate
from pytest_studies.judging.losses import Loss
from pytest_studies.judging.plan import Check, Key, Plan, PlannedCell
from pytest_studies.judging.regions import worst
from pytest_studies.judging.statistic import Context


@dataclass(frozen=True)
class Decided:
    """A check's finding, and the loss of the cell it reads that is nearest to its bound."""

    check: Check
    finding: Finding
    loss: Loss

    @property
    def gate(self) -> str:
        return BOUND_EXCEEDED if self.loss.exceeded else self.finding.gate

    @property
    def outcome(self) -> str:
        return gated(self.finding.outcome, self.gate)


@dataclass(frozen=True)
class Decision:
    """A row's own checks (its joint ones, if it has no others), and its group's joint checks."""

    own: tuple[Decided, ...]
    joint: tuple[Decided, ...]
    outcome: str
    property_outcome: str

    @property
    def gate(self) -> str:
        return worst_gate(each.gate for each in self.own + self.joint)


def at_budget(arm: Arm, row: PlannedCell) -> Arm:
    """The replicates that a row's verdict reads. A lost id is never replaced by a later one."""
    return arm.on(arm.all_ids[: row.verdict_replicates])


def arms_read(check: Check, arms: Mapping[Key, Arm], plan: Plan) -> list[Arm]:
    if check.clause.statistic.shape == "ladder":
        return [arms[key] for key in check.reads]
    return [at_budget(arms[key], plan.rows[key]) for key in check.reads]


def run_check(
    check: Check, arms: Mapping[Key, Arm], plan: Plan, context: Context, bound: float | None
) -> Decided:
    """Without a failure `bound`, the check reads the survivors and accounts for nothing."""
    read = arms_read(check, arms, plan)
    limit = 1.0 if bound is None else bound
    loss = losses.binding(Loss(arm.requested, len(arm.lost), len(arm.lost), limit) for arm in read)
    accounting = bound is not None and not loss.exceeded
    return Decided(check, evaluate(check.clause, read, context, accounting=accounting), loss)


def decide(plan: Plan, decided: list[Decided]) -> dict[Key, Decision]:
    """The decision of every row that these checks read."""
    alone: dict[Key, list[Decided]] = defaultdict(list)
    joint: dict[Key, list[Decided]] = defaultdict(list)
    for each in decided:
        for key in each.check.rows:
            (joint if each.check.joint else alone)[key].append(each)
    own = {key: alone[key] or joint[key] for key in [*alone, *joint]}
    outcomes = {key: worst(each.outcome for each in checks) for key, checks in own.items()}
    decisions = {}
    for key, checks in own.items():
        group = plan.groups[key]
        shared = {id(each): each for member in group for each in joint[member]}.values()
        whole = worst([*(outcomes[member] for member in group), *(e.outcome for e in shared)])
        others = tuple(each for each in shared if not any(each is mine for mine in checks))
        decisions[key] = Decision(tuple(checks), others, outcomes[key], whole)
    return decisions
