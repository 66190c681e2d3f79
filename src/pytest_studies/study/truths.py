"""A scenario's truth in any form that may be declared, as one truth for each estimand."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from pytest_studies.answers import registry, unpacking, values
from pytest_studies.answers.truths import Draw, Found, Simulated
from pytest_studies.deferred import is_labelled, pd
from pytest_studies.errors import StudyError, listed, wrong
from pytest_studies.judging import kinds
from pytest_studies.runtime import seeds, usercode
from pytest_studies.study import constraints, grids
from pytest_studies.study.declare import Parts, Scenario, Settled
from pytest_studies.study.grids import LONE_ESTIMAND

_MOST_PARTS, _MOST_WRITTEN = 10_000, 50
_UNKNOWN = object()
_FORMS = "a finite number or an array of them, 'null', 'alternative', a region, simulated() or None"


def is_plain(scenario: Scenario) -> bool:
    truth = scenario.truth
    return isinstance(truth, Mapping) and all(
        values.is_number(v) and math.isfinite(v) for v in truth.values()
    )


def by_name(truth: Any) -> dict[str, Any]:
    return dict(truth) if isinstance(truth, Mapping) else {LONE_ESTIMAND: truth}


def is_valid(truth: Any) -> bool:
    if values.is_number(truth):
        return math.isfinite(truth)
    with contextlib.suppress(ValueError):
        found = np.asarray(truth)
        if found.dtype.kind in "iuf" and not (found.size and np.isfinite(found).all()):
            return False
        accepting = (kind.accepts(truth, is_drawn=False) for kind in registry.KINDS.values())
        return isinstance(truth, Simulated) or any(accepting)
    return False


class Settler:
    """Where the declaration leaves it open, one sample and one fit tell what the estimands are."""

    def __init__(self, fit: Any, alpha: float) -> None:
        self._fit, self._alpha = fit, alpha
        #: By an array's name: whether the first fit gave one answer for all of it.
        self._is_whole: dict[str, bool] = {}

    def settled(self, place: str, scenario: Scenario, name: str | None, n: int) -> Scenario:
        if isinstance(scenario, Settled):
            return scenario
        declared = _declared(scenario.truth)
        is_open = any(each is None for each in declared.values())
        sample = _first_sample(place, scenario, n) if is_open else None
        drawn = _drawn(place, scenario, declared, sample) if isinstance(sample, Draw) else {}
        if drawn and scenario.truth is None:
            declared = {}
        truth, parts = dict[str, Any](), dict[str, Parts]()
        answer = functools.partial(self._answer, place, scenario, name, n, sample)
        for whole, value in (declared | drawn).items():
            if self._is_several(whole, value, answer):
                parts[whole] = _parts(whole, value)
            own = (
                zip(parts[whole].names, value, strict=True) if whole in parts else [(whole, value)]
            )
            for estimand, each in own:
                constraints.require(f"a key of {place}.truth", estimand, constraints.Name)
                if not is_valid(each):
                    expected = "a finite number" if values.is_number(each) else _FORMS
                    raise wrong(f"{place}.truth[{estimand!r}]", each, expected)
                if estimand in truth:
                    raise StudyError(f"{place}.truth has the estimand {estimand!r} twice")
                is_scalar = isinstance(each, np.ndarray) and not each.ndim
                truth[estimand] = None if whole in drawn else each.item() if is_scalar else each
        given = {each.name: getattr(scenario, each.name) for each in dataclasses.fields(Scenario)}
        given["truth"] = truth
        return Settled(**given, drawn=tuple(drawn), parts=parts)

    def _is_several(self, whole: str, value: Any, answer: Callable[[], Any]) -> bool:
        is_flat = isinstance(value, list | tuple) and all(map(np.isscalar, value))
        if (
            not (is_flat or isinstance(value, np.ndarray) or is_labelled(value))
            or np.ndim(value) != 1
            or not len(value)
        ):
            return False
        kind = np.asarray(value).dtype.kind
        if kind not in "iuf":
            return bool(kind != "b")
        if whole not in self._is_whole:
            found = answer()
            if isinstance(found, Mapping):
                found = found.get(whole, next(iter(found.values())) if len(found) == 1 else None)
                found = unpacking.converted(found, self._alpha, bare=False)
            own = registry.kind_of(found)
            is_unknown = found is _UNKNOWN
            self._is_whole[whole] = (
                not is_labelled(value) if is_unknown else bool(own and own.holds_arrays)
            )
        return not self._is_whole[whole]

    def _answer(self, place: str, scenario: Scenario, name: str | None, n: int, sample: Any) -> Any:
        if not callable(self._fit):
            return _UNKNOWN
        sample = _first_sample(place, scenario, n) if sample is None else sample
        factors = {**scenario.factors, **({"n": n} if scenario.factors and n else {})}
        call = grids.bound(self._fit, factors, name)
        # A fit that fails here fails in the run too, which has the means to say so.
        with contextlib.suppress(Exception), _aside():
            found = call(sample.data if isinstance(sample, Draw) else sample, 0)
            return unpacking.converted(getattr(found, "estimates", found), self._alpha, bare=False)
        return _UNKNOWN


@contextlib.contextmanager
def _aside() -> Iterator[None]:
    with seeds.globals_restored(), warnings.catch_warnings(action="ignore"):
        seeds.seed_globals(0)
        yield


def _declared(truth: Any) -> dict[str, Any]:
    is_listed = isinstance(truth, list | tuple | set) and all(isinstance(e, str) for e in truth)
    if truth is not None and is_listed and truth and not any(map(is_valid, truth)):
        return dict.fromkeys(sorted(truth) if isinstance(truth, set) else truth)
    return by_name(truth)


def _first_sample(place: str, scenario: Scenario, n: int) -> Any:
    try:
        with _aside():
            return scenario.draw(np.random.default_rng(0), n)
    except Exception as error:
        details = usercode.user_traceback(error)
        raise StudyError(
            f"{place}.draw, which must tell the estimands, failed:\n{details}"
        ) from None


def _drawn(
    place: str, scenario: Scenario, declared: Mapping[str, Any], sample: Draw
) -> dict[str, Any]:
    """The truths of a sample that the scenario asks for."""
    wanted = [name for name, each in declared.items() if each is None]
    if scenario.truth is None:
        return by_name(sample.truth)
    if not isinstance(sample.truth, Mapping) and len(wanted) == 1:
        return {wanted[0]: sample.truth}
    found = {name: each for name, each in by_name(sample.truth).items() if name in wanted}
    if not found:
        given = listed(by_name(sample.truth))
        raise StudyError(f"{place}.truth names {listed(wanted)}, but its Draw has {given}")
    return found


def _parts(whole: str, value: Any) -> Parts:
    if len(value) > _MOST_PARTS:
        raise StudyError(
            f"{whole!r} has {len(value):,} estimands, and the limit is {_MOST_PARTS:,}"
        )
    is_named = is_labelled(value) and not isinstance(value.index, pd.RangeIndex)
    labels = list(value.index) if is_named else None
    if labels and whole == LONE_ESTIMAND:
        return Parts(list(map(str, labels)), labels)
    return Parts([f"{whole}[{each}]" for each in labels or range(len(value))], labels)


def of_sample(scenario: Scenario, given: Any) -> dict[str, Any]:
    """By estimand, the truths that the law drew with a sample. `given` is None if it drew none."""
    if not isinstance(scenario, Settled) or not scenario.drawn:
        raise StudyError(
            "its law returns a Draw with a truth, but the scenario has a truth of its own. Leave "
            "that out, or make it a list of the estimands' names"
        )
    given = given if isinstance(given, Mapping) else {scenario.drawn[0]: given}
    found = dict[str, Any]()
    for whole in scenario.drawn:
        value, parts = given.get(whole), scenario.parts.get(whole)
        own = {whole: value}
        if parts and value is not None:
            each = unpacking.each_of(
                value, len(parts.names), parts.labels, f"drawn truth of {whole!r}"
            )
            own = dict(zip(parts.names, each, strict=True))
        for name, each in own.items():
            if each is None or not is_valid(each):
                raise wrong(f"the truth of {name!r} that its law drew", each, "given, and finite")
        found |= own
    return found


def described(truth: Any, found: Found | None = None) -> Any:
    """A truth as a manifest has it."""
    if isinstance(truth, Simulated):
        return {"draws": truth.draws, **(found._asdict() if found else {})}
    if truth is None or values.is_number(truth):
        return None if truth is None else float(truth)
    if not np.ndim(truth):
        return str(truth)
    array = np.asarray(truth)
    if array.size <= _MOST_WRITTEN:
        return (array if array.dtype.kind == "b" else array.astype(float)).tolist()
    return {"shape": list(array.shape), "sketch": kinds.sketch(array.astype(float), 2)}
