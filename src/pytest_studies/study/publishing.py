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

from pytest_studies.engine import stopping
from pytest_studies.engine.recipe import Recipe
from pytest_studies.evidence import csvfile, made_by, manifest, publish
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.report import study_page
from pytest_studies.study import description, history, published, register
from pytest_studies.study.declare import Reference
from pytest_studies.study.model import Study
from pytest_studies.study.published import PAGE, REGENERATION, Published

#: Columns that can flip on the last bit of a float, when candidates tie or a search halves.
UNSTEADY = ("worst_candidate", "tipping_point", "replicates_needed", "worst_replicate")


def declared(study: Study) -> dict[str, Any]:
    """What a manifest says that follows from the declaration, and from where its run stopped."""
    record = study.record
    return {
        "slug": study.slug,
        "design": description.describe(study),
        "amendments": [each.reason for each in record.amendments],
        **(
            {stopping.KEY: stopping.published(record.looks, study.stops)}
            if record.looks and study.stops
            else {}
        ),
        "comparators": {each.name: _comparator(study, each) for each in record.references},
        "documentation": {
            "descriptions": dict(record.descriptions),
            "limitations": register.limitations(study),
            "comparator_survey": dict(record.comparator_survey),
            "red_cells": {item: list(entry) for item, entry in record.owners.items()},
        },
    }


def content(study: Study, laws: Mapping[str, Any], runtime: Mapping[str, Any]) -> dict[str, Any]:
    """What a manifest says that is known before any fit."""
    return declared(study) | {
        "laws": laws,
        "runtime": runtime,
        "reference_sha256": manifest.digests(study.r_and_reference_files, study.folder),
        "study_module_sha256": manifest.digests(study.project_modules, study.folder),
    }


def _comparator(study: Study, reference: Reference) -> dict[str, Any]:
    unmatched = reference.unmatched
    if isinstance(unmatched, Mapping):
        unmatched = [f"{setting}: {how}" for setting, how in unmatched.items()]
    block = {
        "status": "compared",
        "unmatched": [unmatched] if isinstance(unmatched, str) else list(unmatched),
    }
    if not reference.pending:
        return block
    files = study.files_of(f"references[{reference.name!r}]", reference)
    return block | {
        "status": "pending",
        "reason": reference.pending,
        "declared_sources_sha256": manifest.digests(files, study.folder),
    }


def _same_table(frame: pd.DataFrame, new: Path, old: Path) -> bool:
    if new.suffix != ".gz":
        return csvfile.difference(frame, old, UNSTEADY) is None
    # Another build of zlib can compress the same text to other bytes.
    with gzip.open(new) as first, gzip.open(old) as second:
        return len({hashlib.file_digest(each, "sha256").digest() for each in (first, second)}) == 1


def _same_manifest(old: Manifest, new: Manifest) -> bool:
    exact = (
        "format_version",
        "sha256",
        "reference_sha256",
        "amendments",
        "documentation",
        stopping.KEY,
    )
    return (
        not history.changes(old, new)
        and all(old.get(key) == new.get(key) for key in exact)
        and old["study_module_sha256"].keys() == new["study_module_sha256"].keys()
        and (made_by.KEY not in new or made_by.is_current(old, Recipe(**new[made_by.KEY])))
    )


def write(
    target: Path,
    frames: Mapping[str, pd.DataFrame],
    fields: Mapping[str, Any],
    *,
    reproduced: Published | None = None,
    regenerated: Callable[[Manifest], tuple[list[Any], Manifest]] | None = None,
) -> bool:
    """Put the tables, the manifest and the page in `target`. False if they were there already.

    `reproduced` is the evidence whose rows these are. `regenerated` turns the manifest of a whole
    run into the records and the manifest of a targeted one.
    """
    with tempfile.TemporaryDirectory(prefix="studies-evidence-") as name:
        scratch = Path(name)
        for file, frame in frames.items():
            csvfile.write(frame, scratch / file)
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
