"""Running a project's phases in order. A step that fails stops only what depends on it."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_studies.crosscheck import compared
from pytest_studies.crosscheck.declared import Observed
from pytest_studies.crosscheck.findings import (
    FAIL,
    INFO,
    PASS,
    PHASES,
    Finding,
    Verification,
    phase_of,
)
from pytest_studies.crosscheck.project import Config, Project
from pytest_studies.errors import StudyError, nearest
from pytest_studies.evidence import sources
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import FitProcess, Interrupted, TimedOut

_STEPS = {
    "config:valid": "The project file is valid",
    "intake:read": "The data file reads in one way only",
    "run:python": "The Python analysis runs",
    "run:r": "The R analysis runs",
    "run:verified": "Something was verified",
}


def verify(
    project: Project, options: Options, process: FitProcess, fresh: FitProcess
) -> Verification:
    """`fresh` is a second interpreter, in which the Python analysis is repeated."""
    config = project.config
    declared_seed = config.seed if config else None
    found = Verification(declared_seed if options.seed is None else options.seed, options.phases)
    found.departures = [
        f"phase {n} ({PHASES[n].lower()}) was skipped" for n in "12345" if n not in options.phases
    ]
    if options.seed is not None:
        found.departures.append(f"the seed was set to {options.seed} on the command line")
    if config is None:
        found.findings.append(Finding("config:valid", _STEPS["config:valid"], FAIL, project.error))
        return found
    if options.skip_r and config.r.script:
        found.departures.append("R was skipped")
    found.finished.append("config:valid")
    with tempfile.TemporaryDirectory(prefix="studies-crosscheck-") as scratch:
        _Run(project, config, options, found, process, fresh, Path(scratch)).all_phases()
    return found


class _Run:
    def __init__(
        self,
        project: Project,
        config: Config,
        options: Options,
        found: Verification,
        process: FitProcess,
        fresh: FitProcess,
        scratch: Path,
    ) -> None:
        self.project, self.config, self.found, self.phases = project, config, found, options.phases
        self.process, self.fresh, self.copy = process, fresh, str(scratch / "data.csv")
        self.with_r = bool(config.r.script) and "5" in self.phases and not options.skip_r
        several = self.with_r and config.stochastic.stats and found.seed is not None
        self.seeds = (
            [(found.seed or 0) + i for i in range(config.stochastic.seeds)]
            if several
            else [found.seed]
        )
        self.columns = [each.column for each in config.transform_checks if each.column]
        self.columns += [each.column for each in config.checks.values() if each.column]

    def _path(self, name: str | None) -> str:
        return str((self.project.folder / (name or "")).resolve())

    def _add(
        self, name: str, status: str, detail: str, description: str = "", doubtful: bool = False
    ) -> None:
        self.found.findings.append(
            Finding(name, description or _STEPS[name], status, detail, doubtful)
        )

    def _step(self, name: str, process: FitProcess, handler: str, request: dict[str, Any]) -> Any:
        """The handler's answer, or None once its failure is among the findings."""
        file = {"run:python": self.config.python.module, "run:r": self.config.r.script}.get(name)
        try:
            answer = process.call(
                f"{__package__}.{handler}", self.project.folder, request, self.config.timeout
            )
        except StudyError as error:
            cause = str(error)
        except Interrupted as error:
            how = "hit its timeout" if isinstance(error, TimedOut) else "crashed"
            cause = f"{file or self.config.data} {how}: {error.cause}"
        else:
            self.found.finished.append(name)
            self.found.messages += answer.get("messages", ()) if process is self.process else ()
            return answer
        self._add(name, FAIL, "in the fresh process, " * (process is self.fresh) + cause)
        return None

    def all_phases(self) -> None:
        config, found = self.config, self.found
        if "4" in self.phases and config.reproducibility.fresh_process:
            self.fresh.start()
        if not (intake := self._intake()) or not set("2345") & set(self.phases):
            return
        request = {
            "raw": intake.pop("raw"),
            "module": self._path(config.python.module),
            "seeds": self.seeds,
            "repeats": 1 + ("4" in self.phases),
            "columns": self.columns,
            "duplicates": any(each.kind == "no_duplicate_rows" for each in config.transform_checks),
        }
        analysis = self._step("run:python", self.process, "adapter:analyse", request)
        seen = Observed(config, intake, analysis) if analysis else None
        if seen:
            found.statistics = list(seen.statistics)
            self._declared(seen)
            if "4" in self.phases:
                self._reproducibility(seen, request)
        r_runs = self._r(intake) if self.with_r else None
        if "5" in self.phases and not self.with_r:
            reason = "R was skipped" if config.r.script else "the project has no r.script"
            self._add("triangulate:skipped", INFO, reason, "Python was not compared with R")
        if seen:
            for finding, row in compared.triangulation(seen, r_runs) if r_runs else ():
                found.findings.append(finding)
                found.comparison.append(row)
            self._close([*seen.statistics, *(r_runs[0] if r_runs else ())])

    def _intake(self) -> dict[str, Any] | None:
        config, spots = self.config, self.config.spot_checks
        request = {
            "data": self._path(config.data),
            "copy": self.copy,
            "read": config.read.settings(),
            "module": self._path(config.python.module),
            "others": [
                str(self.project.path),
                *([self._path(config.r.script)] if config.r.script else []),
            ],
            "columns": [
                *self.columns,
                *(each.column for s in spots for each in (s, s.where) if each),
            ],
            "spots": [each.model_dump() for each in spots],
        }
        intake = self._step("intake:read", self.process, "frames:intake", request)
        if intake:
            self.found.intake = intake
            if "1" in self.phases:
                self.found.findings += _intake_findings(intake, config.data)
        return intake

    def _declared(self, seen: Observed) -> None:
        if "2" in self.phases and seen.analysis["prepared"]:
            shapes = "{} x {} before, and {} x {} after".format(
                *seen.intake["shape"], *seen.analysis["shape"]
            )
            self._add("transform:shape", INFO, shapes, "Rows and columns around prepare()")
        elif "2" in self.phases:
            self._add("transform:none", INFO, "the raw table is analysed", "There is no prepare()")
        for name, entry in self.project.declared.items():
            if phase_of(name) in self.phases:
                self.found.findings.append(seen.check(name, entry))

    def _reproducibility(self, seen: Observed, request: dict[str, Any]) -> None:
        repeats = {"the second run in the same process": seen.analysis["runs"][1]}
        if self.config.reproducibility.fresh_process:
            once = {
                **request,
                "seeds": self.seeds[:1],
                "repeats": 1,
                "columns": [],
                "duplicates": False,
            }
            if not (again := self._step("run:python", self.fresh, "adapter:analyse", once)):
                return
            repeats["a fresh process"] = again["runs"][0]
        self.found.findings += compared.reproducibility(seen, repeats)

    def _r(self, intake: dict[str, Any]) -> list[dict[str, float]] | None:
        script, raw = self._path(self.config.r.script), self._path(self.config.data)
        request = {
            "script": script,
            "sources": list(map(str, sources.r_sources(Path(script), self.project.folder))),
            "raw": raw,
            "data": self.copy if intake["repairs"] else raw,
            "text_columns": intake["text_columns"]
            if intake["repairs"] and intake["empty_is_missing"]
            else None,
            "seeds": self.seeds,
        }
        if not (answer := self._step("run:r", self.process, "rscript:run", request)):
            return None
        self.found.r_version = answer["version"]
        return answer["runs"]

    def _close(self, emitted: list[str]) -> None:
        found = self.found
        for stat in self.project.tuned:
            found.finished.append(f"config:stat:{stat}")
            if stat not in emitted:
                detail = f"no side emits {stat!r}. {nearest(stat, emitted)}"
                self._add(f"config:stat:{stat}", FAIL, detail, "A tolerance names a statistic")
        if set("235") <= set(self.phases):
            found.finished.append("run:verified")
            if not (found.having(PASS, "235") or found.having(FAIL, "235")):
                self._add(
                    "run:verified",
                    FAIL,
                    "nothing was verified: declare a check, or compare with an R script",
                )


def _intake_findings(intake: dict[str, Any], file: str) -> Iterator[Finding]:
    yield Finding("intake:read", _STEPS["intake:read"], PASS, file)
    for repair in intake["repairs"]:
        yield Finding("intake:repair", "Both sides share this reading of the file", INFO, repair)
    for warning in intake["warnings"]:
        yield Finding(
            "intake:case", "Values that may be meant as one", INFO, warning, doubtful=True
        )
    yield Finding(
        "intake:shape", "Rows and columns", INFO, "{} rows, {} columns".format(*intake["shape"])
    )
    for name, title in (("dtypes", "The type of each column"), ("missing", "Missing cells")):
        detail = ", ".join(f"{column}: {value}" for column, value in intake[name].items())
        yield Finding(f"intake:{name}", title, INFO, detail or "none")
