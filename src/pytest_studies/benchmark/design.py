"""A benchmark as a design for the engine."""

from __future__ import annotations

import importlib.metadata
import math
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_studies.benchmark import functions, inherited, records, samples
from pytest_studies.benchmark.draws import KEPT_VALUES
from pytest_studies.benchmark.estimation import Estimation
from pytest_studies.benchmark.fits import FIELDS, Fits, width
from pytest_studies.benchmark.records import Record
from pytest_studies.benchmark.replies import Fitted
from pytest_studies.benchmark.spec import Spec
from pytest_studies.engine.batching import BATCH_VALUES
from pytest_studies.engine.design import Design, Ingredients, Lost, Scope
from pytest_studies.engine.shards import Held, Shard
from pytest_studies.engine.spans import Span

if TYPE_CHECKING:
    from pytest_studies.engine.table import Answers

_LIBRARIES = ("pytest-studies", "numpy", "scipy", "pywavelets")


@dataclass(frozen=True)
class Supplies:
    """What the fits need beside the manifest. Models are by estimator's label."""

    timeout: float | None = None
    observed: Sequence[np.ndarray] = ()
    models: Mapping[str, bytes] = field(default_factory=dict)
    #: The estimators that must load in every fit process.
    loaded: Sequence[str] = ()


class BenchmarkDesign(Design):
    """An invalid estimate is a result. An error, a crash or a timeout costs only its own fit."""

    records_crashes = True

    def __init__(
        self, spec: Spec, supplies: Supplies, folder: Path = Path(), scope: Scope | None = None
    ) -> None:
        self.spec, self._supplies, self.scope = spec, supplies, scope
        operators = *spec.contaminations, *spec.corrections
        self.draws_in_r = any(part.r for part in (*spec.cells, *operators))
        self.folder, self.timeout = folder, supplies.timeout
        draws = sum({each.settings["n_bootstrap"] for each in spec.methods})
        self.batch = min(BATCH_VALUES, 1 + KEPT_VALUES // (1 + draws))
        self._methods = [Estimation(spec, m, supplies.models.get(m.label)) for m in spec.methods]
        self.tasks = records.tasks_of(spec, self._methods, supplies.observed)

    @cached_property
    def variants(self) -> list[str]:
        return inherited.conditions(self.spec)

    def ingredients(self, variant: int) -> Ingredients | None:
        condition = self.spec.conditions[variant]
        operators = [each for each in (condition.contamination, condition.correction) if each]
        is_drawn = self.spec.include_raw or bool(condition.correction)
        return functions.ingredients(operators, [is_drawn, [each.kind for each in operators]])

    def rules(self) -> object:
        spec = self.spec
        return (
            self.timeout,
            spec.confirmation is None,
            spec.is_timed,
            spec.report.include_raw_exports,
        )

    def of_laws(self) -> BenchmarkDesign:
        return BenchmarkDesign(self.spec, Supplies(observed=self._supplies.observed), self.folder)

    def parcel(self) -> Callable[[], Design]:
        return partial(BenchmarkDesign, self.spec, self._supplies)

    def load(self) -> dict[str, Any]:
        _ = [each.function for each in self._methods if each.name in self._supplies.loaded]
        versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
        return {"python": platform.python_version(), **versions}

    def is_loss(self, error: BaseException) -> bool:
        return True

    def sheet(self) -> BenchmarkSheet:
        return BenchmarkSheet(self.spec)

    def answers(self, shards: Iterable[Shard], spans: Sequence[Span]) -> Answers:
        return self.split(Fits.of(self.spec, shards).answers(), spans)[0]

    def adopted(self, shard: Shard, held: Sequence[Held]) -> Shard:
        return inherited.adopted(self.spec, shard, held)


class Unloaded(BenchmarkDesign):
    """For a look at the parts, any of which may fail to load. It is watched, but has no tasks."""

    def load(self) -> dict[str, Any]:
        self.tasks = []
        return super().load()

    def ingredients(self, variant: int) -> None:
        return None

    def parcel(self) -> Callable[[], Design]:
        return partial(Unloaded, self.spec, self._supplies)


class BenchmarkSheet:
    """The records of one shard, and their fits.

    A row of "fits" is a record's parent and condition, then for each estimator its `FIELDS`, and
    its limits at each level. A confirmation's chunks hold just these arrays and notes.
    """

    def __init__(self, spec: Spec) -> None:
        self._spec, self._truths = spec, list[dict[str, float]]()
        self._fits: dict[Record, list[Fitted]] = {}
        #: A parent is drawn with all its conditions, though only some may be wanted.
        self._unasked: set[Record] = set()

    def keep(self, family: Sequence[Any]) -> None:
        self._truths.append(family[0].truths if family else {})
        self._fits |= {record: [Fitted()] * len(self._spec.methods) for record in family}
        self._unasked.update(family)

    def add(self, record: Any, step: int, answer: Fitted | Lost) -> None:
        if isinstance(answer, Lost):
            raised = f"exception:{answer.error_type}:{answer.message[:300]}"
            answer = Fitted(reason=raised if answer.kind == "error" else answer.kind)
        self._fits[record][step] = answer
        self._unasked.discard(record)

    def contents(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        self._fits = {k: fits for k, fits in self._fits.items() if k not in self._unasked}
        spec, count = self._spec, len(self._fits)
        lines = [self._line(*each) for each in self._fits.items()]
        arrays = {
            "fits": np.array(lines, float).reshape(count, 2 + len(spec.methods) * width(spec))
        }
        if spec.report.include_raw_exports or spec.confirmation:
            values = (samples.numbers(record.data).ravel() for record in self._fits)
            arrays["values"] = np.concatenate([np.empty(0), *values])
        for step, method in enumerate(spec.methods) if spec.confirmation else ():
            empty = [math.nan] * method.settings["n_bootstrap"]
            drawn = [own[step].draws or empty for own in self._fits.values()]
            arrays[f"draws-{step}"] = np.array(drawn).reshape(count, len(empty))
        remarks = [
            [row, step, fit.reason, fit.warnings, fit.diagnostics]
            for row, own in enumerate(self._fits.values())
            for step, fit in enumerate(own)
            if fit.reason or fit.warnings or fit.diagnostics
        ]
        described = [
            [samples.length(r.data), r.sha256, f"{r.seed:032x}", samples.numbers(r.data).shape]
            for r in self._fits
        ]
        layout = inherited.layout(spec, {record.task.number for record in self._fits})
        notes = {"truths": self._truths, "records": described, "remarks": remarks, "layout": layout}
        return arrays, notes

    def _line(self, record: Record, fits: Sequence[Fitted]) -> list[float]:
        spec = self._spec
        line: list[float] = [spec.starts[record.task.number] + record.replicate, record.variant]
        for fit in fits:
            limits = {level: ends for level, *ends in fit.limits}
            line += [getattr(fit, name) for name in FIELDS]
            line += [
                end for level in spec.levels for end in limits.get(level, (math.nan, math.nan))
            ]
        return line
