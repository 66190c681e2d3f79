"""Whether the manifest still accounts for the modules and the reference sources."""

from __future__ import annotations

from pathlib import Path

from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import made_by, manifest
from pytest_studies.evidence.revisions import Revisions
from pytest_studies.runtime import hashing
from pytest_studies.study.model import Study
from pytest_studies.study.published import Published


def _routes(study: Study, names: list[str]) -> str:
    advice = Revisions(study.folder, study.slug).advice(names)
    return f"\nIf that can change a result, run the study again: {study.command}\n{advice}"


def _gaps(published: Published) -> list[str]:
    study, recorded = published.study, published.manifest["study_module_sha256"]
    names = (hashing.relative(path, study.folder) for path in study.project_modules)
    return [name for name in names if name not in recorded and Path(name).name != "__init__.py"]


def _changed_references(published: Published) -> list[str]:
    study, recorded = published.study, published.manifest["reference_sha256"]
    return manifest.changed(recorded, study.r_and_reference_files, study.folder)


def check_modules(published: Published) -> None:
    """Every module that the study reaches is in the manifest, or is a declared gap."""
    study, gaps = published.study, _gaps(published)
    revisions = Revisions(study.folder, study.slug).rows
    known = [
        hashing.relative((study.folder / n).resolve(), study.folder)
        for n in study.record.known_gaps
    ]
    if repaired := [name for name in known if name not in gaps]:
        raise StudyError(f"known_gaps lists {listed(repaired)}, which is no gap now: remove it")
    if revisions:
        edited = made_by.edited(published.manifest, study.folder, study.walk.files)
        for name in revisions.keys() - {*gaps, *_changed_references(published), *edited}:
            raise StudyError(f"{revisions[name].where} is no longer needed for {name}: remove it")
    if new := [name for name in gaps if name not in known and name not in revisions]:
        raise StudyError(
            f"the study now reaches {listed(new)}, which the manifest lacks." + _routes(study, new)
        )


def check_references(published: Published) -> None:
    """Every reference's sources are those that ran, or a ledger vouches for these very bytes."""
    study = published.study
    revisions = Revisions(study.folder, study.slug)
    if undeclared := [n for n in _changed_references(published) if not revisions.vouch_for(n)]:
        raise StudyError(
            f"the reference source {listed(undeclared)} changed after the run."
            + _routes(study, undeclared)
        )
