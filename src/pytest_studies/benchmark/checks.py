"""The fast tier of a benchmark, and the `validate` command's view of its folder."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import shlex
from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from pytest_studies.benchmark import audit, declaration, observed
from pytest_studies.benchmark.declaration import Benchmark, parts_of
from pytest_studies.benchmark.design import BenchmarkDesign, Supplies
from pytest_studies.benchmark.fits import values_of
from pytest_studies.benchmark.lrdbench import contract, raw_tables
from pytest_studies.benchmark.lrdbench.stored import Stored
from pytest_studies.benchmark.spec import Spec
from pytest_studies.benchmark.survey import Survey
from pytest_studies.engine import spans
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.shards import Shard
from pytest_studies.engine.table import Answers
from pytest_studies.engine.today import Today
from pytest_studies.errors import Skipped, StudyError, listed
from pytest_studies.evidence import manifest, probe, stops
from pytest_studies.evidence.revisions import Revisions
from pytest_studies.readers.yamlfile import Problems
from pytest_studies.runtime.process import Executor, FitProcess


def rerun(benchmark: Benchmark) -> contextlib.AbstractContextManager[None]:
    return manifest.mended_by(
        f"Run it, and commit its evidence: pytest {shlex.quote(manifest.shown(benchmark.path))}"
    )


def require_current(stored: Stored, benchmark: Benchmark) -> None:
    """The manifest, its data and its R files are those that ran."""
    spec = benchmark.spec
    if (stored.manifest["design_sha256"], stored.spec.stream) != (spec.sha256, spec.stream):
        then, now = Spec.of(stored.manifest["design"]).plain(), spec.plain()
        raise StudyError(
            f"{benchmark.path.name} changed after the run, in its "
            f"{listed(k for k in now | then if now.get(k) != then.get(k))}"
        )
    if stored.manifest["partial"]:
        raise StudyError(f"the run was partial: {', '.join(stored.manifest['partial'])}")
    recorded, revisions = (
        stored.manifest["reference_sha256"],
        Revisions(benchmark.folder, benchmark.slug),
    )
    changed = manifest.changed(recorded, benchmark.sources()[1], benchmark.folder)
    if changed := [name for name in changed if not revisions.vouch_for(name)]:
        raise StudyError(f"{listed(changed)} changed after the run")


def require_green(stored: Stored) -> None:
    """The tables follow from the estimates, every estimator ran, and every gate is as expected."""
    stored.require_reproduced()
    if stored.spec.confirmation:
        audit.audit(stored)
    for reason in filter(None, stored.analysis.red.values()):
        raise StudyError(reason)


def replay_probe(
    stored: Stored, benchmark: Benchmark, executor: Executor, budget: float
) -> str | None:
    """Raise if the code no longer gives the stored fits. Returns a note on what has changed."""
    require_current(stored, benchmark)
    spec, recorded = stored.spec, stored.manifest
    in_r = [each.label for each in spec.methods if each.r]
    draws_in_r = any(part.r for part in parts_of(spec) if part not in spec.methods)
    with probe.in_its_process():
        if draws_in_r:
            own = probe.Probe(Remote(_unsurveyed(stored, benchmark), executor), Answers(), [])
        else:
            own = _probe(stored, benchmark, executor, without=in_r)
        today = Today(own.remote, {}, with_r=False)
    stopped = stops.recorded(benchmark.folder, benchmark.slug, benchmark.spec.sha256)
    probe.require_not_red(stopped, recorded, today)
    notes = [probe.check(own, recorded, today, budget)]
    if not own.tried:
        cause = "a generator or an operator is" if draws_in_r else "every estimator is"
        raise Skipped(f"the replay probe left out every record, since {cause} in R")
    notes += [f"the replay probe left out {listed(in_r)}, in R"] * bool(in_r)
    return "; ".join(filter(None, notes)) or None


def _models(stored: Stored) -> dict[str, bytes]:
    trained = (each for each in stored.spec.methods if each.trained)
    return {each.label: contract.model_file(stored.folder, each).read_bytes() for each in trained}


def _unsurveyed(stored: Stored, benchmark: Benchmark) -> BenchmarkDesign:
    """A design that can be hashed without R, though it cannot be drawn."""
    series = observed.read_all(stored.spec, benchmark.folder, Problems())
    supplies = Supplies(
        benchmark.execution.fit_timeout, [s.values for s in series], _models(stored)
    )
    return BenchmarkDesign(stored.spec, supplies, benchmark.folder, benchmark.scope())


def _probe(
    stored: Stored, benchmark: Benchmark, executor: Executor, without: Collection[str] = ()
) -> probe.Probe:
    spec = stored.spec
    kept = [each for each in spec.methods if each.label not in without]
    survey = Survey(benchmark, dataclasses.replace(spec, methods=kept, training=None), executor)
    remote, moved = survey.fitting(spec, _models(stored)), partial(_moved_records, stored)
    tried = [span for span in remote.design.spans(without) if span.methods]
    return probe.Probe(remote, stored.fits.answers(), tried, moved)


def _moved_records(stored: Stored, shard: Shard) -> str | None:
    """A record that is not as it was, though no estimate shows it."""
    fits, starts = stored.fits, stored.spec.starts
    parents = (starts[g] + at for g, start, stop, *_ in shard.spans for at in range(start, stop))
    for parent, now in zip(parents, shard.notes["truths"], strict=True):
        then = fits.truths[parent]
        if then.keys() != now.keys() or not all(math.isclose(then[k], now[k]) for k in now):
            return "a generator's truths changed"
    for at, now in values_of(shard) if stored.spec.report.include_raw_exports else ():
        then = np.load(stored.folder / raw_tables.values_path(fits.ids[at]))
        noise = 1e-6 * np.nanmax(abs(then), initial=0)
        if then.shape != now.shape or not np.allclose(then, now, 0, noise, equal_nan=True):
            return f"the record {fits.ids[at]} has other values"
    return None


def validate(folder: Path) -> list[str]:
    """Raise, naming the file, unless a run's folder is sound. Returns notes on what was checked."""
    stored = Stored.open(folder)
    stored.require_reproduced()
    if not stored.spec.confirmation:
        return []
    audit.audit(stored)
    source = (folder / stored.manifest["source"]).resolve()
    if not source.is_file() and any(part.python or part.r for part in parts_of(stored.spec)):
        raise StudyError(
            f"the audit refits the user's functions, which lie beside {source}, and that is missing"
        )
    benchmark = declaration.load(
        source if source.is_file() else folder / "manifest" / "benchmark_manifest.yaml"
    )
    with FitProcess() as process, probe.in_its_process():
        own = _probe(stored, benchmark, process)
        own.as_time_allows({}, math.inf)
    count = spans.units(own.done)
    return [f"{count} parents were regenerated and refitted, and the chunks were audited"]
