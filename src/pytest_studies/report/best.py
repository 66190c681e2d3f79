"""Which method is best where."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from statistics import NormalDist

import numpy as np
import pandas as pd

from pytest_studies.judging.measures import HIGHEST
from pytest_studies.report.measured import METHOD, Column, Measured, level_text
from pytest_studies.report.page import Block, Bullets

_MOST_NAMED, _MOST_LEVELS = 3, 4
#: Given two cells' positions, the Monte Carlo error of their difference; NaN if it is not known.
PairedError = Callable[[np.ndarray, np.ndarray], np.ndarray]
#: A measure, and the cells that may win on it.
Contest = tuple[Column, np.ndarray, PairedError | None]


def winners(
    cells: Measured, column: Column, allowed: np.ndarray, paired: PairedError | None = None
) -> pd.Series:
    """By place, the position of the cell that leads every other beyond luck, or else -1."""
    own = pd.DataFrame({"place": cells.places, "loss": column.loss})[allowed].dropna()
    own = own.sort_values(["place", "loss"], kind="stable")
    own["first"] = own.index.to_series().groupby(own["place"]).transform("first")
    first, other = own["first"].to_numpy(int), own.index.to_numpy()
    error = np.hypot(column.errors[first], column.errors[other])
    # A paired error is of a difference of values. That of distances is the same on one side only.
    if paired:
        sides = (
            np.sign(column.values - column.ideal) if column.ideal is not None else 0 * column.values
        )
        known = np.where(sides[first] == sides[other], paired(first, other), np.nan)
        error = np.where(np.isnan(known), error, known)
    # Among many places, luck alone would give some a lead of two errors.
    reach = NormalDist().inv_cdf(1 - 0.025 / max(own["place"].nunique(), 1))
    gap = column.loss[other] - column.loss[first]
    is_beaten = (gap > reach * error + 1e-9 * abs(column.values[first])) | (first == other)
    places = own.assign(is_beaten=is_beaten).groupby("place")
    return places["first"].first().where(places["is_beaten"].all(), -1)


def _where(cells: Measured, won: np.ndarray, among: np.ndarray) -> str:
    """What all the places that a method won have in common."""
    if len(won) == 1 and len(among) > 1:
        return f" ({cells.labels(cells.factors)[won[0]]})"
    common = []
    for name in cells.factors:
        levels = cells.keys[name].iloc[won].unique()
        if len(levels) < cells.keys[name].iloc[among].nunique(dropna=False):
            if len(levels) <= _MOST_LEVELS:
                common.append(
                    f"{name}={' or '.join(level_text(each) or 'none' for each in levels)}"
                )
    return f" (all with {', '.join(common)})" * bool(common)


def blocks(cells: Measured, contests: Iterable[Contest], proviso: str = "") -> list[Block]:
    """A line for each measure on which some method leads somewhere, and one for the others."""
    lines, drawn = [], []
    for column, allowed, paired in contests:
        if column.best is not None and cells.keys[METHOD][~np.isnan(column.values)].nunique() > 1:
            line = _line(cells, column, allowed, paired)
            lines += [line] * bool(line)
            drawn += [column.title] * (not line)
    rule = "A best method leads every other by more than Monte Carlo error explains."
    lines += [f"None is best anywhere in {' or '.join(drawn)}."] * bool(drawn)
    return [Bullets(lines), f"{rule} {proviso}".strip()] if lines else []


def _line(cells: Measured, column: Column, allowed: np.ndarray, paired: PairedError | None) -> str:
    has_it = ~np.isnan(column.values)
    found, total = winners(cells, column, allowed, paired), len(set(cells.places[has_it]))
    won = found[found >= 0].to_numpy(int)
    counts = cells.keys[METHOD].iloc[won].value_counts()
    among = np.flatnonzero(has_it & ~pd.Series(np.where(has_it, cells.places, -1)).duplicated())
    parts = [
        f"{name}{f' in {count:,} of {total:,}' * (total > 1)}"
        + _where(cells, won[cells.keys[METHOD].to_numpy()[won] == name], among)
        for name, count in counts[:_MOST_NAMED].items()
    ]
    parts += [f"others in {counts[_MOST_NAMED:].sum():,}"] * (len(counts) > _MOST_NAMED)
    parts += [f"none in {total - len(won):,}"] * (len(won) < total)
    heading = f"{'Highest' if column.best == HIGHEST else 'Lowest'} {column.title}"
    if column.ideal is not None:
        heading = f"{column.title[0].upper()}{column.title[1:]} nearest {column.ideal:.6g}"
    return f"{heading}: {'; '.join(parts)}." if len(won) else ""
