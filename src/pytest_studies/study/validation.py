"""Checking a declaration, field by field."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_studies.errors import StudyError, finite_number, nearest, one_of, whole_number, wrong
from pytest_studies.judging.margins import Margins
from pytest_studies.judging.terms import COMPARISON_KINDS, check_tolerance
from pytest_studies.study.declare import (
    Amendment,
    Cell,
    PyReference,
    Reference,
    RReference,
    Scenario,
    StudyRecord,
)

MOST_REPLICATES = 10_000_000
_MOST_N = 10**12
_SWITCHES = ("calibrated", "conservative", "point_only", "truth_varies_by_replicate")
_PATHS = (str, os.PathLike)


def check(record: StudyRecord) -> None:
    """Raise `StudyError`, naming the field and the value, for the first fault of a record."""
    slug = record.slug
    if not isinstance(slug, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", slug):
        raise wrong("slug", slug, "a folder name of letters, digits, '.', '_' and '-'")
    try:
        _check_design(record)
        _check_references(record)
        _check_failures(record)
        _check_publication(record)
        for cell in _list_of("cells", record.cells, Cell):
            _check_cell(cell, record)
    except StudyError as error:
        raise StudyError(f"study {slug!r}: {error}") from None


def _name(field: str, value: object, forbidden: Iterable[str] = (";", "::")) -> None:
    forbidden = tuple(forbidden)
    is_text = isinstance(value, str) and value.isprintable() and value == value.strip() != ""
    if not is_text or any(part in str(value) for part in forbidden):
        raise wrong(field, value, f"a name without {' or '.join(map(repr, forbidden))}")


def _text(field: str, value: object) -> None:
    if not isinstance(value, str) or not value.strip():
        raise wrong(field, value, "some text")


def _function(field: str, value: object) -> None:
    if not callable(value):
        raise wrong(field, value, "a function")


def _list_of(field: str, values: Any, kind: Any, noun: str = "") -> list:
    if not isinstance(values, list | tuple):
        raise wrong(field, values, "a list")
    for value in values:
        if not isinstance(value, kind):
            raise wrong(f"each entry of {field}", value, noun or f"a {kind.__name__}")
    return list(values)


def _mapping(field: str, value: Any, *, empty: bool = True) -> Mapping:
    if not isinstance(value, Mapping) or not (value or empty):
        raise wrong(field, value, "a dict" if empty else "a dict with at least one entry")
    return value


def _known(field: str, name: object, known: Iterable[str]) -> None:
    known = list(known)
    if name not in known:
        raise StudyError(f"{field} names {name!r}, which is not declared. {nearest(name, known)}")


def _check_design(record: StudyRecord) -> None:
    for switch in _SWITCHES:
        if not isinstance(getattr(record, switch), bool):
            raise wrong(switch, getattr(record, switch), "True or False")
    chosen = [switch for switch in _SWITCHES[:3] if getattr(record, switch)]
    if len(chosen) > 1:
        raise StudyError(f"{' and '.join(chosen)} cannot be true together")
    _function("fit", record.fit)
    _name("subject", record.subject)
    whole_number("replicates", record.replicates, 2, MOST_REPLICATES)
    whole_number("seed", record.seed, -(2**128), 2**128)
    if record.n is not None:
        whole_number("n", record.n, 1, _MOST_N)
    if not isinstance(record.margins, Margins):
        raise wrong("margins", record.margins, "a Margins")
    for name, scenario in _mapping("scenarios", record.scenarios, empty=False).items():
        _name("a key of scenarios", name)
        _check_scenario(f"scenarios[{name!r}]", scenario, record)
        if scenario.n is None and record.n is None:
            raise StudyError(f"n is missing: give it to the study or to scenarios[{name!r}]")
    _mapping("rules", record.rules)
    for name in ("witness", "summarizer"):
        if getattr(record, name) is not None:
            _function(name, getattr(record, name))


def _check_scenario(field: str, scenario: object, record: StudyRecord) -> None:
    if not isinstance(scenario, Scenario):
        raise wrong(field, scenario, "a Scenario")
    _function(f"{field}.draw", scenario.draw)
    if scenario.n is not None:
        whole_number(f"{field}.n", scenario.n, 1, _MOST_N)
    for estimand, truth in _mapping(f"{field}.truth", scenario.truth, empty=False).items():
        _name(f"an estimand of {field}", estimand)
        if not record.truth_varies_by_replicate:
            finite_number(f"{field}.truth[{estimand!r}]", truth)


def _check_references(record: StudyRecord) -> None:
    kinds = (RReference, PyReference)
    references = _list_of("references", record.references, kinds, "an RReference or a PyReference")
    if references and record.truth_varies_by_replicate:
        raise StudyError("a study with truth_varies_by_replicate cannot have references")
    for reference in references:
        _name("a reference's name", reference.name)
        _check_reference(f"references[{reference.name!r}]", reference, record)
    for name, count in Counter([record.subject, *(each.name for each in references)]).items():
        if count > 1:
            raise StudyError(f"the name {name!r} is repeated among the subject and the references")


def _check_reference(field: str, reference: Reference, record: StudyRecord) -> None:
    if reference.scenarios is not None:
        if not _list_of(f"{field}.scenarios", reference.scenarios, str):
            raise wrong(f"{field}.scenarios", reference.scenarios, "None or at least one name")
        for name in reference.scenarios:
            _known(f"{field}.scenarios", name, record.scenarios)
    cells = [(s, e) for s in record.scenarios_of(reference) for e in record.scenarios[s].truth]
    one_of(f"{field}.comparison", reference.comparison, COMPARISON_KINDS)
    overrides = f"{field}.comparison_overrides"
    for key, kind in _mapping(overrides, reference.comparison_overrides).items():
        _known(overrides, key, {f"{s}:{e}" for s, estimand in cells for e in (estimand, "*")})
        one_of(f"{overrides}[{key!r}]", kind, COMPARISON_KINDS)
    for name in _list_of(f"{field}.incomparable_se", reference.incomparable_se, str):
        _known(f"{field}.incomparable_se", name, {estimand for _, estimand in cells})
    kinds = [reference.comparison, *reference.comparison_overrides.values()]
    check_tolerance(f"{field}.tolerance", reference.tolerance, kinds)
    if not isinstance(reference.unmatched, Mapping | str):
        _list_of(f"{field}.unmatched", reference.unmatched, str)
    _list_of(f"{field}.sources", reference.sources, _PATHS, "a path")
    if reference.pending is not None:
        _text(f"{field}.pending, the reason,", reference.pending)
    if isinstance(reference, PyReference):
        if not reference.pending:
            _function(f"{field}.fit", reference.fit)
    elif isinstance(reference, RReference):
        if not isinstance(reference.script, _PATHS):
            raise wrong(f"{field}.script", reference.script, "a path")
        for package, version in _mapping(f"{field}.packages", reference.packages).items():
            _text(f"a key of {field}.packages", package)
            _text(f"{field}.packages[{package!r}], a version,", version)
        for name in _mapping(f"{field}.args", reference.args):
            _text(f"a key of {field}.args", name)


def _check_failures(record: StudyRecord) -> None:
    bounds = {"failure_bound": record.failure_bound}
    if isinstance(record.failure_bound, Mapping):
        for name in record.failure_bound:
            _known("failure_bound", name, [record.subject, *(r.name for r in record.references)])
        bounds = {f"failure_bound[{name!r}]": b for name, b in record.failure_bound.items()}
    for field, bound in bounds.items():
        if not 0 <= finite_number(field, bound) <= 0.05:
            raise wrong(field, bound, "from 0 to 0.05")
    for kind in _list_of("recorded_errors", record.recorded_errors, type, "an exception type"):
        if not issubclass(kind, Exception) or kind is Exception:
            raise wrong("each entry of recorded_errors", kind, "a particular kind of Exception")
    if record.timeout is not None and finite_number("timeout", record.timeout) <= 0:
        raise wrong("timeout", record.timeout, "a positive number of seconds")


def owner_and_reason(item: str, entry: object) -> tuple[str, str]:
    """A red cell's entry: a pair, a dict with those two keys, or the text "owner: reason"."""
    parts: object = entry
    if isinstance(entry, Mapping):
        parts = entry.get("owner"), entry.get("reason")
    elif isinstance(entry, str):
        parts = entry.split(":", 1)
    match parts:
        case [str(owner), str(reason)] if owner.strip() and reason.strip():
            return owner.strip(), reason.strip()
    raise wrong(f"red_cells[{item!r}]", entry, "a pair (owner, reason)")


