"""The metrics: where each applies, its value on a record, and how that is summed up."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pytest_studies.judging import measures
from pytest_studies.judging.measures import HIGHEST, ITS_LEVEL, LOWEST, Replicates

MODES = ("ground_truth", "stress_test", "observational")
_TRUTH, _STRESS, _OBSERVED = ((mode,) for mode in MODES)
_SMALLEST_DENOMINATOR = 1e-12


@dataclass(frozen=True)
class Answered(Replicates):
    """One estimator's answers, by parent and condition."""

    #: Whether the interval covers. In a confirmation, a missing one does not.
    hit: np.ndarray
    #: For each condition, the one that it is measured against.
    partners: np.ndarray
    #: One of the other numbers of a fit, by its name.
    field: Callable[[str], np.ndarray]
    threshold: float

    @property
    def size(self) -> np.ndarray:
        return np.abs(self.error)

    @property
    def valid(self) -> np.ndarray:
        return np.isfinite(self.estimate) * 1.0

    def partner(self, values: np.ndarray) -> np.ndarray:
        return values[:, self.partners]

    def change(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values - self.partner(values))


@dataclass(frozen=True)
class MetricKind:
    meaning: str
    #: Its value on each record. One that reads several estimators has none.
    value: Callable[[Answered], np.ndarray] | None = None
    #: "mean", "rate", "rmse", "distance" (of a rate from its level), "ratio" (of the mean to its
    #: partners' mean), "spread" (a measure of a whole cell) or "class".
    aggregate: str = "mean"
    modes: tuple[str, ...] = MODES
    #: "record", "stress" (against the clean parent), "correction" (against the raw record),
    #: "estimators" or "variants".
    scope: str = "record"
    truth: bool = False
    interval: bool = False
    #: None if a leaderboard cannot rank by it.
    best: float | None = LOWEST
    #: Whether class scores get it too.
    scores: bool = False
    options: tuple[str, ...] = ()

    @property
    def is_heavy_tailed(self) -> bool:
        return self.value is _degradation


_scored = partial(MetricKind, modes=_TRUTH + _STRESS, truth=True)
_stressed = partial(MetricKind, modes=_STRESS, scope="stress")
_corrected = partial(MetricKind, modes=_TRUTH + _STRESS, scope="correction")
_covering = partial(_scored, aggregate="rate", interval=True, best=ITS_LEVEL)


def _drift(a: Answered) -> np.ndarray:
    return np.abs(a.change(a.estimate))


def _degradation(a: Answered) -> np.ndarray:
    return np.where(a.partner(a.size) < _SMALLEST_DENOMINATOR, np.nan, a.size / a.partner(a.size))


def _class(
    meaning: str, best: float = HIGHEST, options: tuple[str, ...] = ("threshold",)
) -> MetricKind:
    kind = MetricKind(meaning, lambda a: a.estimate, "class", _TRUTH, truth=True, scores=True)
    return replace(kind, best=best, options=options)


def _across(scope: str, meaning: str) -> MetricKind:
    return MetricKind(meaning, scope=scope, options=(f"min_{scope}",))


def _of_studies() -> dict[str, MetricKind]:
    """The measures of a study's summary. Those of intervals are at each of a metric's levels."""
    found = {}
    for name, on_each in measures.MEANS.items():
        is_rate = name in measures.RATES
        found[name] = _scored(
            on_each.__doc__ or "",
            on_each,
            "rate" if is_rate else "mean",
            interval=is_rate or on_each is measures.mean_width,
        )
    for name, of_cell in measures.SPREADS.items():
        # The value only marks the records that the measure can read.
        reads = (lambda a: a.error + 0 * a.se) if name in OF_SES else lambda a: a.error
        found[name] = _scored(of_cell.__doc__ or "", reads, "spread")
    return {
        name: replace(each, best=measures.IDEALS.get(name, LOWEST)) for name, each in found.items()
    }


OF_SES = ("model_se", "relative_se_error", "se_ratio")
_EXCEEDANCE = _scored(
    "estimate at least threshold, where truth is at most null_max",
    lambda a: np.where(np.isnan(a.estimate + a.threshold), np.nan, a.estimate >= a.threshold),
    "rate",
    options=("threshold", "null_max"),
)
_DRIFT = _stressed("absolute change from the clean parent's estimate", _drift)
_COLLAPSE = _stressed(
    "the clean interval covers, and the stressed one misses",
    lambda a: a.partner(a.hit) * (1 - a.hit),
    "rate",
    truth=True,
    interval=True,
)

