"""The declarations and the evidence that a command's paths lead to."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_studies.errors import StudyError, nearest
from pytest_studies.evidence import discovery, manifest, ownership, sources

if TYPE_CHECKING:
    from pytest_studies.benchmark.declaration import Benchmark
    from pytest_studies.crosscheck.project import Project
    from pytest_studies.study.model import Study


def add_arguments(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "paths", type=Path, nargs="*", metavar="PATH", help=f"{meaning} (default: .)"
    )
    parser.add_argument(
        "--study", action="append", default=[], metavar="SLUG", help="only these (glob)"
    )


@dataclass
class Declarations:
    studies: list[Study] = field(default_factory=list)
    benchmarks: list[Benchmark] = field(default_factory=list)
    crosschecks: list[Project] = field(default_factory=list)

    @property
    def every(self) -> list[Study | Benchmark | Project]:
        return [*self.studies, *self.benchmarks, *self.crosschecks]


def _add(path: Path, found: Declarations) -> None:
    if not discovery.is_yaml(path):
        from pytest_studies.study import model

        # pytest would find these through a conftest.py or its `pythonpath` setting.
        sys.path += [
            str(root)
            for root in sources.search_roots(path.resolve().parent)
            if str(root) not in sys.path
        ]
        found.studies += model.load(path)
    elif discovery.yaml_kind(path) == "benchmark":
        from pytest_studies.benchmark import declaration

        found.benchmarks.append(declaration.load(path))
    else:
        from pytest_studies.crosscheck import project

        found.crosschecks.append(project.load(path))


def declarations(paths: Sequence[Path], patterns: Sequence[str] = ()) -> Declarations:
    found = Declarations()
    for path in paths:
        if path.is_file() and not (path.suffix == ".py" or discovery.is_yaml(path)):
            raise StudyError(f"{path} is neither a study's Python file nor a YAML file")
        for file in (
            [path]
            if path.is_file()
            else discovery.files(path, "study_*.py", *discovery.YAML_PATTERNS)
        ):
            _add(file, found)
    slugs = [each.slug for each in found.every]
    for pattern in patterns:
        if not any(fnmatchcase(slug, pattern) for slug in slugs):
            raise StudyError(f"--study {pattern!r} matches no study. {nearest(pattern, slugs)}")
    for group in vars(found).values() if patterns else ():
        group[:] = [each for each in group if any(fnmatchcase(each.slug, p) for p in patterns)]
    return found


def is_evidence(path: Path) -> bool:
    """Whether a folder is, or was, one run's output."""
    marks = (
        manifest.NAME,
        "replicates.csv.gz",
        "run_summary.json",
        "verification_results.json",
        "chunks",
    )
    return any((path / name).exists() for name in marks)


def evidence(paths: Sequence[Path], patterns: Sequence[str]) -> tuple[list[Path], Declarations]:
    """The runs' folders that are named, or lie in a named folder; and the declarations."""
    folders, others = [], []
    for path in paths:
        inside = [path] if is_evidence(path) else sorted(filter(is_evidence, path.glob("[!.]*/")))
        inside = [each for each in inside if each == path or ownership.kind_of(each)]
        folders += inside
        others += [] if path in inside else [path]
    found = declarations(others, patterns)
    if not folders and not found.every:
        raise StudyError(
            f"there is no declaration and no {manifest.NAME} in {', '.join(map(str, paths))}"
        )
    return folders, found
