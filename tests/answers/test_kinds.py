"""For each kind of answer, a right method passes and a subtly wrong one fails."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pytest_studies import (
    Discoveries,
    Draw,
    Estimate,
    Interval,
    Margins,
    Posterior,
    PValue,
    Score,
    StudyError,
    assert_agrees,
    assert_valid,
    rules,
)
from pytest_studies.judging import kind_statistics, planner

REAL = np.arange(40) < 10
TENTH = Margins(alpha=0.1)


def normal(rng, n):
    return rng.normal(size=n)


def p_values(rng, n):
    return stats.norm.sf(rng.normal(2.5 * REAL))


def from_the_prior(rng, n):
    mean = rng.normal()
    return Draw(rng.normal(mean, 1, n), truth=mean)


def z_test(x):
    return PValue(2 * stats.norm.sf(abs(x.sum()) / len(x) ** 0.5))


def conjugate(x, rng, draws=99):
    return Posterior(rng.normal(x.sum() / (len(x) + 1), (len(x) + 1) ** -0.5, draws))


def failing(*given, check=assert_valid, **named):
    """The names of the clauses that fail, and the summary's first row."""
    with pytest.raises(AssertionError) as caught:
        check(*given, **named)
    lines = [line.strip().split(": ") for line in str(caught.value).splitlines()]
    return [each[0] for each in lines if each[1:2] == ["fail"]], caught.value.result.summary.iloc[0]


def test_split_conformal_needs_the_order_statistic():
    def conformal(scores, quantile):
        return Interval(-quantile(scores), quantile(scores))

    def draw(rng, n):
        return Draw(abs(rng.normal(size=n)), truth=rng.normal())

    design = {"draw": draw, "n": 9, "margins": TENTH, "replicates": 4000}
    plain = partial(conformal, quantile=partial(np.quantile, q=0.9))
    clauses, row = failing(plain, **design)
    assert (clauses, row["coverage"]) == (["coverage"], pytest.approx(0.83, abs=0.02))
    row = assert_valid(partial(conformal, quantile=max), **design).summary.iloc[0]
    assert row["coverage"] == pytest.approx(0.9, abs=0.015)


def test_a_permutation_test_must_count_the_observed_statistic():
    def flips(x, rng, observed):
        null = rng.choice([-1, 1], (29, len(x))) @ x
        return PValue(((null >= x.sum()).sum() + observed) / (29 + observed))

    design = {"draw": normal, "truth": "null", "n": 20, "margins": Margins(alpha=0.01)}
    clauses, row = failing(partial(flips, observed=0), replicates=4000, **design)
    assert (clauses, row["rejection_rate"]) == (["size"], pytest.approx(1 / 30, abs=0.009))
    # With 29 draws, the right one never rejects at this level.
    assert assert_valid(partial(flips, observed=1), conservative=True, **design).passed


def test_fishers_test_is_valid_but_not_uniform():
    def fisher(x):
        return stats.fisher_exact([x, 12 - x])

    design = {"draw": lambda rng, n: rng.binomial(n, 0.5, 2), "truth": "null", "n": 12}
    assert assert_valid(fisher, **design).passed
    assert failing(fisher, calibrated=True, **design)[0] == ["uniformity"]


def test_a_step_down_procedure_controls_the_rate_but_is_not_scipys():
    def step_down(p):
        passes = np.sort(p) <= 0.05 * np.arange(1, len(p) + 1) / len(p)
        return Discoveries(stats.rankdata(p) <= passes.cumprod().sum())

    def scipys(p):
        return stats.false_discovery_control(p) <= 0.05

    design = {"draw": p_values, "truth": REAL, "n": 40, "replicates": 600}
    down, up = (assert_valid(each, **design).summary.iloc[0] for each in (step_down, scipys))
    assert down["share_found"] < up["share_found"]
    assert failing(step_down, scipys, check=assert_agrees, draw=p_values, n=40)[0] == ["agreement"]


