"""One run of a benchmark: the work that the runner shares out, and its conclusion."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

from pytest_studies.benchmark import inherited, page, survey, training
from pytest_studies.benchmark.analysis import Analysis
from pytest_studies.benchmark.chunks import Chunks
from pytest_studies.benchmark.declaration import Benchmark, parts_of
from pytest_studies.benchmark.design import BenchmarkDesign
from pytest_studies.benchmark.fits import Fits
from pytest_studies.benchmark.lrdbench import contract, inheritance, output
from pytest_studies.benchmark.lrdbench.stored import Stored
from pytest_studies.benchmark.spec import COUNTS, Spec
from pytest_studies.engine import fitting, spot_checks, stopping
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.runner import Job
from pytest_studies.engine.stopping import Stopping, Stops
from pytest_studies.engine.store import Inheritance, Store, cache_folder, said
from pytest_studies.engine.today import Today
from pytest_studies.errors import StudyError
from pytest_studies.evidence import made_by, manifest, portability, publish, sources, stops
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime import hashing
from pytest_studies.runtime.messages import Messages, Said
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import OF_A_BENCHMARK, Executor

_SMOKE_REPLICATES, _MOST_ROWS = 2, 30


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
            dataclasses.replace(c, **{k: min(getattr(c, k), _SMOKE_REPLICATES) for k in COUNTS})
            for c in spec.cells
        ]
        # A draft must not look at the records of the confirmation itself.
        spec = dataclasses.replace(spec, cells=cells, confirmation=None, gates=[], stopping=None)
    return dataclasses.replace(spec, stream="records") if left_out else spec, left_out


class BenchmarkWork:
    modules: Sequence[str] = OF_A_BENCHMARK

    def __init__(self, benchmark: Benchmark, options: Options, once: Callable[..., Any]) -> None:
        """`once(name, compute)` gives a value that only one of the run's workers computes."""
        self.benchmark, self.options, self._once = benchmark, options, once
        self.spec, self.partial = _reduced(benchmark.spec, options)
        self.target = options.out / benchmark.slug if options.out else benchmark.evidence
        if options.smoke or (self.partial and not options.out):
            self.target = cache_folder(benchmark.folder, benchmark.slug) / "partial"
        self._chunks = Chunks(self.target, self.spec) if self.spec.confirmation else None

    def files(self) -> tuple[Iterable[Path], Iterable[Path]]:
        folder, roots = self.benchmark.folder, self.benchmark.sources()[0].roots
        read = filter(Path.is_file, made_by.paths(self.benchmark.evidence, folder) or ())
        return {*self.benchmark.files(), *read}, [folder, *roots, sources.observed_root(folder)]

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
            "source": hashing.relative(benchmark.path, self.target),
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
        self._trained = {
            each.label: self._once(f"model-{at}", partial(found.remote.call, training.train, each))
            for at, each in enumerate(spec.methods)
            if each.trained
        }
        self._models = {label: saved for label, (saved, _) in self._trained.items()}
        remote = found.fitting(spec, self._models)
        samples = remote.call(fitting.survey)
        today = self._today = Today(remote, samples, with_r=not self.options.skip_r)
        if self._publishes:
            self._once("portable", self._require_portable)
        job = Job(remote, remote.design.spans(), samples, today, on_stop=self._stopped)
        if self._chunks:
            self.target.mkdir(parents=True, exist_ok=True)
            todo = self._once("chunks", partial(self._chunks.open, self._hashes, self._moved))
            return dataclasses.replace(job, spans=todo, own_store=self._chunks)
        settings = benchmark.execution
        refusal = None if settings.cache_read else "execution.cache_read is false"
        return dataclasses.replace(
            job,
            evidence=self._inheritance(),
            stopping=self._stopping(),
            refusal="--study-fresh was given" if self.options.fresh else refusal,
            keeps="none" if self.spec.is_timed else "all" if settings.cache_write else "earlier",
        )

    def _stopping(self) -> Stopping | None:
        if not self.spec.stopping:
            return None
        # Only gates need SciPy, whose import takes as long as a small benchmark.
        from pytest_studies.benchmark.stopping import BenchmarkStopping

        return BenchmarkStopping(self.spec)

    def _require_portable(self) -> bool:
        portability.require_portable(self._today, made_by.recipe(manifest.last(self.target)))
        return True

    @property
    def _publishes(self) -> bool:
        return self.target == self.benchmark.evidence

    @cached_property
    def _baseline(self) -> Stored | None:
        with contextlib.suppress(StudyError):
            return Stored.open(self.benchmark.evidence)
        return None

    def _inheritance(self) -> Inheritance | None:
        if self.options.smoke or not self._baseline:
            return None
        if self.spec.is_timed:
            return Inheritance.unusable("timings are never reused")
        return inheritance.of(self._baseline, cast(BenchmarkDesign, self._today.design))

    def _moved(self, chunks: Chunks) -> str | None:
        if not (finished := chunks.finished):
            return None
        if self.options.fresh:
            return "whose chunks --study-fresh would make again"
        # The frozen hashes cover the code, so only what it read and loaded is compared.
        now = self._today.recipe
        seen = dataclasses.replace(now, files={}, packages={}).with_seen(chunks.recipes())
        for _, _, change in self._today.changes(seen) if seen.packages else ():
            return f"that began before {change.reason}"
        moved = spot_checks.moved(self._today.remote, chunks, finished)
        return moved and f"whose fits are no longer repeated ({moved})"

    def _stopped(self, reason: str) -> None:
        if self._publishes and self._baseline:
            slug, design = self.benchmark.slug, self.benchmark.spec.sha256
            stops.record(self._today, slug, design, self._baseline.manifest, reason)

    def conclude(self, store: Store, recipe: Recipe, reached: Stops) -> Outcome:
        documents: dict[str, Any] = {}
        if self._chunks:
            documents[contract.COMPLETION] = self._chunks.completion(self._hashes)
        if self._trained:
            summaries = {label: summary for label, (_, summary) in self._trained.items()}
            documents[contract.TRAINING] = summaries
        spec = self.spec.stopped(reached)
        if spec.looks:
            self._fields[stopping.KEY] = stopping.published(spec.looks, reached)
        fits, messages = Fits(spec), list[Said]()
        for shard in inherited.cut(self.spec, spec, store.read()):
            fits.add(shard)
            messages += said([shard])
        if not fits.is_whole:
            raise StudyError("the cache was damaged during the run: run it again")
        if not self._chunks or all(map(self._chunks.recipe, self._chunks.finished)):
            self._fields[made_by.KEY] = recipe.plain()
        hashes, design = self._fields["reference_sha256"], self._today.design
        self._fields["reference_sha256"] = made_by.with_read_in_r(hashes, design, recipe)
        if self._publishes:
            stops.forget(self.benchmark.folder, self.benchmark.slug)
        analysis = Analysis(fits)
        warnings = [self._scrub(each) for each in (*self._survey.warnings, *analysis.warnings)]
        fields = self._fields | {
            "warnings": warnings,
            "messages": Messages.summed(messages, self._scrub),
        }
        state = "The evidence was reproduced, and is unchanged. Report"
        if not self._reproduces(fits, recipe):
            is_aside = self.partial and not self.options.out
            state = "Nothing was published. Report" if is_aside else "Report"
            with publish.replacing(self.target, contract.LAYOUT) as staging:
                shards = inherited.cut(self.spec, spec, store.read())
                output.write_inputs(staging, fits, self._survey, self._models, shards)
                output.write(staging, analysis, fields, documents)
                Stored.open(staging)
        count, invalid = int(fits.present.sum()) * len(self.spec.methods), fits.reasons().total()
        notes = [
            *stopping.notes(fields),
            f"{count:,} fits, of which {invalid:,} are invalid.",
            f"{state}: {manifest.shown(self.target / contract.PAGE)}",
        ]
        tables = [each.head(_MOST_ROWS) for each in page.headline_grids(analysis) if each.rows]
        return Outcome(notes, tables, analysis.red, warnings)

    def _scrub(self, text: str) -> str:
        return text.replace(f"{self.benchmark.folder}/", "")

    def _reproduces(self, fits: Fits, recipe: Recipe) -> bool:
        """Whether the evidence holds these very fits already. Timings are never the same."""
        if not self._publishes or self.spec.is_timed or not (old := self._baseline):
            return False
        kept = ["design", "reference_sha256", "partial", *["runtime_sha256"] * bool(self._chunks)]
        if made_by.KEY in self._fields and not made_by.is_current(old.manifest, recipe):
            return False
        with contextlib.suppress(StudyError):
            if all(old.manifest[key] == self._fields[key] for key in kept):
                from pytest_studies.engine import compare

                moved = compare.difference(
                    old.fits.answers(), fits.answers(), compare.RERUN_TOLERANCE
                )
                return not moved and old.fits.reasons() == fits.reasons()
        return False
