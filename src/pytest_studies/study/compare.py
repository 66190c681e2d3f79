"""Whether two sets of rows are the same, up to float noise."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pytest_studies.judging import property_rows, rows, scales, spreads
from pytest_studies.judging.arms import WIDTH
from pytest_studies.study.rowset import Part, RowSet

#: In standard errors. A rerun within this keeps the published tables.
RERUN_TOLERANCE = 1e-6
#: Wider, for iterative fits on another machine; a thousandth of a standard error is still seen.
PROBE_TOLERANCE = 1e-4
_ON_REPORTED_SCALE = ("estimate", "ci_lower", "ci_upper", "initial_estimate", "truth")
_DECLARED = ("role", "n", "requested_replicates", "failed_replicates", "label", "kind")


def difference(
    stored: RowSet, fresh: RowSet, tolerance: float, whole: RowSet | None = None
) -> str | None:
    """The first way in which fresh rows differ from stored ones, if any.

    Rows without a standard error are measured by their cell's spread, in `whole` if it is given.
    """
    whole = whole or stored
    return _part(stored.scenarios, fresh.scenarios, whole.scenarios, rows.KEY, tolerance) or _part(
        stored.cells, fresh.cells, whole.cells, property_rows.KEY, tolerance
    )


def _lost(part: Part) -> dict[tuple, str]:
    return {
        (each["implementation"], place, each["estimands"], each["replicate"]): str(each["message"])
        for each in part.records
        for place in str(each["scenarios"]).split(";")
    }


def _part(stored: Part, fresh: Part, whole: Part, key: list[str], tolerance: float) -> str | None:
    was, now = _lost(stored), _lost(fresh)
    for method, place, estimand, replicate in sorted(was.keys() ^ now.keys()):
        where = f"{method!r} on replicate {replicate} of {place!r}"
        if (method, place, estimand, replicate) in now:
            return f"{where} fails now: {now[method, place, estimand, replicate]}"
        return f"{where} failed then, and does not now"
    if len(stored.frame) != len(fresh.frame):
        return f"there are {len(fresh.frame)} rows where there were {len(stored.frame)}"
    if not len(stored.frame):
        return None
    key = [*key, "replicate"]
    old, new = (part.frame.sort_values(key, ignore_index=True) for part in (stored, fresh))
    if (old[key].to_numpy() != new[key].to_numpy()).any():
        return "the rows have other names"
    codes, unit = rows.scale_codes(old), _units(old, whole.frame, key[:-1])
    if (codes != rows.scale_codes(new)).any():
        return "an inference scale changed"
    for name in {**dict.fromkeys(old), **dict.fromkeys(new)}:
        if name in (*key, *_DECLARED, "inference_scale"):
            continue
        before, after = rows.numbers(old, name), rows.numbers(new, name)
        with np.errstate(all="ignore"):
            # Any other column may be in the data's units, or have none.
            gap, scale = abs(after - before), np.maximum(abs(before), np.minimum(unit, 1))
            if name in _ON_REPORTED_SCALE:
                on_scale = abs(scales.forward(after, codes) - scales.forward(before, codes))
                gap = np.where(np.isnan(on_scale), gap, on_scale)
            if name in (*_ON_REPORTED_SCALE, "inference_estimate", "std_error", WIDTH):
                scale = unit
            close = gap <= tolerance * scale + 1e-14 * abs(before)
        for row in np.flatnonzero(
            ~(close | (before == after) | np.isnan(before) & np.isnan(after))
        ):
            where = ", ".join(f"{column} {old[column].iloc[row]}" for column in key)
            return (
                f"{name} was {float(before[row])!r} and is now {float(after[row])!r}, for {where}"
            )
    return None


def _units(frame: pd.DataFrame, whole: pd.DataFrame, key: list[str]) -> np.ndarray:
    """Each row's yardstick or, without one, the spread of its cell's estimates."""
    unit = rows.yardsticks(frame)
    if not np.isnan(unit).any():
        return unit
    on_scale = "inference_estimate" if "inference_estimate" in whole else "estimate"
    by_cell = whole.groupby(key, observed=True)[on_scale]
    spread = by_cell.agg(lambda cell: spreads.robust_sd(cell.to_numpy(float)))
    own = spread.reindex(pd.MultiIndex.from_frame(frame[key])).to_numpy()
    width = rows.numbers(frame, WIDTH)
    fallback = np.where((width > 0) & np.isfinite(width), width, np.nan_to_num(own))
    return np.where(np.isnan(unit), fallback, unit)
