"""A study's answers: as the plain floats that shards hold, and then as checked rows."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import numbers
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import nan
from typing import Any, cast

import numpy as np
import pandas as pd

from pytest_studies.answers import estimate
from pytest_studies.answers.estimate import Estimate
from pytest_studies.engine import spans as stretches
from pytest_studies.engine.design import Lost, Sample, Task, by_place
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError, listed, nearest, wrong
from pytest_studies.judging import property_rows, rows
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.terms import SCALES
from pytest_studies.study import tables
from pytest_studies.study.model import Study
from pytest_studies.study.tasks import StudyTask

#: Positions: of the task in the study, and of the method and the estimand in the task.
_TASK, _STEP, _ESTIMAND = "task#", "step#", "estimand#"
_KEY = (_TASK, _STEP, "replicate", _ESTIMAND)
_COLUMNS = (*_KEY, *estimate.FIELDS)
_RESERVED = (*_COLUMNS, *rows.COLUMNS, *property_rows.COLUMNS, "step", "error", "implied_se")
_MOST_EXTRAS = 100
#: Rows are checked about this many at a time, which bounds the memory that it takes.
_PIECE = 200_000
#: For a task and an estimand, by their positions: the position of the lead's scale in `SCALES`.
Scales = Mapping[tuple[int, int], int]


class StudySheet:
    """The rows and the failures of one shard."""

    def __init__(self, study: Study) -> None:
        self._study, self._record = study, study.record
        self._needs_inference = study.has_truth and not study.record.point_only
        self._rows: list[tuple[float, ...]] = []
        self._extras: dict[str, dict[int, float]] = {}
        self._failures: list[Failure] = []
        self._tasks: set[Task] = set()

    def keep(self, samples: Sequence[Sample]) -> None:
        """A sample can be drawn again, so nothing of it is kept."""
        self._tasks.add(samples[0].task)

    def contents(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The columns that hold anything, each under its own name."""
        block = np.array(self._rows, float).reshape(-1, len(_COLUMNS)).T
        pairs = zip(_COLUMNS, block, strict=True)
        arrays = {name: each for name, each in pairs if name in _KEY or not np.isnan(each).all()}
        for name, values in self._extras.items():
            arrays[name] = np.full(len(self._rows), nan)
            arrays[name][list(values)] = list(values.values())
        return arrays, {
            "failures": [dataclasses.astuple(each) for each in self._failures],
            # What the positions stand for, since a later run may have others.
            "tasks": sorted([t.number, t.name, [m.name for m in t.methods]] for t in self._tasks),
        }

    def add(self, sample: Sample, step: int, answer: Any) -> None:
        task = cast(StudyTask, sample.task)
        if isinstance(answer, Lost):
            self._failures.append(self._failure(task, step, sample.replicate, answer))
        elif task.methods[step].in_r:
            self._add_from_r(task, (task.number, step, sample.replicate), answer)
        else:
            is_lone = type(answer) is Estimate or not isinstance(answer, dict | Mapping)
            if task.takes_any_name and not is_lone and len(answer) == 1:
                (answer,), is_lone = answer.values(), True
            if is_lone and len(task.scenario.truth) == 1:
                answer = {task.estimands[0]: answer}
            elif is_lone:
                raise wrong(
                    "what it returns", answer, "a dict of estimand to Estimate, or a lone Estimate"
                )
            if answer.keys() != task.scenario.truth.keys():
                _check_estimands(task, answer)
            for index, name in enumerate(task.estimands):
                try:
                    fields = self._fields(task, answer[name])
                except StudyError as error:
                    raise StudyError(f"for the estimand {name!r}, {error}") from None
                self._rows.append((task.number, step, sample.replicate, index, *fields))

    def _failure(self, task: StudyTask, step: int, replicate: int, lost: Lost) -> Failure:
        unfed = lost.kind == "paired_input_missing"
        return Failure(
            implementation=task.methods[step].name,
            places=(task.name,),
            replicate=replicate,
            estimand="",
            kind=lost.kind if unfed else "error",
            message=self._study.scrub(lost.message)[:500],
            error_type=lost.error_type,
            blamed=task.methods[0].name if unfed else None,
            traceback=lost.traceback,
        )

    def _fields(self, task: StudyTask, each: object) -> tuple[float, ...]:
        record = self._record
        if not self._needs_inference and isinstance(each, numbers.Real):
            each = Estimate(float(each))
        if not isinstance(each, Estimate) or each.value is None:
            raise wrong(
                "what it returns",
                each,
                "an Estimate with a value, such as Estimate(mean, std_error)",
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
            self._extras.setdefault(name, {})[len(self._rows)] = number

    def _add_from_r(self, task: StudyTask, key: tuple[int, ...], columns: dict[str, Any]) -> None:
        if columns.keys() == {"point"} and not self._needs_inference and len(task.estimands) == 1:
            columns = {"estimate": columns["point"]}
        if task.takes_any_name and len(columns.get("estimand", ())) == 1:
            columns = {**columns, "estimand": task.estimands}
        if columns.keys() == {"point"}:
            raise StudyError(
                "it returned bare numbers, not a data frame with a row for each estimand"
            )
        if "estimand" not in columns and len(task.scenario.truth) > 1:
            raise StudyError(f"its data frame lacks 'estimand', and has {listed(columns)}")
        names = list(columns.get("estimand", task.estimands))
        block = estimate.floats_from_r(columns, len(names), inferred=self._needs_inference)
        _check_estimands(task, names)
        if len(set(names)) < len(names):
            raise StudyError(f"it gave more than one row for an estimand: {listed(names)}")
        # Only a reference takes the lead's scale where it names none.
        if task.methods[key[1]].name in self._record.fits:
            block[:, 0] = np.nan_to_num(block[:, 0])
        for name, fields in zip(names, block.tolist(), strict=True):
            if name in task.estimands:
                self._rows.append((*key, task.estimands.index(name), *fields))


def _check_estimands(task: StudyTask, given: Collection[str]) -> None:
    # A cell's fit may give more than the cell reads.
    for name in () if task.cells else given:
        if name not in task.scenario.truth:
            hint = nearest(name, task.estimands)
            raise StudyError(f"it gave the unknown estimand {name!r}. {hint}")
    if missing := [name for name in task.estimands if name not in given]:
        raise StudyError(f"it gave no estimate of {listed(missing)}")


def adopted(study: Study, shard: Shard) -> Shard:
    """A shard with today's positions, less the tasks and the methods that are gone."""
    listed, arrays = shard.notes["tasks"], shard.arrays
    rows_of = np.searchsorted([each[0] for each in listed], arrays[_TASK])
    moved_to = np.zeros(len(listed))
    steps = np.full((len(listed), max(len(each[2]) for each in listed)), -1)
    for at, (_, name, methods) in enumerate(listed):
        if task := study.tasks.get(name):
            known = {each.name: step for step, each in enumerate(task.methods)}
            moved_to[at], steps[at, : len(methods)] = (
                task.number,
                [known.get(m, -1) for m in methods],
            )
    step = steps[rows_of, arrays[_STEP].astype(int)]
    moved = {**arrays, _TASK: moved_to[rows_of], _STEP: step}
    return dataclasses.replace(shard, arrays={k: each[step >= 0] for k, each in moved.items()})


def scales_of(study: Study, found: Answers) -> Scales:
    """The lead's scale for each scenario and estimand that these answers have."""
    frame = found.rows
    is_lead = frame["implementation"] == study.record.lead
    own = frame[is_lead & frame["scenario"].isin(study.record.scenarios)]
    named = own.reindex(columns=["scenario", "estimand", "inference_scale"]).drop_duplicates()
    return {
        (study.tasks[name].number, study.tasks[name].estimands.index(estimand)): SCALES.index(scale)
        for name, estimand, scale in named.to_numpy()
        if estimand in study.tasks[name].estimands
    }


def answers(study: Study, shards: Iterable[Shard], spans: Sequence[Span]) -> Answers:
    """The checked rows of these spans, each from the first shard that holds it."""
    others, tasks = iter(shards), list(study.tasks.values())
    first = next(others, None)
    if first is None or first.checked is None:
        return _completed(study, itertools.chain([first] if first else [], others), spans, {})
    inherited = first.checked.split(by_place(tasks, stretches.common(spans, first.spans)))[0]
    left = stretches.lacking(spans, first.spans)
    fitted = _completed(study, others, left, scales_of(study, first.checked))
    return Answers.joined([inherited, fitted])


def _completed(
    study: Study, shards: Iterable[Shard], spans: Sequence[Span], scales: Scales
) -> Answers:
    """`scales` are the lead's, where its own rows are not among these."""
    raw, failures = _gather(study, shards, spans)
    order = np.argsort(raw[_TASK], kind="stable")
    found, starts = np.unique(raw[_TASK][order], return_index=True)
    positions = dict(zip(found.tolist(), np.split(order, starts[1:]), strict=False))
    parts, terms = list[Answers](), study.terms()

    def taken(at: np.ndarray) -> dict[str, np.ndarray]:
        return {name: each[at] for name, each in raw.items()}

    for task in study.tasks.values():
        if task.cells and task.number in positions:
            frame = _of_cells(study, task, pd.DataFrame(taken(positions.pop(task.number))))
            frame, invalid = property_rows.complete(frame, terms)
            parts.append(Answers(tables.from_properties(frame, study.record.lead), invalid))
    tasks = sorted(study.tasks.values(), key=lambda task: task.name)
    names = _Names(study, scales)
    for piece in _pieces(positions[task.number] for task in tasks if task.number in positions):
        parts.append(Answers(*rows.complete(names.of(taken(piece)), terms)))
    whole = Answers.joined(parts)
    return Answers(whole.rows, [*failures, *whole.failures])


def _pieces(groups: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    held, count = list[np.ndarray](), 0
    for group in groups:
        held.append(group)
        if (count := count + len(group)) >= _PIECE:
            yield np.concatenate(held)
            held, count = [], 0
    if held:
        yield np.concatenate(held)


def _gather(
    study: Study, shards: Iterable[Shard], spans: Sequence[Span]
) -> tuple[dict[str, np.ndarray], list[Failure]]:
    """The raw rows and the failures of the wanted replicates, each from one shard only."""
    tasks = list(study.tasks.values())
    counts = np.array([task.replicates for task in tasks])
    starts = np.cumsum(counts) - counts
    steps = [{each.name: step for step, each in enumerate(task.methods)} for task in tasks]
    # For each unit and method: whether it is wanted, and whether the shard at hand holds it.
    wanted, held = np.zeros((2, counts.sum(), max(map(len, steps))), bool)

    def mark(table: np.ndarray, marked: Iterable[Span], state: bool) -> None:
        for task, start, stop, names, _ in marked:
            units = slice(starts[task] + start, starts[task] + min(stop, counts[task]))
            table[units, [steps[task][name] for name in names]] = state

    def is_wanted(task: Any, step: Any, replicate: Any) -> Any:
        at = starts[task] + replicate % counts[task], step
        return (replicate < counts[task]) & wanted[at] & held[at]

    mark(wanted, spans, True)
    frames, failures = [dict.fromkeys((*_KEY, "scale", "estimate"), np.empty(0))], []
    for shard in shards:
        mark(held, shard.spans, True)
        kept = is_wanted(*(shard.arrays[name].astype(int) for name in (_TASK, _STEP, "replicate")))
        frames.append({name: each[kept] for name, each in shard.arrays.items()})
        for method, (name,), replicate, *rest in shard.notes["failures"]:
            task = study.tasks.get(name)
            if task and method in steps[task.number]:
                if is_wanted(task.number, steps[task.number][method], replicate):
                    failures.append(Failure(method, task.places_of(replicate), replicate, *rest))
        for table in (wanted, held):
            mark(table, shard.spans, False)
    raw, sizes = {}, [len(each[_TASK]) for each in frames]
    for name in dict.fromkeys(name for frame in frames for name in frame):
        parts = [
            f.pop(name) if name in f else np.full(n, nan)
            for f, n in zip(frames, sizes, strict=True)
        ]
        raw[name] = np.concatenate(parts).astype(np.int32 if name in _KEY else float, copy=False)
    return raw, failures


_categories = functools.lru_cache(8)(pd.CategoricalDtype)


class _Names:
    """What the positions in the raw rows of scenarios stand for."""

    def __init__(self, study: Study, scales: Scales) -> None:
        tasks, self._record = list(study.tasks.values()), study.record
        self._sizes = np.array([task.n or nan for task in tasks])
        self._scenarios = self._coded([[task.name] for task in tasks])
        self._methods = self._coded([[each.name for each in task.methods] for task in tasks])
        self._estimands = self._coded([task.estimands for task in tasks])
        self._truths = np.full(self._estimands[0].shape, nan)
        self._scales = np.zeros(self._truths.shape, int)
        for task in tasks if study.has_truth and not self._record.truth_varies_by_replicate else ():
            own = [task.scenario.truth.get(name, nan) for name in task.estimands]
            self._truths[task.number, : len(own)] = own
        for at, scale in scales.items():
            self._scales[at] = scale

    @staticmethod
    def _coded(lists: Sequence[Sequence[str]]) -> tuple[np.ndarray, Any]:
        """For each task and position, a name's place among the sorted names; and those."""
        names = sorted({name for own in lists for name in own})
        code = {name: at for at, name in enumerate(names)}
        codes = np.zeros((len(lists), max(map(len, lists))), np.int32)
        for row, own in zip(codes, lists, strict=True):
            row[: len(own)] = [code[name] for name in own]
        return codes, _categories(tuple(names))

    def of(self, raw: dict[str, np.ndarray]) -> rows.Table:
        task, step, estimand = (raw[name] for name in (_TASK, _STEP, _ESTIMAND))
        given, leads = raw["scale"], step == 0
        self._scales[task[leads], estimand[leads]] = given[leads]
        scale = np.where(np.isnan(given), self._scales[task, estimand], given).astype(int)

        def named(coded: tuple[np.ndarray, Any], at: Any) -> pd.Categorical:
            return pd.Categorical.from_codes(coded[0][task, at], dtype=coded[1], validate=False)

        varies = self._record.truth_varies_by_replicate
        spent = [_TASK, _STEP, _ESTIMAND, "scale", "covered", "rejected"]
        return dict(
            {name: each for name, each in raw.items() if name not in spent},
            replicate=raw["replicate"].astype(np.int64),
            implementation=named(self._methods, step),
            scenario=named(self._scenarios, 0),
            estimand=named(self._estimands, estimand),
            inference_scale=pd.Categorical.from_codes(
                scale, dtype=rows.SCALE_NAMES, validate=False
            ),
            truth=rows.numbers(raw, "truth") if varies else self._truths[task, estimand],
            n=self._sizes[task],
        )


def _of_cells(study: Study, task: StudyTask, raw: pd.DataFrame) -> pd.DataFrame:
    parts, varies = [], study.record.truth_varies_by_replicate
    for key, (estimand, replicates) in task.cells.items():
        own = raw[
            (raw[_ESTIMAND] == task.estimands.index(estimand)) & (raw["replicate"] < replicates)
        ]
        truth = own.get("truth", nan) if varies else study.truth_of(key)
        scale = np.array(SCALES, object)[own["scale"].to_numpy(int)]
        parts.append(own.assign(property=key[0], cell=key[1], truth=truth, inference_scale=scale))
    frame = pd.concat(parts, ignore_index=True).astype({"replicate": "int64"})
    return frame.drop(columns=[_TASK, _STEP, _ESTIMAND, "scale"])
