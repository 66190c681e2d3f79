"""List the declarations here, and the components and metrics that benchmarks can use."""

from __future__ import annotations

import argparse
import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_studies.cli import finding, init
from pytest_studies.errors import StudyError, nearest
from pytest_studies.evidence import manifest

_DECLARED = ("studies", "benchmarks", "crosschecks")
_COMPONENTS = (
    "generators",
    "contaminations",
    "preprocessing",
    "estimators",
    "resamplers",
    "estimands",
)
KINDS = (*_DECLARED, *_COMPONENTS, "metrics", "examples", "plugins")
Entry = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kind", nargs="?", metavar="KIND", help=f"one of {', '.join(KINDS)}; or a path to search"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")


def _state(declared: Any) -> str:
    if getattr(declared, "error", ""):
        return f"invalid: {declared.error.splitlines()[0]}"
    try:
        recorded = manifest.read(declared.evidence)
    except manifest.OlderFormat:
        return "in an older format: run pytest-studies upgrade"
    except StudyError:
        return (
            "unreadable evidence" if (declared.evidence / manifest.NAME).exists() else "no evidence"
        )
    if verdicts := list(recorded.get("verdicts", {}).values()):
        return f"published, {verdicts.count('pass')} of {len(verdicts)} verdicts pass"
    return "failed" if recorded.get("verdict") == "fail" else "published"


def _declared(group: list[Any]) -> Iterator[Entry]:
    for each in group:
        entry = {"name": each.slug, "file": manifest.shown(each.path), "evidence": _state(each)}
        if record := getattr(each, "record", None):
            from pytest_studies.study import register

            entry |= {
                "comparator": register.comparator_label(each),
                "scenarios": list(record.scenarios),
                "replicates": record.replicates if record.looks else int(record.replicates),
                "cells": len(record.cells),
            }
        yield entry


def _components(kind: str) -> Iterator[Entry]:
    from pytest_studies.benchmark import registry

    for name, each in registry.installed().components[kind].items():
        if kind == "estimands":
            yield {"name": name, "comparable_with": each.common}
            continue
        function, leading = registry.configured(each)
        known = {} if kind == "resamplers" else registry.parameters(function, leading)
        params = {
            key: "required" if p.default is p.empty else p.default
            for key, p in known.items()
            if key != "*"
        }
        about = " ".join(
            filter(None, [(inspect.getdoc(function) or "").partition("\n")[0], each.note])
        )
        if kind == "estimators":
            params["n_bootstrap"] = each.n_bootstrap
        details = {
            key: getattr(each, key) for key in ("estimand", "family", "kind") if hasattr(each, key)
        }
        yield {"name": name, "about": about, **details, "params": params}


def _entries(kind: str) -> Iterator[Entry]:
    from pytest_studies.benchmark import catalog, registry

    if kind in _COMPONENTS:
        yield from _components(kind)
    elif kind == "metrics":
        for name, each in catalog.METRICS.items():
            yield {
                "name": name,
                "about": each.meaning,
                "modes": list(each.modes),
                "options": list(each.options),
            }
    elif kind == "examples":
        yield from (
            {"name": path.stem, "file": str(path)}
            for path in sorted(init.STARTERS.glob("*/benchmark_*.yaml"))
        )
    else:
        yield from (vars(each) for each in registry.installed().plugins)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={each}" for key, each in value.items())
    return ", ".join(value) if isinstance(value, list) else str(value)


def run(given: argparse.Namespace) -> int:
    kinds: tuple[str, ...] = KINDS if given.kind is None else (given.kind,)
    place = Path()
    if given.kind is not None and given.kind not in KINDS:
        if not Path(given.kind).exists():
            raise StudyError(
                f"{given.kind!r} is neither a kind nor a path. {nearest(given.kind, KINDS)}"
            )
        kinds, place = _DECLARED, Path(given.kind)
    found = vars(finding.declarations([place])) if set(kinds) & set(_DECLARED) else {}
    listing = {
        kind: list(_declared(found[kind]) if kind in _DECLARED else _entries(kind))
        for kind in kinds
    }
    if given.format == "json":
        print(json.dumps(listing, indent=1, default=str))
        return 0
    for kind, entries in listing.items():
        print(f"{kind}:" + " none" * (not entries))
        for entry in entries:
            print(f"  {entry['name']}" + (f": {entry['about']}" if entry.get("about") else ""))
            if details := [
                f"{key}: {_text(value)}"
                for key, value in entry.items()
                if value and key not in ("name", "about")
            ]:
                print(f"      {'; '.join(details)}")
    return 0
