"""Running a project's phases in order. A step that fails stops only what depends on it."""

from __future__ import annotations

import functools
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

from pytest_studies.crosscheck import compared
from pytest_studies.crosscheck.answers import Table
from pytest_studies.crosscheck.declared import Checked
from pytest_studies.crosscheck.findings import (
    FAIL,
    INFO,
    PASS,
    PHASES,
    CheckResult,
    Verification,
    phase_of,
)
from pytest_studies.crosscheck.project import Project, ProjectFile
from pytest_studies.engine.recipe import Recipe
from pytest_studies.errors import StudyError, nearest
from pytest_studies.evidence import sources
from pytest_studies.runtime.beacon import IDLE
from pytest_studies.runtime.options import Options
from pytest_studies.runtime.process import OF_A_CROSSCHECK, FitProcess, Interrupted, TimedOut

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
        found.findings.append(
            CheckResult("config:valid", _STEPS["config:valid"], FAIL, project.error)
        )
        return found
    if options.skip_r and config.r.script:
        found.departures.append("R was skipped")
    found.finished.append("config:valid")
    with tempfile.TemporaryDirectory(prefix="studies-crosscheck-") as scratch:
        run = _Run(project, config, options, found, process, fresh, Path(scratch))
        run.all_phases()
    found.made_by = run.recipe.plain()
    return found


