"""The matrix of a page: methods across, and scenarios down."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from pytest_studies.report.measured import METHOD, SCENARIO, Column, Measured, level_text
from pytest_studies.report.page import Card, Line, Matrix, Spot

#: A page with more would be slow to open.
MOST_CELLS, _MOST_MEASURES, _SHADES = 2500, 12, 5


def _shades(column: Column) -> np.ndarray:
    """From 0 for the best to 4 for the worst or, where none is best, for the highest."""
    loss = np.where(np.isfinite(column.values), column.loss, np.nan)
    if np.isnan(loss).all():
        return np.zeros(len(loss), int)
    low = np.nanmin(loss) if column.ideal is None else 0
    # Differences within the Monte Carlo error must not look large.
    reach = max(
        np.nanquantile(loss, 0.98) - low, 10 * np.median(np.nan_to_num(column.errors, posinf=0))
    )
    return np.nan_to_num(_SHADES * (loss - low) / (reach or 1)).clip(0, _SHADES - 1).astype(int)


def of(
    cells: Measured,
    card: Callable[[int], Card],
    severity: np.ndarray,
    headings: Mapping[str, str],
    more: Mapping[str, Callable[[int], Card | None]] | None = None,
) -> Matrix:
    """`card` and `severity` are by a cell's position. Each of `more` adds a column of verdicts.

    If there are too many cells, it keeps the worst rows.
    """
    more, names = more or {}, [*dict.fromkeys([*cells.leading, *cells.columns])][:_MOST_MEASURES]
    methods = cells.methods
    worst = (
        pd.Series(severity).groupby(cells.places).max().sort_values(ascending=False, kind="stable")
    )
    kept = worst.index[: max(1, MOST_CELLS // (len(methods) + len(more)))]
    texts = [cells.columns[name].texts(errors=False) for name in names]
    shades = [_shades(cells.columns[name]) for name in names]
    factors = cells.factors or [SCENARIO]
    levels, own = cells.keys[factors].map(level_text).to_numpy(), cells.keys[METHOD].to_numpy()
    lines = []
    for place, at in sorted(pd.Series(own).groupby(cells.places).indices.items()):
        if place in kept:
            spots = {
                own[i]: Spot(card(i), [t[i] for t in texts], "".join(str(s[i]) for s in shades))
                for i in at.tolist()
            }
            added = (
                Spot(found) if found else None for found in (each(at[0]) for each in more.values())
            )
            lines.append(Line(list(levels[at[0]]), [*map(spots.get, methods), *added]))
    columns = [
        *((each, headings.get(each, "")) for each in methods),
        *((each, "") for each in more),
    ]
    titles = [cells.columns[name].title for name in names]
    return Matrix(factors, columns, lines, titles, hidden=len(worst) - len(kept))
