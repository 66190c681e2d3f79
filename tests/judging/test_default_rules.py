"""The differential on synthetic rows, so that every default rule is bound.

To renew the witnesses: pytest tests/test_default_rules.py --study-bind
"""

import dataclasses
import functools

import pytest
from support import DATA
from synthetic import FAMILIES as FAMILY_ROWS
from synthetic import TERMS, Made, judged, of_family, prepared

from pytest_studies.rules import Clause, ColumnMean, Rule, at_most, default_rules
from pytest_studies.study.differential.bindings import Bindings
from pytest_studies.study.differential.cases import Specimen

pytestmark = pytest.mark.differential

RULES = default_rules(TERMS.margins)
#: Families that share one rule are bound once.
FAMILIES = list({rule: family for family, rule in reversed(RULES.items())}.values())


@functools.cache
def bindings(family):
    plan, frame, records = of_family(family)
    renew = "pytest tests/test_default_rules.py --study-bind"
    return Bindings(
        "synthetic",
        Specimen(plan, TERMS, frame, records),
        DATA / "bindings" / family,
        renew,
        bindings,
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_the_engine_and_the_plain_summarizer_agree(family):
    specimen = bindings(family).specimen
    cases = list(specimen.standard_cases(family))
    for case in cases:
        specimen.require_agreement(family, case)
    specimen.require_no_loss_identity(family)
    assert len(cases) > 30


@pytest.mark.parametrize("family", FAMILIES)
def test_every_clause_is_bound(family, pytestconfig):
    own = bindings(family)
    clauses = [clause.name for clause in RULES[family].clauses if clause.given_se is not False]
    assert all(own.specimen.checks(family, clause) for clause in clauses)
    for clause in clauses if pytestconfig.option.study_bind else ():
        own.store((family, clause, *own.find(family, clause)))
    for clause in clauses:
        own.require_bound(family, clause)


@pytest.mark.parametrize(
    "family", ["interval_calibration", "clustered_inference", "root_n_rate", "ordinary_targeting"]
)
def test_cells_that_give_intervals_alone_pass_on_coverage_and_the_two_agree(family, tmp_path):
    source = "root_n_and_efficiency" if family == "root_n_rate" else family
    cells, bounds = FAMILY_ROWS[source]
    alone = {source: [dataclasses.replace(cell, alone=True) for cell in cells]}
    plan, frame, records = prepared(alone, {source: bounds})
    assert frame["std_error"].isna().all()
    assert judged(plan, frame, records).passed
    own = Bindings("alone", Specimen(plan, TERMS, frame, records), tmp_path, "", bindings)
    for case in own.specimen.standard_cases(family):
        own.specimen.require_agreement(family, case)
    assert not any(each.clause.given_se for each in own.specimen.plan.checks)
    if own.specimen.checks(family, "coverage_low"):
        assert own.find(family, "coverage_low")[0] == "perturbation"


@pytest.mark.parametrize("share", [False, True])
def test_the_two_agree_on_the_mean_of_a_column(share):
    rule = Rule([Clause("small", ColumnMean("x", share=share), at_most(0.13))])
    cells = {"mine": [Made("a", extra={"x": (0.1, 0.02)})]}
    plan, frame, records = prepared(cells, {"mine": rule})
    specimen = Specimen(plan, TERMS, frame, records)
    outcomes = set()
    for case in specimen.standard_cases("mine"):
        specimen.require_agreement("mine", case)
        outcomes.add(case.decided[0].outcome)
    assert {"pass", "fail"} <= outcomes
