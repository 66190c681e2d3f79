"""Writing a benchmark's folder."""

from __future__ import annotations

import datetime
import itertools
import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.benchmark import page, plots
from pytest_studies.benchmark.analysis import Analysis
from pytest_studies.benchmark.fits import Fits, values_of
from pytest_studies.benchmark.lrdbench import contract, raw_tables
from pytest_studies.benchmark.lrdbench.metric_tables import MetricTables
from pytest_studies.benchmark.observed import QC
from pytest_studies.benchmark.spec import Contender, as_json
from pytest_studies.benchmark.survey import Survey
from pytest_studies.engine.shards import Shard
from pytest_studies.evidence import manifest, publish
from pytest_studies.report import markup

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


def _estimator_line(method: Contender) -> list[Any]:
    about = method.described
    return [
        *(method.label, method.family, method.target),
        *(about["supports_ci"], about["supports_diagnostics"], as_json(about["assumptions"])),
        *(as_json({**method.settings, **method.params}), about["version"]),
    ]


def write_inputs(
    folder: Path, fits: Fits, survey: Survey, models: Mapping[str, bytes], shards: Iterable[Shard]
) -> None:
    """Start an empty folder with what went into the run, and its raw estimates."""
    spec = fits.spec
    (folder / contract.SOURCE).parent.mkdir()
    shutil.copyfile(survey.benchmark.path, folder / contract.SOURCE)
    for method in (each for each in spec.methods if each.trained):
        (folder / "ml_models").mkdir(exist_ok=True)
        contract.model_file(folder, method).write_bytes(models[method.label])
    if spec.report.include_raw_exports:
        (folder / "raw" / "values").mkdir(parents=True)
        for at, values in itertools.chain.from_iterable(map(values_of, shards)):
            np.save(folder / raw_tables.values_path(fits.ids[at]), values)
    lines: dict[str, Iterable[list[Any]]] = {
        "tables/estimator_metadata.csv": map(_estimator_line, spec.methods),
        "raw/records.csv": raw_tables.record_lines(fits, survey.observed),
        "raw/truths.csv": raw_tables.truth_lines(fits),
        "raw/estimates.csv": raw_tables.estimate_lines(fits),
        "raw/plugin_provenance.csv": survey.provenance(),
    }
    quality = [f"qc_{name}" for name in QC if any(each.quality for each in survey.observed)]
    for name in lines.keys() & contract.required(spec):
        header = contract.COLUMNS[name] + quality * (name == "raw/records.csv")
        contract.write(folder, name, header, lines[name])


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
    folder: Path, analysis: Analysis, fields: Mapping[str, Any], documents: Mapping[str, Any]
) -> None:
    """Add all that follows from the raw estimates, and seal the folder.

    `fields` go into the manifest, and `documents` into JSON files.
    """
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
    name = "tables/run_summary.csv"
    contract.write(folder, name, contract.COLUMNS[name], [list(summary.values())])
    for name, table in MetricTables(analysis).tables():
        contract.write(folder, name, *table)
    write_for_readers(folder, analysis, fields, latex="latex" in spec.report.formats)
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
