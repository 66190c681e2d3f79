"""Asking a fit process for a benchmark's fits. A crash or a timeout costs only its own fit."""

from __future__ import annotations

import bisect
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_studies.benchmark import analyses, declaration, fitting, observed, registry, training
from pytest_studies.benchmark.declaration import Benchmark
from pytest_studies.benchmark.spec import Contender, Origin, Part, Spec
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest
from pytest_studies.readers import schema
from pytest_studies.readers.yamlfile import Problems
from pytest_studies.runtime.beacon import IDLE
from pytest_studies.runtime.checkpoints import Shard
from pytest_studies.runtime.process import Executor, Interrupted, TimedOut


def _origin(part: Part) -> tuple:
    return type(part).__name__, part.name, part.python, part.r


class Remote:
    """`design` may leave out parts of the benchmark's own, as a smoke run does."""

    def __init__(self, benchmark: Benchmark, spec: Spec, *, cached: bool = True) -> None:
        self.benchmark, self.spec = benchmark, spec
        self.warnings = list(benchmark.warnings)
        self.models: dict[str, bytes] = {}
        settings = benchmark.execution if cached else {}
        folder = settings.get("estimate_cache_dir")
        self._cache = (
            folder and str(benchmark.folder / folder),
            settings.get("cache_read"),
            settings.get("cache_write"),
        )
        # The fit process needs no list of cells, and is told each parent's own.
        self._light = dataclasses.replace(spec, cells=[], gates=[], training=None)

    def _call(
        self,
        executor: Executor,
        handler: Any,
        request: dict[str, Any],
        timeout: float | None = None,
    ) -> Any:
        return executor.call(
            f"{handler.__module__}:{handler.__name__}", self.benchmark.folder, request, timeout
        )

    def survey(self, executor: Executor) -> None:
        """Find the errors that only the data or the user's functions show. Nothing is fitted."""
        spec, problems = self.spec, Problems()
        self.observed = observed.read_all(spec, self.benchmark.folder, problems)
        every = declaration.parts_of(spec)
        parts = {_origin(part): part for part in every}
        unknown = [cell for cell in spec.cells if cell.truths is None]
        request = {"design": self._light, "parts": list(parts.values()), "cells": unknown}
        found = self._call(executor, fitting.survey, request)
        self.versions, self._sources = (
            found["versions"],
            dict(zip(parts, found["parts"], strict=True)),
        )
        for part in every:
            _check_loaded(part, self._sources[_origin(part)], problems)
        for failure in (
            each for each in found["truths"] if isinstance(each, str) and not problems.errors
        ):
            problems.add("source", failure)
        if unknown and not problems.errors:
            truths = [*found["truths"], *(cell.truths or {} for cell in spec.cells)]
            analyses.check_truths(spec, (name for each in truths for name in each), problems)
        problems.require_none(self.benchmark.path)
        self.warnings += problems.warnings
        self.warnings += [
            f"the plugin {p.name} did not load: {p.error}"
            for p in registry.installed().plugins
            if p.error
        ]

    @property
    def runtime_sha256(self) -> str:
        """The hash of the components' sources and the libraries' versions."""
        sources = sorted(
            {(each["version"], each["source_hash"]) for each in self._sources.values()}
        )
        return manifest.digest_of([sources, self.versions])

    def provenance(self) -> Iterator[list[str]]:
        """The rows of `plugin_provenance.csv`."""
        plugins = registry.installed().plugins
        for (_, name, *_), each in self._sources.items():
            owner = next(
                (p.name for p in plugins if each["where"].startswith(p.target.partition(":")[0])),
                "",
            )
            yield [name, each["where"], owner, each["version"], "loaded", "", each["source_hash"]]
        yield from (
            [p.name, p.target, p.name, p.version, "failed", p.error, ""] for p in plugins if p.error
        )

    def train(self, executor: Executor, method: Contender) -> tuple[bytes, dict[str, Any]]:
        return self._call(
            executor, training.train, {"method": method, "training": self.spec.training}
        )

    def _salt(self, method: Contender) -> str:
        own = {
            key: value
            for key, value in dataclasses.asdict(method).items()
            if key not in ("label", "family", "described")
        }
        sensitivity = any(each.name == "preprocessing_sensitivity" for each in self.spec.metrics)
        trained = method.trained and [self.spec.training, self.spec.inputs, self.runtime_sha256]
        context = [
            self.spec.confirmation is not None,
            sensitivity and self.spec.sensitivity_eps,
            trained,
        ]
        return manifest.digest_of([own, self._sources[_origin(method)], self.versions, context])

    def parent(self, position: int) -> tuple[Origin, int, Any]:
        """The cell, the replicate and any observed values of a parent."""
        g = bisect.bisect_right(self.spec.starts, position) - 1
        return (
            self.spec.cells[g],
            position - self.spec.starts[g],
            self.observed[g].values if self.observed else None,
        )

    def shard(
        self,
        executor: Executor,
        start: int,
        stop: int,
        *,
        whole: bool = False,
        singly: bool = False,
    ) -> Shard:
        """Fit parents from `start`: all of them if `whole`, and without batches if `singly`."""
        spec = self.spec
        request: dict[str, Any] = {
            "design": self._light,
            "start": start,
            "whole": whole,
            "keep_values": bool(spec.report["include_raw_exports"] or spec.confirmation),
            "cache": self._cache,
            "salts": [self._salt(method) for method in spec.methods],
            "models": self.models,
            "singly": set(range(len(spec.methods)) if singly else ()),
            "doomed": {},
        }
        while True:
            request["parents"] = [self.parent(position) for position in range(start, stop)]
            try:
                return self._call(
                    executor, fitting.shard, request, self.benchmark.execution["fit_timeout"]
                )
            except Interrupted as error:
                parent, step, _ = error.position
                if step == IDLE:
                    raise
                method, condition = fitting.step_parts(spec, step)
                request["singly"].add(method)
                if condition is not None:
                    request["doomed"][parent, method, condition] = (
                        "timeout" if isinstance(error, TimedOut) else "crash"
                    )
                    stop = stop if whole else min(stop, parent + 1)


