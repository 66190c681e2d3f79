"""Loading a benchmark's manifest. All its errors come together, and no user's code runs."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_studies.benchmark import analyses, config, params, scopes
from pytest_studies.benchmark.parts import Resolver
from pytest_studies.benchmark.spec import Contender, Origin, Part, Spec
from pytest_studies.engine.design import Scope
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import sources
from pytest_studies.readers import yamlfile
from pytest_studies.readers.yamlfile import Problems

MOST_CELLS, MOST_FITS = 100_000, 5_000_000


@dataclass
class Benchmark:
    """A manifest. If it is not valid, `error` says why, and `design` raises that."""

    path: Path
    slug: str
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    execution: config.Execution = field(default_factory=config.Execution.model_construct)
    _spec: Spec | None = None

    @property
    def spec(self) -> Spec:
        if self._spec is None:
            raise StudyError(self.error)
        return self._spec

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def evidence(self) -> Path:
        return self.folder / "evidence" / self.slug

    def sources(self) -> tuple[sources.Walk, list[Path]]:
        """The user's Python modules, and R files."""
        python, r = [self.path], []
        for part in parts_of(self.spec):
            where = (part.python or part.r or "").rpartition(":")[0]
            if part.r and "::" not in part.r:
                r += sources.r_sources((self.folder / where).resolve())
            elif part.python and where.endswith(".py"):
                file = (self.folder / where).resolve()
                python += sources.walk([file], file.parent).files
            elif part.python:
                python += sources.modules(sources.search_roots(self.folder), where)
        return sources.walk(python, self.folder), sorted(set(r))

    def scope(self) -> Scope:
        return sources.scope(self.folder, self.path.name, self.sources()[0])

    def files(self) -> list[Path]:
        """All that a run reads."""
        walk, r_files = self.sources()
        return [
            *walk.files,
            *r_files,
            *((self.folder / name).resolve() for name in self.spec.inputs),
        ]


def parts_of(spec: Spec) -> list[Part]:
    """Every generator, operator and estimator, those of training included."""
    training = parts_of(Spec.of(spec.training["design"])) if spec.training else []
    generators = [cell for cell in spec.cells if not cell.series]
    return [*generators, *spec.contaminations, *spec.corrections, *spec.methods, *training]


def load(path: Path) -> Benchmark:
    benchmark = Benchmark(
        path.parent.resolve() / path.name, path.stem.removeprefix("benchmark_") or path.stem
    )
    problems = Problems()
    try:
        given = config.Config(yamlfile.load(path, problems), problems)
        if given.heading:
            benchmark.slug = given.heading.manifest_id
        spec = _resolve(given, Resolver(benchmark.folder, problems))
        problems.require_none(path)
        benchmark._spec, benchmark.execution = spec, given.sections["execution"]
    except StudyError as error:
        benchmark.error = str(error)
    benchmark.warnings = problems.warnings
    return benchmark


def _too_large(
    source: config.Source, operators: Sequence[Any], estimators: int, path: str, problems: Problems
) -> bool:
    """Count the grid without building it."""
    conditions = 1
    for entries in operators:
        conditions *= 1 + sum(params.grid_size(each.params) for each in entries)
    sizes = [(params.grid_size(each.params), each.most) for each in source.generators]
    cells = conditions * (sum(size for size, _ in sizes) + len(source.series))
    fits = (
        conditions
        * max(estimators, 1)
        * (sum(size * count for size, count in sizes) + len(source.series))
    )
    for count, noun, limit in ((cells, "cells", MOST_CELLS), (fits, "fits", MOST_FITS)):
        if count > limit:
            problems.add(
                path,
                f"the grid has {count:,} {noun}, and the limit is {limit:,}: split the benchmark",
            )
            return True
    return False


def _records(given: config.Config, resolver: Resolver) -> dict[str, Any]:
    """The fields of a design that say what is fitted to."""
    problems, heading, source = resolver.problems, given.heading, given.sections.get("source")
    spoiling = given.sections["contamination"] or config.Contaminations()
    correcting = given.sections["preprocessing"] or config.Corrections()
    if (
        heading
        and source
        and (heading.mode == "observational") == (source.type == "generator_grid")
    ):
        problems.add("source.type", f"{source.type!r} cannot go with the mode {heading.mode!r}")
    if (
        heading
        and given.sections["contamination"]
        and (heading.mode == "stress_test") != bool(spoiling.operators)
    ):
        problems.add(
            "contamination.operators",
            "these are required in the mode stress_test, and refused in any other",
        )
    if not correcting.include_raw and not correcting.operators:
        problems.add(
            "preprocessing.include_raw", "false leaves no records, as there are no operators"
        )
    count = sum(len(each.variants) or 1 for each in given.lists["estimators"].values())
    counted = source or config.Source(type="inline_table", series=[config.SeriesEntry()])
    if _too_large(counted, [spoiling.operators, correcting.operators], count, "source", problems):
        return {"cells": [], "contaminations": []}
    cells: list[Origin] = []
    if source and source.type == "generator_grid":
        cells = resolver.cells(source.generators, "source.generators")
    elif source:
        cells = resolver.series(source, heading.manifest_id if heading else "")
    return {
        "cells": cells,
        "stopping": _stopping(source.generators if source else [], resolver),
        "contaminations": resolver.operators(
            "contaminations", spoiling.operators, "contamination.operators", cells
        ),
        "corrections": resolver.operators(
            "preprocessing", correcting.operators, "preprocessing.operators", cells
        ),
        "include_raw": correcting.include_raw,
        "sensitivity_eps": correcting.sensitivity_eps,
    }


