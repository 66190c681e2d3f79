"""What only the data and the user's functions show of a benchmark. Nothing is fitted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pytest_studies.benchmark import (
    analyses,
    declaration,
    functions,
    observed,
    params,
    records,
    registry,
)
from pytest_studies.benchmark.declaration import Benchmark
from pytest_studies.benchmark.design import BenchmarkDesign, Supplies, Unloaded
from pytest_studies.benchmark.functions import Provenance
from pytest_studies.benchmark.spec import Contender, Part, Spec
from pytest_studies.engine.remote import Remote
from pytest_studies.errors import StudyError
from pytest_studies.readers import schema
from pytest_studies.readers.yamlfile import Problems
from pytest_studies.runtime import hashing
from pytest_studies.runtime.beacon import Beacon
from pytest_studies.runtime.messages import Messages
from pytest_studies.runtime.process import Executor

Identity = tuple[str, str, str | None, str | None]


def _identity(part: Part) -> Identity:
    """What parts with one function have in common."""
    return type(part).__name__, part.name, part.python, part.r


@dataclass(frozen=True)
class _Looked:
    """What the fit process found. A part that cannot be loaded has an error in its place."""

    parts: dict[Identity, Provenance | StudyError]
    #: The estimands of the generators that only their output tells, or why one failed.
    truths: list[dict[str, float] | StudyError]


def _look(design: BenchmarkDesign, beacon: Beacon) -> _Looked:
    spec, found = design.spec, _Looked({}, [])
    with Messages().collecting():
        for key, part in {_identity(part): part for part in declaration.parts_of(spec)}.items():
            try:
                found.parts[key] = functions.provenance(part)
            except StudyError as error:
                found.parts[key] = error
        for cell in (cell for cell in spec.cells if cell.truths is None):
            try:
                found.truths.append(records.generated(spec, cell, 0)[1])
            except StudyError as error:
                found.truths.append(error)
    return found


def _check_parameters(part: Part, loaded: Provenance, problems: Problems) -> None:
    where, signature = f"{getattr(part, 'label', part.name)}.params", loaded.signature
    given = part.described.get("given", {}) if isinstance(part, Contender) else {}
    settings = params.SETTINGS if isinstance(part, Contender) else {}
    for name in (
        part.params.keys() & settings.keys() - loaded.named if part.python or part.r else ()
    ):
        params.setting(name, part.params[name], f"{where}.{name}", problems)
    for name, required in (signature or {}).items():
        if required and name not in part.params and name not in given:
            problems.add(f"{where}.{name}", f"{part.python} requires this key")
    if signature is not None and "*" not in signature:
        for name in part.params.keys() - signature.keys() - settings.keys():
            known = [*signature, *settings]
            schema.report_unknown(f"{where}.{name}", name, known, problems, strict=False)


class Survey:
    """It raises for every fault at once. `spec` may leave out parts of the benchmark's own."""

    def __init__(self, benchmark: Benchmark, spec: Spec, executor: Executor | None) -> None:
        self.benchmark, self.spec, problems = benchmark, spec, Problems()
        self.observed = observed.read_all(spec, benchmark.folder, problems)
        self.remote = Remote(
            Unloaded(spec, Supplies(), benchmark.folder, benchmark.scope()), executor
        )
        found = self.remote.call(_look)
        self._sources = {k: v for k, v in found.parts.items() if isinstance(v, Provenance)}
        for part in declaration.parts_of(spec):
            if isinstance(loaded := found.parts[_identity(part)], StudyError):
                problems.add(getattr(part, "label", part.name), str(loaded))
            else:
                _check_parameters(part, loaded, problems)
        for each in found.truths:
            if isinstance(each, StudyError) and not problems.errors:
                problems.add("source", str(each))
        if found.truths and not problems.errors:
            truths = [*found.truths, *(cell.truths for cell in spec.cells)]
            names = (name for each in truths if isinstance(each, dict) for name in each)
            analyses.check_truths(spec, names, problems)
        problems.require_none(benchmark.path)
        broken = (each for each in registry.installed().plugins if each.error)
        self.warnings = [*benchmark.warnings, *problems.warnings]
        self.warnings += [f"the plugin {each.name} did not load: {each.error}" for each in broken]

    @property
    def runtime_sha256(self) -> str:
        """The hash of the components' sources and the libraries' versions."""
        own = sorted({(each.version, each.source_hash) for each in self._sources.values()})
        return hashing.digest_of([own, self.remote.versions])

    def provenance(self) -> Iterator[list[str]]:
        """The rows of `plugin_provenance.csv`."""
        plugins = registry.installed().plugins
        for (_, name, *_), each in self._sources.items():
            owners = (p.name for p in plugins if each.where.startswith(p.target.partition(":")[0]))
            yield [name, each.where, next(owners, ""), each.version, "loaded", "", each.source_hash]
        yield from (
            [p.name, p.target, p.name, p.version, "failed", p.error, ""] for p in plugins if p.error
        )

    def fitting(self, spec: Spec, models: Mapping[str, bytes]) -> Remote:
        """The way to the fits of `spec`, whose estimators may be more than were surveyed."""
        series, labels = (
            [each.values for each in self.observed],
            [m.label for m in self.spec.methods],
        )
        supplies = Supplies(self.benchmark.execution.fit_timeout, series, models, labels)
        design = BenchmarkDesign(spec, supplies, self.benchmark.folder, self.remote.design.scope)
        return Remote(design, self.remote.executor)


def require_frozen(survey: Survey) -> None:
    """A confirmation starts only under the hashes that were written down before it."""
    settings = survey.spec.confirmation
    if settings and settings.stage == "confirmation":
        now = {
            "design_sha256": survey.benchmark.spec.sha256,
            "runtime_sha256": survey.runtime_sha256,
        }
        for key, value in now.items():
            written = getattr(settings, key) or ""
            if (written or key == "design_sha256") and written.lower() != value:
                raise StudyError(
                    f"confirmation.{key} is {written or 'not set'}, but the hash is "
                    f"now {value}. "
                    "A confirmation runs only as it was frozen: see pytest-studies plan"
                )
