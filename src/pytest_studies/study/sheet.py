"""Writing a study's answers down as the plain floats that shards hold."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import nan
from typing import Any, cast

import numpy as np

from pytest_studies.answers import estimate, registry, values
from pytest_studies.answers.estimate import Estimate
from pytest_studies.answers.truths import Simulated
from pytest_studies.engine.design import Lost, Sample, Task
from pytest_studies.errors import StudyError, listed, wrong
from pytest_studies.judging import property_rows, rows
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.kinds import KIND, NO_TRUTH, Kind
from pytest_studies.study import answering, truths
from pytest_studies.study.model import Study
from pytest_studies.study.tasks import StudyTask

#: Positions: of the task in the study, and of the method and the estimand in the task.
TASK, STEP, ESTIMAND = "task#", "step#", "estimand#"
KEY = (TASK, STEP, "replicate", ESTIMAND)
#: The column of a row's kind of answer, unless it is an estimate.
CODE = "kind#"
_PLACES = {name: at for at, name in enumerate(estimate.FIELDS)}
_TRUTH = _PLACES["truth"]
#: What a row of another kind starts from: the first scale, and nothing else.
_OF_A_KIND = (0, *[nan] * (len(_PLACES) - 1))
_COLUMNS = (*KEY, *estimate.FIELDS)
_RESERVED = (*_COLUMNS, *rows.COLUMNS, *property_rows.COLUMNS, "step", "error", "implied_se", KIND)
_MOST_EXTRAS = 100


class StudySheet:
    """The rows and the failures of one shard."""

    def __init__(self, study: Study) -> None:
        self._study, self._record = study, study.record
        self._needs_inference = study.has_truth and not study.record.point_only
        self._alpha = study.record.margins.alpha
        self._rows: list[tuple[float, ...]] = []
        self._extras: dict[str, dict[int, float]] = defaultdict(dict)
        self._failures: list[Failure] = []
        self._tasks: set[Task] = set()

    def keep(self, samples: Sequence[Sample]) -> None:
        """A sample can be drawn again, so nothing of it is kept."""
        self._tasks.add(samples[0].task)

    def contents(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The columns that hold anything, each under its own name."""
        flat = itertools.chain.from_iterable(self._rows)
        block = np.fromiter(flat, float).reshape(-1, len(_COLUMNS)).T
        pairs = zip(_COLUMNS, block, strict=True)
        arrays = {name: each for name, each in pairs if name in KEY or not np.isnan(each).all()}
        for name, own in self._extras.items():
            arrays[name] = np.full(len(self._rows), nan)
            arrays[name][list(own)] = list(own.values())
        return arrays, {
            "failures": [dataclasses.astuple(each) for each in self._failures],
            # What the positions stand for, since a later run may have others.
            "tasks": sorted([t.number, t.name, [m.name for m in t.methods]] for t in self._tasks),
        }

    def add(self, sample: Sample, step: int, answer: Any) -> None:
        task = cast(StudyTask, sample.task)
        if isinstance(answer, Lost):
            self._failures.append(self._failure(task, step, sample.replicate, answer))
            return
        is_read = self._study.has_truth and (task.is_drawn or sample.truth is not None)
        drawn = truths.of_sample(task.scenario, sample.truth) if is_read else {}
        kept = len(self._rows)
        try:
            self._add(task, sample, step, answer, drawn)
        except StudyError as error:
            if not self._study.is_lenient:
                raise
            del self._rows[kept:]
            for own in self._extras.values():
                for at in range(kept, kept + len(task.estimands)):
                    own.pop(at, None)
            self.add(sample, step, Lost("error", "InvalidAnswer", str(error)))

    def _add(
        self, task: StudyTask, sample: Sample, step: int, answer: Any, drawn: Mapping[str, Any]
    ) -> None:
        key = task.number, step, sample.replicate
        if task.methods[step].in_r:
            answer, estimates = answering.from_r(task, answer)
            answer |= self._estimates_from_r(task, estimates, step) if estimates else {}
        found = answering.from_python(task, answer, self._alpha, bare=not self._needs_inference)
        for index, name in enumerate(task.estimands):
            try:
                fields = self._row(task, found[name], drawn, name, [sample.seed, 1, index])
            except StudyError as error:
                raise StudyError(f"for the estimand {name!r}, {error}") from None
            self._rows.append((*key, index, *fields))

    def _row(
        self, task: StudyTask, answer: Any, drawn: Mapping[str, Any], name: str, seed: list[int]
    ) -> Sequence[float]:
        """An answer's `FIELDS`. Its other columns go among the extra ones."""
        truth = drawn[name] if name in drawn else task.scenario.truth[name]
        # Its value is not needed until the rows are gathered.
        truth = 0.0 if isinstance(truth, Simulated) else truth
        kind = None if type(answer) is Estimate else registry.kind_of(answer)
        is_number = values.is_number(truth)
        if kind:
            fields = self._of_kind(kind, answer, truth, seed, is_drawn=name in drawn)
        else:
            fields = answer if isinstance(answer, _FromR) else self._fields(task, answer)
            if not (is_number or self._record.truth_varies_by_replicate):
                raise wrong("the truth of an Estimate", truth, "a number")
        return (
            (*fields[:_TRUTH], truth, *fields[_TRUTH + 1 :])
            if is_number and name in drawn
            else fields
        )

    @np.errstate(all="ignore")
    def _of_kind(
        self, kind: Kind, answer: Any, truth: Any, seed: list[int], *, is_drawn: bool
    ) -> Sequence[float]:
        if not self._study.has_truth:
            truth = NO_TRUTH
        elif not kind.accepts(truth, is_drawn=is_drawn):
            raise wrong(f"the truth of {_with_article(kind.name)}", truth, kind.truths)
        row = kind.row(answer, truth, seed)
        fields, at = list(_OF_A_KIND), len(self._rows)
        self._extras[CODE][at] = registry.CODES[kind.name]
        for name, value in row.items():
            if name in _PLACES:
                fields[_PLACES[name]] = value
            else:
                self._extras[name][at] = value
        return fields

    def _failure(self, task: StudyTask, step: int, replicate: int, lost: Lost) -> Failure:
        unfed = lost.kind == "paired_input_missing"
        return Failure(
            implementation=task.methods[step].name,
            places=(task.name,),
            replicate=replicate,
            estimand="",
            kind=lost.kind if unfed else "error",
            message=self._study.scrub(
                lost.message or "it ended its process" * (lost.kind == "crash")
            )[:500],
            error_type=lost.error_type,
            blamed=task.methods[0].name if unfed else None,
            traceback=lost.traceback,
        )

    def _fields(self, task: StudyTask, each: object) -> tuple[float, ...]:
        record = self._record
        if not isinstance(each, Estimate) or each.value is None:
            raise wrong(
                "what it returns",
                each,
                "an Estimate with a value, such as Estimate(mean, std_error), or one of "
                f"{listed(registry.KINDS)}",
            )
        stated = each.covered is not None or each.rejected is not None
        if stated and not record.cells:
            raise StudyError("covered and rejected can be given only to a property cell")
        if each.std_error is None and each.ci is None and self._needs_inference:
            if not (task.cells and (stated or each.p_value is not None)):
                raise StudyError(
                    "it gave neither std_error nor ci, and the study is not point_only"
                )
        if (each.truth is not None) != record.truth_varies_by_replicate:
            raise StudyError(
                "truth must be given if, and only if, truth_varies_by_replicate is set"
            )
        if each.extra is not None:
            self._add_extras(each.extra)
        return estimate.floats(each)

    def _add_extras(self, extras: object) -> None:
        if not isinstance(extras, Mapping) or len(extras) + len(self._extras) > 2 * _MOST_EXTRAS:
            raise wrong("extra", extras, f"a dict of at most {_MOST_EXTRAS} numbers")
        for name, value in extras.items():
            if not isinstance(name, str) or not name.isidentifier() or name in _RESERVED:
                raise wrong("a key of extra", name, "an identifier that names no column of ours")
            number = estimate.number(f"extra[{name!r}]", value)
            self._extras[name][len(self._rows)] = number

    def _estimates_from_r(
        self, task: StudyTask, columns: dict[str, Any], step: int
    ) -> dict[str, Any]:
        """Each row's `FIELDS`, by its estimand."""
        if columns.keys() == {"point"} and not self._needs_inference:
            columns = {"estimate": columns["point"]}
        if columns.keys() == {"point"}:
            raise StudyError(
                "it returned bare numbers, not a data frame with a row for each estimand"
            )
        if "estimand" not in columns and len(task.declared_names) > 1:
            raise StudyError(f"its data frame lacks 'estimand', and has {listed(columns)}")
        names: list[str] = list(columns.get("estimand") or task.scenario.truth)
        block = estimate.floats_from_r(columns, len(names), inferred=self._needs_inference)
        if len(set(names)) < len(names):
            raise StudyError(f"it gave more than one row for an estimand: {listed(names)}")
        # Only a reference takes the lead's scale where it names none.
        if task.methods[step].name in self._record.fits:
            block[:, 0] = np.nan_to_num(block[:, 0])
        return dict(zip(names, map(_FromR, block.tolist()), strict=True))


class _FromR(list[float]):
    """The `FIELDS` of an estimate from R."""


def _with_article(name: str) -> str:
    return name if name.endswith("s") else f"{'an' if name[0] in 'AEIOU' else 'a'} {name}"
