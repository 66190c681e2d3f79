"""The performance measures of Morris, White and Crowther (2019), with their Monte Carlo errors."""

from __future__ import annotations

import numpy as np

from pytest_studies.judging import rows, scales, spreads
from pytest_studies.judging.arms import COVERED, DEVIATION, ERROR, SE, shared
from pytest_studies.judging.cell_statistics import sd
from pytest_studies.judging.sample import (
    CellRows,
    displacements,
    truth_columns,
    unconditional_coverage,
)
from pytest_studies.judging.terms import Terms

_MEASURES = (
    *("bias", "empirical_se", "mse", "model_se", "relative_se_error", "coverage"),
    *("bias_eliminated_coverage", "rejection_rate", "relative_precision"),
    *("mean_width", "miss_below", "miss_above"),
)


def columns(terms: Terms) -> list[str]:
    return [
        *rows.KEY,
        *("n", "replicates", "truth"),
        *(("truth_min", "truth_max") if terms.truth_varies else ()),
        *("mean_estimate", "failed_replicates"),
        *(name + suffix for name in _MEASURES for suffix in ("", "_mcse")),
        *("bias_se", "coverage_se", "root_n_bias", "rmse", "mean_std_error", "se_ratio"),
        *("inference_bias", "standardized_bias", "median_width", "unconditional_coverage"),
        *("max_targeting_displacement", "median_targeting_displacement"),
    ]


def summarize(sample: CellRows, reference: CellRows | None, terms: Terms) -> dict[str, object]:
    """One row of `summary.csv`. Precision is relative to `reference`."""
    arm, m = sample.arm, len(sample.arm)
    deviation, spread = arm[DEVIATION], sd(arm)
    measures = {
        "bias": _mean(deviation),
        "empirical_se": (spread, spread / np.sqrt(2 * (m - 1))),
        "mse": _mean(deviation**2),
        "rejection_rate": _rate(rows.rejects(sample.frame, terms)),
        **({} if terms.point_only else _inference(sample)),
        **({"relative_precision": _precision(sample, reference)} if reference else {}),
    }
    row: dict[str, object] = dict(zip(rows.KEY, sample.key, strict=True))
    for name, (value, error) in measures.items():
        row |= {name: value, f"{name}_mcse": error}
    moved = displacements(sample.frame)
    return {
        **row,
        **truth_columns(sample["truth"], terms),
        "n": None if np.isnan(arm.n) else int(arm.n),
        "replicates": m,
        "mean_estimate": sample["estimate"].mean(),
        "failed_replicates": len(arm.lost),
        "bias_se": row["bias_mcse"],
        "coverage_se": row.get("coverage_mcse"),
        "root_n_bias": np.sqrt(arm.n) * deviation.mean(),
        "rmse": np.sqrt(measures["mse"][0]),
        "mean_std_error": arm[SE].mean(),
        "se_ratio": arm[SE].mean() / spread,
        "inference_bias": arm[ERROR].mean(),
        "standardized_bias": arm[ERROR].mean() / spread,
        "median_width": np.median(sample["ci_upper"] - sample["ci_lower"]),
        "unconditional_coverage": unconditional_coverage(arm),
        "max_targeting_displacement": moved.max() if len(moved) else None,
        "median_targeting_displacement": np.median(moved) if len(moved) else None,
    }


def _mean(values: np.ndarray) -> tuple[float, float]:
    return values.mean(), spreads.sd(values) / np.sqrt(len(values))


def _rate(hits: np.ndarray) -> tuple[float, float]:
    return hits.mean(), np.sqrt(hits.mean() * (1 - hits.mean()) / len(hits))


def _inference(sample: CellRows) -> dict[str, tuple[float, float]]:
    arm, m, codes = sample.arm, len(sample.arm), rows.scale_codes(sample.frame)
    model = spreads.root_mean_square(arm[SE])
    model_error = model * spreads.sd((arm[SE] / model) ** 2) / np.sqrt(4 * m)
    ratio = model / sd(arm)
    ratio_error = ratio * np.sqrt((model_error / model) ** 2 + 1 / (2 * (m - 1)))
    centre = scales.inverse(scales.forward(sample["truth"], codes) + arm[ERROR].mean(), codes)
    return {
        "model_se": (model, model_error),
        "relative_se_error": (100 * (ratio - 1), 100 * ratio_error),
        "coverage": _rate(arm[COVERED]),
        "bias_eliminated_coverage": _rate(
            (sample["ci_lower"] <= centre) & (centre <= sample["ci_upper"])
        ),
        "mean_width": _mean(sample["ci_upper"] - sample["ci_lower"]),
        "miss_below": _rate(sample["ci_upper"] < sample["truth"]),
        "miss_above": _rate(sample["ci_lower"] > sample["truth"]),
    }


def _precision(sample: CellRows, reference: CellRows) -> tuple[float, float]:
    if sample is reference:
        return 0.0, 0.0
    gain = (sd(reference.arm) / sd(sample.arm)) ** 2
    own, other = (arm[ERROR] / sd(arm) for arm in shared([sample.arm, reference.arm]))
    correlation = np.corrcoef(own, other)[0, 1] if len(own) > 1 else np.nan
    error = 200 * gain * np.sqrt(np.maximum(0, 1 - correlation**2) / (len(sample.arm) - 1))
    return 100 * (gain - 1), error