def test_the_rate_that_is_controlled_is_the_one_judged():
    def both(p, controls):
        return Discoveries(stats.false_discovery_control(p) <= 0.05, controls)

    design = {"draw": p_values, "truth": REAL, "n": 40}
    assert failing(partial(both, controls="fwer"), **design)[0] == ["fwer"]
    assert failing(lambda p: p <= 0.05, **design)[0] == ["fdr"]


def test_a_gibbs_sampler_with_a_wrong_conditional_variance_is_red():
    def draw(rng, n):
        a, b = rng.normal(size=2)
        return Draw(a + b + rng.normal(), truth={"a": a, "b": b})

    def gibbs(y, rng, variance):
        a, b = np.zeros((2, 50))
        for _ in range(6):
            a = rng.normal((y - b) / 2, variance**0.5)
            b = rng.normal((y - a) / 2, variance**0.5)
        return {"a": Posterior(a), "b": Posterior(b)}

    assert assert_valid(partial(gibbs, variance=0.5), draw=draw, n=1).passed
    assert "coverage" in failing(partial(gibbs, variance=0.25), draw=draw, n=1)[0]


def test_a_posterior_of_the_wrong_shape_covers_but_has_uneven_ranks():
    def flat(x, rng):
        return Posterior(rng.uniform(-2.1, 2.1, 400) / 10**0.5 + x.sum() / 10 + 0.08)

    assert "uniformity" in failing(flat, draw=from_the_prior, n=9, replicates=3000)[0]


def test_a_discrete_parameter_has_uniform_ranks():
    def draw(rng, n):
        side = rng.integers(2)
        return Draw(rng.normal(side), truth=side)

    def exact(x, rng):
        return Posterior(rng.random(30) < 1 / (1 + np.exp(0.5 - x)))

    assert assert_valid(exact, draw=draw, n=1).passed


def test_a_posterior_that_ignores_the_data_is_said_to():
    ignoring = assert_valid(lambda x, rng: Posterior(rng.normal(size=99)), draw=from_the_prior, n=9)
    assert "there is no contraction" in ignoring._repr_html_()
    right = assert_valid(conjugate, draw=from_the_prior, n=9)
    assert right.summary["contraction"][0] == pytest.approx(0.9, abs=0.02)
    assert "no contraction" not in right._repr_html_()


def test_a_pointwise_band_is_not_simultaneous():
    def band(x, z, simultaneous):
        return Interval(x - z, x + z, simultaneous)

    design = {"draw": normal, "truth": np.zeros(10), "n": 10}
    assert assert_valid(partial(band, z=1.96, simultaneous=False), **design).passed
    assert assert_valid(partial(band, z=2.8, simultaneous=True), **design).passed
    clauses, row = failing(partial(band, z=1.96, simultaneous=True), replicates=1000, **design)
    assert (clauses, row["coverage"]) == (["coverage"], pytest.approx(0.95**10, abs=0.05))


def test_the_points_of_one_replicate_count_as_one():
    def draw(rng, n):
        return np.full(n, rng.normal())

    with pytest.raises(AssertionError, match="coverage: undecided"):
        assert_valid(
            lambda x: Interval(x - 1.96, x + 1.96),
            draw=draw,
            truth=np.zeros(1000),
            n=1000,
            replicates=40,
        )


def test_infinite_ends_are_counted_and_an_interval_of_everything_is_too_wide():
    design = {"draw": normal, "truth": 0, "n": 1}
    row = assert_valid(lambda x: Interval(x[0] - 1.645, np.inf), **design).summary.iloc[0]
    assert row["infinite_share"] == 1
    assert failing(lambda x: Interval(-np.inf, np.inf), **design)[0] == ["coverage"]


def test_the_interval_score_is_gneiting_and_rafterys():
    result = assert_valid(lambda x: Interval(x[0] - 2, x[0] + 2), draw=normal, truth=0, n=1)
    missed = np.maximum(abs(result.replicates["ci_lower"] + 2) - 2, 0)
    assert result.summary["interval_score"][0] == pytest.approx(4 + 40 * missed.mean())


