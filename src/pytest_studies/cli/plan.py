"""Say what a study or a benchmark would do, and whether its budget is enough."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from pytest_studies.cli import finding
from pytest_studies.errors import StudyError, wrong


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_arguments(parser, "a study file, a benchmark's manifest, or a folder")
    parser.add_argument(
        "--target", type=float, default=0.95, help="the chance of passing to aim for"
    )
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="cores to reckon with")
    parser.add_argument(
        "--skip-r", action="store_true", help="time a study without its R references"
    )


def run(given: argparse.Namespace) -> int:
    from pytest_studies.report import terminal

    if not 0 < given.target < 1:
        raise wrong("--target", given.target, "between 0 and 1")
    if given.workers < 1:
        raise wrong("--workers", given.workers, "at least 1")
    found = finding.declarations(given.paths or [Path()], given.study)
    if not (found.studies or found.benchmarks):
        raise StudyError("there is no study and no benchmark to plan")
    for study in found.studies:
        from pytest_studies.study import planning

        result = planning.plan(study, given.target, given.workers, skip_r=given.skip_r)
        print(f"{study.slug}\n\n{result.text(colour=sys.stdout.isatty())}\n")
    for benchmark in found.benchmarks:
        from pytest_studies.benchmark.planning import plan

        print(terminal.printable("\n".join([benchmark.slug, *plan(benchmark)])))
    return 0
