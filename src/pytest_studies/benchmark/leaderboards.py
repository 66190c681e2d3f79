"""Ranking estimators by weighted ranks, in exact arithmetic, with the uncertainty of each rank."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pytest_studies.benchmark.aggregates import Aggregate, finite_mean
from pytest_studies.benchmark.spec import Ranking
from pytest_studies.judging.measures import HIGHEST, ITS_LEVEL, LOWEST


@dataclass(frozen=True)
class Scored:
    """One estimator on one metric, at one level. The arrays are by draw."""

    value: float
    #: What it is ranked on. Lower is better.
    loss: np.ndarray
    faults: np.ndarray
    #: Which cells it was scored on.
    cells: bytes

    @classmethod
    def of(cls, aggregate: Aggregate, overall: np.ndarray) -> Scored:
        """Biases of opposite sign must not cancel, nor must too much and too little coverage."""
        metric = aggregate.series.metric
        if metric.kind.best in (LOWEST, HIGHEST, None):
            loss = -overall if metric.kind.best == HIGHEST else overall
        else:
            loss = aggregate.over(
                centre=metric.nominal if metric.kind.best == ITS_LEVEL else metric.kind.best
            )
        return cls(overall[0], loss, aggregate.faults(), (aggregate.included > 0).tobytes())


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


def _doubled_ranks(losses: np.ndarray, faults: np.ndarray) -> np.ndarray:
    """Twice each estimator's rank in each draw: the mean rank for ties, and K + 1 if missing.

    A failed fit could have been any answer, however bad. So one that fails more often ranks after
    one that fails less, whatever their other fits show, and failing never improves a rank.
    """
    # Values that differ only in their last bits are ties.
    scale = np.max(abs(np.nan_to_num(losses)), axis=1, keepdims=True)
    gaps, fewer = (each[:, None, :] - each[:, :, None] for each in (losses, faults))
    gaps = np.where((abs(fewer) > 1e-12) & np.isfinite(gaps), np.copysign(np.inf, fewer), gaps)
    noise = 1e-13 * scale[..., None]
    ranks = 2 * (gaps < -noise).sum(axis=2) + (abs(gaps) <= noise).sum(axis=2) + 1
    return np.asarray(np.where(np.isfinite(losses), ranks, 2 * (losses.shape[1] + 1)))


def standings(
    board: Ranking,
    labels: Sequence[str],
    scores: Mapping[tuple[str, str], list[Scored]],
    draws: int,
) -> tuple[list[Standing], list[str]]:
    """The estimators from best to worst, and the warnings about their comparison.

    `scores` is by a metric's label and an estimator, with an entry for each level.
    """
    values, losses, doubled, warnings = {}, {}, {}, []
    unscored = [Scored(math.nan, np.full(draws + 1, np.nan), np.zeros(draws + 1), b"")]
    for metric in dict.fromkeys([*board["weights"], *filter(None, [board["tie_break"]])]):
        found = [
            scores.get((metric, label)) or scores.get((metric, label.partition("::")[0]), unscored)
            for label in labels
        ]
        values[metric], losses[metric], faults = (
            np.array(
                [finite_mean(np.array([getattr(each, name) for each in own]), 0) for own in found]
            ).T
            for name in ("value", "loss", "faults")
        )
        doubled[metric] = _doubled_ranks(losses[metric], faults)
        if len({own[0].cells for own in found}) > 1:
            warnings.append(f"{board['name']}: the estimators' {metric} comes from different cells")
        warnings += [
            f"{board['name']}: {label} lacks some values of {metric}, so it ranks after every "
            "estimator that lacks fewer"
            for label, own, loss in zip(labels, faults[0], losses[metric][0], strict=True)
            if own > faults[0].min() and np.isfinite(loss)
        ]
    weights = {metric: Fraction(str(weight)) for metric, weight in board["weights"].items()}
    unit = math.lcm(*(weight.denominator for weight in weights.values()))
    totals = sum(
        int(weight * unit) * doubled[metric].astype(object) for metric, weight in weights.items()
    )
    keys = totals * (2 * len(labels) + 3)
    if board["tie_break"]:
        keys = keys + doubled[board["tie_break"]]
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
            {metric: float(values[metric][k]) for metric in weights},
            {metric: float(losses[metric][0, k]) for metric in weights},
            int(low[k]),
            int(high[k]),
            float(best[k]),
        )
        for k, label in enumerate(labels)
    ]
    return sorted(table, key=lambda each: (each.rank, each.label)), warnings
