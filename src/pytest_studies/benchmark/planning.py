"""What a benchmark would do. Nothing is fitted or written."""

from __future__ import annotations

import itertools

from pytest_studies.benchmark import scopes
from pytest_studies.benchmark.declaration import Benchmark
from pytest_studies.benchmark.survey import Survey
from pytest_studies.errors import StudyError
from pytest_studies.runtime.process import FitProcess, Interrupted


def plan(benchmark: Benchmark) -> list[str]:
    spec = benchmark.spec
    try:
        with FitProcess() as process:
            source = Survey(benchmark, spec, process)
    except Interrupted as error:
        raise StudyError(
            f"loading the components of {benchmark.path.name} ended their process: {error.cause}"
        ) from None
    counts, cells, with_intervals = dict.fromkeys(("clean", "contaminated", "corrected"), 0), 0, 0
    for cell, condition in itertools.product(spec.cells, spec.conditions):
        count = spec.records(cell, condition)
        spoiled = "contaminated" if condition.contamination else "clean"
        counts["corrected" if condition.correction else spoiled] += count
        cells += bool(count)
        with_intervals += min(count, cell.interval_replicates)
    records = sum(counts.values())
    draws = sum(
        m.settings["n_bootstrap"] for m in spec.methods if m.settings["ci_method"] != "normal"
    )
    facts = {
        "mode": spec.mode,
        "cells": cells,
        "records": f"{records} ({', '.join(f'{n} {kind}' for kind, n in counts.items())})",
        "estimators": f"{len(spec.methods)} ({', '.join(each.label for each in spec.methods)})",
        "fits": records * len(spec.methods),
        "bootstrap draws": with_intervals * draws,
        "gates": f"{len(spec.gates)} ({len(scopes.all_targets(spec))} items)",
        "design_sha256": spec.sha256,
        "runtime_sha256": source.runtime_sha256,
    }
    if spec.looks:
        least = spec.stopped({spec.cell_names[g]: spec.looks.sizes[0] for g in spec.auto_cells})
        facts["replicates"] = (
            f"auto in {len(spec.auto_cells)} cells, with {len(spec.looks.sizes)} looks. The counts "
            f"above are the most, for {spec.starts[-1]:,} replicates in all; "
            f"the least is {least.starts[-1]:,}"
        )
    return [
        *(f"{name}: {value}" for name, value in facts.items()),
        *(f"warning: {each}" for each in source.warnings),
    ]
