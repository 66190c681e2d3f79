"""One run of a benchmark: the work that the runner shares out, and its conclusion."""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pytest_studies.benchmark import contract, output, page, probe, remote
from pytest_studies.benchmark.analysis import Analysis
from pytest_studies.benchmark.chunks import Chunks
from pytest_studies.benchmark.declaration import Benchmark, parts_of
from pytest_studies.benchmark.remote import Remote
from pytest_studies.benchmark.results import Fits
from pytest_studies.benchmark.spec import Spec
from pytest_studies.benchmark.validation import Stored
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest, publish
from pytest_studies.runtime import ledger
from pytest_studies.runtime.checkpoints import Shard, cache_folder
from pytest_studies.runtime.messages import Messages
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import Executor
from pytest_studies.runtime.runner import Job, Result

_SMOKE_REPLICATES, _MOST_ROWS = 2, 30
_COUNTS = ("replicates", "stress_replicates", "interval_replicates")


def _reduced(spec: Spec, options: Options) -> tuple[Spec, list[str]]:
    """The design that these options run, and how it falls short of the declared one."""
    partial = []
    if options.skip_r and any(part.r for part in parts_of(spec)):
        partial.append("R was skipped")
        spec = dataclasses.replace(
            spec, methods=[m for m in spec.methods if not m.r], confirmation=None
        )
    if options.smoke:
        partial.append("it was a smoke run")
        cells = [
            dataclasses.replace(c, **{k: min(getattr(c, k), _SMOKE_REPLICATES) for k in _COUNTS})
            for c in spec.cells
        ]
        # A draft must not look at the records of the confirmation itself.
        spec = dataclasses.replace(spec, cells=cells, confirmation=None, gates=[])
    return dataclasses.replace(spec, stream="records") if partial else spec, partial


