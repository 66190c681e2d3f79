"""A cross-check's project file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

import pydantic

from pytest_studies.errors import StudyError, numbered
from pytest_studies.evidence import sources
from pytest_studies.readers import schema, yamlfile
from pytest_studies.readers.schema import NonNegative, Number, Positive, Read, Schema, Text, word
from pytest_studies.readers.yamlfile import Problems, Section

UNIT_KINDS = ("r_squared", "p_value", "proportion", "variance_explained")
_MOST_SEEDS = 10_000


class _Kinded(Schema):
    """An entry whose `kind` says which other keys it may have. Any other would be ignored."""

    by_kind: ClassVar[dict[str, tuple[str, ...]]]
    needs: ClassVar[dict[str, tuple[str, ...]]] = {}

    @classmethod
    def known_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        own = cls.by_kind.get(str(given.get("kind")).casefold())
        return super().known_keys(given) if own is None else ("kind", *own)

    @classmethod
    def required_keys(cls, given: dict[str, Any]) -> Iterable[str]:
        if given.get("kind") is None and given.keys() & cls.model_fields.keys() - {"kind"}:
            return ["kind"]
        return cls.needs.get(str(given.get("kind")).casefold(), ())


class Transform(_Kinded):
    by_kind = {
        "range": ("column", "min", "max"),
        "no_duplicate_rows": (),
        "row_count": ("equals", "at_least"),
    }
    needs = {"range": ("column",)}
    kind: Annotated[str, word(*by_kind)]
    column: str = ""
    min: float | None = None
    max: float | None = None
    equals: pydantic.NonNegativeInt | None = None
    at_least: pydantic.NonNegativeInt | None = None

    @pydantic.model_validator(mode="after")
    def _has_a_limit(self) -> Transform:
        limits = [key for key in self.by_kind[self.kind] if key != "column"]
        if limits and all(getattr(self, key) is None for key in limits):
            raise ValueError(f"needs {' or '.join(limits)}")
        return self

    @property
    def name(self) -> str:
        short = {
            "range": f"range:{self.column}",
            "no_duplicate_rows": "no_dup",
            "row_count": "rows",
        }
        return f"transform:{short[self.kind]}"


class Consistency(_Kinded):
    by_kind = {
        **dict.fromkeys((*UNIT_KINDS, "correlation", "converged"), ()),
        "loading": ("standardized",),
        "count": ("equals",),
        "coefficient": ("expected_sign", "severity"),
        "residual_sum": ("atol", "rtol", "column", "scale"),
        "centroid": ("column",),
    }
    needs = {"centroid": ("column",)}
    kind: Annotated[str, word(*by_kind)] | None = None
    standardized: bool = True
    equals: Number | None = None
    expected_sign: Annotated[str, word("positive", "negative", "nonzero", "any")] = "any"
    severity: Annotated[str, word("warn", "info", "fail")] = "warn"
    atol: NonNegative = 1e-6
    rtol: NonNegative = 1e-9
    column: str | None = None
    scale: Number = 0


class Group(_Kinded):
    by_kind = {
        "sum_to_n": ("keys", "tolerance", "n"),
        **dict.fromkeys(("sum_to_one", "sum_le_one"), ("keys", "tolerance")),
    }
    kind: Annotated[str, word(*by_kind)]
    keys: Annotated[list[str], pydantic.Field(min_length=1)]
    tolerance: NonNegative = 1e-6
    n: str = "raw"

    @pydantic.field_validator("n")
    @classmethod
    def _rows(cls, value: str) -> str:
        value = value.casefold().replace("analyzed", "analysed")
        if value not in ("raw", "analysed") and not isinstance(
            yamlfile.inferred(yamlfile.Plain(value)), int | float
        ):
            raise ValueError(f"must be a number, 'raw' or 'analysed', but is {value!r}")
        return value


class Where(Schema):
    column: str
    equals: str


class SpotCheck(Schema):
    stat: str
    op: Annotated[str, word("mean", "sum", "count", "median", "min", "max", "std")]
    column: str
    where: Where | None = None
    ddof: pydantic.NonNegativeInt = 1


class PerKey(Schema):
    atol: NonNegative | None = None
    rtol: NonNegative | None = None
    abs: bool = False
    severity: Annotated[str, word("fail", "info")] = "fail"


class Tolerance(Schema):
    default_atol: NonNegative = 1e-8
    default_rtol: NonNegative = 1e-6
    per_key: dict[str, PerKey] = {}


class Reproducibility(Schema):
    atol: NonNegative = 0
    rtol: NonNegative = 1e-12
    fresh_process: bool = True


class Stochastic(Schema):
    stats: list[str] = []
    seeds: Annotated[int, pydantic.Field(ge=5, le=_MOST_SEEDS)] = 20
    z: Positive = 4


class PythonSide(Schema):
    module: Text


class RSide(Schema):
    script: Text | None = None


class ProjectFile(Schema):
    analysis_name: str | None = None
    seed: Annotated[int, pydantic.Field(gt=-(2**31), lt=2**31 - _MOST_SEEDS)] | None = None
    data: Text
    python: PythonSide
    r: RSide = pydantic.Field(default_factory=RSide)
    allow_external_paths: bool = False
    transform_checks: list[Transform] = []
    checks: dict[str, Consistency] = {}
    group_checks: list[Group] = []
    spot_checks: list[SpotCheck] = []
    reproducibility: Reproducibility = pydantic.Field(default_factory=Reproducibility)
    tolerance: Tolerance = pydantic.Field(default_factory=Tolerance)
    metadata: dict[str, Any] = {}
    read: Read = pydantic.Field(default_factory=Read)
    stochastic: Stochastic = pydantic.Field(default_factory=Stochastic)
    depends: list[Text] = []
    timeout: Positive = 600


def slug_of(path: Path) -> str:
    stem = path.stem.removeprefix("crosscheck_")
    return path.resolve().parent.name if path.stem == "project" else stem.strip(".") or path.stem


@dataclass
class Project:
    """A project file. If it is not valid, `config` is None and `error` says why."""

    path: Path
    config: ProjectFile | None = None
    error: str = ""
    #: The files that it names and that exist.
    named: list[Path] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def slug(self) -> str:
        return slug_of(self.path)

    @property
    def evidence(self) -> Path:
        return self.folder / "evidence" / self.slug

    @property
    def title(self) -> str:
        return (self.config and self.config.analysis_name) or self.path.stem

    @cached_property
    def declared(self) -> dict[str, Any]:
        """Each check that the file declares, by its name."""
        if (config := self.config) is None:
            return {}
        entries: list[tuple[str, Any]] = [
            *((each.name, each) for each in config.transform_checks),
            *((f"consistency:{stat}", (stat, each)) for stat, each in config.checks.items()),
            *((f"group:{each.kind}", each) for each in config.group_checks),
            *((f"spot:{each.stat}", each) for each in config.spot_checks),
        ]
        names = numbered(name for name, _ in entries)
        return {name: entry for name, (_, entry) in zip(names, entries, strict=True)}

    @property
    def tuned(self) -> list[str]:
        """The statistics that have a tolerance of their own, or are stochastic."""
        if self.config is None:
            return []
        return list(dict.fromkeys([*self.config.tolerance.per_key, *self.config.stochastic.stats]))

    def files(self) -> list[Path]:
        """Every file that the result depends on, the adapter's own imports included."""
        found = {self.path, *sources.expand(self.named, self.folder, "depends")}
        if self.config:
            root = sources.project_root(self.folder)
            module = (self.folder / self.config.python.module).resolve()
            for start in {self.folder, module.parent}:
                try:
                    walked = sources.walk([module], start).files
                except StudyError:
                    # A syntax error is reported by the step that runs the file.
                    walked = ()
                found |= {path for path in walked if root is None or path.is_relative_to(root)}
            if self.config.r.script:
                found.update(
                    sources.r_sources((self.folder / self.config.r.script).resolve(), self.folder)
                )
        return sorted(found)