def _stopping(
    entries: Sequence[config.GeneratorEntry], resolver: Resolver
) -> dict[str, Any] | None:
    auto = {at: each.looks for at, each in enumerate(entries) if each.looks}
    if not (auto and resolver.auto):
        return None
    first = min(auto)
    for at in (at for at in auto if auto[at] != auto[first]):
        resolver.problems.add(
            f"source.generators[{at}]",
            f"needs the max_replicates and the precision of source.generators[{first}], since all "
            "cells are looked at together",
        )
    return dataclasses.asdict(auto[first]) | {"cells": sorted(resolver.auto)}


def _check_stopping(spec: Spec, problems: Problems) -> None:
    if spec.confirmation:
        problems.add("confirmation", "freezes its size, so it cannot go with replicates: auto")
    if spec.looks and not spec.looks.precision:
        read = {g for each in scopes.all_targets(spec).values() for g, _ in each.places}
        if idle := [spec.cell_names[g] for g in spec.auto_cells if g not in read]:
            problems.add(
                "source.generators",
                f"no gate reads {listed(idle)}, so replicates: auto cannot tell when to stop. Give "
                "replicates a number, or give precision",
            )


def _training(
    entry: config.Training, methods: Sequence[Contender], resolver: Resolver, base: dict[str, Any]
) -> dict[str, Any] | None:
    problems, source, spoiling = resolver.problems, entry.source, entry.contamination
    if source is None or source.type != "generator_grid":
        problems.add("ml_training.source", "a generator_grid is required")
    elif any(each.looks for each in source.generators):
        problems.add("ml_training.source", "replicates must be a number here, but is auto")
    elif not _too_large(source, [spoiling.operators], 1, "ml_training.source", problems):
        for method in (
            each
            for each in methods
            if each.trained and entry.target_estimand not in (None, each.returns)
        ):
            problems.add(
                "ml_training.target_estimand",
                f"must be {method.returns}, which {method.name} learns",
            )
        if not (spoiling.include_clean or spoiling.operators):
            problems.add("ml_training.contamination", "leaves no records to train on")
        cells = resolver.cells(source.generators, "ml_training.source.generators")
        operators = resolver.operators(
            "contaminations", spoiling.operators, "ml_training.contamination.operators", cells
        )
        spec = Spec(**base, stream="training", cells=cells, contaminations=operators)
        return {
            "design": spec.plain(),
            "include_clean": spoiling.include_clean,
            "validation_fraction": entry.validation_fraction,
        }
    return None


def _resolve(given: config.Config, resolver: Resolver) -> Spec | None:
    problems, heading = resolver.problems, given.heading
    # A section that is not valid has been reported, and its defaults let the others be checked.
    section: dict[str, Any] = {
        key: given.sections.get(key) or kind.model_construct()
        for key, kind in config.SECTIONS.items()
        if key != "source"
    }
    if given.given.get("segmentation"):
        problems.add("segmentation", "has no effect", warning=True)
    records, trains = _records(given, resolver), section["ml_training"].enabled
    methods = [
        m
        for path, entry in given.lists["estimators"].items()
        for m in resolver.methods(entry, path, trains)
    ]
    labels = [each.label for each in methods]
    for label in (label for label, count in Counter(labels).items() if count > 1):
        problems.add(
            "estimators", f"the label {label!r} is repeated: tell the entries apart as variants"
        )
    base = {
        "manifest_id": heading.manifest_id if heading else "",
        "mode": "ground_truth",
        "seed": section["seeds"].global_seed,
    }
    training = _training(section["ml_training"], methods, resolver, base) if trains else None

    wanted = analyses.Analyses(heading.mode if heading else None, given.lists["metrics"], problems)
    in_report = {
        f"report.leaderboards[{i}]": each for i, each in enumerate(section["report"].leaderboards)
    }
    leaderboards = wanted.leaderboards(
        given.lists["leaderboards"] if "leaderboards" in given.given else in_report
    )
    uncertainty = wanted.uncertainty(
        section["uncertainty"], given=bool(given.given.get("uncertainty")), seed=base["seed"]
    )
    gates = wanted.gates(given.lists["gates"])
    confirmation = (
        wanted.confirmation(section["confirmation"], labels)
        if given.given.get("confirmation")
        else None
    )
    if confirmation and heading and heading.mode == "observational":
        problems.add(
            "confirmation", "needs generated records, so it cannot go with the mode observational"
        )
    if not (heading and records["cells"] and methods):
        return None
    spec = Spec(
        **base | heading.model_dump(),
        **records,
        stream="confirmation"
        if confirmation and confirmation.stage == "confirmation"
        else "records",
        methods=methods,
        levels=sorted({0.95, *(level for each in methods for level in each.settings["ci_levels"])}),
        metrics=list(wanted.metrics.values()),
        leaderboards=leaderboards,
        uncertainty=uncertainty,
        gates=list(gates.values()),
        training=training,
        confirmation=confirmation,
        report=section["report"].filled(without="leaderboards"),
        inputs=resolver.inputs,
    )
    used = {
        name
        for m in methods
        for own in (m.target, m.returns)
        for name in (own, resolver.scale_of(own))
    }
    known = resolver.registry.components["estimands"]
    spec = dataclasses.replace(
        spec, estimands={name: known[name] for name in sorted(used & known.keys())}
    )
    if not spec.observational and all(cell.truths is not None for cell in spec.cells):
        analyses.check_truths(
            spec, (name for cell in spec.cells for name in cell.truths or ()), problems
        )
    if not problems.errors:
        analyses.check_reach(spec, gates, problems)
    if spec.stopping and not problems.errors:
        _check_stopping(spec, problems)
    return spec
