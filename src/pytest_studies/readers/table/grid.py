"""A file as a grid of text cells, before anything is known of its header."""

from __future__ import annotations

import contextlib
import csv
import datetime
import gzip
import io
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.readers.table.options import ReadOptions

MOST_CELLS, MOST_COLUMNS, MOST_CHARACTERS = 200_000_000, 100_000, 2**32
_ONE_COLUMN = "\x1f"
_SAMPLE_LINES = 300
LOOKS_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?")


def of_text(path: Path, options: ReadOptions, repairs: list[str]) -> tuple[pd.DataFrame, str]:
    """The cells, by the line on which each row starts, and the separator."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        saved = file.read(MOST_CHARACTERS + 1)
    if len(saved) > MOST_CHARACTERS:
        raise StudyError("it has over 4 GiB of text")
    text = re.sub(r"\r\n?", "\n", saved.decode(options.encoding))
    repairs += ["it was unzipped"] * (opener is gzip.open)
    if options.encoding.lower().replace("_", "-") not in ("utf-8-sig", "utf-8", "utf8"):
        repairs.append(f"decoded as {options.encoding}")
    elif saved.startswith(b"\xef\xbb\xbf"):
        repairs.append("its byte-order mark was removed")
    if (plain := _normalized(text)) != text:
        text = plain
        repairs.append("no-break spaces, separate accents or NUL characters were normalized")
    if declared := re.match(r'"?sep=(.)"?$', text, re.I | re.M):
        text = text[declared.end() :]
        repairs.append("its sep= line was skipped")
    head = text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    separator = options.separator or (declared[1] if declared else _separator(head, options))
    separator = "\t" if separator in ("tab", "\\t") else separator
    if len(separator) != 1:
        raise StudyError(f"{options.key('separator')} must be one character, not {separator!r}")
    if separator not in (",", _ONE_COLUMN):
        repairs.append(f"its separator is {separator!r}")
    elif separator == _ONE_COLUMN and "," in text:
        repairs.append("read as one column")
    if f"{separator} " in head[0] or head[0].startswith(" "):
        repairs.append("spaces around cells were removed")
    return _cells(text, separator, _width(head, separator)), separator


def _width(head: list[str], separator: str) -> int:
    return max(1, *map(len, csv.reader(head, delimiter=separator, skipinitialspace=True)))


def _normalized(text: str) -> str:
    text = text.replace("\0", "")
    return (
        text if text.isascii() else unicodedata.normalize("NFC", re.sub("[\xa0\u202f]", " ", text))
    )


def _cells(text: str, separator: str, width: int) -> pd.DataFrame:
    lines = text.count("\n") + (not text.endswith("\n"))
    _require_size(lines, width)
    try:
        # The empty first row keeps pandas from taking a long first line for row names.
        cells = pd.read_csv(
            io.BytesIO((separator * (width - 1) + "\n" + text).encode()),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )[1:]
    except pd.errors.ParserError as error:
        if wider := re.search(r"saw (\d+)", str(error)):
            return _cells(text, separator, max(2 * width, int(wider[1])))
        _starts(text, separator)
        raise
    return cells.set_axis(range(1, lines + 1) if len(cells) == lines else _starts(text, separator))


def _starts(text: str, separator: str) -> list[int]:
    """Where cells span lines, each row's first. A stray quote would swallow rows in silence."""
    lines, starts = io.StringIO(text), [1]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for _ in reader:
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise StudyError(f"line {starts[-1]} has a quote that is not closed ({error})") from None
    return starts[:-1]


def _require_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise StudyError(f"it has over {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells")


def _separator(head: list[str], options: ReadOptions) -> str:
    """Whichever separator splits the header and the rows alike."""
    scores = {}
    for separator in ",;\t|":
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [row for row in reader if any(cell.strip() for cell in row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        usual, alike = widths.most_common(1)[0]
        first = next(at for at, row in enumerate(rows) if len(row) == usual)
        split_below = sum(len(row) > 1 for row in rows[first:])
        # In one column of decimal commas, the only rows that split are numbers.
        has_header = first == 0 or any(
            len(row) > 1 and not all(map(LOOKS_NUMERIC.fullmatch, row)) for row in rows[: first + 1]
        )
        if has_header and (first == 0 or split_below > max(1, (len(rows) - first) / 2)):
            scores[separator] = widths.total(), alike
    best = [each for each, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise StudyError(f"{listed(best)} all split it alike: set {options.key('separator')}")
    return best[0] if best else _ONE_COLUMN


def of_workbook(path: Path, options: ReadOptions, repairs: list[str]) -> pd.DataFrame:
    """`pandas.read_excel` would give an error cell, or a formula that never ran, as missing."""
    import openpyxl

    with contextlib.ExitStack() as stack:
        stored, formulas = (
            stack.enter_context(
                contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=flag))
            )
            for flag in (True, False)
        )
        for sheet in (*stored.worksheets, *formulas.worksheets):
            # Some writers record a wrong size, which would cut the table short.
            sheet.reset_dimensions()
        name, rows = _sheet(formulas, options), []
        for pair in zip(stored[name].iter_rows(), formulas[name].iter_rows(), strict=True):
            rows.append([_cell(*cells, options) for cells in zip(*pair, strict=True)])
            _require_size(len(rows), len(rows[-1]))
    repairs.append(f"read from the sheet {name!r} of a workbook")
    return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object).fillna("")


def _sheet(workbook: Any, options: ReadOptions) -> str:
    if options.sheet not in (None, *workbook.sheetnames):
        hint = nearest(options.sheet, workbook.sheetnames)
        raise StudyError(f"it has no sheet {options.sheet!r}. {hint}")
    used = [
        sheet.title
        for sheet in workbook.worksheets
        if any(cell is not None for row in sheet.values for cell in row)
    ]
    if len(used) > 1 and not options.sheet:
        raise StudyError(f"the sheets {listed(used)} all hold data: set {options.key('sheet')}")
    return options.sheet or (used or workbook.sheetnames)[0]


def _cell(stored: Any, formula: Any, options: ReadOptions) -> str:
    value = stored.value
    if value is None and formula.data_type == "f" and stored.data_type not in ("s", "str"):
        raise StudyError(
            f"the formula in {formula.coordinate} has no stored value: open the workbook in a "
            "spreadsheet program, and save it"
        )
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return repr(value).replace(".", options.decimal or ".")
    return "" if value is None else _normalized(str(value))
