"""`judge`: the verdicts on a table of replicates that any tool wrote."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from pytest_studies.answers import registry
from pytest_studies.errors import StudyError, nearest, one_of, wrong
from pytest_studies.evidence import cells, csvfile
from pytest_studies.judging import outside
from pytest_studies.judging.kinds import KIND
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
from pytest_studies.study.result import Result

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
_FLAGS = ("covered", "rejected")
READ_KEYS = ("encoding", "sheet", "separator", "header_row", "drop_rows", "decimal", "missing")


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
) -> Result:
    """Judge a table with one row for each replicate: a DataFrame, or the path of a file.

    Without a `subject` every implementation gates. `comparison` and `tolerance` are those of a
    study's reference, and hold for all the `references`. `columns` maps our column names to the
    table's, and `by` names columns that make up the scenario. `read` settles an ambiguous file.
    A missing or invalid row makes its cell red. Raises `StudyError` for a malformed table.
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
    frame = _rows(table, columns, by, read or {}, notes, with_truth=truth is None)
    with _named(table):
        terms = Terms(
            margins=margins or Margins(),
            subject=None if subject is None else str(subject),
            comparisons=tuple(
                Comparison(name, comparison, {}, incomparable, tolerance)
                for name in _several(references)
            ),
            calibrated=calibrated,
            conservative=conservative,
            kinds=registry.KINDS,
            point_only=not outside.has_inference(frame),
        )
        judgement = outside.judge_table(frame, terms, truth)
    if properties is not None:
        frame = _read(
            properties,
            {},
            (),
            {k: v for k, v in (read or {}).items() if k in ("encoding", "decimal")},
            notes,
        )
        with _named(properties):
            full = dataclasses.replace(terms, point_only=False)
            judgement |= outside.judge_property_table(
                outside.renamed(frame, {}), full, efficiency_bounds or {}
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


def _rows(
    source: Source,
    columns: Mapping[str, str],
    by: Sequence[str],
    read: Mapping[str, Any],
    notes: list[str],
    *,
    with_truth: bool,
) -> pd.DataFrame:
    """The table under our names. One of estimates may use the other kinds' names for anything."""

    def named(more: Sequence[str]) -> pd.DataFrame:
        notes.clear()
        frame = _read(source, columns, by, read, notes, with_truth, more)
        with _named(source):
            return outside.renamed(frame, columns, by, more)

    try:
        frame, refusal = named(()), None
        if "estimate" in frame and KIND not in frame:
            return frame
    except StudyError as error:
        refusal = error
    with contextlib.suppress(*[StudyError] * bool(refusal)):
        frame = named([name for kind in registry.KINDS.values() for name in kind.columns])
        if KIND in frame or "estimate" not in frame:
            refusal = None
    if refusal:
        raise refusal
    return frame


def _read(
    source: Source,
    columns: Mapping[str, str],
    by: Sequence[str],
    read: Mapping[str, Any],
    notes: list[str],
    with_truth: bool = True,
    more: Sequence[str] = (),
) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, str | os.PathLike):
        raise wrong("the table", source, "a DataFrame or a path")
    for key in read.keys() - set(READ_KEYS):
        raise StudyError(f"{key!r} is no key of read. {nearest(key, READ_KEYS)}")
    theirs = {ours: ours for ours in (*outside.NAME_COLUMNS, *outside.NUMBER_COLUMNS, *more)}
    theirs = {k: v for k, v in theirs.items() if v not in columns.values()} | dict(columns)
    if not with_truth:
        theirs.pop("truth", None)
    spelling = {name.casefold(): name for name in (*theirs.values(), *by)}
    names = {*by, *(theirs[ours] for ours in outside.NAME_COLUMNS if ours in theirs)}
    # Another kind's truth may be a word.
    names |= {theirs["truth"]} if more and "truth" in theirs else set()
    options = ReadOptions(
        **read,
        key_form="--read {}",
        respell=lambda name: spelling.get(name.casefold(), name),
        only={*theirs.values(), *by},
        names=names,
        numbers={name for ours, name in theirs.items() if ours not in _FLAGS} - names,
    )
    found = read_table(Path(source), options)
    if found.warnings:
        raise StudyError(f"{Path(source).name}: {found.warnings[0]}. Spell each name in one way")
    repairs = [
        each for each in found.repairs if "kept as text" not in each and "unzipped" not in each
    ]
    notes += [f"In {Path(source).name}, {each}." for each in repairs]
    return csvfile.map_text(found.frame, cells.from_text)
