"""From the plain floats that a study's shards hold to its checked rows."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from math import nan
from typing import Any

import numpy as np

from pytest_studies.answers import registry
from pytest_studies.deferred import pd
from pytest_studies.engine import spans as stretches
from pytest_studies.engine.design import by_place
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.spans import Span
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.judging import kind_rows, property_rows, rows
from pytest_studies.judging.failures import Failure
from pytest_studies.judging.kinds import KIND, Kind
from pytest_studies.judging.terms import SCALES, Terms
from pytest_studies.study import tables
from pytest_studies.study.model import Study
from pytest_studies.study.sheet import CODE, ESTIMAND, KEY, STEP, TASK
from pytest_studies.study.tasks import StudyTask

#: Rows are checked about this many at a time, which bounds the memory that it takes.
_PIECE = 200_000
#: For a task and an estimand, by their positions: the position of the lead's scale in `SCALES`.
Scales = Mapping[tuple[int, int], int]


def adopted(study: Study, shard: Shard) -> Shard:
    """A shard with today's positions, less the tasks and the methods that are gone."""
    listed, arrays = shard.notes["tasks"], shard.arrays
    rows_of = np.searchsorted([each[0] for each in listed], arrays[TASK])
    moved_to = np.zeros(len(listed))
    steps = np.full((len(listed), max(len(each[2]) for each in listed)), -1)
    for at, (_, name, methods) in enumerate(listed):
        if task := study.tasks.get(name):
            known = {each.name: step for step, each in enumerate(task.methods)}
            moved_to[at], steps[at, : len(methods)] = (
                task.number,
                [known.get(m, -1) for m in methods],
            )
    step = steps[rows_of, arrays[STEP].astype(int)]
    moved = {**arrays, TASK: moved_to[rows_of], STEP: step}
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
    order = np.argsort(raw[TASK], kind="stable")
    found, starts = np.unique(raw[TASK][order], return_index=True)
    positions = dict(zip(found.tolist(), np.split(order, starts[1:]), strict=False))
    parts, terms = list[Answers](), study.terms()

    def taken(at: np.ndarray) -> dict[str, np.ndarray]:
        return {name: each[at] for name, each in raw.items()}

    for task in study.tasks.values():
        if task.cells and task.number in positions:
            frame = _of_cells(study, task, pd.DataFrame(taken(positions.pop(task.number))), terms)
            frame, invalid = property_rows.complete(frame, terms)
            parts.append(Answers(tables.from_properties(frame, study.record.lead), invalid))
    tasks = sorted(study.tasks.values(), key=lambda task: task.name)
    names = _Names(study, scales)
    for piece in _pieces(positions[task.number] for task in tasks if task.number in positions):
        parts.append(Answers(*kind_rows.complete(names.of(taken(piece)), terms)))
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
    frames, failures = [dict.fromkeys((*KEY, "scale", "estimate"), np.empty(0))], []
    for shard in shards:
        mark(held, shard.spans, True)
        kept = is_wanted(*(shard.arrays[name].astype(int) for name in (TASK, STEP, "replicate")))
        frames.append({name: each[kept] for name, each in shard.arrays.items()})
        for method, (name,), replicate, *rest in shard.notes["failures"]:
            task = study.tasks.get(name)
            if task and method in steps[task.number]:
                if is_wanted(task.number, steps[task.number][method], replicate):
                    failures.append(Failure(method, task.places_of(replicate), replicate, *rest))
        for table in (wanted, held):
            mark(table, shard.spans, False)
    raw, sizes = {}, [len(each[TASK]) for each in frames]
    for name in dict.fromkeys(name for frame in frames for name in frame):
        parts = [
            f.pop(name) if name in f else np.full(n, nan)
            for f, n in zip(frames, sizes, strict=True)
        ]
        raw[name] = np.concatenate(parts).astype(np.int32 if name in KEY else float, copy=False)
    return raw, failures


