"""A declared study in its place on disk, with all that follows from the declaration."""

from __future__ import annotations

import functools
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

from pytest_studies.errors import StudyError, nearest, one_of
from pytest_studies.evidence import discovery, manifest, sources
from pytest_studies.judging import plan
from pytest_studies.judging.families import DERIVED_KINDS
from pytest_studies.judging.plan import Plan, PlannedCell
from pytest_studies.judging.terms import Comparison, Terms, item_name
from pytest_studies.runtime import usercode
from pytest_studies.study import tasks, validation
from pytest_studies.study.declare import FILE_PATTERN, Cell, Reference, RReference, StudyRecord
from pytest_studies.study.tasks import Task

MOST_ROWS = 50_000_000


@dataclass(frozen=True, eq=False)
class Study:
    record: StudyRecord
    path: Path

    @property
    def slug(self) -> str:
        return self.record.slug

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def evidence(self) -> Path:
        return self.folder / "evidence" / self.slug

    @property
    def history(self) -> Path:
        return self.folder / "evidence" / f"{self.slug}.history.jsonl"

    @property
    def documents(self) -> list[Path]:
        """The Markdown files that quote the study. The first one describes it."""
        given = self.record.document or ()
        names = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        return [(self.folder / name).resolve() for name in names]

    @property
    def command(self) -> str:
        """The command that runs the study."""
        return f"pytest -m study --study {shlex.quote(self.slug)}"

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return tasks.tasks_of(self.record)

    @cached_property
    def cell_tasks(self) -> dict[tuple[str, str], Task]:
        """The task of each property cell that is fitted."""
        return {key: task for task in self.tasks.values() for key in task.cells}

    @cached_property
    def cells(self) -> dict[tuple[str, str], Cell]:
        return {(cell.family, cell.name): cell for cell in self.record.cells}

    @property
    def references(self) -> list[Reference]:
        """The references that run."""
        return [each for each in self.record.references if not each.pending]

    @property
    def r_references(self) -> list[str]:
        return [each.name for each in self.references if isinstance(each, RReference)]

    def implementations(self, task: Task) -> list[str]:
        return [self.record.subject, *(each.name for each in task.references)]

    def terms(self, without: Iterable[str] = ()) -> Terms:
        record = self.record
        return Terms(
            margins=record.margins,
            seed=int(record.seed),
            subject=record.subject,
            comparisons=tuple(
                Comparison(
                    r.name,
                    r.comparison,
                    r.comparison_overrides,
                    tuple(r.incomparable_se),
                    r.tolerance,
                )
                for r in self.references
                if r.name not in without
            ),
            failure_bounds={
                name: record.bound_of(name)
                for name in (record.subject, *(each.name for each in record.references))
            },
            calibrated=record.calibrated,
            conservative=record.conservative,
            point_only=record.point_only,
            truth_varies=record.truth_varies_by_replicate,
        )

    @cached_property
    def plan(self) -> Plan:
        record = self.record
        rows = [self._row(cell) for cell in record.cells]
        return plan.resolve(rows, record.rules, record.margins, conservative=record.conservative)

    def _row(self, cell: Cell) -> PlannedCell:
        label, kind = plan.label_and_kind(cell.name)
        if cell.base is not None:
            one_of(f"the kind of the derived cell {cell.name!r}", kind, DERIVED_KINDS)
            base = self._row(self.cells[cell.family, cell.base])
            row = replace(base, base=base.key, pair=cell.pair or base.pair)
            row = replace(row, efficiency_bound=cell.efficiency_bound or base.efficiency_bound)
            return replace(row, name=cell.name, role=cell.role, label=label, kind=kind)
        task = self.cell_tasks[cell.family, cell.name]
        return PlannedCell(
            family=cell.family,
            name=cell.name,
            role=cell.role,
            n=task.n,
            replicates=task.cells[cell.family, cell.name][1],
            label=label,
            kind=kind,
            efficiency_bound=cell.efficiency_bound and float(cell.efficiency_bound),
            pair=cell.pair,
            verdict_replicates=cell.verdict_replicates and int(cell.verdict_replicates),
        )

    def truth_of(self, key: tuple[str, str]) -> float | None:
        """A fitted cell's truth on the reported scale."""
        estimand = self.cell_tasks[key].cells[key][0]
        return self.record.law_of(self.cells[key])[1].truth[estimand]

    @cached_property
    def verdict_keys(self) -> list[tuple[str, tuple[str, ...]]]:
        """The kind and key of every verdict that gates, in the order of the declaration."""
        keys: list[tuple[str, tuple[str, ...]]] = []
        for name, scenario in self.record.scenarios.items():
            for index, method in enumerate(self.implementations(self.tasks[name])):
                kind = "paired" if index else "truth"
                keys += [(kind, (method, name, estimand)) for estimand in scenario.truth]
        keys.sort(key=lambda each: each[0] == "paired")
        return keys + [("property", key) for key in self.plan.groups]

    @cached_property
    def red_cells(self) -> dict[str, tuple[str, str]]:
        """The owner and the reason of each item that is declared red."""
        declared = self.record.red_cells.items()
        return {item: validation.owner_and_reason(item, entry) for item, entry in declared}

    def files_of(self, reference: Reference) -> list[Path]:
        """A reference's own sources: its script, what that sources, and what it lists."""
        field = f"references[{reference.name!r}]"
        found = sources.expand(reference.sources, self.folder, f"{field}.sources")
        if isinstance(reference, RReference):
            script = (self.folder / reference.script).resolve()
            if script.is_file():
                found += sources.r_sources(script)
            elif not reference.pending:
                raise StudyError(
                    f"{field}.script is {str(reference.script)!r}, which is no file in "
                    f"{self.folder}"
                )
        return found

    @property
    def reference_files(self) -> list[Path]:
        return sorted({path for each in self.references for path in self.files_of(each)})

    @cached_property
    def walk(self) -> sources.Walk:
        listed = sources.expand(self.record.modules, self.folder, "modules")
        return sources.walk([self.path, *listed], self.folder)

    @property
    def project_modules(self) -> list[Path]:
        """The modules that the manifest records: those of the walk that are in the project."""
        root = sources.project_root(self.folder)
        listed = sources.expand(self.record.modules, self.folder, "modules")
        return [p for p in self.walk.files if root is None or p.is_relative_to(root) or p in listed]

    def scrub(self, text: str) -> str:
        """Text without this machine's paths, so that it can be published."""
        root = sources.project_root(self.folder)
        for path, name in (
            (sys.prefix, "<environment>"),
            (self.folder, "."),
            *([(root, manifest.relative(root, self.folder))] if root else []),
            (Path.home(), "~"),
        ):
            text = text.replace(f"{path}/", f"{name}/")
        return text

    def check(self) -> None:
        """Raise for what is wrong with the declaration as a whole, or with the files it names."""
        names = [item_name(*each) for each in self.verdict_keys]
        for name, count in Counter(names).items():
            if count > 1:
                raise StudyError(f"two verdicts would both be called {name}: rename a part of one")
        for name in self.red_cells.keys() - set(names):
            raise StudyError(f"red_cells names {name!r}, which is no item. {nearest(name, names)}")
        for name in {"/".join(key) for key in self.cells}.intersection(self.record.scenarios):
            raise StudyError(f"the scenario {name!r} has the name of a cell: rename one")
        rows = sum(
            task.replicates * len(task.cells or task.estimands) * (1 + len(task.references))
            for task in self.tasks.values()
        )
        if rows > MOST_ROWS:
            raise StudyError(f"it would have {rows:,} rows, and the limit is {MOST_ROWS:,}")
        for reference in self.record.references:
            self.files_of(reference)
        sources.expand(self.record.modules, self.folder, "modules")


