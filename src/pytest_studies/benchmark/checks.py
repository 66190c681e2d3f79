"""The fast tier of a benchmark, and the `validate` command's view of its folder."""

from __future__ import annotations

import contextlib
import shlex
from pathlib import Path

from pytest_studies.benchmark import audit, declaration, probe
from pytest_studies.benchmark.declaration import Benchmark, parts_of
from pytest_studies.benchmark.validation import Stored
from pytest_studies.errors import StudyError, listed
from pytest_studies.evidence import manifest
from pytest_studies.runtime.process import Executor, FitProcess

_PROBED, _AUDITED = 8, 24


def rerun(benchmark: Benchmark) -> contextlib.AbstractContextManager:
    return manifest.mended_by(
        f"Run it, and commit its evidence: pytest {shlex.quote(manifest.shown(benchmark.path))}"
    )


def require_current(stored: Stored, benchmark: Benchmark) -> None:
    """The manifest, its data and its R files are those that ran."""
    spec = benchmark.spec
    if (stored.manifest["design_sha256"], stored.spec.stream) != (spec.sha256, spec.stream):
        then, now = stored.spec.plain(), spec.plain()
        raise StudyError(
            f"{benchmark.path.name} changed after the run, in its "
            f"{listed(k for k in now if now[k] != then[k])}"
        )
    if stored.manifest["partial"]:
        raise StudyError(f"the run was partial: {', '.join(stored.manifest['partial'])}")
    then, now = (
        stored.manifest["reference_sha256"],
        manifest.digests(benchmark.sources()[1], benchmark.folder),
    )
    if changed := [name for name in {**then, **now} if then.get(name) != now.get(name)]:
        raise StudyError(f"{listed(changed)} changed after the run")


def require_green(stored: Stored) -> None:
    """The tables follow from the estimates, every estimator ran, and every gate is as expected."""
    stored.require_reproduced()
    if stored.spec.confirmation:
        audit.audit(stored)
    for reason in filter(None, stored.analysis.red.values()):
        raise StudyError(reason)


def replay_probe(
    stored: Stored, benchmark: Benchmark, executor: Executor, budget: float
) -> str | None:
    require_current(stored, benchmark)
    return probe.probe(stored, benchmark, executor, count=_PROBED, budget=budget / 4, with_r=False)


def validate(folder: Path) -> list[str]:
    """Raise, naming the file, unless a run's folder is sound. Returns notes on what was checked."""
    stored = Stored.open(folder)
    stored.require_reproduced()
    if not stored.spec.confirmation:
        return []
    audit.audit(stored)
    source = (folder / stored.manifest["source"]).resolve()
    if not source.is_file() and any(part.python or part.r for part in parts_of(stored.spec)):
        raise StudyError(
            f"the audit refits the user's functions, which lie beside {source}, and that is missing"
        )
    benchmark = declaration.load(
        source if source.is_file() else folder / "manifest" / "benchmark_manifest.yaml"
    )
    benchmark.execution = benchmark.execution or {"fit_timeout": 600}
    with FitProcess() as process:
        note = probe.probe(
            stored, benchmark, process, count=_AUDITED, budget=float("inf"), with_r=True
        )
    count = min(_AUDITED, stored.spec.starts[-1])
    return [note or f"{count} parents were regenerated and refitted, and the chunks were audited"]
