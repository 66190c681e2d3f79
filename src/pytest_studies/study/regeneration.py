"""The record of a targeted regeneration, in which a few refits join inherited rows."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from pytest_studies.errors import StudyError
from pytest_studies.evidence import manifest, tables
from pytest_studies.judging import property_rows, rows
from pytest_studies.runtime.options import Options
from pytest_studies.study.carry import Selection
from pytest_studies.study.published import REGENERATION, Published
from pytest_studies.study.rowset import RowSet

Record = dict[str, Any]
_PARTS = ("baseline", "selection", "replacement", "inherited", "combined", "final_sha256")


def _content(found: RowSet) -> dict[str, Any]:
    """The number of rows, and a hash of their keys and results."""
    results = ["replicate", "truth", "estimate", "std_error"]
    texts = [
        tables.text_of(part.frame[[*key, *results]].sort_values([*key, "replicate"]))
        for part, key in ((found.scenarios, rows.KEY), (found.cells, property_rows.KEY))
        if len(part.frame)
    ]
    count = len(found.scenarios.frame) + len(found.cells.frame)
    return {"rows": count, "failures": len(found.records), "sha256": manifest.digest_of(texts)}


def _split(found: RowSet, selection: Selection) -> tuple[RowSet, RowSet]:
    subject = selection.study.record.subject
    chosen = found.where(selection.covers, subject)
    return chosen, found.where(lambda *row: ~selection.covers(*row), subject)


def earlier(published: Published) -> list[Record]:
    path = published.folder / REGENERATION
    return json.loads(path.read_bytes()) if path.exists() else []


def describe(
    baseline: Published,
    selection: Selection,
    options: Options,
    combined: RowSet,
    run: Mapping[str, Any],
) -> Record:
    """One regeneration. `run` is the manifest that a whole run would have written."""
    replaced, inherited = _split(baseline.rows, selection)
    return {
        "baseline": {
            "commit": run["runtime"]["commit"],
            "manifest": baseline.manifest,
            "manifest_sha256": manifest.digest(baseline.folder / manifest.NAME),
            "replaced": _content(replaced),
        },
        "selection": {"reason": options.refit_reason, "replicates": selection.ranges},
        "replacement": {
            **_content(_split(combined, selection)[0]),
            "command": baseline.study.scrub(options.command),
            **{key: run[key] for key in ("runtime", "study_module_sha256", "reference_sha256")},
        },
        "inherited": {**_content(inherited), "probed": run["carried"]["probed"]},
        "combined": {**_content(combined), "runtime": run["runtime"], "verdicts": run["verdicts"]},
        "final_sha256": dict(run["sha256"]),
    }


def upgraded(old: Published, found: RowSet, new: dict[str, Any]) -> tuple[list, dict[str, Any]]:
    """The records with one more, for an upgrade: it refits nothing, and changes the tables."""
    record = {
        "baseline": {"manifest": old.manifest},
        "selection": {"reason": "The rows were judged again, in a newer format.", "replicates": {}},
        "replacement": _content(RowSet()),
        **dict.fromkeys(("inherited", "combined"), _content(found)),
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
        selection = Selection(study)
        for name, ranges in records[-1]["selection"]["replicates"].items():
            selection.add(study.tasks[name], study.implementations(study.tasks[name]), ranges)
        parts = (*_split(published.rows, selection), published.rows)
        for name, found in zip(("replacement", "inherited", "combined"), parts, strict=True):
            if not _content(found).items() <= records[-1][name].items():
                raise StudyError(f"the {name} rows are not those that {REGENERATION} records")
