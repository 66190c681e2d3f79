"""Telling a benchmark's YAML file from a cross-check's."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_studies.evidence import discovery


def collector(path: Path, parent: pytest.Collector) -> pytest.Collector:
    if discovery.yaml_kind(path) == "benchmark":
        from pytest_studies.plugin.benchmarks import BenchmarkFile

        return BenchmarkFile.from_parent(parent, path=path)
    from pytest_studies.plugin.crosschecks import CrossCheckFile

    return CrossCheckFile.from_parent(parent, path=path)