def load(path: Path, seed: int | None = None) -> Project:
    """Read and check a project file. No code of the user's runs."""
    project, problems = Project(path.parent.resolve() / path.name), Problems()
    try:
        section = yamlfile.load(path, problems)
        config = schema.parse(ProjectFile, section, problems)
        project.named = _paths(section, project.folder, problems)
        if config and config.stochastic.stats and config.seed is None and seed is None:
            problems.add("seed", "this key is required for stochastic statistics")
        problems.require_none(path)
        project.config = config
    except StudyError as error:
        project.error = str(error)
    return project


def _paths(section: Section, folder: Path, problems: Problems) -> list[Path]:
    """The files that are named, checked even if other keys are wrong."""

    def get(parent: object, key: str) -> Any:
        return (
            {k.casefold(): v for k, v in parent.items()}.get(key)
            if isinstance(parent, dict)
            else None
        )

    depends = get(section, "depends")
    names = {
        "data": get(section, "data"),
        "python.module": get(get(section, "python"), "module"),
        "r.script": get(get(section, "r"), "script"),
        **{
            f"depends[{i}]": name
            for i, name in enumerate(depends if isinstance(depends, list) else ())
        },
    }
    anywhere = yamlfile.inferred(yamlfile.Plain(get(section, "allow_external_paths"))) in (True, 1)
    found = []
    for key, name in names.items():
        if not isinstance(name, str) or not name or "\0" in name:
            continue
        path = (folder / name).resolve()
        if not anywhere and not path.is_relative_to(folder):
            problems.add(
                key,
                f"{str(name)!r} is outside the project's folder: move it, or set "
                "allow_external_paths",
            )
        elif not (path.is_file() or (path.is_dir() and key.startswith("depends"))):
            problems.add(key, f"there is no file {str(name)!r} in {folder}")
        else:
            found.append(path)
    return found
