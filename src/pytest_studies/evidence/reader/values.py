"""Giving each column of a table its type."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.evidence.reader import dates, numerals
from pytest_studies.evidence.reader.layout import MISSING, MISSING_NUMBER, Body
from pytest_studies.evidence.reader.options import ReadOptions, Table

_FLAGS = {"true": True, "false": False}
_CODE = re.compile(r"0[0-9]+|[0-9]{19,}")
_SAMPLED = 2000


@dataclass(frozen=True)
class _Column:
    """A column's distinct texts, and the position among them of each row's."""

    body: Body
    name: str
    codes: np.ndarray
    texts: np.ndarray

    @classmethod
    def of(cls, body: Body, name: str) -> _Column:
        return cls(body, name, *pd.factorize(body.cells(name)))

    def among(self, tokens: object) -> np.ndarray:
        return pd.Index(self.texts, dtype=object).isin(tokens)

    def place(self, index: int | np.integer) -> str:
        return (
            f"on line {self.body.line(int(np.argmax(self.codes == index)))} in column {self.name!r}"
        )

    def spread(self, values: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """The whole column, from the values of the texts that are not missing."""
        if missing.any():
            whole = np.full(len(missing), np.nan, float if values.dtype.kind in "if" else object)
            whole[~missing] = values
            values = whole
        return values[self.codes]


def typed(body: Body, options: ReadOptions) -> Table:
    for key in ("types", "missing"):
        for name in getattr(options, key).keys() - body.columns.keys():
            raise StudyError(
                f"{options.key(key)} names no column: {name!r}. {nearest(name, body.columns)}"
            )
    table, marks = Table(pd.DataFrame(), body.grid.repairs), numerals.Marks()
    columns: dict[str, object] = {}
    numeric = []
    for name in body.columns:
        if options.only is not None and name not in options.only:
            columns[name] = np.nan
            continue
        column = _Column.of(body, name)
        missing = column.among(["", *options.missing.get(name, MISSING + MISSING_NUMBER)])
        values = numerals.plain(column.texts[~missing])
        if not _is_numeric(column, missing, values, options):
            columns[name] = _text(column, options, table)
            continue
        _note_missing(column, missing, table)
        sampled = np.flatnonzero(~missing)[: None if values is None else _SAMPLED]
        marks.observe(_with_marks(column, sampled))
        columns[name] = None if values is None else column.spread(values, missing)
        numeric.append(name)
    decimal = marks.decimal(body.grid.separator, options)
    for name in numeric:
        if columns[name] is None or decimal == ",":
            columns[name] = _numbers(_Column.of(body, name), decimal, options)
    table.frame = pd.DataFrame(columns, index=pd.RangeIndex(len(body.rows)))
    return table


def _with_marks(column: _Column, indices: np.ndarray) -> list[tuple[str, str]]:
    """One text of each shape, which is all that can differ in what it says of the marks."""
    shapes: dict[str, int] = {}
    digits = str.maketrans("123456789", "111111111")
    for index in indices:
        text = column.texts[index]
        shapes.setdefault(text[:2].translate(digits) + re.sub(r"\d", "1", text[2:]), index)
    return [(column.texts[index], column.place(index)) for index in shapes.values()]


def _is_numeric(
    column: _Column, missing: np.ndarray, values: np.ndarray | None, options: ReadOptions
) -> bool:
    name, texts = column.name, column.texts[~missing]
    if name in options.names or options.types.get(name) == "text":
        return False
    if name in options.numbers or options.types.get(name) == "number":
        return True
    if values is not None:
        return not ("".join(texts).isdigit() and any(map(_CODE.fullmatch, texts)))
    counts = np.bincount(column.codes)[~missing]
    fits = np.array([numerals.is_number(text) for text in texts], bool)
    unread = np.array([bool(numerals.UNREAD.fullmatch(text)) for text in texts], bool)
    return bool(fits.any() and counts[fits | unread].sum() >= 0.9 * counts.sum())


def _numbers(column: _Column, decimal: str, options: ReadOptions) -> np.ndarray:
    missing = column.among(["", *options.missing.get(column.name, MISSING + MISSING_NUMBER)])
    for index in np.flatnonzero(~missing):
        if not numerals.PATTERNS[decimal].fullmatch(column.texts[index]):
            advice = f"mend it, or list it in {options.key('missing')}"
            if column.name not in options.numbers:
                advice += f", or make the column text in {options.key('types')}"
            raise StudyError(
                f"{column.texts[index]!r} {column.place(index)} is not a number: {advice}"
            )
    texts = column.texts[~missing]
    if any(re.search(r"[^-+\w.]" if decimal == "." else r"[^-+\w]", text) for text in texts):
        mark = "comma" if decimal == "," else "point"
        column.body.grid.note(
            f"numbers were read with a decimal {mark}, and without thousands marks"
        )
    return column.spread(numerals.parse(texts, decimal), missing)


def _note_missing(column: _Column, missing: np.ndarray, table: Table) -> None:
    if tokens := [text for text in column.texts[missing] if text not in ("", "NA")]:
        table.repairs.append(f"{listed(tokens)} in column {column.name!r} was read as missing")


def _text(column: _Column, options: ReadOptions, table: Table) -> pd.Series:
    name, is_name = column.name, column.name in options.names
    missing = column.among(["", *options.missing.get(name, () if is_name else MISSING)])
    texts = column.texts[~missing]
    is_codes = len(texts) and all(re.fullmatch("[A-Z]{2}", text) for text in texts)
    if is_codes and "NA" in column.texts[missing] and name not in options.missing:
        raise StudyError(
            f"'NA' {column.place(list(column.texts).index('NA'))} could be a code or a "
            f"missing value: set {options.key('missing')} to {{{name}: []}} or {{{name}: [NA]}}"
        )
    _note_missing(column, missing, table)
    table.spells_missing_text |= any(column.texts[missing])
    folded = pd.Series([text.casefold() for text in texts], dtype=object)
    free = not is_name and name not in options.types
    if free and len(texts) and folded.isin(_FLAGS).all():
        return pd.Series(column.spread(folded.map(_FLAGS).to_numpy(bool), missing))
    if free and len(texts) and (rewritten := dates.iso_dates(texts.tolist(), name, options)):
        table.repairs.append(f"the dates of column {name!r} were rewritten as YYYY-MM-DD")
        texts = np.array([rewritten[text] for text in texts], object)
    elif "NA" in texts or (len(texts) and numerals.plain(texts) is not None):
        table.kept_as_text.append(name)
        table.repairs.append(f"column {name!r} was kept as text, such as {texts[0]!r}")
    if len(twins := texts[folded.duplicated(keep=False).to_numpy()]):
        table.warnings.append(
            f"column {name!r} has values that differ only in case: {listed(twins, 4)}"
        )
    return pd.Series(column.spread(texts, missing))
