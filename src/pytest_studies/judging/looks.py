"""When a run with `replicates="auto"` looks at its verdicts, and how that widens its intervals."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

AUTO = "auto"
FIRST, _GROWTH = 100, 1.25
#: The least `precision`. A rate of one half then takes 250,000 replicates.
FINEST = 0.001
_NORMAL = NormalDist()
_NODES = 64
_quadrature = functools.cache(np.polynomial.legendre.leggauss)


@dataclass(frozen=True)
class Looks:
    """The replicates at which a run may stop. They depend on nothing but the `most` it may have."""

    most: int
    #: The largest Monte Carlo error that a rate may have at a stop.
    precision: float | None = None

    @classmethod
    def of(cls, most: int | None, precision: float | None, alpha: float = 0.05) -> Looks:
        """By default there is room for the rarer errors of a small `alpha`, and for `precision`."""
        usual = max(5000 * max(1, 0.05 / alpha), 0.25 / (precision or 1) ** 2)
        return cls(int(most or math.ceil(round(usual, 6))), precision and float(precision))

    @functools.cached_property
    def sizes(self) -> tuple[int, ...]:
        sizes = [min(FIRST, self.most)]
        while sizes[-1] < self.most:
            sizes.append(min(math.ceil(sizes[-1] * _GROWTH), self.most))
        return tuple(sizes)

    def level(self, confidence: float) -> float:
        """The level of each look's intervals, at which all the looks together have `confidence`.

        >>> round(NormalDist().inv_cdf((1 + Looks(5000).level(0.99)) / 2), 2)
        3.3
        """
        return _level(self.sizes, confidence)

    def is_precise(self, indicators: Iterable[np.ndarray], m: int) -> bool:
        """Whether the means of these values in [0, 1] are precise enough. NaN is not given.

        None is taken to be quite 0 or 1. If none is given, `m` must do for a rate of one half.
        """
        if self.precision is None:
            return True
        given = [each for each in indicators if not np.isnan(each).all()]
        spreads = [(np.nanvar(np.append(each, (0, 1))), len(each)) for each in given]
        return all(var <= size * self.precision**2 for var, size in spreads or [(0.25, m)])


@functools.cache
def _level(sizes: tuple[int, ...], confidence: float) -> float:
    """That of Pocock's (1977) constant, which some look exceeds with the chance of one tail."""
    if len(sizes) == 1:
        return confidence
    tail = (1 - confidence) / 2

    def gap(z: float) -> float:
        return math.log(_crossing(sizes, z) / tail)

    # It lies between the constants of one look and of Bonferroni, and the gap is nearly linear.
    a, b = (-_NORMAL.inv_cdf(tail / count) for count in (1, len(sizes)))
    at_a, at_b = gap(a), gap(b)
    while abs(at_b) > 1e-5:
        a, at_a, b = b, at_b, b - at_b * (b - a) / (at_b - at_a)
        at_b = gap(b)
    # Rounded up, so that the last bits of one machine's arithmetic reach no table.
    return round(2 * _NORMAL.cdf(math.ceil(b * 1000) / 1000) - 1, 12)


def _crossing(sizes: tuple[int, ...], z: float) -> float:
    """The chance of a crossing, by the recursion of Armitage, McPherson and Rowe (1969)."""
    from scipy import special

    nodes, weights = _quadrature(_NODES)
    x, weights = (nodes + 1) * (z + 7) / 2 - 7, weights * (z + 7) / 2 / math.sqrt(2 * math.pi)
    mass, crossed = weights * np.exp(-x * x / 2), _NORMAL.cdf(-z)
    for before, after in itertools.pairwise(sizes):
        kept, fresh = math.sqrt(before / after), math.sqrt(1 - before / after)
        crossed += mass @ special.ndtr((kept * x - z) / fresh)
        mass = weights / fresh * (np.exp(-(((x[:, None] - kept * x) / fresh) ** 2) / 2) @ mass)
    return float(crossed)
