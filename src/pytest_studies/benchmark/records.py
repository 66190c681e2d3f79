"""Making a parent record and its descendants. This runs in the fit process."""

from __future__ import annotations

import hashlib
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_studies.benchmark import functions
from pytest_studies.benchmark.functions import PartFunction
from pytest_studies.benchmark.spec import Operator, Origin, Part, Spec
from pytest_studies.errors import StudyError
from pytest_studies.runtime import rbridge, seeds, usercode


@dataclass(frozen=True)
class Record:
    """A series, and what the pipeline knows of it. An estimator is given only the values."""

    values: np.ndarray
    parent: int
    condition: int
    seed: int
    representation: str | None
    wants_intervals: bool

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.values.tobytes()).hexdigest()


def _call(part: Part, x: np.ndarray | None, seed: int, place: str, **supplied: Any) -> Any:
    try:
        return PartFunction.of(part)(x, seed, **supplied)
    except StudyError:
        raise
    except (Exception, SystemExit) as error:
        cause = (
            f"R: {error}" if isinstance(error, rbridge.RError) else usercode.user_traceback(error)
        )
        raise StudyError(f"{part.name} failed on {place}:\n{cause}") from None


def _series(values: Any, part: Part, place: str) -> np.ndarray:
    try:
        series = np.ascontiguousarray(values, dtype=float)
    except (TypeError, ValueError):
        series = np.empty(0)
    if series.ndim != 1 or len(series) < 2:
        raise StudyError(
            f"{part.name} must give a series of numbers, but gave "
            f"{reprlib.repr(values)} for {place}"
        )
    return series


def generated(
    spec: Spec, cell: Origin, replicate: int
) -> tuple[np.ndarray, dict[str, float], dict[str, np.ndarray]]:
    """A parent's values, its truths and its latent series."""
    place = f"replicate {replicate} of {cell.name} {cell.params}"
    answer = _call(
        cell, None, seeds.seed(spec.seed, "generate", *spec.seed_labels(cell, replicate)), place
    )
    if cell.r:
        others = {
            k: v
            for k, v in answer.items()
            if k not in ("values", "point") and isinstance(v, np.ndarray)
        }
        answer = {
            "values": answer.get("values", answer.get("point")),
            "truths": {name: each[0] for name, each in others.items() if len(each) == 1},
            "latent": {name: each for name, each in others.items() if len(each) > 1},
        }
    elif not isinstance(answer, Mapping):
        answer = dict(
            zip(
                ("values", "truths", "latent"),
                answer if isinstance(answer, tuple) else [answer],
                strict=False,
            )
        )
    try:
        truths = {
            str(name): float(value)
            for name, value in (answer.get("truths") or cell.truths or {}).items()
        }
        if not np.isfinite(list(truths.values())).all():
            raise ValueError
    except (AttributeError, TypeError, ValueError):
        raise StudyError(
            f"the truths of {place} must be a dict of finite numbers, not {answer.get('truths')!r}"
        ) from None
    return _series(answer.get("values"), cell, place), truths, answer.get("latent") or {}


def _applied(
    operator: Operator, x: np.ndarray, seed: int, latent: Mapping[str, np.ndarray], place: str
) -> np.ndarray:
    component = functions.component_of(operator)
    try:
        if component and component.resolve:
            component.resolve(operator.params | {"n": len(x)})
    except ValueError as error:
        raise StudyError(f"{operator.name} cannot be applied to {place}: {error}") from None
    if operator.kind == "oracle" and not latent:
        raise StudyError(f"{operator.name} needs latent series, and {place} has none")
    given = (
        {"latent": {k: functions.read_only(v) for k, v in latent.items()}}
        if operator.kind == "oracle"
        else {}
    )
    answer = _call(operator, x.copy(), seed, place, **given)
    return _series(
        answer.get("values", answer.get("point")) if isinstance(answer, Mapping) else answer,
        operator,
        place,
    )


def family(
    spec: Spec, cell: Origin, replicate: int, parent: int, observed: np.ndarray | None = None
) -> tuple[list[Record], dict[str, float]]:
    """A parent's records, one for each condition that it is in, and their truths."""
    values, truths, latent = (
        generated(spec, cell, replicate) if observed is None else (observed, {}, {})
    )
    labels, records, spoiled = spec.seed_labels(cell, replicate), [], {"": values}
    place = cell.series["record_id"] if cell.series else f"replicate {replicate} of {cell.name}"
    for index, condition in enumerate(spec.conditions):
        if replicate >= spec.records(cell, condition):
            continue
        first, second = (key or "" for key in condition.key)
        if condition.contamination and first not in spoiled:
            seed = seeds.seed(spec.seed, "contaminate", *labels, first)
            spoiled[first] = _applied(condition.contamination, values, seed, {}, place)
        series = spoiled[first]
        if condition.correction:
            seed = seeds.seed(spec.seed, "correct", *labels, first, second)
            series = _applied(condition.correction, series, seed, latent, place)
        seed = seeds.seed(spec.seed, "fit", *labels, first, second)
        records.append(
            Record(
                series,
                parent,
                index,
                seed,
                cell.representation,
                replicate < cell.interval_replicates,
            )
        )
    return records, truths
