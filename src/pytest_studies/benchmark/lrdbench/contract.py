"""The files of a benchmark's output, and their columns."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_studies.benchmark.spec import Contender, Spec
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence.cells import as_text, from_text
from pytest_studies.evidence.ownership import Layout
from pytest_studies.runtime import hashing

VERSION = "1.1.0"
PAGE, SOURCE = "html/report.html", "manifest/benchmark_manifest.yaml"
COMPLETION, TRAINING = "completion.json", "ml_models/training_summary.json"
INDEXES = ("raw/artefacts.csv", "artefacts/artefact_index.csv")
LATEX = (
    "metrics_summary",
    "disagreement_summary",
    "sensitivity_summary",
    "benchmark_uncertainty",
    "failure_summary",
)
_M, _J = "estimator_name metric_name value", "stratum_json metadata_json"
_SCOPED = f"scope record_id {_M} {_J}"
_DOMAIN = (
    "metric_name value nominal domain_key domain condition level ci_low ci_high n_cells n_included"
)
COLUMNS = {
    name: columns.split()
    for name, columns in {
        "tables/run_summary.csv": "run_id manifest_id benchmark_name mode",
        "tables/per_stratum_metrics.csv": f"{_M} {_J} mcse",
        "tables/leaderboard.csv": "estimator_name rank score leaderboard rank_low rank_high p_best",
        "tables/estimator_metadata.csv": "estimator_name family target_estimand supports_ci "
        "supports_diagnostics assumptions_json params_json version",
        "tables/failures.csv": "estimator_name stratum_json n_metric_rows n_missing_values "
        "n_missing_uncertainty n_validity_observations n_invalid_estimates invalid_rate "
        "missing_value_rate",
        "tables/failure_map.csv": "estimator_name stratum_json",
        "tables/uncertainty_calibration.csv": f"{_M} nominal stratum_json",
        "tables/benchmark_uncertainty.csv": (
            f"{_M} uncertainty_type aggregation nominal ci_low ci_high {_J}"
        ),
        "tables/estimator_disagreement.csv": _SCOPED,
        "tables/scale_window_sensitivity.csv": _SCOPED,
        "raw/metrics.csv": _SCOPED,
        "tables/stress_metrics.csv": (
            f"record_id {_M} stratum_json contamination_operator clean_record_id nominal"
        ),
        "tables/correction_metrics.csv": f"record_id {_M} stratum_json preprocessing_operator "
        "preprocessing_kind correction_target raw_record_id oracle_record_id oracle_operator",
        "tables/gates.csv": f"gate {_M} stratum_json ci_low ci_high min max verdict expect item",
        "tables/exclusions.csv": (
            "pair_group_id record_id estimator_name failure_reason stratum_json"
        ),
        "tables/domains.csv": f"estimator_name {_DOMAIN}",
        "tables/contrasts.csv": f"contrast a b {_DOMAIN}",
        "raw/records.csv": "record_id source_type source_name n values_path truth_family "
        "target_estimand target_value source_sha256 sampling_rate annotations_json",
        "raw/truths.csv": "record_id target_estimand target_value process_family is_primary notes",
        "raw/estimates.csv": "record_id estimator_name point ci_low ci_high stderr valid "
        "runtime_seconds failure_reason warnings bootstrap_cis_json diagnostics_json",
        "raw/leaderboards.csv": "estimator_name rank score components_json",
        "raw/plugin_provenance.csv": "plugin_name module_name_or_path entry_point_name version "
        "status failure_reason source_hash",
        **dict.fromkeys(
            INDEXES, "artefact_id run_id artefact_type format path hash created_at depends_on_json"
        ),
    }.items()
}
LAYOUT = Layout(
    "benchmark",
    (
        *(*COLUMNS, PAGE, SOURCE, "run_summary.json", COMPLETION),
        *("manifest/environment.json", "latex/*.tex", "figures/*.png", "ml_models/*"),
    ),
    unhashed=("raw/values/*.npy",),
)


def required(spec: Spec) -> list[str]:
    """The files that a run of this design must have."""
    conditional = {
        "tables/stress_metrics.csv": spec.mode == "stress_test",
        "raw/truths.csv": not spec.observational,
        TRAINING: any(each.trained for each in spec.methods),
        **dict.fromkeys(
            (
                "tables/exclusions.csv",
                "tables/domains.csv",
                "tables/contrasts.csv",
                COMPLETION,
            ),
            spec.confirmation is not None,
        ),
        **dict.fromkeys((f"latex/{name}.tex" for name in LATEX), "latex" in spec.report.formats),
    }
    always = [*COLUMNS, "run_summary.json", SOURCE, "manifest/environment.json", PAGE]
    return [name for name in dict.fromkeys([*always, *conditional]) if conditional.get(name, True)]


def model_file(folder: Path, method: Contender) -> Path:
    """Where an estimator's model is saved in a run's folder."""
    safe = "".join(c if c.isalnum() or c in "-_" else "_" for c in method.label)
    mark = f"_{hashing.digest_of(method.label)[:6]}" if "::" in method.label else ""
    return folder / "ml_models" / f"{safe}{mark}.pkl"


def cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value))
    return as_text(value)


def write(folder: Path, name: str, header: Sequence[str], lines: Iterable[Sequence[Any]]) -> None:
    (folder / name).parent.mkdir(exist_ok=True)
    with open(folder / name, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(cell, header))
        writer.writerows(map(cell, line) for line in lines)


def read(folder: Path, name: str) -> Iterator[dict[str, Any]]:
    """A table's rows as text, once its columns are checked."""
    csv.field_size_limit(2**30)
    with open(folder / name, encoding="utf-8", newline="") as file:
        reader = csv.DictReader(file, restval="")
        if missing := [
            column for column in COLUMNS[name] if column not in (reader.fieldnames or ())
        ]:
            raise StudyError(f"{name} lacks the column {listed(missing)}")
        yield from ({key: from_text(value) for key, value in row.items()} for row in reader)
