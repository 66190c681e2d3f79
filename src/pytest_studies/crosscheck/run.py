"""One run of a cross-check, from its project file to its reports."""

from __future__ import annotations

import dataclasses
from typing import Any

from pytest_studies.crosscheck import phases, reports
from pytest_studies.crosscheck.findings import FAIL, INFO, PASS
from pytest_studies.crosscheck.project import Project
from pytest_studies.evidence import manifest
from pytest_studies.runtime.checkpoints import cache_folder
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import FitProcess

_MOST_ROWS = 30


def run(
    project: Project, options: Options, process: FitProcess, fresh: FitProcess
) -> dict[str, Any]:
    """The findings and the closing summary, as plain data."""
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
    table = {
        "header": list(grid.header),
        "rows": rows[:_MOST_ROWS],
        "hidden": max(0, len(rows) - _MOST_ROWS),
    }
    counts = ", ".join(f"{len(found.having(status))} {status}" for status in (PASS, FAIL, INFO))
    return {
        "findings": [dataclasses.asdict(each) for each in found.findings],
        "finished": found.finished,
        "tables": [table] * bool(rows),
        "notes": [f"Checks: {counts}.", f"{state}: {manifest.shown(target / 'report.html')}"],
    }
