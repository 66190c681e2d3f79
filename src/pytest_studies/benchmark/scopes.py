"""Whom and what each metric describes, known from the design alone."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_studies.benchmark.config import Gate
from pytest_studies.benchmark.spec import Contender, Metric, Origin, Spec, canonical
from pytest_studies.errors import numbered

ALL = "__all_estimators__"


def _groups(spec: Spec, key: Any) -> dict[str, list[int]]:
    """The positions of the estimators that are no class scores, grouped, in order of label."""
    groups = defaultdict(list)
    for index, method in sorted(enumerate(spec.methods), key=lambda each: each[1].label):
        if not spec.estimand(method.target).is_class:
            groups[key(method)].append(index)
    return groups


def subjects(spec: Spec, metric: Metric) -> dict[str, list[Any]]:
    """Each row's estimator name, with the estimators (or pairs of them) that it reads."""
    methods, kind = spec.methods, metric.kind
    if kind.scope == "variants":
        return {
            name: group for name, group in _groups(spec, lambda m: m.name).items() if len(group) > 1
        }
    if kind.scope != "estimators":
        wanted = {True} if kind.aggregate == "class" else {False, kind.scores}
        return {
            m.label: [i]
            for i, m in enumerate(methods)
            if spec.estimand(m.target).is_class in wanted
        }
    scales = {
        s: group
        for s, group in _groups(spec, lambda m: spec.scale_of(m.target)).items()
        if len(group) > 1
    }
    largest = max(sorted(scales), key=lambda scale: len(scales[scale]), default="")
    found: dict[str, list[Any]] = defaultdict(list)
    for scale, group in scales.items():
        suffix = "" if scale == largest else f":{scale}"
        if metric.name == "cross_estimator_dispersion":
            found[ALL + suffix] = group
            continue
        for a, b in itertools.combinations(group, 2):
            families = "__vs__".join(sorted({methods[a].family, methods[b].family}))
            by_pair = metric.name == "pairwise_estimator_disagreement"
            found[
                f"{methods[a].label}__vs__{methods[b].label}"
                if by_pair
                else f"family:{families}{suffix}"
            ].append((a, b))
    return dict(found)


def partners(spec: Spec, metric: Metric) -> dict[int, int]:
    """The conditions that a metric describes, each with the one that it is measured against."""
    scope, options, found = metric.kind.scope, metric.options, {}

    def fits(operator: Any, kind: str) -> bool:
        return (
            operator.kind == kind
            and options.get(f"{kind}_operator") in (None, operator.name)
            and options.get(f"{kind}_target") in (None, operator.target)
        )

    oracles = sorted(
        (o for o in spec.corrections if fits(o, "oracle")), key=lambda o: (o.name, o.severity)
    )
    for v, each in enumerate(spec.conditions):
        if metric.name == "oracle_gap":
            if oracles and each.correction and fits(each.correction, "empirical"):
                found[v] = spec.index(each.contamination, oracles[0])
        elif scope == "stress" and each.contamination:
            found[v] = spec.index(None, each.correction)
        elif scope == "correction" and each.correction:
            found[v] = spec.index(each.contamination, None)
        elif scope not in ("stress", "correction"):
            found[v] = v
    return found


def exceedance(spec: Spec, metric: Metric, method: Contender) -> tuple[float, float] | None:
    """The `threshold` and the `null_max` of a false-positive metric, on an estimator's scale."""
    scale = spec.scale_of(method.target)
    slope, offset = spec.conversion(scale, method.target)
    defaults: list[Any] = [
        slope * each + offset for each in spec.estimand(scale).exceedance or ()
    ] or [
        None,
        None,
    ]
    given = [metric.options.get(name) for name in ("threshold", "null_max")]
    threshold, null_max = (
        default if own is None else own for own, default in zip(given, defaults, strict=True)
    )
    return (
        None
        if threshold is None or null_max is None
        else (round(threshold, 14), round(null_max, 14))
    )


def _is_scored(spec: Spec, metric: Metric, cell: Origin, method: Contender) -> bool:
    if not metric.kind.truth or cell.truths is None:
        return True
    if method.target not in cell.truths or "null_max" not in metric.kind.options:
        return method.target in cell.truths
    limits = exceedance(spec, metric, method)
    return limits is not None and cell.truths[method.target] <= limits[1]


def metric_named(spec: Spec, label: str, level: float) -> Metric:
    return next(
        each for each in spec.metrics if each.label == label and each.nominal in (None, level)
    )


@dataclass(frozen=True)
class Target:
    """One item of a gate: an estimator on one cell, or on several together."""

    name: str
    gate: Gate
    subject: str
    places: list[tuple[int, int]]


def _matches(stratum: dict[str, Any], where: dict[str, Any]) -> bool:
    return all(
        key in stratum
        and canonical(stratum[key]) in canonical(wanted if isinstance(wanted, list) else [wanted])
        for key, wanted in where.items()
    )


def gate_targets(spec: Spec, gate: Gate) -> Iterator[Target]:
    metric = metric_named(spec, gate.metric, gate.level)
    matched = [
        (g, v)
        for (g, cell), v in itertools.product(enumerate(spec.cells), partners(spec, metric))
        if spec.records(cell, spec.conditions[v])
        and (cell.interval_replicates or not metric.kind.interval)
        and _matches(spec.stratum(cell, spec.conditions[v]), gate.where)
    ]
    for subject, members in subjects(spec, metric).items():
        if gate.estimators is not None and not {subject, subject.partition("::")[0]} & set(
            gate.estimators
        ):
            continue
        places = matched
        if metric.kind.truth:
            places = [
                at
                for at in matched
                if _is_scored(spec, metric, spec.cells[at[0]], spec.methods[members[0]])
            ]
        prefix = f"{gate.name}-{subject}"
        if gate.scope == "cell" and metric.kind.aggregate != "class":
            yield from (Target(f"{prefix}-{spec.place(*at)}", gate, subject, [at]) for at in places)
        elif places:
            yield Target(f"{prefix}-global", gate, subject, places)


def all_targets(spec: Spec) -> dict[str, Target]:
    """Every gate's targets, by their item names."""
    targets = [target for gate in spec.gates for target in gate_targets(spec, gate)]
    return {
        f"gate[{name}]": t
        for name, t in zip(numbered(t.name for t in targets), targets, strict=True)
    }
