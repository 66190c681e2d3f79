"""Whether two tables of answers are the same, up to float noise."""

from __future__ import annotations

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.engine.table import KEY, Answers
from pytest_studies.judging import kind_rows, rows, scales, spreads
from pytest_studies.judging.arms import WIDTH
from pytest_studies.judging.kinds import KIND

#: In standard errors. A rerun within this keeps the published tables.
RERUN_TOLERANCE = 1e-6
#: Wider, for iterative fits on another machine; a thousandth of a standard error is still seen.
PROBE_TOLERANCE = 1e-4
_ON_REPORTED_SCALE = ("estimate", "ci_lower", "ci_upper", "initial_estimate", "truth")
_CELL = KEY[:-1]


def difference(
    stored: Answers, fresh: Answers, tolerance: float, whole: Answers | None = None
) -> str | None:
    """The first way in which fresh answers differ from stored ones, if any.

    Rows without a standard error are measured by their cell's spread, in `whole` if it is given.
    """
    was, now = _lost(stored), _lost(fresh)
    for key in sorted(was.keys() ^ now.keys()):
        where = f"{key[0]!r} on replicate {key[3]} of {key[1]!r}"
        if key in now:
            return f"{where} fails now: {now[key]}"
        return f"{where} failed then, and does not now"
    if len(stored.rows) != len(fresh.rows):
        return f"there are {len(fresh.rows)} rows where there were {len(stored.rows)}"
    if not len(stored.rows):
        return None
    first, second = rows.sorting(stored.rows, KEY), rows.sorting(fresh.rows, KEY)
    for name in KEY:
        if (stored.rows[name].to_numpy()[first] != fresh.rows[name].to_numpy()[second]).any():
            return "the rows have other names"
    codes, unit = rows.scale_codes(stored.rows)[first], _units(stored, whole or stored)[first]
    if (codes != rows.scale_codes(fresh.rows)[second]).any():
        return "an inference scale changed"
    kinds = kind_rows.names(stored.rows)[first]
    if (kinds != kind_rows.names(fresh.rows)[second]).any():
        return "a kind of answer changed"
    # Such an answer has no yardstick, so each of its numbers is its own.
    unmeasured = (kinds != "") & (unit == 0)
    for name in dict.fromkeys([*stored.rows, *fresh.rows]):
        if name in (*KEY, "inference_scale", KIND):
            continue
        old, new = rows.numbers(stored.rows, name)[first], rows.numbers(fresh.rows, name)[second]
        for at in np.flatnonzero(
            ~_close(name, old, new, codes, np.where(unmeasured, abs(old), unit), tolerance)
        ):
            row = stored.rows.iloc[first[at]]
            where = ", ".join(f"{column} {row[column]}" for column in KEY if row[column] != "")
            return f"{name} was {float(old[at])!r} and is now {float(new[at])!r}, for {where}"
    return None


def _lost(answers: Answers) -> dict[tuple[str, str, str, int], str]:
    return {
        (each.implementation, place, each.estimand, each.replicate): each.message
        for each in answers.failures
        for place in each.places
    }


def _close(
    name: str, old: np.ndarray, new: np.ndarray, codes: np.ndarray, unit: np.ndarray, share: float
) -> np.ndarray:
    # A benchmark has the ends of an interval at each level, such as "ci_lower at 0.9".
    name = name.partition(" at ")[0]
    with np.errstate(all="ignore"):
        # Any other column may be in the data's units, or have none.
        gap, scale = abs(new - old), np.maximum(abs(old), np.minimum(unit, 1))
        if name in _ON_REPORTED_SCALE and codes.any():
            on_scale = abs(scales.forward(new, codes) - scales.forward(old, codes))
            gap = np.where(np.isnan(on_scale), gap, on_scale)
        if name in (*_ON_REPORTED_SCALE, "inference_estimate", "std_error", WIDTH):
            scale = unit
        close = gap <= share * scale + 1e-14 * abs(old)
    return np.asarray(close | (old == new) | np.isnan(old) & np.isnan(new))


def _units(part: Answers, whole: Answers) -> np.ndarray:
    """Each row's yardstick or, without one, the spread of its cell's estimates."""
    frame = part.rows
    unit = rows.yardsticks(frame)
    if not np.isnan(unit).any():
        return unit

    def spread(cell: pd.Series) -> float:
        # A lone estimate, such as that of an observed series, has only its own size.
        return spreads.robust_sd(cell.to_numpy(float)) if len(cell) > 1 else abs(cell.iloc[0]) / 100

    near = whole.rows[whole.rows["scenario"].isin(frame["scenario"].unique())]
    on_scale = "inference_estimate" if "inference_estimate" in near else "estimate"
    by_cell = near.groupby(_CELL, observed=True)[on_scale].agg(spread)
    own = by_cell.reindex(pd.MultiIndex.from_frame(frame[_CELL])).to_numpy()
    width = rows.numbers(frame, WIDTH)
    fallback = np.where((width > 0) & np.isfinite(width), width, np.nan_to_num(own))
    return np.where(np.isnan(unit), fallback, unit)
