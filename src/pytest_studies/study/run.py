"""One run of a study: the work that the runner shares out, and its conclusion."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.judging import properties
from pytest_studies.judging.results import Judgement
from pytest_studies.runtime.checkpoints import Shard, cache_folder
from pytest_studies.runtime.ledger import HEAD
from pytest_studies.runtime.messages import Messages
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import Executor
from pytest_studies.runtime.runner import Job, Result
from pytest_studies.study import (
    carry,
    compare,
    fitting,
    history,
    outcome,
    planning,
    probe,
    publishing,
    regeneration,
    rowset,
    witness,
)
from pytest_studies.study.model import Study
from pytest_studies.study.published import LAYOUT, PAGE, WITNESSES, Published
from pytest_studies.study.remote import Remote
from pytest_studies.study.rowset import RowSet

Read = Callable[[str], Iterator[Shard]]


class StudyRun:
    keeps_finished = True

    def __init__(self, study: Study, options: Options, once: Callable[..., Any]) -> None:
        """`once(name, compute)` gives a value that only one of the run's workers computes."""
        self.study, self.options, self._once = study, options, once
        self.without = study.r_references if options.skip_r else []
        in_r = [name for name in study.r_references if name not in self.without]
        self.remote = Remote(study, in_r, options.recording)
        #: Whether the run may publish, and so goes into the study's history.
        self.counts = not (options.out or options.smoke or self.without)
        self._baseline: Published | None = None
        self._inherited = RowSet()

    @property
    def keeps_checkpoints(self) -> bool:
        return self.options.recording and not (self.options.smoke or self.options.refit)

    def prepare(self, executor: Executor) -> list[Job]:
        study, options = self.study, self.options
        if options.out and (options.out / study.slug).resolve() == study.evidence.resolve():
            raise StudyError(
                f"--study-out={options.out} is where the study publishes: choose another"
            )
        if self.counts or (options.out and not options.smoke):
            target = options.out / study.slug if options.out else study.evidence
            self._once("claimed", lambda: len(LAYOUT.claim(target)))
        self.selection = carry.select(study, options, self.without)
        self.remote.survey(executor)
        self._fields = publishing.content(self.remote, manifest.runtime(study.folder))
        if self.counts:
            self._once("lawful", self._require_lawful)
        if not options.smoke:
            self._once("notices", lambda: planning.warnings(study))
        if carry.carries(study, options) and not options.smoke:
            self._carry_over(executor)
        return [
            Job(name, self._key(name), ranges) for name, ranges in self.selection.ranges.items()
        ]

    def _require_lawful(self) -> bool:
        entries = history.read(self.study)
        history.require_intact(self.study, entries, manifest.last(self.study.evidence))
        history.require_lawful(entries, history.entry(self.study, self.remote.laws, {}, []))
        return True

    def _carry_over(self, executor: Executor) -> None:
        try:
            baseline = self._baseline = Published.open(self.study)
            self._inherited = carry.inherit(
                baseline, self.selection, self.options, self.remote.laws
            )
            if (
                self.options.refit
                and baseline.manifest["reference_sha256"] != self._fields["reference_sha256"]
            ):
                raise StudyError("a reference's sources changed after the published rows were made")
            budget = self.options.probe_seconds
            probed = self._once(
                "probed",
                lambda: probe.probe(self.study, self._inherited, {}, executor, budget).refitted,
            )
        except StudyError as error:
            raise StudyError(
                f"{error}\nRun the whole study instead: {self.study.command}"
            ) from None
        phases = {"subject": self.options.reuse_subject, "properties": self.options.skip_properties}
        origin = {key: baseline.manifest[key] for key in ("runtime", "study_module_sha256")}
        earlier = baseline.manifest.get("carried", {})
        self._fields["carried"] = {
            "probed": probed,
            **{phase: earlier.get(phase, origin) for phase, kept in phases.items() if kept},
        }

    def _key(self, name: str) -> str:
        """All that determines a task's rows. Its number of replicates and the margins do not."""
        task, record, design = self.study.tasks[name], self.study.record, self._fields["design"]
        methods = self.selection.implementations[name]
        return manifest.digest_of(
            [
                (record.seed, task.labels, task.n, task.name, task.estimands, record.timeout),
                (self.study.implementations(task), methods),
                [
                    design["references"][each].get("args")
                    for each in methods
                    if each != record.subject
                ],
                [kind.__qualname__ for kind in record.recorded_errors],
                (self.remote.module_digests, self.remote.reference_digests, self.remote.versions),
                self._fields["runtime"]["pytest_studies"],
            ]
        )[:32]

    def shard(self, executor: Executor, job: str, start: int, stop: int) -> Shard:
        return self.remote.shard(executor, job, self.selection.implementations[job], start, stop)

    def _rows(self, job: str, shards: Any, ids: np.ndarray) -> RowSet:
        scales = self._inherited.scales(self.study.record.subject)
        return rowset.from_shards(self.study, self.study.tasks[job], shards, ids, scales)

    def agrees(self, job: str, stored: Shard, fresh: Shard) -> bool:
        before, after = (
            self._rows(job, [each], np.array([fresh.start])) for each in (stored, fresh)
        )
        return compare.difference(before, after, 1e-9) is None

    def failures(self, job: str, shard: Shard) -> Mapping[str, Mapping[int, str]]:
        task = self.study.tasks[job]
        found = self._rows(job, [shard], np.arange(shard.start, min(shard.stop, HEAD)))
        names, frame = self.study.implementations(task), (found.scenarios + found.cells).frame
        methods = frame.get("implementation", [names[0]] * len(frame))
        fitted = set(zip(methods, frame["replicate"], strict=True))
        details = {(names[each[1]], each[0]): each[-1] for each in shard.notes["records"]}
        failed: dict[str, dict[int, str]] = {}
        for record in found.records:
            name, unit = key = str(record["implementation"]), int(str(record["replicate"]))
            if key not in fitted and record["charged_to"] == name:
                replay = fitting.replay_command(self.study, job, unit)
                reason = details.get(key, record["message"])
                failed.setdefault(name, {})[unit] = f"{reason}\nTo replay it: {replay} --pdb"
        return failed

    def describe(self, job: str, unit: int, step: int) -> str:
        names = self.study.implementations(self.study.tasks[job])
        return fitting.describe(job, unit, names[step] if step >= 0 else None)

    def conclude(self, executor: Executor, read: Read) -> Result:
        study, ranges = self.study, self.selection.ranges
        parts = (self._rows(job, read(job), carry.ids_of(ranges[job])) for job in ranges)
        found = functools.reduce(operator.add, parts, self._inherited)
        self._fields["messages"] = self._messages(read)
        if self.options.smoke:
            return outcome.of_smoke(study, found, self._fields["messages"])
        reproduced = self._reproduced(found)
        found = reproduced.rows if reproduced else found
        judgement = rowset.judge(study, found, self.without)
        frames = dict(judgement.tables)
        if properties.RECORDS in frames:
            frames[WITNESSES] = witness.witness_table(
                self.remote, executor, frames[properties.RECORDS]
            )
        self._fields["verdicts"] = {v.name: v.outcome for v in judgement.verdicts if v.gates}
        closing = self._write(judgement, frames, found, reproduced)
        return outcome.of_run(study, judgement, found, self._fields["messages"], closing)

    def _messages(self, read: Read) -> list[list]:
        messages = Messages()
        for job, ranges in self.selection.ranges.items():
            for shard in read(job):
                for source, kind, text, count in shard.notes["messages"]:
                    if shard.start < ranges[-1][1]:
                        messages.add(source, kind, self.study.scrub(text), count)
        return sorted(messages.plain(), key=lambda each: (each[1] != "warning", -each[3], each))

    def _reproduced(self, found: RowSet) -> Published | None:
        """The published evidence, if these rows are its own up to float noise."""
        if self.counts and not self.options.refit:
            with contextlib.suppress(StudyError):
                old = self._baseline or Published.open(self.study)
                keys = ("scenarios", "cells")
                if all(
                    old.manifest["design"][k].keys() == self._fields["design"][k].keys()
                    for k in keys
                ):
                    if compare.difference(old.rows, found, compare.RERUN_TOLERANCE) is None:
                        return old
        return None

    def _write(
        self, judgement: Judgement, frames: Mapping, found: RowSet, reproduced: Published | None
    ) -> str:
        """Put the tables where the options and the verdicts say, and tell the user where."""
        study, fields = self.study, self._fields

        def draft(folder: Path) -> str:
            publishing.write(folder, frames, {**fields, "history": None, "skipped": self.without})
            return manifest.shown(folder / PAGE)

        if self.options.out:
            return f"A draft, not published. Report: {draft(self.options.out / study.slug)}"
        if self.without:
            return "Nothing was published, because R was skipped."
        line = history.entry(study, self.remote.laws, fields["verdicts"], found.charged)
        entries = history.record(study, line)
        fields["history"] = history.stamp(entries)
        if outcome.surprises(study, judgement):
            page = draft(cache_folder(study.folder, study.slug) / "red")
            return f"Not published: the evidence is as it was. This run's tables and report: {page}"
        fields["amended_after"] = history.amended_verdicts(entries)
        regenerated = functools.partial(self._regenerated, found) if self.options.refit else None
        written = publishing.write(
            study.evidence, frames, fields, reproduced=reproduced, regenerated=regenerated
        )
        state = (
            "Published" if written else "The published evidence was reproduced, and is unchanged"
        )
        return f"{state}. Report: {manifest.shown(study.evidence / PAGE)}"

    def _regenerated(self, found: RowSet, run: Manifest) -> tuple[list, Manifest]:
        """The records, and a manifest that still describes the run that made the other rows."""
        baseline = self._baseline
        assert baseline
        record = regeneration.describe(baseline, self.selection, self.options, found, run)
        original = manifest.content(baseline.manifest)
        updated = {key: run[key] for key in ("history", "verdicts", "amendments", "amended_after")}
        return [*regeneration.earlier(baseline), record], original | updated
