"""`assert_distribution`: does a sampler follow its distribution function?"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pytest_studies.answers import values
from pytest_studies.errors import StudyError, finite_number, whole_number, wrong
from pytest_studies.judging import early, kind_statistics
from pytest_studies.judging.arms import Arm, extra
from pytest_studies.judging.clauses import Finding, evaluate
from pytest_studies.judging.looks import Looks
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import FAIL, PASS, UNDECIDED, Measure
from pytest_studies.judging.statistic import Context
from pytest_studies.report import diagnosis
from pytest_studies.runtime import seeds

#: pytest and unittest then end a traceback at the user's line.
__tracebackhide__ = __unittest = True
_FINEST = 0.002
#: A study's looks, each with so many draws for a replicate, times one over the distance squared.
_LOOKS, _SCALE = Looks(5000), 0.02


def assert_distribution(
    sampler: Callable[[np.random.Generator, int], Any],
    law: Any,
    *,
    distance: float = 0.01,
    seed: int = 0,
) -> Measure:
    """Prove that a sampler's distribution function is everywhere within `distance` of a law's.

    The measured distance must also be within half of that, and no draw may lie outside the law's
    support. It draws until the verdict is known, which takes about 80,000 values.

    Parameters
    ----------
    sampler
        `sampler(rng, size)` returns so many independent numbers.
    law
        A SciPy distribution, or a distribution function. It may be discrete.
    distance
        The largest gap between the two distribution functions that is allowed.
    seed
        The same seed always gives the same draws.

    Returns
    -------
    Measure
        The Kolmogorov distance as `value`, with the `lower` and `upper` ends of its interval, and
        the number of draws as `size`. It raises `AssertionError` unless it passes.

    Examples
    --------
    >>> from scipy import stats
    >>> assert_distribution(lambda rng, size: -np.log(rng.random(size)), stats.expon()).upper < 0.01
    True
    """
    if not callable(sampler):
        raise wrong("the sampler", sampler, "a function of rng and size")
    if not callable(getattr(law, "cdf", law)):
        raise wrong("the law", law, "a SciPy distribution, or a distribution function")
    if not _FINEST <= finite_number("distance", distance) < 0.5:
        raise wrong("distance", distance, f"from {_FINEST} to under 0.5")
    seed, margins = whole_number("seed", seed, -(2**128), 2**128), Margins()
    context = Context(margins, seed, _LOOKS.level(margins.confidence_level))
    clause, draws, ranks = kind_statistics.uniformity("rank", distance), np.empty(0), np.empty(0)
    for look in _LOOKS.sizes:
        new = _drawn(sampler, math.ceil(look * _SCALE / distance**2) - len(draws), seed, look)
        below, upto = _limits(law, new)
        _require_support(law, new, below, upto)
        # A draw at an atom is spread over its jump, which makes a discrete law's ranks uniform too.
        spread = below + seeds.stream(seed, "ties", look).random(len(new)) * (upto - below)
        draws, ranks = np.append(draws, new), np.append(ranks, spread)
        arm = Arm(np.arange(len(ranks)), {extra("rank"): ranks}, np.empty(0, int), ())
        finding = evaluate(clause, [arm], context)
        if early.of_finding(finding, context.level) != UNDECIDED:
            break
    if finding.outcome != PASS:
        raise AssertionError(_diagnosis(finding, context.level, law, draws))
    return finding.measure


def _drawn(sampler: Callable[..., Any], size: int, seed: int, look: int) -> np.ndarray:
    with seeds.globals_restored():
        seeds.seed_globals(seeds.seed(seed, "draws", look))
        found = values.array(
            "what the sampler returns", sampler(seeds.stream(seed, "draws", look), size)
        )
    if found.squeeze().shape != (size,):
        raise StudyError(
            f"the sampler must return the {size:,} numbers that it is asked for, but gave the "
            f"shape {found.shape}. For a law of vectors, test each coordinate or a projection"
        )
    return found.ravel()


def _cdf(law: Any, x: np.ndarray) -> np.ndarray:
    function = getattr(law, "cdf", law)
    with np.errstate(all="ignore"):
        try:
            found = function(x)
        except (TypeError, ValueError):
            # It is written for one number at a time, with `math` or an `if`.
            found = [function(each) for each in x.tolist()]
    found = values.array("what the law's distribution function returns", found)
    if found.shape != x.shape:
        raise StudyError(f"the law must be of one number, but its cdf has the shape {found.shape}")
    return found


def _limits(law: Any, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance of less than each value, and of no more."""
    upto = _cdf(law, x)
    return upto - law.pmf(x) if hasattr(law, "pmf") else _cdf(law, np.nextafter(x, -np.inf)), upto


def _require_support(law: Any, x: np.ndarray, below: np.ndarray, upto: np.ndarray) -> None:
    """Outside its support, a distribution function is flat."""
    inside = np.isfinite(x) & (upto > 0) & (upto <= 1 + 1e-9) & (below < 1)
    if hasattr(law, "support"):
        low, high = law.support()
        inside = np.isfinite(x) & (low <= x) & (x <= high)
    if inside.all():
        # Where the function rounds to 0 or 1, it would seem flat.
        read = (upto - below < 1e-9) & (upto > 1e-9) & (below < 1 - 1e-9)
        reach = 1e-4 * np.maximum(abs(x[read] - np.median(x)), np.ptp(np.quantile(x, [0.1, 0.9])))
        if read.any():
            inside[read] = (_cdf(law, x[read] + reach) > _cdf(law, x[read] - reach)) | (reach == 0)
        if hasattr(law, "pmf") and (mass := law.pmf(x)).any():
            inside &= mass > 0
    if not inside.all():
        raise AssertionError(
            f"the sampler does not follow the law\n  support: fail: {(~inside).sum():,} of "
            f"{len(x):,} draws lie outside the law's support, such as {float(x[~inside][0])!r}"
        )


def _diagnosis(finding: Finding, level: float, law: Any, draws: np.ndarray) -> str:
    points, counts = np.unique(draws, return_counts=True)
    upto, (expected_below, expected_upto) = counts.cumsum() / len(draws), _limits(law, points)
    shares = np.array([[upto - counts / len(draws), upto], [expected_below, expected_upto]])
    side, at = np.unravel_index(abs(shares[0] - shares[1]).argmax(), shares[0].shape)
    verb = "does not" if finding.outcome == FAIL else "is not shown to"
    return (
        f"the sampler {verb} follow the law, after {len(draws):,} draws\n"
        f"  uniformity: {finding.outcome}: {diagnosis.measured_text(finding, level)}\n"
        f"  The gap is widest at {points[at]:.6g}: {shares[0, side, at]:.4f} of the draws are "
        f"{'at most' if side else 'under'} that, and the law has {shares[1, side, at]:.4f}. Check "
        "that the two mean the same by their parameters, such as a rate and a scale."
    )