class BenchmarkRun:
    #: A finished benchmark is fitted again by the next run, whose timings are then its own.
    keeps_finished = False

    def __init__(self, benchmark: Benchmark, options: Options, once: Callable[..., Any]) -> None:
        self.benchmark, self.options, self._once = benchmark, options, once
        self.spec, self.partial = _reduced(benchmark.spec, options)
        self.remote = Remote(benchmark, self.spec, cached=not options.cluster)
        self.target = options.out / benchmark.slug if options.out else benchmark.evidence
        if options.smoke or (self.partial and not options.out):
            self.target = cache_folder(benchmark.folder, benchmark.slug) / "partial"
        self._chunks = Chunks(self.target, self.spec) if self.spec.confirmation else None
        self._training: dict[str, Any] = {}

    def prepare(self, executor: Executor) -> list[Job]:
        source, benchmark = self.remote, self.benchmark
        source.survey(executor)
        remote.require_frozen(source)
        self._once("claimed", lambda: len(contract.LAYOUT.claim(self.target)))
        self._hashes = {
            "design_sha256": benchmark.spec.sha256,
            "runtime_sha256": source.runtime_sha256,
        }
        walk, r_files = benchmark.sources()
        self._fields: dict[str, Any] = {
            "slug": benchmark.slug,
            "source": manifest.relative(benchmark.path, self.target),
            **self._hashes,
            "partial": self.partial,
            "runtime": manifest.runtime(benchmark.folder) | source.versions,
            "components": list(source.provenance()),
            "reference_sha256": manifest.digests(r_files, benchmark.folder),
            "study_module_sha256": manifest.digests(
                set(walk.files) - {benchmark.path}, benchmark.folder
            ),
            "design": self.spec.plain(),
        }
        ranges = [[0, self.spec.starts[-1]]]
        if chunks := self._chunks:
            self.target.mkdir(parents=True, exist_ok=True)
            todo = self._once("chunks", lambda: chunks.open(self._hashes))
            whole = [[0, len(chunks.spans)]]
            ranges = ledger.without(
                whole, ledger.without(whole, [[index, index + 1] for index in todo])
            )
        for index, method in enumerate(self.spec.methods):
            if method.trained:
                saved, self._training[method.label] = self._once(
                    f"model-{index}", functools.partial(self._train, executor, method)
                )
                source.models[method.label] = base64.b64decode(saved)
        key = manifest.digest_of(
            [self._fields["design"], source.runtime_sha256, benchmark.execution["fit_timeout"]]
        )
        return [Job("records", key[:32], ranges, checkpointed=not chunks)]

    def _train(self, executor: Executor, method: Any) -> list:
        saved, summary = self.remote.train(executor, method)
        return [base64.b64encode(saved).decode(), summary]

    def shard(self, executor: Executor, job: str, start: int, stop: int) -> Shard:
        if not self._chunks:
            return self.remote.shard(executor, start, stop)
        shard = self.remote.shard(executor, *self._chunks.spans[start][1:], whole=True)
        self._chunks.commit(start, shard)
        return Shard(start, start + 1, {}, {}, shard.seconds)

    def agrees(self, job: str, stored: Shard, fresh: Shard) -> bool:
        before, after, parent = (
            Fits(self.spec),
            Fits(self.spec),
            slice(fresh.start, fresh.stop),
        )
        before.add(stored)
        after.add(fresh)
        same_records = (before.digests[parent] == after.digests[parent]).all()
        return bool(same_records) and not probe.difference(
            before, after, parent, list(range(len(self.spec.methods))), 1e-9
        )

    def failures(self, job: str, shard: Shard) -> Mapping[str, Mapping[int, str]]:
        """An invalid estimate is a result, and never stops a benchmark."""
        return {}

    def describe(self, job: str, unit: int, step: int) -> str:
        cell, replicate, _ = self.remote.parent(
            self._chunks.spans[unit][1] if self._chunks else unit
        )
        return (
            f"making the records of {cell.name} {cell.params}, at or after replicate {replicate},"
        )

    def conclude(self, executor: Executor, read: Callable[[str], Iterator[Shard]]) -> Result:
        shards = self._chunks.shards if self._chunks else lambda: read("records")
        documents = (
            {"completion.json": self._chunks.completion(self._hashes)} if self._chunks else {}
        )
        documents |= {"ml_models/training_summary.json": self._training} if self._training else {}
        results, messages = Fits(self.spec), Messages()
        for shard in shards():
            results.add(shard)
            for each in shard.notes["messages"]:
                messages.add(*each)
        if not results.lengths[results.present].all():
            raise StudyError("a checkpoint went missing during the run: run it again")
        analysis = Analysis(results)
        folder = f"{self.benchmark.folder}/"
        fields: dict[str, Any] = self._fields | {
            "warnings": [
                each.replace(folder, "") for each in (*self.remote.warnings, *analysis.warnings)
            ],
            "messages": [
                [source, kind, text.replace(folder, ""), n]
                for source, kind, text, n in messages.plain()
            ],
        }
        state = "The evidence was reproduced, and is unchanged. Report"
        if not self._reproduces(results):
            state = (
                "Nothing was published. Report"
                if self.partial and not self.options.out
                else "Report"
            )
            with publish.replacing(self.target, contract.LAYOUT) as staging:
                output.write(staging, analysis, self.remote, shards(), fields, documents)
                Stored.open(staging)
        return _result(
            analysis, fields["warnings"], f"{state}: {manifest.shown(self.target / contract.PAGE)}"
        )

    def _reproduces(self, results: Fits) -> bool:
        """Whether the evidence holds these very fits already. Timings are never the same."""
        timed = any(each.name == "runtime" for each in self.spec.metrics)
        if self.target == self.benchmark.evidence and not timed:
            with contextlib.suppress(StudyError):
                old = Stored.open(self.target)
                if all(
                    old.manifest[key] == self._fields[key]
                    for key in ("design", "reference_sha256", "partial")
                ):
                    if (
                        self.spec.confirmation
                        and old.manifest["runtime_sha256"] != self._hashes["runtime_sha256"]
                    ):
                        return False
                    everything = slice(0, len(results.fits)), list(range(len(self.spec.methods)))
                    return old.results.reasons() == results.reasons() and not probe.difference(
                        old.results, results, *everything, 1e-9
                    )
        return False


def _result(analysis: Analysis, warnings: list[str], closing: str) -> Result:
    grids = [*page.leaderboard_grids(analysis).values()] or [
        page.grids(analysis)["metrics_summary"]
    ]
    tables = [
        {
            "header": list(g.header),
            "rows": [list(row) for row in g.rows[:_MOST_ROWS]],
            "hidden": max(0, len(g.rows) - _MOST_ROWS),
        }
        for g in grids
        if g.rows
    ]
    results = analysis.results
    fits, invalid = (
        int(results.present.sum()) * len(analysis.spec.methods),
        results.reasons().total(),
    )
    notes = [f"{fits:,} fits, of which {invalid:,} are invalid.", closing]
    return {"red": analysis.red, "warnings": warnings, "tables": tables, "notes": notes}