def _records(module: ModuleType) -> Iterator[StudyRecord]:
    for value in list(vars(module).values()):
        members = value.values() if type(value) is dict else value
        inside = (
            members if isinstance(value, list | tuple | set) or type(value) is dict else [value]
        )
        yield from (each for each in inside if isinstance(each, StudyRecord))


def _declared(path: Path) -> list[StudyRecord]:
    records = dict.fromkeys(_records(usercode.load(path)))
    return [each for each in records if each.declared_in in (None, path)]


def load(path: Path) -> list[Study]:
    """The studies that a file declares, checked."""
    path = path.resolve()
    return [_checked(record, path) for record in _declared(path)]


@functools.cache
def _checked(record: StudyRecord, path: Path) -> Study:
    study = Study(record, path)
    try:
        study.check()
    except StudyError as error:
        raise StudyError(f"{path.name}: study {study.slug!r}: {error}") from None
    return study


@functools.cache
def located(path: Path, slug: str) -> Study:
    """A study that was collected already, as the fit process finds it again."""
    found = {record.slug: record for record in _declared(path.resolve())}
    if slug not in found:
        raise StudyError(f"{path.name} does not declare {slug!r} when the fit process imports it")
    return Study(found[slug], path.resolve())


def under(path: Path) -> list[Study]:
    """The studies of a file, or of every study file under a folder."""
    files = [path] if path.is_file() else discovery.files(path, FILE_PATTERN)
    return [study for file in files for study in load(file)]
