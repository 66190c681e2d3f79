"""Take older evidence to today's format, by judging its stored rows again. Nothing is refitted."""

from __future__ import annotations

import argparse
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_studies.cli import finding
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest, publish

if TYPE_CHECKING:
    from pytest_studies.study.model import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    finding.add_arguments(parser, "a declaration, a run's folder, or a folder of either")


def _declared_beside(folder: Path) -> Study | None:
    """The study that publishes to a folder which was named without it."""
    for path in sorted(folder.parent.parent.glob("study_*.py")):
        with contextlib.suppress(StudyError):
            for study in finding.declarations([path]).studies:
                if study.evidence.resolve() == folder:
                    return study
    return None


def _upgrade(folder: Path, recorded: manifest.Manifest, study: Study | None) -> list[str]:
    if recorded["kind"] == "study":
        from pytest_studies.study import upgrade

        return upgrade.upgrade(folder, study)
    if recorded["kind"] == "benchmark":
        from pytest_studies.benchmark.lrdbench.upgrade import upgrade as upgrade_benchmark

        return upgrade_benchmark(folder)
    # A cross-check is judged as it was, so its files must be found to hold.
    manifest.verify(folder, recorded["sha256"])
    content = manifest.content(recorded)
    content["upgraded"] = {"from": recorded["format_version"], "changed": {}}
    text = manifest.text_of(manifest.sealed(recorded["kind"], content))
    publish.write_text(folder / manifest.NAME, text)
    return []


def _refresh_documents(study: Study) -> None:
    from pytest_studies.study import documents, published

    evidence = published.Published.open(study)
    for path in documents.update(evidence):
        print(f"Updated {manifest.shown(path)}")
    documents.check(evidence)


def run(given: argparse.Namespace) -> int:
    from pytest_studies.report.terminal import printable

    named, found = finding.evidence(given.paths or [Path()], given.study)
    declared = [each.evidence for each in found.every]
    studies: dict[Path, Study | None] = {each.evidence.resolve(): each for each in found.studies}
    folders = dict.fromkeys(each.resolve() for each in (*named, *declared) if each.exists())
    status, upgraded = 0, []
    for folder in folders:
        name = manifest.shown(folder)
        try:
            recorded = manifest.read(folder, older=True)
            if recorded["format_version"] == manifest.FORMAT_VERSION:
                print(f"{name}: has format {manifest.FORMAT_VERSION} already")
                continue
            if recorded["kind"] == "study" and folder not in studies:
                studies[folder] = _declared_beside(folder)
            lines = _upgrade(folder, recorded, studies.get(folder))
        except manifest.NewerFormat:
            raise
        except StudyError as error:
            print(printable(f"{name}: NOT UPGRADED: {error}"))
            status = 1
            continue
        count = len(manifest.read(folder)["upgraded"]["changed"])
        changed = f"{count or 'no'} verdict{'s' * (count > 1)} changed"
        print(printable("\n  ".join([f"{name}: upgraded, and {changed}", *lines])))
        upgraded.append(folder)
    # Last, because one document can quote several studies.
    for study in filter(None, map(studies.get, upgraded)):
        try:
            if study.documents:
                _refresh_documents(study)
        except StudyError as error:
            print(printable(f"{study.slug}: {error}"))
    if not folders:
        print("There is no evidence to upgrade.")
    return status
