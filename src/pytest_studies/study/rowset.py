"""A study's rows and failure records: from shards, from evidence, or from both."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from pytest_studies.evidence import tables
from pytest_studies.judging import primary, properties, property_rows, rows
from pytest_studies.judging.results import Judgement
from pytest_studies.judging.terms import SCALES
from pytest_studies.runtime.checkpoints import Shard
from pytest_studies.study.model import Study
from pytest_studies.study.raw import FIELDS
from pytest_studies.study.tasks import Task

Record = dict[str, object]
Scales = Mapping[tuple[str, str], str]
#: A table's rows are chosen by their implementation, their scenario or cell, and their replicate.
Chooser = Callable[[pd.Series, pd.Series, pd.Series], pd.Series]


@dataclass(frozen=True)
class Part:
    """The valid rows of the scenarios, or of the fitted property cells, and their records."""

    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    records: Sequence[Record] = ()

    def __add__(self, other: Part) -> Part:
        frames = [frame for frame in (self.frame, other.frame) if len(frame)] or [self.frame]
        frame = pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
        return Part(frame, [*self.records, *other.records])

    @cached_property
    def places(self) -> pd.Series:
        """Each row's scenario, or its `family/cell`."""
        if "scenario" in self.frame:
            return self.frame["scenario"].astype(object)
        return self.frame["property"].astype(object) + "/" + self.frame["cell"].astype(object)

    def where(self, choose: Chooser, subject: str) -> Part:
        frame, records = self.frame, []
        if len(frame):
            methods = frame.get("implementation", pd.Series(subject, index=frame.index))
            frame = frame[choose(methods, self.places, frame["replicate"])]
        if self.records:
            spread = pd.DataFrame(self.records)
            spread = spread.assign(scenarios=spread["scenarios"].str.split(";")).explode(
                "scenarios"
            )
            kept = spread[
                choose(
                    spread["implementation"], spread["scenarios"], spread["replicate"]
                ).to_numpy()
            ]
            joined = kept["scenarios"].groupby(level=0).agg(";".join)
            records = [{**self.records[index], "scenarios": text} for index, text in joined.items()]
        return Part(frame.reset_index(drop=True), records)


@dataclass(frozen=True)
class RowSet:
    scenarios: Part = field(default_factory=Part)
    cells: Part = field(default_factory=Part)

    def __add__(self, other: RowSet) -> RowSet:
        return RowSet(self.scenarios + other.scenarios, self.cells + other.cells)

    def where(self, choose: Chooser, subject: str) -> RowSet:
        return RowSet(self.scenarios.where(choose, subject), self.cells.where(choose, subject))

    @property
    def records(self) -> list[Record]:
        return [*self.scenarios.records, *self.cells.records]

    @property
    def charged(self) -> list[str]:
        """The implementations that lost replicates."""
        return sorted({str(each["charged_to"]) for each in self.records})

    def scales(self, subject: str) -> Scales:
        """The subject's inference scale for each scenario and estimand."""
        frame = self.scenarios.frame
        if not len(frame):
            return {}
        own = frame.loc[
            frame["implementation"] == subject, ["scenario", "estimand", "inference_scale"]
        ]
        return {(s, e): scale for s, e, scale in own.drop_duplicates().itertuples(index=False)}


def places_of(task: Task) -> list[str]:
    return ["/".join(key) for key in task.cells] or [task.name]


def _gather(shards: Iterable[Shard], wanted: np.ndarray) -> tuple[pd.DataFrame, list[list]]:
    """The raw rows and records of the wanted replicates, each from one shard only."""
    wanted, blocks, records = wanted.copy(), [], []
    extras: dict[str, list[tuple[int, np.ndarray]]] = {}
    count = 0
    for shard in shards:
        ids = shard.arrays[""][:, 1].astype(int)
        keep = (ids < len(wanted)) & wanted[np.minimum(ids, len(wanted) - 1)]
        blocks.append(shard.arrays[""][keep])
        for name in shard.arrays.keys() - {""}:
            extras.setdefault(name, []).append((count, shard.arrays[name][keep]))
        count += len(blocks[-1])
        records += [r for r in shard.notes["records"] if r[0] < len(wanted) and wanted[r[0]]]
        wanted[shard.start : shard.stop] = False
    frame = pd.DataFrame(np.concatenate([np.empty((0, len(FIELDS))), *blocks]), columns=FIELDS)
    for name in sorted(extras):
        column = np.full(count, np.nan)
        for start, values in extras[name]:
            column[start : start + len(values)] = values
        frame[name] = column
    unused = [name for name in FIELDS[5:] if frame[name].isna().all()]
    return frame.drop(columns=unused).astype(dict.fromkeys(FIELDS[:3], "int64")), records


