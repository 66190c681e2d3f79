"""The differential on synthetic rows, so that every default rule is bound.

To renew the witnesses: pytest tests/test_default_rules.py --study-bind
"""

import functools

import pytest
from support import DATA
from synthetic import TERMS, of_family

from pytest_studies.rules import default_rules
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
    clauses = [clause.name for clause in RULES[family].clauses]
    assert all(own.specimen.checks(family, clause) for clause in clauses)
    for clause in clauses if pytestconfig.option.study_bind else ():
        own.store((family, clause, *own.find(family, clause)))
    for clause in clauses:
        own.require_bound(family, clause)
