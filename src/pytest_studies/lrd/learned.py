"""Estimators of H that scikit-learn trains on summary features."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from pytest_studies.lrd.common import (
    Count,
    NonNegative,
    Positive,
    Whole,
    autocorrelations,
    needs,
    z,
)

SHORTEST = 16
_QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_BLOCKS = (8, 16, 32, 64, 128)


def features(x: np.ndarray, max_lag: int) -> np.ndarray:
    """One row of features for each series, which is standardized first."""
    x, n = z(x), x.shape[1]
    steps, zeros = np.diff(x), np.zeros(len(x))
    found = [zeros + n]
    for values in (x, abs(x), steps):
        found += [values.mean(axis=1), values.std(axis=1)]
    found += [abs(steps).mean(axis=1), *np.quantile(x, _QUANTILES, axis=1)]
    found += [*autocorrelations(x, min(max_lag, n - 1))[:, 1:].T, *[zeros] * (max_lag - n + 1)]
    for size in _BLOCKS:
        blocks = (
            x[:, : n // size * size].reshape(len(x), -1, size)
            if n >= 2 * size
            else zeros[:, None, None]
        )
        found += [blocks.mean(axis=2).var(axis=1), blocks.var(axis=2).mean(axis=1)]
    power = abs(np.fft.rfft(x)) ** 2
    bins, cuts = power.shape[1], [1]
    for share in (32, 16, 8, 4):
        cuts.append(max(bins // share, cuts[-1] + 1))
    for first, last in itertools.pairwise([*cuts, bins]):
        found.append(power[:, first:last].sum(axis=1) / power[:, 1:].sum(axis=1))
    return np.asarray(np.nan_to_num(np.column_stack(found), posinf=0, neginf=0))


def _trained(
    regressor: Any, series: Sequence[np.ndarray], labels: np.ndarray, max_lag: int
) -> dict[str, Any]:
    if min(map(len, series)) < SHORTEST:
        raise ValueError(f"a training series is shorter than {SHORTEST} points")
    table = np.vstack([features(each[None], max_lag) for each in series])
    return {"regressor": regressor.fit(table, labels), "max_lag": max_lag}


def random_forest(
    series: Sequence[np.ndarray],
    labels: np.ndarray,
    n_estimators: Count = 100,
    max_depth: Count | None = None,
    min_samples_leaf: Count = 1,
    n_jobs: int = 1,
    max_lag: Count = 16,
    random_state: Whole = 0,
) -> dict[str, Any]:
    """A random forest."""
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(
        n_estimators,
        max_depth=max_depth,
        min_samples_leaf=min_samples_leaf,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    return _trained(forest, series, labels, max_lag)


def support_vectors(
    series: Sequence[np.ndarray],
    labels: np.ndarray,
    C: Positive = 10.0,
    epsilon: NonNegative = 0.03,
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf",
    gamma: Literal["scale", "auto"] | Positive = "scale",
    max_lag: Count = 16,
    random_state: Whole = 0,
) -> dict[str, Any]:
    """Support-vector regression on scaled features."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVR

    pipeline = make_pipeline(
        StandardScaler(), SVR(C=C, epsilon=epsilon, kernel=kernel, gamma=gamma)
    )
    return _trained(pipeline, series, labels, max_lag)


@needs(SHORTEST)
def predict(x: np.ndarray, model: dict[str, Any]) -> np.ndarray:
    return np.asarray(model["regressor"].predict(features(x, model["max_lag"])))
