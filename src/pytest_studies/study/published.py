"""A study's evidence as it stands on disk."""

from __future__ import annotations

import functools
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_studies.deferred import pd
from pytest_studies.engine import stopping
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import csvfile, manifest
from pytest_studies.evidence.ownership import Layout
from pytest_studies.judging import primary, properties
from pytest_studies.study import tables
from pytest_studies.study.model import Study

PAGE, REGENERATION = "report.html", "regeneration.json"
WITNESSES = "property-failure-witnesses.csv"
ALWAYS = (primary.ROWS, "summary.csv", "performance-tests.csv", "equivalence.csv")
HASHED = (
    *(*ALWAYS, properties.ROWS, "properties.csv", primary.RECORDS, "failure-accounting.csv"),
    *(properties.RECORDS, "property-failure-accounting.csv", WITNESSES, REGENERATION),
    primary.DIFFERENCES,
)
#: The tables that have no row for each replicate.
SHORT = [name for name in HASHED if name.endswith(".csv")]
_KEYS = (
    *("slug", "design", "laws", "amendments", "history", "comparators", "runtime"),
    *("sha256", "reference_sha256", "study_module_sha256"),
)
LAYOUT = Layout("study", HASHED, unhashed=(PAGE,), companions=("clause-binding*.csv",))


@dataclass(frozen=True)
class Published:
    """Evidence whose manifest is sealed and whose files have their recorded hashes."""

    study: Study
    manifest: manifest.Manifest

    @classmethod
    def open(cls, study: Study, *, older: bool = False) -> Published:
        found = manifest.read(study.evidence, "study", older=older)
        where = manifest.shown(study.evidence / manifest.NAME)
        lacking = [key for key in _KEYS if key not in found]
        lacking = lacking or [name for name in ALWAYS if name not in found["sha256"]]
        if lacking:
            raise StudyError(f"{where} lacks {listed(lacking)}")
        manifest.verify(study.evidence, found["sha256"])
        for name in HASHED:
            if name not in found["sha256"] and (study.evidence / name).exists():
                raise StudyError(f"{name} is in the evidence, but not in {where}: move it away")
        return cls(study.stopped(stopping.recorded(found)).with_truths_of(found["design"]), found)

    @property
    def folder(self) -> Path:
        return self.study.evidence

    @cached_property
    def answers(self) -> Answers:
        names = (primary.ROWS, primary.RECORDS, properties.ROWS, properties.RECORDS)
        stored = frames(self.folder, self.manifest, only=names)
        return tables.from_evidence(self.study, stored, tables.factors_of(self.manifest["design"]))


def frames(
    folder: Path, recorded: manifest.Manifest, *, only: Collection[str] | None = None
) -> dict[str, pd.DataFrame]:
    """The tables of some evidence by file name: all of them, or `only` these."""
    names = [name for name in recorded["sha256"] if name.endswith((".csv", ".gz"))]
    text = functools.partial(tables.text_columns, tables.factors_of(recorded["design"]))
    return {name: csvfile.read(folder / name, text) for name in names if name in (only or names)}
