"""Running the user's R script. This runs in the fit process."""

from __future__ import annotations

import functools
import json
import math
import reprlib
import tempfile
from pathlib import Path
from typing import Any

from pytest_studies.errors import StudyError
from pytest_studies.runtime import messages, rbridge
from pytest_studies.runtime.beacon import IDLE, Beacon

_HERE = Path(__file__).parent
_SPELLED = {"NA": math.nan, "NaN": math.nan, "Inf": math.inf, "-Inf": -math.inf, None: math.nan}


@functools.cache
def _session() -> dict[str, Any]:
    return rbridge.embedded().functions(_HERE / "session.R")


def _number(name: str, value: Any) -> float:
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if isinstance(value, str | None) and value in _SPELLED:
        return _SPELLED[value]
    if not isinstance(value, int | float):
        raise StudyError(f"it emitted {reprlib.repr(value)} for {name!r}, not one number")
    return float(value)


def _emitted(out: Path) -> dict[str, float]:
    try:
        pairs = json.loads(out.read_bytes(), object_pairs_hook=tuple) if out.exists() else ()
    except ValueError as error:
        raise StudyError(f"its output is not valid JSON: {error}") from None
    if not isinstance(pairs, tuple) or not pairs:
        raise StudyError("it emitted nothing: end it with cv_emit(list(name = value), args$out)")
    found: dict[str, float] = {}
    for name, value in pairs:
        if name in found:
            raise StudyError(f"it emitted the name {name!r} twice")
        found[name] = _number(name, value)
    return found


def run(request: dict[str, Any], beacon: Beacon) -> dict[str, Any]:
    """The handler that runs the script once for each seed."""
    r, script, said, runs = rbridge.embedded(), Path(request["script"]), messages.Messages(), []
    code = "\n".join(
        Path(name).read_text(encoding="utf-8", errors="replace") for name in request["sources"]
    )
    messages.take_output()
    with said.collecting(), tempfile.TemporaryDirectory() as scratch:
        for index, seed in enumerate(request["seeds"]):
            out = Path(scratch, f"out-{index}.json")
            given = [request["data"], str(out), "" if seed is None else str(seed)]
            values = (
                str(script),
                given,
                request["raw"],
                str(_HERE / "helpers.R"),
                request["text_columns"],
                code,
            )
            beacon.mark(0, 0)
            try:
                r.value(_session()["run"](r.helpers["guard"], *map(r.convert, values)))
                runs.append(_emitted(out))
            except (rbridge.RError, StudyError) as error:
                output = messages.take_output().strip()[-1500:]
                ending = f"\nThe end of its output:\n{output}" if output else ""
                raise StudyError(f"{script.name} failed: {error}{ending}") from None
            beacon.mark(IDLE)
    return {"runs": runs, "version": r.version, "messages": said.plain()}
