"""Judge a table of replicates that any tool wrote."""

from __future__ import annotations

import argparse
import dataclasses
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_studies.errors import StudyError, one_of, wrong

if TYPE_CHECKING:
    from pytest_studies.judging.margins import Margins

_MOST_DIAGNOSES = 10
_SWITCHES = {
    "calibrated": "also hold standard errors and coverage to narrow bands",
    "conservative": "allow intervals that cover too often",
    "truth-varies": "each row has a truth of its own",
}
_REPEATABLE = {
    "reference": ("NAME", "an implementation to pair the subject with"),
    "column": ("OURS=THEIRS", "read their column as ours"),
    "by": ("COLUMN", "a column that is a factor"),
    "ignore": ("COLUMN", "a column that is not to be read"),
    "margin": (
        "NAME=VALUE",
        "a field of Margins, such as coverage_floor=0.92 or size_tolerance=0,0.07",
    ),
    "incomparable-se": ("ESTIMAND", "do not compare this estimand's standard errors"),
    "efficiency-bound": ("CELL_OR_LABEL=NUMBER", "a property cell's efficiency bound"),
    "read": ("KEY=VALUE", "settle an ambiguous file, such as decimal=, or drop_rows=2,9"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, help="CSV or TSV (plain or gzipped), xlsx, Parquet, dta or rds"
    )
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
    parser.add_argument(
        "--alpha", type=float, help="one less the intervals' level: 0.05 by default"
    )
    parser.add_argument(
        "--failure-bound",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="the share of rows that a cell may lose",
    )
    for name, meaning in _SWITCHES.items():
        parser.add_argument(f"--{name}", action="store_true", help=meaning)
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
    if "types" in keys:
        pairs = [each.rpartition(":") for each in keys["types"].split(",")]
        if not all(name and kind in ("number", "text") for name, _, kind in pairs):
            raise wrong("--read types", keys["types"], "COLUMN:number or COLUMN:text, with commas")
        keys["types"] = {name: kind for name, _, kind in pairs}
    if "repair" in keys:
        one_of("--read repair", keys["repair"].casefold(), ("true", "false"))
        keys["repair"] = keys["repair"].casefold() == "true"
    one_of("--read dates", keys.get("dates", "keep"), ("dmy", "mdy", "keep"))
    one_of("--read decimal", keys.get("decimal", "."), ".,")
    return keys


def _margins(given: argparse.Namespace) -> Margins:
    from pytest_studies.judging.margins import Margins

    fields: dict[str, Any] = {} if given.alpha is None else {"alpha": given.alpha}
    for name, text in _pairs("margin", given.margin).items():
        one_of(
            "--margin",
            name,
            [each.name for each in dataclasses.fields(Margins) if each.name not in fields],
        )
        first, *rest = (_number(f"--margin {name}", each) for each in text.split(","))
        fields[name] = (first, *rest) if rest else int(first) if first.is_integer() else first
    return Margins(**fields)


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
        margins=_margins(given),
        calibrated=given.calibrated,
        conservative=given.conservative,
        failure_bound=given.failure_bound,
        truth_varies=given.truth_varies,
        ignore=given.ignore,
        read=_read_keys(given.read),
    )
    judged.write(given.out)
    for text in judged.diagnoses()[:_MOST_DIAGNOSES]:
        print(terminal.printable(text), end="\n\n")
    print(judged.text(colour=sys.stdout.isatty()))
    print(f"Report: {given.out / published.PAGE}")
    return not judged.passed
