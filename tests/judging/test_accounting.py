"""A lost replicate never helps a verdict."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from synthetic import replicates

from pytest_studies import Margins, StudyError, rules
from pytest_studies.judging import clauses, outside, primary, rows, truth
from pytest_studies.judging.arms import COVERED, ERROR, REJECTED, SE, Arm, extra
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.statistic import Context
from pytest_studies.judging.terms import MATCHING, Comparison, Terms

MARGINS = Margins(bootstrap_replicates=200)
CONTEXT = Context(MARGINS, 0)


def judged(subject, reference, lost=(), lost_by_reference=(), bound=0.05, kind=MATCHING):
    terms = Terms(
        margins=MARGINS,
        subject="subject",
        comparisons=(Comparison("r", kind),),
        failure_bounds={"subject": bound, "r": bound},
    )
    sides = (subject, lost), (reference, lost_by_reference)
    frames = [
        frame.assign(estimate=frame["estimate"].mask(frame["replicate"].isin(ids)))
        for frame, ids in sides
    ]
    return outside.judge_table(pd.concat(frames, ignore_index=True), terms)


losses = st.sets(st.integers(0, 599), max_size=8).map(sorted)


@given(st.floats(0, 0.2), st.floats(0.88, 1.12), st.floats(0, 0.17), losses, losses)
def test_accounting_never_turns_a_red_cell_green(shift, se, gap, lost, lost_by_reference):
    subject, reference = (
        replicates(count=600, shift=shift, se=se),
        replicates("r", count=600, shift=shift + gap),
    )
    found = judged(subject, reference, lost, lost_by_reference)
    for verdict in found.verdicts:
        if verdict.passed:
            assert all(finding.outcome == "pass" for finding in verdict.findings)
    # Rows and records together are the replicates that were requested.
    assert len(found.tables[primary.ROWS]) + len(found.tables.get(primary.RECORDS, ())) == 1200


def random_arm(rng, m, k, n=100):
    errors = rng.normal(rng.normal(), 1, m) * rng.choice([1, 1, 5], m)
    flags = {name: (rng.random(m) < 0.7) * 1.0 for name in (COVERED, REJECTED)}
    columns = {ERROR: errors, SE: rng.uniform(0.5, 2, m), extra("x"): rng.random(m), **flags}
    lost = np.sort(rng.choice(m + k, k, replace=False))
    return Arm(np.setdiff1d(np.arange(m + k), lost), columns, lost, ("a", str(n)), n)


def random_completion(rng, arm):
    fill = {}
    for name, values in arm.columns.items():
        shares = rng.choice([0, 1, rng.random(), rng.random()], len(arm.lost))
        low, high = values.min(), values.max()
        fill[name] = shares.round() if name in (COVERED, REJECTED) else low + shares * (high - low)
    return arm.completed(fill)


EXACT = [
    *(rules.Bias(standardized=False), rules.Coverage(), rules.RejectionRate()),
    *(rules.CoverageGain(), rules.ColumnMean("x"), rules.ColumnMean("x", share=True)),
]


@given(st.sampled_from(EXACT), st.integers(0, 2**32), st.sampled_from([1, 2, 5, 40]))
def test_no_completion_in_range_is_worse_than_an_exact_statistics_candidates(statistic, seed, k):
    rng = np.random.default_rng(seed)
    arms = statistic.view(
        [random_arm(rng, 12 + 2 * k, k) for _ in range(1 + (statistic.shape == "pair"))]
    )
    assert statistic.tier_on(arms) == "exact"
    measures = [measure for _, measure in clauses.candidate_measures(statistic, arms, CONTEXT)]
    for _ in range(30):
        found = statistic.measure([random_completion(rng, arm) for arm in arms], CONTEXT)
        assert found.lower >= min(each.lower for each in measures) - 1e-9
        assert found.upper <= max(each.upper for each in measures) + 1e-9


@given(
    st.sampled_from(
        [
            *(rules.Slope(), rules.Slope("reported_se"), rules.SpreadRatio(), rules.BiasGrowth()),
            *(rules.SERatioPoint(), rules.RMSERatio()),
        ]
    ),
    st.integers(0, 2**32),
)
def test_no_completion_moves_a_point_exact_statistic_past_its_candidates(statistic, seed):
    rng = np.random.default_rng(seed)
    sizes = (100, 100) if statistic.shape == "pair" else (100, 400, 1600)
    sizes = sizes[:1] if statistic.shape == "cell" else sizes
    arms = statistic.view([random_arm(rng, 20, 3, n) for n in sizes])
    points = [statistic.point(completed) for _, completed in statistic.candidates(arms, 0)]
    assume(np.isfinite(points).all())
    for _ in range(30):
        assert (
            min(points) - 1e-9
            <= statistic.point([random_completion(rng, arm) for arm in arms])
            <= max(points) + 1e-9
        )


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 5, 40]))
def test_no_completion_moves_the_standardized_bias_past_its_candidates(seed, k):
    rng, bias = np.random.default_rng(seed), rules.Bias()
    arms = [random_arm(rng, 12 + 8 * k, k)]
    arms[0].columns[ERROR][:] = rng.uniform(rng.normal(), 4, len(arms[0]))
    assume(bias.tier_on(arms).startswith("point exact"))
    points = [measure.value for _, measure in clauses.candidate_measures(bias, arms, CONTEXT)]
    for _ in range(30):
        found = bias.measure([random_completion(rng, arms[0])], CONTEXT).value
        assert min(points) - 1e-9 <= found <= max(points) + 1e-9


def test_a_cell_may_lose_its_allowance_and_no_more():
    def gate(count):
        found = judged(replicates(), replicates("r"), range(count), bound=0.0025)
        return [verdict.gate for verdict in found.verdicts if verdict.gates]

    assert gate(3) == ["within bound", "within bound"]
    assert gate(4) == ["bound exceeded", "bound exceeded"]


def test_a_leg_that_passes_only_on_the_survivors_is_undecided():
    found = judged(replicates(shift=0.14), replicates("r", shift=0.14), range(40), range(40))
    truth = found.tables["performance-tests.csv"].set_index("implementation").loc["subject"]
    assert (truth["bias_outcome"], truth["gate"], truth["outcome"]) == (
        "pass",
        "worst case fails",
        "undecided",
    )
    assert found.tables["equivalence.csv"]["route"][0] == "unaccounted"
    assert not found.passed


def test_a_superior_cell_that_keeps_only_equivalence_reads_equivalent():
    subject, reference = replicates(count=2000), replicates("r", count=2000, se=0.915)

    def route(*losses):
        found = judged(subject, reference, *losses, kind="different estimator")
        return found.tables["equivalence.csv"]["route"][0]

    assert [route(), route((), range(2))] == ["superior", "superior"]
    assert route(range(18), range(18)) == "equivalent"


def test_a_tolerance_must_hold_under_the_worst_fill_too():
    subject = replicates(count=6000).eval("ci_lower = estimate - 1.81\nci_upper = estimate + 1.81")
    found = judged(subject, subject.assign(implementation="r"), range(60))
    truth = found.tables["performance-tests.csv"].set_index("implementation").loc["subject"]
    assert truth["coverage"] == pytest.approx(0.93, abs=0.001)
    assert truth["unconditional_coverage"] == pytest.approx(0.99 * truth["coverage"])
    assert (truth["coverage_outcome"], truth["gate"]) == ("pass", "worst case fails")
    line = found.tables["failure-accounting.csv"].query("clause == 'coverage'").iloc[0]
    assert line["worst_slack"] == pytest.approx(truth["unconditional_coverage"] - 0.925)


def test_the_tipping_point_is_where_a_wider_range_changes_the_verdict():
    found = judged(replicates(), replicates("r"), range(5))
    table = found.tables["failure-accounting.csv"]
    (line,) = table[table["clause"] == "se_ratio"].itertuples()
    survivors = replicates()["estimate"][5:]
    assert (line.range_lower, line.range_upper) == (survivors.min(), survivors.max())
    assert line.worst_slack < line.complete_slack
    clause = truth.se_clause(MARGINS)

    def passes(reach):
        arm = Arm(
            np.arange(5, 1200),
            {ERROR: survivors.to_numpy(), SE: np.ones(1195)},
            np.arange(5),
            ("all",),
        )
        measures = clauses.candidate_measures(clause.statistic, [arm], CONTEXT, reach)
        return all(clause.bands.outcome(measure) == "pass" for _, measure in measures)

    assert passes(0.98 * line.tipping_point)
    assert not passes(line.tipping_point)


def test_the_witness_compares_each_side_where_only_the_other_was_lost():
    frame = replicates()
    found = judged(frame, replicates("r"), (), frame.nlargest(3, "estimate")["replicate"])
    line = found.tables["failure-accounting.csv"].dropna(subset="reference").iloc[0]
    assert line["subject_error_reference_lost"] > 2.8
    assert abs(line["subject_error_shared"]) < 0.01


@pytest.mark.parametrize(
    ("kept", "recorded", "message"),
    [(slice(1, None), [], "missing, with no failure record"), (slice(None), [5], "no loss")],
)
def test_every_replicate_is_either_a_row_or_a_record(kept, recorded, message):
    terms = Terms(margins=MARGINS)
    frame, _ = rows.complete(replicates(scenario="a", estimand="b")[kept], terms)
    records = rows.records_frame(
        [Failure("subject", ("a",), each, "", "error", "") for each in recorded]
    )
    with pytest.raises(StudyError, match=message):
        primary.judge_rows(frame, records, {("subject", "a", "b"): np.arange(1200)}, terms)
