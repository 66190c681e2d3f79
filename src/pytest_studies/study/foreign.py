"""`judge`: the verdicts on a table of replicates that any tool wrote."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from pytest_studies.answers import registry
from pytest_studies.errors import StudyError, nearest, one_of, wrong
from pytest_studies.evidence import cells, csvfile
from pytest_studies.judging import layouts, outside
from pytest_studies.judging.layouts import ColumnMap
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.regions import Region
from pytest_studies.judging.results import NOTHING_JUDGED
from pytest_studies.judging.terms import (
    COMPARISON_KINDS,
    MATCHING,
    Comparison,
    Terms,
    check_tolerance,
)
from pytest_studies.readers.table import ReadOptions, read_table
from pytest_studies.study import constraints, record, tables
from pytest_studies.study.result import Result

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
_FLAGS = ("covered", "rejected")
READ_KEYS = (
    "encoding",
    "sheet",
    "separator",
    "header_row",
    "drop_rows",
    "decimal",
    "missing",
    "types",
    "dates",
    "repair",
)


def judge(
    table: Source,
    *,
    subject: str | None = None,
    references: str | Sequence[str] = (),
    properties: Source | None = None,
    truth: float | str | Region | None = None,
    columns: Mapping[str, str] | None = None,
    by: str | Sequence[str] = (),
    comparison: str = MATCHING,
    tolerance: float | None = None,
    incomparable_se: str | Sequence[str] = (),
    efficiency_bounds: Mapping[str, float] | None = None,
    margins: Margins | None = None,
    read: Mapping[str, Any] | None = None,
    calibrated: bool = False,
    conservative: bool = False,
    failure_bound: float = 0.0,
    truth_varies: bool = False,
    ignore: str | Sequence[str] = (),
) -> Result:
    """Judge a table that any tool wrote, with one row for each replicate.

    It knows the column names of broom, DeclareDesign, rsimsum and Stata. A missing or invalid
    row is a lost replicate, and a malformed table raises `StudyError`.

    Parameters
    ----------
    table
        A DataFrame, or the path of a file.
    subject
        The method whose verdicts gate. Without it, all do.
    references
        The methods that the subject is compared with.
    properties
        A second table, of property rows, which the default rules judge.
    truth
        The true value, where the table has no column of it.
    columns
        For a column of ours, the table's name for it.
    by
        The columns that are factors.
    comparison, tolerance, incomparable_se
        As for an `RReference`. They hold for all the `references`.
    efficiency_bounds
        For the property cells of a label, the least possible SD of root n times the error.
    margins, calibrated, conservative, failure_bound
        As for a `StudyRecord`.
    read
        Keys that settle an ambiguous file, such as `{"decimal": ","}`.
    truth_varies
        Whether each row may have a truth of its own.
    ignore
        Columns that only look like standard errors or intervals.

    Returns
    -------
    Result
        As `run` gives.

    Examples
    --------
    >>> import numpy as np
    >>> estimates = np.random.default_rng(1).normal(2, 0.1, 2000)
    >>> judge(pd.DataFrame({"b": estimates, "se": 0.1}), truth=2).passed
    True
    """
    columns, by, notes = dict(columns or {}), _several(by), list[str]()
    incomparable = _several(incomparable_se)
    if margins is not None and not isinstance(margins, Margins):
        raise wrong("margins", margins, "a Margins")
    one_of("comparison", comparison, COMPARISON_KINDS)
    check_tolerance("tolerance", tolerance, [comparison])
    if not references and (incomparable or tolerance is not None or comparison != MATCHING):
        raise StudyError("a comparison, a tolerance or an incomparable SE needs a reference")
    if efficiency_bounds and properties is None:
        raise StudyError("an efficiency bound needs a table of properties")
    constraints.require("failure_bound", failure_bound, record.Bound)
    for key in (read := read or {}).keys() - set(READ_KEYS):
        raise StudyError(f"{key!r} is no key of read. {nearest(key, READ_KEYS)}")
    others = [name for kind in registry.KINDS.values() for name in kind.columns]
    layout_of = partial(layouts.of, columns=columns, by=by, ignore=_several(ignore), others=others)
    frame, layout = _read(table, layout_of, read, notes, with_truth=truth is None)
    with _named(table):
        frame, levels = layout.applied(frame)
        terms = Terms(
            margins=margins or Margins(),
            subject=None if subject is None else str(subject),
            comparisons=tuple(
                Comparison(name, comparison, {}, incomparable, tolerance)
                for name in _several(references)
            ),
            calibrated=calibrated,
            conservative=conservative,
            truth_varies=truth is None and (truth_varies or layout.truth_varies),
            kinds=registry.KINDS,
            point_only=not outside.has_inference(frame),
        )
        judgement = tables.with_levels(
            outside.judge_table(frame, terms, truth, failure_bound), levels
        )
    if properties is not None:
        shared = {k: v for k, v in read.items() if k in ("encoding", "decimal")}
        frame, layout = _read(properties, layouts.of_properties, shared, notes)
        with _named(properties):
            full = dataclasses.replace(terms, point_only=False)
            judgement |= outside.judge_property_table(
                frame.rename(columns={v: k for k, v in layout.sources.items()}),
                full,
                efficiency_bounds or {},
            )
    if not judgement.outcomes:
        with _named(table):
            raise StudyError(NOTHING_JUDGED)
    if terms.point_only:
        notes.append("Inference was not tested: the table has no standard errors and no intervals.")
    design = {
        "subject": terms.subject,
        "margins": terms.margins.plain(),
        "point_only": terms.point_only,
        "scenarios": {name: {"factors": own} for name, own in levels.items()},
    }
    slug = "A table of replicates" if isinstance(table, pd.DataFrame) else Path(table).name
    fields = {"slug": slug, "design": design, "notes": notes, "verdicts": judgement.outcomes}
    return Result(judgement.tables, fields, notes, judgement)


def _several(names: str | Sequence[str]) -> tuple[str, ...]:
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))


@contextlib.contextmanager
def _named(source: Source) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        if isinstance(source, pd.DataFrame):
            raise
        raise StudyError(f"{Path(source).name}: {error}") from None


def _read(
    source: Source,
    layout_of: Callable[[list[str]], ColumnMap],
    read: Mapping[str, Any],
    notes: list[str],
    *,
    with_truth: bool = True,
) -> tuple[pd.DataFrame, ColumnMap]:
    """The table under its own names, and how to read it."""
    if not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise wrong("the table", source, "a DataFrame or a path")

    def choose(header: list[str]) -> dict[str, set[str]]:
        layout = layout_of(header)
        pairs = [each for each in layout.pairs if with_truth or each[0] != "truth"]
        # A p-value's truth is a word.
        is_worded = not {"estimate", "ci_lower"} & {ours for ours, _ in pairs}
        texts = (*outside.NAME_COLUMNS, *["truth"] * is_worded)
        names = {*layout.by.values(), *(name for ours, name in pairs if ours in texts)}
        numbers = {name for ours, name in pairs if ours not in _FLAGS} - names
        return {"only": names | {name for _, name in pairs}, "names": names, "numbers": numbers}

    frame = source
    if not isinstance(frame, pd.DataFrame):
        found = read_table(
            path := Path(frame), ReadOptions(**read, key_form="--read {}", choose=choose)
        )
        if found.warnings:
            raise StudyError(f"{path.name}: {found.warnings[0]}. Spell each name in one way")
        repairs = (e for e in found.repairs if "kept as text" not in e and "unzipped" not in e)
        notes += [f"In {path.name}, {each}." for each in repairs]
        frame = csvfile.map_text(found.frame, cells.from_text)
    with _named(source):
        layout = layout_of(list(map(str, frame)))
    notes += layout.notes
    return frame, layout
