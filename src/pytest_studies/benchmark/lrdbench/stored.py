"""Whether a benchmark's folder is whole, and its tables follow from its raw estimates."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from pytest_studies.benchmark.analysis import Analysis
from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.lrdbench import contract, raw_tables
from pytest_studies.benchmark.lrdbench.metric_tables import MetricTables
from pytest_studies.benchmark.measured import size_of
from pytest_studies.benchmark.spec import Spec
from pytest_studies.engine import stopping
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import cells, manifest


@dataclass(frozen=True)
class Stored:
    """A run's folder, whose files are all there, with their columns and their hashes."""

    folder: Path
    manifest: manifest.Manifest
    spec: Spec

    @classmethod
    def open(cls, folder: Path, *, older: bool = False) -> Stored:
        recorded = manifest.read(folder, "benchmark", older=older)
        spec = Spec.of(recorded["design"]).stopped(stopping.recorded(recorded))
        if missing := [name for name in contract.required(spec) if not (folder / name).is_file()]:
            raise StudyError(
                f"{listed(missing)} in {manifest.shown(folder)} went missing after the run"
            )
        manifest.verify(folder, recorded["sha256"])
        for name in contract.COLUMNS.keys() & contract.required(spec):
            next(contract.read(folder, name), None)
        manifest.verify(
            folder, {row["path"]: row["hash"] for row in contract.read(folder, contract.INDEXES[0])}
        )
        return cls(folder, recorded, spec)

    @cached_property
    def fits(self) -> Fits:
        return raw_tables.read_fits(self.folder, self.spec)

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self.fits)

    def require_reproduced(self) -> None:
        """Every table that follows from the raw estimates is what they give again."""
        if self.spec.stopping:
            from pytest_studies.benchmark.stopping import BenchmarkStopping

            rule = BenchmarkStopping(Spec.of(self.manifest["design"]))
            stopping.require_first(rule.start, self.manifest, partial(rule.settled_in, self.fits))
        # For numbers that cancel to nearly 0.
        allowance = 1e-10 * size_of(self.analysis) ** 2
        for name, (header, lines) in MetricTables(self.analysis).tables():
            for number, (line, row) in enumerate(
                itertools.zip_longest(lines, contract.read(self.folder, name)), 2
            ):
                if line is None or row is None:
                    raise StudyError(
                        f"{name} has "
                        f"{'a missing' if row is None else 'an extra or duplicate'} row, at "
                        f"line {number}"
                    )
                for column, value in zip(header, line, strict=True):
                    expected = "" if value is None else str(cells.from_text(contract.cell(value)))
                    if row.get(column) != expected and not cells.alike(
                        str(row.get(column)), expected, allowance
                    ):
                        raise StudyError(
                            f"line {number} of {name} has {column} = {row.get(column)!r}, but "
                            f"the raw estimates give {expected!r}"
                        )
