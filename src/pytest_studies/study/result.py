"""What `run`, `judge` and `load` return."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from pytest_studies.engine import stopping
from pytest_studies.engine.remote import as_in_a_fit_process
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError, whole_number
from pytest_studies.evidence import csvfile, exports, manifest, publish
from pytest_studies.judging import primary, properties
from pytest_studies.judging.regions import PASS
from pytest_studies.judging.results import Judgement
from pytest_studies.report import (
    ademp,
    diagnosis,
    overview,
    study_measures,
    study_page,
    study_plots,
    terminal,
)
from pytest_studies.report.figures import Plot
from pytest_studies.report.measured import Measured
from pytest_studies.report.presenting import Presented
from pytest_studies.report.study_verdicts import KINDS, VerdictRows, level_of
from pytest_studies.runtime.messages import Said
from pytest_studies.study import closing, published, publishing, tables
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study


@dataclass(frozen=True, repr=False, eq=False)
class Result(Presented):
    """What `run`, `judge` and `load` give: a study's tables, with its evidence files' columns.

    In each, `implementation` names the method, and a grid's factors are columns. Printed, it is the
    table that closes a run. In a notebook it shows itself as the report.

    Examples
    --------
    >>> from pytest_studies import Estimate, StudyRecord, grid, run
    >>> laws = grid(lambda rng, n: rng.normal(0, 1, n), truth=0, n=[25])
    >>> study = StudyRecord(slug="z", scenarios=laws, fit=lambda x: Estimate(x.mean(), 0.2), seed=1)
    >>> result = run(study)
    >>> result.verdicts[["item", "outcome"]]
                               item outcome
    0  truth[subject-n=25-estimate]    pass
    >>> result.sample("n=25", 0).shape
    (25,)
    """

    _tables: Mapping[str, pd.DataFrame]
    #: What a manifest says of the run.
    _manifest: Mapping[str, Any]
    _notes: Sequence[str] = ()
    _judgement: Judgement | None = None
    _study: Study | None = None
    _own_plots = study_plots.KINDS

    def __getstate__(self) -> dict[str, Any]:
        """Of a study, only the declaration can be pickled: its methods may hold closures."""
        return vars(self) | {"_study": self._study and dataclasses.replace(self._study)}

    @classmethod
    def of_run(
        cls,
        study: Study,
        answers: Answers,
        messages: Sequence[Said],
        versions: Mapping[str, Any],
        notes: Sequence[str] = (),
    ) -> Result:
        """Judge the answers of a run that publishes nothing."""
        judgement = tables.judge(study, answers)
        fields = publishing.declared(study)
        fields |= {"runtime": versions, "messages": messages, "verdicts": judgement.outcomes}
        notes = [*notes, *stopping.notes(fields), *closing.notes(study, answers, messages)]
        return cls(judgement.tables, fields, notes, judgement, study)

    @cached_property
    def _verdicts(self) -> VerdictRows:
        return VerdictRows(self._tables, self._manifest["design"])

    @cached_property
    def _cells(self) -> Measured:
        return study_measures.of_summary(self._tables["summary.csv"], self._manifest["design"])

    def _ademp(self) -> ademp.Design:
        return ademp.of_study(self._tables, self._manifest)

    def _own_plot(self, kind: str, cells: Measured, row: str | None, col: str | None) -> Plot:
        # The first of several chosen methods is compared with the others, or else the study's.
        base = (cells if cells.methods[1:] else self._cells).methods[0]
        own = study_plots.CellPainters(self._tables[primary.ROWS], self._manifest["design"], base)
        return own.plot(kind, cells, row, col)

    def _table(self, name: str) -> Any:
        """A copy, so that no edit of it reaches what is saved as the run's."""
        return self._tables[name].copy() if name in self._tables else None

    @property
    def passed(self) -> bool:
        """Whether every verdict that gates passes. With `gate=[]` there is none to be red."""
        if self._judgement:
            return set(self._judgement.outcomes.values()) <= {PASS}
        return not self._verdicts.red

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """A row for each method, scenario, estimand and replicate that gave an answer."""
        frame = self._table(primary.ROWS)
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each method's measures in each scenario, with their Monte Carlo errors."""
        return self._table("summary.csv")

    @cached_property
    def differences(self) -> pd.DataFrame | None:
        """With several `methods`: each one's measures less each `other`'s, on the same samples."""
        return self._table(primary.DIFFERENCES)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """The truth, paired and property verdicts, each with its `item` and whether it `gates`."""
        parts = []
        for kind, rows in self._verdicts.rows.items():
            if rows:
                added = {
                    "item": list(rows),
                    "gates": [name in self._verdicts.gating for name in rows],
                }
                parts.append(pd.concat([pd.DataFrame(added), self._tables[KINDS[kind][0]]], axis=1))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def performance_tests(self) -> pd.DataFrame:
        """The verdicts against the truth."""
        return self._table("performance-tests.csv")

    @cached_property
    def equivalence(self) -> pd.DataFrame:
        """The verdicts against the references."""
        return self._table("equivalence.csv")

    @cached_property
    def properties(self) -> pd.DataFrame | None:
        """The verdicts of the property cells, if there are any."""
        return self._table("properties.csv")

    @cached_property
    def failures(self) -> pd.DataFrame | None:
        """The replicates of the scenarios that were lost, if any were, and why."""
        return self._table(primary.RECORDS)

    def sample(self, scenario: str, replicate: int) -> Any:
        """Draw again the sample that every method was given. A cell's scenario is `family/cell`."""
        if self._study is None:
            raise StudyError("only the result of run() has the laws that drew its samples")
        design = StudyDesign(self._study)
        task = design.study.task_named(scenario)
        number = whole_number("replicate", replicate, 0, task.replicates - 1)
        with as_in_a_fit_process(design):
            return task.data(number)

    def diagnoses(self) -> list[str]:
        """Why each red verdict that gates is red. A result that was loaded only names them."""
        if self._judgement is None:
            return list(self._verdicts.red)
        level = level_of(self._manifest["design"])
        red = (each for each in self._judgement.verdicts if each.gates and not each.passed)
        return [
            "\n".join(diagnosis.lines(each, level, stopped=self._verdicts.stopped)) for each in red
        ]

    def html(self) -> str:
        return study_page.render(self._tables, self._manifest)

    def text(self, *, colour: bool = False) -> str:
        """The table that `print` shows. Of a long one, it has the worst rows."""
        notes = [*self._notes, *overview.notes(self._verdicts)]
        return terminal.Outcome(notes, overview.tables(self._verdicts)).text(colour=colour)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write every table, `report.html` and a manifest with their hashes, for `load` to read.

        Other files in the folder are left alone. If one has the name of a table of ours, this
        raises `StudyError` and writes nothing.
        """
        with exports.exporting(Path(folder), published.LAYOUT.names) as scratch:
            for name, frame in self._tables.items():
                csvfile.write(frame, scratch / name)
            fields = manifest.content(dict(self._manifest)) | {"history": None}
            sealed = manifest.sealed(
                "study", fields | {"sha256": manifest.digests(scratch.iterdir(), scratch)}
            )
            publish.write_text(scratch / published.PAGE, study_page.render(self._tables, sealed))
            manifest.write(scratch, sealed)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """As `save`, but without the tables of replicates and the manifest."""
        long = (primary.ROWS, properties.ROWS)
        with exports.exporting(
            Path(folder), lambda name: published.LAYOUT.names(name) and name not in long
        ) as scratch:
            for name in self._tables.keys() - set(long):
                csvfile.write(self._tables[name], scratch / name)
            publish.write_text(scratch / published.PAGE, self.html())

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> Result:
        """Read back what `save` wrote, or a study's evidence, once its hashes are checked."""
        recorded = manifest.read(Path(folder), "study")
        manifest.verify(Path(folder), recorded["sha256"])
        return Result(published.frames(Path(folder), recorded), recorded, recorded.get("notes", ()))

    def __repr__(self) -> str:
        return self.text()
