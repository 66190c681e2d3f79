"""Between a study's one table of answers and the tables of its evidence."""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from pytest_studies.deferred import pd
from pytest_studies.engine.table import Answers
from pytest_studies.judging import primary, properties, property_rows, rows
from pytest_studies.judging.plan import Plan
from pytest_studies.judging.results import Judgement
from pytest_studies.judging.sample import CellRows
from pytest_studies.judging.terms import SCALES
from pytest_studies.study.model import Study

#: What a property row repeats of its cell's declaration.
_DECLARED = ["role", "n", "requested_replicates", "failed_replicates", "label", "kind"]
#: What stands before a factor's name, in a table that has another column of that name.
_FACTOR = "factor_"
Frames = Mapping[str, "pd.DataFrame"]


def from_properties(frame: pd.DataFrame, lead: str) -> pd.DataFrame:
    """Property rows in the table of answers. They are on the inference scale already."""
    return frame.drop(columns=[*property_rows.KEY, *_DECLARED], errors="ignore").assign(
        implementation=lead,
        scenario=frame["property"].astype(object) + "/" + frame["cell"].astype(object),
        estimand="",
        inference_estimate=frame["estimate"],
        inference_scale=SCALES[0],
    )


def keyed_by_cell(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows of property cells, with the two parts of their place."""
    codes, places = pd.factorize(frame["scenario"])
    parts = np.array([place.split("/", 1) for place in places], object).reshape(-1, 2)[codes]
    return frame.assign(property=parts[:, 0], cell=parts[:, 1])


def _part(answers: Answers, places: Collection[str], columns: Collection[str]) -> Answers:
    """The answers of some places, with these columns and whatever else they fill."""
    frame, inside = answers.rows, answers.rows["scenario"].isin(places)
    frame = frame if inside.all() else frame[inside]
    unused = [name for name in frame if name not in columns and frame[name].isna().all()]
    failures = [
        dataclasses.replace(each, places=own)
        for each in answers.failures
        if (own := tuple(place for place in each.places if place in places))
    ]
    return Answers(frame.drop(columns=unused) if unused else frame, failures)


def _fitted_cells(study: Study) -> set[str]:
    return {"/".join(key) for key in study.cell_tasks}


def property_table(study: Study, answers: Answers, plan: Plan) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of a plan's cells as published, derived controls included, and their records."""
    places = {str(each) for each in plan.cells if each.base is None}
    own = _part(answers, places, [*rows.KEY, *property_rows.COLUMNS])
    spent = [*rows.KEY, "inference_estimate", "inference_scale"]
    frame = keyed_by_cell(own.rows).drop(columns=spent, errors="ignore")
    frame, failures = property_rows.with_derived_controls(frame, own.failures, plan, study.terms())
    return property_rows.stamped(frame, plan), rows.records_frame(failures)


def of_scenarios(study: Study, answers: Answers) -> Answers:
    return _part(answers, study.record.scenarios, rows.COLUMNS)


def scenario_table(study: Study, answers: Answers) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of the scenarios as they are published, and their records."""
    own = of_scenarios(study, answers)
    return rows.in_order(own.rows), rows.records_frame(own.failures)


def requested(
    study: Study, scenarios: Iterable[str], without: Collection[str]
) -> dict[primary.Key, np.ndarray]:
    """The replicates of each method, scenario and estimand."""
    ids = functools.cache(np.arange)
    return {
        (method.name, task.name, estimand): ids(task.twins.get(method.name, task.replicates))
        for task in (study.tasks[name] for name in scenarios)
        for method in task.methods
        if method.name not in without
        for estimand in task.scenario.truth
    }


def cells(
    study: Study, answers: Answers, scenarios: Iterable[str], without: Collection[str] = ()
) -> dict[str, list[dict[str, CellRows]]]:
    """For each of these scenarios and each of its estimands, every method's rows."""
    wanted, found = requested(study, scenarios, without), defaultdict(list)
    own = (
        _part(answers, {key[1] for key in wanted}, rows.COLUMNS)
        if study.cells or study.is_lenient
        else answers
    )
    records = rows.records_frame(own.failures)
    for (name, _), each in primary.cells(own.rows, records, wanted, study.terms(without)):
        found[name].append(each)
    return found


def judge(
    study: Study, answers: Answers, without: Collection[str] = (), *, tips: bool = True
) -> Judgement:
    """Every verdict and table of a study. `without` names the methods that did not run."""
    terms = dataclasses.replace(study.terms(without), tips=tips)
    wanted = requested(study, study.record.scenarios, without)
    judgement = primary.judge_rows(*scenario_table(study, answers), wanted, terms)
    levels = {name: each.levels for name, each in study.record.scenarios.items() if each.levels}
    judgement = with_levels(judgement, levels)
    if not study.record.cells:
        return judgement
    return judgement | properties.judge_properties(
        *property_table(study, answers, study.plan), study.plan, terms
    )


def with_levels(judgement: Judgement, by_scenario: Mapping[str, Mapping[str, Any]]) -> Judgement:
    levels = pd.DataFrame.from_dict(by_scenario, "index")
    tables = {
        name: _with_factors(each if name == primary.ROWS else _by_level(each, levels), levels)
        for name, each in judgement.tables.items()
    }
    return Judgement(judgement.verdicts, tables)


def _by_level(frame: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """A grid's table in the order of its factors' levels, with a scenario's methods together."""
    if not len(levels) or "scenario" not in frame:
        return frame
    ordered = levels.sort_values(
        list(levels), key=lambda level: level if level.dtype.kind in "biuf" else level.astype(str)
    )
    order = np.argsort(ordered.index.get_indexer(frame["scenario"]), kind="stable")
    return frame.iloc[order].reset_index(drop=True)


def _with_factors(frame: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """The table with a column for each factor, after the scenario's."""
    if not len(levels):
        return frame
    key = "scenario" if "scenario" in frame else "scenarios"
    codes, names = pd.factorize(frame[key])
    frame, own = frame.copy(deep=False), levels.reindex(list(names))
    for name in reversed(list(levels)):
        if name != "n" or name not in frame:
            column = _FACTOR + name if name in frame else name
            frame.insert(frame.columns.get_loc(key) + 1, column, own[name].array.take(codes))
        elif frame["n"].hasnans and own["n"].dtype.kind != "O":
            # A cell without rows has no size of its own.
            sizes = pd.Series(own["n"].to_numpy()[codes], dtype="Int64")
            frame["n"] = frame["n"].astype("Int64").fillna(sizes)
    return frame


def factors_of(described: Mapping[str, Any]) -> dict[str, bool]:
    """The factors of a manifest's design, each with whether all its levels are text."""
    found: dict[str, bool] = {}
    for scenario in described.get("scenarios", {}).values():
        for name, level in scenario.get("factors", {}).items():
            found[name] = found.get(name, True) and isinstance(level, str)
    return found


def text_columns(factors: Mapping[str, bool], header: Iterable[str]) -> list[str]:
    return [_column_of(name, list(header)) for name, is_text in factors.items() if is_text]


def _column_of(factor: str, header: Collection[str]) -> str:
    return _FACTOR + factor if _FACTOR + factor in header else factor


def from_evidence(study: Study, frames: Frames, factors: Iterable[str]) -> Answers:
    """The published rows, less the derived controls, which are derived anew."""

    def failures(name: str) -> Any:
        return rows.failures_of(frames[name][rows.RECORD_COLUMNS]) if name in frames else []

    frame = frames[primary.ROWS]
    frame = frame.drop(columns=[_column_of(name, frame) for name in factors if name != "n"])
    parts = [Answers(frame, failures(primary.RECORDS))]
    if properties.ROWS in frames:
        own = from_properties(frames[properties.ROWS], study.record.lead)
        parts.append(_part(Answers(own, failures(properties.RECORDS)), _fitted_cells(study), own))
    return Answers.joined(parts)
