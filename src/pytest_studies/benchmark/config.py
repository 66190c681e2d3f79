"""The keys of a benchmark's manifest."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any

import pydantic
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from pytest_studies.benchmark.catalog import METRICS, MODES
from pytest_studies.judging.looks import AUTO, FINEST, Looks
from pytest_studies.readers import schema
from pytest_studies.readers.schema import (
    Free,
    NonNegative,
    Number,
    Positive,
    Read,
    Schema,
    Share,
    Text,
    word,
)
from pytest_studies.readers.yamlfile import Plain, Problems, Section, inferred

MOST_DRAWS = 100_000
FIGURES = (
    *("degradation_curve", "disagreement_heatmap", "sensitivity_heatmap"),
    *("benchmark_uncertainty_intervals", "false_positive_lrd"),
)
_ONE_OR_MORE = BeforeValidator(schema.listing)
Names = Annotated[list[str], _ONE_OR_MORE]
Levels = Annotated[list[Share], _ONE_OR_MORE, Field(min_length=1, max_length=20)]
Draws = Annotated[int, Field(ge=1, le=MOST_DRAWS)]
Mode = Annotated[str, word(*MODES)]


class Lenient(Schema):
    """Manifests written for other tools carry keys that those ignore, so only typos are errors."""

    strict_keys = False


class Sourced(Lenient):
    """An entry that names an installed component, or a function of the user's."""

    python: Text | None = None
    r: Text | None = None
    params: Free = {}


def _none_if_auto(value: Any) -> Any:
    if value is None:
        raise ValueError(f"must be a whole number, or {AUTO}")
    return None if isinstance(value, str) and value.casefold() == AUTO else value


class GeneratorEntry(Sourced):
    family: Text
    #: None for `auto`.
    replicates: Annotated[PositiveInt | None, BeforeValidator(_none_if_auto)] = 1
    max_replicates: Annotated[int, Field(ge=2)] | None = None
    precision: Annotated[Number, Field(ge=FINEST, le=0.5)] | None = None
    stress_replicates: NonNegativeInt | None = None
    interval_replicates: NonNegativeInt | None = None

    @pydantic.model_validator(mode="after")
    def _has_one_budget(self) -> GeneratorEntry:
        fixed, auto = ("stress_replicates", "interval_replicates"), ("max_replicates", "precision")
        for name in auto if self.replicates else fixed:
            if getattr(self, name) is not None:
                raise ValueError(
                    f"{name} is {getattr(self, name)}, which cannot go with replicates: "
                    f"{self.replicates or AUTO}"
                )
        return self

    @property
    def looks(self) -> Looks | None:
        return None if self.replicates else Looks.of(self.max_replicates, self.precision)

    @property
    def most(self) -> int:
        return self.looks.most if self.looks else self.replicates or 0


class OperatorEntry(Sourced):
    name: Text
    kind: Annotated[str, word("empirical", "oracle")] | None = None


class SeriesEntry(Lenient):
    record_id: Text | None = None
    path: Text | None = None
    values: list[Annotated[float | None, BeforeValidator(inferred)]] | None = None
    value_column: str = "value"
    time_column: str | None = None
    sampling_rate: Positive | None = None
    missing_policy: Annotated[str, word("drop", "error")] = "drop"
    metadata: Free = {}
    read: Read = Field(default_factory=Read)


class Source(Lenient):
    type: Annotated[str, word("generator_grid", "csv_series_index", "inline_table")]
    generators: Annotated[list[GeneratorEntry], Field(min_length=1)] = []
    series: Annotated[list[SeriesEntry], Field(min_length=1)] = []

    @classmethod
    def required_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        kind = str(given.get("type")).casefold()
        return {
            "generator_grid": ["generators"],
            "csv_series_index": ["series"],
            "inline_table": ["series"],
        }.get(kind, [])


class Contaminations(Lenient):
    operators: list[OperatorEntry] = []


class Corrections(Schema):
    operators: list[OperatorEntry] = []
    include_raw: bool = True
    sensitivity_eps: Positive = 1e-4


class Variant(Lenient):
    name: Text
    params: Free = {}


class EstimatorEntry(Sourced):
    name: Text
    target_estimand: Text
    family: str = "unknown"
    variants: list[Variant] = []
    r_field: str = "point"
    returns: Text | None = None
    batch: bool = False
    assumptions: Names = []
    supports_ci: bool = False
    supports_diagnostics: bool = False
    input_requirements: Any = None
    reference_citations: Any = None
    version: str = ""


class MetricEntry(Lenient):
    name: Annotated[str, word(*METRICS)]
    levels: Levels = [0.95]
    threshold: Number | None = None
    null_max: Number | None = None
    denominator_epsilon: NonNegative = 1e-12
    min_estimators: Annotated[int, Field(ge=2)] = 2
    min_variants: Annotated[int, Field(ge=2)] = 2
    empirical_operator: str | None = None
    empirical_target: str | None = None
    oracle_operator: str | None = None
    oracle_target: str | None = None
    label: str | None = None

    @classmethod
    def known_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        kind = METRICS.get(str(given.get("name")).casefold())
        return ("name", "levels", *kind.options) if kind else super().known_keys(given)


class Leaderboard(Lenient):
    mode: Mode
    component_metrics: Annotated[Names, Field(min_length=1)]
    weights: dict[str, NonNegative]
    name: str | None = None
    ranking_rule: Annotated[str, word("weighted_rank")] = "weighted_rank"
    tie_break_rule: str = "best_primary_metric"


