"""Making a parent record and its descendants. This runs in the fit process."""

from __future__ import annotations

import copy
import hashlib
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytest_studies.benchmark import functions, samples
from pytest_studies.benchmark.functions import PartFunction
from pytest_studies.benchmark.spec import Operator, Origin, Part, Spec
from pytest_studies.engine import fitting
from pytest_studies.engine.design import Ingredients, Method, Sample, Task
from pytest_studies.engine.spans import Span
from pytest_studies.errors import StudyError
from pytest_studies.runtime import seeds


@dataclass(slots=True, eq=False, kw_only=True)
class Record(Sample):
    """Data under one condition, its `variant`. An estimator is given only the data."""

    truths: dict[str, float]
    representation: str | None
    wants_intervals: bool
    #: What has been simulated from a model of it, which serves every estimator that asks the same.
    simulated: dict[object, Any] = field(default_factory=dict)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(samples.numbers(self.data).tobytes()).hexdigest()


def _call(part: Part, x: Any, seed: int, place: str, **supplied: Any) -> Any:
    try:
        return PartFunction.of(part)(x, seed, **supplied)
    except StudyError:
        raise
    except (Exception, SystemExit) as error:
        raise StudyError(f"{part.name} failed on {place}:\n{fitting.details(error)}") from None


def _data(values: Any, part: Part, place: str) -> Any:
    if (data := samples.checked(values)) is None:
        raise StudyError(
            f"{part.name} must give an array of numbers, a DataFrame or a dict of them as its "
            f"values, but gave {reprlib.repr(values)} for {place}"
        )
    return data


def generated(
    spec: Spec, cell: Origin, replicate: int
) -> tuple[Any, dict[str, float], dict[str, np.ndarray]]:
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
    return _data(answer.get("values"), cell, place), truths, answer.get("latent") or {}


def _applied(operator: Operator, x: Any, seed: int, latent: Mapping[str, Any], place: str) -> Any:
    component = functions.component_of(operator)
    try:
        if component and not samples.is_series(x):
            raise ValueError("it needs one series")
        if component and component.resolve:
            component.resolve(operator.params | {"n": len(x)})
    except ValueError as error:
        raise StudyError(f"{operator.name} cannot be applied to {place}: {error}") from None
    if operator.kind == "oracle" and not latent:
        raise StudyError(f"{operator.name} needs latent series, and {place} has none")
    given = {"latent": {k: samples.read_only(np.asarray(v)) for k, v in latent.items()}}
    answer = _call(
        operator, copy.deepcopy(x), seed, place, **given if operator.kind == "oracle" else {}
    )
    if isinstance(answer, Mapping) and not (isinstance(x, Mapping) and answer.keys() == x.keys()):
        answer = answer.get("values", answer.get("point", answer))
    return _data(answer, operator, place)


def key_of(cell: Origin) -> str:
    """Unlike its name, this stays as other cells are added."""
    return str(cell.series["record_id"]) if cell.series else cell.key


@dataclass(eq=False)
class OriginTask(Task):
    """A generator's cell, or an observed series. A replicate is a parent with its descendants."""

    spec: Spec
    observed: np.ndarray | None = None

    @property
    def places(self) -> list[str]:
        return [self.spec.place(self.number, v) for v in range(len(self.spec.conditions))]

    @property
    def key(self) -> str:
        return key_of(self.spec.cells[self.number])

    @property
    def variants(self) -> int:
        return len(self.spec.conditions)

    def places_in(self, span: Span) -> list[str]:
        return [self.spec.place(self.number, v) for v in span.variants]

    def samples_in(self, span: Span) -> int:
        spec, cell = self.spec, self.spec.cells[self.number]
        return sum(
            span.between(0, spec.records(cell, spec.conditions[v])).size for v in span.variants
        )

    def ingredients(self) -> Ingredients:
        spec, cell = self.spec, self.spec.cells[self.number]
        # A limit that reaches every replicate goes on doing so as more are added.
        limits = [
            n if n < cell.replicates else None
            for n in (cell.stress_replicates, cell.interval_replicates)
        ]
        about = cell.truths, cell.representation
        streams = spec.seed, spec.seed_labels(cell, 0)
        return functions.ingredients(
            [] if cell.series else [cell], [streams, limits, about], self.observed
        )

    def data(self, replicate: int) -> Any:
        """The parent alone, whatever the conditions."""
        cell = self.spec.cells[self.number]
        return self.observed if cell.series else generated(self.spec, cell, replicate)[0]

    def draw(self, replicate: int) -> list[Record]:
        """A parent's records, one for each condition that it is in."""
        spec, cell = self.spec, self.spec.cells[self.number]
        values, truths, latent = (
            (self.observed, {}, {}) if cell.series else generated(spec, cell, replicate)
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
            data = spoiled[first]
            if condition.correction:
                seed = seeds.seed(spec.seed, "correct", *labels, first, second)
                data = _applied(condition.correction, data, seed, latent, place)
            records.append(
                Record(
                    task=self,
                    replicate=replicate,
                    data=data,
                    seed=seeds.seed(spec.seed, "fit", *labels, first, second),
                    variant=index,
                    size=samples.numbers(data).size,
                    truths=truths,
                    representation=cell.representation,
                    wants_intervals=replicate < cell.interval_replicates,
                )
            )
        return records


def tasks_of(
    spec: Spec, methods: Sequence[Method] = (), observed: Sequence[np.ndarray] = ()
) -> list[OriginTask]:
    return [
        OriginTask(name, g, cell.replicates, methods, spec, observed[g] if observed else None)
        for g, (name, cell) in enumerate(zip(spec.cell_names, spec.cells, strict=True))
    ]
