"""The differential catches a wrong engine, a wrong summarizer and a stale witness."""

import pytest
from synthetic import TERMS, Made, control, of_family, prepared

from pytest_studies import StudyError
from pytest_studies.judging import decisions, fills
from pytest_studies.judging.regions import Measure, Region
from pytest_studies.rules import Bias, Clause, Coverage, Rule, at_least, within
from pytest_studies.study.differential.bindings import Bindings
from pytest_studies.study.differential.cases import Specimen

FAMILY = "ordinary_targeting"
CLAUSES = ("bias_equivalent", "coverage_floor", "over_coverage", "se_sane", "bias_discriminated")


def specimen(parts=None, summarizer=None):
    plan, frame, records = parts or of_family(FAMILY)
    return Specimen(plan, TERMS, frame, records, summarizer)


def agree_everywhere(own, family=FAMILY):
    for case in own.standard_cases(family):
        own.require_agreement(family, case)


@pytest.mark.parametrize("clause", CLAUSES)
def test_an_engine_that_drops_a_clause_is_caught(monkeypatch, clause):
    decide = decisions.decide
    monkeypatch.setattr(
        decisions,
        "decide",
        lambda plan, found: decide(plan, [e for e in found if e.finding.name != clause]),
    )
    with pytest.raises(
        StudyError, match=clause if clause != "bias_discriminated" else "plain summarizer"
    ):
        agree_everywhere(specimen())


def test_an_engine_that_ignores_a_joint_clause_is_caught(monkeypatch):
    decide = decisions.decide
    monkeypatch.setattr(
        decisions,
        "decide",
        lambda plan, found: decide(plan, [e for e in found if not e.check.joint]),
    )
    with pytest.raises(StudyError, match="rmse_ratio"):
        agree_everywhere(specimen(of_family("selector_necessity")), "selector_necessity")


@pytest.mark.parametrize(
    "mutate",
    [
        lambda region, m: (
            Region({"at_least": "at_most"}.get(region.kind, region.kind), region.limits),
            m,
        ),
        lambda region, m: (region, Measure(m.value, m.upper, m.upper, m.size)),
        lambda region, m: (region, Measure(m.value, m.lower, m.lower, m.size)),
    ],
    ids=["flipped comparison", "upper end for lower", "lower end for upper"],
)
def test_an_engine_that_compares_wrongly_is_caught(monkeypatch, mutate):
    outcome = Region.outcome
    monkeypatch.setattr(
        Region, "outcome", lambda region, measure: outcome(*mutate(region, measure))
    )
    with pytest.raises(StudyError, match="plain summarizer"):
        agree_everywhere(specimen())


def test_a_candidate_that_moves_the_complete_case_is_caught(monkeypatch):
    crossed = fills.crossed
    monkeypatch.setattr(
        fills, "crossed", lambda arms, *rest: crossed([arm.on(arm.ids[1:]) for arm in arms], *rest)
    )
    with pytest.raises(StudyError, match="with nothing lost"):
        specimen().require_no_loss_identity(FAMILY)


TWICE = {
    "mine": Rule(
        [
            Clause("tight", Bias(), within(-0.2, 0.2)),
            Clause("loose", Bias(), within(-1, 1)),
            Clause("covers", Coverage(), at_least(0.9)),
        ]
    )
}


@pytest.fixture
def bound(tmp_path):
    def make(name, parts):
        return Bindings(name, specimen(parts), tmp_path / name, "RENEW", others.__getitem__)

    others = {}
    for name in ("first", "second"):
        others[name] = make(name, prepared({"mine": [Made("a")]}, TWICE))
    for name, count in (("large", 800), ("small", 400)):
        cells = [control("n_100", count=count), Made("n_400", n=400), Made("n_1600", n=1600)]
        others[name] = make(name, prepared({"root_n_and_efficiency": cells}))
    return others


def test_a_clause_that_another_implies_has_that_reason_and_no_other_does(bound):
    own = bound["first"]
    assert own.find("mine", "loose") == ("reason", "implied by: tight")
    own.store(("mine", "loose", "reason", "implied by: tight"))
    with pytest.raises(StudyError, match="'tight' of mine has no witness"):
        own.require_bound("mine", "loose")
    own.store(("mine", "tight", *own.find("mine", "tight")))
    own.require_bound("mine", "loose")
    own.store(("mine", "covers", "reason", "implied by: tight"))
    with pytest.raises(StudyError, match="no longer holds"):
        own.require_bound("mine", "covers")


def test_a_clause_is_fixed_at_one_size_and_not_at_another(bound):
    entry = ("root_n_and_efficiency", "coverage_resolves", "reason", "fixed at size")
    assert bound["large"].find(*entry[:2]) == entry[2:]
    for name in ("large", "small"):
        bound[name].store(entry)
    bound["large"].require_bound(*entry[:2])
    with pytest.raises(StudyError, match="no longer holds"):
        bound["small"].require_bound(*entry[:2])


def test_another_study_can_bind_the_same_rule(bound):
    bound["second"].store(("mine", "covers", "reason", "same module as: first"))
    with pytest.raises(StudyError, match="no witness in first"):
        bound["second"].require_bound("mine", "covers")
    bound["first"].store(("mine", "covers", *bound["first"].find("mine", "covers")))
    bound["second"].require_bound("mine", "covers")
    bound["second"].store(("mine", "covers", "reason", "same module as: large"))
    with pytest.raises(StudyError, match="no longer holds"):
        bound["second"].require_bound("mine", "covers")


SUMMARIZER = """
    from scipy import stats

    def summarize(rows):
        verdicts = []
        for (family, cell), own in rows.groupby(["property", "cell"]):
            error = own["estimate"] - own["truth"]
            low, high = stats.ttest_1samp(error, 0).confidence_interval(0.99) / error.std()
            passed = -0.25 <= low and high <= 0.25 if cell == "right" else high < -0.25 or low > 0.25
            passed = passed and 0.1 <= own["std_error"].mean() / error.std() <= 10
            verdicts.append((family, cell, passed, passed))
        return pd.DataFrame(verdicts, columns=["property", "cell", "passed", "property_passed"])
"""


def test_the_job_from_a_missing_witness_to_a_summarizer_that_omits_a_conjunct(project):
    cells = "cells.double_robustness(correct={'right': mean}, all_wrong=partial(mean, shift=0.1))"
    project.study(SUMMARIZER, cells=cells, summarizer="summarize").run().green()
    job = ("-m", "differential")
    project.pytest(*job, "-k", "binds").red("has no witness", "--study mean --study-bind")
    project.pytest(*job, "--study-bind", "-n", "2").green()
    assert len(project.table("clause-bindings.csv")) == 4
    project.run().green()
    assert project.pytest(*job, env=project.without("rpy2")).green().outcomes() == {"passed"}

    project.edit("study_mean.py", "passed = passed and 0.1", "unused = passed and 0.1")
    project.pytest(*job, "-k", "agreement").red(
        "study's own summarizer", "se_plausible", "scale_se(0.05)"
    )
    project.edit("study_mean.py", "unused =", "passed =")
    project.edit("evidence/mean/clause-bindings.csv", "0.05", "1.01")
    project.edit("evidence/mean/clause-bindings.csv", "bias_equivalent", "bias_gone")
    project.pytest(*job, "-k", "bind").red("is stale", "which no rule has", "--study-bind")
