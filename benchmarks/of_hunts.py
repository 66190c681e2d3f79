"""How often a hunt finds a planted fault, and how often it raises a false alarm."""

import contextlib
import io

import numpy as np
from measuring import row
from scipy.special import ndtr, ndtri

from pytest_studies import Estimate, Interval, PValue, hunt

SHARE, COVERAGE, RUNS = 0.03, 0.88, 50
#: Each answers a standard normal value, given the standard error that it claims.
KINDS = {
    "Estimate": (lambda x, se: Estimate(x, se), 0),
    "Interval": (lambda x, se: Interval(x - 1.959964 * se, x + 1.959964 * se), 0),
    "PValue": (lambda x, se: PValue(2 * ndtr(-abs(x) / se)), "null"),
}


def _hunt(kind, factors, seed, *, planted):
    """The fault fills a cube at a random place, so it seldom holds a corner."""
    side, (answer, truth) = SHARE ** (1 / factors), KINDS[kind]
    corner = np.random.default_rng([factors, seed]).uniform(0, 1 - side, factors).tolist()
    small = ndtri((1 + COVERAGE) / 2) / ndtri(0.975)

    def is_faulty(levels):
        return planted and all(
            a <= u <= a + side for a, u in zip(corner, levels.values(), strict=True)
        )

    def draw(rng, **levels):
        return rng.normal(), small if is_faulty(levels) else 1.0

    space = dict.fromkeys("abcdef"[:factors], (0.0, 1.0))
    with contextlib.redirect_stderr(io.StringIO()):
        finding = hunt(lambda x: answer(*x), draw=draw, truth=truth, space=space, seed=seed)
    return finding.found and is_faulty(finding.factors) == planted, finding.fits


def planted():
    cases = [*(("Estimate", each) for each in range(2, 7)), ("Interval", 3), ("PValue", 5)]
    for kind, factors in cases:
        found, fits = np.array(
            [_hunt(kind, factors, s, planted=True) for s in range(100, 100 + RUNS)]
        ).T
        measured = f"{found.sum()} of {RUNS}, in at most {fits.max():,} fits"
        what = f"Faults found: `{kind}`, {factors} factors"
        yield row(what, measured, "at least 95%", found.mean() >= 0.95)


def false_alarms(runs=600):
    kinds = list(KINDS)
    found = sum(_hunt(kinds[s % 3], 2 + s % 5, s, planted=False)[0] for s in range(runs))
    yield row("False alarms", f"{found} of {runs}", "at most 0.5%", found <= 0.005 * runs)
