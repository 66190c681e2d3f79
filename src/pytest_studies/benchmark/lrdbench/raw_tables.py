"""The tables of records, truths and estimates: writing them, and reading them back."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.benchmark.fits import FIELDS, Fits
from pytest_studies.benchmark.lrdbench import contract
from pytest_studies.benchmark.observed import QC, Observed
from pytest_studies.benchmark.spec import Spec, as_json
from pytest_studies.errors import StudyError

Line = list[Any]
_IN_DIAGNOSTICS = FIELDS[3:]


def values_path(record_id: str) -> str:
    return f"raw/values/{record_id}.npy"


def relatives(fits: Fits, p: int, v: int) -> dict[str, str]:
    """The ids of the records from which this one comes."""
    spec, condition = fits.spec, fits.spec.conditions[v]
    found = {"pair_group_id": fits.id_of(p, 0)}
    if condition.contamination:
        found["clean_record_id"] = found["pair_group_id"]
    if condition.correction:
        found["raw_record_id"] = fits.id_of(p, spec.index(condition.contamination, None))
    return found


def record_lines(fits: Fits, observed: Sequence[Observed]) -> Iterator[Line]:
    spec, with_quality = fits.spec, any(each.quality for each in observed)
    for (p, v), record_id in fits.ids.items():
        g, condition = fits.cell_of[p], spec.conditions[v]
        cell = spec.cells[g]
        (estimand, truth) = next(iter(fits.truths[p].items()), (None, None))
        kind, name = "observational" if cell.series else "synthetic", cell.name
        for role, operator in (
            ("contaminated", condition.contamination),
            ("preprocessed", condition.correction),
        ):
            if operator:
                kind, name = role, f"{role}:{operator.name}"
        annotations = cell.annotations | condition.annotations(stressed=not spec.observational)
        from_file = cell.series and cell.series["path"]
        yield [
            *(record_id, kind, name, int(fits.lengths[p, v])),
            values_path(record_id) if spec.report.include_raw_exports else None,
            *(estimand and cell.name, estimand, truth),
            spec.inputs[from_file] if from_file else fits.digests[p, v].decode(),
            cell.series and cell.series["sampling_rate"],
            as_json(
                annotations
                | relatives(fits, p, v)
                | {
                    "replicate": int(fits.replicate_of[p]),
                    "values_sha256": fits.digests[p, v].decode(),
                }
            ),
            *(observed[g].quality[key] for key in (QC if with_quality else ())),
        ]


def truth_lines(fits: Fits) -> Iterator[Line]:
    for (p, _), record_id in fits.ids.items():
        family = fits.spec.cells[fits.cell_of[p]].name
        for index, (estimand, value) in enumerate(fits.truths[p].items()):
            yield [record_id, estimand, value, family, index == 0, None]


def estimate_lines(fits: Fits) -> Iterator[Line]:
    spec = fits.spec
    for (p, v), record_id in fits.ids.items():
        for e, (method, numbers) in enumerate(
            zip(spec.methods, fits.numbers[p, v].tolist(), strict=True)
        ):
            fit = dict(zip(FIELDS, numbers, strict=False))
            limits = dict(
                zip(
                    spec.levels,
                    zip(numbers[len(FIELDS) :: 2], numbers[len(FIELDS) + 1 :: 2], strict=True),
                    strict=True,
                )
            )
            reason, warnings, diagnostics = fits.remarks.get((p, v, e), ("", [], {}))
            intervals = [
                {"nominal": level, "ci_low": low, "ci_high": high}
                for level, (low, high) in limits.items()
                if math.isfinite(low)
            ]
            ours = {name: fit[name] for name in _IN_DIAGNOSTICS if math.isfinite(fit[name])}
            theirs = {
                name: value for name, value in diagnostics.items() if name not in _IN_DIAGNOSTICS
            }
            yield [
                *(
                    record_id,
                    method.label,
                    fit["point"],
                    *limits[0.95],
                    fit["stderr"],
                    not reason,
                    fit["runtime"],
                ),
                *(reason, "|".join(warnings), as_json(intervals), as_json(theirs | ours)),
            ]


def _number(text: str) -> float:
    return float(text) if text else math.nan


def read_fits(folder: Path, spec: Spec) -> Fits:
    """The fits of a run, from its raw tables. Every record and every fit must be there, once."""
    fits = Fits(spec)
    places = {record_id: at for at, record_id in fits.ids.items()}
    methods = {method.label: index for index, method in enumerate(spec.methods)}

    def rows(name: str, *key: str) -> Iterator[tuple[tuple[int, int], dict[str, str]]]:
        seen = set()
        for row in contract.read(folder, name):
            own = tuple(row[column] for column in ("record_id", *key))
            if (
                own[0] not in places
                or row.get("estimator_name", spec.methods[0].label) not in methods
            ):
                raise StudyError(f"{name} has the unknown id {', '.join(own)}")
            if own in seen:
                raise StudyError(f"{name} has a duplicate row for {', '.join(own)}")
            seen.add(own)
            yield places[own[0]], row
        expected = {(): len(places), ("estimator_name",): len(places) * len(methods)}.get(
            key, len(seen)
        )
        if len(seen) != expected:
            raise StudyError(
                f"{name} has missing rows: {len(seen):,} where {expected:,} are expected"
            )

    name = "raw/records.csv"
    try:
        for at, row in rows(name):
            fits.lengths[at] = int(row["n"])
            fits.digests[at] = json.loads(row["annotations_json"])["values_sha256"]
        fits.truths = [{} for _ in fits.truths]
        for (p, _), row in (
            () if spec.observational else rows(name := "raw/truths.csv", "target_estimand")
        ):
            fits.truths[p][row["target_estimand"]] = float(row["target_value"])
        for at, row in rows(name := "raw/estimates.csv", "estimator_name"):
            _read_estimate(fits, (*at, methods[row["estimator_name"]]), row)
    except StudyError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise StudyError(f"{name} has a value that cannot be read: {error}") from None
    return fits


def _read_estimate(fits: Fits, at: tuple[int, int, int], row: dict[str, str]) -> None:
    diagnostics = json.loads(row["diagnostics_json"])
    limits = {
        each["nominal"]: (each["ci_low"], each["ci_high"])
        for each in json.loads(row["bootstrap_cis_json"])
    }
    fits.numbers[at] = [
        *(_number(row[name]) for name in ("point", "stderr", "runtime_seconds")),
        *(diagnostics.pop(name, math.nan) for name in _IN_DIAGNOSTICS),
        *(end for level in fits.spec.levels for end in limits.get(level, (math.nan, math.nan))),
    ]
    if np.isfinite(fits.numbers[at][0]) != (row["valid"] == "True"):
        raise ValueError(f"valid is {row['valid']} for the point {row['point']!r}")
    if row["failure_reason"] or row["warnings"] or diagnostics:
        fits.remarks[at] = (
            row["failure_reason"],
            list(filter(None, row["warnings"].split("|"))),
            diagnostics,
        )
