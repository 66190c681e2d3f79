"""A benchmark with every default filled in and every grid expanded. It is plain data."""

from __future__ import annotations

import dataclasses
import itertools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypedDict

from pytest_studies.benchmark.catalog import METRICS, MetricKind
from pytest_studies.benchmark.config import ConfirmationBlock, Contrast, Gate, Report, Uncertainty
from pytest_studies.components import Estimand
from pytest_studies.errors import numbered
from pytest_studies.judging.looks import Looks
from pytest_studies.runtime.hashing import digest_of

#: The fields of a cell that count its replicates.
COUNTS = ("replicates", "stress_replicates", "interval_replicates")
GLOBAL = {"level": "balanced_global"}


def canonical(value: Any) -> Any:
    """A value in which 1.0 is 1 and a tuple is a list."""
    if isinstance(value, Mapping):
        return {key: canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return [canonical(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


class Settings(TypedDict):
    """What the pipeline reads from an estimator's params: of intervals, and of its input."""

    n_bootstrap: int
    bootstrap_block_len: int
    ci_levels: list[float]
    ci_method: str
    input_representation: str | None
    center: bool
    model_path: str | None


DEFAULT_SETTINGS = Settings(
    n_bootstrap=0,
    bootstrap_block_len=0,
    ci_levels=[0.95],
    ci_method="block_percentile",
    input_representation=None,
    center=False,
    model_path=None,
)


class Ranking(TypedDict):
    """A leaderboard. The weights and the tie-break are by the labels of metrics."""

    name: str
    weights: dict[str, float]
    tie_break: str | None


@dataclass(frozen=True, kw_only=True)
class Part:
    """A registered component by `name`, or else the function that `python` or `r` names."""

    name: str
    python: str | None = None
    r: str | None = None
    params: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        """What seeds are keyed by."""
        return as_json([self.name, canonical(self.params)])


@dataclass(frozen=True, kw_only=True)
class Origin(Part):
    """A generator with its parameters, or one observed series."""

    annotations: dict[str, Any]
    replicates: int = 1
    stress_replicates: int = 1
    interval_replicates: int = 1
    #: None where only the generator's output tells.
    truths: dict[str, float] | None = None
    representation: str | None = None
    #: For an observed series: its id, and where its values are.
    series: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Operator(Part):
    family: str
    severity: str
    kind: str = "empirical"
    target: str = ""

    def annotations(self, prefix: str) -> dict[str, Any]:
        named = {"operator": self.name, "family": self.family, "severity": self.severity}
        named |= {f"_{name}": value for name, value in self.params.items()}
        return {f"{prefix}_{name}": value for name, value in named.items()}

    def __str__(self) -> str:
        return self.name if self.severity == "default" else f"{self.name}({self.severity})"


@dataclass(frozen=True, kw_only=True)
class Contender(Part):
    """An estimator, or one variant of it."""

    label: str
    family: str
    target: str
    returns: str
    r_field: str = "point"
    batched: bool = False
    works_on: str | None = None
    trained: bool = False
    settings: Settings
    #: What changes no fit, and under "given" the settings as a user's own function was given them.
    described: dict[str, Any]

    @property
    def has_intervals(self) -> bool:
        """Whether the manifest asks for them."""
        return bool(self.settings["n_bootstrap"]) or self.settings["ci_method"] == "normal"


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    #: The level of an interval metric.
    nominal: float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    #: False for one that only a leaderboard, a gate or a contrast asks for.
    requested: bool = True

    @property
    def kind(self) -> MetricKind:
        return METRICS[self.name]

    @property
    def label(self) -> str:
        return f"{self.name}:{self.options['label']}" if self.options.get("label") else self.name

    @property
    def column(self) -> str:
        return self.label + (f"__nominal_{self.nominal:g}" if self.nominal else "")


@dataclass(frozen=True)
class Condition:
    """What was done to a parent record."""

    contamination: Operator | None
    correction: Operator | None

    @property
    def key(self) -> list[str | None]:
        return [each.key if each else None for each in (self.contamination, self.correction)]

    def annotations(self, *, stressed: bool) -> dict[str, Any]:
        spoiled, corrected = self.contamination, self.correction
        found: dict[str, Any] = {}
        if stressed:
            clean = Operator(name="clean", family="clean", severity="clean")
            found = (spoiled or clean).annotations("contamination")
            found["stress_role"] = "contaminated" if spoiled else "clean"
        operator = corrected or Operator(
            name="raw", family="raw", severity="raw", kind="raw", target="raw"
        )
        return (
            found
            | operator.annotations("preprocessing")
            | {
                "preprocessing_role": "corrected" if corrected else "raw",
                "preprocessing_kind": operator.kind,
                "correction_target": operator.target,
            }
        )

    def __str__(self) -> str:
        return "/".join(str(each) for each in (self.contamination, self.correction) if each)


@dataclass(frozen=True, kw_only=True)
class Spec:
    manifest_id: str
    name: str = ""
    description: str = ""
    mode: str
    seed: int
    #: Sets the seeds of training and of a confirmation apart from all others.
    stream: str = "records"
    cells: list[Origin]
    contaminations: list[Operator]
    corrections: list[Operator] = field(default_factory=list)
    include_raw: bool = True
    sensitivity_eps: float = 1e-4
    methods: list[Contender] = field(default_factory=list)
    #: Every level at which some method gives intervals.
    levels: list[float] = field(default_factory=list)
    estimands: dict[str, Estimand] = field(default_factory=dict)
    metrics: list[Metric] = field(default_factory=list)
    leaderboards: list[Ranking] = field(default_factory=list)
    uncertainty: Uncertainty = field(default_factory=Uncertainty.model_construct)
    gates: list[Gate] = field(default_factory=list)
    training: dict[str, Any] | None = None
    confirmation: ConfirmationBlock | None = None
    report: Report = field(default_factory=Report.model_construct)
    #: The hash of each data file and saved model.
    inputs: dict[str, str] = field(default_factory=dict)
    #: With `replicates: auto`: the fields of its `Looks`, and the keys of those `cells`.
    stopping: dict[str, Any] | None = None

    @cached_property
    def looks(self) -> Looks | None:
        own = self.stopping
        return Looks(own["most"], own["precision"]) if own else None

    @cached_property
    def auto_cells(self) -> list[int]:
        keys = set(self.stopping["cells"] if self.stopping else ())
        return [g for g, cell in enumerate(self.cells) if cell.key in keys]

    def stopped(self, stops: Mapping[str, int]) -> Spec:
        """The design with so many replicates in the cells of these names."""
        cells = list(self.cells)
        for g in self.auto_cells if stops else ():
            counts: dict[str, Any] = dict.fromkeys(COUNTS, stops[self.cell_names[g]])
            cells[g] = dataclasses.replace(cells[g], **counts)
        return dataclasses.replace(self, cells=cells) if stops else self

    def plain(self) -> dict[str, Any]:
        # A training spec sets no key of its sections, and has none of them here.
        text = json.dumps(
            dataclasses.asdict(self), default=lambda each: each.model_dump(exclude_unset=True)
        )
        # A design with a fixed size has no such key, which would change its hash.
        return {k: v for k, v in json.loads(text).items() if v or k != "stopping"}

    @classmethod
    def of(cls, plain: Mapping[str, Any]) -> Spec:
        kinds: dict[str, Callable[..., Any]] = {
            "cells": Origin,
            "contaminations": Operator,
            "corrections": Operator,
            "methods": Contender,
            "metrics": Metric,
            "gates": Gate.model_construct,
        }
        parts = {name: [kind(**each) for each in plain[name]] for name, kind in kinds.items()}
        estimands = {name: Estimand(**each) for name, each in plain["estimands"].items()}
        if frozen := plain["confirmation"]:
            contrasts = [Contrast.model_construct(**each) for each in frozen["contrasts"]]
            frozen = ConfirmationBlock.model_construct(**frozen | {"contrasts": contrasts})
        sections = {
            "uncertainty": Uncertainty.model_construct(**plain["uncertainty"]),
            "report": Report.model_construct(**plain["report"]),
            "confirmation": frozen,
        }
        return cls(**{**plain, **parts, **sections, "estimands": estimands})

    @cached_property
    def sha256(self) -> str:
        """The design hash. No description, order, report setting or stage changes it."""
        return digest_of(_essence(self.plain()))

    @property
    def observational(self) -> bool:
        return self.mode == "observational"

    @property
    def is_timed(self) -> bool:
        """Such a benchmark is fitted again by each run, whose timings are then its own."""
        return any(each.name == "runtime" for each in self.metrics)

    @cached_property
    def conditions(self) -> list[Condition]:
        """The parent first. Uncorrected ones are listed even without `include_raw`."""
        pairs = itertools.product([None, *self.contaminations], [None, *self.corrections])
        return [Condition(*pair) for pair in pairs]

    def index(self, contamination: Operator | None, correction: Operator | None) -> int:
        """A condition's position."""
        first = 0 if contamination is None else self.contaminations.index(contamination) + 1
        second = 0 if correction is None else self.corrections.index(correction) + 1
        return first * (len(self.corrections) + 1) + second

    def records(self, cell: Origin, condition: Condition) -> int:
        """How many of a cell's parents, from the first on, have a record in this condition."""
        if not (self.include_raw or condition.correction):
            return 0
        return cell.stress_replicates if condition.contamination else cell.replicates

    @cached_property
    def starts(self) -> list[int]:
        """The position of each cell's first parent among all parents, and then their number."""
        return list(itertools.accumulate((cell.replicates for cell in self.cells), initial=0))

    def seed_labels(self, cell: Origin, replicate: int) -> list[Any]:
        place = cell.series["record_id"] if cell.series else cell.key
        return [self.manifest_id, self.stream, place, replicate]

    def record_id(self, cell: Origin, replicate: int, condition: Condition) -> str:
        mark = digest_of([self.seed, *self.seed_labels(cell, replicate), *condition.key])[:20]
        if cell.series is None:
            return mark
        return str(cell.series["record_id"] + f"__{mark[:10]}" * bool(condition.correction))

    def stratum(self, cell: Origin, condition: Condition) -> dict[str, Any]:
        found = cell.annotations | condition.annotations(stressed=not self.observational)
        for estimand, value in list((cell.truths or {}).items())[:1]:
            found |= {"target_estimand": estimand, "target_value": value}
        return found

    @cached_property
    def cell_names(self) -> list[str]:
        """Each cell by its family, and the parameters in which that family's cells differ."""
        values: dict[tuple[str, str], set[str]] = {}
        for cell in self.cells:
            for name, value in cell.params.items():
                values.setdefault((cell.name, name), set()).add(as_json(value))

        def named(cell: Origin) -> str:
            varying = (f"{k}={v}" for k, v in cell.params.items() if len(values[cell.name, k]) > 1)
            return cell.series["record_id"] if cell.series else ",".join([cell.name, *varying])

        return numbered(map(named, self.cells))

    @cached_property
    def condition_names(self) -> list[str]:
        return numbered(map(str, self.conditions))

    def place(self, g: int, v: int) -> str:
        """A cell under a condition, in words."""
        return "/".join(filter(None, (self.cell_names[g], self.condition_names[v])))

    def estimand(self, name: str) -> Estimand:
        return self.estimands.get(name) or Estimand(name)

    def scale_of(self, name: str) -> str:
        """The estimand on whose scale this one is compared with others."""
        return self.estimand(name).common or name

    def conversion(self, source: str, target: str) -> tuple[float, float]:
        """The slope and the offset that turn one estimand into another of the same scale."""
        a, b = self.estimand(source), self.estimand(target)
        return a.slope / b.slope, (a.offset - b.offset) / b.slope


def _essence(plain: dict[str, Any]) -> Any:
    for key in ("name", "description", "stream", "report"):
        del plain[key]
    for part in (
        *plain["cells"],
        *plain["methods"],
        *plain["contaminations"],
        *plain["corrections"],
    ):
        for key in ("annotations", "described", "severity", "truths"):
            part.pop(key, None)
    for key in ("stage", "design_sha256", "runtime_sha256"):
        (plain["confirmation"] or {}).pop(key, None)
    if plain["training"]:
        plain["training"]["design"] = _essence(plain["training"]["design"])
    plain = canonical(plain)
    for holder in (plain, plain["uncertainty"], plain["confirmation"] or {}):
        holder |= {
            key: sorted(map(as_json, value))
            for key, value in holder.items()
            if isinstance(value, list)
        }
    return plain
