"""One run of a study under pytest: what it may carry over, and what it publishes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pytest_studies.engine import compare
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.runner import Job
from pytest_studies.engine.store import Store, cache_folder
from pytest_studies.engine.table import Answers
from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest, probe
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.judging import properties
from pytest_studies.judging.results import Judgement
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import Executor
from pytest_studies.study import (
    carry,
    closing,
    history,
    laws,
    planning,
    publishing,
    regeneration,
    tables,
    witness,
)
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.published import LAYOUT, PAGE, WITNESSES, Published
from pytest_studies.study.running import StudyWork


class RegisteredWork(StudyWork):
    def __init__(self, study: Study, options: Options, once: Callable[..., Any]) -> None:
        """`once(name, compute)` gives a value that only one of the run's workers computes."""
        super().__init__(StudyDesign(study, with_r=not options.skip_r, recording=options.recording))
        self.options, self._once = options, once
        self.without = study.in_r if options.skip_r else []
        #: Whether the run may publish, and so goes into the study's history.
        self.counts = not (options.out or options.smoke or self.without)
        self._baseline: Published | None = None
        self._inherited = Answers()

    @property
    def keeps_checkpoints(self) -> bool:
        return self.options.recording and not (self.options.smoke or self.options.refit)

    def prepare(self, executor: Executor | None) -> Job:
        study, options = self.study, self.options
        if options.out and (options.out / study.slug).resolve() == study.evidence.resolve():
            raise StudyError(
                f"--study-out={options.out} is where the study publishes: choose another"
            )
        if self.counts or (options.out and not options.smoke):
            target = options.out / study.slug if options.out else study.evidence
            self._once("claimed", lambda: len(LAYOUT.claim(target)))
        self.spans = carry.select(self.design, options, self.without)
        self.remote = Remote(self.design, executor)
        self._laws = self.remote.call(laws.survey)
        runtime = manifest.runtime(study.folder) | self.remote.versions
        self._fields = publishing.content(study, self._laws, runtime)
        if self.counts:
            self._once("lawful", self._require_lawful)
        if not options.smoke:
            self._once("notices", lambda: planning.warnings(study))
        if carry.carries(study, options) and not options.smoke:
            self._carry_over()
        return self.job([self.design.expected.sources, self.remote.versions])

    def _require_lawful(self) -> bool:
        entries = history.read(self.study)
        history.require_intact(self.study, entries, manifest.last(self.study.evidence))
        history.require_lawful(entries, history.entry(self.study, self._laws, {}, []))
        return True

    def _carry_over(self) -> None:
        options, sources = self.options, "reference_sha256"
        try:
            baseline = self._baseline = Published.open(self.study)
            kept = self._inherited = carry.inherit(
                baseline, self.design, self.spans, options, self._laws
            )
            self.design.scales = carry.scales_of(self.study, kept)
            in_r = set(self.study.in_r).intersection(kept.rows["implementation"])
            if (options.refit or in_r) and baseline.manifest[sources] != self._fields[sources]:
                raise StudyError("a reference's sources changed after the published rows were made")
            probed = self._once(
                "probed", lambda: probe.probe(self.remote, kept, options.probe_seconds).refitted
            )
        except StudyError as error:
            raise StudyError(
                f"{error}\nRun the whole study instead: {self.study.command}"
            ) from None
        phases = {"subject": options.reuse_subject, "properties": options.skip_properties}
        origin = {key: baseline.manifest[key] for key in ("runtime", "study_module_sha256")}
        earlier = baseline.manifest.get("carried", {})
        self._fields["carried"] = {
            "probed": probed,
            **{phase: earlier.get(phase, origin) for phase, is_kept in phases.items() if is_kept},
        }

    def conclude(self, store: Store) -> Outcome:
        study, fields = self.study, self._fields
        found = Answers.joined([self._inherited, self.design.answers(store.read(), self.spans)])
        fields["messages"] = self.messages(store)
        if self.options.smoke:
            return closing.of_smoke(study, found, fields["messages"])
        reproduced = self._reproduced(found)
        found = reproduced.answers if reproduced else found
        judgement = tables.judge(study, found, self.without)
        frames = dict(judgement.tables)
        if properties.RECORDS in frames:
            frames[WITNESSES] = witness.table_of(study, self.remote, frames[properties.RECORDS])
        fields["verdicts"] = judgement.outcomes
        last_line = self._write(judgement, frames, found, reproduced)
        return closing.of_run(study, judgement, found, fields, last_line)

    def _reproduced(self, found: Answers) -> Published | None:
        """The published evidence, if these rows are its own up to float noise."""
        if self.counts and not self.options.refit:
            with contextlib.suppress(StudyError):
                old = self._baseline or Published.open(self.study)
                then, now = old.manifest["design"], self._fields["design"]
                if all(then[key].keys() == now[key].keys() for key in ("scenarios", "cells")):
                    if not compare.difference(old.answers, found, compare.RERUN_TOLERANCE):
                        return old
        return None

    def _write(
        self,
        judgement: Judgement,
        frames: tables.Frames,
        found: Answers,
        reproduced: Published | None,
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
        line = history.entry(study, self._laws, fields["verdicts"], found.charged)
        entries = history.record(study, line)
        fields["history"] = history.stamp(entries)
        if closing.surprises(study, judgement):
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

    def _regenerated(self, found: Answers, run: Mapping[str, Any]) -> tuple[list[Any], Manifest]:
        """The records, and a manifest that still describes the run that made the other rows."""
        baseline = self._baseline
        assert baseline
        record = regeneration.describe(baseline, self.spans, self.options, found, run)
        original = manifest.content(baseline.manifest)
        updated = {key: run[key] for key in ("history", "verdicts", "amendments", "amended_after")}
        return [*regeneration.earlier(baseline), record], original | updated
