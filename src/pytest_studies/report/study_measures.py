"""A study's summary as `Measured`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.judging.kinds import KIND
from pytest_studies.judging.measures import IDEALS, ITS_LEVEL
from pytest_studies.judging.rows import numbers
from pytest_studies.report import measured
from pytest_studies.report.measured import Column, Measured

#: In the order in which they are shown. Any other measure is called by its name.
_TITLES = {
    "bias": "bias",
    "standardized_bias": "bias in SDs",
    "empirical_se": "empirical SE",
    "model_se": "model SE",
    "relative_se_error": "SE error (%)",
    "se_ratio": "SE ratio",
    "mse": "MSE",
    "rmse": "RMSE",
    "coverage": "coverage",
    "miss_below": "intervals below the truth",
    "miss_above": "intervals above the truth",
    "mean_width": "mean width",
    "bias_eliminated_coverage": "bias-eliminated coverage",
    "rejection_rate": "rejection rate",
    "relative_precision": "precision gain (%)",
    "interval_score": "interval score",
    "fdr": "false discovery rate",
    "fwer": "family-wise error rate",
    "share_found": "share of effects found",
    "score": "mean score",
}
_LEADING = ("coverage", "standardized_bias", "rmse", "mean_width", "fdr", "share_found", "score")


def title_of(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " "))


def names_in(frame: pd.DataFrame) -> list[str]:
    """The measures that have an error and a value."""
    found = [name.removesuffix("_mcse") for name in frame if name.endswith("_mcse")]
    ordered = dict.fromkeys([*(name for name in _TITLES if name in found), *found])
    return [name for name in ordered if name in frame and frame[name].notna().any()]


def _derived(summary: pd.DataFrame) -> pd.DataFrame:
    """With the errors, by the delta method, of the measures that the file has none for."""
    bias, mse, ratio, error = (
        numbers(summary, name)
        for name in ("standardized_bias", "mse", "se_ratio", "relative_se_error")
    )
    with np.errstate(all="ignore"):
        return summary.assign(
            standardized_bias_mcse=np.sqrt((1 + bias**2 / 2) / numbers(summary, "replicates")),
            rmse=np.sqrt(mse),
            rmse_mcse=numbers(summary, "mse_mcse") / (2 * np.sqrt(mse)),
            se_ratio_mcse=numbers(summary, "relative_se_error_mcse") * ratio / (100 + error),
        )


def of_summary(summary: pd.DataFrame, design: Mapping[str, Any]) -> Measured:
    frame, columns = _derived(summary), {}
    for name in names_in(frame):
        best = IDEALS.get(name)
        best = 1 - design["margins"]["alpha"] if best == ITS_LEVEL else best
        unit = 100 * name.startswith("relative")
        columns[name] = Column.of(title_of(name), frame[name], frame[f"{name}_mcse"], best, unit)
    tests = ["rejection_rate"] * ("PValue" in set(frame.get(KIND, ())))
    levels = {name: each.get("factors", {}) for name, each in design.get("scenarios", {}).items()}
    leading = [name for name in (*tests, *_LEADING) if name in columns]
    return Measured(
        measured.keys_of(frame, levels),
        columns,
        leading,
        [design["subject"], *design.get("methods", ())],
    )


def of_differences(differences: pd.DataFrame, cells: Measured) -> dict[str, Column]:
    """A difference's noise is that of the first method's own measure."""
    at = pd.MultiIndex.from_frame(cells.keys[list(measured.KEY)]).get_indexer(
        pd.MultiIndex.from_frame(differences[list(measured.KEY)])
    )
    found = {}
    for name in filter(cells.columns.__contains__, names_in(differences)):
        own = cells.columns[name]
        unit = (abs(own.values) + own.errors)[at]
        found[name] = Column.of(
            own.title, differences[name], differences[f"{name}_mcse"], unit=unit
        )
    return found
