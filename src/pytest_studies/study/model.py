"""A declared study in its place on disk, with all that follows from the declaration."""

from __future__ import annotations

import functools
import math
import shlex
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_studies.answers import registry, values
from pytest_studies.answers.truths import Found, Simulated
from pytest_studies.engine.design import Scope
from pytest_studies.engine.stopping import Stops
from pytest_studies.errors import StudyError, nearest, one_of
from pytest_studies.evidence import discovery, sources
from pytest_studies.judging import plan
from pytest_studies.judging.families import DERIVED_KINDS
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.plan import Plan, PlannedCell
from pytest_studies.judging.terms import Comparison, Terms, item_name
from pytest_studies.runtime import hashing, usercode
from pytest_studies.study import portable, tasks
from pytest_studies.study.declare import Cell, Reference, RMethod
from pytest_studies.study.record import FILE_PATTERN, StudyRecord, records_in
from pytest_studies.study.tasks import StudyTask

MOST_ROWS = 50_000_000
#: What stands for the file of a study that was given to `run`.
NO_FILE = "the study"


@dataclass(frozen=True, eq=False)
class Study:
    record: StudyRecord
    path: Path
    #: Whether a fit process finds it by importing its file. Otherwise it is sent there whole.
    is_collected: bool = True
    #: Where its run stopped, or has got to. What this does not name has the most that it may.
    stops: Stops = field(default_factory=dict)
    #: Without one, its scenarios' truths only name the estimands.
    has_truth: bool = True
    #: Whether any error of a fit, and any invalid answer, is only a lost replicate.
    is_lenient: bool = False
    #: By scenario or cell, and estimand: what its simulated truths came to.
    simulated: Mapping[tuple[str, str], Found] = field(default_factory=dict)

    @cached_property
    def simulations(self) -> dict[tuple[str, str], Simulated]:
        return {key: each for key, each in self._truths.items() if isinstance(each, Simulated)}

    @cached_property
    def _truths(self) -> dict[tuple[str, str], Any]:
        own = {
            (k, e): v for k, each in self.record.scenarios.items() for e, v in each.truth.items()
        }
        for key, task in self.cell_tasks.items():
            own["/".join(key), task.cells[key][0]] = self.truth_of(key)
        return own

    def with_its_truths(self) -> Study:
        """The study, once its simulated truths are worked out in this process."""
        found = {key: each.found for key, each in self.simulations.items()}
        return replace(self, simulated=found) if found else self

    def with_truths_of(self, design: Mapping[str, Any]) -> Study:
        """The study with the simulated truths that a manifest's design has, for as many draws."""
        found = {}
        for (place, estimand), each in self.simulations.items():
            if place in self.record.scenarios:
                own = design["scenarios"].get(place, {}).get("truth", {}).get(estimand)
            else:
                own = design["cells"].get(place, {}).get("truth")
            if isinstance(own, dict) and own.get("draws") == each.draws:
                found[place, estimand] = Found(*(own[name] for name in Found._fields))
        return replace(self, simulated=found) if found else self

    def number_of(self, place: str, estimand: str) -> float:
        """A declared truth for the column `truth`; NaN if it is no number."""
        truth = self._truths[place, estimand]
        if isinstance(truth, Simulated):
            return (self.simulated.get((place, estimand)) or truth.found).value
        is_read = self.has_truth and not self.record.truth_varies_by_replicate
        return float(truth) if is_read and values.is_number(truth) else math.nan

    def stopped(self, stops: Stops) -> Study:
        return replace(self, stops=stops) if self.record.looks else self

    @classmethod
    def given(cls, record: StudyRecord) -> Study:
        """A record that was handed to `run`. Its paths start at its study file, or else here."""
        folder = record.declared_in.parent if record.declared_in else Path.cwd()
        return cls(record, folder / NO_FILE, is_collected=False)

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
    def tasks(self) -> dict[str, StudyTask]:
        return {task.name: task for task in tasks.tasks_of(self.record, self.stops)}

    @cached_property
    def cell_tasks(self) -> dict[tuple[str, str], StudyTask]:
        """The task of each property cell that is fitted."""
        return {key: task for task in self.tasks.values() for key in task.cells}

    @cached_property
    def cells(self) -> dict[tuple[str, str], Cell]:
        return {(cell.family, cell.name): cell for cell in self.record.cells}

    def is_auto(self, key: tuple[str, str]) -> bool:
        """Whether a cell has no fixed number of replicates."""
        return bool(
            self.record.looks and not self.cells[self.plan.rows[key].base or key].replicates
        )

    @property
    def auto_families(self) -> list[str]:
        """The groups in which such cells stop."""
        cells = (each for each in self.record.cells if not (each.replicates or each.base))
        return sorted({tasks.family_group(each.family) for each in cells if self.record.looks})

    def task_named(self, place: str) -> StudyTask:
        """The task of a scenario, or of a cell written `family/cell`."""
        known = {name: self.tasks[name] for name in self.record.scenarios}
        known |= {str(row): self.cell_tasks[row.base or row.key] for row in self.plan.cells}
        if place not in known:
            hint = nearest(place, known)
            raise StudyError(f"{self.slug} has no scenario or cell {place!r}. {hint}")
        return known[place]

    @property
    def references(self) -> list[Reference]:
        """The references that run."""
        return [each for each in self.record.references if not each.pending]

    @cached_property
    def in_r(self) -> list[str]:
        """The names of the methods and the references that need R."""
        methods = (each for task in self.tasks.values() for each in task.methods)
        return list(dict.fromkeys(each.name for each in methods if each.in_r))

    @property
    def needs_r(self) -> bool:
        """Whether nothing can be judged without R."""
        record = self.record
        has_others = not (record.cells or self.references) and record.fits.keys() - set(self.in_r)
        return record.lead in self.in_r and not has_others

    def terms(self, without: Collection[str] = ()) -> Terms:
        record, references = self.record, self.record.references
        has_subject = not record.methods or references or record.cells
        return Terms(
            margins=record.margins,
            seed=int(record.seed),
            subject=record.lead if has_subject else None,
            methods=tuple(record.methods) if len(record.methods) > 1 else (),
            ungated=record.fits.keys() - set(record.gated),
            gridded={name for name, each in record.scenarios.items() if each.factors},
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
                for name in (*record.fits, *(r.name for r in references))
            },
            calibrated=record.calibrated,
            conservative=record.conservative,
            point_only=record.point_only,
            truth_varies=record.truth_varies_by_replicate
            or any(t.is_drawn for t in self.tasks.values()),
            kinds=registry.KINDS,
            truths=self._truths,
            truth_errors={key: each.error for key, each in self.simulated.items()},
            has_truth=self.has_truth,
            is_lenient=self.is_lenient,
            looks=record.looks,
        )

    @property
    def widened_margins(self) -> Margins:
        """The margins, with the level that each interval has."""
        margins, looks = self.record.margins, self.record.looks
        return (
            replace(margins, confidence_level=looks.level(margins.confidence_level))
            if looks
            else margins
        )

    @cached_property
    def plan(self) -> Plan:
        record = self.record
        rows = [self._row(cell) for cell in record.cells]
        if not (rows or record.rules):
            return Plan()
        return plan.resolve(
            rows, record.rules, self.widened_margins, conservative=record.conservative
        )

    def _row(self, cell: Cell) -> PlannedCell:
        label, kind = plan.label_and_kind(cell.name)
        if cell.base is not None:
            one_of(f"the kind of the derived cell {cell.name!r}", kind, DERIVED_KINDS)
            base = self._row(self.cells[cell.family, cell.base])
            row = replace(base, base=base.key, pair=cell.pair or base.pair)
            row = replace(row, efficiency_bound=cell.efficiency_bound or base.efficiency_bound)
            return replace(row, name=cell.name, role=cell.role, label=label, kind=kind)
        task = self.cell_tasks[cell.family, cell.name]
        found = self.simulated.get(
            (f"{cell.family}/{cell.name}", task.cells[cell.family, cell.name][0])
        )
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
            simulated=found[:2] if found else None,
            verdict_replicates=cell.verdict_replicates and int(cell.verdict_replicates),
        )

    def truth_of(self, key: tuple[str, str]) -> Any:
        """A fitted cell's truth, as it is declared."""
        estimand = self.cell_tasks[key].cells[key][0]
        return self.record.law_of(self.cells[key])[1].truth[estimand]

    @cached_property
    def verdict_keys(self) -> list[tuple[str, tuple[str, ...]]]:
        """The kind and key of every verdict that gates, in the order of the declaration."""
        record, keys = self.record, list[tuple[str, tuple[str, ...]]]()
        for name, scenario in record.scenarios.items():
            for method in (each.name for each in self.tasks[name].methods):
                kind, owner = (
                    ("truth", method) if method in record.fits else ("paired", record.lead)
                )
                if owner in record.gated:
                    keys += [(kind, (method, name, estimand)) for estimand in scenario.truth]
        keys.sort(key=lambda each: each[0] == "paired")
        return keys + [("property", key) for key in self.plan.groups if record.lead in record.gated]

    def files_of(self, name: str, method: Reference | RMethod) -> list[Path]:
        return tasks.files_of(name, method, self.folder)

    @property
    def r_and_reference_files(self) -> list[Path]:
        """The sources that the probe cannot judge, or that are not the study's own."""
        record = self.record
        fits = {f"methods[{name!r}]": fit for name, fit in record.fits.items()}
        fits |= {f"cells[{each.family}/{each.name}].fit": each.fit for each in record.cells}
        fits = {name: fit for name, fit in fits.items() if isinstance(fit, RMethod)}
        fits |= {f"references[{each.name!r}]": each for each in self.references}
        return sorted({path for each in fits.items() for path in self.files_of(*each)})

    @cached_property
    def packed(self) -> portable.Packed:
        return portable.pack(self.record)

    @property
    def _listed(self) -> list[Path]:
        return sources.expand(self.record.modules, self.folder, "modules")

    @cached_property
    def walk(self) -> sources.Walk:
        if self.is_collected:
            return sources.walk([self.path, *self._listed], self.folder)
        return sources.walk(self._listed, self.folder, self.packed.modules)

    @cached_property
    def scope(self) -> Scope:
        return sources.scope(
            self.folder, self.path.name if self.is_collected else None, self.walk, self._listed
        )

    @property
    def project_modules(self) -> list[Path]:
        """The modules that the manifest records: those of the walk that are in the project."""
        root, listed = sources.project_root(self.folder), self._listed
        return [p for p in self.walk.files if root is None or p.is_relative_to(root) or p in listed]

    def scrub(self, text: str) -> str:
        """Text without this machine's paths, so that it can be published."""
        root = sources.project_root(self.folder)
        for path, name in (
            (sys.prefix, "<environment>"),
            (self.folder, "."),
            *([(root, hashing.relative(root, self.folder))] if root else []),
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
        for name in self.record.red_cells.keys() - set(names):
            raise StudyError(f"red_cells names {name!r}, which is no item. {nearest(name, names)}")
        for name in {"/".join(key) for key in self.cells}.intersection(self.record.scenarios):
            raise StudyError(f"the scenario {name!r} has the name of a cell: rename one")
        # The laws of a hunt share one budget.
        rows = (max if self.is_lenient else sum)(
            task.replicates * len(task.cells or task.estimands) * len(task.methods)
            for task in self.tasks.values()
        )
        if rows > MOST_ROWS:
            budget = "fits" if self.is_lenient else "max_replicates"
            lower = f": lower {budget}" * bool(self.record.looks)
            raise StudyError(f"it would have {rows:,} rows, and the limit is {MOST_ROWS:,}{lower}")
        if self.record.looks and not self.record.precision:
            self._require_something_to_stop_on()
        for reference in self.record.references:
            self.files_of(f"references[{reference.name!r}]", reference)
        _ = self.r_and_reference_files, self._listed

    def _require_something_to_stop_on(self) -> None:
        record = self.record
        checks = self.plan.checks if record.lead in record.gated else ()
        read = {tasks.family_group(each.reads[0][0]) for each in checks}
        idle = [name for name in self.auto_families if name not in read]
        for name in [*([] if record.gated else record.scenarios), *idle]:
            raise StudyError(
                f"no verdict of {name!r} gates, so replicates='auto' cannot tell when to stop. "
                "Give replicates a number, or give precision: the largest Monte Carlo error that "
                "a rate may have"
            )


def _records(module: ModuleType) -> Iterator[StudyRecord]:
    return (each for value in list(vars(module).values()) for each in records_in(value))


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
