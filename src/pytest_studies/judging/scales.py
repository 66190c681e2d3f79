"""The inference scales, applied row by row."""

from __future__ import annotations

import numpy as np

from pytest_studies.judging.terms import SCALES

_LOG, _COMPLEMENT = SCALES.index("log"), SCALES.index("negative_log_complement")


def forward(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """g(x), where `scales` holds positions in `SCALES`. It is not finite outside g's domain."""
    if not scales.any():
        return values
    with np.errstate(all="ignore"):
        cases = [np.log(values), -np.log1p(-values)]
    return np.select([scales == _LOG, scales == _COMPLEMENT], cases, values)


def inverse(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The inverse of `forward`."""
    if not scales.any():
        return values
    with np.errstate(all="ignore"):
        cases = [np.exp(values), -np.expm1(-values)]
    return np.select([scales == _LOG, scales == _COMPLEMENT], cases, values)


def slope(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The derivative of `forward`."""
    with np.errstate(all="ignore"):
        return np.select([scales == _LOG, scales == _COMPLEMENT], [1 / values, 1 / (1 - values)], 1)
