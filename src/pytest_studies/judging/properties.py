"""Judging the replicates of property cells: `properties.csv` and its accounting."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.judging import intervals, losses, property_rows, rows
from pytest_studies.judging.arms import ERROR, SE, Arm
from pytest_studies.judging.cell_statistics import (
    Bias,
    Coverage,
    Efficiency,
    RejectionRate,
    SERatio,
    robust_sd,
    sd,
)
from pytest_studies.judging.clauses import replicates_needed
from pytest_studies.judging.decisions import Decision, at_budget, decide, run_check
from pytest_studies.judging.ladder_statistics import Slope
from pytest_studies.judging.pair_statistics import (
    CoverageGain,
    Displacement,
    RMSERatio,
    SERatioDeficit,
)
from pytest_studies.judging.plan import Key, Plan, PlannedCell
from pytest_studies.judging.regions import PASS, Measure, outside, within
from pytest_studies.judging.results import Judgement, Verdict, clause_entry, table
from pytest_studies.judging.sample import telling_replicate, truth_columns, unconditional_coverage
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import Terms
from pytest_studies.judging.truth import interval_columns

ROWS, RECORDS = "property-replicates.csv.gz", "property-failures.csv"
NO_RULE = "no rule"
_WITH_COLUMNS = (Slope, CoverageGain, SERatioDeficit, Displacement, RMSERatio)


def columns(terms: Terms) -> list[str]:
    return [
        *("property", "cell", "role", "n", "replicates", "failed_replicates", "truth"),
        *(("truth_min", "truth_max") if terms.truth_varies else ()),
        *("mean_estimate", "bias", "bias_se", "bias_ci_lower", "bias_ci_upper", "bias_margin"),
        *("standardized_bias", "bias_equivalent", "bias_discriminated", "root_n_bias"),
        *("empirical_se", "mean_std_error", "se_ratio", "coverage", "coverage_ci_lower"),
        *("coverage_ci_upper", "unconditional_coverage"),
        *("rejection_rate", "rejection_ci_lower", "rejection_ci_upper"),
        *("nominal_size", "passed", "property_passed", "rate_sizes"),
        *("se_ratio_ci_lower", "se_ratio_ci_upper"),
        *(
            f"efficiency_{of}_{part}"
            for of in ("empirical", "reported")
            for part in ("ratio", "ci_lower", "ci_upper")
        ),
        *(name for each in _WITH_COLUMNS for name in each.columns if name),
        *("outcome", "property_outcome", "replicates_needed", "vacuous", "gate", "clauses"),
    ]


def judge_properties(
    frame: pd.DataFrame,
    records: pd.DataFrame,
    plan: Plan,
    terms: Terms,
    requested: Mapping[Key, np.ndarray] | None = None,
) -> Judgement:
    """Judge rows that `property_rows.complete` has checked, derived controls included."""
    frames = property_rows.split(frame, plan)
    arms = property_rows.arms_of(frames, records, plan, terms, requested)
    plan = plan.given(arms, terms.margins)
    context, bound = (
        Context(terms.margins, terms.seed, terms.level, tips=terms.tips),
        terms.bound(terms.subject),
    )
    decisions = decide(plan, [run_check(each, arms, plan, context, bound) for each in plan.checks])
    verdicts, published, accounting = [], [], []
    for key, row in plan.rows.items():
        names = dict(zip(property_rows.KEY, key, strict=True))
        with np.errstate(all="ignore"):
            line = _describe(row, frames, arms, terms, context)
            if decision := decisions.get(key):
                verdicts.append(_verdict(row, decision, decisions, plan, arms))
                line |= _decided_columns(row, decision, arms, context)
                accounting += [{**names, **each} for each in _accounting(decision)]
            elif row.role != "diagnostic":
                causes = (plan.unruled[row.family],)
                verdicts.append(Verdict("property", key, NO_RULE, (), causes=causes))
                line |= dict.fromkeys(("passed", "property_passed"), False)
                line |= dict.fromkeys(("outcome", "property_outcome"), NO_RULE)
        published.append({**names, "role": row.role, "n": row.n, **line})
    tables = {ROWS: frame, "properties.csv": table(published, columns(terms), 2)}
    if len(records):
        names_and_common = [*property_rows.KEY, *losses.ACCOUNTING_COLUMNS]
        tables[RECORDS] = records
        tables["property-failure-accounting.csv"] = table(accounting, names_and_common, 2)
    gates = terms.gates(terms.subject)
    return Judgement(tuple(dataclasses.replace(each, gates=gates) for each in verdicts), tables)


def _describe(
    row: PlannedCell,
    frames: Mapping[Key, pd.DataFrame],
    arms: Mapping[Key, Arm],
    terms: Terms,
    context: Context,
) -> dict[str, object]:
    """The columns that every row has, whatever its rule reads."""
    if row.rungs:
        rungs = [arms[key] for key in row.rungs]
        return {
            "replicates": sum(map(len, rungs)),
            "failed_replicates": sum(len(rung.lost) for rung in rungs),
            "rate_sizes": ";".join(f"{rung.n:,}" for rung in rungs),
        }
    arm = at_budget(arms[row.key], row)
    frame, margin = frames[row.key][: len(arm)], terms.margins.standardized_bias
    standardized, rejection = (each.measure([arm], context) for each in (Bias(), RejectionRate()))
    return {
        "replicates": len(arm),
        "failed_replicates": len(arm.lost),
        **truth_columns(rows.numbers(frame, "truth"), terms),
        "mean_estimate": rows.numbers(frame, "estimate").mean(),
        **interval_columns("bias", intervals.student(arm[ERROR], context.level)),
        "bias_se": sd(arm) / np.sqrt(len(arm)),
        "bias_margin": margin * robust_sd(arm),
        "standardized_bias": standardized.value,
        "bias_equivalent": within(-margin, margin).outcome(standardized) == PASS,
        "bias_discriminated": outside(-margin, margin).outcome(standardized) == PASS,
        "root_n_bias": np.sqrt(arm.n) * arm[ERROR].mean(),
        "empirical_se": sd(arm),
        "mean_std_error": arm[SE].mean(),
        "se_ratio": arm[SE].mean() / sd(arm),
        **interval_columns("coverage", Coverage().measure([arm], context)),
        "unconditional_coverage": unconditional_coverage(arm),
        **_fill(("rejection_rate", "rejection_ci_lower", "rejection_ci_upper"), rejection),
        "nominal_size": terms.margins.alpha,
    }


def _fill(names: tuple[str | None, ...], measure: Measure) -> dict[str, object]:
    values = (measure.value, measure.lower, measure.upper)
    return {name: value for name, value in zip(names, values, strict=True) if name}


def _decided_columns(
    row: PlannedCell, decision: Decision, arms: Mapping[Key, Arm], context: Context
) -> dict[str, object]:
    findings = [each.finding for each in decision.own + decision.joint]
    line: dict[str, object] = {}
    # Where a joint clause is measured once for each label, the least favourable is published.
    for finding in sorted(findings, key=lambda each: -each.slack):
        line |= _fill(finding.statistic.columns, finding.measure)
    if any(isinstance(finding.statistic, SERatio | Efficiency) for finding in findings):
        read = [at_budget(arms[row.key], row)]
        line |= interval_columns("se_ratio", SERatio().measure(read, context))
        for of in ("empirical", "reported") if row.efficiency_bound else ():
            names = tuple(f"efficiency_{of}_{part}" for part in ("ratio", "ci_lower", "ci_upper"))
            line |= _fill(names, Efficiency(of).measure(read, context))
    return line | {
        "passed": decision.outcome == PASS,
        "property_passed": decision.property_outcome == PASS,
        "outcome": decision.outcome,
        "property_outcome": decision.property_outcome,
        "replicates_needed": replicates_needed(findings),
        "vacuous": ";".join(_vacuous(decision)) or None,
        "gate": decision.gate or None,
        "clauses": json.dumps([clause_entry(finding) for finding in findings]),
    }


def _vacuous(decision: Decision) -> list[str]:
    return [each.finding.name for each in decision.own if each.check.vacuous]


def _accounting(decision: Decision) -> list[dict[str, object]]:
    decided = decision.own + decision.joint
    loss = losses.binding(each.loss for each in decided)
    if loss.exceeded:
        return list(losses.accounting_rows(loss, []))
    return [row for each in decided for row in losses.accounting_rows(each.loss, [each.finding])]


def _verdict(
    row: PlannedCell,
    decision: Decision,
    decisions: Mapping[Key, Decision],
    plan: Plan,
    arms: Mapping[Key, Arm],
) -> Verdict:
    decided = decision.own + decision.joint
    red = [key for key in plan.groups[row.key] if key != row.key and decisions[key].outcome != PASS]
    covers = any(isinstance(each.finding.statistic, Coverage) for each in decision.own)
    return Verdict(
        "property",
        row.key,
        decision.property_outcome,
        tuple(each.finding for each in decided),
        gate=decision.gate,
        loss=losses.binding(each.loss for each in decided),
        unconditional_coverage=(
            unconditional_coverage(at_budget(arms[row.key], row)) if covers else None
        ),
        telling_replicate=None if row.rungs else telling_replicate(arms[row.key]),
        causes=tuple(f"it shares its verdict with {'/'.join(key)}, which is red" for key in red),
    )
