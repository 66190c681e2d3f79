"""Making a method worse never turns it green, and the data's units decide nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import FAMILIES, TERMS, judged, of_family

from pytest_studies import Margins, StudyError, judge
from pytest_studies.engine import compare
from pytest_studies.engine.table import Answers
from pytest_studies.evidence import csvfile
from pytest_studies.judging import outside, rows
from pytest_studies.judging.terms import COMPARISON_KINDS, Comparison, Terms
from pytest_studies.study import description
from pytest_studies.study.publishing import UNSTEADY

COUNT = 1000
MARGINS = Margins(bootstrap_replicates=100)
IN_UNITS = ("truth", "estimate", "std_error", "ci_lower", "ci_upper", "initial_estimate")
seeds = st.integers(0, 2**32)
units = st.sampled_from([1e-140, 1e-100, 1e-19, 1e-5, 0.3, 1e7, 1e100, 1e140])
forms = st.sampled_from(["std_error", "interval", "both", "point"])


def method(seed, form, bias=0.0, width=1.0, diverged=0, lost=0, name="subject"):
    """Errors that come in pairs of opposite sign, so that each fault alone moves its statistic."""
    rng = np.random.default_rng(seed)
    half = rng.standard_normal(COUNT // 2)
    estimate = 3 + bias + np.column_stack([half, -half]).ravel()
    estimate[: 2 * diverged] += np.resize([1e4, -1e4], 2 * diverged)
    se = width * np.exp(0.05 * rng.standard_normal(COUNT))
    # The worst replicates are the ones that go missing.
    estimate[np.argsort(-abs(estimate - 3))[:lost]] = np.nan
    columns = {"std_error": se} if form in ("std_error", "both") else {}
    if form in ("interval", "both"):
        columns |= {"ci_lower": estimate - 1.96 * se, "ci_upper": estimate + 1.96 * se}
    keys = {"implementation": name, "replicate": range(COUNT), "truth": 3.0}
    return pd.DataFrame(keys | {"estimate": estimate} | columns)


def judgement(*frames, kind=None, margins=MARGINS):
    frame = pd.concat(frames, ignore_index=True)
    terms = Terms(
        margins=margins,
        subject="subject",
        comparisons=(Comparison("r", kind),) if kind else (),
        failure_bounds={"subject": 0.05},
        point_only=not outside.has_inference(frame),
    )
    return outside.judge_table(frame, terms)


def rescaled(frame, unit, names=IN_UNITS):
    return frame.assign(**{name: frame[name] * unit for name in names if name in frame})


RANKS = {"fail": 0, "undecided": 1, "pass": 2}


def rank(frame, leg="outcome"):
    return RANKS[judgement(frame).tables["performance-tests.csv"][leg][0]]


@given(seeds, forms, st.floats(0, 0.4), st.floats(0, 0.4), st.sampled_from([-1, 1]))
def test_more_bias_never_improves_the_bias_clause(seed, form, bias, more, sign):
    before, after = (method(seed, form, sign * each) for each in (bias, bias + more))
    assert rank(after, "bias_outcome") <= rank(before, "bias_outcome")


@given(seeds, forms, st.floats(0.1, 0.4), st.floats(0, 0.4), st.sampled_from([-1, 1]))
def test_a_width_farther_from_right_never_improves_the_outcome(seed, form, error, more, sign):
    before, after = (method(seed, form, width=np.exp(sign * e)) for e in (error, error + more))
    assert rank(after) <= rank(before)


@given(seeds, forms, st.floats(0, 12), st.floats(0.6, 30), st.integers(1, 100))
def test_diverged_fits_never_turn_a_method_green(seed, form, bias, width, diverged):
    before, after = (method(seed, form, bias, width, each) for each in (0, diverged))
    assert not judgement(after).passed or judgement(before).passed


@given(seeds, forms, st.floats(0, 0.3), st.floats(0.8, 1), st.integers(1, 50))
def test_raising_on_the_hardest_samples_never_mends_coverage(seed, form, bias, width, lost):
    before, after = (judgement(method(seed, form, bias, width, lost=k)) for k in (0, lost))
    if form != "point" and after.passed:
        assert before.tables["performance-tests.csv"]["coverage_valid"][0]


@given(seeds, forms, st.floats(0.01, 0.3), st.floats(1, 3))
def test_a_reference_that_strays_farther_never_agrees_better(seed, form, noise, times):
    subject, strays = method(seed, form), np.random.default_rng(seed + 1).standard_normal(COUNT)

    def agreement(size):
        moved = {
            k: subject[k] + size * strays
            for k in ("estimate", "ci_lower", "ci_upper")
            if k in subject
        }
        found = judgement(
            subject, subject.assign(implementation="r", **moved), kind=COMPARISON_KINDS[0]
        )
        return RANKS[found.tables["equivalence.csv"]["agreement_outcome"][0]]

    assert agreement(noise * times) <= agreement(noise)


@settings(max_examples=30)
@given(
    seeds,
    forms,
    units,
    st.sampled_from(COMPARISON_KINDS[:2]),
    st.floats(0, 0.25),
    st.floats(0.8, 1.25),
    st.sampled_from([0, 0, 2]),
    st.sampled_from([0, 0, 3, 40]),
)
def test_units_change_no_outcome_of_any_clause(seed, form, unit, kind, bias, width, diverged, lost):
    frames = method(seed, form, bias, width, diverged, lost), method(seed, form, name="r")
    plain, scaled = (judgement(*(rescaled(f, u) for f in frames), kind=kind) for u in (1, unit))
    for first, second in zip(plain.verdicts, scaled.verdicts, strict=True):
        assert (first.outcome, first.route, first.gate) == (
            second.outcome,
            second.route,
            second.gate,
        )
        values = [[each.measure.value for each in v.findings] for v in (first, second)]
        assert values[1] == pytest.approx(values[0], rel=1e-6, abs=1e-9)
    present = [each.tables["summary.csv"].map(pd.notna) for each in (plain, scaled)]
    assert present[0].equals(present[1])
    assert not np.isinf(scaled.tables["summary.csv"].select_dtypes(float)).any().any()


#: Their regions are in the data's units, or they read an efficiency bound that is.
WITH_UNITS = ("single_robustness", "sequential_double_robustness", "interval_calibration")


@pytest.mark.parametrize("family", [name for name in FAMILIES if name not in WITH_UNITS])
def test_units_change_no_property_verdict(family):
    plan, frame, records = of_family(family)
    for unit in (1e-100, 1e100):
        assert judged(plan, rescaled(frame, unit), records).passed


@settings(max_examples=20)
@given(seeds, units, st.sampled_from(["standardized_bias", "paired_difference"]))
def test_units_change_no_decision_about_a_stale_table(tmp_path_factory, seed, unit, margin):
    frames = [rescaled(method(seed, "both", 0.1, name=name), unit) for name in ("subject", "r")]

    def found(frames, **margins):
        own = Margins(bootstrap_replicates=100, **margins)
        return judgement(*frames, kind=COMPARISON_KINDS[0], margins=own).tables

    folder, stored = tmp_path_factory.mktemp("tables"), found(frames)
    names = ("summary.csv", "performance-tests.csv", "equivalence.csv")
    for name in names:
        csvfile.write(stored[name], folder / name)

    def stale(now):
        return [name for name in names if csvfile.difference(now[name], folder / name, UNSTEADY)]

    assert stale(found([rescaled(frame, 1 + 2e-16) for frame in frames])) == []
    tighter = {margin: 0.9999 * getattr(MARGINS, margin)}
    assert stale(found(frames, **tighter)) == [names[1 + (margin == "paired_difference")]]
    assert stale(found([rescaled(frame, 1.0001) for frame in frames])) == list(names)


@given(seeds, forms, units, st.sampled_from(["estimate", "score"]))
def test_units_change_no_decision_about_stale_rows(seed, form, unit, column):
    def stored(shift):
        frame = method(seed, form).assign(scenario="a", estimand="b", score=lambda f: f.estimate)
        frame.loc[5, column] += shift
        terms = Terms(point_only=form == "point")
        return Answers(*rows.complete(rescaled(frame, unit, (*IN_UNITS, "score")), terms))

    assert compare.difference(stored(0), stored(1e-12), compare.PROBE_TOLERANCE) is None
    assert compare.difference(stored(0), stored(1e-3), compare.PROBE_TOLERANCE)


@pytest.mark.parametrize("unit", [1e-100, 1.6e-19, 1, 1e100])
def test_units_hide_no_change_of_a_truth(unit):
    assert description.differences({"truth": unit}, {"truth": 1.01 * unit})
    assert not description.differences({"truth": 0.0}, {"truth": 0.1 + 0.2 - 0.3})
    varied = method(0, "both").assign(truth=np.linspace(3, 3.01, COUNT))
    with pytest.raises(StudyError, match="truth varies"):
        judge(rescaled(varied, unit), margins=TERMS.margins)


@pytest.mark.parametrize("unit", [1e-5, 1e100])
def test_a_tighter_margin_is_published_at_any_scale(project, unit):
    fields = {
        "scenarios": f"{{'a': Scenario(lambda rng, n: {unit} * draw(rng, n), {{'mean': {2 * unit}}})}}"
    }
    margins = []
    for bias in (0.25, 0.2):
        declared = f"Margins(bootstrap_replicates=200, standardized_bias={bias})"
        project.study(**fields, margins=declared).pytest("-m", "study or fast").green()
        margins.append(project.table("performance-tests.csv")["bias_margin"][0])
    assert margins[1] / margins[0] == pytest.approx(0.8)
