"""Writing a benchmark's folder."""

from __future__ import annotations

import datetime
import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.benchmark import contract, page, plots, raw_tables, remote
from pytest_studies.benchmark.analysis import Analysis
from pytest_studies.benchmark.metric_tables import MetricTables
from pytest_studies.benchmark.observed import QC
from pytest_studies.benchmark.remote import Remote
from pytest_studies.benchmark.results import Fits
from pytest_studies.benchmark.spec import as_json
from pytest_studies.evidence import manifest, publish
from pytest_studies.report import markup
from pytest_studies.runtime.checkpoints import Shard

_TYPES = {
    "tables": "metric_export",
    "raw": "raw_export",
    "html": "html_report",
    "latex": "latex_table",
    "figures": "figure",
    "ml_models": "model",
}


def write_json(path: Path, value: Any) -> None:
    publish.write_text(path, json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False) + "\n")


def _write_values(folder: Path, results: Fits, shards: Iterable[Shard]) -> None:
    (folder / "raw" / "values").mkdir(parents=True)
    for shard in shards:
        ends = np.cumsum([each[0] for each in shard.notes["records"]], dtype=int)
        places = shard.arrays["fits"][:, :2].astype(int).tolist()
        for (p, v), values in zip(places, np.split(shard.arrays["values"], ends), strict=False):
            np.save(folder / raw_tables.values_path(results.ids[p, v]), values)


def _write_tables(
    folder: Path, analysis: Analysis, source: Remote, summary: Mapping[str, str]
) -> None:
    results, spec = analysis.results, analysis.spec
    lines: dict[str, Iterable[list]] = {
        "tables/run_summary.csv": [list(summary.values())],
        "tables/estimator_metadata.csv": (
            [
                *(
                    m.label,
                    m.family,
                    m.target,
                    m.described["supports_ci"],
                    m.described["supports_diagnostics"],
                ),
                *(
                    as_json(m.described["assumptions"]),
                    as_json(m.params | m.settings),
                    m.described["version"],
                ),
            ]
            for m in spec.methods
        ),
        "raw/records.csv": raw_tables.record_lines(results, source.observed),
        "raw/truths.csv": raw_tables.truth_lines(results),
        "raw/estimates.csv": raw_tables.estimate_lines(results),
        "raw/plugin_provenance.csv": source.provenance(),
    }
    quality = [f"qc_{name}" for name in QC if any(each.quality for each in source.observed)]
    for name in lines.keys() & contract.required(spec):
        contract.write(
            folder,
            name,
            contract.COLUMNS[name] + quality * (name == "raw/records.csv"),
            lines[name],
        )
    for name, table in MetricTables(analysis).tables():
        contract.write(folder, name, *table)


def write_for_readers(
    folder: Path, analysis: Analysis, fields: Mapping[str, Any], *, latex: bool
) -> None:
    """The page, the figures and the LaTeX tables."""
    pictures = []
    for name, plot in plots.plots(analysis):
        pictures.append(plot.picture())
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        (folder / "figures" / f"{name}.png").write_bytes(pictures[-1].png)
    publish.write_text(folder / contract.PAGE, page.render(analysis, fields, pictures))
    for name, grid in page.grids(analysis).items() if latex else ():
        publish.write_text(folder / "latex" / f"{name}.tex", markup.latex(grid))


def write(
    folder: Path,
    analysis: Analysis,
    source: Remote,
    shards: Iterable[Shard],
    fields: Mapping[str, Any],
    documents: Mapping[str, Any],
) -> None:
    """Fill an empty folder. `fields` go into the manifest, and `documents` into JSON files."""
    spec = analysis.spec
    summary = {
        "run_id": fields["design_sha256"][:16],
        "manifest_id": spec.manifest_id,
        "name": spec.name,
        "mode": spec.mode,
    }
    environment = fields["runtime"] | {"contract_version": contract.VERSION}
    for name, value in {
        **documents,
        "run_summary.json": summary,
        "manifest/environment.json": environment,
    }.items():
        write_json(folder / name, value)
    shutil.copyfile(source.benchmark.path, folder / contract.SOURCE)
    for method in (each for each in spec.methods if each.trained):
        remote.model_file(folder, method).write_bytes(source.models[method.label])
    if spec.report["include_raw_exports"]:
        _write_values(folder, analysis.results, shards)
    _write_tables(folder, analysis, source, summary)
    write_for_readers(folder, analysis, fields, latex="latex" in spec.report["formats"])
    hashes = manifest.digests((path for path in folder.rglob("*") if path.is_file()), folder)
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    index = [
        [
            f"{summary['run_id']}:{name}",
            summary["run_id"],
            _TYPES.get(name.partition("/")[0], "run_record"),
            name.rpartition(".")[2],
            name,
            digest,
            now,
            as_json(
                ["raw/estimates.csv"] * name.startswith(("tables/", "html/", "latex/", "figures/"))
            ),
        ]
        for name, digest in hashes.items()
    ]
    for name in contract.INDEXES:
        contract.write(folder, name, contract.COLUMNS[name], index)
    # The index holds the hash of each series, and would otherwise stand here twice.
    hashes = {name: digest for name, digest in hashes.items() if not name.startswith("raw/values/")}
    hashes |= manifest.digests((folder / name for name in contract.INDEXES), folder)
    manifest.write(folder, manifest.sealed("benchmark", {**fields, "sha256": hashes}))
