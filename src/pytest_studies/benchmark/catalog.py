"""The metrics: where each applies, and how it is summed up."""

from __future__ import annotations

from dataclasses import dataclass

MODES = {"ground_truth": "G", "stress_test": "S", "observational": "O"}


@dataclass(frozen=True)
class Kind:
    modes: str
    meaning: str
    #: "mean", "rate", "rmse", "distance" (of a rate from its level), "ratio" or "class".
    aggregate: str = "mean"
    #: "record", "stress" (against the clean parent), "correction" (against the raw record),
    #: "estimators" or "variants".
    scope: str = "record"
    truth: bool = False
    interval: bool = False
    higher: bool = False
    #: Whether class scores get it too.
    scores: bool = False
    options: tuple[str, ...] = ()


_EXCEEDANCE = Kind(
    "GS",
    "estimate at least threshold, where truth is at most null_max",
    "rate",
    truth=True,
    options=("threshold", "null_max"),
)
_DRIFT = Kind("S", "absolute change from the clean parent's estimate", scope="stress")
_COLLAPSE = Kind(
    "S",
    "the clean interval covers, and the stressed one misses",
    "rate",
    "stress",
    truth=True,
    interval=True,
)
_ORACLE = ("empirical_operator", "empirical_target", "oracle_operator", "oracle_target", "label")


def _class(meaning: str, *, higher: bool = True, options: tuple[str, ...] = ("threshold",)) -> Kind:
    return Kind("G", meaning, "class", truth=True, higher=higher, scores=True, options=options)


def _across(scope: str, meaning: str) -> Kind:
    return Kind("GSO", meaning, scope=scope, options=(f"min_{scope}",))


METRICS = {
    "validity_rate": Kind("GSO", "the fit gave an estimate", "rate", higher=True, scores=True),
    "runtime": Kind("GSO", "seconds for the point estimate", scores=True),
    "ci_width": Kind("GSO", "the interval's width", interval=True),
    "ci_availability": Kind(
        "GSO", "the fit gave an interval", "rate", interval=True, higher=True, scores=True
    ),
    "bias": Kind("GS", "estimate less truth", truth=True),
    "mae": Kind("GS", "absolute error", truth=True),
    "rmse": Kind("GS", "root mean squared error", "rmse", truth=True),
    "coverage": Kind(
        "GS", "an available interval covers", "rate", truth=True, interval=True, higher=True
    ),
    "unconditional_coverage": Kind(
        "GS", "there is an interval, and it covers", "rate", truth=True, interval=True, higher=True
    ),
    "coverage_error": Kind(
        "GS", "distance of a cell's coverage from its level", "distance", truth=True, interval=True
    ),
    "false_positive_lrd_rate": _EXCEEDANCE,
    "persistence_exceedance_rate": _EXCEEDANCE,
    "roc_auc": _class("area under the ROC curve", options=()),
    "true_positive_rate": _class("score at least threshold, where the truth is 1"),
    "false_positive_rate": _class("score at least threshold, where the truth is 0", higher=False),
    "balanced_accuracy": _class("mean of the true-positive and true-negative rates"),
    "estimate_drift": _DRIFT,
    "absolute_estimate_drift": _DRIFT,
    "signed_estimate_drift": Kind("S", "stressed estimate less the clean one", scope="stress"),
    "absolute_error_inflation": Kind(
        "S", "absolute error less the clean one", scope="stress", truth=True
    ),
    "relative_degradation_ratio": Kind(
        "S", "absolute error over the clean one; heavy-tailed", scope="stress", truth=True
    ),
    "paired_mae_ratio": Kind(
        "S",
        "mean absolute error over the clean one",
        "ratio",
        "stress",
        truth=True,
        options=("denominator_epsilon",),
    ),
    "validity_collapse": Kind(
        "S", "the clean fit is valid, and the stressed one is not", "rate", "stress"
    ),
    "coverage_collapse": _COLLAPSE,
    "coverage_loss_rate": _COLLAPSE,
    "net_coverage_loss": Kind(
        "S", "clean hit less stressed hit", scope="stress", truth=True, interval=True
    ),
    "correction_drift": Kind(
        "GS", "absolute change from the raw record's estimate", scope="correction"
    ),
    "correction_degradation_ratio": Kind(
        "GS", "absolute error over the raw one; heavy-tailed", scope="correction", truth=True
    ),
    "oracle_gap": Kind(
        "GS",
        "absolute error less that under an oracle's correction",
        scope="correction",
        truth=True,
        options=_ORACLE,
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
    "instability": Kind("O", "SD of the bootstrap draws"),
    "preprocessing_sensitivity": Kind(
        "O", "change of the estimate under a tiny rescaling, over its size"
    ),
}
