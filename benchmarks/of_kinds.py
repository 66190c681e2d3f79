"""For each kind of answer, how often a right method and a wrong one pass, and in how many fits."""

import contextlib
import functools

import numpy as np
from measuring import row
from of_stopping import AT_ONCE, stops_and_passes
from scipy import stats

from pytest_studies import assert_distribution, rules
from pytest_studies.answers import registry
from pytest_studies.study import sheet

RUNS = 2000, 1000


def p_values(power, rng, size):
    return {"p_value": rng.random(size) ** power, "null": np.ones(size)}


def intervals(coverage, rng, size):
    centre, reach = rng.normal(size=size), stats.norm.ppf((1 + coverage) / 2)
    return {"ci_lower": centre - reach, "ci_upper": centre + reach}


def bands(coverage, rng, size):
    """Split conformal prediction of 50 points, from 19 scores."""
    share = rng.binomial(50, rng.beta(20 * coverage, 20 * (1 - coverage), size)) / 50
    return {"covered_share": share, "infinite_share": np.zeros(size), "points": np.full(size, 50)}


def discoveries(rate, rng, size):
    """Benjamini and Hochberg's rate is its level times the share of null hypotheses: 8 of 10."""
    p = stats.norm.sf(rng.normal(3 * (np.arange(10) < 2), 1, (size, 10)))
    found = stats.false_discovery_control(p, axis=1) <= rate / 0.8
    return {"discoveries": found.sum(axis=1), "false_discoveries": found[:, 2:].sum(axis=1)}


def posteriors(shift, sd, rng, size):
    truth, each = rng.normal(size=size), np.ones(size)
    columns = {"rank": stats.norm.cdf(truth, shift, sd), "draws": 1000 * each}
    return columns | {"posterior_mean": shift * each, "posterior_sd": sd * each}


def scores(mean, rng, size):
    return {"score": mean * rng.normal(size=size) ** 2}


#: The kind, its truth, whether the method is right, and the columns that its fits would fill.
CASES = {
    "exact test": ("PValue", "null", True, p_values, 1),
    "size 0.10": ("PValue", "null", False, p_values, np.log(0.05) / np.log(0.1)),
    "exact interval": ("Interval", 0, True, intervals, 0.95),
    "interval that covers 0.90": ("Interval", 0, False, intervals, 0.9),
    "exact conformal band": ("Interval", 0, True, bands, 0.95),
    "band that covers 0.90": ("Interval", 0, False, bands, 0.9),
    "false discovery rate 0.05": ("Discoveries", [True], True, discoveries, 0.05),
    "false discovery rate 0.10": ("Discoveries", [True], False, discoveries, 0.1),
    "exact posterior": ("Posterior", 0, True, posteriors, 0, 1),
    "off by 0.25 SD (distance 0.10)": ("Posterior", 0, False, posteriors, 0.2513, 1),
    "SD 0.84 times (covers 0.90)": ("Posterior", 0, False, posteriors, 0, 1.6449 / 1.96),
    "squared error at 0.8 of its bound": ("Score", rules.at_most(1), True, scores, 0.8),
    "squared error at its bound": ("Score", rules.at_most(1), False, scores, 1),
}


def _row(what, is_right, passes, sizes, unit="fits"):
    share, found = passes / len(sizes), f"{passes:,} of {len(sizes):,} pass"
    target = "at least 99.9% pass" if is_right else "at most 0.5% pass"
    met = share >= 0.999 if is_right else share <= 0.005
    return row(what, f"{found}, in {np.mean(sizes):,.0f} {unit}", target, met)


def _rows(kind, columns, rng, size):
    return {sheet.CODE: np.full(size, registry.CODES[kind]), **columns(rng, size)}


def operating():
    for at, (name, (kind, truth, is_right, *made)) in enumerate(CASES.items()):
        answers = functools.partial(_rows, kind, functools.partial(*made))
        seeds = range(1000 * at, 1000 * at + RUNS[not is_right] // AT_ONCE)
        stops, passes = zip(*(stops_and_passes(truth, answers, s) for s in seeds), strict=True)
        yield _row(f"`{kind}`: {name}", is_right, sum(passes), np.ravel(stops))
    yield from _samplers()


def _samplers():
    for name, power in (("exact sampler", 1), ("distance 0.01", 1.02756)):
        drawn, passes = [], 0

        def sampler(rng, size, power=power, drawn=drawn):
            drawn[-1] += size
            return rng.random(size) ** power

        for seed in range(RUNS[1]):
            drawn.append(0)
            with contextlib.suppress(AssertionError):
                passes += bool(assert_distribution(sampler, lambda x: x.clip(0, 1), seed=seed))
        yield _row(f"`assert_distribution`: {name}", power == 1, passes, drawn, "draws")
