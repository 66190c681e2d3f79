"""The hunt finds what is planted, and only that."""

import os
import time
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import pytest_studies
from pytest_studies import (
    Discoveries,
    Draw,
    Estimate,
    Interval,
    Posterior,
    PValue,
    RMethod,
    Score,
    StudyError,
    assert_valid,
    hunt,
    laws,
    rules,
)
from pytest_studies.checks.space import Space

UNIT = {"a": (0.0, 1.0), "b": (0.0, 1.0)}
small = partial(hunt, fits=2000)


def wide_in_a_corner(rng, a, b):
    return rng.normal(0, 2 if a > 0.6 and b < 0.4 else 1)


def student(x):
    return Estimate(x.mean(), x.std(ddof=1) / len(x) ** 0.5, df=len(x) - 1)


def z(x):
    return Estimate(x, 1)


def with_its_mean(rng, a, b):
    mean = rng.normal()
    return Draw(mean + wide_in_a_corner(rng, a, b), mean)


KINDS = {
    "Estimate": (z, wide_in_a_corner, 0),
    "PValue": (lambda x: PValue(2 * special.ndtr(-abs(x))), wide_in_a_corner, "null"),
    "Interval": (lambda x: Interval(x - 1.96, x + 1.96), wide_in_a_corner, 0),
    "Discoveries": (lambda x: Discoveries([x > 1.65]), wide_in_a_corner, [False]),
    "Posterior": (lambda x, rng: Posterior(rng.normal(x / 2, 0.5**0.5, 19)), with_its_mean, None),
    "Score": (lambda x: Score(x**2), wide_in_a_corner, rules.at_most(1.5)),
}


@pytest.mark.parametrize(("fit", "draw", "truth"), KINDS.values(), ids=KINDS)
def test_a_planted_fault_is_found_in_every_kind(fit, draw, truth):
    finding = hunt(fit, draw=draw, truth=truth, space=UNIT, fits=3000)
    assert finding.found
    assert finding.factors["b"] < 0.4 < 0.6 < finding.factors["a"]
    assert not finding.result.passed


def test_an_exact_method_is_not_accused_and_the_budget_holds():
    calls = []
    finding = small(lambda x: calls.append(1) or student(x), laws.one_sample("mean"))
    assert (finding.found, finding.factors, finding.fits) == (False, {}, len(calls))
    assert 1000 < finding.fits <= 2000
    assert finding.tried["replicates"].is_monotonic_decreasing
    assert f"It tried {len(finding.tried)} laws" in str(finding)
    assert "proves nothing" in str(finding)
    assert "coverage under 0.8" in str(finding)
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(finding)


def test_the_searchs_own_luck_is_no_finding():
    """Every law misses on the search's samples, and on no others."""
    seen = []

    def unlucky(x):
        seen.append(1)
        return Interval(-1, 1) if len(seen) > 520 and abs(x) < 1.96 else Interval(1, 2)

    finding = small(unlucky, draw=lambda rng, a: rng.normal(), truth=0, space={"a": (0.0, 1.0)})
    assert finding.tried["distance"].max() > 3
    assert not finding.found


def test_the_law_is_simplified_and_its_line_can_be_pasted():
    def draw(rng, n, shape, shift, idle, scale):
        return rng.normal(0.5 * scale * (shape != "plain") * (shift > 0.237), scale, n)

    space = {
        "n": (5, 95),
        "shape": ["plain", "odd", "odder"],
        "shift": (0.0, 0.4),
        "idle": (0, 100),
    }
    finding = hunt(student, draw=partial(draw, scale=2), truth=0, space=space)
    assert (finding.factors["n"], finding.factors["shape"]) == (50, "odd")
    assert finding.factors["idle"] == 50
    assert 0.237 < finding.factors["shift"] < 0.35
    line = str(finding).splitlines()[1]
    scenarios = eval(line, {"grid": pytest_studies.grid, "draw": draw, "partial": partial})
    with pytest.raises(AssertionError, match="bias: fail"):
        assert_valid(student, scenarios=scenarios)
    assert [axes.get_xlabel() for axes in finding.plot().axes] == list(space)


def test_a_ready_made_laws_line_can_be_pasted():
    finding = hunt(student, laws.one_sample("mean", "serial", effect=2.0), n=30, fits=2000)
    with pytest.raises(AssertionError, match="coverage: fail"):
        assert_valid(student, scenarios=eval(str(finding).splitlines()[1], {"laws": laws}))


def raising(x):
    raise KeyError("an edge")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (raising, "KeyError: 'an edge'"),
        (lambda x: Estimate(np.nan, 1), "not finite"),
        (lambda x: {"estimate": PValue(2)}, "InvalidAnswer"),
    ],
)
def test_an_error_or_an_invalid_answer_is_a_finding(fault, words):
    finding = small(lambda x: student(x) if len(x) > 20 else fault(x), laws.one_sample("mean"))
    assert finding.factors["n"] <= 20
    assert words in str(finding)
    assert not finding.result.passed


def test_an_error_on_one_sample_need_not_recur():
    def fit(x, a):
        return raising(x) if x > 2.6 else z(x)

    design = {"draw": lambda rng, a: rng.normal(), "truth": 0, "space": {"a": (0.0, 1.0)}}
    finding = small(fit, **design)
    (replicate, *_) = finding.result.failures["replicate"]
    assert finding.result.sample(f"a={finding.factors['a']}", replicate) > 2.6
    assert not small(fit, failure_bound=0.05, **design).found


