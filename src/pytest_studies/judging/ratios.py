"""The intervals of a standard error or a mean over an SD. They need no resamples.

A variance is a mean of squares, which a few large errors carry. A sample that happens to lack them
has too small a variance, and also looks surer of it than it should, to any bootstrap as well. So
the interval makes room for one large value that was not seen, as the gamma interval of Fay and
Feuer (1997) does for a weighted count.
"""

from __future__ import annotations

import math

import numpy as np

from pytest_studies.deferred import special
from pytest_studies.judging import intervals, spreads
from pytest_studies.judging.regions import Measure

#: In variances: the squared error that is assumed unseen. It rises from the least with twice Jarque
#: and Bera's statistic, up to so many times the kurtosis, or to the most. These were set by
#: simulation, and `benchmarks misses` measures what they give.
_LEAST, _PER_KURTOSIS, _MOST = 6.0, 12.0, 130.0
#: Normal errors seldom give more than this.
_ORDINARY = 16.0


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


def for_normal_errors(m: int, level: float) -> tuple[float, float]:
    """The usual ends of that interval around a ratio of 1, for planning."""
    tail = (1 - level) / 2
    unseen = max(_LEAST + 4, special.ndtri(min(1.5 / m, 0.5)) ** 2 - 1)
    most = _gamma(1 + unseen / m, (2 * m + unseen**2) / m**2, 1 - tail)
    return most**-0.5, _gamma(1, 2 / m, tail) ** -0.5


def skewed_mean(values: np.ndarray, level: float) -> Measure:
    """Student's interval, with room for one unseen value in a long tail."""
    return standardized_mean(values, level, 1.0, is_sd=False)


def standardized_mean(
    values: np.ndarray, level: float, unit: float, *, is_sd: bool = True
) -> Measure:
    """The mean in multiples of `unit`, which is an SD of the same values.

    Student's interval takes that SD as known. Each end is moved out as far as the delta method
    says that the SD's own error adds there. Skewed values also get one unseen, in their long tail.
    """
    found, sd, m = intervals.student(values, level, unit), spreads.sd(values), len(values)
    if not sd:
        return found
    scaled = (values - values.mean()) / sd
    # The sign of the skewness, but for a ramp at 0, so that rounding cannot flip it.
    side = np.clip(100 * (scaled**2 @ scaled) / m, -1, 1)
    unseen = math.sqrt(max(_least_unseen(scaled) - _ORDINARY, 0)) * side

    def moved(end: float) -> float:
        half = end * unit / sd / 2 * is_sd
        variance, pull = np.var(scaled - half * scaled**2, ddof=1), unseen - half * unseen**2
        pull *= (end - found.value) * unseen > 0 and (end - found.value) * pull > 0
        reach = (end - found.value) * math.sqrt(max(variance, 1) + pull**2 / m)
        return float(found.value + reach + pull / m * sd / unit)

    return Measure(found.value, moved(found.lower), moved(found.upper), m)


def _least_unseen(scaled: np.ndarray) -> float:
    squares, m = scaled * scaled, len(scaled)
    skewness, kurtosis = squares @ scaled / m, squares @ squares / m
    jarque_bera = m * (skewness**2 / 6 + max(kurtosis - 3, 0) ** 2 / 24)
    return float(min(_LEAST + 2 * jarque_bera, _PER_KURTOSIS * kurtosis, _MOST))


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
