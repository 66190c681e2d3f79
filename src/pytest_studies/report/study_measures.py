"""A study's summary as `Measured`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.judging.kinds import KIND
from pytest_studies.judging.rows import numbers
from pytest_studies.report import measured
from pytest_studies.report.measured import HIGHEST, LOWEST, Column, Measured

#: Stands for one less alpha.
_NOMINAL = -1.0
#: Each measure's title and its best value. Any other is called by its name, and has none.
_KNOWN = {
    "bias": ("bias", 0.0),
    "standardized_bias": ("bias in SDs", 0.0),
    "empirical_se": ("empirical SE", LOWEST),
    "model_se": ("model SE", None),
    "relative_se_error": ("SE error (%)", 0.0),
    "se_ratio": ("SE ratio", 1.0),
    "mse": ("MSE", LOWEST),
    "rmse": ("RMSE", LOWEST),
    "coverage": ("coverage", _NOMINAL),
    "miss_below": ("intervals below the truth", None),
    "miss_above": ("intervals above the truth", None),
    "mean_width": ("mean width", LOWEST),
    "bias_eliminated_coverage": ("bias-eliminated coverage", _NOMINAL),
    "rejection_rate": ("rejection rate", None),
    "relative_precision": ("precision gain (%)", HIGHEST),
    "interval_score": ("interval score", LOWEST),
    "fdr": ("false discovery rate", None),
    "fwer": ("family-wise error rate", None),
    "share_found": ("share of effects found", HIGHEST),
    "score": ("mean score", LOWEST),
}
_LEADING = ("coverage", "standardized_bias", "rmse", "mean_width", "fdr", "share_found", "score")


def title_of(name: str) -> str:
    return _KNOWN.get(name, (name.replace("_", " "),))[0]


def names_in(frame: pd.DataFrame) -> list[str]:
    """The measures that have an error and a value."""
    found = [name.removesuffix("_mcse") for name in frame if name.endswith("_mcse")]
    ordered = dict.fromkeys([*(name for name in _KNOWN if name in found), *found])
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
        best = _KNOWN.get(name, ("", None))[1]
        best = 1 - design["margins"]["alpha"] if best == _NOMINAL else best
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