def test_workers_find_the_same_and_survive_a_crash_and_a_hang():
    design = {"draw": wide_in_a_corner, "truth": 0, "space": UNIT}
    alone, together = (small(lambda x: Estimate(x, 1), workers=w, **design) for w in (1, 2))
    assert (str(alone), alone.tried.equals(together.tried)) == (str(together), True)

    def fatal(x, how):
        if abs(x) > 5 and how == "crash":
            os._exit(1)
        time.sleep(60 * (abs(x) > 5))
        return Estimate(x, 1)

    def draw(rng, how):
        return rng.normal() + 9 * (rng.random() < 0.01)

    for how, words in (("crash", "ended its process"), ("hang", "more than 0.5 seconds")):
        found = hunt(fatal, draw=draw, truth=0, space={"how": [how]}, fits=1000, timeout=0.5)
        assert words in str(found)


def test_it_finds_where_two_implementations_part(tmp_path):
    (tmp_path / "median.R").write_text(
        "fit <- function(x) quantile(x, 0.5, type = 1, names = FALSE)"
    )
    design = {"draw": lambda rng, n: rng.normal(size=n), "space": {"n": [3, 5, 4, 7]}, "fits": 1000}
    finding = hunt(np.median, against=RMethod(tmp_path / "median.R"), **design)
    assert finding.factors == {"n": 4}
    assert not hunt(np.median, against=lambda x: np.quantile(x, 0.5), **design).found


def test_where_bounds_the_search_and_the_simplifying():
    finding = small(z, draw=wide_in_a_corner, truth=0, space=UNIT, where=lambda a: a > 0.9)
    assert min(finding.factors["a"], finding.tried["a"].min()) > 0.9


def test_progress_is_shown(capsys, monkeypatch):
    monkeypatch.setattr("pytest_studies.report.progress.FIRST_LINE", 0)
    small(student, laws.one_sample("mean"))
    assert "of at most 2,000 fits" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"space": UNIT | {"c": (0, 1)}}, "'c', which is no parameter"),
        ({"space": {"a": (0, 1)}}, "draw needs 'b'"),
        ({"space": UNIT | {"a": (1, 0)}}, r"space\['a'\] must be"),
        ({"space": UNIT | {"a": (0, 0.5, 1)}}, r"space\['a'\] must be"),
        ({"space": UNIT | {"a": []}}, r"space\['a'\] must be"),
        ({"space": None}, "space must be"),
        ({"fits": 10}, "fits must be"),
        ({"fit": raising}, "no law gave any answer"),
        ({"truth": "null"}, "no law gave any answer"),
        ({"draw": lambda rng, a, b: 1 / int(a < 0.9)}, "the draw of"),
        ({"against": z}, "takes the place of a truth"),
        ({"tolerance": 0.1}, "needs another implementation"),
        ({"where": lambda a: a > 2}, "where is false"),
        ({"fit": Score, "truth": None}, "nothing could fail"),
        ({"fit": lambda x: z(np.random.default_rng().normal())}, "two answers"),
    ],
)
def test_a_misuse_is_refused(changes, words):
    design = {"fit": z, "draw": wide_in_a_corner, "truth": 0, "space": UNIT, "fits": 1000}
    with pytest.raises(StudyError, match=words):
        hunt(**design | changes)


@settings(max_examples=25)
@given(st.integers(-50, 50), st.integers(1, 300), st.floats(1e-6, 1e6), st.integers(0, 99))
def test_points_and_their_simpler_ones_stay_in_the_space(low, width, scale, seed):
    ranges = {"i": (low, low + width), "x": (low * scale, (low + width) * scale)}
    space = Space.of(
        ranges | {"n": stats.loguniform(5, 500), "k": stats.poisson(3), "t": stats.t(3)}
    )
    for _, point in zip(range(16), space.spread(16, seed), strict=False):
        for name, (least, most) in (ranges | {"n": (5, 500), "k": (0, 99), "t": (-99, 99)}).items():
            for level in (point[name], *space[name].simpler(point[name])):
                assert least <= level <= most
                assert isinstance(level, int) == (name in "ink")


@pytest.mark.parametrize(
    "region", [rules.outside(-1, 1), rules.any_of(rules.at_most(-1), rules.at_least(1))]
)
def test_a_region_in_two_parts_ranks_the_laws_too(region):
    def draw(rng, n, k):
        return rng.normal(0 if 70 < k < 80 else 3, 1, n)

    found = hunt(lambda x: Score(x.mean()), draw=draw, truth=region, space={"k": (0, 99)}, n=4)
    assert 70 < found.factors["k"] < 80


def test_a_misspelt_factor_is_refused_beside_a_fit_in_r(tmp_path):
    (script := tmp_path / "fit.R").write_text("fit <- function(data, trim) mean(data, trim)")
    with pytest.raises(StudyError, match="space has 'sprad', which is no parameter"):
        hunt(
            RMethod(script),
            draw=lambda rng, n, spread=1: rng.normal(0, spread, n),
            truth=0,
            space={"sprad": (1, 2), "trim": (0.0, 0.2)},
            n=9,
        )


def test_a_large_budget_is_not_counted_once_for_each_law():
    def failing(x):
        return Estimate(x.mean() if len(x) < 500 else np.nan, 1)

    def draw(rng, n):
        return rng.normal(size=n)

    assert hunt(failing, draw=draw, truth=0, space={"n": (2, 600)}, fits=45_000).found
