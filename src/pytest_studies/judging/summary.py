"""The tables of measures: of each method, and of the differences between methods."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from pytest_studies.judging import measures, rows, scales, spreads
from pytest_studies.judging.arms import ERROR, SE, shared
from pytest_studies.judging.cell_statistics import sd
from pytest_studies.judging.measures import Replicates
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
_PAIRED = ("bias", "mse", "coverage", "rejection_rate", "mean_width")
DIFFERENCE_COLUMNS = [
    *("implementation", "other", "scenario", "estimand", "paired_replicates"),
    *(name + suffix for name in _PAIRED for suffix in ("", "_mcse")),
]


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


def replicates_of(cell: CellRows, terms: Terms) -> Replicates:
    codes, error = rows.scale_codes(cell.frame), cell.arm[ERROR]
    return Replicates(
        estimate=cell["estimate"],
        truth=cell["truth"],
        error=error,
        se=cell.arm[SE],
        lower=cell["ci_lower"],
        upper=cell["ci_upper"],
        rejected=rows.rejects(cell.frame, terms),
        centre=scales.inverse(scales.forward(cell["truth"], codes) + error.mean(), codes),
    )


def summarize(
    cell: CellRows, values: Replicates, reference: CellRows | None, terms: Terms
) -> dict[str, object]:
    """One row of `summary.csv`. Precision is relative to `reference`."""
    arm = cell.arm
    found = {name: measures.estimated(name, values) for name in measures.MEANS | measures.SPREADS}
    if reference:
        found["relative_precision"] = _precision(cell, reference)
    row: dict[str, object] = dict(zip(rows.KEY, cell.key, strict=True))
    for name, (value, error) in found.items():
        row |= {name: value, f"{name}_mcse": error}
    moved = displacements(cell.frame)
    return {
        **row,
        **truth_columns(values.truth, terms),
        "n": None if np.isnan(arm.n) else int(arm.n),
        "replicates": len(arm),
        "mean_estimate": values.estimate.mean(),
        "failed_replicates": len(arm.lost),
        "bias_se": row["bias_mcse"],
        "coverage_se": row["coverage_mcse"],
        "root_n_bias": np.sqrt(arm.n) * found["bias"][0],
        "rmse": np.sqrt(found["mse"][0]),
        "mean_std_error": values.se.mean(),
        "inference_bias": values.error.mean(),
        "median_width": np.median(measures.mean_width(values)),
        "unconditional_coverage": unconditional_coverage(arm),
        "max_targeting_displacement": moved.max() if len(moved) else None,
        "median_targeting_displacement": np.median(moved) if len(moved) else None,
    }


def differences(cells: Sequence[tuple[CellRows, Replicates]]) -> Iterator[dict[str, object]]:
    """The rows of `differences.csv`: each method less each later one, on the samples both kept."""
    ids = np.unique(np.concatenate([cell.arm.ids for cell, _ in cells]))
    values = np.full((len(cells), len(_PAIRED), len(ids)), np.nan)
    for own, (cell, replicates) in zip(values, cells, strict=True):
        own[:, np.searchsorted(ids, cell.arm.ids)] = [
            measures.MEANS[m](replicates) for m in _PAIRED
        ]
    for (i, (first, _)), (j, (second, _)) in itertools.combinations(enumerate(cells), 2):
        gaps = values[i] - values[j]
        gaps = gaps[:, ~np.isnan(gaps[0])]
        row: dict[str, object] = dict(zip(rows.KEY, first.key, strict=True))
        row |= {"other": second.key[0], "paired_replicates": gaps.shape[1]}
        for name, gap in zip(_PAIRED, gaps if gaps.shape[1] > 1 else (), strict=False):
            row |= {name: gap.mean(), f"{name}_mcse": spreads.sd(gap) / np.sqrt(len(gap))}
        yield row


def _precision(sample: CellRows, reference: CellRows) -> tuple[float, float]:
    if sample is reference:
        return 0.0, 0.0
    gain = (sd(reference.arm) / sd(sample.arm)) ** 2
    own, other = (arm[ERROR] / sd(arm) for arm in shared([sample.arm, reference.arm]))
    correlation = np.corrcoef(own, other)[0, 1] if len(own) > 1 else np.nan
    error = 200 * gain * np.sqrt(np.maximum(0, 1 - correlation**2) / (len(sample.arm) - 1))
    return 100 * (gain - 1), error