def test_a_score_must_lie_in_its_region():
    design = {"draw": normal, "truth": rules.at_most(0.125), "n": 10}
    assert assert_valid(lambda x: Score(x.mean() ** 2), **design).passed
    assert failing(lambda x: Score(x[:6].mean() ** 2), **design)[0] == ["score"]


def test_a_rare_large_loss_is_waited_for():
    def loss(x):
        return Score(500 * (x[0] > 2.33))

    for seed in range(4):
        with pytest.raises(AssertionError, match="score"):
            assert_valid(loss, draw=normal, truth=rules.at_most(1), n=1, seed=seed)


def test_finding_nothing_is_pointed_out():
    assert "never discovers" in str(assert_valid(lambda p: p < 0, draw=p_values, truth=REAL, n=1))


def test_power_is_judged_once_it_is_declared():
    design = {"draw": lambda rng, n: rng.normal(1, 1, n), "truth": "alternative", "n": 9}
    assert assert_valid(z_test, margins=Margins(power=0.75), **design).passed
    assert failing(z_test, margins=Margins(power=0.95), **design)[0] == ["power"]


@pytest.mark.parametrize("replicates", ["auto", 100])
@pytest.mark.parametrize(
    ("answer", "truth"),
    [(PValue(0.5), "alternative"), (Score(1), None), (Discoveries([True]), [True])],
)
def test_what_no_clause_reads_is_not_called_valid(answer, truth, replicates):
    with pytest.raises(StudyError, match="nothing could fail"):
        assert_valid(lambda x: answer, draw=normal, truth=truth, n=1, replicates=replicates)


RIGHT = {
    "PValue": (lambda x, rng: z_test(x), PValue(np.nan), normal, "null"),
    "Interval": (lambda x, rng: Interval(x[0] - 2, x[0] + 2), Interval(np.nan, 1), normal, 0),
    "band": (lambda x, rng: Interval(x - 2, x + 2), Interval([0, np.nan], 9), normal, [0.0, 0.0]),
    "Discoveries": (lambda p, rng: p < 0.001, Discoveries(REAL * np.nan), p_values, REAL),
    "Posterior": (conjugate, Posterior([np.nan] * 20), from_the_prior, None),
    "Score": (lambda x, rng: Score(x[0]), Score(np.nan), normal, rules.within(-1, 1)),
}


@pytest.mark.parametrize(("fit", "lost", "draw", "truth"), RIGHT.values(), ids=RIGHT)
def test_a_lost_replicate_counts_against_every_kind(fit, lost, draw, truth):
    def losing(x, rng):
        return lost if rng.random() < 0.004 else fit(x, rng)

    design = {"draw": draw, "truth": truth, "n": 2, "replicates": 2000}
    with pytest.raises(AssertionError, match="failure_bound"):
        assert_valid(losing, **design)
    if isinstance(lost, Score):
        return
    assert assert_valid(losing, failure_bound=0.02, **design).summary["failed_replicates"][0] > 0


def test_losing_just_the_rejections_does_not_hide_them():
    def hiding(x):
        p = z_test(1.15 * x).p
        return PValue(np.nan if 0.028 < p < 0.05 else p)

    with pytest.raises(AssertionError, match=r"(?s)size.*passes on the survivors"):
        assert_valid(hiding, draw=normal, truth="null", n=1, replicates=2000, failure_bound=0.05)


