"""The interval of a standard error over an SD, or of either alone. It needs no resamples.

A variance is a mean of squares, which a few large errors carry. A sample that happens to lack them
has too small a variance, and also looks surer of it than it should, to any bootstrap as well. So
the interval makes room for one large value that was not seen, as the gamma interval of Fay and
Feuer (1997) does for a weighted count.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from pytest_studies.judging import spreads
from pytest_studies.judging.regions import Measure

#: In variances, the least squared error that is assumed unseen: where the errors look normal, and
#: where they plainly do not. Between the two it rises with twice Jarque and Bera's statistic.
#: These were set by simulation, and `benchmarks misses` measures what they give.
_UNSEEN_IF_NORMAL, _UNSEEN_IF_NOT = 7.0, 70.0


def ratio(
    ses: np.ndarray | None, errors: np.ndarray | None, level: float, *, rms: bool = False
) -> Measure:
    """The mean (or the root mean square) of `ses` over the SD of `errors`. None stands for 1."""
    m = len(ses if errors is None else errors)  # type: ignore[arg-type]
    # Each replicate's influence on the logarithm of the variance over the squared SE.
    value, influence, unseen = np.float64(1), np.zeros(m), 0.0
    if errors is not None:
        sd = spreads.sd(errors)
        scaled = (errors - errors.mean()) / (sd * math.sqrt(1 - 1 / m))
        value, influence, unseen = 1 / sd, scaled * scaled - 1, _least_unseen(scaled)
    if ses is not None:
        centre = spreads.root_mean_square(ses) if rms else ses.mean()
        value, shares = value * centre, ses / centre
        influence = influence - (shares * shares - 1 if rms else 2 * (shares - 1))
    if not 0 < value < math.inf:
        return Measure.point(value, m)
    tail = (1 - level) / 2
    most = _with_one_more(influence, unseen, tail)
    least = min(
        _gamma(1, float(influence @ influence) / m**2, tail),
        1 / _with_one_more(-influence, 0, tail),
    )
    return Measure(float(value), float(value / np.sqrt(most)), float(value / np.sqrt(least)), m)


def _least_unseen(scaled: np.ndarray) -> float:
    squares = scaled * scaled
    skewness, excess = squares @ scaled / len(scaled), squares @ squares / len(scaled) - 3
    jarque_bera = len(scaled) * (skewness**2 / 6 + max(excess, 0) ** 2 / 24)
    return float(min(_UNSEEN_IF_NORMAL + 2 * jarque_bera, _UNSEEN_IF_NOT))


def _with_one_more(influence: np.ndarray, least: float, tail: float) -> float:
    """The upper bound of 1 + the mean influence, with one more value that was not seen.

    That value is the third largest, times the factor by which the variance exceeds that of normal
    errors. The two largest are left out of this, so that one fluke cannot keep the interval wide.
    """
    m = len(influence)
    third = np.partition(influence, max(m - 3, 0))[max(m - 3, 0)]
    capped = np.minimum(influence, third)
    unseen = max(third * max(capped @ capped / (2 * m), 1), least)
    return _gamma(1 + unseen / m, (influence @ influence + unseen**2) / m**2, 1 - tail)


def _gamma(mean: float, variance: float, share: float) -> float:
    """A quantile of the gamma law with these moments."""
    if variance < 1e-24:
        return mean
    return float(special.gammaincinv(mean**2 / variance, share) * variance / mean)
