"""Giving each column of a table its type."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.evidence.reader import dates, numerals
from pytest_studies.evidence.reader.options import ReadOptions, Table

_FLAGS = {"true": True, "false": False}
_CODE = "0[0-9]+|[0-9]{19,}"


def typed(body: pd.DataFrame, separator: str | None, options: ReadOptions, table: Table) -> None:
    """Fill the table from the text of its rows."""
    for key in ("types", "missing"):
        for name in set(getattr(options, key)).difference(body):
            raise StudyError(f"{options.key(key)} names no column: {name!r}. {nearest(name, body)}")
    columns, numeric = dict[str, object].fromkeys(body, np.nan), {}
    for name in (
        body.columns if options.only is None else body.columns.intersection([*options.only])
    ):
        texts = body[name][~body[name].isin(options.missing_in(name, numbers=True))]
        if _is_numeric(texts, options):
            numeric[name] = texts
            _note_missing(body[name].drop(texts.index), table)
        else:
            columns[name] = _text(body[name], options, table)
    decimal = numerals.decimal_mark(numeric.values(), separator, options)
    for name, texts in numeric.items():
        columns[name] = numerals.parsed(texts, decimal, options, table.repairs)
    table.frame = pd.DataFrame(columns, index=body.index).reset_index(drop=True)


def _is_numeric(texts: pd.Series, options: ReadOptions) -> bool:
    name = texts.name
    if options.is_text(name):
        return False
    if name in options.numbers or options.types.get(name) == "number":
        return True
    if numerals.are_plain(texts):
        return not (texts.str.isdigit().all() and texts.str.fullmatch(_CODE).any())
    counts = texts.value_counts()
    fits, unread = (counts.index.map(test).to_numpy(bool) for test in numerals.TESTS)
    return bool(fits.any() and counts[fits | unread].sum() >= 0.9 * len(texts))


def _note_missing(cells: pd.Series, table: Table) -> None:
    if tokens := [text for text in cells.unique() if text not in ("", "NA")]:
        table.repairs.append(f"{listed(tokens)} in column {cells.name!r} was read as missing")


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
    _note_missing(cells[missing], table)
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
