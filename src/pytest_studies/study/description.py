"""A study's design as plain data, and how two designs differ."""

from __future__ import annotations

import dataclasses
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from pytest_studies.errors import wrong
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.looks import AUTO
from pytest_studies.judging.plan import PlannedCell
from pytest_studies.study import truths
from pytest_studies.study.declare import Reference, RMethod
from pytest_studies.study.model import Study

Description = dict[str, Any]
ABSENT = "<absent>"


def describe(study: Study) -> Description:
    """Everything in the declaration that bears on a verdict, but for the functions."""
    record, terms = study.record, study.terms()
    varies = record.truth_varies_by_replicate
    design = {
        "seed": record.seed,
        "subject": terms.subject,
        "margins": record.margins.plain(),
        "calibrated": record.calibrated,
        "conservative": record.conservative,
        "point_only": record.point_only,
        "truth_varies_by_replicate": varies,
        "publication_policy": record.publication_policy,
        "failure_bound": terms.failure_bounds,
        "timeout": record.timeout,
        "scenarios": {
            name: {
                "n": study.tasks[name].n,
                "replicates": record.replicates,
                "truth": {key: _truth(study, name, key, v) for key, v in each.truth.items()},
                **({"factors": each.levels} if each.factors else {}),
            }
            for name, each in record.scenarios.items()
        },
        "references": {each.name: _reference(study, each) for each in record.references},
        "cells": {str(row): _cell(study, row) for row in study.plan.cells},
        "rules": {
            family: {
                "group": rule.group,
                "clauses": {
                    check.clause.name: _clause(check.clause)
                    for check in study.plan.checks
                    if check.rows[0][0] == family
                },
            }
            for family, rule in study.plan.rules.items()
        },
    }
    if record.looks:
        design |= {"max_replicates": record.looks.most, "precision": record.looks.precision}
    if (methods := _methods(study)) != methods_of(design):
        design["methods"] = methods
    return cast(
        "dict[str, Any]",
        json.loads(
            study.scrub(json.dumps(design, default=_plain, ensure_ascii=False)), parse_constant=str
        ),
    )


def _truth(study: Study, place: str, estimand: str, declared: object) -> object:
    if study.record.truth_varies_by_replicate or not study.has_truth:
        return None
    return truths.described(declared, study.simulated.get((place, estimand)))


def _methods(study: Study) -> Description:
    return {
        name: {"gates": name in study.record.gated, **_language(fit)}
        for name, fit in study.record.fits.items()
    }


def methods_of(design: Description) -> Description:
    """Each method's part. A lone subject in Python that gates is not written out."""
    methods: Description = design.get("methods") or {
        design["subject"]: {"gates": True, "language": "Python"}
    }
    return methods


def _language(fit: object) -> Description:
    if isinstance(fit, RMethod):
        return {"language": "R", "packages": fit.packages, "args": fit.args}
    return {"language": "Python"}


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise wrong("a value in args or in factors", value, "a number, text, or a list or dict of them")


def _reference(study: Study, reference: Reference) -> Description:
    return {
        **_language(reference.method),
        "pending": bool(reference.pending),
        "scenarios": sorted(study.record.scenarios_of(reference)),
        "comparison": reference.comparison,
        "comparison_overrides": reference.comparison_overrides,
        "incomparable_se": sorted(reference.incomparable_se),
        "tolerance": None if reference.tolerance is None else float(reference.tolerance),
        "from_subject": reference.from_subject,
    }


def _cell(study: Study, row: PlannedCell) -> Description:
    fitted = row.base or row.key
    estimand = study.cell_tasks[fitted].cells[fitted][0]
    return {
        "role": row.role,
        "n": row.n,
        "replicates": AUTO if study.is_auto(row.key) else row.replicates,
        "verdict_replicates": row.verdict_replicates,
        "estimand": estimand,
        "truth": _truth(study, "/".join(fitted), estimand, study.truth_of(fitted)),
        "efficiency_bound": row.efficiency_bound,
        "pair": row.pair,
        "base": row.base and row.base[1],
        **(_language(fit) if isinstance(fit := study.cells[fitted].fit, RMethod) else {}),
    }


def _clause(clause: Clause) -> Description:
    assert clause.region
    selector = {
        field.name: getattr(clause, field.name)
        for field in dataclasses.fields(clause)
        if field.kw_only
        and field.name not in ("option", "ideal", "tolerance")
        and getattr(clause, field.name) != field.default
    }
    bands = {
        name: [[part.kind, *part.limits] for part in band.parts or [band]]
        for name in ("region", "tolerance")
        if (band := getattr(clause, name))
    }
    return {"statistic": repr(clause.statistic), **bands, **selector}


@dataclass(frozen=True)
class Difference:
    path: tuple[str, ...]
    before: Any
    after: Any

    def __str__(self) -> str:
        name = ".".join(self.path)
        if ABSENT in (self.before, self.after):
            return f"{name} was {'added' if self.before == ABSENT else 'removed'}"
        if self.path[0] == "laws":
            return f"the law of {self.path[1]!r} draws other samples"
        return f"{name} changed from {self.before!r} to {self.after!r}"


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(_same, before, after))
    if isinstance(before, float) and isinstance(after, float):
        # A truth that is computed can differ in its last bits from one machine to another.
        # A zero is then what cancellation leaves: a multiple of a power of two, which a truth
        # that is merely small is not.
        cancelled = all(abs(each) < 1e-15 and each % 2**-70 == 0 for each in (before, after))
        return cancelled or math.isclose(before, after, rel_tol=1e-10)
    return bool(before == after)


def differences(before: Any, after: Any, path: tuple[str, ...] = ()) -> list[Difference]:
    """Each place where two designs differ."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return [] if _same(before, after) else [Difference(path, before, after)]
    return [
        change
        for key in {**before, **after}
        for change in differences(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    ]
