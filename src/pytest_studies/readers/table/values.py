"""Giving each column of a table its type."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.readers.table import dates, numerals
from pytest_studies.readers.table.options import ReadOptions, Table

_FLAGS = {"true": True, "false": False}
_CODE = re.compile("0[0-9]+|[0-9]{19,}")


def typed(body: pd.DataFrame, separator: str | None, options: ReadOptions, table: Table) -> None:
    """Fill the table from the text of its rows."""
    for key in ("types", "missing"):
        for name in set(getattr(options, key)).difference(body):
            raise StudyError(f"{options.key(key)} names no column: {name!r}. {nearest(name, body)}")
    columns, numeric = dict[str, object].fromkeys(body, np.nan), []
    for name in (
        body.columns if options.only is None else body.columns.intersection([*options.only])
    ):
        column = numerals.TextColumn(body[name], options.missing_in(name, numbers=True))
        if _is_numeric(column, options):
            numeric.append(column)
            _note_missing(column.absent, name, table)
        else:
            columns[name] = _text(column.cells.astype(str), options, table)
    decimal = numerals.decimal_mark(numeric, separator, options)
    columns |= {
        each.name: numerals.parsed(each, decimal, options, table.repairs) for each in numeric
    }
    table.frame = pd.DataFrame(columns, index=body.index).reset_index(drop=True)


def _is_numeric(column: numerals.TextColumn, options: ReadOptions) -> bool:
    name, texts = column.name, column.texts
    if options.is_text(name):
        return False
    if name in options.numbers or options.types.get(name) == "number":
        return True
    if column.is_plain:
        return not (all(map(str.isdigit, texts)) and any(map(_CODE.fullmatch, texts)))
    return column.is_mostly_numbers()


def _note_missing(distinct: Iterable[str], name: str, table: Table) -> None:
    if tokens := [text for text in distinct if text not in ("", "NA")]:
        table.repairs.append(f"{listed(tokens)} in column {name!r} was read as missing")


def _text(cells: pd.Series, options: ReadOptions, table: Table) -> pd.Series:
    name = cells.name
    missing = cells.isin(options.missing_in(name, numbers=False))
    texts, spelled_na = cells[~missing], cells.index[missing & (cells == "NA")]
    distinct = texts.drop_duplicates()
    if len(spelled_na) and len(texts) and name not in options.missing:
        if all(re.fullmatch("[A-Z]{2}", text) for text in distinct):
            raise StudyError(
                f"'NA' on line {spelled_na[0]} in column {name!r} could be a code or a missing "
                f"value: set {options.key('missing')} to {{{name}: []}} or {{{name}: [NA]}}"
            )
    _note_missing(cells[missing].unique(), name, table)
    table.spells_missing_text |= bool((cells[missing] != "").any())
    folded = distinct.str.casefold()
    if len(texts) and not options.is_text(name):
        if folded.isin(_FLAGS).all():
            return texts.str.casefold().map(_FLAGS)
        if dates.need_rewriting(distinct):
            table.dates.append(name)
            return dates.as_read(texts, options, table.repairs)
    if len(texts) and ((distinct == "NA").any() or numerals.are_plain(distinct)):
        table.kept_as_text.append(name)
        table.repairs.append(f"column {name!r} was kept as text, such as {texts.iloc[0]!r}")
    if len(twins := distinct[folded.duplicated(keep=False)]):
        table.warnings.append(
            f"column {name!r} has values that differ only in case: {listed(twins, 4)}"
        )
    return texts