class _Names:
    """What the positions in the raw rows of scenarios stand for."""

    def __init__(self, study: Study, scales: Scales) -> None:
        tasks = list(study.tasks.values())
        self._sizes = np.array([task.n or nan for task in tasks])
        self._scenarios = self._coded([[task.name] for task in tasks])
        self._methods = self._coded([[each.name for each in task.methods] for task in tasks])
        self._estimands = self._coded([task.estimands for task in tasks])
        self._truths = np.full(self._estimands[0].shape, nan)
        self._scales = np.zeros(self._truths.shape, int)
        for task in (each for each in tasks if not each.cells):
            own = [study.number_of(task.name, name) for name in task.estimands]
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
        return codes, rows.categories(tuple(names))

    def of(self, raw: dict[str, np.ndarray]) -> rows.Table:
        task, step, estimand = (raw[name] for name in (TASK, STEP, ESTIMAND))
        given, leads = raw["scale"], step == 0
        self._scales[task[leads], estimand[leads]] = given[leads]
        scale = np.where(np.isnan(given), self._scales[task, estimand], given).astype(int)

        def named(coded: tuple[np.ndarray, Any], at: Any) -> pd.Categorical:
            return pd.Categorical.from_codes(coded[0][task, at], dtype=coded[1], validate=False)

        kinds = np.full(len(task), "", object)
        for kind in (present := _kinds(rows.numbers(raw, CODE))):
            kinds[raw[CODE] == registry.CODES[kind.name]] = kind.name
        spent = [TASK, STEP, ESTIMAND, CODE, "scale", "covered", "rejected"]
        return dict(
            {name: each for name, each in raw.items() if name not in spent},
            replicate=raw["replicate"].astype(np.int64),
            implementation=named(self._methods, step),
            scenario=named(self._scenarios, 0),
            estimand=named(self._estimands, estimand),
            inference_scale=pd.Categorical.from_codes(
                scale, dtype=rows.categories(SCALES), validate=False
            ),
            truth=np.fmax(rows.numbers(raw, "truth"), self._truths[task, estimand]),
            n=self._sizes[task],
            **({KIND: kinds} if present else {}),
        )


def _of_cells(study: Study, task: StudyTask, raw: pd.DataFrame, terms: Terms) -> pd.DataFrame:
    parts = []
    for key, (estimand, replicates) in task.cells.items():
        own = raw[
            (raw[ESTIMAND] == task.estimands.index(estimand)) & (raw["replicate"] < replicates)
        ]
        truth = np.fmax(rows.numbers(own, "truth"), study.number_of("/".join(key), estimand))
        own = own.assign(truth=truth)
        if kinds := _kinds(rows.numbers(own, CODE)):
            own = _as_a_cell_reads_it(own, kinds, terms)
        scale = np.array(SCALES, object)[own["scale"].to_numpy(int)]
        parts.append(own.assign(property=key[0], cell=key[1], inference_scale=scale))
    frame = pd.concat(parts, ignore_index=True).astype({"replicate": "int64"})
    return frame.drop(columns=[TASK, STEP, ESTIMAND, "scale", CODE], errors="ignore")


def _kinds(codes: np.ndarray) -> list[Kind]:
    return [kind for kind in registry.KINDS.values() if (codes == registry.CODES[kind.name]).any()]


def _as_a_cell_reads_it(own: pd.DataFrame, kinds: Sequence[Kind], terms: Terms) -> pd.DataFrame:
    """Such a row has no estimate. Its truth stands in, so that no clause on an error can pass."""
    if kinds[1:] or own[CODE].isna().any():
        raise StudyError("a cell's fit must give the same kind of answer in every replicate")
    with np.errstate(all="ignore"):
        whole = {**own, **kinds[0].derived(partial(rows.numbers, own), terms.margins, terms.seed)}
    read = kinds[0].in_a_cell(partial(rows.numbers, whole))
    truth, main = (
        np.nan_to_num(rows.numbers(own, "truth")),
        rows.numbers(whole, kinds[0].columns[0]),
    )
    return own[[*KEY, "scale"]].assign(truth=truth, estimate=truth + 0 * main, **read)