def _check_loaded(part: Part, found: dict[str, Any], problems: Problems) -> None:
    where = getattr(part, "label", part.name)
    if "error" in found:
        problems.add(where, found["error"])
    elif (signature := found["signature"]) is not None:
        for name in (
            name for name, required in signature.items() if required and name not in part.params
        ):
            problems.add(f"{where}.params.{name}", f"{part.python} requires this key")
        for name in part.params.keys() - signature.keys() if "*" not in signature else ():
            known = [*signature, *getattr(part, "settings", ())]
            schema.report_unknown(f"{where}.params.{name}", name, known, problems, strict=False)


def model_file(folder: Path, method: Contender) -> Path:
    """Where a method's model is saved in a run's folder."""
    safe = "".join(c if c.isalnum() or c in "-_" else "_" for c in method.label)
    return (
        folder
        / "ml_models"
        / (
            safe
            + (f"_{manifest.digest_of(method.label)[:6]}" if "::" in method.label else "")
            + ".pkl"
        )
    )


def require_frozen(remote: Remote) -> None:
    """A confirmation starts only under the hashes that were written down before it."""
    settings = remote.spec.confirmation
    if settings and settings["stage"] == "confirmation":
        now = {
            "design_sha256": remote.benchmark.spec.sha256,
            "runtime_sha256": remote.runtime_sha256,
        }
        for key, value in now.items():
            if (settings[key] or key == "design_sha256") and (settings[key] or "").lower() != value:
                raise StudyError(
                    f"confirmation.{key} is {settings[key] or 'not set'}, but the hash is "
                    f"now {value}. "
                    "A confirmation runs only as it was frozen: see pytest-studies plan"
                )
