"""Whether the manifest still accounts for the modules and the reference sources."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import manifest, sources
from pytest_studies.study.model import Study
from pytest_studies.study.published import Published

LEDGER = "provenance-revisions.md"
_HEADER = "| study | source | judgement |\n|---|---|---|"
_PIN = 12


@dataclass(frozen=True)
class Revision:
    """A row of a ledger: a change to `source` that someone judged to leave the results alone."""

    source: str
    judgement: str
    where: str


def ledgers(study: Study) -> list[Path]:
    """The ledgers beside the study, and in the folders above it within the project."""
    top = sources.project_root(study.folder) or study.folder
    folders = [each for each in (study.folder, *study.folder.parents) if each.is_relative_to(top)]
    return [folder / LEDGER for folder in folders if (folder / LEDGER).is_file()]


def _revisions(study: Study) -> dict[str, Revision]:
    """The study's rows, by the source's path from the study file."""
    found = {}
    for ledger in ledgers(study):
        order = [0, 1, 2]
        for number, line in enumerate(ledger.read_text(encoding="utf-8-sig").splitlines(), 1):
            cells = [c.strip().strip("`") for c in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
            heads = [cell.casefold().replace("judgment", "judgement") for cell in cells]
            if {"study", "source", "judgement"} <= set(heads):
                order = [heads.index(name) for name in ("study", "source", "judgement")]
            slug, source, judgement = (cells[at] if at < len(cells) else "" for at in order)
            if slug == study.slug and len(cells) > 1:
                where = f"line {number} of {manifest.shown(ledger)}"
                if not source or not judgement:
                    raise StudyError(
                        f"{where} needs a source, and a judgement of why it is neutral"
                    )
                name = manifest.relative((ledger.parent / source).resolve(), study.folder)
                found[name] = Revision(name, " ".join(cells), where)
    return found


def _routes(study: Study, rows: list[tuple[str, str]]) -> str:
    lines = "".join(f"\n| {study.slug} | {source} | {judgement} |" for source, judgement in rows)
    ledger = manifest.shown(study.folder / LEDGER)
    return (
        f"\nIf that can change a result, run the study again: {study.command}\n"
        f"If it is result-neutral, say so in {ledger}:\n{_HEADER}{lines}"
    )


def _gaps(published: Published) -> list[str]:
    study, recorded = published.study, published.manifest["study_module_sha256"]
    names = (manifest.relative(path, study.folder) for path in study.project_modules)
    return [name for name in names if name not in recorded and Path(name).name != "__init__.py"]


def _changed_references(published: Published) -> dict[str, str]:
    """The reference sources that changed, each with what a judgement must quote."""
    study, recorded = published.study, published.manifest["reference_sha256"]
    now = manifest.digests(study.r_and_reference_files, study.folder)
    return {
        name: f"sha256 {now[name][:_PIN]}" if name in now else "removed"
        for name in sorted(now.keys() | recorded.keys())
        if now.get(name) != recorded.get(name)
    }


def check_modules(published: Published) -> None:
    """Every module that the study reaches is in the manifest, or is a declared gap."""
    study, gaps = published.study, _gaps(published)
    revisions = _revisions(study)
    known = [
        manifest.relative((study.folder / n).resolve(), study.folder)
        for n in study.record.known_gaps
    ]
    if repaired := [name for name in known if name not in gaps]:
        raise StudyError(f"known_gaps lists {listed(repaired)}, which is no gap now: remove it")
    for name in revisions.keys() - {*gaps, *_changed_references(published)}:
        raise StudyError(f"{revisions[name].where} is no longer needed for {name}: remove it")
    if new := [name for name in gaps if name not in known and name not in revisions]:
        raise StudyError(
            f"the study now reaches {listed(new)}, which the manifest lacks."
            + _routes(study, [(name, "WHY no result can change") for name in new])
        )


def check_references(published: Published) -> None:
    """Every reference's sources are those that ran, or a ledger vouches for these very bytes."""
    study, revisions = published.study, _revisions(published.study)
    undeclared = {
        name: pin
        for name, pin in _changed_references(published).items()
        if name not in revisions or pin.split()[-1] not in revisions[name].judgement
    }
    if undeclared:
        raise StudyError(
            f"the reference source {listed(undeclared)} changed after the run."
            + _routes(
                study,
                [(name, f"{pin}: WHY no result can change") for name, pin in undeclared.items()],
            )
        )
