"""Judge a table of replicates that any tool wrote."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pytest_studies.errors import StudyError, one_of, wrong

_MOST_DIAGNOSES = 10
_REPEATABLE = {
    "reference": ("NAME", "an implementation to pair the subject with"),
    "column": ("OURS=THEIRS", "read their column as ours"),
    "by": ("COLUMN", "a column that is part of the scenario"),
    "incomparable-se": ("ESTIMAND", "do not compare this estimand's standard errors"),
    "efficiency-bound": ("CELL_OR_LABEL=NUMBER", "a property cell's efficiency bound"),
    "read": ("KEY=VALUE", "settle an ambiguous file, such as decimal=, or drop_rows=2,9"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="CSV or TSV (plain or gzipped), xlsx or Parquet")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument("--subject", metavar="NAME", help="the only implementation that gates")
    parser.add_argument("--properties", type=Path, metavar="FILE", help="rows of property cells")
    parser.add_argument(
        "--truth", type=_truth, help="the truth of every row: a number, null or alternative"
    )
    parser.add_argument(
        "--comparison",
        default="matching implementation",
        metavar="KIND",
        help="what the references are: 'matching implementation' (the default), "
        "'different estimator' or 'related target'",
    )
    parser.add_argument(
        "--tolerance", type=float, metavar="SES", help="how closely every sample must match"
    )
    for name, (value, meaning) in _REPEATABLE.items():
        parser.add_argument(f"--{name}", action="append", default=[], metavar=value, help=meaning)


def _truth(text: str) -> float | str:
    return text if text.casefold() in ("null", "alternative") else float(text)


def _pairs(flag: str, texts: Iterable[str]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        key, equals, value = (
            text.rpartition("=") if flag == "efficiency-bound" else text.partition("=")
        )
        if not equals or key in pairs:
            raise wrong(f"--{flag}", text, f"{_REPEATABLE[flag][0]}, once for each name")
        pairs[key] = value
    return pairs


def _number(flag: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise wrong(flag, text, "a number") from None


def _read_keys(texts: Iterable[str]) -> dict[str, Any]:
    keys: dict[str, Any] = _pairs("read", texts)
    if "drop_rows" in keys:
        if not re.fullmatch(r"\[?[\d, ]*\]?", keys["drop_rows"]):
            raise wrong("--read drop_rows", keys["drop_rows"], "line numbers, such as 2,9")
        keys["drop_rows"] = [int(line) for line in re.findall(r"\d+", keys["drop_rows"])]
    if "header_row" in keys:
        if not keys["header_row"].isdecimal():
            raise wrong("--read header_row", keys["header_row"], "a line number")
        keys["header_row"] = int(keys["header_row"])
    if "missing" in keys:
        column, colon, tokens = keys["missing"].partition(":")
        if not colon:
            raise wrong("--read missing", keys["missing"], "COLUMN:TOKEN,TOKEN")
        keys["missing"] = {column: tokens.split(",")}
    one_of("--read decimal", keys.get("decimal", "."), ".,")
    return keys


def run(given: argparse.Namespace) -> int:
    from pytest_studies.report import terminal
    from pytest_studies.study import foreign, published

    for path in filter(None, (given.file, given.properties)):
        is_rows = path.name.endswith("replicates.csv.gz")
        if (
            path.resolve().parent == given.out.resolve()
            and published.LAYOUT.names(path.name)
            and not is_rows
        ):
            raise StudyError(f"--out {given.out} would write over {path}: choose another folder")
    bounds = _pairs("efficiency-bound", given.efficiency_bound)
    judged = foreign.judge(
        given.file,
        subject=given.subject,
        references=given.reference,
        properties=given.properties,
        truth=given.truth,
        columns=_pairs("column", given.column),
        by=given.by,
        comparison=given.comparison,
        tolerance=given.tolerance,
        incomparable_se=given.incomparable_se,
        efficiency_bounds={k: _number("--efficiency-bound", v) for k, v in bounds.items()},
        read=_read_keys(given.read),
    )
    judged.write(given.out)
    for text in judged.diagnoses()[:_MOST_DIAGNOSES]:
        print(terminal.printable(text), end="\n\n")
    print(judged.text(colour=sys.stdout.isatty()))
    print(f"Report: {given.out / published.PAGE}")
    return not judged.passed
