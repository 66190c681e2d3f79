"""Checking a table whose rows may be of several kinds of answer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.errors import StudyError
from pytest_studies.judging import rows
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.kinds import KIND, Kind
from pytest_studies.judging.rows import KEY, Table
from pytest_studies.judging.terms import Terms


def names(frame: Table) -> np.ndarray:
    """Each row's kind. An estimate's is empty."""
    if KIND not in frame:
        return np.full(rows.size(frame), "", object)
    found = np.asarray(frame[KIND], object)
    return np.where(pd.isna(found), "", found)


def by_kind(frame: Table, terms: Terms) -> Iterator[tuple[Kind | None, np.ndarray]]:
    found = names(frame)
    for name in sorted(set(found)):
        if name and name not in terms.kinds:
            raise StudyError(f"the column {KIND!r} holds {name!r}, which is no kind of answer")
        yield terms.kinds.get(name), np.flatnonzero(found == name)


def complete(frame: Table, terms: Terms) -> tuple[pd.DataFrame, list[Failure]]:
    """As `rows.complete`, which does it for the estimates."""
    if KIND not in frame:
        return rows.complete(frame, terms)
    frame = {**frame, KIND: np.where(names(frame) == "", "Estimate", names(frame))}
    rows.Cells(frame, KEY).require_constant(KIND)
    frame[KIND][frame[KIND] == "Estimate"] = ""
    parts, records = [], list[Failure]()
    for kind, at in by_kind(frame, terms):
        own = rows.taken({name: each for name, each in frame.items() if name != KIND}, at)
        valid, invalid = _complete(own, kind, terms) if kind else rows.complete(own, terms)
        parts.append(valid)
        records += invalid
    if not parts[1:]:
        return parts[0], records
    joined = pd.concat(parts, ignore_index=True)
    empty = [name for name in joined if name not in rows.COLUMNS and joined[name].isna().all()]
    return rows.in_order(joined.drop(columns=empty)), records


def _complete(frame: Table, kind: Kind, terms: Terms) -> tuple[pd.DataFrame, list[Failure]]:
    frame = rows.taken(frame, rows.sorting(frame, rows.ORDER))
    cells, faults = rows.Cells(frame, KEY), rows.Faults({})
    cells.require_unique_replicates()
    cells.require_constant("n")
    with np.errstate(all="ignore"):
        derived = kind.derived(partial(rows.numbers, frame), terms.margins, terms.seed)
    own = {
        name: rows.numbers({**frame, **derived}, name) for name in (*rows.NUMBERS, *kind.columns)
    }
    own = {k: v for k, v in own.items() if k in rows.NUMBERS or not np.isnan(v).all()}
    own |= {name: frame[name] for name in (*KEY, "replicate")}
    main = kind.columns[0]
    faults.add(~np.isfinite(rows.numbers(own, main)), f"its {kind.name} is missing or not finite")
    return rows.finished({**own, KIND: np.full(rows.size(own), kind.name, object)}, faults)
