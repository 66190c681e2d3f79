"""The record of a targeted regeneration, in which a few refits join inherited rows."""

from __future__ import annotations

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, cast

from pytest_studies.engine import spans
from pytest_studies.engine.recipe import Recipe
from pytest_studies.engine.remote import Remote
from pytest_studies.engine.spans import Span
from pytest_studies.engine.stopping import Stops
from pytest_studies.engine.store import Inheritance
from pytest_studies.engine.table import Answers
from pytest_studies.engine.today import Today
from pytest_studies.errors import StudyError
from pytest_studies.evidence import csvfile, made_by, manifest, probe
from pytest_studies.evidence.manifest import Manifest
from pytest_studies.evidence.revisions import Revisions
from pytest_studies.judging import property_rows, rows
from pytest_studies.runtime import hashing
from pytest_studies.runtime.options import Options
from pytest_studies.study import carry, history, tables
from pytest_studies.study.design import StudyDesign
from pytest_studies.study.model import Study
from pytest_studies.study.published import REGENERATION, Published

Record = dict[str, Any]
_PARTS = ("baseline", "selection", "replacement", "inherited", "combined", "final_sha256")


def _content(study: Study, found: Answers) -> dict[str, Any]:
    """The number of rows, and a hash of their keys and results."""
    frame, results = found.rows, ["replicate", "truth", "estimate", "std_error"]
    is_scenario = frame["scenario"].isin(study.record.scenarios)
    parts = (
        (frame[is_scenario], rows.KEY),
        (tables.keyed_by_cell(frame[~is_scenario]), property_rows.KEY),
    )
    texts = [
        csvfile.text_of(part[[*key, *results]].sort_values([*key, "replicate"]))
        for part, key in parts
        if len(part)
    ]
    return {
        "rows": len(frame),
        "failures": len(found.failures),
        "sha256": hashing.digest_of(texts),
    }


def earlier(published: Published) -> list[Record]:
    path = published.folder / REGENERATION
    return json.loads(path.read_bytes()) if path.exists() else []


class Regeneration:
    """One run of `--study-refit`. `fields` are what a whole run would write in its manifest."""

    def __init__(self, today: Today, options: Options, fields: Mapping[str, Any]) -> None:
        self._today, self._options, self._fields = today, options, fields
        self._design = cast(StudyDesign, today.design)
        self._fitted = carry.refitted(self._design, options)

    def inheritance(self, once: Callable[..., Any]) -> Inheritance:
        """All the other rows, if the design that made them holds, and a probe finds none moved."""
        study = self._design.study
        with manifest.mended_by(f"Run the whole study instead: {study.command}"):
            baseline = self._baseline = Published.open(study)
            for change in history.changes(baseline.manifest, self._fields):
                raise StudyError(f"the published rows cannot be carried over, because {change}")
            recorded = baseline.manifest["reference_sha256"]
            if manifest.changed(recorded, study.r_and_reference_files, study.folder):
                raise StudyError("a reference's sources changed after the published rows were made")
            held = StudyDesign(baseline.study).spans()
            for span in self._fitted:
                if span.start >= (
                    count := baseline.study.tasks[self._design.tasks[span.task].name].replicates
                ):
                    raise StudyError(
                        f"the run stopped at {count:,} replicates, before {span.start}"
                    )
            self._fitted = spans.common(held, self._fitted)
            kept = spans.lacking(held, self._fitted)
            self._probed = once("probed", lambda: self._probe(kept))
        shards = functools.partial(carry.shards, baseline)
        return Inheritance(Recipe(), baseline.manifest["seal"], kept, shards, is_vouched_for=True)

    def require_same_stops(self, stops: Stops) -> None:
        if stops != self._baseline.study.stops:
            raise StudyError(
                "with the refitted rows, the study stops at another look. Run the whole study "
                f"instead: {self._design.study.command}"
            )

    def _probe(self, kept: list[Span]) -> dict[str, list[int]]:
        design, study = self._design, self._design.study
        change = made_by.changes(self._baseline.manifest, self._today)
        changes = probe.unexcused(design, change, Revisions(study.folder, study.slug))
        tried = spans.common(kept, design.spans(study.in_r))
        stopped = StudyDesign(self._baseline.study, with_r=design.with_r, observed=True)
        remote = (
            Remote(stopped, self._today.remote.executor)
            if study.record.looks
            else self._today.remote
        )
        own = probe.Probe(remote, self._baseline.answers, tried)
        own.as_time_allows(changes, self._options.probe_seconds)
        return own.refitted

    def recorded(self, found: Answers, run: Mapping[str, Any]) -> tuple[list[Record], Manifest]:
        """The records, and a manifest that still describes the run that made the other rows."""
        original = manifest.content(self._baseline.manifest)
        updated = {key: run[key] for key in ("history", "verdicts", "amendments", "amended_after")}
        if then := made_by.recipe(original):
            updated[made_by.KEY] = then.mixed_with(Recipe(**run[made_by.KEY])).plain()
        return [*earlier(self._baseline), self._described(found, run)], original | updated

    def _described(self, combined: Answers, run: Mapping[str, Any]) -> Record:
        design, baseline, ranges = self._design, self._baseline, defaultdict(list)
        study, (replaced, inherited) = design.study, design.split(baseline.answers, self._fitted)
        for span in self._fitted:
            ranges[design.tasks[span.task].name].append([span.start, span.stop])
        return {
            "baseline": {
                "commit": run["runtime"]["commit"],
                "manifest": baseline.manifest,
                "manifest_sha256": hashing.digest(baseline.folder / manifest.NAME),
                "replaced": _content(study, replaced),
            },
            "selection": {"reason": self._options.refit_reason, "replicates": ranges},
            "replacement": {
                **_content(study, design.split(combined, self._fitted)[0]),
                "command": study.scrub(self._options.command),
                **{key: run[key] for key in ("runtime", "study_module_sha256", "reference_sha256")},
            },
            "inherited": {**_content(study, inherited), "probed": self._probed},
            "combined": {
                **_content(study, combined),
                "runtime": run["runtime"],
                "verdicts": run["verdicts"],
            },
            "final_sha256": dict(run["sha256"]),
        }


