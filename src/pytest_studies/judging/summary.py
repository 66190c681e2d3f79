"""The tables of measures: of each method, and of the differences between methods."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pytest_studies.judging import kind_tests, measures, rows, scales, spreads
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


def summarize(cell: CellRows, reference: CellRows | None, terms: Terms) -> dict[str, object]:
    """One row of `summary.csv`. Precision is relative to `reference`."""
    if cell.kind:
        return kind_tests.summarize(cell, means_of(cell, terms), terms)
    arm, values = cell.arm, replicates_of(cell, terms)
    found = {name: measures.estimated(name, values) for name in measures.MEANS | measures.SPREADS}
    if reference and not reference.kind:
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


def means_of(cell: CellRows, terms: Terms, names: Iterable[str] = _PAIRED) -> dict[str, np.ndarray]:
    """The measures that are means, as each replicate's value. `names` are an estimate's."""
    if cell.kind:
        return cell.kind.means(cell.__getitem__, terms.margins)
    values = replicates_of(cell, terms)
    return {name: measures.MEANS[name](values) for name in names}


def differences(cells: Sequence[CellRows], terms: Terms) -> Iterator[dict[str, object]]:
    """The rows of `differences.csv`: each method less each later one, on the samples both kept."""
    means = [(cell, means_of(cell, terms)) for cell in cells]
    for (first, own), (second, other) in itertools.combinations(means, 2):
        ids, here, there = np.intersect1d(first.arm.ids, second.arm.ids, True, return_indices=True)
        row: dict[str, object] = dict(zip(rows.KEY, first.key, strict=True))
        row |= {"other": second.key[0], "paired_replicates": len(ids)}
        for name in (each for each in own if each in other):
            gap = own[name][here] - other[name][there]
            if len(gap := gap[~np.isnan(gap)]) > 1:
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
