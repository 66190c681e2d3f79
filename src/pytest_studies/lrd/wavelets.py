"""Estimators of H from the variance of wavelet details at each level."""

from __future__ import annotations

from typing import Any

import numpy as np

from pytest_studies.errors import nearest
from pytest_studies.lrd.common import (
    Count,
    Whole,
    bounded,
    columns,
    demeaned,
    log_slope,
    needs,
    nothing,
    whittle_minimum,
)

_BOUNDS = (0.06, 0.994)


def check_wavelet(params: dict[str, Any]) -> None:
    import pywt

    if params["wavelet"] not in (known := pywt.wavelist(kind="discrete")):
        raise ValueError(
            f"the wavelet {params['wavelet']!r} is unknown. {nearest(params['wavelet'], known)}"
        )


class _Levels:
    """Level 1 is the finest."""

    def __init__(self, x: np.ndarray, wavelet: str) -> None:
        import pywt

        details = pywt.wavedec(demeaned(x), wavelet, "symmetric", axis=1)[:0:-1]
        self.counts = np.array([each.shape[1] for each in details], float)
        self.variances = columns(x, [each.var(axis=1, ddof=1) for each in details])

    def without(self, finest: int, coarsest: int) -> np.ndarray:
        return np.arange(finest + 1, len(self.counts) - coarsest + 1)

    def hurst(self, levels: np.ndarray, *, weighted: bool, least: int = 3) -> np.ndarray:
        weights = self.counts[levels - 1] if weighted else 1.0
        return (
            log_slope(levels * np.log(2), self.variances[:, levels - 1], weights, least) + 1
        ) / 2


def _regression(
    x: np.ndarray, wavelet: str, finest: int, coarsest: int, *, weighted: bool
) -> np.ndarray:
    levels = _Levels(x, wavelet)
    return levels.hurst(levels.without(finest, coarsest), weighted=weighted)


@needs(128)
def ols(
    x: np.ndarray, wavelet: str = "db4", j_drop_high: Whole = 1, j_drop_low: Whole = 1
) -> np.ndarray:
    """An unweighted regression of log variance on level."""
    return _regression(x, wavelet, j_drop_high, j_drop_low, weighted=False)


@needs(128)
def trimmed(
    x: np.ndarray, wavelet: str = "db4", j_drop_high: Whole = 2, j_drop_low: Whole = 2
) -> np.ndarray:
    """An unweighted regression on the middle levels."""
    return _regression(x, wavelet, j_drop_high, j_drop_low, weighted=False)


@needs(128)
def weighted(
    x: np.ndarray, wavelet: str = "db4", j_drop_high: Whole = 1, j_drop_low: Whole = 2
) -> np.ndarray:
    """A regression weighted by each level's number of details."""
    return _regression(x, wavelet, j_drop_high, j_drop_low, weighted=True)


@needs(256)
def two_bands(
    x: np.ndarray,
    wavelet: str = "db4",
    fine_band: tuple[Count, Count] = (2, 4),
    coarse_band: tuple[Count, Count] = (4, 6),
) -> np.ndarray:
    """An extrapolation from weighted regressions on a fine and a coarse band of levels."""
    levels = _Levels(x, wavelet)
    fine, coarse = (
        levels.hurst(np.arange(first, min(last, len(levels.counts)) + 1), weighted=True, least=2)
        for first, last in (fine_band, coarse_band)
    )
    return np.asarray(np.clip(2 * fine - coarse, 1e-4, 1 - 1e-4))


@needs(128)
def whittle(
    x: np.ndarray, wavelet: str = "db4", j_drop_high: Whole = 1, j_drop_low: Whole = 1
) -> Any:
    """Whittle's likelihood for the details' variances."""
    levels = _Levels(x, wavelet)
    kept = levels.without(j_drop_high, j_drop_low)
    if len(kept) < 3:
        return nothing(x)
    low, high = (bound - 0.5 for bound in _BOUNDS)
    d, _ = whittle_minimum(
        levels.variances[:, kept - 1], np.log(4) * kept, low, high, levels.counts[kept - 1]
    )
    return bounded(d + 0.5, *_BOUNDS)
