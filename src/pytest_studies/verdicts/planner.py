"""The chance that a correct estimator passes a clause.

A correct estimator has normal errors, exact standard errors and nominal coverage.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from pytest_studies.verdicts.cell_statistics import (
    Bias,
    Coverage,
    OverCoverage,
    RejectionRate,
    SERatio,
)
from pytest_studies.verdicts.clauses import Clause
from pytest_studies.verdicts.margins import Margins
from pytest_studies.verdicts.regions import Region

STEP, MOST = 100, 100_000


def _limits(region: Region) -> tuple[float, float] | None:
    if region.kind == "within":
        return region.limits[0], region.limits[1]
    if region.kind in ("at_least", "above"):
        return region.limits[0], math.inf
    return (-math.inf, region.limits[0]) if region.kind in ("at_most", "below") else None


@functools.lru_cache(maxsize=16384)
def chance(
    clause: Clause, replicates: int, margins: Margins, rejects: float | None = None
) -> float | None:
    """None for a clause that is not planned. `rejects` is the true rejection rate, if known."""
    statistic, level = clause.statistic, margins.confidence_level
    limits = _limits(clause.region) if clause.region and clause.role == "positive" else None
    if limits is None:
        return None
    low, high = limits
    if isinstance(statistic, Coverage | OverCoverage):
        only_lower = isinstance(statistic, OverCoverage)
        return _rate(1 - margins.alpha, replicates, level, limits, only_lower=only_lower)
    if isinstance(statistic, RejectionRate) and rejects is not None:
        return _rate(rejects, replicates, level, limits)
    if statistic == Bias():
        df, root = replicates - 1, math.sqrt(replicates)
        t = special.stdtrit(df, (1 + level) / 2)
        return max(
            0.0, float(special.stdtr(df, high * root - t) - special.stdtr(df, low * root + t))
        )
    if isinstance(statistic, SERatio) and high > 0:
        sigma, q = 1 / math.sqrt(2 * (replicates - 1)), special.ndtri((1 + level) / 2)
        lowest = math.log(low) if low > 0 else -math.inf
        return max(
            0.0, float(special.ndtr(math.log(high) / sigma - q) - special.ndtr(lowest / sigma + q))
        )
    return None


def _rate(
    p: float, size: int, level: float, limits: tuple[float, float], *, only_lower: bool = False
) -> float:
    """The binomial mass of the counts whose exact interval passes."""
    reach = 7 * math.sqrt(size * p * (1 - p)) + 7
    counts = np.arange(
        max(0, math.floor(size * p - reach)), min(size, math.ceil(size * p + reach)) + 1
    )
    lower = np.where(counts > 0, special.betaincinv(counts, size - counts + 1, (1 - level) / 2), 0)
    upper = np.where(
        counts < size, special.betaincinv(counts + 1, size - counts, (1 + level) / 2), 1
    )
    passing = (lower >= limits[0]) & ((lower if only_lower else upper) <= limits[1])
    ways = -np.log(size + 1) - special.betaln(counts + 1, size - counts + 1)
    mass = np.exp(ways + special.xlogy(counts, p) + special.xlog1py(size - counts, -p))
    return min(1.0, float(mass[passing].sum()))


def budget(chance_at: Callable[[int], float], target: float) -> int | None:
    """The smallest multiple of 100 that reaches the target, if one up to 100,000 does."""
    if chance_at(MOST) < target:
        return None
    return next(size for size in range(STEP, MOST + 1, STEP) if chance_at(size) >= target)
