"""Check evidence without pytest: its files, its hashes, and what follows from its rows."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pytest_studies.cli import finding
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_arguments(parser, "a run's folder, a declaration, or a folder of either")


def _folder(folder: Path) -> list[str] | None:
    recorded = manifest.read(folder)
    if recorded["kind"] == "benchmark":
        from pytest_studies.benchmark import checks

        return checks.validate(folder)
    if recorded["kind"] == "crosscheck":
        from pytest_studies.crosscheck import reports

        reports.require_passed(folder, recorded)
        return None
    manifest.verify(folder, recorded["sha256"])
    return ["only its hashes were checked: name the study's file to check its verdicts too"]


def _study(study: Any) -> list[str]:
    from pytest_studies.study import checks, documents, gaps

    published = checks.intact(study)
    every = [
        checks.verdicts,
        gaps.check_modules,
        gaps.check_references,
        checks.comparators,
        checks.amendments,
    ]
    return list(
        filter(
            None, (check(published) for check in every + [documents.check] * bool(study.documents))
        )
    )


def _benchmark(benchmark: Any) -> None:
    from pytest_studies.benchmark import checks
    from pytest_studies.benchmark.lrdbench.stored import Stored

    with checks.rerun(benchmark):
        if benchmark.error:
            raise StudyError(benchmark.error)
        stored = Stored.open(benchmark.evidence)
        checks.require_current(stored, benchmark)
        checks.require_green(stored)


def _crosscheck(project: Any) -> None:
    from pytest_studies.crosscheck import reports

    reports.check(project)


def _checks(given: argparse.Namespace) -> Iterator[tuple[str, Callable[[], list[str] | None]]]:
    folders, found = finding.evidence(given.paths or [Path()], given.study)
    yield from ((str(folder), partial(_folder, folder)) for folder in folders)
    for check, group in (
        (_study, found.studies),
        (_benchmark, found.benchmarks),
        (_crosscheck, found.crosschecks),
    ):
        yield from ((each.slug, partial(check, each)) for each in group)


def run(given: argparse.Namespace) -> int:
    status = 0
    for name, check in _checks(given):
        try:
            print("; ".join([f"{name}: valid", *(check() or ())]))
        except manifest.NewerFormat:
            raise
        except StudyError as error:
            print(f"{name}: NOT VALID: {error}")
            status = 1
    return status