def from_shards(
    study: Study, task: Task, shards: Iterable[Shard], ids: np.ndarray, scales: Scales | None = None
) -> RowSet:
    """The checked rows of these replicates of a task. `scales` are the subject's, if not fitted."""
    wanted = np.zeros(ids.max() + 1, bool)
    wanted[ids] = True
    raw, failed = _gather(shards, wanted)
    names, records = study.implementations(task), []
    for replicate, step, kind, error_type, message, _ in failed:
        cells = [key for key, (_, replicates) in task.cells.items() if replicate < replicates]
        places = ";".join(map("/".join, cells)) or task.name
        charged = names[0 if kind == "paired_input_missing" else step]
        values = names[step], places, replicate, "", kind, error_type, message, charged
        records.append(dict(zip(rows.RECORD_COLUMNS, values, strict=True)))
    if task.cells:
        frame, invalid = property_rows.complete(_cell_rows(study, task, raw), study.terms())
        return RowSet(cells=Part(frame, records + invalid))
    frame, invalid = rows.complete(_scenario_rows(study, task, raw, scales or {}), study.terms())
    return RowSet(scenarios=Part(frame, records + invalid))


def _names(names: Sequence[str], codes: object) -> np.ndarray:
    return np.array(names, object)[np.asarray(codes, int)]


def _scenario_rows(study: Study, task: Task, raw: pd.DataFrame, scales: Scales) -> pd.DataFrame:
    estimands, codes = task.estimands, raw["estimand"].to_numpy()
    inherited = np.array([SCALES.index(scales.get((task.name, e), SCALES[0])) for e in estimands])
    own = raw[raw["step"] == 0]
    inherited[own["estimand"]] = own["scale"]
    if not study.record.truth_varies_by_replicate:
        raw["truth"] = np.array([task.scenario.truth[name] for name in estimands], float)[codes]
    elif "truth" not in raw:
        raw["truth"] = np.nan
    frame = raw.assign(
        implementation=_names(study.implementations(task), raw["step"]),
        scenario=_names([task.name], np.zeros(len(raw))),
        estimand=_names(estimands, codes),
        inference_scale=_names(
            SCALES, np.where(raw["scale"].isna(), inherited[codes], raw["scale"])
        ),
        n=task.n,
    )
    return frame.drop(columns=["step", "scale", "covered", "rejected"], errors="ignore")


def _cell_rows(study: Study, task: Task, raw: pd.DataFrame) -> pd.DataFrame:
    parts = []
    for key, (estimand, replicates) in task.cells.items():
        own = raw[
            (raw["estimand"] == task.estimands.index(estimand)) & (raw["replicate"] < replicates)
        ]
        varies = study.record.truth_varies_by_replicate
        truth = own.get("truth", np.nan) if varies else study.truth_of(key)
        scale = _names(SCALES, own["scale"])
        parts.append(own.assign(property=key[0], cell=key[1], truth=truth, inference_scale=scale))
    return pd.concat(parts, ignore_index=True).drop(columns=["step", "estimand", "scale"])


def from_evidence(study: Study, folder: Path, recorded: Iterable[str]) -> RowSet:
    """The published rows, less the derived controls, which are derived anew."""

    def part(rows_file: str, records_file: str) -> Part:
        frame, records = (
            tables.read(folder / name) if name in recorded else pd.DataFrame()
            for name in (rows_file, records_file)
        )
        return Part(frame, records.to_dict("records"))

    fitted = ["/".join(key) for key in study.cell_tasks]
    cells = part(properties.ROWS, properties.RECORDS)
    cells = cells.where(lambda _, place, __: place.isin(fitted), study.record.subject)
    return RowSet(part(primary.ROWS, primary.RECORDS), cells)


def requested(study: Study, without: Iterable[str] = ()) -> dict[primary.Key, np.ndarray]:
    """The replicates of each declared implementation, scenario and estimand."""
    ids = np.arange(study.record.replicates)
    return {
        (implementation, name, estimand): ids
        for name, scenario in study.record.scenarios.items()
        for implementation in study.implementations(study.tasks[name])
        if implementation not in without
        for estimand in scenario.truth
    }


def property_table(study: Study, part: Part) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of every cell as they are published, derived controls included, and the records."""
    frame, records = property_rows.with_derived_controls(
        part.frame, part.records, study.plan, study.terms()
    )
    return property_rows.stamped(frame, study.plan), rows.records_frame(records)


def judge(study: Study, found: RowSet, without: Sequence[str] = ()) -> Judgement:
    """Every verdict and table of a study. `without` names references that did not run."""
    terms, frame = study.terms(without), rows.in_order(found.scenarios.frame)
    records = rows.records_frame(found.scenarios.records)
    judgement = primary.judge_rows(frame, records, requested(study, without), terms)
    if not study.record.cells:
        return judgement
    return judgement | properties.judge_properties(
        *property_table(study, found.cells), study.plan, terms
    )
