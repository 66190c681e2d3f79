"""Rebuild pages and documents from evidence, and export an index, tables and figures."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_studies.cli import finding
from pytest_studies.errors import StudyError, numbered
from pytest_studies.evidence import exports, manifest, ownership, publish

if TYPE_CHECKING:
    from pytest_studies.report.page import Grid

_DEFAULT = Path("study-reports")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_arguments(parser, "a declaration, a run's folder, or a folder of either")
    parser.add_argument(
        "--out", type=Path, default=_DEFAULT, metavar="DIR", help="where the exports go"
    )


def _write_tables(out: Path, grids: dict[str, Grid]) -> None:
    from pytest_studies.report import markup

    for name, grid in grids.items():
        if grid.rows:
            publish.write_text(out / "tables" / f"{name}.md", markup.markdown(grid) + "\n")
            publish.write_text(out / "tables" / f"{name}.tex", markup.latex(grid))


def _study(folder: Path, recorded: manifest.Manifest, out: Path) -> tuple[str, str]:
    from pytest_studies.report import ademp, study_page, study_tables
    from pytest_studies.study import published

    frames, design = published.frames(folder, recorded), recorded["design"]
    publish.write_text(out / published.PAGE, study_page.render(frames, recorded))
    _write_tables(out, study_tables.grids(frames, design))
    publish.write_text(out / "design.md", ademp.markdown(ademp.of_study(frames, recorded)) + "\n")
    (out / "figures").mkdir(exist_ok=True)
    for number, plot in enumerate(study_page.plots(frames, recorded), 1):
        for kind in ("png", "pdf"):
            (out / "figures" / f"{number:02}-{plot.file_stem}.{kind}").write_bytes(
                plot.render(kind, titled=True)
            )
    verdicts = list(recorded["verdicts"].values())
    owned = recorded.get("documentation", {}).get("red_cells", {})
    red = [name for name, outcome in recorded["verdicts"].items() if outcome != "pass"]
    state = "pass" if not red else "declared red" if set(red) <= owned.keys() else "fail"
    tally = f"{verdicts.count('pass')} of {len(verdicts)} verdicts pass"
    return state, tally if verdicts else "no method gates"


def _benchmark(folder: Path, recorded: manifest.Manifest, out: Path) -> tuple[str, str]:
    from pytest_studies.benchmark import page
    from pytest_studies.benchmark.lrdbench import contract, output
    from pytest_studies.benchmark.lrdbench.stored import Stored

    analysis = Stored.open(folder).analysis
    output.write_for_readers(out, analysis, recorded, latex=False)
    shutil.move(out / contract.PAGE, out / "report.html")
    (out / contract.PAGE).parent.rmdir()
    boards = {
        f"leaderboard-{n}": grid
        for n, grid in enumerate(page.leaderboard_grids(analysis).values(), 1)
    }
    _write_tables(out, page.grids(analysis) | boards)
    expected = sum(each.as_expected for each in analysis.gates)
    return "fail" if any(
        analysis.red.values()
    ) else "pass", f"{expected} of {len(analysis.gates)} gates as expected"


def _crosscheck(folder: Path, recorded: manifest.Manifest, out: Path) -> tuple[str, str]:
    for name in ("report.html", "comparison_table.md"):
        publish.write_text(out / name, (folder / name).read_text(encoding="utf-8"))
    return recorded["verdict"], "; ".join(
        [*recorded["partial"], *recorded["failed"]]
    ) or "every check passed"


def run(given: argparse.Namespace) -> int:
    from pytest_studies.study import documents, published

    folders, found = finding.evidence(given.paths or [Path()], given.study)
    folders = [*folders, *(each.evidence for each in found.every if each.evidence.exists())]
    names = dict(zip(numbered(each.resolve().name for each in folders), folders, strict=True))

    def is_a_result(path: str) -> bool:
        name, _, rest = path.partition("/")
        return name in names and ownership.is_result(rest)

    for name in names:
        if ownership.kind_of(given.out / name):
            raise StudyError(f"--out {given.out} holds the evidence itself: choose another folder")
    with exports.exporting(given.out, is_a_result) as scratch:
        _export(names, found, scratch)
        if given.out == _DEFAULT:
            publish.write_text(scratch / ".gitignore", "*\n")
    for name, folder in names.items():
        if ownership.kind_of(folder) == "study":
            page = (given.out / name / published.PAGE).read_text(encoding="utf-8")
            publish.write_text(folder / published.PAGE, page)
    for study in (each for each in found.studies if each.evidence in folders):
        for path in documents.update(published.Published.open(study)):
            print(f"Updated {manifest.shown(path)}")
    print(f"Index: {given.out / 'index.html'}")
    return 0


def _export(folders: dict[str, Path], found: finding.Declarations, out: Path) -> None:
    """Each run's page, tables and figures under its name, and an index of them."""
    from pytest_studies.report.page import Grid, Link, Page
    from pytest_studies.study import register

    rows: list[list[Any]] = [
        [each.slug, "", "fail", "no evidence"] for each in found.every if not each.evidence.exists()
    ]
    links = {}
    for name, folder in folders.items():
        recorded = manifest.read(folder)
        manifest.verify(folder, recorded["sha256"])
        export = {"study": _study, "benchmark": _benchmark, "crosscheck": _crosscheck}[
            recorded["kind"]
        ]
        links[folder] = Link(name, f"{name}/report.html")
        rows.append([links[folder], recorded["kind"], *export(folder, recorded, out / name)])
    grids = [
        make(found.studies, lambda s: links.get(s.evidence, s.slug))
        for make in (register.validation_grid, register.red_cell_ledger)
    ]
    failed = sum(row[2] == "fail" for row in rows)
    page = Page(
        "Evidence",
        f"{failed} of {len(rows)} are red, or have no evidence."
        if failed
        else f"{len(rows)} reports, as they were published.",
        "red" if failed else "green",
        lead=[Grid(["name", "kind", "verdict", "summary"], rows)],
        sections={
            title: [grid] * bool(grid.rows)
            for title, grid in zip(("Validation grid", "Red cells"), grids, strict=True)
        },
    )
    publish.write_text(out / "index.html", page.html())
