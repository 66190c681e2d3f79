"""The performance measures of Morris, White and Crowther (2019), with their Monte Carlo errors."""

from __future__ import annotations

import numpy as np

from pytest_studies.verdicts import rows, scales
from pytest_studies.verdicts.arms import COVERED, DEVIATION, ERROR, SE, shared
from pytest_studies.verdicts.cell_statistics import sd
from pytest_studies.verdicts.sample import Sample, displacements, truth_columns
from pytest_studies.verdicts.terms import Terms

_MEASURES = (
    *("bias", "empirical_se", "mse", "model_se", "relative_se_error", "coverage"),
    *("bias_eliminated_coverage", "rejection_rate", "relative_precision"),
)


def columns(terms: Terms) -> list[str]:
    return [
        *rows.KEY,
        *("n", "replicates", "truth"),
        *(("truth_min", "truth_max") if terms.truth_varies else ()),
        *("mean_estimate", "failed_replicates"),
        *(name + suffix for name in _MEASURES for suffix in ("", "_mcse")),
        *("bias_se", "coverage_se", "root_n_bias", "rmse", "mean_std_error", "se_ratio"),
        *("inference_bias", "standardized_bias"),
        *("max_targeting_displacement", "median_targeting_displacement"),
    ]


def summarize(sample: Sample, reference: Sample | None, terms: Terms) -> dict[str, object]:
    """One row of `summary.csv`. Precision is relative to `reference`."""
    arm, m = sample.arm, len(sample.arm)
    deviation, spread = arm[DEVIATION], sd(arm)
    measures = {
        "bias": _mean(deviation),
        "empirical_se": (spread, spread / np.sqrt(2 * (m - 1))),
        "mse": _mean(deviation**2),
        **({} if terms.point_only else _inference(sample, terms)),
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
        "max_targeting_displacement": moved.max() if len(moved) else None,
        "median_targeting_displacement": np.median(moved) if len(moved) else None,
    }


def _mean(values: np.ndarray) -> tuple[float, float]:
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))


def _rate(hits: np.ndarray) -> tuple[float, float]:
    return hits.mean(), np.sqrt(hits.mean() * (1 - hits.mean()) / len(hits))


def _inference(sample: Sample, terms: Terms) -> dict[str, tuple[float, float]]:
    arm, m, codes = sample.arm, len(sample.arm), rows.scale_codes(sample.frame)
    variances = arm[SE] ** 2
    model = np.sqrt(variances.mean())
    model_error = np.sqrt(variances.var(ddof=1) / (4 * m * model**2))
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
        "rejection_rate": _rate(abs(sample["inference_estimate"]) >= terms.margins.z * arm[SE]),
    }


def _precision(sample: Sample, reference: Sample) -> tuple[float, float]:
    if sample is reference:
        return 0.0, 0.0
    gain = (sd(reference.arm) / sd(sample.arm)) ** 2
    own, other = (arm[ERROR] for arm in shared([sample.arm, reference.arm]))
    correlation = np.corrcoef(own, other)[0, 1] if len(own) > 1 else np.nan
    error = 200 * gain * np.sqrt(np.maximum(0, 1 - correlation**2) / (len(sample.arm) - 1))
    return 100 * (gain - 1), error
