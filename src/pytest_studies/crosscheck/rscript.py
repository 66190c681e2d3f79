"""Running the user's R script, in a new `Rscript` each time. This runs in the fit process."""

from __future__ import annotations

import json
import math
import os
import re
import reprlib
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from pytest_studies.crosscheck.answers import Model, Returned
from pytest_studies.errors import StudyError
from pytest_studies.runtime import messages, rbridge, watching
from pytest_studies.runtime.beacon import IDLE, Beacon

_HERE = Path(__file__).parent
_SPELLED = {"NA": math.nan, "NaN": math.nan, "Inf": math.inf, "-Inf": -math.inf, None: math.nan}
_VISIBLE = re.compile(r"PATH|HOME|LANG|TZ|TMPDIR|(DY)?LD_LIBRARY_PATH|R_.*|LC_.*")


def _number(name: str, value: Any) -> float:
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if isinstance(value, str | None) and value in _SPELLED:
        return _SPELLED[value]
    if not isinstance(value, int | float):
        raise StudyError(f"it emitted {reprlib.repr(value)} for {name!r}, not one number")
    return float(value)


def _emitted(out: Path) -> Returned:
    """A script may write this JSON itself. Only `cv_emit` writes models and tables in it."""
    try:
        text = out.read_bytes() if out.exists() else "{}"
        pairs = json.loads(text, object_pairs_hook=tuple, parse_int=float)
    except ValueError as error:
        raise StudyError(f"its output is not valid JSON: {error}") from None
    if not isinstance(pairs, tuple) or not pairs:
        raise StudyError("it emitted nothing: end it with cv_emit(list(name = value), args$out)")
    answer = Returned()
    for name, value in pairs:
        answer.require_new(name)
        match value:
            case (("cv_table", columns),):
                answer.tables[name] = dict(columns)
            case (("cv_parts", parts), ("facts", facts), ("fitted", fitted)):
                by_term = {part: dict(values) for part, values in parts}
                answer.models[name] = Model(by_term, dict(facts), fitted)
            case _:
                answer.numbers[name] = _number(name, value)
    answer.statistics()
    return answer


def _run_once(
    request: dict[str, Any], seed: int | None, said: messages.Messages
) -> tuple[Returned, str]:
    """The answer, and R's version."""
    with tempfile.TemporaryDirectory() as scratch:
        out, status = Path(scratch, "out.json"), Path(scratch, "status")
        status.touch()
        variables = {k: v for k, v in os.environ.items() if _VISIBLE.fullmatch(k)} | {
            "CROSSVERIFY_R": str(_HERE / "helpers.R"),
            "CROSSCHECK_SCRIPT": request["script"],
            "CROSSCHECK_RAW": request["raw"],
            "CROSSCHECK_TEXT": "".join(str(int(each)) for each in request["text_columns"]),
            "CROSSCHECK_STATUS": str(status),
            "CROSSCHECK_LOCALE": str(rbridge.LOCALE),
            "CROSSCHECK_WATCH": str(rbridge.WATCH),
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
            "LANGUAGE": "en",
        }
        given = [request["data"], out, "" if seed is None else str(seed)]
        command = [rbridge.rscript(), "--no-init-file", _HERE / "session.R", *given]
        code = subprocess.run(command, env=variables).returncode
        lines = status.read_bytes().decode(errors="replace").split("\n")
        reports = [line.replace("\r", "\n").partition("\t")[::2] for line in lines]
        for text in (text for kind, text in reports if kind == "warning"):
            said.add("", "warning", f"RWarning: {text}")
        for kind, text in (each for each in reports if each[0] in ("read", "write", "version")):
            watching.from_r(request["script"], kind, text)
        last = dict(reports)
        if "finished" in last:
            return _emitted(out), last["finished"]
        if code < 0:
            raise StudyError(f"R was killed by signal {-code} ({signal.strsignal(-code)})")
        raise StudyError(last.get("error", f"it called quit(), or R ended with status {code}"))


def run(request: dict[str, Any], beacon: Beacon) -> dict[str, Any]:
    """The handler that runs the script once for each seed."""
    rbridge.rscript()
    said, runs = messages.Messages(), []
    messages.take_output()
    with said.collecting():
        for index, seed in enumerate(request["seeds"]):
            beacon.mark(index, 0)
            try:
                runs.append(_run_once(request, seed, said))
            except StudyError as error:
                output = messages.take_output().removesuffix("Execution halted\n").strip()[-1500:]
                ending = f"\nThe end of its output:\n{output}" if output else ""
                raise StudyError(
                    f"{Path(request['script']).name} failed: {error}{ending}"
                ) from None
            beacon.mark(IDLE)
    return {"runs": [run for run, _ in runs], "version": runs[0][1], "messages": said.plain()}
