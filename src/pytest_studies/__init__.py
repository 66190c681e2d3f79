"""Simulation studies as a pytest suite. The public names are loaded on first use."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_studies.errors import StudyError
    from pytest_studies.judging.margins import Margins
    from pytest_studies.study.declare import (
        Amendment,
        Cell,
        PyReference,
        RReference,
        Scenario,
        StudyRecord,
    )
    from pytest_studies.study.estimates import Estimate, Handoff, from_statsmodels
    from pytest_studies.study.foreign import judge

__all__ = [
    "Amendment",
    "Cell",
    "Estimate",
    "Handoff",
    "Margins",
    "PyReference",
    "RReference",
    "Scenario",
    "StudyError",
    "StudyRecord",
    "from_statsmodels",
    "judge",
]
_HOMES = {
    "StudyError": "errors",
    "Margins": "judging.margins",
    "judge": "study.foreign",
    **dict.fromkeys(("Estimate", "Handoff", "from_statsmodels"), "study.estimates"),
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES.get(name, 'study.declare')}")
    globals()[name] = getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
