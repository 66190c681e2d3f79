"""A draft methods paragraph, which claims only what ran."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pytest_studies.crosscheck import agreement
from pytest_studies.crosscheck.findings import FAIL, INFO, ON_THE_SCALE_OF_SES, PASS, Verification
from pytest_studies.crosscheck.project import Project, ProjectFile


def _names(names: Iterable[str]) -> str:
    return ", ".join(names)


def _library(name: str) -> str:
    try:
        return f"{name} {importlib.metadata.version(name)}"
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return name


def paragraph(project: Project, found: Verification, runtime: Mapping[str, Any]) -> str:
    sentences = []
    if failed := found.having(FAIL):
        sentences.append(
            f"NOT VERIFIED. These checks failed: {_names(each.name for each in failed)}."
        )
    tool = f"pytest-studies {runtime['pytest_studies']}"
    sentences.append(f'The analysis "{project.title}" was checked with {tool}.')
    if project.config:
        sentences += _what_ran(project.config, found, runtime)
    if found.departures:
        sentences.append(f"In this run, {_names(found.departures)}.")
    sentences.append(
        "Agreement is not correctness: these checks cannot show that the data are right, or that "
        "the model suits the question."
    )
    return " ".join(sentences)


def _tally(found: Verification, prefix: str) -> tuple[int, int]:
    own = [f.status for f in found.findings if f.name.startswith(prefix) and f.status != INFO]
    return own.count(PASS), len(own)


def _what_ran(
    config: ProjectFile, found: Verification, runtime: Mapping[str, Any]
) -> Iterator[str]:
    if repairs := found.intake.get("repairs"):
        shared = ", so both sides shared one reading of it, which was not checked independently"
        yield f"The data file needed repairs ({'; '.join(repairs)}){shared * found.r_read_a_copy}."
    if found.intake.get("doubts"):
        yield "Without those repairs the analysis gives other results."
    if not found.statistics:
        yield "The Python analysis gave no result."
        return
    named = config.metadata.get("python_libs") or []
    libraries = _names(
        _library(str(name)) for name in (named if isinstance(named, list) else [named])
    )
    seed = "no seed" if found.seed is None else f"the seed {found.seed}"
    yield f"It ran in Python {runtime['python']}{f' ({libraries})' * bool(libraries)}, with {seed}."
    if "3" in found.phases:
        passed, checked = _tally(found, "consistency:")
        outcome = f", and {passed} passed" * bool(checked)
        yield f"{checked} of {len(found.statistics)} statistics had a consistency check{outcome}."
    for prefix, noun in (
        ("transform:", "checks of the analysed table"),
        ("group:", "checks on sums of statistics"),
        ("spot:", "recomputations from the raw data"),
    ):
        if (tally := _tally(found, prefix))[1]:
            yield "{} of {} {} passed.".format(*tally, noun)
    if (tally := _tally(found, "repro:"))[1]:
        limits = config.reproducibility
        where = "in the same process" + " and in a fresh one" * limits.fresh_process
        yield "{} of {} statistics were reproduced {} (atol {:g}, rtol {:g}).".format(
            *tally, where, limits.atol, limits.rtol
        )
    yield from (
        _comparison(config, found) if found.comparison else ["No statistic was compared with R."]
    )


def _comparison(config: ProjectFile, found: Verification) -> Iterator[str]:
    tolerance, loose = config.tolerance, agreement.is_loosened(config.tolerance)
    rules = {row.stat: agreement.Allowance.of(row.stat, config) for row in found.comparison}
    yield (
        f"{sum(row.match for row in found.comparison)} of {len(rules)} statistics agreed with an "
        f"implementation in R {found.r_version}, under "
        f"{'loosened default' if loose else 'default'} "
        f"tolerances of {tolerance.default_atol:g} (absolute) and "
        f"{tolerance.default_rtol:g} (relative)."
    )
    stochastic = config.stochastic
    special = {
        "Tolerances were loosened for {}.": [
            f"{stat} (atol {rule.atol:g}, rtol {rule.rtol:g})"
            for stat, rule in rules.items()
            if rule.atol > tolerance.default_atol or rule.rtol > tolerance.default_rtol
        ],
        "Only the size, not the sign, was compared for {}.": [
            s for s, r in rules.items() if r.sizes_only
        ],
        "The comparison was advisory, and could not fail, for {}.": [
            s for s, r in rules.items() if r.advisory
        ],
        "The fits agreed only to a small share of a standard error for {}.": [
            row.stat for row in found.comparison if ON_THE_SCALE_OF_SES in row.note
        ],
        "The two sides did not agree on {}.": [
            row.stat for row in found.comparison if not row.match
        ],
        f"Stochastic statistics ({{}}) were compared as means over {stochastic.seeds} "
        "seeds, within "
        f"{stochastic.z:g} Monte Carlo standard errors, and by their spreads.": [
            s for s in rules if s in stochastic.stats
        ],
    }
    yield from (sentence.format(_names(stats)) for sentence, stats in special.items() if stats)