def upgraded(
    old: Published, found: Answers, new: dict[str, Any]
) -> tuple[list[Record], dict[str, Any]]:
    """The records with one more, for an upgrade: it refits nothing, and changes the tables."""
    record = {
        "baseline": {"manifest": old.manifest},
        "selection": {"reason": "The rows were judged again, in a newer format.", "replicates": {}},
        "replacement": _content(old.study, Answers()),
        **dict.fromkeys(("inherited", "combined"), _content(old.study, found)),
        "final_sha256": dict(new["sha256"]),
    }
    return [*earlier(old), record], new


def verify(published: Published) -> None:
    """Refuse a record that does not lead from its baseline to the rows that are published."""
    records, study = earlier(published), published.study
    hashes = {k: v for k, v in published.manifest["sha256"].items() if k != REGENERATION}
    later = published.manifest
    for number, record in reversed(list(enumerate(records, 1))):
        where = f"regeneration {number} of {REGENERATION}"
        if lacking := [part for part in _PARTS if part not in record]:
            raise StudyError(f"{where} lacks {lacking[0]!r}")
        baseline = record["baseline"]["manifest"]
        if record["final_sha256"] != hashes:
            raise StudyError(f"{where} ends in other tables than those that followed it")
        is_upgrade = baseline.get("format_version") != later["format_version"]
        if not manifest.is_sealed(baseline) or not (
            is_upgrade or baseline["design"] == later["design"]
        ):
            raise StudyError(f"{where} has a baseline that was edited, or has another design")
        later, hashes = baseline, {k: v for k, v in baseline["sha256"].items() if k != REGENERATION}
    if records:
        selected = records[-1]["selection"]["replicates"].items()
        fitted = [study.tasks[name].span(*ends) for name, ranges in selected for ends in ranges]
        parts = (*StudyDesign(study).split(published.answers, fitted), published.answers)
        for name, found in zip(("replacement", "inherited", "combined"), parts, strict=True):
            if not _content(study, found).items() <= records[-1][name].items():
                raise StudyError(f"the {name} rows are not those that {REGENERATION} records")