METRICS = {
    "validity_rate": MetricKind(
        "the fit gave an estimate", lambda a: a.valid, "rate", best=HIGHEST, scores=True
    ),
    "runtime": MetricKind(
        "seconds for the point estimate", lambda a: a.field("runtime"), scores=True
    ),
    "ci_width": MetricKind("the interval's width", measures.mean_width, interval=True),
    "ci_availability": MetricKind(
        "the fit gave an interval",
        lambda a: np.isfinite(a.lower) * 1.0,
        "rate",
        interval=True,
        best=HIGHEST,
        scores=True,
    ),
    **_of_studies(),
    "mae": _scored("absolute error", lambda a: a.size),
    "rmse": _scored("root mean squared error", measures.mse, "rmse"),
    "coverage": _covering("an available interval covers", lambda a: a.hit),
    "unconditional_coverage": _covering(
        "there is an interval, and it covers", lambda a: np.nan_to_num(a.hit)
    ),
    "coverage_error": _scored(
        "distance of a cell's coverage from its level", lambda a: a.hit, "distance", interval=True
    ),
    "false_positive_lrd_rate": _EXCEEDANCE,
    "persistence_exceedance_rate": _EXCEEDANCE,
    "roc_auc": _class("area under the ROC curve", options=()),
    "true_positive_rate": _class("score at least threshold, where the truth is 1"),
    "false_positive_rate": _class("score at least threshold, where the truth is 0", LOWEST),
    "balanced_accuracy": _class("mean of the true-positive and true-negative rates"),
    "estimate_drift": _DRIFT,
    "absolute_estimate_drift": _DRIFT,
    "signed_estimate_drift": _stressed(
        "stressed estimate less the clean one", lambda a: a.change(a.estimate), best=None
    ),
    "absolute_error_inflation": _stressed(
        "absolute error less the clean one", lambda a: a.change(a.size), truth=True
    ),
    "relative_degradation_ratio": _stressed(
        "absolute error over the clean one; heavy-tailed", _degradation, truth=True
    ),
    "paired_mae_ratio": _stressed(
        "mean absolute error over the clean one",
        lambda a: a.size + 0 * a.partner(a.size),
        "ratio",
        truth=True,
        options=("denominator_epsilon",),
    ),
    "validity_collapse": _stressed(
        "the clean fit is valid, and the stressed one is not",
        lambda a: a.partner(a.valid) * (1 - a.valid),
        "rate",
    ),
    "coverage_collapse": _COLLAPSE,
    "coverage_loss_rate": _COLLAPSE,
    "net_coverage_loss": _stressed(
        "clean hit less stressed hit", lambda a: a.partner(a.hit) - a.hit, truth=True, interval=True
    ),
    "correction_drift": _corrected("absolute change from the raw record's estimate", _drift),
    "correction_degradation_ratio": _corrected(
        "absolute error over the raw one; heavy-tailed", _degradation, truth=True
    ),
    "oracle_gap": _corrected(
        "absolute error less that under an oracle's correction",
        lambda a: a.change(a.size),
        truth=True,
        options=(
            "empirical_operator",
            "empirical_target",
            "oracle_operator",
            "oracle_target",
            "label",
        ),
    ),
    "cross_estimator_dispersion": _across("estimators", "SD of the estimators' estimates"),
    "pairwise_estimator_disagreement": _across(
        "estimators", "absolute difference of two estimators"
    ),
    "family_level_disagreement": _across(
        "estimators", "mean absolute difference within or between families"
    ),
    "parameter_variant_sensitivity": _across("variants", "SD of the variants' estimates"),
    "max_variant_drift": _across("variants", "range of the variants' estimates"),
    "instability": MetricKind(
        "SD of the bootstrap draws", lambda a: a.field("instability"), modes=_OBSERVED
    ),
    "preprocessing_sensitivity": MetricKind(
        "change of the estimate under a tiny rescaling, over its size",
        lambda a: a.field("preprocessing_sensitivity"),
        modes=_OBSERVED,
    ),
}
