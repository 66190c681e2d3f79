"""The chance that a correct estimator passes a clause.

A correct estimator has normal errors, exact standard errors and nominal coverage.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from pytest_studies.judging import kind_statistics, ratios
from pytest_studies.judging.cell_statistics import (
    Bias,
    Coverage,
    OverCoverage,
    RejectionRate,
    SERatioPoint,
)
from pytest_studies.judging.clauses import Clause
from pytest_studies.judging.margins import Margins

STEP, MOST = 100, 100_000
Ends = tuple[float, float]


@functools.lru_cache(maxsize=16384)
def chance(
    clause: Clause, replicates: int, margins: Margins, rejects: float | None = None
) -> float | None:
    """None for a clause that is not planned. `rejects` is the true rejection rate, if known."""
    statistic, level = clause.statistic, margins.confidence_level
    if clause.region is None or clause.role != "positive" or math.isnan(clause.region.ends[0]):
        return None
    low, high = limits = clause.region.ends
    tolerated = clause.tolerance.ends if clause.tolerance else (-math.inf, math.inf)
    if isinstance(statistic, Coverage | OverCoverage):
        only_lower = isinstance(statistic, OverCoverage)
        return _rate(1 - margins.alpha, replicates, level, limits, tolerated, only_lower=only_lower)
    if isinstance(statistic, RejectionRate) and rejects is not None:
        return _rate(rejects, replicates, level, limits, tolerated)
    if isinstance(statistic, kind_statistics.Mean) and statistic.nominal:
        return _rate(statistic.nominal, replicates, level, limits, tolerated)
    if isinstance(statistic, kind_statistics.Uniformity):
        most = min(high - kind_statistics.band(replicates, level), tolerated[1])
        return float(1 - special.kolmogorov(max(most, 0) * math.sqrt(replicates)))
    if statistic == Bias():
        df, root = replicates - 1, math.sqrt(replicates)
        t = special.stdtrit(df, (1 + level) / 2)
        least = max(low * root + t, tolerated[0] * root)
        most = min(high * root - t, tolerated[1] * root)
        return max(0.0, float(special.stdtr(df, most) - special.stdtr(df, least)))
    if isinstance(statistic, SERatioPoint):
        sigma = 1 / math.sqrt(2 * (replicates - 1))
        down, up = np.log(ratios.for_normal_errors(replicates, level)) / sigma
        a, b, c, d = (
            math.log(end) / sigma if end > 0 else -math.inf for end in (*limits, *tolerated)
        )
        return max(0.0, float(special.ndtr(min(b - up, d)) - special.ndtr(max(a - down, c))))
    return None


def _rate(
    p: float, size: int, level: float, limits: Ends, tolerated: Ends, *, only_lower: bool = False
) -> float:
    """The binomial mass of the counts whose exact interval passes, and whose rate is tolerated."""
    reach = 7 * math.sqrt(size * p * (1 - p)) + 7
    counts = np.arange(
        max(0, math.floor(size * p - reach)), min(size, math.ceil(size * p + reach)) + 1
    )
    lower = np.where(counts > 0, special.betaincinv(counts, size - counts + 1, (1 - level) / 2), 0)
    upper = np.where(
        counts < size, special.betaincinv(counts + 1, size - counts, (1 + level) / 2), 1
    )
    passing = (lower >= limits[0]) & ((lower if only_lower else upper) <= limits[1])
    passing &= (tolerated[0] <= counts / size) & (counts / size <= tolerated[1])
    ways = -np.log(size + 1) - special.betaln(counts + 1, size - counts + 1)
    mass = np.exp(ways + special.xlogy(counts, p) + special.xlog1py(size - counts, -p))
    return min(1.0, float(mass[passing].sum()))


def budget(chance_at: Callable[[int], float], target: float) -> int | None:
    """The smallest multiple of 100 that reaches the target, if one up to 100,000 does."""
    if chance_at(MOST) < target:
        return None
    return next(size for size in range(STEP, MOST + 1, STEP) if chance_at(size) >= target)
