"""Taking a benchmark's evidence to today's format, by analysing its raw estimates again."""

from __future__ import annotations

import shutil
from pathlib import Path

from pytest_studies.benchmark.lrdbench import contract, output
from pytest_studies.benchmark.lrdbench.stored import Stored
from pytest_studies.evidence import manifest, publish


def _standings(folder: Path) -> dict[str, str]:
    """Each gate's verdict, and each rank."""
    gates, ranks = (contract.read(folder, f"tables/{n}.csv") for n in ("gates", "leaderboard"))
    found = {f"rank[{row['leaderboard']}-{row['estimator_name']}]": row["rank"] for row in ranks}
    return found | {row["item"]: row["verdict"] for row in gates}


def upgrade(folder: Path) -> list[str]:
    """Rewrite the evidence in `folder`, and return what changed."""
    old, before = Stored.open(folder, older=True), _standings(folder)
    fields = manifest.content(old.manifest)
    with publish.replacing(folder, contract.LAYOUT) as staging:
        for name in contract.LAYOUT.claim(folder) - {manifest.NAME, *contract.INDEXES}:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, staging / name)
        output.write(staging, old.analysis, fields, {})
        changed = {k: [before[k], v] for k, v in _standings(staging).items() if before[k] != v}
        fields = manifest.content(manifest.read(staging))
        fields["upgraded"] = {"from": old.manifest["format_version"], "changed": changed}
        manifest.write(staging, manifest.sealed("benchmark", fields))
    return [f"{name}: {was} -> {now}" for name, (was, now) in changed.items()]
