"""A file as a grid of text cells, before anything is known of its header."""

from __future__ import annotations

import contextlib
import csv
import datetime
import gzip
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from pytest_studies.errors import StudyError, listed, nearest
from pytest_studies.evidence.reader.options import ReadOptions

MOST_CELLS = 200_000_000
MOST_CHARACTERS = 2**32
MOST_COLUMNS = 100_000
_LONGEST_LINE = 2**24
_SEPARATORS = (",", ";", "\t", "|")
_ONE_COLUMN, _JOIN = "\x1f", "\0"
_CHUNK_CELLS, _SAMPLE_LINES = 200_000, 300
_EDGE_SPACE = re.compile(r"\s(?:\0|$)|\0\s|^\s")
LOOKS_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?")


@dataclass
class Grid:
    """Each column is held as a few long strings, at a quarter of the size of separate ones."""

    separator: str | None
    repairs: list[str]
    lines: list[int] = field(default_factory=list)
    _columns: list[list[str]] = field(default_factory=list)
    _filled: list[list[np.ndarray]] = field(default_factory=list)

    def extend(self, rows: Iterable[tuple[int, Sequence[str]]]) -> None:
        chunk, size = [], 0
        for row in rows:
            chunk.append(row)
            size += 1 + len(row[1])
            if size > _CHUNK_CELLS:
                self._add(chunk)
                chunk, size = [], 0
        if chunk:
            self._add(chunk)

    def _add(self, chunk: list[tuple[int, Sequence[str]]]) -> None:
        before, width = len(self.lines), max(len(self._columns), *(len(row) for _, row in chunk))
        if width > MOST_COLUMNS or width * (before + len(chunk)) > MOST_CELLS:
            raise StudyError(f"it has over {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells")
        while len(self._columns) < width:
            self._columns.append([_JOIN * (before - 1)] if before else [])
            self._filled.append([np.zeros(before, bool)])
        self.lines += [line for line, _ in chunk]
        columns = itertools.zip_longest([""] * width, *(row for _, row in chunk), fillvalue="")
        for parts, filled, (_, *cells) in zip(self._columns, self._filled, columns, strict=True):
            text = _JOIN.join(cells)
            if not text.isascii():
                plain = unicodedata.normalize("NFC", re.sub("[\xa0\u202f]", " ", text))
                if plain != text:
                    self.note("no-break spaces or separate accents were normalized")
                    text, cells = plain, plain.split(_JOIN)
            if any(space in text for space in " \t\r\n") and _EDGE_SPACE.search(text):
                self.note("spaces around cells were removed")
                cells = [cell.strip() for cell in cells]
                text = _JOIN.join(cells)
            parts.append(text)
            filled.append(np.fromiter(map(bool, cells), bool, len(cells)))

    def note(self, repair: str) -> None:
        if repair not in self.repairs:
            self.repairs.append(repair)

    def filled(self) -> np.ndarray:
        """Which cells hold anything, by row and column."""
        return np.array([np.concatenate(parts) for parts in self._filled]).T

    def column(self, index: int) -> np.ndarray:
        return np.array(_JOIN.join(self._columns[index]).split(_JOIN), object)

    def row(self, index: int) -> list[str]:
        """A row near the top."""
        cells = []
        for parts in self._columns:
            split = (part.split(_JOIN, index + 1) for part in parts)
            cells.append(next(itertools.islice(itertools.chain.from_iterable(split), index, None)))
        return cells


def _lines(file: IO[str], repairs: list[str]) -> Iterator[str]:
    size = 0
    while line := file.readline(_LONGEST_LINE):
        size += len(line)
        if size > MOST_CHARACTERS or len(line) == _LONGEST_LINE:
            raise StudyError("it has over 4 GiB of text, or a line of over 16 MiB")
        if "\0" in line:
            if "NUL characters were removed" not in repairs:
                repairs.append("NUL characters were removed")
            line = line.replace("\0", "")
        yield line


def of_text(path: Path, options: ReadOptions) -> Grid:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    repairs = ["it was unzipped"] * (opener is gzip.open)
    with opener(path, "rb") as raw:
        has_mark = raw.read(3) == b"\xef\xbb\xbf"
    if has_mark or options.encoding.lower().replace("_", "-") not in ("utf-8-sig", "utf-8", "utf8"):
        repairs.append(
            "its byte-order mark was removed" if has_mark else f"decoded as {options.encoding}"
        )
    with opener(path, "rt", encoding=options.encoding, newline="") as file:
        lines = _lines(file, repairs)
        head = list(itertools.islice(lines, _SAMPLE_LINES))
        declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', head[0], re.I) if head else None
        if declared:
            head[0] = "\n"
            repairs.append("its sep= line was skipped")
        separator = options.separator or (declared[1] if declared else _separator(head, options))
        separator = "\t" if separator in ("tab", "\\t") else separator
        if len(separator) != 1:
            raise StudyError(f"{options.key('separator')} must be one character, not {separator!r}")
        if separator != "," and (separator != _ONE_COLUMN or any("," in line for line in head)):
            repairs.append(
                "read as one column"
                if separator == _ONE_COLUMN
                else f"its separator is {separator!r}"
            )
        if any(f"{separator} " in line or line.startswith(" ") for line in head[:1]):
            repairs.append("spaces around cells were removed")
        grid = Grid(separator, repairs)
        grid.extend(_rows(itertools.chain(head, lines), separator))
    return grid


def _rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise StudyError(f"line {line} has a quote that is not closed properly ({error})") from None


def _separator(head: list[str], options: ReadOptions) -> str:
    """Whichever separator splits the header and the rows alike."""
    scores = {}
    for separator in _SEPARATORS:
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


def of_workbook(path: Path, options: ReadOptions) -> Grid:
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
        name = _sheet(formulas, options)
        grid = Grid(None, [f"read from the sheet {name!r} of a workbook"])
        pairs = zip(stored[name].iter_rows(), formulas[name].iter_rows(), strict=True)
        grid.extend(
            (line, [_cell(*cells, options) for cells in zip(*pair, strict=True)])
            for line, pair in enumerate(pairs, 1)
        )
    return grid


def _sheet(workbook: Any, options: ReadOptions) -> str:
    if options.sheet is not None:
        if options.sheet not in workbook.sheetnames:
            hint = nearest(options.sheet, workbook.sheetnames)
            raise StudyError(f"it has no sheet {options.sheet!r}. {hint}")
        return options.sheet
    used = [
        sheet.title
        for sheet in workbook.worksheets
        if any(cell is not None for row in sheet.iter_rows(values_only=True) for cell in row)
    ]
    if len(used) > 1:
        raise StudyError(f"the sheets {listed(used)} all hold data: set {options.key('sheet')}")
    return (used or workbook.sheetnames)[0]


def _cell(stored: Any, formula: Any, options: ReadOptions) -> str:
    value = stored.value
    if value is None:
        if formula.data_type == "f" and stored.data_type not in ("s", "str"):
            raise StudyError(
                f"the formula in {formula.coordinate} has no stored value: open the workbook in a "
                "spreadsheet program, and save it"
            )
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return repr(value).replace(".", options.decimal or ".")
    return str(value).replace("\0", "")
