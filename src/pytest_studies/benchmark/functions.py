"""The function behind each part of a design, and its source. This runs in the fit process."""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import inspect
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.benchmark import registry
from pytest_studies.benchmark.spec import Contender, Operator, Origin, Part
from pytest_studies.engine.batching import Batched, as_batched
from pytest_studies.engine.design import Ingredients
from pytest_studies.errors import StudyError, nearest
from pytest_studies.evidence import sources
from pytest_studies.runtime import hashing, rbridge, rsessions, seeds, usercode
from pytest_studies.runtime.packages import stated_version


def component_of(part: Part) -> Any:
    """The registered component, or None for a user's function."""
    if part.python or part.r:
        return None
    known = registry.installed().components
    if isinstance(part, Operator):
        kinds = ("contaminations", "preprocessing")
        return next(
            known[k][part.name]
            for k in kinds
            if getattr(known[k].get(part.name), "family", None) == part.family
        )
    return known["generators" if isinstance(part, Origin) else "estimators"][part.name]


@functools.cache
def _module(folder: Path, where: str) -> Any:
    try:
        return (
            usercode.load_anew((folder / where).resolve())
            if where.endswith(".py")
            else importlib.import_module(where)
        )
    except (Exception, SystemExit) as error:
        raise StudyError(f"{where} cannot be imported:\n{usercode.user_traceback(error)}") from None


def _r_source(folder: Path, target: str) -> Path | str:
    """A script's path, or a package's name."""
    where = target.replace("::", ":").rpartition(":")[0]
    return where if "::" in target else (folder / where).resolve()


@functools.cache
def _loaded(folder: Path, python: str | None, r: str | None) -> Any:
    where, _, name = (python or r or "").replace("::", ":").rpartition(":")
    if python:
        module = _module(folder, where)
        if not callable(getattr(module, name, None)):
            raise StudyError(f"{where} has no function {name!r}. {nearest(name, vars(module))}")
        return getattr(module, name)
    source = _r_source(folder, r or "")
    try:
        return rsessions.function(source, name, owner=source)
    except rbridge.RError as error:
        raise StudyError(f"{r} cannot be loaded: {error}") from None


@dataclass(frozen=True)
class PartFunction:
    """A part's function with its parameters, whatever its language."""

    part: Part
    target: Any
    wants: frozenset[str]
    params: dict[str, Any]

    @classmethod
    def of(cls, part: Part) -> PartFunction:
        component = component_of(part)
        target = component.function if component else _loaded(Path.cwd(), part.python, part.r)
        if part.r:
            return cls(part, target, frozenset(target.parameters), part.params).with_settings()
        try:
            found = inspect.signature(target).parameters
        except ValueError:
            return cls(part, target, frozenset(), part.params)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in found.values())
        params = {k: v for k, v in part.params.items() if takes_any or k in found}
        return cls(part, target, frozenset(found), params).with_settings()

    def with_settings(self) -> PartFunction:
        """A user's function gets a key such as `n_bootstrap` itself, if it names it."""
        given = self.part.described.get("given", {}) if isinstance(self.part, Contender) else {}
        return replace(self, params=self.params | {k: given[k] for k in given.keys() & self.wants})

    @functools.cached_property
    def batched(self) -> Batched | None:
        """An estimator's function, if it is marked so."""
        return as_batched(self.target) if isinstance(self.part, Contender) else None

    def __call__(self, x: Any, seed: int, **supplied: Any) -> Any:
        """`x` is None for a generator. Of what is `supplied`, it gets what it asks for."""
        arguments = copy.deepcopy(self.params) | {
            k: v for k, v in supplied.items() if k in self.wants
        }
        if self.part.r:
            return self.target.bind(arguments)(x, seed)
        if "rng" in self.wants:
            arguments["rng"] = np.random.default_rng(seed)
        if self.part.python:
            seeds.seed_globals(seed)
        # An estimator's samples are stacked already.
        target = self.batched.__wrapped__ if self.batched else self.target
        return target(**arguments) if x is None else target(x, **arguments)


def ingredients(parts: Sequence[Part], settings: object, others: object = None) -> Ingredients:
    """Those of a law or a method that has these parts. R is not started for them.

    The `settings` are hashed as JSON, so that a manifest's copy of them gives the same.
    """
    values, files, in_r, folder = list[object](), list[str](), list[Path | str](), Path.cwd()
    for part in parts:
        if part.r:
            source = _r_source(folder, part.r)
            own = sources.r_sources(source) if isinstance(source, Path) else []
            files += [hashing.relative(each, folder) for each in own]
            in_r.append(source)
        values.append(
            [
                part.key,
                json.dumps(part.params, default=str),
                part.r or component_of(part) or PartFunction.of(part).target,
            ]
        )
    return Ingredients([values, hashing.digest_of(settings), others], files, in_r)


@functools.cache
def _python_source(folder: Path, name: str) -> tuple[str, str]:
    file = getattr(sys.modules.get(name), "__file__", None)
    if not file:
        return stated_version(name.partition(".")[0]), ""
    path = Path(file).resolve()
    # An installed package's imports are not followed, so its other modules stand in for them.
    is_package = (path.parent / "__init__.py").exists()
    walk = sources.walk([path], path.parent) if not name.startswith("pytest_studies.") else None
    files = {path, *(path.parent.glob("*.py") if is_package else ()), *(walk.files if walk else ())}
    versions = list(map(stated_version, walk.packages)) if walk else []
    return stated_version(name.partition(".")[0]), hashing.digest_of(
        [sorted(map(hashing.digest, files)), versions]
    )


@dataclass(frozen=True)
class Provenance:
    """Where a part's function lives, its version, and a hash of its source."""

    where: str
    version: str
    source_hash: str
    #: The parameters that it names.
    named: frozenset[str]
    #: For a user's Python function: whether each parameter that a manifest may set is required.
    signature: dict[str, bool] | None = None


def provenance(part: Part) -> Provenance:
    function, folder = PartFunction.of(part), Path.cwd()
    if part.r:
        where, session = part.r.replace("::", ":").rpartition(":")[0], rbridge.embedded()
        files = [] if "::" in part.r else sources.r_sources((folder / where).resolve())
        version = session.package_version(where) if "::" in part.r else ""
        source = hashing.digest_of([session.version, version, list(map(hashing.digest, files))])
        return Provenance(part.r, version, source, function.wants)
    module, signature = getattr(function.target, "__module__", ""), None
    if part.python:
        module = _module(folder, part.python.rpartition(":")[0]).__name__
        with contextlib.suppress(ValueError):
            found = registry.parameters(function.target, 0 if isinstance(part, Origin) else 1)
            signature = {k: k != "*" and each.default is each.empty for k, each in found.items()}
    version, source = _python_source(folder, module)
    if extra := getattr(component_of(part), "extra", None):
        version += f" with {extra[0]} {importlib.import_module(extra[0]).__version__}"
    return Provenance(part.python or module, version, source, function.wants, signature)
