"""A study's evidence as it stands on disk."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import manifest, tables
from pytest_studies.evidence.ownership import Layout
from pytest_studies.judging import primary, properties
from pytest_studies.study import rowset
from pytest_studies.study.model import Study
from pytest_studies.study.rowset import RowSet

PAGE, REGENERATION = "report.html", "regeneration.json"
WITNESSES = "property-failure-witnesses.csv"
ALWAYS = (primary.ROWS, "summary.csv", "performance-tests.csv", "equivalence.csv")
HASHED = (
    *(*ALWAYS, properties.ROWS, "properties.csv", primary.RECORDS, "failure-accounting.csv"),
    *(properties.RECORDS, "property-failure-accounting.csv", WITNESSES, REGENERATION),
)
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
        return cls(study, found)

    @property
    def folder(self) -> Path:
        return self.study.evidence

    @cached_property
    def rows(self) -> RowSet:
        return rowset.from_evidence(self.study, self.folder, self.manifest["sha256"])


def frames(
    folder: Path, recorded: manifest.Manifest, *, rows: bool = True
) -> dict[str, pd.DataFrame]:
    """The tables of some evidence by file name, with or without the long ones."""
    wanted = (".csv", ".gz") if rows else (".csv",)
    return {
        name: tables.read(folder / name) for name in recorded["sha256"] if name.endswith(wanted)
    }
