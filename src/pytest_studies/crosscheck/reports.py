"""Phase 6: the reports of a run, and the check that they still hold."""

from __future__ import annotations

import dataclasses
import datetime
import json
import math
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pytest_studies.crosscheck import methods
from pytest_studies.crosscheck.findings import (
    FAIL,
    INFO,
    PASS,
    PHASES,
    CheckResult,
    Verification,
    shown,
)
from pytest_studies.crosscheck.project import Project
from pytest_studies.engine.recipe import Recipe
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import made_by, manifest, publish
from pytest_studies.evidence.ownership import Layout
from pytest_studies.report import markup
from pytest_studies.report.page import Block, Bullets, Folded, Grid, Page
from pytest_studies.runtime import packages

FILES = (
    *("verification_results.json", "comparison_table.md", "verification_log.md"),
    *("methodology_statement.md", "report.html"),
)
LAYOUT = Layout("crosscheck", FILES)
_TOTALS = {"passed": PASS, "failed": FAIL, "info": INFO}
_WITH_THE_ANALYST = (
    "Whether the estimates are plausible.",
    "Whether the intake summary matches the source of the data.",
    "Whether the model suits the question.",
)


def _results(project: Project, found: Verification, runtime: Mapping[str, Any]) -> dict[str, Any]:
    def finite(value: object) -> object:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {
        "analysis_name": project.title,
        "date": f"{datetime.datetime.now():%Y-%m-%d %H:%M}",
        "tool_version": runtime["pytest_studies"],
        "python_version": runtime["python"],
        "r_version": found.r_version or "not run",
        "seed": found.seed,
        "totals": {name: len(found.having(status)) for name, status in _TOTALS.items()},
        "checks": [
            {
                key: getattr(each, key)
                for key in ("phase", "name", "description", "status", "detail")
            }
            for each in sorted(found.findings, key=lambda each: each.phase)
        ],
        "comparison": [
            {k: finite(v) for k, v in dataclasses.asdict(row).items()} for row in found.comparison
        ],
    }


def comparison(found: Verification) -> Grid:
    rows = [
        (
            row.stat,
            *(
                shown(value) if value is not None else ""
                for value in (row.python, row.r, row.delta)
            ),
            ("yes" if row.match else "NO") + f" ({row.note})" * bool(row.note),
        )
        for row in found.comparison
    ]
    return Grid(["Statistic", "Python", "R", "|Δ|", "Match"], rows)


def _comparison_markdown(project: Project, found: Verification) -> str:
    lines = markup.markdown(comparison(found)).splitlines()
    for index, row in enumerate(found.comparison, 2):
        if not row.match:
            before, _, after = lines[index].rpartition("| NO")
            lines[index] = f"{before}| **NO**{after}"
    ending = "" if found.comparison else "\nNo statistic was compared with R.\n"
    return (
        f"# Python against R: {markup.markdown_text(project.title)}\n\n"
        + "\n".join(lines)
        + f"\n{ending}"
    )


def _checks(findings: Iterable[CheckResult]) -> list[Block]:
    rows = [(each.status, each.name, each.description, each.detail) for each in findings]
    return [Grid(["status", "check", "description", "detail"], rows)] if rows else []


def _page(
    project: Project, found: Verification, results: Mapping[str, Any], paragraph: str
) -> Page:
    counts = "{passed} checks passed, and {failed} failed.".format(**results["totals"])
    headline = ("Partly run. " if found.departures else "") if found.passed else "NOT VERIFIED. "
    facts = {
        **{
            key.replace("_", " "): str(results[key])
            for key in ("date", "tool_version", "python_version", "r_version", "seed")
        },
        "data file": project.config.data if project.config else "unknown",
    }
    by_phase = [
        (f"{n} {title}", *(str(len(found.having(status, n))) for status in _TOTALS.values()))
        for n, title in PHASES.items()
        if n != "0" or found.having(FAIL, n)
    ]
    summary = found.intake.get("summary", {})
    said = [(str(count), kind, text) for _, kind, text, count in found.messages]
    return Page(
        project.title,
        headline + counts,
        "red" if not found.passed else "amber" if found.departures else "green",
        lead=[Bullets([each.capitalize() for each in found.departures])] * bool(found.departures),
        sections={
            "Failures": _checks(found.having(FAIL)),
            "Python against R": [comparison(found)] * bool(found.comparison),
            "Counts by phase": [Grid(["phase", *_TOTALS], by_phase)],
            "Every check": _checks(sorted(found.findings, key=lambda each: each.phase)),
            "The data as read": [
                Folded(t, [Grid(rows[0], rows[1:])]) for t, rows in summary.items() if rows[1:]
            ],
            "Warnings and output": [Grid(["times", "kind", "message"], said)] * bool(said),
            "Methods paragraph": [paragraph],
            "What stays with the analyst": [Bullets(_WITH_THE_ANALYST)],
            "This run": [Grid(["fact", "value"], list(facts.items()))],
        },
    )


def write(project: Project, found: Verification, inputs: Mapping[str, str], target: Path) -> None:
    """Swap in a whole new set of reports. `inputs` are the hashes from before the run."""
    runtime = manifest.runtime(project.folder) | {"r": found.r_version}
    folder = f"{project.folder}/"
    found.findings = [
        dataclasses.replace(f, detail=f.detail.replace(folder, "")) for f in found.findings
    ]
    results = _results(project, found, runtime)
    paragraph = methods.paragraph(project, found, runtime)
    page = _page(project, found, results, paragraph)
    texts = (
        json.dumps(results, indent=1, ensure_ascii=False) + "\n",
        _comparison_markdown(project, found),
        markup.markdown_page(page),
        markup.markdown_text(paragraph) + "\n",
        page.html(),
    )
    with publish.replacing(target, LAYOUT) as staging:
        for name, text in zip(FILES, texts, strict=True):
            publish.write_text(staging / name, text)
        content = {
            "slug": project.slug,
            "verdict": "pass" if found.passed else "fail",
            "failed": [each.name for each in found.having(FAIL)],
            "partial": found.departures,
            "runtime": runtime,
            "input_sha256": dict(inputs),
            made_by.KEY: found.made_by,
            "sha256": manifest.digests(staging.iterdir(), staging),
        }
        manifest.write(staging, manifest.sealed("crosscheck", content))


def require_passed(folder: Path, recorded: manifest.Manifest) -> None:
    manifest.verify(folder, recorded["sha256"])
    if recorded["verdict"] != "pass":
        raise StudyError(f"the last run failed: {listed(recorded['failed'])}")
    if recorded["partial"]:
        raise StudyError(f"the last run was partial: {', '.join(recorded['partial'])}")


def check(project: Project) -> str | None:
    """The reports are whole, passed, and describe the files as they are now. Nothing is run.

    Returns a note on the packages that have other versions now.
    """
    with manifest.mended_by(f"Run it again: pytest {shlex.quote(manifest.shown(project.path))}"):
        if project.error:
            raise StudyError(project.error)
        recorded = manifest.read(project.evidence, "crosscheck")
        then = made_by.recipe(recorded) or Recipe()
        changed = manifest.changed(recorded["input_sha256"], project.files(), project.folder)
        if changed := sorted({*changed, *made_by.moved(then, project.folder)}):
            raise StudyError(f"the report is stale: {listed(changed)} changed after the run")
        require_passed(project.evidence, recorded)
    others = [name for name, version in then.packages.items() if packages.version(name) != version]
    return (
        f"it ran with other versions of {listed(others)}, and was not run again" if others else None
    )
