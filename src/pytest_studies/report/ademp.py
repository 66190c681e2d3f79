"""A design under the headings of Morris, White and Crowther (2019), for a paper's methods.

It states only what the manifest declares, and what the tables show to have been run.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from pytest_studies.judging.kinds import KIND
from pytest_studies.report import markup, study_measures
from pytest_studies.report.measured import ESTIMAND, KEY, METHOD, SCENARIO, Measured, level_text
from pytest_studies.report.page import Block, Bullets, Folded, number
from pytest_studies.report.study_verdicts import Frames, level_of, present

HEADINGS = ("Aims", "Data-generating mechanisms", "Estimands", "Methods", "Performance measures")
#: The sentences under each heading.
Design = Sequence[Iterable[str]]
_MOST_NAMED = 12
_ANSWERS = {
    "": "estimates",
    "Discoveries": "discoveries among many hypotheses",
    "Interval": "intervals",
    "PValue": "p-values",
    "Posterior": "posterior draws",
    "Score": "scores",
}


def paragraphs(design: Design) -> dict[str, str]:
    return {name: " ".join(own) for name, own in zip(HEADINGS, design, strict=True)}


def markdown(design: Design) -> str:
    return "\n\n".join(f"**{k}.** {markup.markdown_text(v)}" for k, v in paragraphs(design).items())


def blocks(design: Design) -> list[Block]:
    return [
        Folded(
            "For a paper's methods", [Bullets([f"{k}. {v}" for k, v in paragraphs(design).items()])]
        )
    ]


def series(names: Iterable[object], most: int = _MOST_NAMED) -> str:
    own = list(map(str, names))
    if len(own) > most:
        own[most - 1 :] = [f"{len(own) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(own[:-1]), *own[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{'one' if count == 1 else f'{count:,}'} {noun}{'s' * (count != 1)}"


def span(values: Iterable[Any]) -> str:
    low, *_, high = (number(v) if v == round(v) else f"{v:.4g}" for v in 2 * sorted(values))
    return low if low == high else f"{low} to {high}"


def scenarios(cells: Measured) -> Iterator[str]:
    """How many there are, and their factors."""
    own = cells.keys.drop_duplicates(SCENARIO)
    levels = {k: list(filter(None, own[k].map(level_text).unique())) for k in own if k not in KEY}
    if not levels:
        yield f"The design had {counted(len(own), 'scenario')}: {series(own[SCENARIO])}."
        return
    is_full = math.prod(map(len, levels.values())) == len(own) and own.notna().all(axis=None)
    factors = series((f"{name} ({series(each)})" for name, each in levels.items()), 50)
    share = "every combination" if is_full else "some of the combinations"
    yield f"The {counted(len(own), 'scenario')} had {share} of {factors}."


def software_of(runtime: Mapping[str, Any]) -> str:
    versions = {"pytest-studies": runtime.get("pytest_studies"), "Python": runtime.get("python")}
    versions |= {
        **runtime.get("packages", {}),
        "R": runtime.get("r"),
        **runtime.get("r_packages", {}),
    }
    return f"The software was {series((f'{k} {v}' for k, v in versions.items() if v), 50)}."


def of_study(frames: Frames, manifest: Mapping[str, Any], *, software: bool = True) -> Design:
    summary, design = frames["summary.csv"], manifest["design"]
    cells = study_measures.of_summary(summary, design)
    described = manifest.get("documentation", {}).get("descriptions", {})
    kinds = summary[KIND].fillna("").unique() if KIND in summary else [""]
    aims = []
    if len(summary):
        answers = series(_ANSWERS.get(each, each) for each in kinds)
        verb = "compare" if len(cells.methods) > 1 else "assess"
        aims.append(f"To {verb} the {answers} of {counted(len(cells.methods), 'method')}.")
    if "properties.csv" in frames:
        aims.append(
            f"To test these properties: {series(frames['properties.csv']['property'].unique())}."
        )
    used = [software_of(manifest["runtime"])] if software and manifest.get("runtime") else []
    return (
        aims,
        list(_mechanisms(frames, cells, manifest, described)),
        list(_estimands(summary, design, described)),
        [*_methods(cells, design), *used],
        list(_performance(frames, cells, design)),
    )


def _mechanisms(
    frames: Frames, cells: Measured, manifest: Mapping[str, Any], described: Mapping[str, str]
) -> Iterator[str]:
    summary, design = frames["summary.csv"], manifest["design"]
    if len(summary):
        yield from scenarios(cells)
        names = [name for name in summary[SCENARIO].unique() if name in described]
        yield from (f"{name}: {described[name]}" for name in names[:_MOST_NAMED])
        if "n" not in cells.keys and summary["n"].notna().any():
            sizes = sorted(summary["n"].dropna().unique())
            yield f"The sample size was {series(map(number, sizes))}."
        drawn = (
            (summary["replicates"] + summary["failed_replicates"])
            .groupby(summary[SCENARIO], observed=True)
            .max()
        )
        yield f"{'It' if len(drawn) == 1 else 'Each'} had {span(drawn)} replicates" + (
            f", from the seed {design['seed']}." if "seed" in design else "."
        )
    if (own := frames.get("properties.csv")) is not None:
        yield f"The properties were tested in {counted(len(own), 'cell')}."
    if most := design.get("max_replicates"):
        yield f"Sampling stopped once the verdicts were known, or at {most:,} replicates."


def _truth(declared: Sequence[Any], rows: pd.DataFrame) -> str:
    if simulated := [each for each in declared if isinstance(each, dict) and "draws" in each]:
        return f"its truth was simulated from {span(each['draws'] for each in simulated)} draws"
    if words := sorted({each for each in declared if isinstance(each, str)}):
        return f"its truth was {' or '.join(words)}"
    if "truth_min" in rows and (rows["truth_min"] < rows["truth_max"]).any():
        return "its truth differed by replicate"
    return f"its truth was {span(rows['truth'].dropna())}" if rows["truth"].notna().any() else ""


def _estimands(
    summary: pd.DataFrame, design: Mapping[str, Any], described: Mapping[str, str]
) -> Iterator[str]:
    groups = list(summary.groupby(ESTIMAND, sort=False, observed=True))
    for name, rows in groups[:_MOST_NAMED]:
        declared = [
            each.get("truth", {}).get(name) for each in design.get("scenarios", {}).values()
        ]
        meaning = f" ({described[name].rstrip('.')})" if name in described else ""
        yield ": ".join(filter(None, [f"{name}{meaning}", _truth(declared, rows)])) + "."
    if groups[_MOST_NAMED:]:
        yield f"There were {len(groups) - _MOST_NAMED:,} more."
    if not groups:
        names = dict.fromkeys(each["estimand"] for each in design.get("cells", {}).values())
        yield f"{series(names)}."


def _methods(cells: Measured, design: Mapping[str, Any]) -> Iterator[str]:
    known = {**design.get("references", {}), **design.get("methods", {})}

    def named(name: str) -> str:
        own = known.get(name, {})
        details = ["in R" * (own.get("language") == "R"), own.get("comparison", "")]
        return name + f" ({', '.join(filter(None, details))})" * any(details)

    methods = cells.methods or [design["subject"]]
    same = ", on the same samples" * (len(methods) > 1 and "seed" in design)
    yield f"{series(map(named, methods), 50)}{same}."
    counts = cells.keys.groupby(METHOD)[SCENARIO].nunique()
    for name, count in counts[counts < cells.keys[SCENARIO].nunique()].items():
        yield f"{name} was run in {counted(count, 'scenario')}."


def _performance(frames: Frames, cells: Measured, design: Mapping[str, Any]) -> Iterator[str]:
    summary, margins, tests = (
        frames["summary.csv"],
        design["margins"],
        frames["performance-tests.csv"],
    )
    if titles := [study_measures.title_of(name) for name in study_measures.names_in(summary)]:
        yield f"These were measured, with Monte Carlo standard errors: {series(titles, 50)}."
    if cells.columns.keys() & {"coverage", "rejection_rate", "fdr"}:
        yield f"The nominal level alpha was {margins['alpha']:g}."
    clauses = [
        name.removesuffix("_outcome")
        .replace("over_", "over-")
        .replace("se_", "SE ")
        .replace("_", " ")
        for name in tests
        if name.endswith("_outcome") and tests[name].map(present).any()
    ]
    if clauses:
        yield (
            f"These were judged against margins, by {100 * level_of(design):.4g}% Monte Carlo "
            f"intervals: {series(clauses, 50)}."
        )
    if lost := int(summary["failed_replicates"].sum()):
        total = lost + summary["replicates"].sum()
        yield f"{lost:,} of {total:,} answers were lost, and the measures are of the others."
    elif len(summary):
        yield "No answer was lost."