class _Run:
    def __init__(
        self,
        project: Project,
        config: ProjectFile,
        options: Options,
        found: Verification,
        process: FitProcess,
        fresh: FitProcess,
        scratch: Path,
    ) -> None:
        self.project, self.config, self.found, self.phases = project, config, found, options.phases
        self.process, self.fresh, self.copy = process, fresh, str(scratch / "data.csv")
        self._token, self.recipe = uuid.uuid4().hex, Recipe()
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
            CheckResult(name, description or _STEPS[name], status, detail, doubtful)
        )

    def _call(self, process: FitProcess, handler: str, request: dict[str, Any]) -> Any:
        folder, timeout = self.project.folder, self.config.timeout
        message = self._token, sources.observed_root(folder), f"{__package__}.{handler}", request
        answer, seen = process.call(f"{__package__}.watched:serve", folder, message, timeout)
        # The second process only repeats the first.
        if process is self.process:
            self.recipe = seen
        return answer

    def _step(self, name: str, action: Callable[[], Any], where: str = "") -> Any:
        """The action's answer, or None once its failure is among the findings."""
        try:
            answer = action()
        except StudyError as error:
            cause = str(error)
        except Interrupted as error:
            # Choosing how to read the data can run the analysis.
            name = "run:python" if name == "intake:read" and error.position.step != IDLE else name
            files = {"run:python": self.config.python.module, "run:r": self.config.r.script}
            how = "hit its timeout" if isinstance(error, TimedOut) else "crashed"
            cause = f"{files.get(name, self.config.data)} {how}: {error.cause}"
        else:
            self.found.finished.append(name)
            return answer
        self._add(name, FAIL, where + cause)
        return None

    def all_phases(self) -> None:
        config, found = self.config, self.found
        if "4" in self.phases and config.reproducibility.fresh_process:
            # It must not run the analysis yet, since two runs could write the same file.
            libraries = sources.first_libraries(Path(self._path(config.python.module)))
            self.fresh.warm([*OF_A_CROSSCHECK, *libraries])
        if not (intake := self._intake()):
            return
        if self._runs_python:
            self._analyses(intake)
        if "1" in self.phases:
            found.findings += _intake_findings(intake, config.data)
        del intake["raw"], intake["iso"]

    @property
    def _runs_python(self) -> bool:
        return bool(set("2345") & set(self.phases))

    def _intake(self) -> dict[str, Any] | None:
        config = self.config
        request = {
            "data": self._path(config.data),
            "read": config.read.settings(),
            "module": self._path(config.python.module) if self._runs_python else None,
            "seed": self.seeds[0],
            "spots": [each.model_dump() for each in config.spot_checks],
        }
        intake = self._step(
            "intake:read", lambda: self._call(self.process, "adapter:intake", request)
        )
        self.found.intake = intake or {}
        return cast("dict[str, Any] | None", intake)

    def _analyse(self, process: FitProcess, **changes: Any) -> dict[str, Any]:
        """One run on the first seed, unless the changes ask for more."""
        request = {
            "raw": self.found.intake["raw"],
            "module": self._path(self.config.python.module),
            "seeds": self.seeds[:1],
            "repeats": 1,
            "columns": [],
            "duplicates": False,
        }
        return cast("dict[str, Any]", self._call(process, "adapter:analyse", request | changes))

    def _analyses(self, intake: dict[str, Any]) -> None:
        config, found = self.config, self.found
        asked = {
            "seeds": self.seeds,
            "repeats": 1 + ("4" in self.phases),
            "columns": self.columns,
            "duplicates": any(each.kind == "no_duplicate_rows" for each in config.transform_checks),
        }
        analysis = self._step("run:python", lambda: self._analyse(self.process, **asked))
        seen = Checked(config, intake, analysis) if analysis else None
        if seen:
            found.messages += analysis["messages"]
            found.statistics = [*seen.statistics, *seen.answer.tables]
            self._declared(seen)
            if "4" in self.phases:
                self._reproducibility(seen)
        if self.with_r:
            self._step("run:r", lambda: self._triangulate(seen))
        elif "5" in self.phases:
            reason = "R was skipped" if config.r.script else "the project has no r.script"
            self._add("triangulate:skipped", INFO, reason, "Python was not compared with R")
        if seen:
            intake["repairs"] += [
                f"the column {header!r} was read as {name!r}"
                for header, name in analysis["respelled"].items()
            ]
            self._close([*found.statistics, *(row.stat for row in found.comparison)])

    def _declared(self, seen: Checked) -> None:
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

    def _reproducibility(self, seen: Checked) -> None:
        repeats = {"the second run in the same process": seen.analysis["runs"][1]}
        if self.config.reproducibility.fresh_process:
            again = self._step(
                "run:python", lambda: self._analyse(self.fresh), "in the fresh process, "
            )
            if not again:
                return
            repeats["a fresh process"] = again["runs"][0]
        self.found.findings += compared.reproducibility(seen, repeats)

    def _readings_for_r(self, seen: Checked | None) -> Iterator[dict[str, Any] | None]:
        """Each reading that gives Python's answer, as what to copy; None for the file itself."""
        intake = self.found.intake
        if intake["repairs"] or (seen and seen.analysis["respelled"]):
            yield intake
        yield None
        if intake["iso"]:
            yield intake["iso"]

    def _r(self, reading: dict[str, Any] | None, seen: Checked | None) -> dict[str, Any]:
        original = self._path(self.config.data)
        text_columns = self.found.intake["text_columns"] if reading else []
        if reading:
            respelled = seen.analysis["respelled"] if seen else {}
            copy = {"raw": reading["raw"], "respelled": respelled, "text_columns": text_columns}
            self._call(self.process, "frames:write_copy", {**copy, "path": self.copy})
        request = {
            "script": self._path(self.config.r.script),
            "raw": original,
            "data": self.copy if reading else original,
            "text_columns": text_columns,
            "seeds": self.seeds,
        }
        return cast("dict[str, Any]", self._call(self.process, "rscript:run", request))

    def _analysed_table(self, seen: Checked | None) -> Table:
        request = {
            "raw": self.found.intake["raw"],
            "module": self._path(self.config.python.module),
            "seed": self.seeds[0],
            "respelled": seen.analysis["respelled"] if seen else {},
        }
        return cast(
            "dict[str, list[float | str | None]]",
            self._call(self.process, "adapter:analysed_table", request),
        )

    def _triangulate(self, seen: Checked | None) -> None:
        """The script may be written for a plain file or for the user's own, so each is tried."""
        analysed = functools.cache(lambda: self._analysed_table(seen))
        found, errors, attempts = self.found, [], []
        for reading in self._readings_for_r(seen):
            try:
                answer = self._r(reading, seen)
            except StudyError as error:
                errors.append(error)
                continue
            if not seen:
                return
            attempts.append(
                (compared.Triangulation(seen, answer["runs"], analysed), answer, reading)
            )
            if not attempts[-1][0].failures:
                break
        if not attempts:
            raise errors[0]
        best, answer, reading = min(attempts, key=lambda each: each[0].failures)
        found.r_version, found.r_read_a_copy = answer["version"], reading is not None
        found.intake["repairs"] = (reading or found.intake)["repairs"]
        found.messages += answer["messages"]
        for finding, row in best.results:
            found.findings.append(finding)
            found.comparison.append(row)

    def _close(self, emitted: list[str]) -> None:
        found = self.found
        for stat in self.project.tuned:
            found.finished.append(f"config:stat:{stat}")
            if stat not in emitted:
                detail = f"no side emits {stat!r}. {nearest(stat, emitted)}"
                self._add(f"config:stat:{stat}", FAIL, detail, "A tolerance names a statistic")
        if set("235") <= set(self.phases):
            found.finished.append("run:verified")
            if not (found.having(PASS, "235") or found.having(FAIL)):
                self._add(
                    "run:verified",
                    FAIL,
                    "nothing was verified: declare a check, or compare with an R script",
                )


def _intake_findings(intake: dict[str, Any], file: str) -> Iterator[CheckResult]:
    yield CheckResult("intake:read", _STEPS["intake:read"], PASS, file)
    for repair in intake["repairs"]:
        yield CheckResult("intake:repair", "The file was not read just as it is", INFO, repair)
    for doubt in intake["doubts"]:
        yield CheckResult(
            "intake:repair", "A repair changes the answer", INFO, doubt, doubtful=True
        )
    for warning in intake["warnings"]:
        yield CheckResult(
            "intake:case", "Values that may be meant as one", INFO, warning, doubtful=True
        )
    yield CheckResult(
        "intake:shape", "Rows and columns", INFO, "{} rows, {} columns".format(*intake["shape"])
    )
    for name, title in (("dtypes", "The type of each column"), ("missing", "Missing cells")):
        detail = ", ".join(f"{column}: {value}" for column, value in intake[name].items())
        yield CheckResult(f"intake:{name}", title, INFO, detail or "none")
