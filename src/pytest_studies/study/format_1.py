"""Designs as format 1 of the evidence records them.

Format 1 has no tolerances, its default limits do not follow `alpha`, and `conservative` does not
reach its property cells. None of that is a change by the study's author, so a declaration is
compared with such a record in the record's own terms.
"""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import re
from collections.abc import Callable
from typing import Any, NoReturn

from pytest_studies import rules
from pytest_studies.errors import StudyError
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import Region
from pytest_studies.study import description
from pytest_studies.study.declare import (
    Amendment,
    Cell,
    PyReference,
    Reference,
    RReference,
    Scenario,
)
from pytest_studies.study.description import Description
from pytest_studies.study.model import Study
from pytest_studies.study.record import StudyRecord

#: The defaults that were the same at every `alpha`.
_FIXED: dict[str, Any] = {
    "coverage_floor": 0.9,
    "over_coverage_ceiling": 0.99,
    "calibration_coverage": [0.92, 0.98],
    "type_i_margin": 0.05,
    "coverage_noninferiority": -0.025,
}
_AS_RECORDED = (
    *("seed", "subject", "calibrated", "conservative", "point_only", "timeout"),
    *("truth_varies_by_replicate", "publication_policy", "failure_bound"),
)


def is_of(recorded: Description) -> bool:
    return "coverage_tolerance" not in recorded["margins"]


def describe(study: Study) -> Description:
    """The design that format 1 would have recorded of this declaration."""
    record, margins = study.record, study.record.margins
    # Margins that format 1 refused can only be new, and then show as a change.
    with contextlib.suppress(StudyError):
        followed = _FIXED.keys() & vars(margins)["followed"].keys()
        margins = dataclasses.replace(margins, **{name: _FIXED[name] for name in followed})
    then = dataclasses.replace(record, margins=margins, conservative=False)
    found = description.describe(Study(then, study.path))
    found["conservative"] = record.conservative
    found["margins"] = {k: v for k, v in found["margins"].items() if not k.endswith("_tolerance")}
    for reference in found["references"].values():
        del reference["tolerance"]
    for rule in found["rules"].values():
        for clause in rule["clauses"].values():
            clause["statistic"] = re.sub(r"rms_from_below=\w+(, )?", "", clause["statistic"])
            for key in ("tolerance", "given_se"):
                clause.pop(key, None)
    return found


def _unknown(*_: object) -> NoReturn:
    raise StudyError("evidence does not hold a study's functions")


def _unknown_in_a_cell(*_: object) -> NoReturn:
    _unknown()


def declaration(manifest: dict[str, Any], placed: Callable[[StudyRecord], Study]) -> Study:
    """A study that could have made this manifest, for evidence whose own is gone or has changed.

    It can be judged and not run. A margin or a rule that equals the default is taken to be it.
    """
    recorded = manifest["design"]
    scenarios = recorded["scenarios"]
    fields = {
        **{name: recorded[name] for name in _AS_RECORDED},
        "slug": manifest["slug"],
        "scenarios": {k: Scenario(_unknown, v["truth"], n=v["n"]) for k, v in scenarios.items()},
        "fit": _unknown,
        "replicates": next(iter(scenarios.values()))["replicates"],
        "references": [_reference(*each) for each in recorded["references"].items()],
        "margins": Margins(**{k: v for k, v in recorded["margins"].items() if v != _FIXED.get(k)}),
        "cells": [_cell(*each) for each in recorded["cells"].items()],
        "red_cells": manifest["documentation"]["red_cells"],
        "amendments": [Amendment(reason) for reason in manifest["amendments"]],
    }
    own: dict[str, Any] = {family: _rule(each) for family, each in recorded["rules"].items()}
    defaults = rules.default_rules(Margins(**recorded["margins"]))
    for family in own.keys() & defaults.keys():
        usual = {clause.name: clause.region for clause in defaults[family].clauses}
        moved = {c.name: c.region for c in own[family].clauses if c.region != usual.get(c.name)}
        with contextlib.suppress(StudyError):
            found = describe(placed(StudyRecord(**fields, rules=own | {family: moved})))
            if not description.differences(recorded["rules"][family], found["rules"][family]):
                own[family] = moved
    return placed(StudyRecord(**fields, rules=own))


def _reference(name: str, recorded: Description) -> Reference:
    fields = {key: value for key, value in recorded.items() if key != "language"}
    fields["pending"] = "pending" if recorded["pending"] else None
    if recorded["language"] == "R":
        return RReference(name, "", **fields)
    return PyReference(name, _unknown, **fields)


def _cell(place: str, recorded: Description) -> Cell:
    family, _, name = place.partition("/")
    fields = {key: recorded[key] for key in ("role", "efficiency_bound", "pair", "base")}
    if recorded["base"] is None:
        fields |= {key: recorded[key] for key in ("n", "replicates", "verdict_replicates")}
        fields["scenario"] = Scenario(_unknown, {recorded["estimand"]: recorded["truth"]})
        fields["fit"] = _unknown_in_a_cell
    return Cell(family, name, **fields)


def _rule(recorded: Description) -> rules.Rule:
    clauses = []
    for name, each in recorded["clauses"].items():
        parts = [Region(kind, tuple(limits)) for kind, *limits in each["region"]]
        region = rules.any_of(*parts) if parts[1:] else parts[0]
        selector = {k: v for k, v in each.items() if k not in ("statistic", "region")}
        clauses.append(rules.Clause(name, _statistic(name, each["statistic"]), region, **selector))
    return rules.Rule(clauses, group=recorded["group"])


def _statistic(clause: str, text: str) -> Any:
    kind = text.partition("(")[0]
    if kind == "Custom" or kind not in rules.__all__:
        raise StudyError(
            f"the clause {clause!r} calls a function of the study, so this needs the study's file "
            "as it was when it ran. Restore that, or run the study again"
        )
    call = ast.parse(text, mode="eval").body
    assert isinstance(call, ast.Call)
    return getattr(rules, kind)(**{str(k.arg): ast.literal_eval(k.value) for k in call.keywords})
