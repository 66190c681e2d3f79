"""One run of a study under pytest: what it may take over, and what it publishes."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_studies.engine import compare, fitting
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.runner import Job
from pytest_studies.engine.stopping import Stops
from pytest_studies.engine.store import Inheritance, Store, cache_folder
from pytest_studies.engine.table import Answers
from pytest_studies.engine.today import Today
from pytest_studies.errors import StudyError
from pytest_studies.evidence import made_by, manifest, portability, stops
from pytest_studies.judging import properties
from pytest_studies.judging.results import Judgement
from pytest_studies.report.terminal import Outcome
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import Executor
from pytest_studies.study import (
    carry,
    closing,
    history,
    planning,
    publishing,
    red_runs,
    simulating,
    tables,
    witness,
)
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.published import LAYOUT, PAGE, WITNESSES, Published
from pytest_studies.study.regeneration import Regeneration
from pytest_studies.study.running import StudyWork


class RegisteredWork(StudyWork):
    def __init__(self, study: Study, options: Options, once: Callable[..., Any]) -> None:
        """`once(name, compute)` gives a value that only one of the run's workers computes."""
        #: Whether it may take answers from earlier runs, and leave its own to later ones.
        self.is_cached = options.recording and not options.smoke
        super().__init__(
            StudyDesign(
                study,
                with_r=not options.skip_r,
                recording=options.recording,
                observed=not options.smoke,
            )
        )
        self.options, self._once = options, once
        self.without = study.in_r if options.skip_r else []
        #: Whether the run may publish, and so goes into the study's history.
        self.counts = not (options.out or options.smoke or self.without)
        self._regeneration: Regeneration | None = None

    @functools.cached_property
    def _baseline(self) -> Published | None:
        with contextlib.suppress(StudyError):
            return Published.open(self.study)
        return None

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
        if study.simulations:
            stored = None if options.fresh else self._baseline
            found = simulating.found(self.remote, stored, self._once)
            study = self.study = self.design.study = dataclasses.replace(study, simulated=found)
        samples = self.remote.call(fitting.survey)
        self._laws = {at: samples[task.key] for task in self.design.tasks for at in task.places}
        runtime = manifest.runtime(study.folder) | self.remote.versions
        self._fields = publishing.content(study, self._laws, runtime)
        job = Job(self.remote, self.spans, samples, after_head=self.after_head)
        if options.smoke:
            return job
        today = self._today = Today(self.remote, samples, with_r=not options.skip_r)
        if self.counts:
            self._once("lawful", self._require_publishable)
        self._once("notices", lambda: planning.warnings(study))
        return dataclasses.replace(
            job,
            today=today,
            evidence=self._evidence(),
            refusal="--study-fresh was given" if options.fresh else None,
            on_stop=self._stopped,
            stopping=self.stopping(self.without),
        )

    def _require_publishable(self) -> bool:
        last, entries = manifest.last(self.study.evidence), history.read(self.study)
        portability.require_portable(self._today, made_by.recipe(last))
        history.require_intact(self.study, entries, last)
        history.require_lawful(entries, history.entry(self.study, self._laws, {}, []))
        return True

    def _evidence(self) -> Inheritance | None:
        if self.options.refit:
            self._regeneration = Regeneration(self._today, self.options, self._fields)
            return self._regeneration.inheritance(self._once)
        if not (self.is_cached and self._baseline):
            return None
        found = carry.inheritance(self._baseline, self.design)
        red = stops.of_this_code(
            red_runs.since(self._baseline), self._baseline.manifest, self._today
        )
        # That run may have found other rows, for a reason that cannot be observed.
        if red and not found.flaw and not any(self._today.changes(found.recipe)):
            return Inheritance.unusable("a later run of the same code was red")
        return found

    def _stopped(self, reason: str) -> None:
        if self.counts and self._baseline:
            design = self._fields["design"]
            stops.record(self._today, self.study.slug, design, self._baseline.manifest, reason)

    def conclude(self, store: Store, recipe: Recipe, reached: Stops) -> Outcome:
        study, fields = self.study.stopped(reached), self._fields
        design = StudyDesign(study)
        found = design.answers(store.read(), carry.select(design, self.options, self.without))
        fields |= publishing.declared(study)
        fields["messages"] = self.messages(store)
        if self.options.smoke:
            return closing.of_smoke(study, found, fields["messages"])
        if self._regeneration:
            self._regeneration.require_same_stops(reached)
        if self._baseline:
            carry.require_same_scales(self._baseline, self.design, store, found)
        # The fingerprints stand under "laws".
        fields[made_by.KEY] = dataclasses.replace(recipe, samples={}).plain()
        hashes = fields["reference_sha256"]
        fields["reference_sha256"] = made_by.with_read_in_r(hashes, self.design, recipe)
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
        if self.counts and not self.options.refit and (old := self._baseline):
            with contextlib.suppress(StudyError):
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
        is_red = bool(closing.surprises(study, judgement))
        entries = history.record(
            study, line | ({made_by.KEY: fields[made_by.KEY]} if is_red else {})
        )
        fields["history"] = history.stamp(entries)
        stops.forget(study.folder, study.slug)
        if is_red:
            page = draft(cache_folder(study.folder, study.slug) / "red")
            return f"Not published: the evidence is as it was. This run's tables and report: {page}"
        fields["amended_after"] = history.amended_verdicts(entries)
        regenerated = (
            functools.partial(self._regeneration.recorded, found) if self._regeneration else None
        )
        written = publishing.write(
            study.evidence, frames, fields, reproduced=reproduced, regenerated=regenerated
        )
        state = "Published"
        if not written:
            state = "The published evidence was reproduced, and is unchanged"
        elif (
            reproduced and manifest.read(study.evidence)["sha256"] == reproduced.manifest["sha256"]
        ):
            state = "The published evidence was reproduced, and its manifest is brought up to date"
        return f"{state}. Report: {manifest.shown(study.evidence / PAGE)}"