class Uncertainty(Schema):
    enabled: bool | None = None
    n_bootstrap: Draws = 200
    ci_levels: Levels = [0.95]
    seed: int | None = None
    metrics: Names | None = None
    paired: bool = False
    paired_metrics: Names | None = None


class TrainingContaminations(Schema):
    include_clean: bool = True
    operators: list[OperatorEntry] = []


class Training(Schema):
    enabled: bool = False
    target_estimand: Text | None = None
    source: Source | None = None
    contamination: TrainingContaminations = Field(default_factory=TrainingContaminations)
    validation_fraction: Annotated[float, Field(ge=0, lt=1)] = 0


class Report(Lenient):
    formats: Annotated[list[Annotated[str, word("html", "csv", "latex")]], _ONE_OR_MORE] = [
        "html",
        "csv",
    ]
    figure_set: Annotated[list[Annotated[str, word(*FIGURES)]], _ONE_OR_MORE] = []
    include_raw_exports: bool = True
    leaderboards: list[Leaderboard] = []

    @classmethod
    def known_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        without_effect = ("export_root", "table_set", "include_provenance", "include_environment")
        return (*super().known_keys(given), *without_effect, "naming_policy", "compression_policy")


class Execution(Schema):
    max_workers: PositiveInt = 1
    estimate_cache_dir: Text | None = None
    cache_read: bool = True
    cache_write: bool = True
    fit_timeout: Positive = 600


class Seeds(Lenient):
    global_seed: int = 0


class Validation(Lenient):
    reject_unknown_keys: bool = True


class Gate(Schema):
    metric: Text
    min: Number | None = None
    max: Number | None = None
    within: NonNegative | None = None
    name: Text | None = None
    estimators: Names | None = None
    where: Free = {}
    level: Share = 0.95
    scope: Annotated[str, word("cell", "global")] = "cell"
    confidence: Share = 0.99
    expect: Annotated[str, word("pass", "fail")] = "pass"
    max_missing: Annotated[float, Field(ge=0, le=1)] = 0

    @pydantic.model_validator(mode="after")
    def _has_one_margin(self) -> Gate:
        if (self.within is None) == (self.min is None and self.max is None):
            raise ValueError("needs either within, or min and/or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        return self


class Contrast(Schema):
    name: Text
    metric: Text
    a: Text
    b: Text


class ConfirmationBlock(Schema):
    stage: Annotated[str, word("rehearsal", "confirmation")] = "rehearsal"
    design_sha256: str | None = None
    runtime_sha256: str | None = None
    chunk_size: PositiveInt = 32
    summary_draws: Draws = 1999
    domains: Names = ["process_family"]
    contrasts: list[Contrast] = []


class Heading(Schema):
    """The top-level keys that hold one value. Each section is checked apart from the others."""

    manifest_id: Annotated[str, Field(pattern=r"^\w[\w.-]{0,99}$")]
    name: Text
    description: str = ""
    mode: Mode

    @classmethod
    def required_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        return ("source", "estimators", "metrics")

    @classmethod
    def known_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        return (*super().known_keys(given), *SECTIONS, *LISTS, "segmentation")

    @classmethod
    def unknown_key(cls, section: Section, key: str, known: list[str], problems: Problems) -> None:
        validation = section.get("validation")
        given = validation.get("reject_unknown_keys") if isinstance(validation, dict) else None
        if inferred(Plain(given)) is False:
            problems.add(key, "unknown key, which has no effect", warning=True)
        else:
            super().unknown_key(section, key, known, problems)


SECTIONS: dict[str, type[Schema]] = {
    "source": Source,
    "contamination": Contaminations,
    "preprocessing": Corrections,
    "uncertainty": Uncertainty,
    "ml_training": Training,
    "report": Report,
    "execution": Execution,
    "seeds": Seeds,
    "validation": Validation,
    "confirmation": ConfirmationBlock,
}
LISTS: dict[str, type[Schema]] = {
    "estimators": EstimatorEntry,
    "metrics": MetricEntry,
    "leaderboards": Leaderboard,
    "gates": Gate,
}


class Config:
    """Each valid part of a manifest. An invalid one is None, or is left out of its list."""

    def __init__(self, top: Section, problems: Problems) -> None:
        self.given = {key.casefold(): value for key, value in top.items() if value is not None}
        self._problems = problems
        self.heading = schema.parse(Heading, top, problems)
        self.sections: dict[str, Any] = {
            key: self._parse(key, kind, self.given.get(key, Section()))
            for key, kind in SECTIONS.items()
            if key != "source" or key in self.given
        }
        self.lists = {key: self._entries(key, kind) for key, kind in LISTS.items()}

    def _parse(self, path: str, kind: type[Schema], value: Any) -> Any:
        if kind is MetricEntry and isinstance(value, str):
            value = Section(name=value)
        if not isinstance(value, Section):
            return self._problems.add(
                path, f"must hold keys and values, but is {inferred(value)!r}"
            )
        value.path = path
        return schema.parse(kind, value, self._problems)

    def _entries(self, key: str, kind: type[Schema]) -> dict[str, Any]:
        """The valid entries of a list, by their key paths."""
        values = self.given.get(key, [])
        if not isinstance(values, list) or (
            not values and key in self.given and key in ("estimators", "metrics")
        ):
            self._problems.add(key, "must be a list with at least one entry")
            return {}
        entries = {
            f"{key}[{i}]": self._parse(f"{key}[{i}]", kind, each) for i, each in enumerate(values)
        }
        return {path: entry for path, entry in entries.items() if entry is not None}
