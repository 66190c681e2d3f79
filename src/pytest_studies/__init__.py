"""Simulation studies as a pytest suite. The public names are loaded on first use."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_studies.answers.discoveries import Discoveries
    from pytest_studies.answers.estimate import Estimate, Handoff
    from pytest_studies.answers.fitted_models import from_statsmodels
    from pytest_studies.answers.interval import Interval
    from pytest_studies.answers.p_value import PValue
    from pytest_studies.answers.posterior import Posterior
    from pytest_studies.answers.score import Score
    from pytest_studies.answers.truths import Draw, simulated
    from pytest_studies.checks.asserting import assert_agrees, assert_valid
    from pytest_studies.checks.distribution import assert_distribution
    from pytest_studies.checks.hunting import hunt
    from pytest_studies.engine.batching import batched
    from pytest_studies.errors import StudyError
    from pytest_studies.judging.margins import Margins
    from pytest_studies.loading import load
    from pytest_studies.study.declare import (
        Amendment,
        Cell,
        PyReference,
        RMethod,
        RReference,
        Scenario,
    )
    from pytest_studies.study.direct import run
    from pytest_studies.study.foreign import judge
    from pytest_studies.study.grids import grid
    from pytest_studies.study.record import StudyRecord
    from pytest_studies.study.result import Result

__all__ = [
    "Amendment",
    "Cell",
    "Discoveries",
    "Draw",
    "Estimate",
    "Handoff",
    "Interval",
    "Margins",
    "PValue",
    "Posterior",
    "PyReference",
    "RMethod",
    "RReference",
    "Result",
    "Scenario",
    "Score",
    "StudyError",
    "StudyRecord",
    "assert_agrees",
    "assert_distribution",
    "assert_valid",
    "batched",
    "from_statsmodels",
    "grid",
    "hunt",
    "judge",
    "load",
    "run",
    "simulated",
]
_HOMES = {
    "Discoveries": "answers.discoveries",
    "Interval": "answers.interval",
    "PValue": "answers.p_value",
    "Posterior": "answers.posterior",
    "Score": "answers.score",
    "assert_distribution": "checks.distribution",
    **dict.fromkeys(("Draw", "simulated"), "answers.truths"),
    "StudyError": "errors",
    "Margins": "judging.margins",
    "StudyRecord": "study.record",
    "from_statsmodels": "answers.fitted_models",
    "hunt": "checks.hunting",
    "batched": "engine.batching",
    "grid": "study.grids",
    "judge": "study.foreign",
    "run": "study.direct",
    **dict.fromkeys(("Estimate", "Handoff"), "answers.estimate"),
    **dict.fromkeys(("assert_agrees", "assert_valid"), "checks.asserting"),
    "Result": "study.result",
    "load": "loading",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES.get(name, 'study.declare')}")
    globals()[name] = getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
