"""The one reader of users' tables.

A file as people save it gives the clean file's values. Where it is ambiguous, the error names the
cause, the place, and the `ReadOptions` key that settles it.
"""

from __future__ import annotations

import csv
import dataclasses
import zipfile
import zlib
from pathlib import Path

import pandas as pd

from pytest_studies.errors import StudyError
from pytest_studies.readers.table import grid, layout, strays, typed_files, values
from pytest_studies.readers.table.options import ReadOptions, Table

__all__ = ["ReadOptions", "Table", "read_table"]


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    """Read CSV or TSV (plain or gzipped), xlsx, Parquet, Stata's dta or R's rds."""
    options = options or ReadOptions()
    try:
        table = _read(path, options)
        if not len(table.frame):
            raise StudyError("it has no data rows")
    except UnicodeError as error:
        raise StudyError(
            f"{path.name} is not {options.encoding} text ({getattr(error, 'reason', error)}): "
            f"set {options.key('encoding')}, for example to cp1252 or utf-16"
        ) from None
    except OSError as error:
        raise StudyError(f"{path} cannot be read: {error.strerror or error}") from None
    except (ValueError, LookupError, EOFError, csv.Error, zlib.error, zipfile.BadZipFile) as error:
        raise StudyError(f"{path.name}: {' '.join(str(error).split())}") from None
    return table


def _read(path: Path, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        try:
            frame = pd.read_parquet(path)
        except ImportError:
            raise StudyError("reading Parquet needs pyarrow: install the extra 'parquet'") from None
        frame = frame.reset_index(drop=not any(frame.index.names))
        return Table(frame, ["read from Parquet"])
    if suffix in typed_files.READERS:
        return Table(typed_files.read(path))
    if not options.repair:
        plain = pd.read_excel(path) if suffix == ".xlsx" else pd.read_csv(path)
        return Table(plain)
    table, separator = Table(pd.DataFrame()), None
    if suffix == ".xlsx":
        cells = grid.of_workbook(path, options, table.repairs)
    else:
        cells, separator = grid.of_text(path, options, table.repairs)
    body = layout.body(cells, options, table.repairs)
    options = dataclasses.replace(options, **options.choose(list(body)))
    if cells.shape[1] == 1 and len(body):
        between = cells.index[(body.index[0] < cells.index) & (cells.index < body.index[-1])]
        table.blank_lines = between.difference(body.index).tolist()
    if queried := options.drop_rows is None and len(body) > 1:
        strays.refuse_labelled(body, options)
    values.typed(body, separator, options, table)
    if queried:
        strays.refuse_summaries(body, table.frame, options)
    table.repairs = list(dict.fromkeys(table.repairs))
    return table
