"""One run of a benchmark: the work that the runner shares out, and its conclusion."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from pytest_studies.benchmark import page, survey, training
from pytest_studies.benchmark.analysis import Analysis
from pytest_studies.benchmark.chunks import Chunks
from pytest_studies.benchmark.declaration import Benchmark, parts_of
from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.lrdbench import contract, output
from pytest_studies.benchmark.lrdbench.stored import Stored
from pytest_studies.benchmark.spec import Spec
from pytest_studies.engine.runner import Job
from pytest_studies.engine.store import Store, cache_folder
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest, publish
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime.messages import Messages, Said
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import Executor

_SMOKE_REPLICATES, _MOST_ROWS = 2, 30
_COUNTS = ("replicates", "stress_replicates", "interval_replicates")


def _reduced(spec: Spec, options: Options) -> tuple[Spec, list[str]]:
    """The design that these options run, and how it falls short of the declared one."""
    left_out = []
    if options.skip_r and any(part.r for part in parts_of(spec)):
        left_out.append("R was skipped")
        spec = dataclasses.replace(
            spec, methods=[m for m in spec.methods if not m.r], confirmation=None
        )
    if options.smoke:
        left_out.append("it was a smoke run")
        cells = [
            dataclasses.replace(c, **{k: min(getattr(c, k), _SMOKE_REPLICATES) for k in _COUNTS})
            for c in spec.cells
        ]
        # A draft must not look at the records of the confirmation itself.
        spec = dataclasses.replace(spec, cells=cells, confirmation=None, gates=[])
    return dataclasses.replace(spec, stream="records") if left_out else spec, left_out


class BenchmarkWork:
    def __init__(self, benchmark: Benchmark, options: Options, once: Callable[..., Any]) -> None:
        """`once(name, compute)` gives a value that only one of the run's workers computes."""
        self.benchmark, self.options, self._once = benchmark, options, once
        self.spec, self.partial = _reduced(benchmark.spec, options)
        self.target = options.out / benchmark.slug if options.out else benchmark.evidence
        if options.smoke or (self.partial and not options.out):
            self.target = cache_folder(benchmark.folder, benchmark.slug) / "partial"
        self._chunks = Chunks(self.target, self.spec) if self.spec.confirmation else None

    def files(self) -> tuple[Iterable[Path], Iterable[Path]]:
        return self.benchmark.files(), [self.benchmark.folder, *self.benchmark.sources()[0].roots]

    def prepare(self, executor: Executor | None) -> Job:
        benchmark, spec = self.benchmark, self.spec
        found = self._survey = survey.Survey(benchmark, spec, executor)
        survey.require_frozen(found)
        self._once("claimed", lambda: len(contract.LAYOUT.claim(self.target)))
        self._hashes = {
            "design_sha256": benchmark.spec.sha256,
            "runtime_sha256": found.runtime_sha256,
        }
        walk, r_files = benchmark.sources()
        self._fields: dict[str, Any] = {
            "slug": benchmark.slug,
            "source": manifest.relative(benchmark.path, self.target),
            **self._hashes,
            "partial": self.partial,
            "runtime": manifest.runtime(benchmark.folder) | found.remote.versions,
            "components": list(found.provenance()),
            "reference_sha256": manifest.digests(r_files, benchmark.folder),
            "study_module_sha256": manifest.digests(
                set(walk.files) - {benchmark.path}, benchmark.folder
            ),
            "design": spec.plain(),
        }
        todo = None
        if self._chunks:
            self.target.mkdir(parents=True, exist_ok=True)
            todo = self._once("chunks", partial(self._chunks.open, self._hashes))
        self._trained = {
            each.label: self._once(f"model-{at}", partial(found.remote.call, training.train, each))
            for at, each in enumerate(spec.methods)
            if each.trained
        }
        self._models = {label: saved for label, (saved, _) in self._trained.items()}
        remote = found.fitting(spec, self._models, cached=not self.options.cluster)
        key = [self._fields["design"], found.runtime_sha256, benchmark.execution.fit_timeout]
        return Job(
            remote,
            remote.design.spans() if todo is None else todo,
            manifest.digest_of(key)[:32],
            # A finished benchmark is fitted again by the next run, whose timings are then its own.
            keeps_finished=False,
            own_store=self._chunks,
        )

    def conclude(self, store: Store) -> Outcome:
        documents: dict[str, Any] = {}
        if self._chunks:
            documents[contract.COMPLETION] = self._chunks.completion(self._hashes)
        if self._trained:
            summaries = {label: summary for label, (_, summary) in self._trained.items()}
            documents[contract.TRAINING] = summaries
        fits, said = Fits(self.spec), list[Said]()
        for shard in store.read():
            fits.add(shard)
            said += shard.notes["messages"]
        if not fits.lengths[fits.present].all():
            raise StudyError("a checkpoint went missing during the run: run it again")
        analysis = Analysis(fits)
        warnings = [self._scrub(each) for each in (*self._survey.warnings, *analysis.warnings)]
        fields = self._fields | {
            "warnings": warnings,
            "messages": Messages.summed(said, self._scrub),
        }
        state = "The evidence was reproduced, and is unchanged. Report"
        if not self._reproduces(fits):
            is_aside = self.partial and not self.options.out
            state = "Nothing was published. Report" if is_aside else "Report"
            with publish.replacing(self.target, contract.LAYOUT) as staging:
                output.write_inputs(staging, fits, self._survey, self._models, store.read())
                output.write(staging, analysis, fields, documents)
                Stored.open(staging)
        count, invalid = int(fits.present.sum()) * len(self.spec.methods), fits.reasons().total()
        notes = [
            f"{count:,} fits, of which {invalid:,} are invalid.",
            f"{state}: {manifest.shown(self.target / contract.PAGE)}",
        ]
        tables = [each.head(_MOST_ROWS) for each in page.headline_grids(analysis) if each.rows]
        return Outcome(notes, tables, analysis.red, warnings)

    def _scrub(self, text: str) -> str:
        return text.replace(f"{self.benchmark.folder}/", "")

    def _reproduces(self, fits: Fits) -> bool:
        """Whether the evidence holds these very fits already. Timings are never the same."""
        timed = any(each.name == "runtime" for each in self.spec.metrics)
        if self.target != self.benchmark.evidence or timed:
            return False
        kept = ["design", "reference_sha256", "partial", *["runtime_sha256"] * bool(self._chunks)]
        with contextlib.suppress(StudyError):
            old = Stored.open(self.target)
            if all(old.manifest[key] == self._fields[key] for key in kept):
                from pytest_studies.engine import compare

                moved = compare.difference(
                    old.fits.answers(), fits.answers(), compare.RERUN_TOLERANCE
                )
                return not moved and old.fits.reasons() == fits.reasons()
        return False
