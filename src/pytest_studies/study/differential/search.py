"""Finding a simple perturbation under which one clause alone decides a verdict."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import cast

from pytest_studies.judging.decisions import Decided
from pytest_studies.judging.plan import Check, Plan
from pytest_studies.judging.regions import PASS
from pytest_studies.study.differential import perturbations
from pytest_studies.study.differential.cases import Case, Specimen
from pytest_studies.study.differential.perturbations import SWEEPS, Perturbation, Step

_COMPOSITIONS = 1500
_HALVINGS = 10


def rivals(case: Case, decided: Decided, plan: Plan) -> list[Decided]:
    """The other clauses that do not pass: of the same row or, for a joint clause, of its group."""
    check = decided.check
    rows = {key for row in check.rows for key in (plan.groups[row] if check.joint else [row])}
    return [
        each
        for each in case.decided
        if each.outcome != PASS
        and each.finding.name != check.clause.name
        and rows.intersection(each.check.rows)
        and (check.joint or not each.check.joint)
    ]


def failures(case: Case, clause: str) -> list[Decided]:
    return [each for each in case.decided if each.finding.name == clause and each.outcome != PASS]


def binds(case: Case, clause: str, plan: Plan) -> bool:
    """Whether the clause is the only one that does not pass, somewhere, and so turns it red."""
    return any(
        not rivals(case, each, plan) and case.decisions[each.check.rows[0]].property_outcome != PASS
        for each in failures(case, clause)
    )


def crossings(
    specimen: Specimen, check: Check, before: Perturbation, *, passing: bool
) -> Iterator[Step]:
    """Steps that leave a check's statistic just inside a limit, or just past one."""
    plan, family = specimen.plan, check.reads[0][0]
    arms = perturbations.apply(before, specimen.arms, plan)

    def passes(step: Step) -> bool:
        return specimen.run(check, perturbations.apply((step,), arms, plan)).outcome == PASS

    for target in perturbations.targets(plan, family, check.reads):
        for kind in perturbations.kinds(plan, arms, family, target):
            steps = [
                Step(kind, amount, family, target)
                for amount in SWEEPS.get(kind.partition(":")[0], ())
            ]
            for (low, left), (high, right) in itertools.pairwise((s, passes(s)) for s in steps):
                if left == right:
                    continue
                wanted, other = (low, high) if left == passing else (high, low)
                for _ in range(_HALVINGS):
                    middle = low._replace(amount=float(f"{(wanted.amount + other.amount) / 2:.4g}"))
                    wanted, other = (
                        (middle, other) if passes(middle) == passing else (wanted, middle)
                    )
                yield wanted


def witness(specimen: Specimen, family: str, clause: str) -> Perturbation | None:
    """The search tries the standard steps, then steps just past a limit, then two steps in turn.

    Hypothesis shrinks what it finds towards the earlier, simpler steps.
    """
    import hypothesis
    from hypothesis import strategies

    plan, checks = specimen.plan, specimen.checks(family, clause)
    reads = [key for check in checks for key in check.reads]
    standard = perturbations.grid(plan, specimen.arms, specimen.source(family), reads)
    case = functools.lru_cache(16)(functools.partial(specimen.case, family))
    tried: dict[Perturbation, bool] = {}

    def decides(perturbation: Perturbation) -> bool:
        if perturbation not in tried:
            tried[perturbation] = binds(case(perturbation), clause, plan)
        return tried[perturbation]

    def find(strategy: strategies.SearchStrategy, examples: int) -> Perturbation | None:
        settings = hypothesis.settings(
            max_examples=examples,
            database=None,
            derandomize=True,
            deadline=None,
            verbosity=hypothesis.Verbosity.quiet,
        )
        with contextlib.suppress(hypothesis.errors.NoSuchExample, hypothesis.errors.Unsatisfiable):
            return cast(
                "tuple[Step, ...] | None", hypothesis.find(strategy, decides, settings=settings)
            )
        return None

    def single(steps: list[Step]) -> Perturbation | None:
        return find(
            strategies.sampled_from([(), *((step,) for step in steps)]), 10 * len(steps) + 10
        )

    if (found := single(standard)) is not None:
        return found
    past = [step for check in checks for step in crossings(specimen, check, (), passing=False)]
    if (found := single(past)) is not None:
        return found

    @functools.cache
    def followed(first: Step) -> strategies.SearchStrategy:
        """A step that breaks the clause, and then one that may mend what else it broke."""
        broken = [
            rival
            for each in failures(case((first,)), clause)
            for rival in rivals(case((first,)), each, plan)
        ]
        mends = [
            step
            for each in broken[:1]
            for step in crossings(specimen, each.check, (first,), passing=True)
        ]
        seconds = strategies.one_of(
            *(strategies.sampled_from(each) for each in (mends, standard) if each)
        )
        return strategies.tuples(strategies.just(first), seconds)

    firsts = past + [step for step in standard if failures(case((step,)), clause)]
    return find(
        strategies.sampled_from(firsts or standard).flatmap(lambda step: followed(step)),
        _COMPOSITIONS,
    )
