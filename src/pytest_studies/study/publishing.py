"""Writing a run's tables and manifest, and leaving alone what a rerun has reproduced."""

from __future__ import annotations

import gzip
import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pytest_studies.evidence import manifest, publish, tables
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.report import study_page
from pytest_studies.study import description, history, published, register
from pytest_studies.study.model import Study
from pytest_studies.study.published import PAGE, REGENERATION, Published
from pytest_studies.study.remote import Remote

#: Columns that can flip on the last bit of a float, when candidates tie or a search halves.
UNSTEADY = ("worst_candidate", "tipping_point", "replicates_needed", "worst_replicate")


def content(remote: Remote, runtime: Mapping[str, Any]) -> dict[str, Any]:
    """What a manifest says that is known before any fit."""
    study, record = remote.study, remote.study.record

    return {
        "slug": study.slug,
        "design": description.describe(study),
        "laws": remote.laws,
        "amendments": [each.reason for each in record.amendments],
        "comparators": {each.name: _comparator(study, each.name) for each in record.references},
        "documentation": {
            "descriptions": dict(record.descriptions),
            "limitations": register.limitations(study),
            "comparator_survey": dict(record.comparator_survey),
            "red_cells": {item: list(entry) for item, entry in study.red_cells.items()},
        },
        "runtime": {**runtime, **remote.versions},
        "reference_sha256": manifest.digests(study.reference_files, study.folder),
        "study_module_sha256": manifest.digests(study.project_modules, study.folder),
    }


def _comparator(study: Study, name: str) -> dict[str, Any]:
    reference = next(each for each in study.record.references if each.name == name)
    unmatched = reference.unmatched
    if isinstance(unmatched, Mapping):
        unmatched = [f"{setting}: {how}" for setting, how in unmatched.items()]
    block = {
        "status": "compared",
        "unmatched": [unmatched] if isinstance(unmatched, str) else list(unmatched),
    }
    if not reference.pending:
        return block
    declared = manifest.digests(study.files_of(reference), study.folder)
    return block | {
        "status": "pending",
        "reason": reference.pending,
        "declared_sources_sha256": declared,
    }


def _same_table(frame: pd.DataFrame, new: Path, old: Path) -> bool:
    if new.suffix != ".gz":
        return tables.difference(frame, old, UNSTEADY) is None
    # Another build of zlib can compress the same text to other bytes.
    with gzip.open(new) as first, gzip.open(old) as second:
        return len({hashlib.file_digest(each, "sha256").digest() for each in (first, second)}) == 1


def _same_manifest(old: Manifest, new: Manifest) -> bool:
    exact = ("format_version", "sha256", "reference_sha256", "amendments", "documentation")
    return (
        not history.changes(old, new)
        and all(old.get(key) == new[key] for key in exact)
        and old["study_module_sha256"].keys() == new["study_module_sha256"].keys()
    )


def write(
    target: Path,
    frames: Mapping[str, pd.DataFrame],
    fields: Mapping[str, Any],
    *,
    reproduced: Published | None = None,
    regenerated: Callable[[Manifest], tuple[list, Manifest]] | None = None,
) -> bool:
    """Put the tables, the manifest and the page in `target`. False if they were there already.

    `reproduced` is the evidence whose rows these are. `regenerated` turns the manifest of a whole
    run into the records and the manifest of a targeted one.
    """
    with tempfile.TemporaryDirectory(prefix="studies-evidence-") as name:
        scratch = Path(name)
        for file, frame in frames.items():
            tables.write(frame, scratch / file)
            kept = reproduced and file in reproduced.manifest["sha256"]
            if kept and _same_table(frame, scratch / file, target / file):
                shutil.copyfile(target / file, scratch / file)
        fields = {**fields, "sha256": manifest.digests(scratch.iterdir(), scratch)}
        if regenerated:
            records, fields = regenerated(fields)
            (scratch / REGENERATION).write_text(json.dumps(records, indent=1) + "\n")
            fields = {**fields, "sha256": manifest.digests(scratch.iterdir(), scratch)}
        sealed = manifest.sealed("study", fields)
        if reproduced and _same_manifest(reproduced.manifest, sealed):
            if not (target / PAGE).exists():
                publish.write_text(target / PAGE, study_page.render(frames, reproduced.manifest))
            return False
        with publish.replacing(target, published.LAYOUT) as staging:
            for path in scratch.iterdir():
                shutil.move(path, staging)
            publish.write_text(staging / PAGE, study_page.render(frames, sealed))
            manifest.write(staging, sealed)
    return True
