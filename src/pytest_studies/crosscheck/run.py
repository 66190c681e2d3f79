"""One run of a cross-check, from its project file to its reports."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pytest_studies.crosscheck import phases, reports
from pytest_studies.crosscheck.findings import FAIL, INFO, PASS, CheckResult
from pytest_studies.crosscheck.project import Project
from pytest_studies.engine.store import cache_folder
from pytest_studies.evidence import manifest
from pytest_studies.report.page import Grid
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import FitProcess

_MOST_ROWS = 30


@dataclass(frozen=True, kw_only=True)
class CrossChecked(Outcome):
    findings: Sequence[CheckResult]
    #: The steps that ran to their end, with or without a finding.
    finished: Collection[str]


def run(project: Project, options: Options, process: FitProcess, fresh: FitProcess) -> CrossChecked:
    inputs = manifest.digests(project.files(), project.folder)
    target, state = options.out / project.slug if options.out else project.evidence, "Report"
    reports.LAYOUT.claim(target)
    found = phases.verify(project, options, process, fresh)
    if not options.out and (found.departures or options.smoke):
        target = cache_folder(project.folder, project.slug) / "partial"
        state = "The evidence was left alone, as the run was partial. Report"
    reports.write(project, found, inputs, target)
    grid = reports.comparison(found)
    rows = sorted(
        ([*row[:4], str(row[4]).split()[0]] for row in grid.rows), key=lambda row: str(row[4])
    )
    counts = ", ".join(f"{len(found.having(status))} {status}" for status in (PASS, FAIL, INFO))
    return CrossChecked(
        [f"Checks: {counts}.", f"{state}: {manifest.shown(target / 'report.html')}"],
        [Grid(grid.header, rows).head(_MOST_ROWS)] * bool(rows),
        findings=found.findings,
        finished=found.finished,
    )