@pytest.mark.parametrize(
    ("answer", "truth", "words"),
    [
        (PValue(1.2), "null", "p-value must be from 0 to 1, but is 1.2"),
        (PValue(-1e-9), "null", "but is -1e-09"),
        (PValue("0.2"), "null", "but is '0.2'"),
        (PValue([0.1, 0.2]), "null", "shape (2,)"),
        (PValue(0.2), 0, "truth of a PValue must be 'null' or 'alternative', but is 0"),
        (Estimate(0, 1), "null", "truth of an Estimate must be a number, but is 'null'"),
        (Interval(2, 1), 0, "lower end 2.0 is above the upper end 1.0"),
        (Interval(0, None), 0, "upper end must be a number"),
        (Interval([0, 0], [1, 1]), np.zeros(3), "shape (2,), but the truth has (3,)"),
        (Interval(0, 1), "null", "truth of an Interval"),
        (Discoveries([0.2, 0.01]), [True, False], "True or False, but is 0.2"),
        (Discoveries([True]), [True, False], "shape (1,), but the truth has (2,)"),
        (Discoveries([True, True]), [1, 0], "must be a Boolean array"),
        (Discoveries([True], "fdx"), [True], "'fdx'"),
        (Posterior(np.zeros(99)), 0, "the number that the law drew"),
        (Score(0.2), 0.2, "None, or a region"),
    ],
)
def test_an_invalid_answer_names_the_method_the_estimand_and_the_value(answer, truth, words):
    def mine(x):
        return {"effect": answer}

    with pytest.raises(StudyError) as caught:
        assert_valid(mine, draw=normal, truth={"effect": truth}, n=1, failure_bound=0.05)
    assert [each for each in ("'mine'", "'effect'", words) if each not in str(caught.value)] == []


def test_the_chains_of_a_posterior_must_be_joined():
    with pytest.raises(StudyError, match=r"shape \(4, 50\)"):
        assert_valid(lambda x: Posterior(np.zeros((4, 50))), draw=from_the_prior, n=1)


def test_a_fit_keeps_to_one_kind():
    def wavering(x):
        return Interval(-1, 1) if x[0] > 0 else Estimate(0, 1)

    with pytest.raises(StudyError, match="answer_kind"):
        assert_valid(wavering, draw=normal, truth=0, n=1)


def test_memory_does_not_grow_with_the_draws():
    def peak(draws):
        tracemalloc.start()
        with pytest.raises(AssertionError, match="undecided"):
            assert_valid(partial(conjugate, draws=draws), draw=from_the_prior, n=1, replicates=100)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(50_000) - peak(100) < 50_000 * 8 * 10


@pytest.mark.parametrize(
    ("right", "wrong", "draw"),
    [
        (z_test, lambda x: PValue(z_test(x).p / 2), normal),
        (lambda x: Interval(x[0] - 2, x[0] + 2), lambda x: Interval(x[0] - 1, x[0] + 2), normal),
        (lambda x: Interval(x - 2, x + 2), lambda x: Interval(x[::-1] - 2, x[::-1] + 2), normal),
        (lambda x: Interval(x[0], np.inf), lambda x: Interval(x[0] + 1, np.inf), normal),
        (lambda x: Discoveries(x > 0), lambda x: Discoveries(x[::-1] > 0), normal),
        (conjugate, lambda x, rng: Posterior(conjugate(x, rng).draws + 0.3), from_the_prior),
        (lambda x: Score(x[0]), lambda x: Score(x[1]), normal),
    ],
)
def test_every_kind_can_be_compared(right, wrong, draw):
    assert assert_agrees(right, partial(right), draw=draw, n=9).passed
    assert "agreement" in failing(right, wrong, check=assert_agrees, draw=draw, n=9)[0]


def test_different_kinds_cannot_agree():
    with pytest.raises(StudyError, match="cannot be compared"):
        assert_agrees(z_test, lambda x: Score(z_test(x).p), draw=normal, n=9)


def test_the_planned_chance_of_uniformity_agrees_with_simulation():
    ranks = np.random.default_rng(0).random((1000, 500))
    most = min(0.05, 0.1 - kind_statistics.band(500, 0.99))
    passes = np.mean([kind_statistics.distance(each) <= most for each in ranks])
    chance = planner.chance(kind_statistics.uniformity("rank"), 500, Margins())
    assert chance == pytest.approx(passes, abs=0.05)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_the_distance_is_kolmogorovs(values):
    expected = stats.ks_1samp(values, stats.uniform.cdf, method="asymp").statistic
    assert kind_statistics.distance(np.array(values)) == pytest.approx(expected)
