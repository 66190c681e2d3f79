"""Judging tables that other tools wrote, where no declaration says what to expect."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, finite_number, nearest, one_of, wrong
from pytest_studies.judging import kind_rows, property_rows, rows
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.kinds import KIND, Kind
from pytest_studies.judging.plan import ROLES, Key, PlannedCell, label_and_kind, resolve
from pytest_studies.judging.primary import judge_rows
from pytest_studies.judging.properties import judge_properties
from pytest_studies.judging.regions import Region
from pytest_studies.judging.results import Judgement
from pytest_studies.judging.terms import Terms

NAME_COLUMNS = (*rows.KEY, *property_rows.KEY, "inference_scale", "role", "label", "kind", KIND)
_WHOLE = ("replicate", "n", "requested_replicates")
NUMBER_COLUMNS = (
    *(*_WHOLE, "truth", "estimate", "inference_estimate", "std_error", "ci_lower", "ci_upper"),
    *("covered", "rejected", "initial_estimate", "df", "p_value", "implied_se"),
)
_DEFAULTS = {"implementation": "subject", "scenario": "all", "estimand": "estimate"}
_MOST_REPLICATES = 100_000_000
_FLAGS = {"true": 1, "false": 0}


def names_of(column: pd.Series, name: str) -> pd.Series:
    text = column.astype(str).str.strip()
    blank = np.flatnonzero(column.isna() | (text == ""))
    if len(blank):
        raise StudyError(f"column {name!r} is blank in data row {blank[0] + 1}")
    return text


def _numbers(column: pd.Series, name: str) -> np.ndarray:
    if name in ("covered", "rejected") and not pd.api.types.is_numeric_dtype(column):
        column = column.map(lambda value: _FLAGS.get(str(value).strip().casefold(), value))
    values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    bad, expected = np.isnan(values) & column.notna().to_numpy(), "a number"
    if name in _WHOLE:
        whole = (values >= 0) & (values < 2**53) & (values == np.floor(values))
        bad |= ~whole & (~np.isnan(values) | (name == "replicate"))
        expected = "a whole number, 0 or more"
    for row in np.flatnonzero(bad):
        raise wrong(f"column {name!r} in data row {row + 1}", column.tolist()[row], expected)
    return np.asarray(values)


def _typed(frame: pd.DataFrame, key: Sequence[str], truth: float | None) -> pd.DataFrame:
    """Names as text, numbers as numbers, and a replicate for each row."""
    if not len(frame):
        raise StudyError("the table has no rows")
    if truth is not None:
        frame = frame.assign(truth=finite_number("truth", truth))
    rows.require_columns(frame, [*key, "estimate"])
    if "truth" not in frame:
        raise StudyError("there is no column 'truth': give --truth NUMBER, or --column truth=NAME")
    frame = frame.assign(
        **{name: names_of(frame[name], name) for name in key},
        **{name: _numbers(frame[name], name) for name in NUMBER_COLUMNS if name in frame},
    )
    for name in {"inference_scale", "role"}.intersection(frame):
        frame[name] = names_of(frame[name], name).str.casefold()
    if "replicate" not in frame:
        frame["replicate"] = frame.groupby(list(key)).cumcount()
    return frame.astype({"replicate": "int64"})


def _requested(frame: pd.DataFrame, where: str) -> np.ndarray:
    """The ids of these rows, and the gaps that bring them up to `requested_replicates`."""
    ids = np.unique(frame["replicate"])
    stated = int(np.nan_to_num(rows.numbers(frame, "requested_replicates")).max())
    if not stated:
        return ids
    if not len(ids) <= stated <= _MOST_REPLICATES:
        raise StudyError(f"{where} has {len(ids)} replicates, but requested_replicates is {stated}")
    start = min(ids[0], 1)
    gaps = np.setdiff1d(np.arange(start, start + stated), ids)
    return np.union1d(ids, gaps[: stated - len(ids)])


def _missing(
    present: pd.Series, requested: np.ndarray, implementation: str, cell: str, estimand: str = ""
) -> list[Failure]:
    message = "the table has no row for this replicate"
    return [
        Failure(implementation, (cell,), int(replicate), estimand, "missing_row", message)
        for replicate in np.setdiff1d(requested, present)
    ]


def has_inference(frame: pd.DataFrame) -> bool:
    return (
        any(name in frame for name in ("std_error", "ci_lower", "ci_upper"))
        or "estimate" not in frame
    )


def kind_of(frame: pd.DataFrame, kinds: Iterable[Kind]) -> Kind | None:
    """The kind of answer that a table without estimates holds, if its columns tell."""
    if "estimate" in frame or KIND in frame:
        return None
    found = [each for each in kinds if set(each.telltales) <= set(frame)]
    if found[1:]:
        raise StudyError(
            "it has no column 'estimate', and has the columns of both "
            f"{' and '.join(each.name for each in found)}. Name the estimate, or keep one set"
        )
    return found[0] if found else None


def _with_its_kind(frame: pd.DataFrame, kind: Kind, truth: Any) -> pd.DataFrame:
    """The table with the columns that ours have."""
    stated = frame.get("truth") if truth is None else pd.Series(truth, frame.index)
    frame = frame.assign(**{KIND: kind.name, "estimate": np.nan, "truth": np.nan})
    if stated is not None:
        codes, distinct = pd.factorize(stated, use_na_sentinel=False)
        read = pd.DataFrame([kind.stated(each) for each in distinct], dtype=float)
        frame = frame.assign(**{name: read[name].to_numpy()[codes] for name in read})
        for row in np.flatnonzero(
            ~np.isfinite(read).all(axis=1).to_numpy()[codes] & kind.needs_truth
        ):
            raise wrong(f"the truth in data row {row + 1}", stated.iloc[row], kind.truths)
    elif kind.needs_truth:
        raise StudyError(f"there is no column 'truth': give --truth, which must be {kind.truths}")
    return frame


def judge_table(
    frame: pd.DataFrame, terms: Terms, truth: Any = None, bound: float = 0.0
) -> Judgement:
    """Judge a table of replicates under our column names. A missing row is a lost replicate."""
    defaults = {name: value for name, value in _DEFAULTS.items() if name not in frame}
    region = truth if isinstance(truth, Region) else None
    if kind := kind_of(frame, terms.kinds.values()):
        frame, truth = _with_its_kind(frame, kind, None if region else truth), None
    frame = _typed(frame.assign(**defaults), rows.KEY, None if region and KIND in frame else truth)
    if KIND in frame:
        own = {name for each in terms.kinds.values() for name in each.columns}.intersection(frame)
        frame = frame.assign(**{name: _numbers(frame[name], name) for name in own})
        truths = dict.fromkeys(frame.groupby(rows.KEY[1:]).groups, region)
        terms = replace(terms, truths=truths, truth_varies=terms.truth_varies or bool(kind))
    if ("ci_lower" in frame) != ("ci_upper" in frame):
        rows.require_columns(frame, ["ci_lower", "ci_upper"])
    _check_roles(frame, terms)
    ids = {name: _requested(part, f"scenario {name!r}") for name, part in frame.groupby("scenario")}
    requested, records = {}, []
    for key, part in frame.groupby(rows.KEY):
        requested[key] = ids[key[1]]
        records += _missing(part["replicate"], requested[key], *key)
    names = frame["implementation"].unique()
    terms = replace(terms, failure_bounds=terms.failure_bounds or dict.fromkeys(names, bound))
    valid, invalid = kind_rows.complete(frame, terms)
    return judge_rows(valid, rows.records_frame(records + invalid), requested, terms)


def _check_roles(frame: pd.DataFrame, terms: Terms) -> None:
    cells = {
        name: set(zip(part["scenario"], part["estimand"], strict=True))
        for name, part in frame[rows.KEY].drop_duplicates().groupby("implementation")
    }
    references = [each.name for each in terms.comparisons]
    if references and terms.subject is None:
        raise StudyError("a reference needs a subject: give --subject NAME")
    named = [terms.subject, *references] if terms.subject is not None else []
    for name in named:
        if name not in cells:
            raise StudyError(f"no row has the implementation {name!r}. {nearest(name, cells)}")
        if named.count(name) > 1:
            raise StudyError(f"{name!r} is named twice among the subject and the references")
    for each in terms.comparisons:
        own, other = cells[terms.subject], cells[each.name]
        for scenario, estimand in sorted(own ^ other):
            lacking = each.name if (scenario, estimand) in own else terms.subject
            raise StudyError(
                f"implementation {lacking!r} has no rows for scenario {scenario!r} and "
                f"estimand {estimand!r}, so they cannot be paired"
            )
        estimands = {estimand for _, estimand in own}
        for name in set(each.incomparable_se) - estimands:
            raise StudyError(f"no row has the estimand {name!r}. {nearest(name, estimands)}")


def judge_property_table(
    frame: pd.DataFrame, terms: Terms, efficiency_bounds: Mapping[str, float]
) -> Judgement:
    """Judge a table of property replicates by the default rules."""
    rows.require_columns(frame, ["role"])
    frame = _typed(frame, property_rows.KEY, None)
    valid, records = property_rows.complete(frame, terms)
    cells: list[PlannedCell] = []
    requested: dict[Key, np.ndarray] = {}
    for key, part in frame.groupby(property_rows.KEY):
        requested[key] = _requested(part, f"cell {'/'.join(key)}")
        cells.append(_cell(key, part.iloc[0], len(requested[key]), efficiency_bounds))
        subject = terms.subject or "subject"
        records += _missing(part["replicate"], requested[key], subject, str(cells[-1]))
    names = {name for cell in cells for name in (str(cell), cell.name, cell.label)}
    for name in efficiency_bounds.keys() - names:
        raise StudyError(f"the efficiency bound {name!r} names no cell. {nearest(name, names)}")
    plan = resolve(cells, {}, terms.margins, lenient=True)
    valid, records = property_rows.with_derived_controls(valid, records, plan, terms)
    valid = property_rows.stamped(valid, plan)
    return judge_properties(valid, rows.records_frame(records), plan, terms, requested)


def _cell(key: Key, first: pd.Series, replicates: int, bounds: Mapping[str, float]) -> PlannedCell:
    one_of(f"the role of cell {'/'.join(key)}", first["role"], ROLES)
    label, kind = (
        str(first[column]) if pd.notna(first.get(column)) else default
        for column, default in zip(("label", "kind"), label_and_kind(key[1]), strict=True)
    )
    bound = next((bounds[name] for name in ("/".join(key), key[1], label) if name in bounds), None)
    if bound is not None and finite_number("an efficiency bound", bound) <= 0:
        raise wrong("an efficiency bound", bound, "positive")
    return PlannedCell(
        family=key[0],
        name=key[1],
        role=first["role"],
        n=int(first["n"]) if pd.notna(first.get("n")) else None,
        replicates=replicates,
        label=label,
        kind=kind,
        efficiency_bound=bound,
    )