def _check_publication(record: StudyRecord) -> None:
    one_of("publication_policy", record.publication_policy, ("gated", "reporting"))
    for item, entry in _mapping("red_cells", record.red_cells).items():
        owner_and_reason(item, entry)
    if record.red_cells and record.publication_policy != "reporting":
        raise StudyError("red_cells needs publication_policy='reporting'")
    for amendment in _list_of("amendments", record.amendments, Amendment):
        _text("an amendment's reason", amendment.reason)
    _list_of("optional_packages", record.optional_packages, str)
    for field in ("modules", "known_gaps"):
        _list_of(field, getattr(record, field), _PATHS, "a path")
    for field in ("descriptions", "comparator_survey"):
        for key, text in _mapping(field, getattr(record, field)).items():
            _text(f"{field}[{key!r}]", text)
    if not isinstance(record.limitations, str):
        _list_of("limitations", record.limitations, str)
    if record.document is not None and not isinstance(record.document, _PATHS):
        _list_of("document", record.document, _PATHS, "a path")


def _check_cell(cell: Cell, record: StudyRecord) -> None:
    _name("a cell's family", cell.family, (";", "::", "/"))
    _name("a cell's name", cell.name)
    field = f"cells[{cell.family}/{cell.name}]"
    one_of(f"{field}.role", cell.role, ("positive", "control", "diagnostic"))
    bound = cell.efficiency_bound
    if bound is not None and finite_number(f"{field}.efficiency_bound", bound) <= 0:
        raise wrong(f"{field}.efficiency_bound", bound, "positive")
    if cell.power is not None and not 0 <= finite_number(f"{field}.power", cell.power) <= 1:
        raise wrong(f"{field}.power", cell.power, "from 0 to 1")
    if cell.base is not None:
        fitted = [c.name for c in record.cells if c.family == cell.family and c.base is None]
        _known(f"{field}.base", cell.base, fitted)
        for name in ("scenario", "estimand", "fit", "n", "replicates", "verdict_replicates"):
            if getattr(cell, name) is not None:
                raise wrong(f"{field}.{name}", getattr(cell, name), "left to its base")
        return
    if isinstance(cell.scenario, Scenario):
        _check_scenario(f"{field}.scenario", cell.scenario, record)
    elif cell.scenario is not None:
        _known(f"{field}.scenario", cell.scenario, record.scenarios)
    elif len(record.scenarios) > 1:
        raise StudyError(f"{field}.scenario is missing, and the study has several")
    scenario = record.law_of(cell)[1]
    if cell.estimand is not None:
        _known(f"{field}.estimand", cell.estimand, scenario.truth)
    elif len(scenario.truth) > 1:
        raise StudyError(f"{field}.estimand is missing, and its scenario has several")
    if cell.fit is not None:
        _function(f"{field}.fit", cell.fit)
    size = next((n for n in (cell.n, scenario.n, record.n) if n is not None), None)
    whole_number(f"{field}.n", size, 1, _MOST_N)
    replicates = record.replicates if cell.replicates is None else cell.replicates
    whole_number(f"{field}.replicates", replicates, 2, MOST_REPLICATES)
    if cell.verdict_replicates is not None:
        whole_number(f"{field}.verdict_replicates", cell.verdict_replicates, 2, replicates)
