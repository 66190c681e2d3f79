"""Ranking estimators by weighted ranks, in exact arithmetic, with the uncertainty of each rank."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pytest_studies.benchmark.aggregates import Aggregate, finite_mean

#: For a metric's label and an estimator, at each level: the global value, the draws of what it is
#: ranked on (lower is better), and which cells it was scored on.
Scores = Mapping[tuple[str, str], list[tuple[float, np.ndarray, bytes]]]


def ranked_on(aggregate: Aggregate, overall: np.ndarray) -> np.ndarray:
    """Biases of opposite sign must not cancel, nor must too much and too little coverage."""
    metric = aggregate.series.metric
    if metric.name == "bias":
        return aggregate.over(centre=0)
    if metric.name in ("coverage", "unconditional_coverage"):
        return aggregate.over(centre=metric.nominal)
    return -overall if metric.kind.higher else overall


@dataclass(frozen=True)
class Standing:
    label: str
    rank: int
    score: float
    components: dict[str, float]
    #: What each component was ranked on. Lower is better.
    losses: dict[str, float]
    rank_low: int
    rank_high: int
    p_best: float


def _doubled_ranks(losses: np.ndarray) -> np.ndarray:
    """Twice each estimator's rank in each draw: the mean rank for ties, and K + 1 if missing."""
    # Values that differ only in their last bits are ties.
    scale = np.max(abs(np.nan_to_num(losses)), axis=1, keepdims=True)
    gaps = losses[:, None, :] - losses[:, :, None]
    noise = 1e-13 * scale[..., None]
    ranks = 2 * (gaps < -noise).sum(axis=2) + (abs(gaps) <= noise).sum(axis=2) + 1
    return np.where(np.isfinite(losses), ranks, 2 * (losses.shape[1] + 1))


def standings(
    board: dict[str, Any], labels: Sequence[str], scores: Scores, draws: int
) -> tuple[list[Standing], list[str]]:
    """The estimators from best to worst, and the warnings about their comparison."""
    values, losses, warnings = {}, {}, []
    for metric in dict.fromkeys([*board["weights"], *filter(None, [board["tie_break"]])]):
        found = [
            scores.get((metric, label)) or scores.get((metric, label.partition("::")[0]))
            for label in labels
        ]
        levels = [each or [(math.nan, np.full(draws + 1, np.nan), b"")] for each in found]
        values[metric] = [
            float(finite_mean(np.array([v for v, _, _ in each]), 0)) for each in levels
        ]
        losses[metric] = np.array(
            [finite_mean(np.array([d for _, d, _ in each]), 0) for each in levels]
        ).T
        if len({each[0][2] for each in levels}) > 1:
            warnings.append(f"{board['name']}: the estimators' {metric} comes from different cells")
    weights = {metric: Fraction(str(weight)) for metric, weight in board["weights"].items()}
    unit = math.lcm(*(weight.denominator for weight in weights.values()))
    totals = sum(
        int(weight * unit) * _doubled_ranks(losses[metric]).astype(object)
        for metric, weight in weights.items()
    )
    keys = totals * (2 * len(labels) + 3)
    if board["tie_break"]:
        keys = keys + _doubled_ranks(losses[board["tie_break"]])
    order = np.unique(keys, return_inverse=True)[1].reshape(draws + 1, -1)
    ranks = 1 + (order[:, None, :] < order[:, :, None]).sum(axis=2)
    low = np.quantile(ranks[1:], 0.025, axis=0, method="lower")
    high = np.quantile(ranks[1:], 0.975, axis=0, method="higher")
    firsts = ranks[1:] == 1
    best = (firsts / firsts.sum(axis=1, keepdims=True)).mean(axis=0)
    table = [
        Standing(
            label,
            int(ranks[0, k]),
            float(Fraction(totals[0, k], 2 * unit)),  # type: ignore[index]
            {metric: values[metric][k] for metric in weights},
            {metric: float(losses[metric][0, k]) for metric in weights},
            int(low[k]),
            int(high[k]),
            float(best[k]),
        )
        for k, label in enumerate(labels)
    ]
    return sorted(table, key=lambda each: (each.rank, each.label)), warnings
